#include "decide.h"

#include "sched/assign/nomination.h"
#include "sched/limits/limit_table.h"
#include "sched/preempt/claim.h"
#include "sched/preempt/victims.h"
#include "sched/queue/allocation.h"
#include "sched/queue/pending_queue.h"
#include "sched/reservations/room.h"

const struct admission *
admission_if_fits(struct sched *sched, const struct nomination *nomination)
{
    if (!limits_allow_any(sched, nomination->entry, NULL) ||
        !limits_allow_nomination(sched, nomination) ||
        !entry_charges_fit(sched, nomination->entry, &nomination->charges, LEDGER_PLANNED) ||
        (!list_is_empty(&entry_tree(nomination->entry)->claimants) &&
         !entry_charges_fit(sched, nomination->entry, &nomination->charges, LEDGER_HELD))) {
        return NULL;
    }
    return nomination_admission(sched, nomination, false);
}

void
admit(struct sched *sched, struct sched_entry *entry, const struct admission *admission)
{
    struct sched_workload *workload = &entry->workload;
    workload->time_limit = cluster_queue_time_limit(entry_queue(entry)->spec, workload->time_limit);
    claimant_destroy(sched, entry);
    pending_queue_leave(sched, entry);
    RC_SET(workload->claim, NULL);
    workload->admission = admission;
    workload->reserved_at = sched->now;
    workload->admitted_at = 0;
    workload->evicted = workload->pods_ready = false;
    entry->allocation = allocation_create(sched, entry);

    sched->pass.n_admissions++;
    sched->work += 20;
    if (sched->listener->admit) {
        sched->listener->admit(sched->aux, entry->owner, admission);
    }
}

bool
decide_admission(struct sched *sched, const struct nomination *nomination)
{
    const struct admission *admission = admission_if_fits(sched, nomination);
    if (admission) {
        admit(sched, nomination->entry, admission);
    }
    return admission;
}

bool
decide_preemption(struct sched *sched, const struct nomination *nomination)
{
    struct cohort_tree *tree = entry_tree(nomination->entry);
    bool has_topology = nomination->entry->shape->request->placed;
    const struct admission *admission = NULL;
    victims_lift(sched, &nomination->victims);
    if (entry_charges_fit(sched, nomination->entry, &nomination->charges, LEDGER_PLANNED) &&
        limits_allow_nomination(sched, nomination)) {
        if (has_topology) {
            claims_vacate_nodes(sched, tree, true);
        }
        admission = nomination_admission(sched, nomination, false);
        if (has_topology) {
            claims_vacate_nodes(sched, tree, false);
        }
    }
    victims_restore(sched, &nomination->victims);
    if (!admission) {
        return false;
    }
    claim_issue(sched, nomination, admission);
    rc_unref(admission);
    sched->work += 50;
    return true;
}
