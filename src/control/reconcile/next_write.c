#include "next_write.h"

#include "child_admission.h"
#include "control/dependencies/dependencies.h"
#include "control/quota/release.h"
#include "usher/model/names.h"
#include "workload_spec.h"
#include "workload_status.h"

static const struct next_write no_write = {.class = KUBE_STATUS, .deadline = USEC_NEVER};

static struct next_write
write_step(const struct step *step, enum kube_class class)
{
    return (struct next_write){step, class, NULL, USEC_NEVER};
}

/* False for pods, which podgroup/ writes one by one, and deletes when their Workload is deleted. */
static bool
has_job_object(const struct workload_record *record)
{
    return record->owner->job && !job_is_of_pods(record->owner->job);
}

/* The job is queued already.  Once the scheduler has chosen it, its Workload's creation is
 * urgent. */
static struct next_write
plan_creation(const struct workload_record *record)
{
    if (!workload_spec_can_create(record)) {
        return no_write;
    }
    bool chosen = record->assumed->admission || record->assumed->claim;
    return write_step(record->draft ? &step_create : &step_fetch_job,
                      chosen ? KUBE_URGENT : KUBE_CREATE);
}

static struct next_write
write_status(struct status_edit *edit)
{
    cJSON *patch = edit->patch;
    edit->patch = NULL;
    patch_set(&patch, "status", "conditions", conditions_encode(&edit->conditions));
    return (struct next_write){&step_status, edit->urgent ? KUBE_URGENT : KUBE_STATUS, patch,
                               USEC_NEVER};
}

/* Job history must delay no admission, so the quota is freed by a write of its own. */
static struct next_write
plan_release(const struct workload_record *record, usec_t now)
{
    struct status_edit edit;
    workload_status_plan_release(record, now, &edit);
    struct next_write plan = write_status(&edit);
    status_edit_destroy(&edit);
    return plan;
}

static struct next_write
plan_finalizer_removal(const struct workload_record *record, usec_t now)
{
    const struct workload *workload = record->workload;
    bool ours = record->owner->job || !workload->owner.uid || record_misses_job(record) ||
                record_job_is_deleted(record);
    if (!ours || !meta_has_finalizer(&workload->meta, FINALIZER_IN_USE)) {
        return no_write;
    }
    if (workload_spec_must_stay(record)) {
        return record_holds_quota(record) ? plan_release(record, now) : no_write;
    }
    /* A live job needs the name for its next Workload. */
    bool urgent = record_holds_quota(record) || record_job_is_live(record);
    struct next_write plan = write_step(&step_update, urgent ? KUBE_URGENT : KUBE_STATUS);
    patch_finalizer(&plan.patch, &workload->meta, false);
    return plan;
}

/* The write that makes the Workload and its job match, which must come before any other. */
static struct next_write
plan_pairing(const struct workload_record *record)
{
    const struct workload *workload = record->workload;
    if (record_is_handover_marker(record)) {
        return write_step(&step_delete, KUBE_CREATE);
    }
    if (record_group(record)->outlived) {
        return write_step(&step_delete, workload->admission ? KUBE_URGENT : KUBE_CREATE);
    }
    if (record_list_error(record)) {
        return no_write;
    }
    if (record_misses_job(record)) {
        return write_step(record_is_duplicate(record) ? &step_delete : &step_fetch_job,
                          KUBE_CREATE);
    }
    if (record->owner->managed && record_job_is_live(record) && record_awaits_adoption(record)) {
        return write_step(&step_adopt, KUBE_CREATE);
    }
    if (!record_is_outdated(record) || record->owner->job->prebuilt_workload) {
        return no_write;
    }
    if (workload->admission) {
        return release_is_due(record) && !record_job_is_unstopped(record)
                   ? write_step(&step_delete, KUBE_URGENT)
                   : no_write;
    }
    return record->draft || record->owner->job->meta.error
               ? no_write
               : write_step(&step_fetch_job, KUBE_CREATE);
}

static struct next_write
plan_retention(const struct workload_record *record, struct status_edit *edit)
{
    const struct config *config = record_config(record);
    const struct condition *finished = record_condition(record, WORKLOAD_FINISHED);
    const struct condition *evicted = record_condition(record, WORKLOAD_EVICTED);
    if (finished && record_group(record)->outlived) {
        return write_step(&step_delete, KUBE_CREATE);
    }
    if (finished) {
        /* A job that failed to start would only get a new Workload, and fail again. */
        if (config->keep_finished != USEC_NEVER && !record->entry &&
            !workload_spec_must_stay(record) &&
            !(record->owner->managed && record_job_is_live(record)) &&
            status_edit_reached(edit, finished->since + config->keep_finished)) {
            return write_step(&step_delete, KUBE_STATUS);
        }
    } else if (evicted && str_has_prefix(evicted->reason, EVICTION_DEACTIVATED_DUE_TO) &&
               !record->workload->active && !record->workload->held &&
               config->keep_deactivated != USEC_NEVER && !record_serving_owner(record) &&
               status_edit_reached(edit, evicted->since + config->keep_deactivated)) {
        return write_step(has_job_object(record) ? &step_delete_job : &step_delete, KUBE_STATUS);
    }
    return no_write;
}

