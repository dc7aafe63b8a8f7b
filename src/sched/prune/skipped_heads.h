/* skipped_heads.h: heads that a round need not try.
 *
 * In a full tree nearly every head is blocked, and the sums of rest.h say so for whole subtrees.
 * Such a head is an onlooker if it keeps nothing from others, so that its turn only parks it.  It
 * can still bear on the order of the heads that have a stake in the round, but under fair sharing
 * only if it is on the side of one of them where two of them meet.  Any other is parked unseen. */
#pragma once

#include "sched/state/state.h"

/* Sets the 'onlooker' of the realm's open queues, if that is likely to pay.  With 'lined_up', it
 * passes over the members that are. */
void skipped_heads_find(struct sched *sched, struct cohort_tree *tree);

/* How much a head's place in the order counts for, once it has its proposal.  The order of heads
 * whose stakes come to less than STAKES_FOR_ORDER makes no difference. */
int head_affects_others(const struct queue *queue);
#define ORDER_MATTERS 2

/* Parks the heads of those of 'sched->onlookers' that do not bear on the order of
 * 'sched->cycle.heads', which is all unless those are to be 'ordered', and leaves the others in
 * that list.  Returns whether it parked any. */
bool skipped_heads_park(struct sched *sched, bool ordered);
