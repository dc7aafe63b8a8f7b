#include "usher/sched/inventory.h"

#include <string.h>

#include "plan.h"
#include "sched/topology/topology.h"
#include "share.h"

static struct quota
own_quota(const struct cell *cell)
{
    const struct tree_member *spec = cell->member->spec;
    for (size_t g = 0; spec && g < spec->groups.n; g++) {
        const struct resource_group *group = &spec->groups.items[g];
        for (size_t i = 0; i < group->resources.n; i++) {
            if (group->resources.items[i] != cell->resource) {
                continue;
            }
            VEC_FOR_EACH (quotas, &group->flavors) {
                if (quotas->flavor == cell->flavor) {
                    return quotas->quotas[i];
                }
            }
        }
    }
    return (struct quota){0, LIMIT_UNSET, LIMIT_UNSET};
}

static struct inventory_pair
pair_of(const struct cell *cell)
{
    bool is_queue = cell->member->is_queue;
    return (struct inventory_pair){
        .flavor = cell->flavor,
        .resource = cell->resource,
        .own = own_quota(cell),
        .capacity = is_queue ? narrow(cell->capacity) : 0,
        .used = is_queue ? narrow(cell->used[LEDGER_HELD]) : 0,
        .admitted = is_queue ? narrow(cell->admitted) : 0,
        .borrowed = narrow(MAX(cell->used[LEDGER_HELD] - cell->quota, 0)),
    };
}

static atom_t
root_of(const struct member *member)
{
    while (member->parent) {
        member = member->parent;
    }
    return member->is_queue ? NULL : member->name;
}

static struct inventory_member
describe(const struct sched *sched, const struct member *member)
{
    struct inventory_member inventory = {
        .name = member->name,
        .parent = member->spec ? member->spec->parent : NULL,
        .root = root_of(member),
        .is_queue = member->is_queue,
        .share = sched->policy->fair_sharing ? share_compute(member, LEDGER_HELD) : 0,
        .weight = member->spec ? member->spec->weight : 1,
    };
    if (!member->is_queue) {
        VEC_FOR_EACH (cell, &member->cells) {
            VEC_PUSH(&inventory.pairs, pair_of(*cell));
        }
        return inventory;
    }
    const struct queue *queue = member_queue(member);
    inventory.active = !queue->inactive_reason;
    inventory.n_pending = queue->n_pending;
    inventory.n_reserving = queue->n_reserving;
    inventory.n_admitted = queue->n_admitted;
    VEC_FOR_EACH (cell, &queue->offers) {
        VEC_PUSH(&inventory.pairs, pair_of(*cell));
    }
    return inventory;
}

/* Adds a member's own figures to each cohort at or above it.  'totals' leads from a cohort to its
 * inventory, and from its cells to their pairs. */
static void
add_upward(const struct table *totals, const struct member *member)
{
    VEC_FOR_EACH (item, &member->cells) {
        int64_t nominal = own_quota(*item).nominal;
        int64_t used = member->is_queue ? narrow((*item)->used[LEDGER_HELD]) : 0;
        for (const struct cell *cell = *item; cell && (nominal || used); cell = cell->parent) {
            struct inventory_pair *pair = table_find(totals, NULL, cell);
            if (pair) {
                pair->capacity = amount_add(pair->capacity, nominal);
                pair->used = amount_add(pair->used, used);
            }
        }
    }
    const struct member *above = member->is_queue ? member->parent : NULL;
    for (; above; above = above->parent) {
        struct inventory_member *total = table_find(totals, NULL, above);
        total->n_pending += member_queue(member)->n_pending;
        total->n_reserving += member_queue(member)->n_reserving;
        total->n_admitted += member_queue(member)->n_admitted;
    }
}

static int
compare_members(const void *a_, const void *b_)
{
    const struct inventory_member *a = a_, *b = b_;
    return a->is_queue != b->is_queue ? COMPARE(a->is_queue, b->is_queue)
                                      : strcmp(a->name, b->name);
}

void
inventory_members(struct sched *sched, inventory_member_vec *members)
{
    sched_refresh(sched);
    size_t index = members->n;
    TABLE_FOR_EACH (struct member, cohort, &sched->cohorts) {
        VEC_PUSH(members, describe(sched, cohort));
    }
    struct table totals = {0};
    TABLE_FOR_EACH (struct member, cohort, &sched->cohorts) {
        struct inventory_member *total = &members->items[index++];
        table_put(&totals, NULL, cohort, total);
        for (size_t i = 0; i < cohort->cells.n; i++) {
            table_put(&totals, NULL, cohort->cells.items[i], &total->pairs.items[i]);
        }
    }
    TABLE_FOR_EACH (struct member, cohort, &sched->cohorts) {
        add_upward(&totals, cohort);
    }
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        add_upward(&totals, &queue->member);
    }
    table_destroy(&totals);

    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        if (queue->spec) {
            VEC_PUSH(members, describe(sched, &queue->member));
        }
    }
    VEC_SORT(members, compare_members);
}

