/* head_cache.h: keeps the first cycle's nominations and order from one retry pass to the next.
 *
 * When a finish makes room for any of thousands of heads, one is admitted and the cycle ends.  The
 * next finish finds the others as they were.  A node's 'head_cached' says that each head under it
 * is the first of its queue that limits allow, fits, and has no other flavor or size to choose, and
 * that the node's 'order' is ranked with those heads.  Under fair sharing that ranking depends on
 * nothing outside the node, and the nominations only on there being room.  A change to a queue, its
 * head or its place in the order clears 'head_cached' for it and its ancestors. */
#pragma once

#include "sched/state/state.h"

/* Clears 'head_cached' where a head no longer fits.  Call it only before the first cycle of a retry
 * pass over all queues.  head_cache_rank() then replaces head_order_start(). */
void head_cache_review(struct sched *sched, struct cohort_tree *tree);
void head_cache_rank(struct sched *sched, const struct cohort_tree *tree);
