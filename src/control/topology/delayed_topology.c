#include "delayed_topology.h"

#include "control/workload/admission_checks.h"

bool
delayed_topology_is_placeable(const struct workload_record *record)
{
    const struct workload *workload = record->workload;
    return workload && admission_awaits_nodes(workload->admission) && workload->active &&
           !record->assumed->eviction && !record_condition(record, WORKLOAD_EVICTED) &&
           !record_condition(record, WORKLOAD_DEACTIVATION_TARGET) &&
           !record_condition(record, WORKLOAD_FINISHED) && !record_workload_is_deleted(record) &&
           !record_job_is_over(record) && !record_group(record)->scaled_to_zero &&
           admission_checks_have_passed(record);
}

void
delayed_topology_report(struct status_edit *edit)
{
    const struct workload_record *record = edit->record;
    const char *failure =
        record->entry ? sched_placement_failure(record->records->sched, record->entry) : NULL;
    const struct condition *told = conditions_get(&edit->conditions, WORKLOAD_ADMITTED);
    /* The stored cause stays until a new leader has tried, and while the job gives way. */
    if (failure || !told || !str_equal(told->reason, UNPLACED_REASON)) {
        conditions_set(&edit->conditions, WORKLOAD_ADMITTED, false, UNPLACED_REASON,
                       UNPLACED_MESSAGE "%s%s", failure ? ": " : "", str_or(failure, ""));
    }
}
