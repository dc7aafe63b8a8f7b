/* prune.h: the scheduler's shortcuts, which skip work that cannot change a decision.
 *
 *   blocked_bound.h   proves that nothing in a tree can start, without trying all that waits
 *   reason_cache.h    leaves out of a retry pass the queues that would be parked as they are
 *   head_cache.h      keeps the heads' nominations and order from one retry pass to the next
 *   skipped_heads.h   parks blocked heads without nominating them
 *
 * They act only while exactly one tree is busy, and the last two only under fair sharing.  A fifth,
 * preempt/preemption_bound.h, spares hopeless victim searches.  A property test compares every
 * decision with 'testing.exhaustive', and docs/performance.md says what each shortcut saves. */
#pragma once

#include "sched/state/state.h"

/* Returns the queues that a new retry pass must try.  The gaps of claims must be known. */
const queue_vec *prune_start_retry(struct sched *sched, struct cohort_tree *tree);

/* Call this after a retry pass that decided nothing. */
void prune_end_retry(struct sched *sched, struct cohort_tree *tree);

/* Finds the heads that are cached or can be skipped.  If all are blocked, ends the retry pass. */
void prune_start_cycle(struct sched *sched);

/* Whether the head of 'queue' keeps the nomination that it has. */
static inline bool
prune_head_is_cached(const struct sched *sched, const struct queue *queue)
{
    return sched->prune.cached_tree && queue->node.prune.head_cached;
}

/* Whether 'queue' goes in 'sched->prune.skipped' in place of the heads.  Ask once in a cycle. */
static inline bool
prune_take_skip(struct queue *queue)
{
    bool skipped = queue->prune.skipped;
    queue->prune.skipped = false;
    return skipped;
}

/* Call this once the heads are nominated.  Parks the skipped heads, except those that affect the
 * order of the others.  Returns those, which are known to have no victims. */
const queue_vec *prune_park_skipped(struct sched *sched);

/* Whether the order of the heads that are yet to be handled can change any outcome. */
bool prune_order_matters(const struct sched *sched);

/* Adds the head of 'queue' to those heads ('sign' 1), removes it (-1), or does neither (0). */
void prune_count_head(struct sched *sched, struct queue *queue, int sign);

/* Does what head_order_start() does, from the cached order if there is one. */
void prune_order_heads(struct sched *sched);

/* If no head from that of 'next' on can start, ends the retry pass and returns true. */
bool prune_ends_cycle(struct sched *sched, const struct queue *next);
