#include "evict.h"

#include "control/devices/device_conditions.h"
#include "control/job_history/workload_runs.h"
#include "control/pods/pod_progress.h"
#include "control/pods/readiness.h"
#include "control/quota/release.h"
#include "control/report/past_eviction.h"
#include "control/workload/admission_checks.h"
#include "control/workload/time_limit.h"
#include "pending_reason.h"

#define MAX_EVICTION_COUNTS 256

static bool
is_deactivation(const struct condition *condition)
{
    return condition && str_has_prefix(condition->reason, EVICTION_DEACTIVATED);
}

static void
add_count(cJSON *counts, const char *reason, const char *cause, int64_t count)
{
    cJSON *json = json_add_object(counts, NULL);
    json_add_string(json, "reason", reason);
    json_add_string(json, "underlyingCause", str_or(cause, ""));
    json_add_int(json, "count", MIN(count, INT32_MAX));
}

static void
count_eviction(struct status_edit *edit, const char *reason, const char *cause)
{
    cJSON *counts = json_new_array();
    bool counted = false;
    VEC_FOR_EACH (old, &edit->workload->extras->evictions) {
        bool same = str_equal(old->reason, reason) && str_equal(old->cause, cause);
        add_count(counts, old->reason, old->cause, (int64_t) old->count + same);
        counted |= same;
    }
    if (!counted && edit->workload->extras->evictions.n < MAX_EVICTION_COUNTS) {
        add_count(counts, reason, cause, 1);
    }
    patch_set(&edit->patch, "status.schedulingStats", "evictions", counts);
}

/* Sets Requeued, which is True at once if the cause ended when the job stopped. */
static void
mark_requeued(struct status_edit *edit)
{
    const struct condition *evicted = status_edit_is(edit, WORKLOAD_EVICTED);
    bool at_once = str_equal(evicted->reason, EVICTION_PREEMPTED) ||
                   str_equal(evicted->reason, EVICTION_NODE_FAILURES) ||
                   str_equal(evicted->reason, EVICTION_JOB_RESTARTED) ||
                   str_equal(evicted->reason, EVICTION_REQUESTS_CHANGED) ||
                   str_equal(evicted->reason, EVICTION_RESERVATION) ||
                   str_equal(evicted->reason, EVICTION_REVOKED);
    conditions_set(&edit->conditions, WORKLOAD_REQUEUED, at_once, evicted->reason, "%s",
                   str_or(evicted->message, ""));
}

/* If the pods were not ready in time, the cause is kept too, since it goes with them. */
static void
store_last_eviction(struct status_edit *edit, const struct eviction *eviction)
{
    struct buf pods = {0};
    if (str_equal(eviction->reason, EVICTION_PODS_READY_TIMEOUT) ||
        str_equal(eviction->cause, CAUSE_RETRY_LIMIT)) {
        pod_progress_describe(edit->record, &pods);
    }
    past_eviction_store(edit, eviction, pods.data);
    buf_destroy(&pods);
}

static bool
evict(struct status_edit *edit, const struct eviction *eviction)
{
    bool preempted = str_equal(eviction->reason, EVICTION_PREEMPTED);
    bool deactivated = str_equal(eviction->reason, EVICTION_DEACTIVATED);
    char *reason = eviction_reason(eviction);
    bool stops_job = edit->admission && !status_edit_is(edit, WORKLOAD_EVICTED);
    past_eviction_preserve(edit);
    /* Removed first, so that the transition time is this eviction's. */
    conditions_remove(&edit->conditions, WORKLOAD_EVICTED);
    conditions_set(&edit->conditions, WORKLOAD_EVICTED, true, reason, "%s", eviction->message);
    free(reason);
    if (stops_job) {
        store_last_eviction(edit, eviction);
    }
    if (preempted) {
        conditions_set(&edit->conditions, WORKLOAD_PREEMPTED, true, eviction->cause, "%s",
                       eviction->message);
    }
    if (deactivated) {
        conditions_remove(&edit->conditions, WORKLOAD_DEACTIVATION_TARGET);
        patch_set(&edit->patch, "status", "requeueState", NULL);
        edit->requeue_at = 0;
    }
    if (!edit->admission) {
        mark_requeued(edit);
    }
    count_eviction(edit, eviction->reason, preempted ? NULL : eviction->cause);
    edit->urgent |= edit->admission != NULL;
    return true;
}

