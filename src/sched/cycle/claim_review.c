/* What becomes of a claim: admission, a new claim, or nothing. */
#include "sched/preempt/claim.h"

#include "decide.h"
#include "sched/preempt/victims.h"
#include "sched/queue/allocation.h"
#include "sched/queue/quota_request.h"
#include "sched/quota/cohort_tree.h"

/* Gives a workload whose claim no longer holds the first chance at what was kept for it. */
static void
decide_again(struct sched *sched, struct sched_entry *entry)
{
    const struct quota_request *request = entry->shape->request;
    struct nomination *nomination = &sched->trial;
    claimant_destroy(sched, entry);
    if (!request->inadmissible && !entry->workload.held) {
        claims_measure_gaps(request->local_queue->queue->node.tree);
        nomination_make(sched, entry, &(struct nomination_options){.now = sched->now}, nomination);
        if ((nomination->outcome == OUTCOME_FITS && decide_admission(sched, nomination)) ||
            (nomination->outcome == OUTCOME_PREEMPTS && decide_preemption(sched, nomination))) {
            return;
        }
    }
    claim_lapse(sched, entry);
}

/* Ends a claim that has expired.  Its victims are not waited for again. */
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
    for (struct list *link; (link = list_pop(&sched->invalid_claimants));) {
        decide_again(sched, CONTAINER_OF(link, struct claimant, invalid_link)->entry);
    }
}

/* Whether the workload will fit once the victims of every claim have stopped. */
static bool
can_be_met(struct sched *sched, struct sched_entry *entry)
{
    struct allocation *allocation = entry->claimant->allocation;
    struct nomination *nomination = &sched->trial;
    if (!nomination_adopt(nomination, entry, entry->workload.claim->admission)) {
        return false;
    }
    allocation_lift(sched, allocation);
    bool fits = charges_fit(&nomination->charges, LEDGER_PLANNED);
    struct topo_request topology;
    if (fits && nomination_topology(nomination, nomination->flavors.n, &topology)) {
        claims_vacate_nodes(sched, allocation->queue->node.tree, true);
        fits = topology_fits(sched, &topology);
        claims_vacate_nodes(sched, allocation->queue->node.tree, false);
    }
    allocation_restore(sched, allocation);
    return fits;
}

/* Under fair sharing a claimant does not borrow for more pods than it claimed: its victims were
 * weighed against the share that those gave it, and could take back any more. */
static bool
outgrows_claim(const struct sched *sched, const struct nomination *nomination)
{
    int elastic = nomination->entry->shape->request->elastic;
    const struct admission *claimed = nomination->entry->workload.claim->admission;
    return sched->policy->fair_sharing && elastic >= 0 && nomination->level &&
           (size_t) elastic < claimed->assignments.n &&
           nomination->count > claimed->assignments.items[elastic].count;
}

/* Admits a claimant if it fits now: as it would choose if it came anew, or else, as it claimed.
 * The cells' 'kept' must leave out its own gap. */
static bool
try_start(struct sched *sched, struct sched_entry *entry, bool anew)
{
    struct allocation *allocation = entry->claimant->allocation;
    struct nomination *nomination = &sched->trial;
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

    /* A younger claim may count on more than is free yet.  That must not hold up an older one whose
     * own victims have all stopped. */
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
    /* Deciding for one claim can end others, so the list is copied.  The youngest yields first. */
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
