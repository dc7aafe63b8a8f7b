#include "limit_table.h"

#include "sched/quota/ledger.h"
#include "sched/quota/quota_request.h"
#include "sched/state/marks.h"

/* Declares 'row', and sets it to each row that has its bit in 'bits'. */
#define ROWS_FOR_EACH(row, sched, bits)                                                            \
    for (uint32_t left_ = (bits); left_; left_ &= left_ - 1)                                       \
        for (struct limit_row * (row) = &(sched)->limits.rows.items[__builtin_ctz(left_)]; row;    \
             (row) = NULL)

void
limits_add(struct sched *sched, const struct limit *limit)
{
    sched->limits.pair_rows |= (uint32_t) (limit->allows_pair != NULL) << sched->limits.rows.n;
    VEC_PUSH(&sched->limits.rows, (struct limit_row){limit, USEC_NEVER});
}

struct limit_key
limits_key(const struct sched *sched, const struct queue *queue, const struct sched_entry *entry)
{
    static const struct queue no_queue;
    struct limit_key joined = {0};
    for (size_t i = 0; i < sched->limits.rows.n; i++) {
        const struct limit *limit = sched->limits.rows.items[i].limit;
        uint64_t key = limit->key ? limit->key(sched, queue ? queue : &no_queue, entry) : 0;
        if (key) {
            joined.hash = hash_add(joined.hash + i, key);
            joined.pair_hash =
                limit->allows_pair ? hash_add(joined.pair_hash + i, key) : joined.pair_hash;
            joined.rows |= UINT32_C(1) << i;
        }
    }
    return joined;
}

static bool
refused_by(const struct sched *sched, struct limit_row *row, const struct wait_reason *reason)
{
    row->refused_at = reason ? row->refused_at : MIN(row->refused_at, sched->now);
    return false;
}

static bool
check_rows(struct sched *sched, const struct sched_entry *entry, uint32_t rows,
           struct wait_reason *reason)
{
    ROWS_FOR_EACH (row, sched, entry->shape->limit_rows & rows) {
        if (row->limit->check && !row->limit->check(sched, entry, reason)) {
            return refused_by(sched, row, reason);
        }
    }
    return true;
}

bool
limits_allow_any(struct sched *sched, const struct sched_entry *entry, struct wait_reason *reason)
{
    VEC_FOR_EACH (row, &sched->limits.rows) {
        if (!row->limit->key && !row->limit->check(sched, entry, reason)) {
            return refused_by(sched, row, reason);
        }
    }
    return true;
}

bool
limits_allow_pair(struct sched *sched, const struct sched_entry *entry, struct flavor_quota *fq,
                  int64_t amount, struct wait_reason *reason)
{
    ROWS_FOR_EACH (row, sched, amount ? entry->shape->limit_rows & sched->limits.pair_rows : 0) {
        if (!row->limit->allows_pair(sched, entry, fq, amount, reason)) {
            return refused_by(sched, row, reason);
        }
    }
    return true;
}

static bool
allow_flavor(struct sched *sched, const struct sched_entry *entry, const struct need *need,
             size_t flavor, struct wait_reason *reason)
{
    const struct quota_request *request = entry->shape->request;
    for (size_t i = need->first_item; i < need->first_item + need->n_items; i++) {
        const struct need_item *item = &request->items.items[i];
        int64_t amount = need_amount(item, request_smallest_count(request));
        if (!limits_allow_pair(sched, entry, need_quota(need, flavor, item), amount, reason)) {
            return false;
        }
    }
    return true;
}

/* Whether the limits refuse every flavor that could ever meet 'need'.  The reason given is that of
 * the first. */
static bool
refuse_need(struct sched *sched, const struct sched_entry *entry, const struct need *need,
            struct wait_reason *reason)
{
    size_t first = SIZE_MAX;
    for (uint64_t left = need->eligible; left; left &= left - 1) {
        size_t flavor = (size_t) __builtin_ctzll(left);
        if (!need_is_within_capacity(entry->shape->request, need, flavor)) {
            continue;
        }
        if (allow_flavor(sched, entry, need, flavor, NULL)) {
            return false;
        }
        first = MIN(first, flavor);
    }
    return first != SIZE_MAX && (!reason || !allow_flavor(sched, entry, need, first, reason));
}

/* The one flavor that could ever meet 'need' and that the limits allow, or SIZE_MAX.  If they
 * refuse another such flavor, stores that in '*refused'. */
static size_t
only_flavor_left(struct sched *sched, const struct sched_entry *entry, const struct need *need,
                 size_t *refused)
{
    size_t n_allowed = 0, allowed = SIZE_MAX;
    for (uint64_t left = need->eligible; left; left &= left - 1) {
        size_t flavor = (size_t) __builtin_ctzll(left);
        if (need_is_within_capacity(entry->shape->request, need, flavor)) {
            bool allows = allow_flavor(sched, entry, need, flavor, NULL);
            n_allowed += allows;
            *(allows ? &allowed : refused) = flavor;
        }
    }
    return n_allowed == 1 ? allowed : SIZE_MAX;
}

/* Whether the limits leave several needs one flavor, which could never meet them together. */
static bool
refuse_needs_together(struct sched *sched, const struct sched_entry *entry,
                      struct wait_reason *reason)
{
    const struct quota_request *request = entry->shape->request;
    const struct need *refused_need = NULL;
    size_t refused_flavor = SIZE_MAX;
    charge_vec forced = {0};
    bool too_large = false;
    VEC_FOR_EACH (need, &request->needs) {
        size_t refused = SIZE_MAX, flavor = only_flavor_left(sched, entry, need, &refused);
        for (size_t i = 0; flavor != SIZE_MAX && i < need->n_items; i++) {
            const struct need_item *item = &request->items.items[need->first_item + i];
            struct flavor_quota *fq = need_quota(need, flavor, item);
            charges_add(&forced, fq, need_amount(item, request_smallest_count(request)), false);
            too_large |= widen(charges_find(&forced, fq)->amount) > fq->capacity;
        }
        if (flavor != SIZE_MAX && refused != SIZE_MAX) {
            refused_need = need;
            refused_flavor = refused;
        }
    }
    VEC_DESTROY(&forced);
    return too_large && refused_need &&
           (!reason || !allow_flavor(sched, entry, refused_need, refused_flavor, reason));
}

