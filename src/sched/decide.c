#include "decide.h"

#include "backlog.h"
#include "claim.h"
#include "holding.h"
#include "plan.h"
#include "victims.h"

static struct realm *
realm_of(const struct proposal *proposal)
{
    return proposal->entry->shape->plan->local->queue->member.realm;
}

const struct admission *
admission_if_fits(struct sched *sched, const struct proposal *proposal)
{
    if (sched_blocks_admission(sched)) {
        sched->was_blocked = true;
        return NULL;
    }
    if (!charges_fit(&proposal->charges, LEDGER_PLANNED) ||
        (!list_is_empty(&realm_of(proposal)->claimants) &&
         !charges_fit(&proposal->charges, LEDGER_HELD))) {
        return NULL;
    }
    return proposal_admission(sched, proposal, false);
}

void
admit(struct sched *sched, struct sched_entry *entry, const struct admission *admission)
{
    struct sched_workload *workload = &entry->workload;
    workload->time_limit =
        cluster_queue_time_limit(entry->shape->plan->local->queue->spec, workload->time_limit);
    claimant_destroy(sched, entry);
    backlog_leave(sched, entry);
    RC_SET(workload->claim, NULL);
    workload->admission = admission;
    workload->reserved_at = sched->now;
    workload->admitted_at = 0;
    workload->evicted = workload->pods_ready = false;
    entry->holding = holding_create(sched, entry);

    sched->n_admissions++;
    sched->work += 20;
    if (sched->listener->admit) {
        sched->listener->admit(sched->aux, entry->owner, admission);
    }
}

bool
decide_admission(struct sched *sched, const struct proposal *proposal)
{
    const struct admission *admission = admission_if_fits(sched, proposal);
    if (admission) {
        admit(sched, proposal->entry, admission);
    }
    return admission;
}

bool
decide_preemption(struct sched *sched, const struct proposal *proposal)
{
    struct realm *realm = realm_of(proposal);
    bool on_nodes = proposal->entry->shape->plan->placed;
    const struct admission *admission = NULL;
    victims_lift(sched, &proposal->victims);
    if (charges_fit(&proposal->charges, LEDGER_PLANNED)) {
        if (on_nodes) {
            claims_vacate_nodes(sched, realm, true);
        }
        admission = proposal_admission(sched, proposal, false);
        if (on_nodes) {
            claims_vacate_nodes(sched, realm, false);
        }
    }
    victims_restore(sched, &proposal->victims);
    if (!admission) {
        return false;
    }
    claim_issue(sched, proposal, admission);
    rc_unref(admission);
    sched->work += 50;
    return true;
}
