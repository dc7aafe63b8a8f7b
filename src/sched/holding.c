#include "holding.h"

#include <string.h>

#include "backlog.h"
#include "local.h"
#include "notify.h"
#include "plan.h"
#include "tree.h"

int64_t
sched_charged_amount(const struct assignment *assignment, const struct grant *grant,
                     const struct demand *demand)
{
    int64_t amount = MAX(grant->amount, 0);
    VEC_FOR_EACH (pods, demand) {
        if (pods->name != assignment->pod_set) {
            continue;
        }
        if (assignment->count > pods->count && amount < AMOUNT_MAX) {
            return narrow(((wide_t) amount * pods->count + assignment->count - 1) /
                          assignment->count);
        }
        int64_t per_pod = assignment->count < 0 ? pod_demand_amount(pods, grant->resource) : -1;
        if (per_pod >= 0) {
            return MIN(amount, amount_multiply(per_pod, pods->count));
        }
    }
    return amount;
}

void
charges_of_admission(struct sched *sched, const struct admission *admission,
                     const struct demand *demand, charge_vec *charges)
{
    struct member *member = &queue_get(sched, admission->cluster_queue)->member;
    VEC_FOR_EACH (assignment, &admission->assignments) {
        VEC_FOR_EACH (grant, &assignment->grants) {
            charges_add(charges, member_get_cell(sched, member, grant->flavor, grant->resource),
                        sched_charged_amount(assignment, grant, demand), false);
        }
    }
}

void
charges_of_holding(struct sched *sched, const struct holding *holding, charge_vec *charges)
{
    const struct sched_workload *workload = &holding->entry->workload;
    const struct admission *admission =
        holding->is_claim ? workload->claim->admission : workload->admission;
    charges_of_admission(sched, admission, workload->demand, charges);
    for (size_t i = 0; workload->excess && i < workload->excess->n; i++) {
        const struct grant *extra = &workload->excess->items[i];
        struct member *member = &queue_get(sched, admission->cluster_queue)->member;
        charges_add(charges, member_get_cell(sched, member, extra->flavor, extra->resource),
                    extra->amount, false);
    }
}

int
holdings_compare(const struct holding *a, const struct holding *b)
{
    if (a->evicted != b->evicted) {
        return a->evicted ? -1 : 1;
    }
    if (a->queue == b->queue && a->queue->by_usage && a->local->rank != b->local->rank) {
        return COMPARE(b->local->rank, a->local->rank);
    }
    if (a->priority != b->priority) {
        return COMPARE(a->priority, b->priority);
    }
    if (a->reserved_at != b->reserved_at) {
        return COMPARE(b->reserved_at, a->reserved_at);
    }
    return entries_compare_age(b->entry, a->entry);
}

static int
compare_reversed(const void *a, const void *b)
{
    return holdings_compare(*(struct holding *const *) b, *(struct holding *const *) a);
}

void
holdings_sort(struct queue *queue)
{
    if (queue->unsorted) {
        VEC_SORT(&queue->holdings, compare_reversed);
        queue->unsorted = false;
    }
}

