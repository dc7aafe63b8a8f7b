#include "demotion.h"

#include "limit_table.h"
#include "sched/quota/cohort_tree.h"
#include "sched/quota/ledger.h"
#include "sched/quota/quota_request.h"

/* What 'shape' would take of 'fq' at the least, if it could ever run there; or else 0. */
static int64_t
amount_wanted(const struct shape *shape, const struct flavor_quota *fq)
{
    const struct quota_request *request = shape->request;
    VEC_FOR_EACH (need, &request->needs) {
        for (uint64_t left = need->eligible; left; left &= left - 1) {
            size_t flavor = (size_t) __builtin_ctzll(left);
            for (size_t i = need->first_item; i < need->first_item + need->n_items; i++) {
                const struct need_item *item = &request->items.items[i];
                int64_t amount = need_amount(item, request_smallest_count(request));
                if (amount && need_quota(need, flavor, item) == fq &&
                    need_is_within_capacity(request, need, flavor)) {
                    return amount;
                }
            }
        }
    }
    return 0;
}

static bool
queue_wants(struct sched *sched, const struct queue *queue, struct flavor_quota *fq)
{
    VEC_FOR_EACH (item, &queue->pending.shapes) {
        const struct shape *shape = *item;
        bool waits = shape->state == SHAPE_READY && !shape->request->inadmissible &&
                     !limits_pass_over(sched, shape);
        int64_t amount = waits ? amount_wanted(shape, fq) : 0;
        if (amount && limits_allow_pair(sched, shape_front(shape), fq, amount, NULL)) {
            return true;
        }
    }
    sched->work += queue->pending.shapes.n;
    return false;
}

/* Whether 'other' would have less room if 'fq' took 'amount' more. */
static bool
loses_room(const struct flavor_quota *other, struct flavor_quota *fq, int64_t amount)
{
    wide_t before = ledger_available(other, LEDGER_PLANNED);
    ledger_add(fq, LEDGER_PLANNED, widen(amount));
    wide_t after = ledger_available(other, LEDGER_PLANNED);
    ledger_add(fq, LEDGER_PLANNED, -widen(amount));
    return after < before;
}

static bool
need_is_free(const struct quota_request *request, const struct need *need, size_t flavor)
{
    for (size_t i = need->first_item; i < need->first_item + need->n_items; i++) {
        const struct need_item *item = &request->items.items[i];
        struct flavor_quota *fq = need_quota(need, flavor, item);
        struct need_item total =
            need->n_flavors == 1 ? request_total(request, fq->resource) : *item;
        int64_t amount = need_amount(&total, request_smallest_count(request));
        if (amount && widen(amount) > ledger_available(fq, LEDGER_PLANNED)) {
            return false;
        }
    }
    return true;
}

/* Whether all that 'request' needs is free, with some need met in 'flavor'. */
static bool
request_is_free(const struct quota_request *request, atom_t flavor)
{
    bool free_in_flavor = false;
    VEC_FOR_EACH (need, &request->needs) {
        bool free_in_any = false;
        for (uint64_t left = need->eligible; left; left &= left - 1) {
            size_t index = (size_t) __builtin_ctzll(left);
            if (need_is_free(request, need, index)) {
                free_in_any = true;
                free_in_flavor |= need->group->flavors.items[index].flavor == flavor;
            }
        }
        if (!free_in_any) {
            return false;
        }
    }
    return free_in_flavor;
}

bool
demotion_allows(struct sched *sched, const struct quota_request *request, struct flavor_quota *fq,
                int64_t amount)
{
    /* While others are asked what they want, those that are demoted too want nothing. */
    bool *asking_others = &sched->limits.budgets.asking_others;
    if (*asking_others || widen(amount) > ledger_available(fq, LEDGER_PLANNED) ||
        !request_is_free(request, fq->flavor)) {
        return false;
    }
    struct cohort_tree *tree = fq->node->tree;
    bool wanted = false;
    *asking_others = true;
    for (size_t i = 0, first = tree->last_wanting; !wanted && i < tree->queues.n; i++) {
        tree->last_wanting = (first + i) % tree->queues.n;
        const struct queue *queue = tree->queues.items[tree->last_wanting];
        struct flavor_quota *theirs =
            queue->n_pending ? node_find_quota(&queue->node, fq->flavor, fq->resource) : NULL;
        wanted = theirs && loses_room(theirs, fq, amount) && queue_wants(sched, queue, theirs);
    }
    *asking_others = false;
    tree->awaits_leavers |= wanted;
    return !wanted;
}
