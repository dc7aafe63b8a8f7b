/* other_pods.h: the pods that are of no Workload, as far as they take room on a node.
 *
 * They are most of a cluster's pods, so each is only one slot of a hash table, or nothing at all
 * while it has no node. */
#pragma once

#include "usher/model/config.h"
#include "usher/sched/sched.h"

struct other_pods;

struct other_pods *other_pods_create(struct sched *sched, const struct config *config);
void other_pods_destroy(struct other_pods *all);

/* The first counts a pod against its node, if it has one.  Both return whether the room on any node
 * has changed. */
bool other_pods_take(struct other_pods *all, const cJSON *object);
bool other_pods_forget(struct other_pods *all, const cJSON *pod);

/* The second forgets the pods that were not taken again since the first. */
void other_pods_begin_list(struct other_pods *all);
void other_pods_end_list(struct other_pods *all);
