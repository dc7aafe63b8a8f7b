/* cycle.h: trying one head of each ClusterQueue.
 *
 * All heads get their proposals against the same usage, and are then handled in order.  One that
 * finds its room taken is tried again in the next round; one that cannot start is parked with its
 * whole shape until its realm is next woken. */
#pragma once

#include "sched/state/state.h"

/* Runs a round over the busy realms.  Afterwards each one's 'open' tells whether it needs more. */
void cycle_run(struct sched *sched);
