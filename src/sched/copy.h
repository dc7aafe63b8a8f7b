/* copy.h: a second scheduler, told what the first was. */
#pragma once

#include "state.h"

typedef VEC(struct sched_entry *) entry_vec;

/* Returns a scheduler with the queues, nodes, pods and past usage of 'sched', and no workloads.
 * Its 'work' is what making it cost. */
struct sched *sched_copy_setting(struct sched *sched, const struct sched_listener *listener,
                                 void *aux);

/* Appends every workload, those that wait first. */
void sched_list_entries(const struct sched *sched, entry_vec *entries);
