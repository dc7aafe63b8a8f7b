#include "steps.h"

#include "control/api/patch.h"
#include "control/cache/kinds.h"
#include "control/report/job_events.h"
#include "pairing.h"
#include "usher/jobs/job_patch.h"
#include "workload_spec.h"

/* So many errors of the server in a row are about the object, whatever they say. */
#define HOPELESS_FAILURES 6

static const struct kube_resource *const workloads = &store_types[STORE_WORKLOADS].resource;

static const struct kube_resource *
jobs(const struct workload_record *record)
{
    return &record_job_watch(record)->type.resource;
}

static bool
is_refusal(const struct kube_reply *reply)
{
    return reply->outcome == KUBE_INVALID || reply->outcome == KUBE_REFUSED;
}

static void
set_refused(struct workload_record *record, bool refused, const struct kube_reply *reply)
{
    atom_set(&record->refusal, refused ? reply->message : NULL);
}

/* A write that succeeds and changes nothing would be planned again at once, for ever. */
static bool
took_effect(const struct workload_record *record, const struct kube_reply *reply)
{
    return reply->outcome == KUBE_OK &&
           (!record->basis || kube_version(reply->body) != record->basis->version);
}

static bool
finish_plainly(struct workload_record *record, const struct kube_reply *reply)
{
    return took_effect(record, reply);
}

static bool
compose_create(struct workload_record *record, cJSON *patch UNUSED, struct kube_request *request)
{
    request->verb = KUBE_POST;
    request->body = workload_spec_compose(record);
    kube_path(workloads, record->namespace, NULL, NULL, &request->path);
    return true;
}

static bool
finish_create(struct workload_record *record, const struct kube_reply *reply)
{
    bool hopeless = reply->status >= 500 && record->failures >= HOPELESS_FAILURES;
    set_refused(record, is_refusal(reply) || reply->outcome == KUBE_NOT_FOUND || hopeless, reply);
    if (reply->outcome == KUBE_OK) {
        job_events_workload(record, EVENT_ROUTINE, "Created");
    }
    return reply->outcome == KUBE_OK;
}

static bool
compose_adopt(struct workload_record *record, cJSON *patch UNUSED, struct kube_request *request)
{
    request->verb = KUBE_JSON_PATCH;
    request->body = workload_spec_adopt(record);
    kube_path(workloads, record->namespace, record->name, NULL, &request->path);
    return true;
}

static bool
compose_update(struct workload_record *record, cJSON *patch, struct kube_request *request)
{
    patch_send(patch, workloads, &record->workload->meta, NULL, request);
    return true;
}

static bool
finish_update(struct workload_record *record, const struct kube_reply *reply)
{
    const struct workload *before = (const struct workload *) record->basis;
    set_refused(record, is_refusal(reply), reply);
    if (!took_effect(record, reply)) {
        return false;
    }
    if (record_job_is_live(record) && !job_matches(record->job, before) &&
        !record_is_outdated(record)) {
        job_events_workload(record, EVENT_NOTABLE, "Updated");
    }
    return true;
}

static bool
compose_status(struct workload_record *record, cJSON *patch, struct kube_request *request)
{
    if (record->assumed->admission) {
        assumed_edit(record)->unacknowledged_version = record->workload->meta.version;
    }
    record->at_front = false;
    patch_send(patch, workloads, &record->workload->meta, "status", request);
    return true;
}

static bool
finish_status(struct workload_record *record, const struct kube_reply *reply)
{
    set_refused(record, is_refusal(reply), reply);
    if (record->refusal) {
        assumed_edit(record)->unacknowledged_version =
            0; /* An earlier try would be refused just the same. */
    }
    if (!took_effect(record, reply)) {
        return false;
    }
    job_events_status(record, (const struct workload *) record->basis);
    return true;
}

static bool
compose_delete(struct workload_record *record, cJSON *patch UNUSED, struct kube_request *request)
{
    request_delete(workloads, &record->workload->meta, request);
    return true;
}

/* The reply to a deletion is not taken in: it may be the object's last state, or a mere Status.
 * The watch tells, and ends the backoff. */
static bool
finish_delete(struct workload_record *record, const struct kube_reply *reply)
{
    if (reply->outcome == KUBE_OK && record_job_is_live(record)) {
        job_events_workload(record, EVENT_NOTABLE, "Deleted");
    }
    return false;
}

static bool
compose_delete_job(struct workload_record *record, cJSON *patch UNUSED,
                   struct kube_request *request)
{
    request_delete(jobs(record), &record->job->meta, request);
    return true;
}

static bool
finish_delete_job(struct workload_record *record, const struct kube_reply *reply)
{
    if (reply->outcome == KUBE_OK) {
        job_event(record, EVENT_NOTABLE, "Deleted",
                  "Deleted, since the retention of its deactivated Workload is over");
    }
    return false;
}

