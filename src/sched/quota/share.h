/* share.h: fair sharing's measure: how much of what its parent can lend a member borrows, in
 * thousandths, for the resource where that is most, divided by its weight. */
#pragma once

#include "sched/state/state.h"

/* Two sides of a large tree are never exactly level, and each eviction tips them the other way. */
#define SHARE_TOLERANCE 1.01

/* Whether 'theirs' is above 'ours' by too little to evict for. */
static inline bool
share_is_tolerated(double ours, double theirs)
{
    return theirs > ours && theirs < ours * SHARE_TOLERANCE;
}

/* Sets the 'lendable' of a member's cells, once its parent's are set. */
void share_prepare(struct quota_node *node);

/* Counts the cells' 'extra' as used.  Borrowing with weight 0 is above every other share. */
double share_compute(const struct quota_node *node, enum ledger ledger);

static inline double
share_of(struct quota_node *node)
{
    if (!node->cache.share_known) {
        node->cache.share = share_compute(node, LEDGER_PLANNED);
        node->cache.share_known = true;
    }
    return node->cache.share;
}

/* The share if 'charges', of a ClusterQueue at or under 'member', were added.  '*borrows' tells
 * whether the member would then borrow one of the pairs that they ask for. */
double share_with(const struct quota_node *node, const charge_vec *charges, bool *borrows);

/* The highest share that 'member' can have after losing one holding under 'loser', which is at or
 * under it. */
double share_after_loss(const struct quota_node *node, struct quota_node *loser);

/* For status.fairSharing.weightedShare. */
int64_t share_published(const struct quota_node *node);
