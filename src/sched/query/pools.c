#include "usher/sched/pools.h"

#include "sched/objects.h"
#include "sched/quota/cohort_tree.h"

/* A cohort's quota whose pool is still to be visited. */
struct pending_pool {
    const struct flavor_quota *fq;
    double to_parent;
};

typedef VEC(struct pending_pool) pending_pool_vec;

static int64_t
borrowed_by(const struct flavor_quota *fq)
{
    return narrow(MAX(fq->used[LEDGER_HELD] - fq->quota, 0));
}

static int64_t
lendable_by(const struct flavor_quota *fq)
{
    return narrow(MAX(fq->quota - MAX(fq->used[LEDGER_HELD], fq->guaranteed), 0));
}

/* Describes a pool, and appends the pools of its member cohorts to 'pending'.  Returns whether
 * anything is borrowed from it. */
static bool
describe(struct pending_pool next, struct pool *pool, pending_pool_vec *pending)
{
    const struct flavor_quota *fq = next.fq;
    quota_vec members = {0};
    wide_t own = fq->quota, supply = 0, demand = 0;
    VEC_FOR_EACH (child, &fq->node->children) {
        struct flavor_quota *member = node_find_quota(*child, fq->flavor, fq->resource);
        if (member) {
            own -= member->quota - member->guaranteed;
            supply += lendable_by(member);
            demand += borrowed_by(member);
            VEC_PUSH(&members, member);
        }
    }
    *pool = (struct pool){
        .cohort = fq->node->name,
        .parent = fq->parent ? fq->parent->node->name : NULL,
        .flavor = fq->flavor,
        .resource = fq->resource,
        .own = narrow(MAX(own, 0)),
        .shortfall = borrowed_by(fq),
        .to_parent = next.to_parent,
    };
    supply += pool->own;
    double in_use = supply ? MIN(((double) demand + next.to_parent) / (double) supply, 1) : 0;
    pool->own_lent = in_use * (double) pool->own;

    VEC_FOR_EACH (item, &members) {
        const struct quota_node *node = (*item)->node;
        struct pool_member member = {node->name, node->is_queue, borrowed_by(*item),
                                     lendable_by(*item), in_use * (double) lendable_by(*item)};
        if (member.borrowed || member.lendable) {
            VEC_PUSH(&pool->members, member);
        }
        if (!node->is_queue) {
            VEC_PUSH(pending, (struct pending_pool){*item, member.lent});
        }
    }
    VEC_DESTROY(&members);
    return demand || next.to_parent > 0;
}

void
pools_visit(struct sched *sched, pool_fn *visit, void *aux)
{
    sched_refresh(sched);
    pending_pool_vec pending = {0};
    TABLE_FOR_EACH (struct quota_node, cohort, &sched->cohorts) {
        for (size_t i = 0; !cohort->parent && i < cohort->quotas.n; i++) {
            VEC_PUSH(&pending, (struct pending_pool){cohort->quotas.items[i], 0});
        }
    }
    for (size_t i = 0; i < pending.n; i++) {
        struct pool pool;
        if (describe(pending.items[i], &pool, &pending)) {
            visit(aux, &pool);
        }
        VEC_DESTROY(&pool.members);
    }
    VEC_DESTROY(&pending);
}
