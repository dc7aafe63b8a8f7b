/* copy.h: a second scheduler, told what the first was. */
#pragma once

#include "sched/state/state.h"

/* Returns a scheduler with the queues, nodes, pods and past usage of 'sched', and no workloads.
 * Its 'work' is what making it cost. */
struct sched *sched_copy_without_workloads(struct sched *sched,
                                           const struct sched_listener *listener, void *aux);
