/* skipped_heads.h: parks blocked heads without nominating them.
 *
 * In a full tree nearly every head is blocked, and blocked_bound.h shows that for whole subtrees.
 * If such a head sets nothing aside, its turn would only park it, so it is skipped.  It can still
 * change the order of the heads that do affect others: under fair sharing, if it is in the branch
 * of one of them at a cohort where two of them meet.  Only then is it nominated after all. */
#pragma once

#include "sched/state/state.h"

/* Sets 'prune.skipped' in the untried queues of 'tree', if that is likely to save time. */
void skipped_heads_find(struct sched *sched, struct cohort_tree *tree);

/* How much a nominated head affects others.  The order of the heads makes no difference while the
 * sum over them is below ORDER_MATTERS. */
int head_affects_others(const struct queue *queue);
#define ORDER_MATTERS 2

/* Parks the heads in 'prune.skipped', and returns whether it parked any.  If the nominated heads
 * are to be 'ordered', the skipped heads that can change that order stay in the list. */
bool skipped_heads_park(struct sched *sched, bool ordered);