static bool
compose_fetch_job(struct workload_record *record, cJSON *patch UNUSED, struct kube_request *request)
{
    request->verb = KUBE_GET;
    kube_path(jobs(record), record->namespace,
              record->job ? record->job->meta.name : record->workload->owner.name, NULL,
              &request->path);
    return true;
}

static bool
finish_fetch_job(struct workload_record *record, const struct kube_reply *reply)
{
    /* A 404 that names no object says only that the kind is not being served just now.  If the
     * Workload is deleted too, its CRD was removed, and no better answer will come. */
    bool missing =
        reply->outcome == KUBE_NOT_FOUND && (json_string(reply->body, "details.name") ||
                                             (!record->job && record_workload_is_deleted(record)));
    if (reply->outcome != KUBE_OK && !missing) {
        return false;
    }
    record->refetch = false;
    assumed_edit(record)->unacknowledged_generation = 0;
    atom_t uid = record->job        ? record->job->meta.uid
                 : record->workload ? record->workload->owner.uid
                                    : NULL;
    if (missing || !str_equal(uid, json_string(reply->body, "metadata.uid"))) {
        record->job_gone = true;
        return true;
    }
    if (!record->job || record->job->meta.version != kube_version(reply->body)) {
        return false;
    }
    record_set_draft(record, reply->body);
    return true;
}

static void
send_job_patch(const struct workload_record *record, const struct job_patch *patch,
               struct kube_request *request)
{
    request->verb = KUBE_JSON_PATCH;
    request->body = patch->body;
    kube_path(jobs(record), record->namespace, record->job->meta.name, patch->subresource,
              &request->path);
}

static bool
compose_start(struct workload_record *record, cJSON *patch UNUSED, struct kube_request *request)
{
    if (record_missing_flavor(record)) {
        job_warning(record, "FailedStart", "ResourceFlavor %s doesn't exist",
                    record_missing_flavor(record));
        return false;
    }
    struct job_patch start = {0};
    char *conflict = job_start_patch(record->job, record->workload,
                                     &record->control->stores[STORE_FLAVORS].objects, &start);
    if (conflict) {
        atom_set(&assumed_edit(record)->start_failure, conflict);
        assumed_edit(record)->unacknowledged_generation = 0;
        free(conflict);
        return false;
    }
    if (!start.subresource) {
        assumed_edit(record)->unacknowledged_generation = record->job->meta.generation;
    }
    /* The watch may tell of the start before its reply does, and 'release' is gone by then. */
    record->resuming = record->release != NULL;
    send_job_patch(record, &start, request);
    return true;
}

static bool
finish_start(struct workload_record *record, const struct kube_reply *reply)
{
    /* A failed test and an invalid patch look alike, and the former may mean that a try landed. */
    record->refetch = is_refusal(reply) && record_start_is_unacknowledged(record);
    if (!took_effect(record, reply)) {
        return false;
    }
    if (record->job && !record->job->suspended && record->resuming) {
        job_warning(record, "Resumed",
                    "Somebody suspended the job while it held quota, so it was started again. "
                    "To pause it, set the annotation usher/hold, or use kubectl usher hold");
    } else if (record->job && !record->job->suspended) {
        job_event(record, EVENT_ROUTINE, "Started", "Admitted by clusterQueue %s",
                  str_or(record_cluster_queue_name(record), ""));
    }
    return true;
}

static bool
compose_stop(struct workload_record *record, cJSON *patch UNUSED, struct kube_request *request)
{
    struct job_patch stop = {0};
    job_stop_patch(record->job, record->workload ? record->workload->pod_sets : NULL, &stop);
    send_job_patch(record, &stop, request);
    return true;
}

static bool
finish_stop(struct workload_record *record, const struct kube_reply *reply)
{
    if (!took_effect(record, reply)) {
        return false;
    }
    if (!((const struct job *) record->basis)->suspended) {
        job_events_stop(record);
    }
    return true;
}

static bool
compose_force_stop(struct workload_record *record, cJSON *patch UNUSED,
                   struct kube_request *request)
{
    struct job_patch stop;
    job_force_stop_patch(record->job, &stop);
    send_job_patch(record, &stop, request);
    return true;
}

const struct step step_create = {"create the Workload", false, compose_create, finish_create};
const struct step step_adopt = {"adopt the Workload", false, compose_adopt, finish_plainly};
const struct step step_update = {"update the Workload", false, compose_update, finish_update};
const struct step step_status = {"update the Workload's status", false, compose_status,
                                 finish_status};
const struct step step_delete = {"delete the Workload", false, compose_delete, finish_delete};
const struct step step_fetch_job = {"read the job", true, compose_fetch_job, finish_fetch_job};
const struct step step_unsuspend_job = {"start the job", true, compose_start, finish_start};
const struct step step_suspend_job = {"stop the job", true, compose_stop, finish_stop};
const struct step step_force_stop = {"make the job's controller stop it", true, compose_force_stop,
                                     finish_plainly};
const struct step step_delete_job = {"delete the job", true, compose_delete_job, finish_delete_job};
