/* The requests that a record makes about the jobs that its job owns. */
#include "child_admission.h"
#include "control/cache/kinds.h"
#include "control/report/job_events.h"
#include "control/workload/child_jobs.h"
#include "pairing.h"
#include "steps.h"
#include "usher/jobs/ray_submitter.h"

static void
send_patch(const struct workload_record *record, const struct job *child,
           const struct job_patch *patch, struct kube_request *request)
{
    request->verb = KUBE_JSON_PATCH;
    request->body = patch->body;
    kube_path(&job_watch_of_kind(record->control, child->kind)->type.resource, record->namespace,
              child->meta.name, patch->subresource, &request->path);
}

static bool
compose_stop(struct workload_record *record, cJSON *patch UNUSED, struct kube_request *request)
{
    const struct job *child = children_find_stray(record);
    struct job_patch stop;
    job_suspend_patch(child, &stop);
    send_patch(record, child, &stop, request);
    return true;
}

static bool
finish_stop(struct workload_record *record, const struct kube_reply *reply)
{
    const struct job_kind *kind = control_job_kind(
        record->control, json_string(reply->body, "apiVersion"), json_string(reply->body, "kind"));
    bool suspended = kind && json_bool(reply->body, kind->suspend_path, false);
    if (suspended && record->job) {
        job_event(record, EVENT_NOTABLE, "Stopped",
                  "Suspended its %s %s, which was running without quota", kind->kind,
                  str_or(json_string(reply->body, "metadata.name"), ""));
    }
    return suspended;
}

static bool
compose_restore(struct workload_record *record, cJSON *patch UNUSED, struct kube_request *request)
{
    const struct job *child = children_find_unrestored(record);
    struct job_patch restore;
    job_stop_patch(child, NULL, &restore);
    send_patch(record, child, &restore, request);
    return true;
}

static bool
compose_place(struct workload_record *record, cJSON *patch UNUSED, struct kube_request *request)
{
    atom_t pod_set = NULL;
    const struct job *child = child_admission_find_submitter(record, &pod_set);
    struct job_patch place;
    char *conflict = submitter_patch(child, pod_set, record->workload,
                                     &record->control->stores[STORE_FLAVORS].objects, &place);
    if (conflict) {
        job_warning(record, "FailedStart", "%s", conflict);
        free(conflict);
        return false;
    }
    send_patch(record, child, &place, request);
    return true;
}

static bool
compose_prepare(struct workload_record *record, cJSON *patch UNUSED, struct kube_request *request)
{
    const struct job *launcher = child_admission_find_launcher(record);
    struct job_patch prepare;
    char *conflict =
        job_prepare_child_patch(launcher, child_admission_launcher_set(record), record->workload,
                                &record->control->stores[STORE_FLAVORS].objects, &prepare);
    if (conflict) {
        /* The start meets the same conflict, and reports it. */
        record->launcher_prepared = true;
        free(conflict);
        return false;
    }
    send_patch(record, launcher, &prepare, request);
    return true;
}

/* The write may only have cleared the Job's start time. */
static bool
finish_prepare(struct workload_record *record, const struct kube_reply *reply)
{
    const struct job *launcher = child_admission_find_launcher(record);
    record->launcher_prepared = reply->outcome == KUBE_OK && launcher && launcher->started;
    return reply->outcome == KUBE_OK;
}

static bool
finish_plainly(struct workload_record *record UNUSED, const struct kube_reply *reply)
{
    return reply->outcome == KUBE_OK;
}

const struct step step_suspend_child = {"suspend a job that it owns", true, compose_stop,
                                        finish_stop};
const struct step step_restore_child = {"restore the template of a job that it owns", true,
                                        compose_restore, finish_plainly};
const struct step step_place_submitter = {"put a RayJob's submitter on its flavor", true,
                                          compose_place, finish_plainly};
const struct step step_prepare_launcher = {"put the launcher on its flavor", true, compose_prepare,
                                           finish_prepare};
