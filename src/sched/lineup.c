#include "lineup.h"

#include "order.h"
#include "plan.h"

static void
note_room(struct member *member)
{
    VEC_FOR_EACH (cell, &member->cells) {
        (*cell)->lineup_room = cell_available(*cell, LEDGER_PLANNED);
    }
}

/* If so, every cell under it has at least the room that it had. */
static bool
has_as_much_room(const struct member *member)
{
    VEC_FOR_EACH (cell, &member->cells) {
        if (cell_available(*cell, LEDGER_PLANNED) < (*cell)->lineup_room) {
            return false;
        }
    }
    return true;
}

static bool
review(struct member *member)
{
    if (member->is_queue) {
        const struct queue *queue = member_queue(member);
        member->lined_up = member->lined_up &&
                           (!member->winner || charges_fit(&queue->head.charges, LEDGER_PLANNED));
    } else if (!member->lined_up || !has_as_much_room(member)) {
        VEC_FOR_EACH (child, &member->children) {
            member->lined_up &= review(*child);
        }
        note_room(member);
    }
    return member->lined_up;
}

bool
lineup_review(const struct sched *sched, const struct realm *realm)
{
    if (!sched_may_shortcut(sched) || !sched->policy->fair_sharing ||
        !list_is_empty(&realm->claimants)) {
        return false;
    }
    VEC_FOR_EACH (root, &realm->roots) {
        review(*root);
    }
    return true;
}

static bool
can_line_up(const struct queue *queue)
{
    if (!queue->contending) {
        return !queue->shapes.n;
    }
    const struct plan *plan = queue->head.entry->shape->plan;
    return queue->head.outcome == OUTCOME_FITS && !queue->n_passed && plan_has_one_way(plan) &&
           !plan->placed && plan->elastic < 0;
}

/* Enters a member among 'rivals', if it has a head. */
static void
rank(const struct sched *sched, struct member *member, heap_t *rivals)
{
    if (!member->lined_up) {
        member->lined_up = !member->is_queue || can_line_up(member_queue(member));
        member->rivals.n = 0;
        VEC_FOR_EACH (child, &member->children) {
            rank(sched, *child, &member->rivals);
            member->lined_up &= (*child)->lined_up;
        }
        member->winner = NULL;
        if (member->is_queue ? member_queue(member)->contending : member->rivals.n) {
            order_field_winner(sched, member);
        }
    }
    if (member->winner) {
        order_enter(rivals, member);
    }
}

void
lineup_rank(struct sched *sched, const struct realm *realm)
{
    sched->rivals.n = 0;
    VEC_FOR_EACH (root, &realm->roots) {
        rank(sched, *root, &sched->rivals);
    }
}
