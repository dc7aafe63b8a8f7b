/* cycle.h: one scheduling cycle, which tries the head of each ClusterQueue.
 *
 * All heads are nominated against the same usage, and are then handled in order.  A head that finds
 * its room taken is tried again in the next cycle.  A head that cannot start is parked, with its
 * whole shape, until its tree is next woken. */
#pragma once

#include "sched/state/state.h"

/* Runs a cycle over the busy trees.  A tree needs another if its 'cycle.untried' is then set. */
void cycle_run(struct sched *sched);
