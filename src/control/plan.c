#include "plan.h"

#include "child_admission.h"
#include "children.h"
#include "control/pods/pods.h"
#include "edit.h"
#include "facts.h"
#include "intake.h"
#include "lifecycle.h"
#include "release.h"
#include "spec.h"
#include "usher/model/names.h"

static struct plan
take(const struct step *step, enum kube_class class)
{
    return (struct plan){.step = step, .class = class, .deadline = USEC_NEVER};
}

static struct plan
rest(void)
{
    return take(NULL, KUBE_STATUS);
}

static struct plan
take_patch(const struct step *step, enum kube_class class, cJSON *patch)
{
    struct plan plan = take(step, class);
    plan.patch = patch;
    return plan;
}

/* Pods are written one by one, by their group, and go when their Workload is deleted. */
static bool
is_written_here(const struct unit *unit)
{
    return unit->job && !job_is_of_pods(unit->job);
}

/* The job is in the queue already; once it is chosen, its Workload jumps the line of creations. */
static struct plan
plan_creation(const struct unit *unit)
{
    if (!facts_can_get_workload(unit)) {
        return rest();
    }
    bool chosen = unit->intent->admission || unit->intent->claim;
    return take(unit->draft ? &step_create : &step_fetch_job, chosen ? KUBE_URGENT : KUBE_CREATE);
}

static struct plan
plan_finalizer_removal(const struct unit *unit)
{
    const struct workload *workload = unit->workload;
    bool ours =
        unit->job || !workload->owner.uid || unit_misses_job(unit) || unit_job_is_deleted(unit);
    if (!ours || !meta_has_finalizer(&workload->meta, FINALIZER_IN_USE)) {
        return rest();
    }
    cJSON *patch = NULL;
    edit_finalizer(&patch, &workload->meta, false);
    return take_patch(&step_update, workload->admission ? KUBE_URGENT : KUBE_STATUS, patch);
}

/* What must be settled about which job this is, before the Workload is of any use. */
static struct plan
plan_pairing(const struct unit *unit)
{
    const struct workload *workload = unit->workload;
    if (succession_is_marker(unit->control, workload)) {
        return take(&step_delete, KUBE_CREATE);
    }
    if (pods_outlived_workload(unit)) {
        return take(&step_delete, workload->admission ? KUBE_URGENT : KUBE_CREATE);
    }
    if (intake_list_error(unit)) {
        return rest();
    }
    if (unit_misses_job(unit)) {
        return take(unit_is_duplicate(unit) ? &step_delete : &step_fetch_job, KUBE_CREATE);
    }
    if (unit->managed && unit_job_is_live(unit) && unit_awaits_adoption(unit)) {
        return take(&step_adopt, KUBE_CREATE);
    }
    if (!unit_is_outdated(unit) || unit->job->prebuilt_workload) {
        return rest();
    }
    if (workload->admission) {
        return release_is_due(unit) && !unit_job_is_unstopped(unit)
                   ? take(&step_delete, KUBE_URGENT)
                   : rest();
    }
    return unit->draft || unit->job->meta.error ? rest() : take(&step_fetch_job, KUBE_CREATE);
}

static struct plan
plan_retention(const struct unit *unit, struct status_edit *edit)
{
    const struct config *config = unit->control->config;
    const struct condition *finished = unit_is(unit, WORKLOAD_FINISHED);
    const struct condition *evicted = unit_is(unit, WORKLOAD_EVICTED);
    if (finished && pods_outlived_workload(unit)) {
        return take(&step_delete, KUBE_CREATE);
    }
    if (finished) {
        /* A job that failed to start would only get a new Workload, and fail again. */
        if (config->keep_finished != USEC_NEVER && !unit->entry &&
            !(unit->managed && unit_job_is_live(unit)) &&
            status_edit_reached(edit, finished->since + config->keep_finished)) {
            return take(&step_delete, KUBE_STATUS);
        }
    } else if (evicted && str_has_prefix(evicted->reason, EVICTION_DEACTIVATED_DUE_TO) &&
               !unit->workload->active && !unit->workload->held &&
               config->keep_deactivated != USEC_NEVER && !pods_parent(unit) &&
               status_edit_reached(edit, evicted->since + config->keep_deactivated)) {
        return take(is_written_here(unit) ? &step_delete_job : &step_delete, KUBE_STATUS);
    }
    return rest();
}

static struct plan
take_status(struct status_edit *edit)
{
    cJSON *patch = edit->patch;
    edit->patch = NULL;
    edit_set(&patch, "status", "conditions", conditions_encode(&edit->conditions));
    return take_patch(&step_status, edit->urgent ? KUBE_URGENT : KUBE_STATUS, patch);
}

