#include "allocation.h"

#include "local_queue.h"
#include "order_key.h"
#include "priority.h"
#include "recent_use.h"
#include "sched/limits/budget_limit.h"
#include "sched/limits/limit_table.h"
#include "sched/quota/cohort_tree.h"
#include "sched/quota/ledger.h"
#include "sched/quota/quota_request.h"
#include "sched/reservations/tally.h"
#include "sched/state/marks.h"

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
    struct quota_node *node = &queue_get(sched, admission->cluster_queue)->node;
    VEC_FOR_EACH (assignment, &admission->assignments) {
        VEC_FOR_EACH (grant, &assignment->grants) {
            charges_add(charges, node_get_quota(sched, node, grant->flavor, grant->resource),
                        sched_charged_amount(assignment, grant, demand), false);
        }
    }
}

void
charges_of_allocation(struct sched *sched, const struct allocation *allocation, charge_vec *charges)
{
    const struct sched_workload *workload = &allocation->entry->workload;
    const struct admission *admission = allocation_admission(allocation);
    charges_of_admission(sched, admission, workload->demand, charges);
    for (size_t i = 0; workload->excess && i < workload->excess->n; i++) {
        const struct grant *extra = &workload->excess->items[i];
        struct quota_node *node = &queue_get(sched, admission->cluster_queue)->node;
        charges_add(charges, node_get_quota(sched, node, extra->flavor, extra->resource),
                    extra->amount, false);
    }
}

