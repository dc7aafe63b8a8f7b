#include "node_shares.h"

#include <string.h>

#include "sched/state/marks.h"
#include "usher/model/node_capacity.h"

/* One quota node's part of a pair. */
struct node_share {
    struct flavor_quota *fq;
    int64_t nominal;
    wide_t remainder; /* What rounding down has cost it, times the sum as written. */
};

typedef VEC(struct node_share) share_vec;

static int
compare_remainders(const void *a_, const void *b_)
{
    const struct node_share *a = a_, *b = b_;
    if (a->remainder != b->remainder) {
        return COMPARE(b->remainder, a->remainder);
    }
    int order = strcmp(a->fq->node->name, b->fq->node->name);
    return order ? order : COMPARE(a->fq->node->is_queue, b->fq->node->is_queue);
}

/* A limit that equals the nominal quota must go on doing so, whichever way that was rounded. */
static int64_t
scale_limit(const struct node_share *share, int64_t limit, int64_t capacity, wide_t written)
{
    if (limit == LIMIT_UNSET || limit == AMOUNT_MAX) {
        return limit;
    }
    return limit && limit == share->fq->own.nominal
               ? share->nominal
               : narrow(((wide_t) limit * capacity + written / 2) / written);
}

static void
divide(struct sched *sched, share_vec *shares, int64_t capacity)
{
    wide_t written = 0;
    VEC_FOR_EACH (share, shares) {
        written += share->fq->own.nominal;
    }
    if (!written) {
        return;
    }
    int64_t left = capacity;
    VEC_FOR_EACH (share, shares) {
        wide_t product = (wide_t) share->fq->own.nominal * capacity;
        share->nominal = (int64_t) (product / written);
        share->remainder = product % written;
        left -= share->nominal;
    }
    VEC_SORT(shares, compare_remainders);
    VEC_FOR_EACH (share, shares) {
        const struct quota *own = &share->fq->own;
        share->nominal += left-- > 0;
        share->fq->own = (struct quota){share->nominal,
                                        scale_limit(share, own->borrowing_limit, capacity, written),
                                        scale_limit(share, own->lending_limit, capacity, written)};
        share->fq->follows_nodes = true;
        mark_node_changed(sched, share->fq->node);
    }
}

static void
apply_to_flavor(struct sched *sched, const quota_node_vec *nodes, const struct flavor *flavor)
{
    struct table by_resource = {0};
    VEC_FOR_EACH (node, nodes) {
        VEC_FOR_EACH (item, &(*node)->quotas) {
            struct flavor_quota *fq = *item;
            if (fq->listed && fq->flavor == flavor->meta.name) {
                share_vec *shares = table_find(&by_resource, NULL, fq->resource);
                if (!shares) {
                    shares = xcalloc(1, sizeof *shares);
                    table_put(&by_resource, NULL, fq->resource, shares);
                }
                VEC_PUSH(shares, (struct node_share){.fq = fq});
            }
        }
    }

    struct node_capacity capacity = {0};
    topo_add_capacity(sched->topo, flavor, &capacity);
    TABLE_FOR_EACH (share_vec, shares, &by_resource) {
        int64_t amount =
            node_capacity_get(&capacity, &sched->policy->resources, shares->items[0].fq->resource);
        if (amount >= 0) {
            divide(sched, shares, amount);
        }
        VEC_DESTROY(shares);
    }
    TABLE_DESTROY_WITH(&by_resource, free);
    VEC_DESTROY(&capacity.amounts);
}

void
node_shares_apply(struct sched *sched, const quota_node_vec *nodes)
{
    TABLE_FOR_EACH (const struct flavor, flavor, &sched->flavors) {
        if (flavor->quota_from_nodes) {
            apply_to_flavor(sched, nodes, flavor);
        }
    }
}

bool
node_shares_depend_on(const struct sched *sched, const struct node *old, const struct node *new)
{
    TABLE_FOR_EACH (const struct flavor, flavor, &sched->flavors) {
        bool was = flavor->quota_from_nodes && node_serves_flavor(old, flavor);
        bool is = flavor->quota_from_nodes && node_serves_flavor(new, flavor);
        if (was != is || (is && !amounts_equal(&old->allocatable, &new->allocatable))) {
            return true;
        }
    }
    return false;
}