/* The eviction of an inactive Workload.  The caller frees its message. */
static struct eviction
deactivation(const struct workload_record *record)
{
    const struct condition *target = record_condition(record, WORKLOAD_DEACTIVATION_TARGET);
    const char *why = target ? target->message : record->workload->held ? "usher/hold" : NULL;
    return (struct eviction){
        .reason = EVICTION_DEACTIVATED,
        .cause = target ? target->reason : NULL,
        .message =
            xasprintf("The workload is deactivated%s%s", why ? " due to " : "", str_or(why, "")),
    };
}

void
evict_if_deactivated(struct workload_record *record)
{
    if (record->workload->admission && !record->workload->active &&
        !record_condition(record, WORKLOAD_EVICTED)) {
        struct eviction eviction = deactivation(record);
        assume_eviction(record, &eviction);
        free((char *) eviction.message);
    }
}

void
evict_for_reservation(struct workload_record *record, const struct reservation *reservation)
{
    struct buf message = {0};
    buf_printf(&message, "Evicted for Reservation %s, which keeps the quota until %s",
               reservation->policy.meta.name, usec_format(reservation->end).text);
    if (reservation->reason) {
        buf_printf(&message, ": %s", reservation->reason);
    }
    assume_eviction(record, &(struct eviction){EVICTION_RESERVATION, NULL, buf_string(&message)});
    buf_destroy(&message);
    record_enqueue(record);
}

static bool
evict_inactive(struct status_edit *edit)
{
    bool done = is_deactivation(status_edit_is(edit, WORKLOAD_EVICTED)) &&
                !status_edit_is(edit, WORKLOAD_DEACTIVATION_TARGET) &&
                (edit->admission || !status_edit_is(edit, WORKLOAD_REQUEUED));
    if (done) {
        return false;
    }
    struct eviction eviction = deactivation(edit->record);
    evict(edit, &eviction);
    free((char *) eviction.message);
    return true;
}

/* Deactivation takes three writes: this condition, then spec.active, and then the eviction. */
static void
target_for_deactivation(struct status_edit *edit, const char *cause, const char *message)
{
    conditions_set(&edit->conditions, WORKLOAD_DEACTIVATION_TARGET, true, cause, "%s", message);
    edit->urgent = true;
}

static bool
evict_for_checks(struct status_edit *edit)
{
    struct buf message = {0};
    bool evicted = false;
    if (admission_checks_describe(edit->workload, CHECK_REJECTED, &message)) {
        target_for_deactivation(edit, EVICTION_ADMISSION_CHECK, buf_string(&message));
    } else if (admission_checks_describe(edit->workload, CHECK_RETRY, &message)) {
        usec_t retry_at = admission_checks_retry_time(edit->workload);
        if (retry_at > edit->requeue_at) {
            status_edit_set_requeue_time(edit, retry_at);
        }
        evicted =
            evict(edit, &(struct eviction){EVICTION_ADMISSION_CHECK, NULL, buf_string(&message)});
    }
    buf_destroy(&message);
    return evicted;
}

static bool
evict_for_drain(struct status_edit *edit)
{
    const struct local_queue *local = record_local_queue(edit->record);
    const struct cluster_queue *cluster = record_cluster_queue(edit->record);
    if (local && local->stop_policy == STOP_HOLD_AND_DRAIN) {
        return evict(edit, &(struct eviction){EVICTION_LOCAL_QUEUE_STOPPED, NULL,
                                              "The LocalQueue is stopped"});
    }
    return cluster && cluster->stop_policy == STOP_HOLD_AND_DRAIN &&
           evict(edit, &(struct eviction){EVICTION_CLUSTER_QUEUE_STOPPED, NULL,
                                          "The ClusterQueue is stopped"});
}

/* The phase whose waitForPodsReady timeout has passed, or NULL. */
static const char *
readiness_overdue(struct status_edit *edit, usec_t admitted_at)
{
    const struct pods_ready_policy *policy = &record_config(edit->record)->pods_ready;
    const struct condition *ready = conditions_get(&edit->conditions, WORKLOAD_PODS_READY);
    const struct workload_record *record = edit->record;
    if (!policy->enabled || status_edit_is(edit, WORKLOAD_PODS_READY) ||
        record_job_is_over(record) || record_misses_job(record) ||
        (record->owner->job && readiness_holds(record))) {
        return NULL;
    }
    if (ready && str_equal(ready->reason, "WaitForRecovery")) {
        return policy->recovery_timeout &&
                       status_edit_reached(edit, ready->since + policy->recovery_timeout)
                   ? "WaitForRecovery"
                   : NULL;
    }
    return status_edit_reached(edit, admitted_at + policy->timeout) ? "WaitForStart" : NULL;
}