int
allocations_compare(const struct allocation *a, const struct allocation *b)
{
    if (a->evicted != b->evicted) {
        return a->evicted ? -1 : 1;
    }
    if (a->demoted != b->demoted) {
        return a->demoted ? -1 : 1;
    }
    if (a->queue == b->queue && a->queue->by_usage &&
        a->local_queue->rank != b->local_queue->rank) {
        return COMPARE(b->local_queue->rank, a->local_queue->rank);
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
    return allocations_compare(*(struct allocation *const *) b, *(struct allocation *const *) a);
}

void
allocations_sort(struct queue *queue)
{
    if (queue->unsorted) {
        VEC_SORT(&queue->allocations, compare_reversed);
        queue->unsorted = false;
    }
}

/* The index at which 'allocation' is, or belongs, in its queue's 'allocations'. */
static size_t
find_slot(const struct allocation *allocation)
{
    const struct queue *queue = allocation->queue;
    size_t low = 0, high = queue->allocations.n;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (allocations_compare(allocation, queue->allocations.items[middle]) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static void
insert_in_order(struct allocation *allocation)
{
    struct queue *queue = allocation->queue;
    size_t slot = queue->unsorted ? queue->allocations.n : find_slot(allocation);
    VEC_INSERT(&queue->allocations, slot, allocation);
}

static void
remove_from_order(struct allocation *allocation)
{
    struct queue *queue = allocation->queue;
    size_t slot = find_slot(allocation);
    if (slot == queue->allocations.n || queue->allocations.items[slot] != allocation) {
        /* The search missed, because a rank or a queue time has changed since the last sort. */
        slot = VEC_INDEX(&queue->allocations, allocation);
    }
    VEC_REMOVE(&queue->allocations, slot);
}

int32_t
node_lowest_priority(struct quota_node *node)
{
    if (node->cache.lowest_known) {
        return node->cache.lowest;
    }
    int32_t lowest = INT32_MAX;
    VEC_FOR_EACH (child, &node->children) {
        int32_t priority = node_lowest_priority(*child);
        lowest = MIN(lowest, priority);
    }
    if (node->is_queue) {
        const struct queue *queue = node_queue(node);
        for (size_t i = queue->allocations.n; i--;) {
            const struct allocation *allocation = queue->allocations.items[i];
            lowest = MIN(lowest, allocation->priority);
            if (!allocation->evicted && !queue->unsorted && !queue->by_usage) {
                break;
            }
        }
    }
    node->cache.lowest_known = true;
    return node->cache.lowest = lowest;
}

static void
forget_summaries(struct quota_node *node)
{
    node_invalidate_bounds(node);
    do {
        node->cache.lowest_known = node->cache.least_known = false;
        node_invalidate_share(node); /* The safe share depends on 'least'. */
    } while ((node = node->parent));
}

/* Adds ('sign' 1) or removes (-1) an allocation's part in all counts and lists but the ledgers. */
static void
count(struct sched *sched, struct allocation *allocation, int sign)
{
    struct queue *queue = allocation->queue;
    (sign > 0 ? insert_in_order : remove_from_order)(allocation);
    forget_summaries(&queue->node);
    limits_count(sched, allocation, sign);
    recent_use_count(sched, allocation, sign);
    if (allocation->is_claim) {
        return;
    }

    queue->n_reserving += (size_t) sign;
    if (allocation->admitted) {
        queue->n_admitted += (size_t) sign;
        VEC_FOR_EACH (charge, &allocation->charges) {
            charge->fq->admitted += sign * widen(charge->amount);
        }
    }
    list_remove(&allocation->evicted_link);
    if (allocation->evicted && sign > 0) {
        list_append(&sched->evicted, &allocation->evicted_link);
    }
    const struct sched_workload *workload = &allocation->entry->workload;
    if (sign > 0 && (workload->ending || workload->excess)) {
        table_put(&sched->overstaying, NULL, allocation, allocation);
    } else {
        table_remove(&sched->overstaying, NULL, allocation);
    }
    local_queue_count(allocation->local_queue, allocation, sign);
    mark_local_queue_changed(sched, allocation->local_queue);
    mark_node_changed(sched, &queue->node);
}

static void
charge(struct sched *sched, struct allocation *allocation, int sign)
{
    struct quota_node *node = &allocation->queue->node;
    VEC_FOR_EACH (item, &allocation->charges) {
        item->fq->n_charges += (size_t) sign;
    }
    if (!allocation->claimed_by) {
        charges_apply(&allocation->charges, LEDGER_PLANNED, sign);
    }
    if (!allocation->is_claim) {
        charges_apply(&allocation->charges, LEDGER_HELD, sign);
        for (struct quota_node *up = node->parent; up && sched->policy->fair_sharing;
             up = up->parent) {
            mark_node_changed(sched, up);
        }
    }
    if (node->tree) {
        node->tree->gaps_known = false;
    }
    tree_wake(sched, node->tree);
}

/* A claim counts as if it had been met at once.  It is checked again when it is. */
static usec_t
find_end(const struct sched *sched, const struct allocation *allocation)
{
    const struct sched_workload *workload = &allocation->entry->workload;
    const struct cluster_queue *spec = allocation->queue->spec;
    if (allocation->is_claim) {
        usec_t limit = queue_known_time_limit(allocation->queue, workload);
        return limit ? workload->claim->expires - sched->policy->claim_timeout + limit : USEC_NEVER;
    }
    if (!workload->time_limit ||
        (!workload->admitted_at &&
         ((spec && spec->checks.n) || admission_awaits_nodes(workload->admission)))) {
        return USEC_NEVER;
    }
    return (workload->admitted_at ? workload->admitted_at : workload->reserved_at) +
           workload->time_limit;
}

static void
read_state(const struct sched *sched, struct allocation *allocation)
{
    const struct sched_workload *workload = &allocation->entry->workload;
    atom_set(&allocation->user, workload->user);
    atom_set(&allocation->sweep, workload->rules ? workload->rules->sweep : NULL);
    allocation->reserved_at = allocation->is_claim ? USEC_NEVER : workload->reserved_at;
    allocation->evicted = !allocation->is_claim && workload->evicted;
    allocation->stopping = allocation->evicted || workload->ending;
    allocation->ends_at = find_end(sched, allocation);
    allocation->admitted = !allocation->is_claim && workload->admitted_at;
    allocation->ready = workload->pods_ready;
    allocation->demoted = budgets_demote(sched, allocation);
    allocation->priority =
        allocation->demoted ? INT32_MIN : priority_cap(allocation->queue, workload).value;
}

static void
attach(struct sched *sched, struct allocation *allocation)
{
    const struct sched_workload *workload = &allocation->entry->workload;
    const struct admission *admission = allocation_admission(allocation);
    allocation->queue = queue_get(sched, admission->cluster_queue);
    allocation->local_queue = local_queue_get(sched, workload->namespace, workload->local_queue);
    allocation->local_queue->n_allocations++;
    charges_of_allocation(sched, allocation, &allocation->charges);
    allocation->node_charge = topo_add_charge(sched->topo, admission, workload->demand);
    if (allocation->node_charge && !allocation->is_claim) {
        topo_name_charge(sched->topo, allocation->node_charge, workload->namespace, workload->name);
    }
    read_state(sched, allocation);
    charge(sched, allocation, 1);
    count(sched, allocation, 1);
    local_queue_update_rank(sched, allocation->local_queue);
}

static void
detach(struct sched *sched, struct allocation *allocation)
{
    count(sched, allocation, -1);
    charge(sched, allocation, -1);
    topo_remove_charge(sched->topo, allocation->node_charge);
    allocation->charges.n = 0;
    local_queue_update_rank(sched, allocation->local_queue);
    allocation->local_queue->n_allocations--;
    local_queue_release(sched, allocation->local_queue);
}

struct allocation *
allocation_create(struct sched *sched, struct sched_entry *entry)
{
    struct allocation *allocation = xcalloc(1, sizeof *allocation);
    allocation->entry = entry;
    allocation->is_claim = !entry->workload.admission;
    attach(sched, allocation);
    return allocation;
}

void
allocation_destroy(struct sched *sched, struct allocation *allocation)
{
    detach(sched, allocation);
    VEC_DESTROY(&allocation->charges);
    atom_unref(allocation->user);
    atom_unref(allocation->sweep);
    free(allocation);
}

void
allocation_update(struct sched *sched, struct allocation *allocation)
{
    const struct sched_workload *workload = &allocation->entry->workload;
    struct allocation before = *allocation;
    if (!allocation->admitted && workload->admitted_at) {
        local_queue_settle(sched, allocation, workload->admitted_at);
    }
    count(sched, allocation, -1);
    read_state(sched, allocation);
    count(sched, allocation, 1);
    if (allocation->priority != before.priority || allocation->evicted != before.evicted) {
        tree_wake(sched, allocation->queue->node.tree);
    }
    local_queue_update_rank(sched, allocation->local_queue);
}

void
allocations_leave_limits(struct sched *sched, struct queue *queue)
{
    VEC_FOR_EACH (allocation, &queue->allocations) {
        limits_count(sched, *allocation, -1);
        recent_use_count(sched, *allocation, -1);
    }
}

void
allocations_join_limits(struct sched *sched, struct queue *queue)
{
    VEC_FOR_EACH (allocation, &queue->allocations) {
        int32_t priority = (*allocation)->priority;
        read_state(sched, *allocation);
        queue->unsorted |= (*allocation)->priority != priority;
        limits_count(sched, *allocation, 1);
        recent_use_count(sched, *allocation, 1);
    }
    forget_summaries(&queue->node);
}

void
allocation_recharge(struct sched *sched, struct allocation *allocation)
{
    detach(sched, allocation);
    attach(sched, allocation);
}

void
allocation_plan(const struct allocation *allocation, int sign)
{
    charges_apply(&allocation->charges, LEDGER_PLANNED, sign);
    tally_plan(allocation, sign);
}

void
allocation_lift(struct sched *sched, struct allocation *allocation)
{
    allocation_plan(allocation, -1);
    topo_lift(sched->topo, allocation->node_charge);
}

void
allocation_restore(struct sched *sched, struct allocation *allocation)
{
    allocation_plan(allocation, 1);
    topo_restore(sched->topo, allocation->node_charge);
}
