/* head_cache.h: keeping the first round's proposals and order from one sweep to the next.
 *
 * When a finish makes room for any of thousands of heads, one is admitted and the round ends.  The
 * next finish finds the others as they were.  A member's 'lined_up' says that each head under it is
 * the first of its queue and has a proposal that fits and has no alternative, and that its rivals
 * are ranked with those proposals.  Under fair sharing that ranking depends on nothing outside the
 * member, and the proposals only on there being room.  Whatever changes a queue, or its proposal or
 * place in the order, ends this for it and its ancestors. */
#pragma once

#include "sched/state/state.h"

/* For a realm whose queues have all just been opened.  If it returns true, the round leaves alone
 * the heads of those that are still 'lined_up', and calls lineup_rank() for order_start(). */
void head_cache_review(const struct cohort_tree *tree);
void head_cache_rank(struct sched *sched, const struct cohort_tree *tree);
