/* copy.h: copies a scheduler for a simulation.  New scheduler state must be copied here too. */
#pragma once

#include "sched/state/state.h"

/* Returns a scheduler with the queues, nodes, pods and past usage of 'sched', and no workloads.
 * Its 'work' is the cost of the copying. */
struct sched *sched_copy_without_workloads(struct sched *sched,
                                           const struct sched_listener *listener, void *aux);