static bool
evict_unready(struct status_edit *edit, const char *phase)
{
    const struct pods_ready_policy *policy = &record_config(edit->record)->pods_ready;
    int64_t attempt = MIN((int64_t) edit->workload->extras->requeue_count + 1, INT32_MAX);
    if (policy->backoff_limit >= 0 && attempt > policy->backoff_limit) {
        target_for_deactivation(edit, CAUSE_RETRY_LIMIT,
                                "exceeding the maximum number of re-queuing retries");
        return false;
    }
    patch_set_int(&edit->patch, "status.requeueState", "count", attempt);
    struct retry_policy backoff = {policy->backoff_base, policy->backoff_max, .factor = 2};
    status_edit_set_requeue_time(edit, edit->now + retry_delay(&backoff, (uint32_t) attempt, 0));
    char *message = xasprintf("Exceeded the PodsReady timeout %s/%s", edit->record->namespace,
                              edit->record->name);
    evict(edit, &(struct eviction){EVICTION_PODS_READY_TIMEOUT, phase, message});
    free(message);
    return true;
}

static bool
evict_admitted(struct status_edit *edit, usec_t admitted_at)
{
    usec_t limit = time_limit_enforced(edit->record);
    if (limit && status_edit_reached(edit, admitted_at + limit)) {
        target_for_deactivation(edit, CAUSE_TIME_LIMIT, "exceeding the maximum execution time");
        return false;
    }
    if (evict_for_drain(edit)) {
        return true;
    }
    const char *phase = readiness_overdue(edit, admitted_at);
    return phase && evict_unready(edit, phase);
}

bool
evict_if_due(struct status_edit *edit)
{
    if (!edit->workload->active) {
        return evict_inactive(edit);
    }
    if (edit->admission && status_edit_is(edit, WORKLOAD_EVICTED)) {
        return false;
    }
    const struct eviction *decided = assumed_ready_eviction(edit->record);
    if (decided && edit->admission) {
        return evict(edit, decided);
    }
    if (status_edit_is(edit, WORKLOAD_DEACTIVATION_TARGET)) {
        return false;
    }
    if (admission_checks_have_failed(edit->workload)) {
        return evict_for_checks(edit);
    }
    const struct condition *admitted = status_edit_is(edit, WORKLOAD_ADMITTED);
    return edit->admission && admitted && evict_admitted(edit, admitted->since);
}

static void
add_run_time(struct status_edit *edit)
{
    const struct condition *admitted = status_edit_is(edit, WORKLOAD_ADMITTED);
    const struct condition *evicted = status_edit_is(edit, WORKLOAD_EVICTED);
    const char *field = "accumulatedPastExecutionTimeSeconds";
    if (evicted && str_equal(evicted->reason, EVICTION_DEACTIVATED_DUE_TO CAUSE_TIME_LIMIT)) {
        patch_set(&edit->patch, "status", field, NULL);
    } else if (admitted) {
        int64_t seconds = MAX(edit->now - admitted->since, 0) / USEC_SECOND;
        patch_set_int(&edit->patch, "status", field,
                      MIN(edit->workload->extras->past_exec_seconds + seconds, INT32_MAX));
    }
}

void
evict_clear_admission(struct status_edit *edit, const char *reason, const char *format, ...)
{
    char *message = FORMAT_VARARGS(format);
    add_run_time(edit);
    workload_runs_close(edit, reason);
    edit->admission = NULL;
    patch_set(&edit->patch, "status", "admission", NULL);
    conditions_set(&edit->conditions, WORKLOAD_QUOTA_RESERVED, false, reason, "%s", message);
    free(message);
    if (conditions_get(&edit->conditions, WORKLOAD_ADMITTED)) {
        conditions_set(&edit->conditions, WORKLOAD_ADMITTED, false, "NoReservation",
                       "The workload has no reservation");
    }
    edit->urgent = true;
}

