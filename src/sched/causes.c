#include "causes.h"

#include "notify.h"
#include "plan.h"

bool
causes_hold(const struct member *member)
{
    if (!member->causes_known) {
        return false;
    }
    VEC_FOR_EACH (cell, &member->cells) {
        for (enum ledger ledger = LEDGER_HELD; ledger <= LEDGER_PLANNED; ledger++) {
            wide_t room = cell_available(*cell, ledger);
            if (room < (*cell)->steady[ledger].low || room > (*cell)->steady[ledger].high) {
                return false;
            }
        }
    }
    return true;
}

/* Narrows a cell's ranges for a request that may come to anything from 'least' to 'most'. */
static void
note_request(struct cell *cell, int64_t least, int64_t most)
{
    for (enum ledger ledger = LEDGER_HELD; ledger <= LEDGER_PLANNED; ledger++) {
        struct room_range *steady = &cell->steady[ledger];
        wide_t room = cell_available(cell, ledger);
        if (room >= widen(least)) {
            steady->low = MAX(steady->low, MIN(room, widen(most)));
        }
        if (room < widen(most)) {
            steady->high = MIN(steady->high, MAX(room, widen(least) - 1));
        }
    }
}

/* What all needs of a plan could ask together of the resource of one item of 'need'. */
static int64_t
total_amount(const struct plan *plan, const struct need *need, const struct need_item *item)
{
    int64_t total = 0;
    VEC_FOR_EACH (other, &plan->needs) {
        for (size_t i = 0; other->group == need->group && i < other->n_items; i++) {
            const struct need_item *its = &plan->items.items[other->first_item + i];
            if (its->index == item->index) {
                total = amount_add(total, need_amount(its, plan_full_count(plan)));
            }
        }
    }
    return total;
}

static void
note_plan(const struct plan *plan)
{
    VEC_FOR_EACH (need, &plan->needs) {
        for (size_t i = 0; need->group && i < need->n_items; i++) {
            const struct need_item *item = &plan->items.items[need->first_item + i];
            int64_t amount = need_amount(item, plan_full_count(plan));
            int64_t total = total_amount(plan, need, item);
            for (size_t flavor = 0; total && flavor < need->n_flavors; flavor++) {
                note_request(need_cell(need, flavor, item), amount, total);
            }
        }
    }
}

/* Not so if the pods of one need may lack nodes, or a smaller size may await others' victims. */
static bool
has_plain_cause(const struct plan *plan, const struct realm *realm)
{
    return (!plan->placed || plan->needs.n == 1) &&
           (plan->elastic < 0 || list_is_empty(&realm->claimants));
}

/* Returns false if more than the room in its cells decides what a sweep makes of the queue. */
static bool
note_queue(const struct queue *queue)
{
    VEC_FOR_EACH (item, &queue->shapes) {
        const struct shape *shape = *item;
        if (shape->plan->bar || shape->state != SHAPE_READY) {
            continue;
        }
        if (queue_blocks(queue) || !shape_is_parked(shape, queue) ||
            shape_cause(shape) != CAUSE_SHORT ||
            !has_plain_cause(shape->plan, queue->member.realm)) {
            return false;
        }
        note_plan(shape->plan);
    }
    return true;
}

/* While nothing changes under a cohort, a child's room moves the same way as the cohort's, and no
 * further. */
static void
note_child(const struct member *child)
{
    VEC_FOR_EACH (item, &child->cells) {
        const struct cell *cell = *item;
        for (enum ledger ledger = LEDGER_HELD; ledger <= LEDGER_PLANNED; ledger++) {
            struct room_range *steady = &cell->parent->steady[ledger];
            wide_t offset = cell_available(cell->parent, ledger) - cell_available(cell, ledger);
            steady->low = MAX(steady->low, cell->steady[ledger].low + offset);
            steady->high = MIN(steady->high, cell->steady[ledger].high + offset);
        }
    }
}

static bool
record(struct member *member)
{
    if (causes_hold(member)) {
        return true;
    }
    VEC_FOR_EACH (cell, &member->cells) {
        (*cell)->steady[LEDGER_HELD] = (*cell)->steady[LEDGER_PLANNED] =
            (struct room_range){-4 * WIDE_UNLIMITED, 4 * WIDE_UNLIMITED};
    }
    bool known = !member->is_queue || note_queue(member_queue(member));
    VEC_FOR_EACH (child, &member->children) {
        known &= record(*child);
        if (known) {
            note_child(*child);
        }
    }
    return member->causes_known = known;
}

void
causes_record(struct realm *realm)
{
    VEC_FOR_EACH (root, &realm->roots) {
        record(*root);
    }
}

static void
list_stale(const struct member *member, queue_vec *queues)
{
    if (causes_hold(member)) {
        return;
    }
    if (member->is_queue) {
        VEC_PUSH(queues, member_queue(member));
    }
    VEC_FOR_EACH (child, &member->children) {
        list_stale(*child, queues);
    }
}

void
causes_list_stale(const struct realm *realm, queue_vec *queues)
{
    VEC_FOR_EACH (root, &realm->roots) {
        list_stale(*root, queues);
    }
}
