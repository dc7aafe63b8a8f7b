/* What becomes of a claim: admission, a new claim, or nothing. */
#include "claim.h"

#include "decide.h"
#include "holding.h"
#include "plan.h"
#include "tree.h"
#include "victims.h"

/* Gives a workload whose claim no longer holds the first chance at what was kept for it. */
static void
decide_afresh(struct sched *sched, struct sched_entry *entry)
{
    const struct plan *plan = entry->shape->plan;
    struct proposal *proposal = &sched->trial;
    claimant_destroy(sched, entry);
    if (!plan->bar && !entry->workload.held) {
        claims_measure_gaps(plan->local->queue->member.realm);
        proposal_make(sched, entry, &(struct attempt){.now = sched->now}, proposal);
        if ((proposal->outcome == OUTCOME_FITS && decide_admission(sched, proposal)) ||
            (proposal->outcome == OUTCOME_PREEMPTS && decide_preemption(sched, proposal))) {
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
claims_review_doubtful(struct sched *sched)
{
    for (struct list *link; (link = list_pop(&sched->doubtful_claimants));) {
        decide_afresh(sched, CONTAINER_OF(link, struct claimant, doubtful_link)->entry);
    }
}

/* Whether the workload will fit once the victims of every claim have stopped. */
static bool
can_be_met(struct sched *sched, struct sched_entry *entry)
{
    struct holding *holding = entry->claimant->holding;
    struct proposal *proposal = &sched->trial;
    if (!proposal_adopt(proposal, entry, entry->workload.claim->admission)) {
        return false;
    }
    holding_lift(sched, holding);
    bool fits = charges_fit(&proposal->charges, LEDGER_PLANNED);
    struct topo_request nodes;
    if (fits && proposal_nodes(proposal, proposal->flavors.n, &nodes)) {
        claims_vacate_nodes(sched, holding->queue->member.realm, true);
        fits = nodes_fit(sched, &nodes);
        claims_vacate_nodes(sched, holding->queue->member.realm, false);
    }
    holding_restore(sched, holding);
    return fits;
}

/* Under fair sharing a claimant does not borrow for more pods than it claimed: its victims were
 * weighed against the share that those gave it, and could take back any more. */
static bool
outgrows_claim(const struct sched *sched, const struct proposal *proposal)
{
    int elastic = proposal->entry->shape->plan->elastic;
    const struct admission *claimed = proposal->entry->workload.claim->admission;
    return sched->policy->fair_sharing && elastic >= 0 && proposal->level &&
           (size_t) elastic < claimed->assignments.n &&
           proposal->count > claimed->assignments.items[elastic].count;
}

/* Admits a claimant if it fits now: as it would choose if it came anew, or else, as it claimed.
 * The cells' 'kept' must leave out its own gap. */
static bool
try_start(struct sched *sched, struct sched_entry *entry, bool anew)
{
    struct holding *holding = entry->claimant->holding;
    struct proposal *proposal = &sched->trial;
    const struct admission *admission = NULL;
    holding_lift(sched, holding);
    if (anew) {
        proposal_make(sched, entry, &(struct attempt){.peaceful = true}, proposal);
        if (proposal->outcome == OUTCOME_FITS && !outgrows_claim(sched, proposal)) {
            admission = admission_if_fits(sched, proposal);
        }
    }
    if (!admission && proposal_adopt(proposal, entry, entry->workload.claim->admission)) {
        admission = admission_if_fits(sched, proposal);
    }
    holding_restore(sched, holding);
    if (admission) {
        admit(sched, entry, admission);
    }
    return admission;
}

static void
start_claimants(struct sched *sched, struct realm *realm)
{
    claims_measure_gaps(realm);
    LIST_FOR_EACH (link, &realm->claimants) {
        const struct claimant *claimant = CONTAINER_OF(link, struct claimant, realm_link);
        claim_count_gap(claimant, -1);
        if (!try_start(sched, claimant->entry, true)) {
            claim_count_gap(claimant, 1);
        }
    }

    /* A younger claim may count on more than is free yet.  That must not hold up an older one whose
     * own victims have all stopped. */
    claims_clear_gaps(realm);
    LIST_FOR_EACH (link, &realm->claimants) {
        const struct claimant *claimant = CONTAINER_OF(link, struct claimant, realm_link);
        if (claimant->victims.n || !try_start(sched, claimant->entry, false)) {
            claim_count_gap(claimant, 1);
        }
    }
    realm->gaps_known = false;
}

void
claims_review(struct sched *sched, struct realm *realm)
{
    /* Deciding for one claim can end others, so the list is copied.  The youngest yields first. */
    VEC(struct sched_entry *) entries = {0};
    LIST_FOR_EACH (link, &realm->claimants) {
        VEC_PUSH(&entries, CONTAINER_OF(link, struct claimant, realm_link)->entry);
    }
    for (size_t i = entries.n; i--;) {
        struct sched_entry *entry = entries.items[i];
        if (entry->workload.claim && !can_be_met(sched, entry)) {
            decide_afresh(sched, entry);
        }
    }
    sched->work += 20 * entries.n;
    VEC_DESTROY(&entries);

    start_claimants(sched, realm);
    LIST_FOR_EACH (link, &realm->claimants) {
        struct sched_entry *entry = CONTAINER_OF(link, struct claimant, realm_link)->entry;
        if (!expire(sched, entry)) {
            realm_wake_at(sched, realm, entry->workload.claim->expires);
        }
    }
}
