#include "steps.h"

#include "announce.h"
#include "edit.h"
#include "intake.h"
#include "kinds.h"
#include "spec.h"
#include "usher/jobs/job_patch.h"

/* So many errors of the server in a row are about the object, whatever they say. */
#define HOPELESS_FAILURES 6

static const struct kube_resource *const workloads = &store_types[STORE_WORKLOADS].resource;

static const struct kube_resource *
jobs(const struct unit *unit)
{
    return &intake_unit_store(unit)->type.resource;
}

static bool
is_refusal(const struct kube_reply *reply)
{
    return reply->outcome == KUBE_INVALID || reply->outcome == KUBE_REFUSED;
}

static void
set_refused(struct unit *unit, bool refused, const struct kube_reply *reply)
{
    atom_set(&unit->refusal, refused ? reply->message : NULL);
}

/* A write that succeeds and changes nothing would be planned again at once, for ever. */
static bool
took_effect(const struct unit *unit, const struct kube_reply *reply)
{
    return reply->outcome == KUBE_OK &&
           (!unit->basis || kube_version(reply->body) != unit->basis->version);
}

static bool
finish_plainly(struct unit *unit, const struct kube_reply *reply)
{
    return took_effect(unit, reply);
}

static bool
compose_create(struct unit *unit, cJSON *patch UNUSED, struct kube_request *request)
{
    request->verb = KUBE_POST;
    request->body = spec_compose(unit);
    kube_path(workloads, unit->namespace, NULL, NULL, &request->path);
    return true;
}

static bool
finish_create(struct unit *unit, const struct kube_reply *reply)
{
    bool hopeless = reply->status >= 500 && unit->failures >= HOPELESS_FAILURES;
    set_refused(unit, is_refusal(reply) || reply->outcome == KUBE_NOT_FOUND || hopeless, reply);
    if (reply->outcome == KUBE_OK) {
        announce_workload(unit, EVENT_ROUTINE, "Created");
    }
    return reply->outcome == KUBE_OK;
}

static bool
compose_adopt(struct unit *unit, cJSON *patch UNUSED, struct kube_request *request)
{
    request->verb = KUBE_JSON_PATCH;
    request->body = spec_adopt(unit);
    kube_path(workloads, unit->namespace, unit->name, NULL, &request->path);
    return true;
}

static bool
compose_update(struct unit *unit, cJSON *patch, struct kube_request *request)
{
    edit_send(patch, workloads, &unit->workload->meta, NULL, request);
    return true;
}

static bool
finish_update(struct unit *unit, const struct kube_reply *reply)
{
    const struct workload *before = (const struct workload *) unit->basis;
    set_refused(unit, is_refusal(reply), reply);
    if (!took_effect(unit, reply)) {
        return false;
    }
    if (unit_job_is_live(unit) && !job_matches(unit->job, before) && !unit_is_outdated(unit)) {
        announce_workload(unit, EVENT_NOTABLE, "Updated");
    }
    return true;
}

static bool
compose_status(struct unit *unit, cJSON *patch, struct kube_request *request)
{
    if (unit->intent->admission) {
        intent_edit(unit)->doubted_version = unit->workload->meta.version;
    }
    unit->at_front = false;
    edit_send(patch, workloads, &unit->workload->meta, "status", request);
    return true;
}

static bool
finish_status(struct unit *unit, const struct kube_reply *reply)
{
    set_refused(unit, is_refusal(reply), reply);
    if (unit->refusal) {
        intent_edit(unit)->doubted_version = 0; /* An earlier try would be refused just the same. */
    }
    if (!took_effect(unit, reply)) {
        return false;
    }
    announce_status(unit, (const struct workload *) unit->basis);
    return true;
}

static bool
compose_delete(struct unit *unit, cJSON *patch UNUSED, struct kube_request *request)
{
    edit_delete(workloads, &unit->workload->meta, request);
    return true;
}

/* The reply to a deletion is not taken in: it may be the object's last state, or a mere Status.
 * The watch tells, and ends the backoff. */
static bool
finish_delete(struct unit *unit, const struct kube_reply *reply)
{
    if (reply->outcome == KUBE_OK && unit_job_is_live(unit)) {
        announce_workload(unit, EVENT_NOTABLE, "Deleted");
    }
    return false;
}

static bool
compose_delete_job(struct unit *unit, cJSON *patch UNUSED, struct kube_request *request)
{
    edit_delete(jobs(unit), &unit->job->meta, request);
    return true;
}

static bool
finish_delete_job(struct unit *unit, const struct kube_reply *reply)
{
    if (reply->outcome == KUBE_OK) {
        announce_on_job(unit, EVENT_NOTABLE, "Deleted",
                        "Deleted, since the retention of its deactivated Workload is over");
    }
    return false;
}

static bool
compose_fetch_job(struct unit *unit, cJSON *patch UNUSED, struct kube_request *request)
{
    request->verb = KUBE_GET;
    kube_path(jobs(unit), unit->namespace,
              unit->job ? unit->job->meta.name : unit->workload->owner.name, NULL, &request->path);
    return true;
}

