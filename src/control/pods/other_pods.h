/* other_pods.h: tells the scheduler what room the pods of no Workload take on their nodes.
 *
 * These are most of a cluster's pods, so a bound pod is only one slot of a hash table, and an
 * unbound pod is not kept. */
#pragma once

#include "usher/model/config.h"
#include "usher/sched/sched.h"

struct other_pods;

struct other_pods *other_pods_create(struct sched *sched, const struct config *config);
void other_pods_destroy(struct other_pods *all);

/* Count a pod against its node, or stop counting it.  Both return whether any node's room
 * changed. */
bool other_pods_take(struct other_pods *all, const cJSON *object);
bool other_pods_forget(struct other_pods *all, const cJSON *pod);

/* The end of a list forgets the pods that other_pods_take() has not seen since its beginning. */
void other_pods_begin_list(struct other_pods *all);
void other_pods_end_list(struct other_pods *all);