void
inventory_members_destroy(inventory_member_vec *members)
{
    VEC_FOR_EACH (member, members) {
        VEC_DESTROY(&member->pairs);
    }
    VEC_DESTROY(members);
}

atom_t
inventory_line(const struct sched_entry *entry)
{
    const struct local *local = entry->shape ? entry->shape->plan->local : NULL;
    return local && local->feeds && local->queue->spec ? local->queue->member.name : NULL;
}

bool
inventory_is_inadmissible(const struct sched_entry *entry)
{
    const struct shape *shape = entry->shape;
    if (!inventory_line(entry) || shape->state == SHAPE_HELD) {
        return true;
    }
    const struct queue *queue = shape->plan->local->queue;
    return queue->inactive_reason || shape->plan->bar ||
           (shape_is_parked(shape, queue) && shape->state == SHAPE_READY &&
            !queue->spec->strict_fifo);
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
add_uncovered(const struct plan *plan, const struct need *need, inventory_need_vec *needs)
{
    VEC_FOR_EACH (known, needs) {
        if (known->resource == need->resource) {
            return;
        }
    }
    VEC_FOR_EACH (pods, plan->demand) {
        int64_t each = MAX(pod_demand_amount(pods, need->resource), 0);
        add_need(needs, (struct inventory_need){.resource = need->resource,
                                                .requested = amount_multiply(each, pods->count)});
    }
}

static void
add_flavor(const struct plan *plan, const struct need *need, size_t flavor,
           inventory_need_vec *needs)
{
    const struct resource_group *groups = plan->local->queue->spec->member.groups.items;
    for (size_t i = 0; i < need->n_items; i++) {
        const struct need_item *item = &plan->items.items[need->first_item + i];
        const struct cell *cell = need_cell(need, flavor, item);
        wide_t available =
            MIN(cell_available(cell, LEDGER_HELD), cell_available(cell, LEDGER_PLANNED));
        add_need(needs, (struct inventory_need){
                            .flavor = cell->flavor,
                            .resource = cell->resource,
                            .requested = need_amount(item, plan_full_count(plan)),
                            .available = narrow(MAX(available, 0)),
                            .capacity = narrow(cell->capacity),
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
    const struct plan *plan = entry->shape->plan;
    VEC_FOR_EACH (need, &plan->needs) {
        if (!need->group) {
            add_uncovered(plan, need, needs);
        }
        for (uint64_t left = need->eligible; left; left &= left - 1) {
            add_flavor(plan, need, (size_t) __builtin_ctzll(left), needs);
        }
    }
}

/* Puts in 'wanted' the roots' cells for the pairs that are short, or else for those on nodes.
 * Returns whether it is the latter. */
static bool
find_wanted(const struct queue *queue, const inventory_need_vec *needs, struct table *wanted)
{
    bool lacks_quota = false;
    VEC_FOR_EACH (need, needs) {
        lacks_quota |= need->requested > need->available;
    }
    VEC_FOR_EACH (need, needs) {
        VEC_FOR_EACH (item, &queue->offers) {
            const struct cell *cell = *item;
            if (cell->flavor == need->flavor && cell->resource == need->resource &&
                (lacks_quota ? need->requested > need->available : cell->on_nodes)) {
                table_put(wanted, NULL, lacks_quota ? (const void *) cell->top : cell->resource,
                          cell);
            }
        }
    }
    return !lacks_quota;
}

static void
add_holds(const struct holding *holding, const struct table *wanted, bool nodes,
          inventory_hold_vec *holds)
{
    VEC_FOR_EACH (charge, &holding->charges) {
        const struct cell *cell = charge->cell;
        bool competes = nodes ? cell->on_nodes && table_find(wanted, NULL, cell->resource)
                              : table_find(wanted, NULL, cell->top) != NULL;
        if (competes && charge->amount) {
            VEC_PUSH(holds,
                     (struct inventory_hold){holding->entry->owner, holding->queue->member.name,
                                             cell->flavor, cell->resource, charge->amount});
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
    const struct queue *own = entry->shape->plan->local->queue;
    struct table wanted = {0};
    bool nodes = find_wanted(own, &needs, &wanted);
    VEC_FOR_EACH (queue, &own->member.realm->queues) {
        VEC_FOR_EACH (holding, &(*queue)->holdings) {
            if (!(*holding)->is_claim) {
                add_holds(*holding, &wanted, nodes, holds);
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
    topo_visit_domains(sched->topo, flavor, level, visit, aux);
}
