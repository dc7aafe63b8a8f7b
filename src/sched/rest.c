#include "rest.h"

#include <math.h>

#include "plan.h"
#include "reach.h"
#include "round.h"
#include "tree.h"

/* So many shapes, and one more for every few queues, are tried before a sweep is cheaper. */
#define MIN_TRIES 16
#define QUEUES_PER_TRY 4

/* The charge of a need's flavor that is most likely to keep it waiting. */
struct obstacle {
    struct cell *cell; /* NULL if it can never have the flavor. */
    int64_t lack;
    double tightness; /* The lack as a multiple of what is free; 0 if there is no obstacle. */
};

static struct obstacle
find_obstacle(const struct plan *plan, const struct need *need, size_t flavor,
              const charge_vec *net)
{
    int32_t count = plan->elastic < 0 ? 0 : plan->demand->items[plan->elastic].min_count;
    struct obstacle best = {0};
    for (size_t i = need->first_item; i < need->first_item + need->n_items; i++) {
        struct cell *cell = need_cell(need, flavor, &plan->items.items[i]);
        int64_t amount = need_amount(&plan->items.items[i], count);
        if (widen(amount) > cell->capacity) {
            return (struct obstacle){.tightness = INFINITY};
        }
        int64_t lack = amount_add(amount, charges_find(net, cell)->amount);
        double room = (double) MAX(narrow(cell_available(cell, LEDGER_PLANNED)), 0);
        double tightness = (double) lack / (room + 0.5);
        if (tightness > best.tightness && !reach_is_entitled(cell, amount)) {
            best = (struct obstacle){cell, lack, tightness};
        }
    }
    return best;
}

/* The need whose loosest flavor is the tightest, or NULL if each has a flavor with no obstacle. */
static const struct need *
hardest_need(const struct plan *plan, const charge_vec *net)
{
    const struct need *hardest = NULL;
    double most = 0;
    VEC_FOR_EACH (need, &plan->needs) {
        double loosest = INFINITY;
        for (size_t flavor = 0; need->group && flavor < need->n_flavors; flavor++) {
            if (need->eligible >> flavor & 1) {
                double tightness = find_obstacle(plan, need, flavor, net).tightness;
                loosest = MIN(loosest, tightness);
            }
        }
        if (loosest > most) {
            hardest = need;
            most = loosest;
        }
    }
    return hardest;
}

static void
note_lack(struct cell *cell, int64_t lack)
{
    cell->lack = cell->lack ? MIN(cell->lack, lack) : lack;
}

/* Notes an obstacle for each flavor of one need.  Which are chosen bears only on how often the sums
 * settle the matter.  Returns false if there are none. */
static bool
sum_shape(struct sched *sched, const struct shape *shape)
{
    const struct plan *plan = shape->plan;
    charge_vec *net = &sched->net;
    sched->work += 2;
    if (loops_may_find(&plan->local->queue->member.realm->loops, shape_front(shape)) ||
        !reach_own_queue(sched, shape_front(shape), net)) {
        return false;
    }
    VEC_FOR_EACH (charge, net) {
        charge->cell->relief = MAX(charge->cell->relief, -charge->amount);
    }
    const struct need *need = hardest_need(plan, net);
    for (size_t flavor = 0; need && need->group && flavor < need->n_flavors; flavor++) {
        if (need->eligible >> flavor & 1) {
            struct obstacle obstacle = find_obstacle(plan, need, flavor, net);
            if (obstacle.cell) {
                note_lack(obstacle.cell, obstacle.lack);
            }
        }
    }
    return need;
}

/* Returns the next shape that a sweep could try, or NULL.  '*n_passed' starts as 0. */
static const struct shape *
next_contender(const struct queue *queue, size_t *n_passed)
{
    while (*n_passed < queue->shapes.n) {
        const struct shape *shape = queue->shapes.items[queue->shapes.n - ++*n_passed];
        if (shape->plan->bar || shape->state == SHAPE_HELD) {
            continue;
        }
        if (queue->spec->strict_fifo && !queue->spec->backfill) {
            *n_passed = queue->shapes.n;
        }
        if (shape->state == SHAPE_READY) {
            return shape;
        }
    }
    return NULL;
}

static bool
sum_queue(struct sched *sched, struct queue *queue)
{
    size_t n_passed = 0;
    queue->has_choices = false;
    for (const struct shape *shape; (shape = next_contender(queue, &n_passed));) {
        queue->member.reclaims = queue->spec->reclaim;
        queue->has_choices |= !plan_has_one_way(shape->plan);
        if (!sum_shape(sched, shape)) {
            return false;
        }
    }
    return true;
}

/* Fills 'sched->net' with the least of all requests under a member that lack 'cell'. */
static const struct charge *
least_net(struct sched *sched, struct cell *cell)
{
    sched->net.n = 0;
    VEC_PUSH(&sched->net, (struct charge){cell, cell->lack, false});
    VEC_FOR_EACH (other, &cell->member->cells) {
        if (*other != cell && (*other)->relief) {
            VEC_PUSH(&sched->net, (struct charge){*other, -(*other)->relief, false});
        }
    }
    return sched->net.items;
}

