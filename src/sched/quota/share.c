#include "share.h"

#include <math.h>

#include "cohort_tree.h"
#include "ledger.h"

/* Replaces a division by weight 0, and keeps such shares in the order of what they borrow. */
#define ZERO_WEIGHT_FACTOR 1e200

/* The capacity of a quota's node for its resource, over every flavor of the tree.  Of a flavor for
 * which the node has no quota, it can use as much as its parent. */
static double
total_capacity(const struct flavor_quota *first)
{
    wide_t total = 0;
    for (const struct quota_node *node = first->node; node; node = node->parent) {
        VEC_FOR_EACH (item, &node->quotas) {
            const struct flavor_quota *fq = *item;
            if (fq->resource == first->resource) {
                total += fq->capacity - (fq->parent ? fq->parent->capacity : 0);
            }
        }
    }
    return (double) narrow(total);
}

void
share_prepare(struct quota_node *node)
{
    const struct flavor_quota *previous = NULL;
    VEC_FOR_EACH (item, &node->quotas) {
        struct flavor_quota *fq = *item;
        if (previous && previous->resource == fq->resource) {
            fq->lendable = previous->lendable;
        } else {
            fq->lendable = fq->parent ? total_capacity(fq->parent) : 0;
        }
        previous = fq;
    }
}

double
share_compute(const struct quota_node *node, enum ledger ledger)
{
    double ratio = 0;
    wide_t borrowed = 0;
    for (size_t i = 0; i < node->quotas.n; i++) {
        const struct flavor_quota *fq = node->quotas.items[i];
        borrowed += MAX(fq->used[ledger] + fq->scratch - fq->quota, 0);
        if (borrowed &&
            (i + 1 == node->quotas.n || node->quotas.items[i + 1]->resource != fq->resource)) {
            if (fq->lendable > 0) {
                double resource_ratio = (double) narrow(borrowed) * 1000.0 / fq->lendable;
                ratio = MAX(ratio, resource_ratio);
            }
            borrowed = 0;
        }
    }
    return node->weight > 0 ? ratio / node->weight : ratio * ZERO_WEIGHT_FACTOR;
}

double
share_with(const struct quota_node *node, const charge_vec *charges, bool *borrows)
{
    *borrows = false;
    VEC_FOR_EACH (charge, charges) {
        struct flavor_quota *fq = charge->fq;
        wide_t amount = widen(charge->amount);
        for (; fq->node != node; fq = fq->parent) {
            amount = ledger_spill(fq, amount);
        }
        fq->scratch = amount;
        *borrows |= charge->amount && fq->used[LEDGER_PLANNED] + amount > fq->quota;
    }
    double share = share_compute(node, LEDGER_PLANNED);
    VEC_FOR_EACH (fq, &node->quotas) {
        (*fq)->scratch = 0;
    }
    return share;
}

static int64_t
least_in_queue(const struct queue *queue, const struct flavor_quota *fq)
{
    int64_t least = AMOUNT_MAX;
    for (size_t i = 0; i < queue->allocations.n && least; i++) {
        const struct charge *charge = charges_find(&queue->allocations.items[i]->charges, fq);
        least = charge ? MIN(least, charge->amount) : 0;
    }
    return least;
}

/* Brings the 'least' of a node's quotas up to date. */
static void
node_measure_least(struct quota_node *node)
{
    if (node->cache.least_known) {
        return;
    }
    VEC_FOR_EACH (fq, &node->quotas) {
        (*fq)->least = node->is_queue ? least_in_queue(node_queue(node), *fq) : AMOUNT_MAX;
    }
    VEC_FOR_EACH (child, &node->children) {
        if ((*child)->is_queue && !node_queue(*child)->allocations.n) {
            continue;
        }
        node_measure_least(*child);
        VEC_FOR_EACH (item, &node->quotas) {
            struct flavor_quota *fq = *item;
            const struct flavor_quota *below = node_find_quota(*child, fq->flavor, fq->resource);
            fq->least = below && !below->guaranteed ? MIN(fq->least, below->least) : 0;
        }
    }
    node->cache.least_known = true;
}

double
share_after_loss(const struct quota_node *node, struct quota_node *loser)
{
    node_measure_least(loser);
    VEC_FOR_EACH (item, &loser->quotas) {
        struct flavor_quota *fq = *item;
        int64_t least = fq->least;
        for (; fq->node != node; fq = fq->parent) {
            least = fq->guaranteed ? 0 : least;
        }
        fq->scratch = -least;
    }
    double share = share_compute(node, LEDGER_PLANNED);
    VEC_FOR_EACH (fq, &node->quotas) {
        (*fq)->scratch = 0;
    }
    return share;
}

int64_t
share_published(const struct quota_node *node)
{
    double share = ceil(share_compute(node, LEDGER_HELD));
    return share < 0x1p63 ? (int64_t) share : INT64_MAX;
}
