/* The requests that a unit makes about the jobs that its job owns. */
#include "announce.h"
#include "child_admission.h"
#include "children.h"
#include "intake.h"
#include "kinds.h"
#include "steps.h"
#include "usher/jobs/ray_submitter.h"

static void
send_patch(const struct unit *unit, const struct job *child, const struct job_patch *patch,
           struct kube_request *request)
{
    request->verb = KUBE_JSON_PATCH;
    request->body = patch->body;
    kube_path(&intake_kind_store(unit->control, child->kind)->type.resource, unit->namespace,
              child->meta.name, patch->subresource, &request->path);
}

static bool
compose_stop(struct unit *unit, cJSON *patch UNUSED, struct kube_request *request)
{
    const struct job *child = children_find_stray(unit);
    struct job_patch stop;
    job_suspend_patch(child, &stop);
    send_patch(unit, child, &stop, request);
    return true;
}

static bool
finish_stop(struct unit *unit, const struct kube_reply *reply)
{
    const struct job_kind *kind = control_job_kind(
        unit->control, json_string(reply->body, "apiVersion"), json_string(reply->body, "kind"));
    bool suspended = kind && json_bool(reply->body, kind->suspend_path, false);
    if (suspended && unit->job) {
        announce_on_job(unit, EVENT_NOTABLE, "Stopped",
                        "Suspended its %s %s, which was running without quota", kind->kind,
                        str_or(json_string(reply->body, "metadata.name"), ""));
    }
    return suspended;
}

static bool
compose_restore(struct unit *unit, cJSON *patch UNUSED, struct kube_request *request)
{
    const struct job *child = children_find_unrestored(unit);
    struct job_patch restore;
    job_stop_patch(child, NULL, &restore);
    send_patch(unit, child, &restore, request);
    return true;
}

static bool
compose_place(struct unit *unit, cJSON *patch UNUSED, struct kube_request *request)
{
    atom_t pod_set = NULL;
    const struct job *child = child_admission_find_submitter(unit, &pod_set);
    struct job_patch place;
    char *conflict = submitter_patch(child, pod_set, unit->workload,
                                     &unit->control->stores[STORE_FLAVORS].objects, &place);
    if (conflict) {
        announce_problem(unit, "FailedStart", "%s", conflict);
        free(conflict);
        return false;
    }
    send_patch(unit, child, &place, request);
    return true;
}

static bool
compose_prepare(struct unit *unit, cJSON *patch UNUSED, struct kube_request *request)
{
    const struct job *launcher = child_admission_find_launcher(unit);
    struct job_patch prepare;
    char *conflict =
        job_prepare_child_patch(launcher, child_admission_launcher_set(unit), unit->workload,
                                &unit->control->stores[STORE_FLAVORS].objects, &prepare);
    if (conflict) {
        /* The start meets the same conflict, and reports it. */
        unit->launcher_prepared = true;
        free(conflict);
        return false;
    }
    send_patch(unit, launcher, &prepare, request);
    return true;
}

/* The write may only have cleared the Job's start time. */
static bool
finish_prepare(struct unit *unit, const struct kube_reply *reply)
{
    const struct job *launcher = child_admission_find_launcher(unit);
    unit->launcher_prepared = reply->outcome == KUBE_OK && launcher && launcher->started;
    return reply->outcome == KUBE_OK;
}

static bool
finish_plainly(struct unit *unit UNUSED, const struct kube_reply *reply)
{
    return reply->outcome == KUBE_OK;
}

const struct step step_stop_child = {"suspend a job that it owns", true, compose_stop, finish_stop};
const struct step step_restore_child = {"restore the template of a job that it owns", true,
                                        compose_restore, finish_plainly};
const struct step step_place_submitter = {"put a RayJob's submitter on its flavor", true,
                                          compose_place, finish_plainly};
const struct step step_prepare_launcher = {"put the launcher on its flavor", true, compose_prepare,
                                           finish_prepare};
