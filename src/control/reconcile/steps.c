#include "steps.h"

#include "control/api/patch.h"
#include "control/report/job_events.h"
#include "usher/jobs/job_patch.h"
#include "workload_spec.h"

/* After this many failures in a row, a server error counts as a refusal of the Workload. */
#define HOPELESS_FAILURES 6

static const struct kube_resource *
workloads(const struct workload_record *record)
{
    return &record->records->cache->workloads->type->resource;
}

static const struct kube_resource *
jobs(const struct workload_record *record)
{
    return &record_job_watch(record)->type.resource;
}

static void
set_refused(struct workload_record *record, bool refused, const struct kube_reply *reply)
{
    atom_set(&record->refusal, refused ? reply->message : NULL);
}

bool
step_took_effect(struct workload_record *record, const struct kube_reply *reply)
{
    return reply->outcome == KUBE_OK &&
           (!record->basis || kube_version(reply->body) != record->basis->version);
}

void
step_patch_job(const struct workload_record *record, const struct job *job,
               const struct job_patch *patch, struct kube_request *request)
{
    request->verb = KUBE_JSON_PATCH;
    request->body = patch->body;
    kube_path(&job_watch_of_kind(record->records->cache, job->kind)->type.resource,
              record->namespace, job->meta.name, patch->subresource, &request->path);
}

static bool
compose_create(struct workload_record *record, struct kube_request *request)
{
    request->verb = KUBE_POST;
    request->body = workload_spec_compose(record);
    kube_path(workloads(record), record->namespace, NULL, NULL, &request->path);
    return true;
}

static bool
finish_create(struct workload_record *record, const struct kube_reply *reply)
{
    bool hopeless = reply->status >= 500 && record->retry.failures >= HOPELESS_FAILURES;
    set_refused(record,
                kube_reply_is_refusal(reply) || reply->outcome == KUBE_NOT_FOUND || hopeless,
                reply);
    if (reply->outcome == KUBE_OK) {
        job_events_workload(record, EVENT_ROUTINE, "Created");
    }
    return reply->outcome == KUBE_OK;
}

static bool
compose_adopt(struct workload_record *record, struct kube_request *request)
{
    request->verb = KUBE_JSON_PATCH;
    request->body = workload_spec_adopt(record);
    kube_path(workloads(record), record->namespace, record->name, NULL, &request->path);
    return true;
}

static bool
compose_update(struct workload_record *record, struct kube_request *request)
{
    patch_send(request->body, workloads(record), &record->workload->meta, NULL, request);
    return true;
}

static bool
finish_update(struct workload_record *record, const struct kube_reply *reply)
{
    const struct workload *before = (const struct workload *) record->basis;
    set_refused(record, kube_reply_is_refusal(reply), reply);
    if (!step_took_effect(record, reply)) {
        return false;
    }
    if (record_job_is_live(record) && !job_matches(record->owner->job, before) &&
        !record_is_outdated(record)) {
        job_events_workload(record, EVENT_NOTABLE, "Updated");
    }
    return true;
}

static bool
compose_status(struct workload_record *record, struct kube_request *request)
{
    if (record->assumed->admission) {
        assumed_edit(record)->unacknowledged_version = record->workload->meta.version;
    }
    record->at_front = false;
    record->writing_status = true;
    patch_send(request->body, workloads(record), &record->workload->meta, "status", request);
    return true;
}

static bool
finish_status(struct workload_record *record, const struct kube_reply *reply)
{
    set_refused(record, kube_reply_is_refusal(reply), reply);
    if (record->refusal) {
        /* An earlier, unanswered write would have been refused too, so it cannot land. */
        assumed_edit(record)->unacknowledged_version = 0;
    }
    if (!step_took_effect(record, reply)) {
        return false;
    }
    job_events_status(record, (const struct workload *) record->basis);
    return true;
}

static bool
compose_delete(struct workload_record *record, struct kube_request *request)
{
    request_delete(workloads(record), &record->workload->meta, request);
    return true;
}

/* The reply to a deletion is not offered to the store: it may be the object's last state, or only a
 * Status.  So the record backs off until the watch reports the deletion. */
static bool
finish_delete(struct workload_record *record, const struct kube_reply *reply)
{
    if (reply->outcome == KUBE_OK && record_job_is_live(record)) {
        job_events_workload(record, EVENT_NOTABLE, "Deleted");
    }
    return false;
}

static bool
compose_delete_job(struct workload_record *record, struct kube_request *request)
{
    request_delete(jobs(record), &record->owner->job->meta, request);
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
compose_fetch_job(struct workload_record *record, struct kube_request *request)
{
    request->verb = KUBE_GET;
    kube_path(jobs(record), record->namespace,
              record->owner->job ? record->owner->job->meta.name : record->workload->owner.name,
              NULL, &request->path);
    return true;
}

static bool
finish_fetch_job(struct workload_record *record, const struct kube_reply *reply)
{
    const struct job *job = record->owner->job;
    /* A 404 that names no object says only that the kind is not being served just now.  If the
     * Workload is deleted too, its CRD was removed, and no better answer will come. */
    bool missing =
        reply->outcome == KUBE_NOT_FOUND &&
        (json_string(reply->body, "details.name") || (!job && record_workload_is_deleted(record)));
    if (reply->outcome != KUBE_OK && !missing) {
        return false;
    }
    record->owner->refetch = false;
    assumed_edit(record)->unacknowledged_generation = 0;
    atom_t uid = job ? job->meta.uid : record->workload ? record->workload->owner.uid : NULL;
    if (missing || !str_equal(uid, json_string(reply->body, "metadata.uid"))) {
        record->owner->gone = true;
        return true;
    }
    if (!job || job->meta.version != kube_version(reply->body)) {
        return false;
    }
    workload_spec_set_draft(record, reply->body);
    return true;
}

const struct step step_create = {"create the Workload", false, compose_create, finish_create};
const struct step step_adopt = {"adopt the Workload", false, compose_adopt, step_took_effect};
const struct step step_update = {"update the Workload", false, compose_update, finish_update};
const struct step step_status = {"update the Workload's status", false, compose_status,
                                 finish_status};
const struct step step_delete = {"delete the Workload", false, compose_delete, finish_delete};
const struct step step_fetch_job = {"read the job", true, compose_fetch_job, finish_fetch_job};
const struct step step_delete_job = {"delete the job", true, compose_delete_job, finish_delete_job};
