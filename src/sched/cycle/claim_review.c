#include "claim_review.h"

#include "decide.h"
#include "sched/assign/nomination.h"
#include "sched/limits/limit_table.h"
#include "sched/preempt/claim.h"
#include "sched/preempt/victims.h"
#include "sched/queue/allocation.h"
#include "sched/queue/pending_queue.h"
#include "sched/reservations/room.h"
#include "sched/state/marks.h"

/* Whether 'admission' grants only pairs that 'nomination' charges. */
static bool
has_only_requested_pairs(const struct admission *admission, const struct nomination *nomination)
{
    VEC_FOR_EACH (assignment, &admission->assignments) {
        VEC_FOR_EACH (grant, &assignment->grants) {
            bool found = false;
            VEC_FOR_EACH (charge, &nomination->charges) {
                found |=
                    charge->fq->flavor == grant->flavor && charge->fq->resource == grant->resource;
            }
            if (!found) {
                return false;
            }
        }
    }
    return true;
}

/* 'admitted' has the allocation of each admitted workload, by namespace and name. */
static void
restore_claim(struct sched *sched, struct claimant *claimant, const struct table *admitted)
{
    struct sched_entry *entry = claimant->entry;
    const struct claim *claim = entry->workload.claim;
    if (entry->workload.held || !nomination_adopt(&sched->scratch.trial, entry, claim->admission) ||
        !has_only_requested_pairs(claim->admission, &sched->scratch.trial)) {
        claim_mark_invalid(sched, claimant);
        claim_put_in_force(sched, claimant);
        return;
    }
    claimant->allocation = allocation_create(sched, entry);
    claim_put_in_force(sched, claimant);
    VEC_FOR_EACH (path, &claim->victims) {
        struct victim_key key = sched_victim_key(*path);
        struct allocation *allocation = table_find(admitted, key.namespace, key.name);
        if (!allocation || allocation->claimed_by ||
            allocation->queue->node.tree != claimant->allocation->queue->node.tree) {
            continue;
        }
        if (allocation->evicted) {
            claim_add_victim(claimant, allocation);
            allocation->awaited_until = claim->expires;
        } else {
            claim_mark_invalid(sched, claimant);
        }
    }
}

static int
compare_claimants(const void *a_, const void *b_)
{
    const struct sched_entry *a = (*(struct claimant *const *) a_)->entry;
    const struct sched_entry *b = (*(struct claimant *const *) b_)->entry;
    int order = COMPARE(a->workload.claim->expires, b->workload.claim->expires);
    order = order ? order : COMPARE(b->shape->priority, a->shape->priority);
    return order ? order : entries_compare_age(a, b);
}

void
claims_restore(struct sched *sched)
{
    VEC(struct claimant *) arrived = {0};
    LIST_FOR_EACH (link, &sched->claims.unrestored) {
        VEC_PUSH(&arrived, CONTAINER_OF(link, struct claimant, link));
    }
    if (!arrived.n) {
        return;
    }
    VEC_SORT(&arrived, compare_claimants);

    struct table admitted = {0};
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        VEC_FOR_EACH (allocation, &queue->allocations) {
            const struct sched_workload *workload = &(*allocation)->entry->workload;
            if (!(*allocation)->is_claim) {
                table_put(&admitted, workload->namespace, workload->name, *allocation);
            }
        }
    }
    VEC_FOR_EACH (claimant, &arrived) {
        restore_claim(sched, *claimant, &admitted);
    }
    table_destroy(&admitted);
    VEC_DESTROY(&arrived);
}

/* Ends a claim that no longer holds, but gives its workload the first chance at what it kept. */
static void
decide_again(struct sched *sched, struct sched_entry *entry)
{
    const struct quota_request *request = entry->shape->request;
    struct nomination *nomination = &sched->scratch.trial;
    claimant_destroy(sched, entry);
    if (!request->inadmissible && !entry->workload.held && !limits_pass_over(sched, entry->shape)) {
        claims_measure_gaps(request->local_queue->queue->node.tree);
        nomination_make(sched, entry, &(struct nomination_options){.now = sched->now}, nomination);
        if ((nomination->outcome == OUTCOME_FITS && decide_admission(sched, nomination)) ||
            (nomination->outcome == OUTCOME_PREEMPTS && decide_preemption(sched, nomination))) {
            return;
        }
    }
    claim_lapse(sched, entry);
}

/* Ends the claim if it has expired.  Its victims become 'stuck', so nobody waits for them again. */
static bool
expire(struct sched *sched, struct sched_entry *entry)
{
    if (sched->now < entry->workload.claim->expires) {
        return false;
    }
    VEC_FOR_EACH (victim, &entry->claimant->victims) {
        (*victim)->stuck = true;
    }
    claim_lapse(sched, entry);
    return true;
}

