#include "workload_status.h"

#include "check_controllers.h"
#include "condition_limit.h"
#include "control/devices/device_conditions.h"
#include "control/job_history/workload_runs.h"
#include "control/podgroup/pod_groups.h"
#include "control/pods/readiness.h"
#include "control/provisioning/failed_flavors.h"
#include "control/quota/charge.h"
#include "control/quota/release.h"
#include "control/report/past_eviction.h"
#include "control/topology/delayed_topology.h"
#include "control/topology/failed_nodes.h"
#include "control/workload/admission_checks.h"
#include "control/workload/time_limit.h"
#include "control/workload/unlisted_retries.h"
#include "evict.h"
#include "pending_reason.h"
#include "reservation_condition.h"
#include "state_condition.h"

static void
finish_as(struct status_edit *edit, const char *reason, const char *message)
{
    conditions_set(&edit->conditions, WORKLOAD_FINISHED, true, reason, "%s", message);
    workload_runs_finish(edit);
    edit->urgent = edit->admission != NULL;
}

static void
finish_if_over(struct status_edit *edit)
{
    const struct workload_record *record = edit->record;
    const struct job *job = record->owner->job;
    if (record_job_outcome(record) != JOB_UNFINISHED) {
        finish_as(edit, record_job_outcome(record) == JOB_SUCCEEDED ? "Succeeded" : "Failed",
                  str_or(job ? job->outcome_message : NULL, ""));
    } else if (record_job_is_deleted(record)) {
        finish_as(edit, "OwnerNotFound", "The workload's job was deleted");
    } else if (record->assumed->start_failure) {
        finish_as(edit, "FailedToStart", record->assumed->start_failure);
    } else if (job && job->prebuilt_workload && record_is_outdated(record) &&
               release_is_due(record)) {
        finish_as(edit, "OutOfSync", "The prebuilt workload does not match its job");
    }
}

static void
follow_reclaimable(struct status_edit *edit)
{
    struct reclaimable_buffer buffer;
    const reclaimable_span *wanted = charge_reclaimable(edit->record, &buffer);
    if (reclaimable_equal(wanted, &edit->workload->extras->reclaimable)) {
        return;
    }
    workload_runs_checkpoint(edit);
    cJSON *array = wanted->n ? json_new_array() : NULL;
    VEC_FOR_EACH (pods, wanted) {
        cJSON *json = json_add_object(array, NULL);
        json_add_string(json, "name", pods->pod_set);
        json_add_int(json, "count", pods->count);
    }
    patch_set(&edit->patch, "status", "reclaimablePods", array);
    edit->urgent |= edit->admission != NULL;
}

static void
store_admission(struct status_edit *edit)
{
    edit->admission = edit->record->assumed->admission;
    patch_set(&edit->patch, "status", "admission", admission_encode(edit->admission));
    edit->urgent = true;
}

static void
clear_on_reservation(struct status_edit *edit, const char *type)
{
    const struct condition *condition = status_edit_is(edit, type);
    if (condition) {
        conditions_set(&edit->conditions, type, false, WORKLOAD_QUOTA_RESERVED, "Previously: %s",
                       str_or(condition->message, ""));
    }
}

static void
reserve(struct status_edit *edit)
{
    evict_requeue(edit);
    store_admission(edit);
    conditions_set(&edit->conditions, WORKLOAD_QUOTA_RESERVED, true, WORKLOAD_QUOTA_RESERVED,
                   "Quota reserved in ClusterQueue %s", edit->admission->cluster_queue);
    time_limit_record(edit);
    past_eviction_preserve(edit);
    clear_on_reservation(edit, WORKLOAD_EVICTED);
    clear_on_reservation(edit, WORKLOAD_PREEMPTED);
    if (edit->workload->has_resource_requests) {
        patch_set(&edit->patch, "status", "resourceRequests", NULL);
    }
}