/* A Workload that is not admitted yet loses its reservation if its queue is stopped or gone. */
static void
release_from_stopped_queue(struct status_edit *edit)
{
    const struct local_queue *local = record_local_queue(edit->record);
    const struct cluster_queue *cluster = record_cluster_queue(edit->record);
    if (!local || local->meta.deleting || local->stop_policy != STOP_NONE) {
        evict_clear_admission(edit, "Inadmissible", "LocalQueue %s %s",
                              str_or(record_queue_name(edit->record), ""),
                              local ? "is stopped" : "doesn't exist");
    } else if (!cluster || cluster->meta.deleting || cluster->stop_policy != STOP_NONE) {
        evict_clear_admission(edit, "Inadmissible", "ClusterQueue %s %s",
                              str_or(edit->admission->cluster_queue, ""),
                              cluster ? "is stopped" : "doesn't exist");
    }
}

/* An admitted Workload with no known job keeps its quota, since only its creator can tell when its
 * pods have stopped.  The exception is an inactive Workload that has no owner. */
static bool
has_stopped(const struct status_edit *edit)
{
    const struct workload_record *record = edit->record;
    if (job_is_of_pods(record->owner->job) && record->owner->managed && record_may_run(record)) {
        return false; /* Until the eviction is stored, another pod may start. */
    }
    return release_is_due(record) &&
           (record->owner->job || !status_edit_is(edit, WORKLOAD_ADMITTED) ||
            (!edit->workload->active && !edit->workload->has_owners));
}

/* Admitted is cleared first and the admission next, so that a write that lands late cannot free the
 * quota of new pods. */
static void
release_scaled_to_zero(struct status_edit *edit)
{
    if (!release_is_due(edit->record)) {
        return;
    }
    if (status_edit_is(edit, WORKLOAD_ADMITTED)) {
        add_run_time(edit);
        workload_runs_checkpoint(edit);
        conditions_set(&edit->conditions, WORKLOAD_ADMITTED, false, ON_HOLD_REASON,
                       ON_HOLD_MESSAGE);
        edit->urgent = true;
    } else {
        evict_clear_admission(edit, ON_HOLD_REASON, ON_HOLD_MESSAGE);
    }
}

void
evict_release(struct status_edit *edit)
{
    const struct workload_record *record = edit->record;
    const struct condition *evicted = status_edit_is(edit, WORKLOAD_EVICTED);
    if (!edit->admission) {
        return;
    }
    if (evicted) {
        if (has_stopped(edit)) {
            evict_clear_admission(edit, "Pending", "%s", str_or(evicted->message, ""));
            mark_requeued(edit);
        }
    } else if (record_group(record)->scaled_to_zero) {
        release_scaled_to_zero(edit);
    } else if (record->owner->job && !record->owner->managed && has_stopped(edit)) {
        evict_clear_admission(edit, "Inadmissible", "The job is no longer managed");
    } else if (!status_edit_is(edit, WORKLOAD_ADMITTED)) {
        release_from_stopped_queue(edit);
    }
}

static void
requeue_as(struct status_edit *edit, const char *reason, const char *message)
{
    conditions_set(&edit->conditions, WORKLOAD_REQUEUED, true, reason, "%s", message);
}

void
evict_requeue(struct status_edit *edit)
{
    if (!edit->workload->active || !status_edit_reached(edit, edit->requeue_at)) {
        return;
    }
    if (edit->requeue_at) {
        status_edit_set_requeue_time(edit, 0);
    }
    const struct condition *requeued = conditions_get(&edit->conditions, WORKLOAD_REQUEUED);
    if (!requeued || requeued->status == CONDITION_TRUE) {
        return;
    }
    const struct local_queue *local = record_local_queue(edit->record);
    const struct cluster_queue *cluster = record_cluster_queue(edit->record);
    if (is_deactivation(requeued)) {
        requeue_as(edit, "Reactivated", "The workload was reactivated");
    } else if (str_equal(requeued->reason, EVICTION_LOCAL_QUEUE_STOPPED)) {
        if (local && local->stop_policy == STOP_NONE) {
            requeue_as(edit, "LocalQueueRestarted", "The LocalQueue was restarted");
        }
    } else if (str_equal(requeued->reason, EVICTION_CLUSTER_QUEUE_STOPPED)) {
        if (cluster && cluster->stop_policy == STOP_NONE) {
            requeue_as(edit, "ClusterQueueRestarted", "The ClusterQueue was restarted");
        }
    } else if (!str_equal(requeued->reason, REQUEUED_INADMISSIBLE)) {
        requeue_as(edit, "BackoffFinished", "The workload's backoff has ended");
    }
}
