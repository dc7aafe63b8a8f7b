/* share.h: fair sharing's measure.  A node's share is how much it borrows, in thousandths of what
 * its parent can lend, for the resource where that is most, divided by its weight. */
#pragma once

#include "sched/state/state.h"

/* Two sides of a large tree are never exactly level.  Without a tolerance, each eviction would tip
 * the balance and justify another. */
#define SHARE_TOLERANCE 1.01

/* Whether 'theirs' is above 'ours' by too little to evict for. */
static inline bool
share_is_tolerated(double ours, double theirs)
{
    return theirs > ours && theirs < ours * SHARE_TOLERANCE;
}

/* Sets the 'lendable' of a node's quotas, once its parent's are set. */
void share_prepare(struct quota_node *node);

/* Counts each quota's 'scratch' as used.  Borrowing with weight 0 is above every other share. */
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

/* The share of 'node' with 'charges', of a ClusterQueue at or under it, added.  '*borrows' tells
 * whether the node would then borrow one of the charged pairs. */
double share_with(const struct quota_node *node, const charge_vec *charges, bool *borrows);

/* The highest share that 'node' can have after one eviction under 'loser', at or under 'node'. */
double share_after_loss(const struct quota_node *node, struct quota_node *loser);

/* For status.fairSharing.weightedShare. */
int64_t share_published(const struct quota_node *node);
