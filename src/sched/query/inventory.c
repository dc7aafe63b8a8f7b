#include "usher/sched/inventory.h"

#include <string.h>

#include "sched/objects.h"
#include "sched/queue/shape_groups.h"
#include "sched/quota/ledger.h"
#include "sched/quota/quota_request.h"
#include "sched/quota/share.h"
#include "sched/reservations/room.h"

static struct quota
own_quota(const struct flavor_quota *fq)
{
    return fq->listed ? fq->own : (struct quota){0, LIMIT_UNSET, LIMIT_UNSET};
}

static struct inventory_pair
pair_of(const struct flavor_quota *fq)
{
    bool is_queue = fq->node->is_queue;
    return (struct inventory_pair){
        .flavor = fq->flavor,
        .resource = fq->resource,
        .own = own_quota(fq),
        .capacity = is_queue ? narrow(fq->capacity) : 0,
        .used = is_queue ? narrow(fq->used[LEDGER_HELD]) : 0,
        .admitted = is_queue ? narrow(fq->admitted) : 0,
        .borrowed = narrow(MAX(fq->used[LEDGER_HELD] - fq->quota, 0)),
    };
}

static atom_t
root_of(const struct quota_node *node)
{
    while (node->parent) {
        node = node->parent;
    }
    return node->is_queue ? NULL : node->name;
}

static struct inventory_quota_node
describe(const struct sched *sched, const struct quota_node *node)
{
    struct inventory_quota_node inventory = {
        .name = node->name,
        .parent = node->spec ? node->spec->parent : NULL,
        .root = root_of(node),
        .is_queue = node->is_queue,
        .share = sched->policy->fair_sharing ? share_compute(node, LEDGER_HELD) : 0,
        .weight = node_spec_weight(node),
    };
    if (!node->is_queue) {
        VEC_FOR_EACH (fq, &node->quotas) {
            VEC_PUSH(&inventory.pairs, pair_of(*fq));
        }
        return inventory;
    }
    const struct queue *queue = node_queue(node);
    inventory.active = !queue->inactive_reason;
    inventory.n_pending = queue->n_pending;
    inventory.n_reserving = queue->n_reserving;
    inventory.n_admitted = queue->n_admitted;
    VEC_FOR_EACH (fq, &queue->spec_quotas) {
        VEC_PUSH(&inventory.pairs, pair_of(*fq));
    }
    return inventory;
}

/* Adds a node's own figures to each cohort at or above it.  'totals' maps a cohort to its
 * inventory, and each of its flavor quotas to the inventory's pair. */
static void
add_upward(const struct table *totals, const struct quota_node *node)
{
    VEC_FOR_EACH (item, &node->quotas) {
        int64_t nominal = own_quota(*item).nominal;
        int64_t used = node->is_queue ? narrow((*item)->used[LEDGER_HELD]) : 0;
        for (const struct flavor_quota *fq = *item; fq && (nominal || used); fq = fq->parent) {
            struct inventory_pair *pair = table_find(totals, NULL, fq);
            if (pair) {
                pair->capacity = amount_add(pair->capacity, nominal);
                pair->used = amount_add(pair->used, used);
            }
        }
    }
    const struct quota_node *above = node->is_queue ? node->parent : NULL;
    for (; above; above = above->parent) {
        struct inventory_quota_node *total = table_find(totals, NULL, above);
        total->n_pending += node_queue(node)->n_pending;
        total->n_reserving += node_queue(node)->n_reserving;
        total->n_admitted += node_queue(node)->n_admitted;
    }
}

static int
compare_nodes(const void *a_, const void *b_)
{
    const struct inventory_quota_node *a = a_, *b = b_;
    return a->is_queue != b->is_queue ? COMPARE(a->is_queue, b->is_queue)
                                      : strcmp(a->name, b->name);
}

void
inventory_quota_nodes(struct sched *sched, inventory_quota_node_vec *nodes)
{
    sched_refresh(sched);
    size_t index = nodes->n;
    TABLE_FOR_EACH (struct quota_node, cohort, &sched->cohorts) {
        VEC_PUSH(nodes, describe(sched, cohort));
    }
    struct table totals = {0};
    TABLE_FOR_EACH (struct quota_node, cohort, &sched->cohorts) {
        struct inventory_quota_node *total = &nodes->items[index++];
        table_put(&totals, NULL, cohort, total);
        for (size_t i = 0; i < cohort->quotas.n; i++) {
            table_put(&totals, NULL, cohort->quotas.items[i], &total->pairs.items[i]);
        }
    }
    TABLE_FOR_EACH (struct quota_node, cohort, &sched->cohorts) {
        add_upward(&totals, cohort);
    }
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        add_upward(&totals, &queue->node);
    }
    table_destroy(&totals);

    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        if (queue->spec) {
            VEC_PUSH(nodes, describe(sched, &queue->node));
        }
    }
    VEC_SORT(nodes, compare_nodes);
}

void
inventory_quota_nodes_destroy(inventory_quota_node_vec *nodes)
{
    VEC_FOR_EACH (node, nodes) {
        VEC_DESTROY(&node->pairs);
    }
    VEC_DESTROY(nodes);
}

atom_t
inventory_pending_queue(const struct sched_entry *entry)
{
    const struct local_queue_state *local_queue =
        entry->shape ? entry->shape->request->local_queue : NULL;
    return local_queue && local_queue->active && local_queue->queue->spec
               ? local_queue->queue->node.name
               : NULL;
}