void
claims_review_invalid(struct sched *sched)
{
    for (struct list *link; (link = list_pop(&sched->claims.invalid));) {
        decide_again(sched, CONTAINER_OF(link, struct claimant, invalid_link)->entry);
    }
}

/* Whether the workload will fit once the victims of every claim have stopped. */
static bool
can_be_met(struct sched *sched, struct sched_entry *entry)
{
    struct allocation *allocation = entry->claimant->allocation;
    struct nomination *nomination = &sched->scratch.trial;
    if (!nomination_adopt(nomination, entry, entry->workload.claim->admission)) {
        return false;
    }
    allocation_lift(sched, allocation);
    bool fits = entry_charges_fit(sched, entry, &nomination->charges, LEDGER_PLANNED) &&
                limits_allow_nomination(sched, nomination);
    struct topo_request topology;
    if (fits && nomination_topology(nomination, nomination->flavors.n, &topology)) {
        claims_vacate_nodes(sched, allocation->queue->node.tree, true);
        fits = topology_fits(sched, &topology);
        claims_vacate_nodes(sched, allocation->queue->node.tree, false);
    }
    allocation_restore(sched, allocation);
    return fits;
}

/* Under fair sharing a claimant may not borrow for more pods than it claimed.  Its victims were
 * chosen by the share that the claimed size gives it, and could preempt a larger one in turn. */
static bool
outgrows_claim(const struct sched *sched, const struct nomination *nomination)
{
    int elastic = nomination->entry->shape->request->elastic;
    const struct admission *claimed = nomination->entry->workload.claim->admission;
    return sched->policy->fair_sharing && elastic >= 0 && nomination->level &&
           (size_t) elastic < claimed->assignments.n &&
           nomination->count > claimed->assignments.items[elastic].count;
}

/* Admits a claimant if it fits now.  With 'anew' a fresh nomination is tried first, and then the
 * flavors that it claimed.  The caller has taken this claim's own gap out of 'claim_gap'. */
static bool
try_start(struct sched *sched, struct sched_entry *entry, bool anew)
{
    struct allocation *allocation = entry->claimant->allocation;
    struct nomination *nomination = &sched->scratch.trial;
    const struct admission *admission = NULL;
    allocation_lift(sched, allocation);
    if (anew) {
        nomination_make(sched, entry, &(struct nomination_options){.no_preemption = true},
                        nomination);
        if (nomination->outcome == OUTCOME_FITS && !outgrows_claim(sched, nomination)) {
            admission = admission_if_fits(sched, nomination);
        }
    }
    if (!admission && nomination_adopt(nomination, entry, entry->workload.claim->admission)) {
        admission = admission_if_fits(sched, nomination);
    }
    allocation_restore(sched, allocation);
    if (admission) {
        admit(sched, entry, admission);
    }
    return admission;
}

static void
start_claimants(struct sched *sched, struct cohort_tree *tree)
{
    claims_measure_gaps(tree);
    LIST_FOR_EACH (link, &tree->claimants) {
        const struct claimant *claimant = CONTAINER_OF(link, struct claimant, tree_link);
        claim_count_gap(claimant, -1);
        if (!try_start(sched, claimant->entry, true)) {
            claim_count_gap(claimant, 1);
        }
    }

    /* A younger claim's gap may exceed what is free yet.  That must not hold up an older claim
     * whose victims have all stopped, so this loop counts only the gaps of older claims. */
    claims_clear_gaps(tree);
    LIST_FOR_EACH (link, &tree->claimants) {
        const struct claimant *claimant = CONTAINER_OF(link, struct claimant, tree_link);
        if (claimant->victims.n || !try_start(sched, claimant->entry, false)) {
            claim_count_gap(claimant, 1);
        }
    }
    tree->gaps_known = false;
}

void
claims_review(struct sched *sched, struct cohort_tree *tree)
{
    /* Deciding for one claim can end others, so the list is copied.  The youngest is checked first,
     * so that it gives way if not all can be met. */
    VEC(struct sched_entry *) entries = {0};
    LIST_FOR_EACH (link, &tree->claimants) {
        VEC_PUSH(&entries, CONTAINER_OF(link, struct claimant, tree_link)->entry);
    }
    for (size_t i = entries.n; i--;) {
        struct sched_entry *entry = entries.items[i];
        if (entry->workload.claim && !can_be_met(sched, entry)) {
            decide_again(sched, entry);
        }
    }
    sched->work += 20 * entries.n;
    VEC_DESTROY(&entries);

    start_claimants(sched, tree);
    LIST_FOR_EACH (link, &tree->claimants) {
        struct sched_entry *entry = CONTAINER_OF(link, struct claimant, tree_link)->entry;
        if (!expire(sched, entry)) {
            tree_wake_at(sched, tree, entry->workload.claim->expires);
        }
    }
}