/* Admission is not taken back when a check is added or goes back to Pending. */
static void
admit(struct status_edit *edit, bool checks_passed)
{
    if (status_edit_is(edit, WORKLOAD_ADMITTED) || status_edit_is(edit, WORKLOAD_EVICTED) ||
        record_group(edit->record)->scaled_to_zero) {
        return;
    }
    /* A delayed placement is stored only with the admission that it completes. */
    if (checks_passed && edit->record->assumed->replaces &&
        admission_awaits_nodes(edit->admission)) {
        store_admission(edit);
    }
    if (checks_passed && admission_awaits_nodes(edit->admission)) {
        delayed_topology_report(edit);
    } else if (checks_passed) {
        failed_flavors_clear(edit);
        unlisted_retries_clear(edit);
        conditions_set(&edit->conditions, WORKLOAD_ADMITTED, true, WORKLOAD_ADMITTED,
                       "The workload is admitted");
        edit->urgent = true;
    } else if (conditions_get(&edit->conditions, WORKLOAD_ADMITTED)) {
        conditions_set(&edit->conditions, WORKLOAD_ADMITTED, false, "UnsatisfiedChecks",
                       "Some admission checks are not ready");
    }
}

static void
follow_readiness(struct status_edit *edit)
{
    const struct workload_record *record = edit->record;
    if (!record->owner->managed || !record_config(record)->pods_ready.enabled) {
        return;
    }
    const struct condition *was = conditions_get(&edit->conditions, WORKLOAD_PODS_READY);
    bool was_ready = was && was->status == CONDITION_TRUE;
    bool recovering = was && str_equal(was->reason, "WaitForRecovery");
    bool admitted = status_edit_is(edit, WORKLOAD_ADMITTED);
    if (admitted && status_edit_is(edit, WORKLOAD_EVICTED)) {
        return; /* An evicted job's pods are expected to stop. */
    }
    if (admitted && readiness_holds(record)) {
        if (!was_ready) {
            conditions_set(&edit->conditions, WORKLOAD_PODS_READY, true,
                           recovering ? "Recovered" : "Started", "All pods are ready or succeeded");
            edit->urgent |= record_config(record)->sched.block_admission;
        }
    } else if (admitted && (was_ready || recovering)) {
        conditions_set(&edit->conditions, WORKLOAD_PODS_READY, false, "WaitForRecovery",
                       "A pod is no longer ready");
    } else if (was || !status_edit_is_empty(edit)) {
        /* The first False goes only with another change, to save a write. */
        conditions_set(&edit->conditions, WORKLOAD_PODS_READY, false, "WaitForStart",
                       "Not all pods are ready or succeeded");
    }
}

static void
advance(struct status_edit *edit)
{
    const struct workload_record *record = edit->record;
    bool evicted = false;
    follow_reclaimable(edit);
    if (record->assumed->admission && !edit->admission) {
        reserve(edit);
    } else {
        if (record->assumed->admission && !admission_awaits_nodes(edit->admission)) {
            store_admission(edit);
        }
        evicted = evict_if_due(edit);
        evict_release(edit);
        check_controllers_run(edit);
    }
    bool checks_passed = admission_checks_follow(edit, evicted);
    failed_nodes_report(edit);
    if (edit->admission) {
        admit(edit, checks_passed);
    } else {
        evict_requeue(edit);
        pending_reason_update(edit);
    }
    device_conditions_update(edit);
    follow_readiness(edit);
    pod_groups_report(edit);
}

void
workload_status_plan(const struct workload_record *record, usec_t now, struct status_edit *edit)
{
    status_edit_init(edit, record, now);
    bool ending = record_job_is_over(record) || record_workload_is_deleted(record);
    if (ending && record_holds_quota(record) && !release_is_due(record)) {
        /* Pods remain, so the Workload is not Finished yet.  An eviction can end them. */
        follow_reclaimable(edit);
        evict_if_due(edit);
    } else if (!status_edit_is(edit, WORKLOAD_FINISHED)) {
        finish_if_over(edit);
        if (!status_edit_is(edit, WORKLOAD_FINISHED)) {
            advance(edit);
        }
    }
    reservation_condition_update(edit);
    if (edit->conditions.list.n) {
        state_condition_update(edit);
    }
    condition_limit_apply(edit);
}

void
workload_status_plan_release(const struct workload_record *record, usec_t now,
                             struct status_edit *edit)
{
    status_edit_init(edit, record, now);
    if (record_job_outcome(record) != JOB_UNFINISHED) {
        finish_if_over(edit);
    } else {
        evict_clear_admission(edit, "Inadmissible", "The workload is being deleted");
    }
    state_condition_update(edit);
    condition_limit_apply(edit);
}
