#include "compose_record.h"

#include "control/report/record_summary.h"
#include "control/workload/pod_defaults.h"
#include "control/workload/time_limit.h"
#include "usher/jobs/queued_pod.h"
#include "usher/model/demand_json.h"
#include "usher/model/device_claims.h"
#include "workload_runs.h"

/* RESULT_NONE unless the Workload is deactivated.  A hold is a pause, and no end. */
static enum job_result
deactivation_result(const struct workload_record *record)
{
    const struct condition *evicted = record_condition(record, WORKLOAD_EVICTED);
    if (record->workload->active || !evicted) {
        return RESULT_NONE;
    }
    if (str_equal(evicted->reason, EVICTION_DEACTIVATED_DUE_TO CAUSE_TIME_LIMIT)) {
        return RESULT_TIME_LIMIT;
    }
    bool paused = record->workload->held && str_equal(evicted->reason, EVICTION_DEACTIVATED);
    return str_has_prefix(evicted->reason, EVICTION_DEACTIVATED) && !paused ? RESULT_DEACTIVATED
                                                                            : RESULT_NONE;
}

/* As in Kueue, a pod group that may not retry a failed pod finishes with the reason Succeeded. Only
 * the message, "Pods succeeded: 1/2.", tells that it failed. */
static bool
is_failed_group(const struct condition *finished)
{
    static const char prefix[] = "Pods succeeded: ";
    if (!str_has_prefix(finished->message, prefix)) {
        return false;
    }
    char *rest;
    long n_succeeded = strtol(finished->message + strlen(prefix), &rest, 10);
    return *rest == '/' && n_succeeded < strtol(rest + 1, NULL, 10);
}

/* Another controller may finish a Workload with a reason of its own. */
static enum job_result
finish_result(const struct condition *finished)
{
    const char *reason = str_or(finished->reason, "");
    if (!strcmp(reason, "OwnerNotFound")) {
        return RESULT_DELETED;
    }
    bool failed = strstr(reason, "Fail") || strstr(reason, "Rejected") ||
                  !strcmp(reason, "OutOfSync") || is_failed_group(finished);
    return failed ? RESULT_FAILED : RESULT_SUCCEEDED;
}

enum job_result
record_result(const struct workload_record *record)
{
    const struct workload *workload = record->workload;
    if (!workload || workload_is_stand_in(workload) || record_is_handover_marker(record) ||
        (record_holds_quota(record) && !record->workload_gone)) {
        return RESULT_NONE;
    }
    const struct condition *finished = record_condition(record, WORKLOAD_FINISHED);
    enum job_result result = RESULT_NONE;
    if (finished) {
        result = finish_result(finished);
    } else if (record_workload_is_deleted(record)) {
        enum job_outcome outcome = record_job_outcome(record);
        result = outcome == JOB_UNFINISHED  ? RESULT_DELETED
                 : outcome == JOB_SUCCEEDED ? RESULT_SUCCEEDED
                                            : RESULT_FAILED;
    }
    /* Deleting a deactivated job does not change how it ended. */
    bool may_be_deactivated = result == RESULT_NONE || result == RESULT_DELETED;
    return may_be_deactivated && deactivation_result(record) ? deactivation_result(record) : result;
}

/* The stored time of the end, in whole seconds.  Sets the job's 'reason'. */
static usec_t
stored_end(const struct workload_record *record, usec_t now, struct past_job *job)
{
    const struct condition *finished = record_condition(record, WORKLOAD_FINISHED);
    usec_t ran_until = job->runs.n ? job->runs.items[job->runs.n - 1].end : 0;
    if (!job_result_is_final(job->result)) {
        const struct condition *evicted = record_condition(record, WORKLOAD_EVICTED);
        if (job->result == RESULT_DEACTIVATED &&
            str_has_prefix(evicted->reason, EVICTION_DEACTIVATED_DUE_TO)) {
            job->reason = evicted->reason + strlen(EVICTION_DEACTIVATED_DUE_TO);
        }
        return MAX(evicted->since, ran_until);
    }
    if (finished) {
        bool says_more = job->result != RESULT_DELETED &&
                         str_index(finished->reason, job_result_names, N_RESULTS) < 0;
        job->reason = says_more ? finished->reason : NULL;
        return record->workload->admission ? ran_until : MAX(finished->since, ran_until);
    }
    job->reason =
        record_job_is_live(record) && record->owner->managed ? REASON_WORKLOAD_REPLACED : NULL;
    usec_t deleted_at = record->workload->extras->deleted_at;
    return MAX(deleted_at ? deleted_at : now - now % USEC_SECOND, ran_until);
}