/* Where 'holding' is or belongs. */
static size_t
find_slot(const struct holding *holding)
{
    const struct queue *queue = holding->queue;
    size_t low = 0, high = queue->holdings.n;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (holdings_compare(holding, queue->holdings.items[middle]) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static void
insert_in_order(struct holding *holding)
{
    struct queue *queue = holding->queue;
    size_t slot = queue->unsorted ? queue->holdings.n : find_slot(holding);
    VEC_PUSH(&queue->holdings, holding);
    struct holding **place = &queue->holdings.items[slot];
    memmove(place + 1, place, (queue->holdings.n - 1 - slot) * sizeof *place);
    *place = holding;
}

static void
remove_from_order(struct holding *holding)
{
    struct queue *queue = holding->queue;
    size_t slot = find_slot(holding);
    if (slot == queue->holdings.n || queue->holdings.items[slot] != holding) {
        /* Its place depends on a rank or a queue time that has changed. */
        for (slot = 0; queue->holdings.items[slot] != holding; slot++) {
        }
    }
    struct holding **place = &queue->holdings.items[slot];
    memmove(place, place + 1, (--queue->holdings.n - slot) * sizeof *place);
}

int32_t
member_lowest_priority(struct member *member)
{
    if (member->lowest_known) {
        return member->lowest;
    }
    int32_t lowest = INT32_MAX;
    VEC_FOR_EACH (child, &member->children) {
        int32_t priority = member_lowest_priority(*child);
        lowest = MIN(lowest, priority);
    }
    if (member->is_queue) {
        const struct queue *queue = member_queue(member);
        for (size_t i = queue->holdings.n; i--;) {
            const struct holding *holding = queue->holdings.items[i];
            lowest = MIN(lowest, holding->priority);
            if (!holding->evicted && !queue->unsorted && !queue->by_usage) {
                break;
            }
        }
    }
    member->lowest_known = true;
    return member->lowest = lowest;
}

static int64_t
least_in_queue(const struct queue *queue, const struct cell *cell)
{
    int64_t least = AMOUNT_MAX;
    for (size_t i = 0; i < queue->holdings.n && least; i++) {
        const struct charge *charge = charges_find(&queue->holdings.items[i]->charges, cell);
        least = charge ? MIN(least, charge->amount) : 0;
    }
    return least;
}

void
member_measure_least(struct member *member)
{
    if (member->least_known) {
        return;
    }
    VEC_FOR_EACH (cell, &member->cells) {
        (*cell)->least =
            member->is_queue ? least_in_queue(member_queue(member), *cell) : AMOUNT_MAX;
    }
    VEC_FOR_EACH (child, &member->children) {
        if ((*child)->is_queue && !member_queue(*child)->holdings.n) {
            continue;
        }
        member_measure_least(*child);
        VEC_FOR_EACH (item, &member->cells) {
            struct cell *cell = *item;
            const struct cell *below = member_find_cell(*child, cell->flavor, cell->resource);
            cell->least = below && !below->guaranteed ? MIN(cell->least, below->least) : 0;
        }
    }
    member->least_known = true;
}

static void
forget_summaries(struct member *member)
{
    member_forget_sums(member);
    do {
        member->lowest_known = member->least_known = false;
        member_forget_share(member); /* For its guard, which depends on 'least'. */
    } while ((member = member->parent));
}

/* Adds or takes away everything that depends on the state of a holding but not on its place in
 * the ledgers. */
static void
count(struct sched *sched, struct holding *holding, int sign)
{
    struct queue *queue = holding->queue;
    (sign > 0 ? insert_in_order : remove_from_order)(holding);
    forget_summaries(&queue->member);
    if (holding->is_claim) {
        return;
    }

    queue->n_reserving += (size_t) sign;
    if (holding->admitted) {
        queue->n_admitted += (size_t) sign;
        VEC_FOR_EACH (charge, &holding->charges) {
            charge->cell->admitted += sign * widen(charge->amount);
        }
    }
    sched->n_unready += holding->ready ? 0 : (size_t) sign;
    list_remove(&holding->leaving_link);
    if (holding->evicted && sign > 0) {
        list_append(&sched->leaving, &holding->leaving_link);
    }
    const struct sched_workload *workload = &holding->entry->workload;
    if (sign > 0 && (workload->ending || workload->excess)) {
        table_put(&sched->overstaying, NULL, holding, holding);
    } else {
        table_remove(&sched->overstaying, NULL, holding);
    }
    local_count(holding->local, holding, sign);
    notify_local(sched, holding->local);
    notify_member(sched, &queue->member);
}

static void
charge(struct sched *sched, struct holding *holding, int sign)
{
    struct member *member = &holding->queue->member;
    VEC_FOR_EACH (item, &holding->charges) {
        item->cell->n_charges += (size_t) sign;
    }
    if (!holding->claimed_by) {
        charges_apply(&holding->charges, LEDGER_PLANNED, sign);
    }
    if (!holding->is_claim) {
        charges_apply(&holding->charges, LEDGER_HELD, sign);
        for (struct member *up = member->parent; up && sched->policy->fair_sharing;
             up = up->parent) {
            notify_member(sched, up);
        }
    }
    if (member->realm) {
        member->realm->gaps_known = false;
    }
    realm_wake(sched, member->realm);
}

static void
read_state(struct holding *holding)
{
    const struct sched_workload *workload = &holding->entry->workload;
    holding->priority = workload->priority;
    holding->reserved_at = holding->is_claim ? USEC_NEVER : workload->reserved_at;
    holding->evicted = !holding->is_claim && workload->evicted;
    holding->admitted = !holding->is_claim && workload->admitted_at;
    holding->ready = workload->pods_ready;
}

static void
attach(struct sched *sched, struct holding *holding)
{
    const struct sched_workload *workload = &holding->entry->workload;
    const struct admission *admission =
        holding->is_claim ? workload->claim->admission : workload->admission;
    holding->queue = queue_get(sched, admission->cluster_queue);
    holding->local = local_get(sched, workload->namespace, workload->local_queue);
    holding->local->n_holdings++;
    charges_of_holding(sched, holding, &holding->charges);
    holding->node_charge = topo_add_charge(sched->topo, admission, workload->demand);
    read_state(holding);
    charge(sched, holding, 1);
    count(sched, holding, 1);
    local_rank(sched, holding->local);
}

static void
detach(struct sched *sched, struct holding *holding)
{
    count(sched, holding, -1);
    charge(sched, holding, -1);
    topo_remove_charge(sched->topo, holding->node_charge);
    holding->charges.n = 0;
    local_rank(sched, holding->local);
    holding->local->n_holdings--;
    local_release(sched, holding->local);
}

struct holding *
holding_create(struct sched *sched, struct sched_entry *entry)
{
    struct holding *holding = xcalloc(1, sizeof *holding);
    holding->entry = entry;
    holding->is_claim = !entry->workload.admission;
    attach(sched, holding);
    return holding;
}

void
holding_destroy(struct sched *sched, struct holding *holding)
{
    detach(sched, holding);
    VEC_DESTROY(&holding->charges);
    free(holding);
}

void
holding_update(struct sched *sched, struct holding *holding)
{
    const struct sched_workload *workload = &holding->entry->workload;
    if (holding->priority != workload->priority || holding->evicted != workload->evicted) {
        realm_wake(sched, holding->queue->member.realm);
    }
    if (!holding->admitted && workload->admitted_at) {
        local_settle(sched, holding, workload->admitted_at);
    }
    count(sched, holding, -1);
    read_state(holding);
    count(sched, holding, 1);
    local_rank(sched, holding->local);
}

void
holding_recharge(struct sched *sched, struct holding *holding)
{
    detach(sched, holding);
    attach(sched, holding);
}

void
holding_lift(struct sched *sched, struct holding *holding)
{
    charges_apply(&holding->charges, LEDGER_PLANNED, -1);
    topo_lift(sched->topo, holding->node_charge);
}

void
holding_restore(struct sched *sched, struct holding *holding)
{
    charges_apply(&holding->charges, LEDGER_PLANNED, 1);
    topo_restore(sched->topo, holding->node_charge);
}