static struct next_write
plan_update(const struct workload_record *record, cJSON *patch)
{
    bool urgent = record->assumed->claim || json_get(patch, "spec.active") ||
                  (record->assumed->admission && dependencies_are_unstored(record));
    bool finished = record_condition(record, WORKLOAD_FINISHED);
    enum kube_class class = urgent ? KUBE_URGENT : finished ? KUBE_STATUS : KUBE_CREATE;
    return (struct next_write){&step_update, class, patch, USEC_NEVER};
}

/* A job that somebody else suspended as it ran is resumed only once its pods are gone. */
static bool
must_unsuspend(const struct workload_record *record)
{
    return record->owner->managed && record_job_is_live(record) && has_job_object(record) &&
           record->owner->job->suspended && record_may_run(record) && !record->assumed->eviction &&
           release_is_due(record);
}

static struct next_write
plan_unsuspend(const struct workload_record *record, struct status_edit *edit)
{
    if (child_admission_find_unrestored(record)) {
        return write_step(&step_restore_child, KUBE_URGENT);
    }
    if (child_admission_launcher_set(record)) {
        if (child_admission_find_launcher(record)) {
            return write_step(&step_prepare_launcher, KUBE_URGENT);
        }
        if (!status_edit_reached(edit, record->owner->job->meta.created + LAUNCHER_TIMEOUT)) {
            return no_write;
        }
    }
    return write_step(&step_unsuspend_job, KUBE_URGENT);
}

static struct next_write
plan_edit(const struct workload_record *record, struct status_edit *edit)
{
    /* What a job has waited for is stored first, so that a preemption cannot make it wait again. */
    bool admits = record->assumed->admission && !record->workload->admission;
    if (edit->urgent && !(admits && dependencies_are_unstored(record))) {
        return write_status(edit);
    }
    cJSON *patch = workload_spec_plan(record);
    if (must_unsuspend(record) && !json_get(patch, "spec.active")) {
        json_free(patch);
        return plan_unsuspend(record, edit);
    }
    if (patch) {
        return plan_update(record, patch);
    }
    return status_edit_is_empty(edit) ? plan_retention(record, edit) : write_status(edit);
}

static struct next_write
plan_workload(const struct workload_record *record, usec_t now)
{
    if (record->workload_gone || record->owner->awaits_outcome) {
        return no_write;
    }
    /* The finalizer keeps a deleted Workload, and with it the charge, until release is due. */
    bool deleting = record->workload->meta.deleting;
    if (deleting &&
        (!record_holds_quota(record) || !record_pods_will_end(record) || release_is_due(record))) {
        return plan_finalizer_removal(record, now);
    }
    struct next_write plan =
        record_condition(record, WORKLOAD_FINISHED) || deleting ? no_write : plan_pairing(record);
    if (!plan.step) {
        struct status_edit edit;
        workload_status_plan(record, now, &edit);
        plan = plan_edit(record, &edit);
        plan.deadline = edit.deadline;
        status_edit_destroy(&edit);
    }
    return plan;
}

/* Whether a user unsuspended the job between its admission and Usher's start.  The job then lacks
 * its flavors' node selectors. */
static bool
was_unsuspended_by_user(const struct workload_record *record)
{
    return record->assumed->decided_at && !record->owner->job->suspended &&
           !record->owner->job->started;
}

static bool
must_suspend(const struct workload_record *record)
{
    return record_job_is_unstopped(record) &&
           (!record_may_run(record) || was_unsuspended_by_user(record)) &&
           release_allows_stop(record);
}

/* Children are patched last, so that a refused patch holds up nothing else.  'idle' is the empty
 * plan, whose deadline is kept. */
static struct next_write
plan_children(const struct workload_record *record, struct next_write idle)
{
    atom_t pod_set;
    if (child_admission_find_submitter(record, &pod_set)) {
        idle.step = &step_place_submitter;
        idle.class = KUBE_URGENT;
    } else if (child_admission_find_unrestored(record)) {
        idle.step = &step_restore_child;
    }
    return idle;
}

struct next_write
next_write_plan(const struct workload_record *record, usec_t now)
{
    /* The job of a deleted Workload is read, since Usher stops it only if it is not deleted too. */
    bool job_unknown = record_misses_job(record) && record_workload_is_deleted(record) &&
                       record_holds_quota(record) && !record_list_error(record) &&
                       !record_is_duplicate(record);
    if (record->owner->refetch || job_unknown) {
        return write_step(&step_fetch_job, KUBE_URGENT);
    }
    /* Only repeating an unanswered start tells whether it landed, even if a stop must follow. */
    if (record_start_is_unacknowledged(record) && record->workload && record->workload->admission) {
        return write_step(&step_unsuspend_job, KUBE_URGENT);
    }
    if (must_suspend(record)) {
        return write_step(&step_suspend_job, KUBE_URGENT);
    }
    if (record->owner->managed && record_job_is_live(record) &&
        record->owner->job->ignores_suspend) {
        return write_step(&step_force_stop, KUBE_URGENT);
    }
    if (child_admission_find_to_suspend(record)) {
        return write_step(&step_suspend_child, KUBE_URGENT);
    }
    struct next_write plan = record->workload ? plan_workload(record, now) : plan_creation(record);
    return plan.step ? plan : plan_children(record, plan);
}