static bool
refuse_pairs(struct sched *sched, const struct sched_entry *entry, struct wait_reason *reason)
{
    const struct shape *shape = entry->shape;
    if (!check_rows(sched, entry, sched->limits.pair_rows, reason)) {
        return true;
    }
    for (size_t i = 0; limits_concern_pairs(sched, shape) && i < shape->request->needs.n; i++) {
        if (refuse_need(sched, entry, &shape->request->needs.items[i], reason)) {
            return true;
        }
    }
    return limits_concern_pairs(sched, shape) && shape->request->demand->n > 1 &&
           refuse_needs_together(sched, entry, reason);
}

bool
limits_refuse(struct sched *sched, const struct sched_entry *entry, struct wait_reason *reason)
{
    return !check_rows(sched, entry, ~sched->limits.pair_rows, reason) ||
           refuse_pairs(sched, entry, reason);
}

bool
limit_always_steady(const struct sched *sched UNUSED, const struct sched_entry *entry UNUSED)
{
    return true;
}

static bool
are_steady(const struct sched *sched, const struct shape *shape)
{
    ROWS_FOR_EACH (row, sched, shape->limit_rows) {
        if (!row->limit->is_steady || !row->limit->is_steady(sched, shape_front(shape))) {
            return false;
        }
    }
    return true;
}

struct limit_answer
limits_answer(struct sched *sched, const struct shape *shape)
{
    struct limit_answer *answer = &((struct shape *) shape)->answer;
    if (!answer->steady || answer->stamp < shape_queue(shape)->limits.answers_from) {
        const struct sched_entry *entry = shape_front(shape);
        bool by_others = !check_rows(sched, entry, ~sched->limits.pair_rows, NULL);
        answer->by_pairs = !by_others && refuse_pairs(sched, entry, NULL);
        answer->refused = by_others || answer->by_pairs;
        answer->marked = false;
        answer->steady = shape->state == SHAPE_READY && are_steady(sched, shape);
        answer->stamp = sched->stamp;
    }
    return *answer;
}

void
limits_change_answers(struct sched *sched, struct queue *queue)
{
    queue->limits.answers_from = ++sched->stamp;
    node_invalidate_bounds(&queue->node);
}

int32_t
limits_most_pods(const struct sched *sched, const struct sched_entry *entry)
{
    const struct quota_request *request = entry->shape->request;
    int32_t most = request_full_count(request);
    ROWS_FOR_EACH (row, sched, request->elastic < 0 ? 0 : entry->shape->limit_rows) {
        int32_t allowed = row->limit->most_pods ? row->limit->most_pods(sched, entry) : most;
        most = MIN(most, allowed);
    }
    return request_round_count(request, most);
}

bool
limits_allow_nomination(struct sched *sched, const struct nomination *nomination)
{
    const struct sched_entry *entry = nomination->entry;
    if (!entry->shape->limit_rows) {
        return true;
    }
    VEC_FOR_EACH (charge, &nomination->charges) {
        if (!limits_allow_pair(sched, entry, charge->fq, charge->amount, NULL)) {
            return false;
        }
    }
    return check_rows(sched, entry, UINT32_MAX, NULL) &&
           nomination->count <= limits_most_pods(sched, entry);
}

void
limits_count(struct sched *sched, const struct allocation *allocation, int sign)
{
    if (sign > 0 && allocation->queue->node.tree) {
        uint64_t n = allocation->queue->node.tree->cycle.last_charge = ++sched->limits.n_charges;
        sched->limits.last_sweep_charge = allocation->sweep ? n : sched->limits.last_sweep_charge;
    }
    VEC_FOR_EACH (row, &sched->limits.rows) {
        if (row->limit->count) {
            row->limit->count(sched, allocation, sign);
        }
    }
}

size_t
limits_recount(struct sched *sched)
{
    size_t n = 0;
    VEC_FOR_EACH (row, &sched->limits.rows) {
        n += row->limit->recount ? row->limit->recount(sched) : 0;
    }
    return n;
}

bool
limits_are_passed(const struct sched *sched, const struct allocation *allocation)
{
    VEC_FOR_EACH (row, &sched->limits.rows) {
        if (row->limit->is_passed && row->limit->is_passed(sched, allocation)) {
            return true;
        }
    }
    return false;
}

static usec_t
row_deadline(const struct sched *sched, const struct limit_row *row)
{
    return row->refused_at == USEC_NEVER || !row->limit->next_deadline
               ? USEC_NEVER
               : row->limit->next_deadline(sched, row->refused_at);
}

void
limits_wake(struct sched *sched)
{
    VEC_FOR_EACH (row, &sched->limits.rows) {
        if (row_deadline(sched, row) <= sched->now) {
            row->refused_at = USEC_NEVER;
            trees_wake(sched);
        }
    }
}

usec_t
limits_next_deadline(const struct sched *sched)
{
    usec_t first = USEC_NEVER;
    VEC_FOR_EACH (row, &sched->limits.rows) {
        usec_t deadline = row_deadline(sched, row);
        first = MIN(first, deadline);
    }
    return first;
}