void
compose_outcome(const struct workload_record *record, usec_t now, void *owner, struct past_job *job)
{
    *job = (struct past_job){.result = record_result(record), .ended = now};
    workload_runs_read(record, now, owner, &job->runs);
    if (job->result) {
        /* The present time orders the jobs that end within one second. */
        job->ended = MIN(now, MAX(stored_end(record, now, job), 0) + USEC_SECOND - 1);
    }
}

/* The job may be gone by now, so the Workload's owners stand in for it. */
static void
identify_job(const struct workload_record *record, struct past_job *job)
{
    const struct workload *workload = record->workload;
    const struct job *known = record->owner->job;
    job->uid = workload->meta.uid;
    if (known && known->kind != &pod_group_kind) {
        job->kind = known->kind->kind;
        job->name = known->meta.name;
        job->uid = known->meta.uid;
    } else if (workload->owner.kind && workload->owner.name) {
        job->kind = workload->owner.kind;
        job->name = workload->owner.name;
        job->uid = workload->owner.uid;
    } else if (workload->extras->shared_owner_kind && workload->extras->shared_owner_name) {
        job->kind = workload->extras->shared_owner_kind;
        job->name = workload->extras->shared_owner_name;
        job->uid = str_or(workload->job_uid, job->uid);
    } else {
        job->kind = known || workload->has_owners ? pod_group_kind.kind : "Workload";
        job->name = workload->meta.name;
    }
}

/* What each pod was granted of mapped resources, beyond what 'pods' now asks for. */
static amount_span
devices_beyond(const struct workload_record *record, const struct pod_demand *pods, void *owner)
{
    const struct resource_rules *rules = &record_config(record)->resources;
    const struct assignment *assignment = admission_find(record->workload->admission, pods->name);
    struct amount *items = rc_array(owner, rules->device_mappings.n, sizeof *items);
    size_t n = 0;
    VEC_FOR_EACH (mapping, &rules->device_mappings) {
        const struct grant *grant =
            assignment ? assignment_find(assignment, mapping->resource) : NULL;
        int64_t more = !grant ? 0
                              : grant->amount / MAX(assignment_count(assignment, pods->count), 1) -
                                    amounts_get(&pods->quota, mapping->resource);
        if (more > 0) {
            items[n++] = (struct amount){mapping->resource, more};
        }
    }
    return (amount_span){items, n};
}

/* A job's claim templates often go when it does, so its admission tells what it asked for. */
static const struct demand *
demand_as_run(const struct workload_record *record, void *owner)
{
    const struct demand *demand = rc_adopt(owner, record_demand(record, &(reclaimable_span){0}));
    amount_span charges[MAX_POD_SETS] = {{0}};
    for (size_t i = 0; record->workload->admission && i < demand->n; i++) {
        if (demand->items[i].spec->claims.n) {
            charges[i] = devices_beyond(record, &demand->items[i], owner);
        }
    }
    return rc_adopt(owner, demand_add_devices(demand, charges));
}

void
compose_description(const struct workload_record *record, void *owner, struct past_job *job)
{
    const struct workload *workload = record->workload;
    identify_job(record, job);
    job->namespace = record->namespace;
    job->workload = workload->meta.name;
    job->workload_uid = workload->meta.uid;
    job->user = workload->user;
    job->local_queue = workload->queue_name;
    job->cluster_queue = job->runs.n ? job->runs.items[job->runs.n - 1].cluster_queue
                                     : record_cluster_queue_name(record);
    job->priority = workload->priority.value;
    job->submitted = workload->queued_at > 0 ? workload->queued_at : MAX(workload->meta.created, 0);
    job->time_limit = MAX(time_limit_whole(record), 0);
    job->expected_runtime = record_expected_runtime(record);

    const struct demand *demand = demand_as_run(record, owner);
    job->pod_sets = rc_adopt_string(owner, demand_encode(demand));
    struct request_totals totals = request_totals(demand, NULL);
    job->n_pods = MAX(totals.n_pods, 0);
    VEC_FOR_EACH (each, &totals.amounts) {
        double one = (double) quantity_to_amount(each->resource, QUANTITY_ONE);
        VEC_PUSH(&job->requests,
                 (struct job_amount){NULL, each->resource, (double) MAX(each->value, 0) / one});
    }
    VEC_DESTROY(&totals.amounts);
}
