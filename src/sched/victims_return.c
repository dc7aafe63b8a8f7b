/* Under fair sharing: whether a victim, once back in its queue, could preempt its preemptor.
 *
 * The search compares shares one victim at a time.  What it finds in the end can look different:
 * several victims leave one side poorer than any single step showed, a victim that is spared again
 * raises the preemptor's share, and a share that another resource dominates does not move at all.
 * So the result is judged once more, from each victim's side. */
#include "victims.h"

#include "plan.h"
#include "share.h"

/* The children of the lowest common ancestor of two ClusterQueues. */
struct sides {
    struct member *preemptor, *victim;
};

static struct sides
find_sides(struct member *preemptor, struct member *victim)
{
    while (preemptor->parent != victim->parent) {
        if (preemptor->depth > victim->depth) {
            preemptor = preemptor->parent;
        } else {
            victim = victim->parent;
        }
    }
    return (struct sides){preemptor, victim};
}

static bool
may_preempt_back(const struct search *search, const struct holding *victim, struct sides sides)
{
    enum preemption_policy policy = victim->queue->spec->reclaim;
    return victim->queue->member.fence->depth < sides.victim->depth &&
           (policy == PREEMPT_ANY ||
            (policy && search->entry->workload.priority < victim->priority));
}

/* Whether 'amount' of 'cell' would need victims. */
static bool
is_contested(const struct search *search, const struct cell *cell, wide_t amount)
{
    return amount > 0 &&
           (amount > cell_available(cell, LEDGER_PLANNED) || (search->nodes && cell->on_nodes));
}

/* Whether the preemptor's queue borrows a pair that the victim would lack. */
static bool
is_exposed(const struct search *search, const struct holding *victim)
{
    VEC_FOR_EACH (lacking, &victim->charges) {
        VEC_FOR_EACH (held, search->charges) {
            if (held->cell->top == lacking->cell->top && cell_borrows(held->cell) &&
                is_contested(search, lacking->cell, widen(lacking->amount))) {
                return true;
            }
        }
    }
    return false;
}

/* The pod set with which a holding can come back smaller, and by how many pods at most. */
static const struct pod_demand *
elastic_pods(const struct search *search, const struct holding *holding, int32_t *spare)
{
    const struct sched_workload *workload = &holding->entry->workload;
    const struct admission *admission =
        holding->is_claim ? workload->claim->admission : workload->admission;
    VEC_FOR_EACH (pods, workload->demand) {
        const struct assignment *assignment = admission_find(admission, pods->name);
        if (pods->min_count && assignment && search->sched->policy->partial_admission) {
            *spare = MAX(MIN(assignment->count, pods->count) - pods->min_count, 0);
            return pods;
        }
    }
    return NULL;
}

static wide_t
amount_per_pod(const struct pod_demand *pods, const struct cell *cell)
{
    return pods ? MAX(pod_demand_amount(pods, cell->resource), 0) : 0;
}

/* Whether, at some size that it allows, the victim would lack only what its queue owns. */
static bool
would_reclaim(const struct search *search, const struct holding *victim)
{
    int32_t spare = 0;
    const struct pod_demand *pods = elastic_pods(search, victim, &spare);
    wide_t cut = 0; /* How many pods it must do without. */
    VEC_FOR_EACH (charge, &victim->charges) {
        const struct cell *cell = charge->cell;
        wide_t room = MAX(cell->quota - cell->used[LEDGER_PLANNED], 0);
        if (!(search->nodes && cell->on_nodes)) {
            room = MAX(room, cell_available(cell, LEDGER_PLANNED));
        }
        wide_t excess = widen(charge->amount) - room, per_pod = amount_per_pod(pods, cell);
        if (excess > per_pod * spare) {
            return false;
        }
        cut = excess > 0 ? MAX(cut, (excess + per_pod - 1) / per_pod) : cut;
    }
    VEC_FOR_EACH (charge, &victim->charges) {
        wide_t amount = widen(charge->amount) - cut * amount_per_pod(pods, charge->cell);
        if (is_contested(search, charge->cell, amount)) {
            return true;
        }
    }
    return false;
}

/* Whether a strategy would give the preemptor to the victim.  'without' is the share of the
 * preemptor's side without it. */
static bool
would_win_by_share(const struct search *search, const struct holding *victim, struct sides sides,
                   double without)
{
    const struct sched_policy *policy = search->sched->policy;
    bool borrows;
    double ours = share_with(sides.victim, &victim->charges, &borrows);
    double theirs = share_of(sides.preemptor);
    return !share_is_tolerated(ours, theirs) &&
           ((policy->final_share_strategy && ours <= without) ||
            (policy->initial_share_strategy && ours < theirs));
}

static bool
would_preempt_back(const struct search *search, const struct holding *victim)
{
    if (victim->evicted || victim->queue == search->queue) {
        return false;
    }
    struct sides sides = find_sides(&search->queue->member, &victim->queue->member);
    if (!may_preempt_back(search, victim, sides)) {
        return false;
    }
    double without = share_of(sides.preemptor);
    charges_apply(search->charges, LEDGER_PLANNED, 1);
    bool would =
        share_of(sides.preemptor) > 0 && is_exposed(search, victim) &&
        (would_reclaim(search, victim) || would_win_by_share(search, victim, sides, without));
    charges_apply(search->charges, LEDGER_PLANNED, -1);
    return would;
}

struct holding *
fair_find_returning(const struct search *search)
{
    for (size_t i = search->victims->n; !search->entitled && i--;) {
        if (would_preempt_back(search, search->victims->items[i].holding)) {
            return search->victims->items[i].holding;
        }
    }
    return NULL;
}
