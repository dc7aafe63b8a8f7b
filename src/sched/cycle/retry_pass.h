/* retry_pass.h: trying every waiting workload of a tree again, after the tree has changed.
 *
 * A retry pass unparks all shapes, and lasts as many cycles as it takes to try each.  A decision
 * can let a parked workload preempt, so retry passes repeat until one of them decides nothing. They
 * are independent of sched_pass(), which may run several, or yield in the middle of one. */
#pragma once

#include "sched/state/state.h"

/* Call these before and after each cycle.  A tree that has nothing more to try stops being busy. */
void retry_passes_start(struct sched *sched);
void retry_passes_end(struct sched *sched);