/* Adds to its parent's sums whatever is not blocked within 'child' already. */
static bool
sum_child(struct sched *sched, const struct member *child)
{
    bool reclaims = child->reclaims && child->fence != child;
    child->parent->reclaims |= reclaims;
    VEC_FOR_EACH (item, &child->cells) {
        struct cell *cell = *item;
        cell->parent->relief = MAX(cell->parent->relief, cell->relief);
        if (!cell->lack) {
            continue;
        }
        least_net(sched, cell);
        enum reach reach = reach_judge(sched, &sched->net, cell, widen(cell->lack), reclaims);
        if (reach != REACH_BLOCKED) {
            int64_t spill = narrow(cell_spill(cell, widen(cell->lack)));
            if (reach == REACH_UNKNOWN || !spill) {
                return false;
            }
            note_lack(cell->parent, spill);
        }
    }
    return true;
}

/* Returns whether the sums of 'member' speak for all that waits under it. */
static bool
sum_up(struct sched *sched, struct member *member)
{
    if (!member->sums_known) {
        VEC_FOR_EACH (cell, &member->cells) {
            (*cell)->lack = (*cell)->relief = 0;
        }
        member->reclaims = false;
        bool whole = !member->is_queue || sum_queue(sched, member_queue(member));
        for (size_t i = 0; whole && i < member->children.n; i++) {
            struct member *child = member->children.items[i];
            whole = sum_up(sched, child) && sum_child(sched, child);
            sched->work++;
        }
        member->sums_whole = whole;
        member->sums_known = true;
    }
    return member->sums_whole;
}

bool
rest_covers(struct sched *sched, struct member *member)
{
    if (!sum_up(sched, member)) {
        return false;
    }
    sched->work += 2;
    VEC_FOR_EACH (cell, &member->cells) {
        if ((*cell)->lack &&
            !reach_is_blocked(sched, &sched->net, least_net(sched, *cell), member->reclaims)) {
            return false;
        }
    }
    return true;
}

/* Makes the attempts that a sweep would make. */
static bool
fails_every_attempt(struct sched *sched, const struct shape *shape)
{
    struct proposal *trial = &sched->trial;
    struct attempt attempt = {.now = sched->now};
    flavor_vec starts = {0};
    proposal_make(sched, shape_front(shape), &attempt, trial);
    for (int i = 0; trial->outcome <= OUTCOME_BLOCKED && trial->resume.n && i < MAX_RESUMES; i++) {
        flavors_copy(&starts, &trial->resume);
        attempt.starts = &starts;
        proposal_make(sched, shape_front(shape), &attempt, trial);
    }
    VEC_DESTROY(&starts);
    return trial->outcome <= OUTCOME_BLOCKED;
}

static bool
try_queue(struct sched *sched, struct queue *queue, size_t *tries_left)
{
    /* Its obstacles may have been chosen when something else was scarce. */
    member_forget_sums(&queue->member);

    size_t n_passed = 0;
    for (const struct shape *shape; (shape = next_contender(queue, &n_passed));) {
        /* Backfill, and a scan that is under way, make other attempts than these. */
        if (queue->spec->backfill || queue->n_resumes || !(*tries_left)-- ||
            !fails_every_attempt(sched, shape)) {
            return false;
        }
    }
    VEC_PUSH(&sched->doubted, queue);
    return true;
}

static bool
is_at_rest(struct sched *sched, struct member *member, size_t *tries_left)
{
    if (rest_covers(sched, member)) {
        return true;
    }
    VEC_FOR_EACH (child, &member->children) {
        if (!is_at_rest(sched, *child, tries_left)) {
            return false;
        }
    }
    return !member->is_queue || try_queue(sched, member_queue(member), tries_left);
}

/* Whether a search has come upon a loop since 'found_at'.  That is left for a sweep to find. */
static bool
take_back_loop(struct realm *realm, usec_t found_at)
{
    bool found = realm->loops.found_at != found_at;
    realm->loops.found_at = found_at;
    return found;
}

bool
rest_is_certain(struct sched *sched, struct realm *realm)
{
    if (!sched_may_shortcut(sched)) {
        return false;
    }
    size_t tries_left = MIN_TRIES + realm->queues.n / QUEUES_PER_TRY;
    usec_t found_at = realm->loops.found_at;
    bool at_rest = true;
    sched->doubted.n = 0;
    for (size_t i = 0; at_rest && i < realm->roots.n; i++) {
        at_rest = is_at_rest(sched, realm->roots.items[i], &tries_left);
    }
    return !take_back_loop(realm, found_at) && at_rest;
}

bool
rest_defeats(struct sched *sched, struct proposal *proposal)
{
    if (proposal->outcome < OUTCOME_PREEMPTS) {
        return !proposal->resume.n;
    }
    if (proposal->outcome == OUTCOME_FITS) {
        return !charges_fit(&proposal->charges, LEDGER_PLANNED);
    }
    struct realm *realm = entry_realm(proposal->entry);
    usec_t found_at = realm->loops.found_at;
    proposal_search(sched, proposal, sched->now);
    bool defeated = proposal->outcome != OUTCOME_PREEMPTS;
    proposal->outcome = OUTCOME_PREEMPTS; /* After a decision its turn searches again anyway. */
    return !take_back_loop(realm, found_at) && defeated;
}
