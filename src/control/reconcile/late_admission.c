#include "late_admission.h"

#include "control/quota/release.h"

void
late_admission_observe(struct workload_record *record, const struct workload *old)
{
    const struct admission *stored = record->workload->admission;
    bool takes_more = !old || !old->admission ||
                      (admission_awaits_nodes(old->admission) && !admission_awaits_nodes(stored));
    record->admitted_elsewhere |= runtime_decides(record_runtime(record)) && stored && takes_more &&
                                  !admission_equal(stored, record->assumed->admission);
}

bool
late_admission_revoke(struct workload_record *record)
{
    bool suspect = record->admitted_elsewhere && record->workload && record->workload->admission &&
                   record->owner->managed && record->entry && release_is_due(record);
    record->admitted_elsewhere = false;
    if (!suspect || !sched_is_overdrawn(record->records->sched, record->entry)) {
        return false;
    }
    const char *why = "An earlier leader admitted the workload too late, to "
                      "quota, nodes or a place under a limit that had been given to another";
    assume_eviction(record, &(struct eviction){EVICTION_REVOKED, NULL, why});
    return true;
}
