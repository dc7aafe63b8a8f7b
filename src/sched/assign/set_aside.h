/* set_aside.h: keeps the later heads of a cycle from taking what a blocked head is waiting for.
 *
 * The capacity is charged to PLANNED, and to nodes, until the cycle ends. */
#pragma once

#include "sched/state/state.h"

/* Does nothing if the queue's policy could take the capacity back from any workload. */
void set_aside_for_head(struct sched *sched, struct queue *queue);

/* Takes all that is set aside off the ledger and the nodes ('sign' -1), or puts it back (1). */
void set_aside_apply(struct sched *sched, const struct cohort_tree *tree, int sign);
void set_aside_release(struct sched *sched, struct cohort_tree *tree);
