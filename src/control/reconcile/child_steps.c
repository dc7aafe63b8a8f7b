/* The requests that a record makes about the jobs that its job owns. */
#include "child_admission.h"
#include "control/report/job_events.h"
#include "steps.h"
#include "usher/jobs/ray_submitter.h"

static bool
compose_suspend(struct workload_record *record, struct kube_request *request)
{
    const struct job *child = child_admission_find_to_suspend(record);
    struct job_patch stop;
    job_suspend_patch(child, &stop);
    step_patch_job(record, child, &stop, request);
    return true;
}

static bool
finish_suspend(struct workload_record *record, const struct kube_reply *reply)
{
    const struct job_watch *watch = job_watch_of_object(record->records->cache, reply->body);
    const struct job_kind *kind = watch ? watch->kind : NULL;
    bool suspended = kind && json_bool(reply->body, kind->suspend_path, false);
    if (suspended && record->owner->job) {
        job_event(record, EVENT_NOTABLE, "Stopped",
                  "Suspended its %s %s, which was running without quota", kind->kind,
                  str_or(json_string(reply->body, "metadata.name"), ""));
    }
    return suspended;
}

static bool
compose_restore(struct workload_record *record, struct kube_request *request)
{
    const struct job *child = child_admission_find_unrestored(record);
    struct job_patch restore;
    job_stop_patch(child, NULL, &restore);
    step_patch_job(record, child, &restore, request);
    return true;
}

static bool
compose_place(struct workload_record *record, struct kube_request *request)
{
    atom_t pod_set = NULL;
    const struct job *child = child_admission_find_submitter(record, &pod_set);
    struct job_patch place;
    char *conflict = submitter_patch(child, pod_set, record->workload,
                                     &record->records->cache->flavors->objects, &place);
    if (conflict) {
        job_warning(record, "FailedStart", "%s", conflict);
        free(conflict);
        return false;
    }
    step_patch_job(record, child, &place, request);
    return true;
}

static bool
compose_prepare(struct workload_record *record, struct kube_request *request)
{
    const struct job *launcher = child_admission_find_launcher(record);
    struct job_patch prepare;
    char *conflict =
        job_prepare_child_patch(launcher, child_admission_launcher_set(record), record->workload,
                                &record->records->cache->flavors->objects, &prepare);
    if (conflict) {
        /* step_unsuspend_job will meet the same conflict, and report it. */
        record->owner->launcher_prepared = true;
        free(conflict);
        return false;
    }
    step_patch_job(record, launcher, &prepare, request);
    return true;
}

/* The write may only have cleared the Job's start time. */
static bool
finish_prepare(struct workload_record *record, const struct kube_reply *reply)
{
    const struct job *launcher = child_admission_find_launcher(record);
    record->owner->launcher_prepared = reply->outcome == KUBE_OK && launcher && launcher->started;
    return reply->outcome == KUBE_OK;
}

static bool
finish_if_ok(struct workload_record *record UNUSED, const struct kube_reply *reply)
{
    return reply->outcome == KUBE_OK;
}

const struct step step_suspend_child = {"suspend a job that it owns", true, compose_suspend,
                                        finish_suspend};
const struct step step_restore_child = {"restore the template of a job that it owns", true,
                                        compose_restore, finish_if_ok};
const struct step step_place_submitter = {"put a RayJob's submitter on its flavor", true,
                                          compose_place, finish_if_ok};
const struct step step_prepare_launcher = {"put the launcher on its flavor", true, compose_prepare,
                                           finish_prepare};