static bool
finish_fetch_job(struct unit *unit, const struct kube_reply *reply)
{
    /* A 404 that names no object says only that the kind is not being served just now.  If the
     * Workload is deleted too, its CRD was removed, and no better answer will come. */
    bool missing =
        reply->outcome == KUBE_NOT_FOUND && (json_string(reply->body, "details.name") ||
                                             (!unit->job && unit_workload_is_deleted(unit)));
    if (reply->outcome != KUBE_OK && !missing) {
        return false;
    }
    unit->refetch = false;
    intent_edit(unit)->doubted_generation = 0;
    atom_t uid = unit->job        ? unit->job->meta.uid
                 : unit->workload ? unit->workload->owner.uid
                                  : NULL;
    if (missing || !str_equal(uid, json_string(reply->body, "metadata.uid"))) {
        unit->job_gone = true;
        return true;
    }
    if (!unit->job || unit->job->meta.version != kube_version(reply->body)) {
        return false;
    }
    unit_set_draft(unit, reply->body);
    return true;
}

static void
send_job_patch(const struct unit *unit, const struct job_patch *patch, struct kube_request *request)
{
    request->verb = KUBE_JSON_PATCH;
    request->body = patch->body;
    kube_path(jobs(unit), unit->namespace, unit->job->meta.name, patch->subresource,
              &request->path);
}

static bool
compose_start(struct unit *unit, cJSON *patch UNUSED, struct kube_request *request)
{
    if (unit_missing_flavor(unit)) {
        announce_problem(unit, "FailedStart", "ResourceFlavor %s doesn't exist",
                         unit_missing_flavor(unit));
        return false;
    }
    struct job_patch start = {0};
    char *conflict = job_start_patch(unit->job, unit->workload,
                                     &unit->control->stores[STORE_FLAVORS].objects, &start);
    if (conflict) {
        atom_set(&intent_edit(unit)->start_failure, conflict);
        intent_edit(unit)->doubted_generation = 0;
        free(conflict);
        return false;
    }
    if (!start.subresource) {
        intent_edit(unit)->doubted_generation = unit->job->meta.generation;
    }
    /* The watch may tell of the start before its reply does, and 'release' is gone by then. */
    unit->resuming = unit->release != NULL;
    send_job_patch(unit, &start, request);
    return true;
}

static bool
finish_start(struct unit *unit, const struct kube_reply *reply)
{
    /* A failed test and an invalid patch look alike, and the former may mean that a try landed. */
    unit->refetch = is_refusal(reply) && intent_start_in_doubt(unit);
    if (!took_effect(unit, reply)) {
        return false;
    }
    if (unit->job && !unit->job->suspended && unit->resuming) {
        announce_problem(unit, "Resumed",
                         "Somebody suspended the job while it held quota, so it was started again. "
                         "To pause it, set the annotation usher/hold, or use kubectl usher hold");
    } else if (unit->job && !unit->job->suspended) {
        announce_on_job(unit, EVENT_ROUTINE, "Started", "Admitted by clusterQueue %s",
                        str_or(unit_cluster_queue_name(unit), ""));
    }
    return true;
}

static bool
compose_stop(struct unit *unit, cJSON *patch UNUSED, struct kube_request *request)
{
    struct job_patch stop = {0};
    job_stop_patch(unit->job, unit->workload ? unit->workload->pod_sets : NULL, &stop);
    send_job_patch(unit, &stop, request);
    return true;
}

static bool
finish_stop(struct unit *unit, const struct kube_reply *reply)
{
    if (!took_effect(unit, reply)) {
        return false;
    }
    if (!((const struct job *) unit->basis)->suspended) {
        announce_stop(unit);
    }
    return true;
}

static bool
compose_force_stop(struct unit *unit, cJSON *patch UNUSED, struct kube_request *request)
{
    struct job_patch stop;
    job_force_stop_patch(unit->job, &stop);
    send_job_patch(unit, &stop, request);
    return true;
}

const struct step step_create = {"create the Workload", false, compose_create, finish_create};
const struct step step_adopt = {"adopt the Workload", false, compose_adopt, finish_plainly};
const struct step step_update = {"update the Workload", false, compose_update, finish_update};
const struct step step_status = {"update the Workload's status", false, compose_status,
                                 finish_status};
const struct step step_delete = {"delete the Workload", false, compose_delete, finish_delete};
const struct step step_fetch_job = {"read the job", true, compose_fetch_job, finish_fetch_job};
const struct step step_start = {"start the job", true, compose_start, finish_start};
const struct step step_stop = {"stop the job", true, compose_stop, finish_stop};
const struct step step_force_stop = {"make the job's controller stop it", true, compose_force_stop,
                                     finish_plainly};
const struct step step_delete_job = {"delete the job", true, compose_delete_job, finish_delete_job};