static struct plan
plan_update(const struct unit *unit, cJSON *patch)
{
    bool urgent = unit->intent->claim || json_get(patch, "spec.active");
    bool finished = unit_is(unit, WORKLOAD_FINISHED);
    return take_patch(&step_update,
                      urgent     ? KUBE_URGENT
                      : finished ? KUBE_STATUS
                                 : KUBE_CREATE,
                      patch);
}

/* A job that somebody else suspended as it ran is resumed only once its pods are gone. */
static bool
must_start(const struct unit *unit)
{
    return unit->managed && unit_job_is_live(unit) && is_written_here(unit) &&
           unit->job->suspended && unit_may_run(unit) && !unit->intent->eviction &&
           release_is_due(unit);
}

static struct plan
plan_start(const struct unit *unit, struct status_edit *edit)
{
    if (children_find_unrestored(unit)) {
        return take(&step_restore_child, KUBE_URGENT);
    }
    if (child_admission_launcher_set(unit)) {
        if (child_admission_find_launcher(unit)) {
            return take(&step_prepare_launcher, KUBE_URGENT);
        }
        if (!status_edit_reached(edit, unit->job->meta.created + LAUNCHER_TIMEOUT)) {
            return rest();
        }
    }
    return take(&step_start, KUBE_URGENT);
}

static struct plan
plan_living(const struct unit *unit, struct status_edit *edit)
{
    if (edit->urgent) {
        return take_status(edit);
    }
    cJSON *patch = spec_plan(unit);
    if (must_start(unit) && !json_get(patch, "spec.active")) {
        json_free(patch);
        return plan_start(unit, edit);
    }
    if (patch) {
        return plan_update(unit, patch);
    }
    return status_edit_is_empty(edit) ? plan_retention(unit, edit) : take_status(edit);
}

static struct plan
plan_workload(const struct unit *unit, usec_t now)
{
    if (unit->workload_gone) {
        return rest();
    }
    /* The finalizer keeps a deleted Workload, and with it the charge, until release is due. */
    bool deleting = unit->workload->meta.deleting;
    if (deleting && (!unit_holds_quota(unit) || !unit_is_ours(unit) || release_is_due(unit))) {
        return plan_finalizer_removal(unit);
    }
    struct plan plan = unit_is(unit, WORKLOAD_FINISHED) || deleting ? rest() : plan_pairing(unit);
    if (!plan.step) {
        struct status_edit edit;
        lifecycle_plan(unit, now, &edit);
        plan = plan_living(unit, &edit);
        plan.deadline = edit.deadline;
        status_edit_destroy(&edit);
    }
    return plan;
}

/* Its user resumed it between our admission and our start, so it lacks its flavors' selectors. */
static bool
jumped_the_start(const struct unit *unit)
{
    return unit->intent->decided_at && !unit->job->suspended && !unit->job->started;
}

static bool
must_stop(const struct unit *unit)
{
    return unit_job_is_unstopped(unit) && (!unit_may_run(unit) || jumped_the_start(unit)) &&
           release_allows_stop(unit);
}

/* These come last, so that a child whose patch is refused holds up nothing else.  'idle' has the
 * deadline to keep. */
static struct plan
plan_children(const struct unit *unit, struct plan idle)
{
    atom_t pod_set;
    if (child_admission_find_submitter(unit, &pod_set)) {
        idle.step = &step_place_submitter;
        idle.class = KUBE_URGENT;
    } else if (children_find_unrestored(unit)) {
        idle.step = &step_restore_child;
    }
    return idle;
}

struct plan
plan_next(const struct unit *unit, usec_t now)
{
    /* Whether the job of a deleted Workload is deleted too decides who is to stop its pods. */
    bool job_unknown = unit_misses_job(unit) && unit_workload_is_deleted(unit) &&
                       unit_holds_quota(unit) && !intake_list_error(unit) &&
                       !unit_is_duplicate(unit);
    if (unit->refetch || job_unknown) {
        return take(&step_fetch_job, KUBE_URGENT);
    }
    /* The only way to learn the fate of a start is to repeat it, even if a stop must follow. */
    if (intent_start_in_doubt(unit) && unit->workload && unit->workload->admission) {
        return take(&step_start, KUBE_URGENT);
    }
    if (must_stop(unit)) {
        return take(&step_stop, KUBE_URGENT);
    }
    if (unit->managed && unit_job_is_live(unit) && unit->job->ignores_suspend) {
        return take(&step_force_stop, KUBE_URGENT);
    }
    if (children_find_stray(unit)) {
        return take(&step_stop_child, KUBE_URGENT);
    }
    struct plan plan = unit->workload ? plan_workload(unit, now) : plan_creation(unit);
    return plan.step ? plan : plan_children(unit, plan);
}
