/* bystanders.h: the pods that are of no Workload, as far as they take room on a node.
 *
 * They are most of a cluster's pods, so each is only one slot of a hash table, or nothing at all
 * while it has no node. */
#pragma once

#include "usher/model/config.h"
#include "usher/sched/sched.h"

struct bystanders;

struct bystanders *bystanders_create(struct sched *sched, const struct config *config);
void bystanders_destroy(struct bystanders *all);

/* The first counts a pod against its node, if it has one.  Both return whether the room on any node
 * has changed. */
bool bystanders_take(struct bystanders *all, const cJSON *object);
bool bystanders_forget(struct bystanders *all, const cJSON *pod);

/* The second forgets the pods that were not taken again since the first. */
void bystanders_begin_list(struct bystanders *all);
void bystanders_end_list(struct bystanders *all);
