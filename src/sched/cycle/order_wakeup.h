/* order_wakeup.h: tries a tree again when time alone may let a workload start, by moving it up.
 *
 * At rest everything in a BestEffortFIFO queue has been tried, so its order does not matter.  Only
 * StrictFIFO and backfill keep a workload waiting for its place.  A retry that follows from time
 * alone is no change: unless it decides something, it outdates no forecast and reports no reason,
 * so that nothing is written. */
#pragma once

#include "sched/state/state.h"

/* Call this when nothing more can be decided in 'tree'. */
void order_wakeup_plan(struct sched *sched, struct cohort_tree *tree);

/* Call this before a pass. */
void order_wakeup_fire(struct sched *sched);