bool
inventory_is_inadmissible(const struct sched_entry *entry)
{
    const struct shape *shape = entry->shape;
    if (!inventory_pending_queue(entry) || shape->state == SHAPE_HELD) {
        return true;
    }
    const struct queue *queue = shape_queue(shape);
    if (queue->inactive_reason || shape->request->inadmissible) {
        return true;
    }
    /* A new shape unparks its group, and if a limit passes over it, the others stay untried. */
    bool all_passed = shape->group && queue_groups_shapes(queue) &&
                      queue->pending.n_passed == queue->pending.shapes.n;
    return (shape_is_parked(shape, queue) || all_passed) && shape->state == SHAPE_READY &&
           !queue->spec->strict_fifo;
}

/* Pod sets that could use the same pair add up. */
static void
add_need(inventory_need_vec *needs, struct inventory_need need)
{
    VEC_FOR_EACH (known, needs) {
        if (known->flavor == need.flavor && known->resource == need.resource) {
            known->requested = amount_add(known->requested, need.requested);
            return;
        }
    }
    VEC_PUSH(needs, need);
}

static void
add_uncovered(const struct quota_request *request, const struct need *need,
              inventory_need_vec *needs)
{
    if (VEC_FIND(needs, resource, need->resource)) {
        return;
    }
    VEC_FOR_EACH (pods, request->demand) {
        int64_t each = MAX(pod_demand_amount(pods, need->resource), 0);
        add_need(needs, (struct inventory_need){.resource = need->resource,
                                                .requested = amount_multiply(each, pods->count)});
    }
}

static void
add_flavor(const struct quota_request *request, const struct need *need, size_t flavor,
           inventory_need_vec *needs)
{
    const struct resource_group *groups = request->local_queue->queue->spec->member.groups.items;
    for (size_t i = 0; i < need->n_items; i++) {
        const struct need_item *item = &request->items.items[need->first_item + i];
        const struct flavor_quota *fq = need_quota(need, flavor, item);
        wide_t available = MIN(room_in_quota(fq, LEDGER_HELD), room_in_quota(fq, LEDGER_PLANNED));
        add_need(needs, (struct inventory_need){
                            .flavor = fq->flavor,
                            .resource = fq->resource,
                            .requested = need_amount(item, request_full_count(request)),
                            .available = narrow(MAX(available, 0)),
                            .capacity = narrow(fq->capacity),
                            .group_index = (size_t) (need->group - groups),
                            .flavor_index = flavor,
                            .resource_index = item->index,
                        });
    }
}

void
inventory_needs(struct sched *sched, const struct sched_entry *entry, inventory_need_vec *needs)
{
    sched_refresh(sched);
    if (!entry->shape) {
        return;
    }
    const struct quota_request *request = entry->shape->request;
    VEC_FOR_EACH (need, &request->needs) {
        if (!need->group) {
            add_uncovered(request, need, needs);
        }
        for (uint64_t left = need->eligible; left; left &= left - 1) {
            add_flavor(request, need, (size_t) __builtin_ctzll(left), needs);
        }
    }
}

/* Puts in 'wanted' the 'root' of each pair that is short.  If none is, puts there the resources of
 * the pairs that have a topology, and returns true. */
static bool
find_wanted(const struct queue *queue, const inventory_need_vec *needs, struct table *wanted)
{
    bool lacks_quota = false;
    VEC_FOR_EACH (need, needs) {
        lacks_quota |= need->requested > need->available;
    }
    VEC_FOR_EACH (need, needs) {
        VEC_FOR_EACH (item, &queue->spec_quotas) {
            const struct flavor_quota *fq = *item;
            if (fq->flavor == need->flavor && fq->resource == need->resource &&
                (lacks_quota ? need->requested > need->available : fq->has_topology)) {
                table_put(wanted, NULL, lacks_quota ? (const void *) fq->root : fq->resource, fq);
            }
        }
    }
    return !lacks_quota;
}

static void
add_holds(const struct allocation *allocation, const struct table *wanted, bool topology,
          inventory_hold_vec *holds)
{
    VEC_FOR_EACH (charge, &allocation->charges) {
        const struct flavor_quota *fq = charge->fq;
        bool competes = topology ? fq->has_topology && table_find(wanted, NULL, fq->resource)
                                 : table_find(wanted, NULL, fq->root) != NULL;
        if (competes && charge->amount) {
            VEC_PUSH(holds,
                     (struct inventory_hold){allocation->entry->owner, allocation->queue->node.name,
                                             fq->flavor, fq->resource, charge->amount});
        }
    }
}

void
inventory_holds(struct sched *sched, const struct sched_entry *entry, inventory_hold_vec *holds)
{
    inventory_need_vec needs = {0};
    inventory_needs(sched, entry, &needs);
    if (!needs.n) {
        return;
    }
    const struct queue *own = entry_queue(entry);
    struct table wanted = {0};
    bool topology = find_wanted(own, &needs, &wanted);
    VEC_FOR_EACH (queue, &own->node.tree->queues) {
        VEC_FOR_EACH (allocation, &(*queue)->allocations) {
            if (!(*allocation)->is_claim) {
                add_holds(*allocation, &wanted, topology, holds);
            }
        }
    }
    table_destroy(&wanted);
    VEC_DESTROY(&needs);
}

void
inventory_domains(struct sched *sched, atom_t flavor, size_t level, inventory_domain_fn *visit,
                  void *aux)
{
    sched_refresh(sched);
    topo_visit_domains(sched->topo, &sched->policy->resources, flavor, level, visit, aux);
}
