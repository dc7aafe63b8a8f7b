/* Under fair sharing: whether a victim, once back in its queue, could preempt its preemptor.
 *
 * The search compares shares one victim at a time, and the end result can look different.  Several
 * victims leave one side poorer than any single step showed.  A victim that is spared again raises
 * the preemptor's share.  A share that another resource dominates does not move at all.  So the
 * result is checked once more, from each victim's side. */
#include "victims.h"

#include "sched/queue/allocation.h"
#include "sched/quota/ledger.h"
#include "sched/quota/quota_request.h"
#include "sched/quota/share.h"

/* The children of the lowest common ancestor of two ClusterQueues. */
struct branches {
    struct quota_node *preemptor, *victim;
};

static struct branches
find_branches(struct quota_node *preemptor, struct quota_node *victim)
{
    while (preemptor->parent != victim->parent) {
        if (preemptor->depth > victim->depth) {
            preemptor = preemptor->parent;
        } else {
            victim = victim->parent;
        }
    }
    return (struct branches){preemptor, victim};
}

static bool
may_preempt_back(const struct victim_search *search, const struct allocation *victim,
                 struct branches branches)
{
    enum preemption_policy policy = victim->queue->spec->reclaim;
    return victim->queue->node.fence->depth < branches.victim->depth &&
           (policy == PREEMPT_ANY || (policy && search->entry->shape->priority < victim->priority));
}

/* Whether a workload would need victims to get 'amount' of 'fq'. */
static bool
is_contested(const struct victim_search *search, const struct flavor_quota *fq, wide_t amount)
{
    return amount > 0 && (amount > ledger_available(fq, LEDGER_PLANNED) ||
                          (search->topology && fq->has_topology));
}

/* Whether the preemptor's queue borrows a pair that the victim would lack. */
static bool
borrows_what_victim_lacks(const struct victim_search *search, const struct allocation *victim)
{
    VEC_FOR_EACH (lacking, &victim->charges) {
        VEC_FOR_EACH (held, search->charges) {
            if (held->fq->root == lacking->fq->root && ledger_borrows(held->fq) &&
                is_contested(search, lacking->fq, widen(lacking->amount))) {
                return true;
            }
        }
    }
    return false;
}

/* The pod set with which an evicted workload could return smaller, and by how many pods at most. */
static const struct pod_demand *
elastic_pods(const struct victim_search *search, const struct allocation *allocation,
             int32_t *spare)
{
    const struct sched_workload *workload = &allocation->entry->workload;
    const struct admission *admission = allocation_admission(allocation);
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
amount_per_pod(const struct pod_demand *pods, const struct flavor_quota *fq)
{
    return pods ? MAX(pod_demand_amount(pods, fq->resource), 0) : 0;
}

/* Whether, at some size that it allows, the victim would lack only what its queue owns. */
static bool
would_reclaim(const struct victim_search *search, const struct allocation *victim)
{
    int32_t spare = 0;
    const struct pod_demand *pods = elastic_pods(search, victim, &spare);
    wide_t cut = 0; /* How many pods the victim must do without. */
    VEC_FOR_EACH (charge, &victim->charges) {
        const struct flavor_quota *fq = charge->fq;
        wide_t room = MAX(fq->quota - fq->used[LEDGER_PLANNED], 0);
        if (!(search->topology && fq->has_topology)) {
            room = MAX(room, ledger_available(fq, LEDGER_PLANNED));
        }
        wide_t excess = widen(charge->amount) - room, per_pod = amount_per_pod(pods, fq);
        if (excess > per_pod * spare) {
            return false;
        }
        cut = excess > 0 ? MAX(cut, (excess + per_pod - 1) / per_pod) : cut;
    }
    VEC_FOR_EACH (charge, &victim->charges) {
        wide_t amount = widen(charge->amount) - cut * amount_per_pod(pods, charge->fq);
        if (is_contested(search, charge->fq, amount)) {
            return true;
        }
    }
    return false;
}

/* Whether a strategy would let the victim evict the preemptor.  'without' is the share of the
 * preemptor's side without the preemptor. */
static bool
would_win_by_share(const struct victim_search *search, const struct allocation *victim,
                   struct branches branches, double without)
{
    const struct sched_policy *policy = search->sched->policy;
    bool borrows;
    double ours = share_with(branches.victim, &victim->charges, &borrows);
    double theirs = share_of(branches.preemptor);
    return !share_is_tolerated(ours, theirs) &&
           ((policy->final_share_strategy && ours <= without) ||
            (policy->initial_share_strategy && ours < theirs));
}

static bool
would_preempt_back(const struct victim_search *search, const struct allocation *victim)
{
    if (victim->evicted || victim->queue == search->queue) {
        return false;
    }
    struct branches branches = find_branches(&search->queue->node, &victim->queue->node);
    if (!may_preempt_back(search, victim, branches)) {
        return false;
    }
    double without = share_of(branches.preemptor);
    charges_apply(search->charges, LEDGER_PLANNED, 1);
    bool would =
        share_of(branches.preemptor) > 0 && borrows_what_victim_lacks(search, victim) &&
        (would_reclaim(search, victim) || would_win_by_share(search, victim, branches, without));
    charges_apply(search->charges, LEDGER_PLANNED, -1);
    return would;
}

struct allocation *
fair_find_mutual(const struct victim_search *search)
{
    for (size_t i = search->victims->n; !search->entitled && i--;) {
        if (would_preempt_back(search, search->victims->items[i].allocation)) {
            return search->victims->items[i].allocation;
        }
    }
    return NULL;
}
