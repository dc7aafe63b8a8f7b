#include "unit.h"

#include "control/pods/pods.h"
#include "facts.h"
#include "intake.h"
#include "release.h"
#include "usher/base/clock.h"
#include "usher/jobs/job_patch.h"
#include "writes.h"

struct unit *
unit_create(struct control *control, atom_t namespace, atom_t name)
{
    struct unit *unit = xcalloc(1, sizeof *unit);
    unit->control = control;
    unit->namespace = atom_ref(namespace);
    unit->name = atom_ref(name);
    unit->intent = &intent_none;
    writes_init(unit);
    list_append(&control->units, &unit->link);
    if (name) {
        table_put(&control->units_by_name, namespace, name, unit);
    }
    return unit;
}

static void
unit_destroy(struct unit *unit)
{
    struct control *control = unit->control;
    kube_writer_cancel(control->client, &unit->writer);
    timer_cancel(control->loop, &unit->timer);
    release_destroy(unit);
    facts_withdraw(unit);
    intent_clear(unit);
    unit_set_owner(unit, NULL);
    if (unit->name) {
        table_remove(&control->units_by_name, unit->namespace, unit->name);
        pods_touch_name(control, unit->namespace, unit->name);
    }
    list_remove(&unit->link);
    list_remove(&unit->touched);
    rc_unref(unit->job);
    rc_unref(unit->workload);
    rc_unref(unit->basis);
    atom_unref(unit->namespace);
    atom_unref(unit->name);
    atom_unref(unit->refusal);
    free(unit->draft);
    free(unit);
}

void
units_destroy(struct control *control)
{
    LIST_FOR_EACH (link, &control->units) {
        unit_destroy(CONTAINER_OF(link, struct unit, link));
    }
}

struct unit *
unit_find(const struct control *control, atom_t namespace, atom_t name)
{
    return table_find(&control->units_by_name, namespace, name);
}

struct unit *
unit_find_by_owner(const struct control *control, atom_t uid)
{
    return table_find(&control->units_by_owner, NULL, uid);
}

void
unit_set_owner(struct unit *unit, atom_t uid)
{
    struct table *owners = &unit->control->units_by_owner;
    if (unit->owner_uid == uid) {
        return;
    }
    if (unit->owner_uid) {
        table_remove(owners, NULL, unit->owner_uid);
        atom_unref(unit->owner_uid);
    }
    unit->owner_uid = atom_ref(uid);
    if (uid) {
        table_put(owners, NULL, uid, unit);
    }
}

void
unit_set_draft(struct unit *unit, const cJSON *job_json)
{
    free(unit->draft);
    unit->draft = NULL;
    if (job_json && unit->managed && unit_job_is_live(unit) && !unit->job->meta.error &&
        !unit->job->prebuilt_workload && (!unit->workload || unit_is_outdated(unit))) {
        cJSON *workload = job_compose_workload(unit->job, job_json, unit->control->config);
        unit->draft = json_to_string(workload);
        json_free(workload);
    }
}

void
unit_drop_job(struct unit *unit)
{
    if (!unit->workload) {
        facts_withdraw(unit); /* No view may meet an entry with nothing behind it. */
    }
    release_destroy(unit);
    RC_SET(unit->job, NULL);
    unit->managed = unit->job_gone = unit->refetch = false;
    unit_set_owner(unit, NULL);
    unit_set_draft(unit, NULL);
    unit_touch(unit);
}

void
unit_drop_workload(struct unit *unit)
{
    facts_withdraw(unit);
    intent_clear(unit);
    release_destroy(unit);
    RC_SET(unit->workload, NULL);
    unit->workload_gone = false;
    unit->queued_at = clock_stamp(); /* Its successor queues afresh. */
    pods_touch_name(unit->control, unit->namespace, unit->name);
}

bool
unit_tidy(struct unit *unit)
{
    if (kube_writer_in_flight(&unit->writer)) {
        return true;
    }
    if (unit->workload_gone &&
        (!unit_is_ours(unit) || (release_is_due(unit) && !unit_job_is_unstopped(unit)))) {
        unit_drop_workload(unit);
    }
    if (!unit->workload && !(unit->managed && unit_job_is_live(unit))) {
        control_wake(unit->control); /* Another job may be waiting for its name. */
        unit_destroy(unit);
        return false;
    }
    if (unit->draft && unit->workload && !unit_is_outdated(unit)) {
        unit_set_draft(unit, NULL);
    }
    return true;
}

void
units_sweep(struct control *control)
{
    for (struct list *link; (link = list_pop(&control->touched));) {
        unit_tidy(CONTAINER_OF(link, struct unit, touched));
    }
}

void
unit_touch(struct unit *unit)
{
    if (!list_is_linked(&unit->touched)) {
        list_append(&unit->control->touched, &unit->touched);
    }
}

void
units_touch_if(struct control *control, bool (*filter)(const struct unit *, const void *aux),
               const void *aux)
{
    if (!control->tracking) {
        return; /* All are touched when it starts to. */
    }
    LIST_FOR_EACH (link, &control->units) {
        struct unit *unit = CONTAINER_OF(link, struct unit, link);
        if (!filter || filter(unit, aux)) {
            unit_touch(unit);
        }
    }
}

atom_t
unit_queue_name(const struct unit *unit)
{
    return unit->workload ? unit->workload->queue_name : unit->job ? unit->job->queue_name : NULL;
}

const struct local_queue *
unit_local_queue(const struct unit *unit)
{
    return control_get(unit->control, STORE_LOCAL_QUEUES, unit->namespace, unit_queue_name(unit));
}

atom_t
unit_cluster_queue_name(const struct unit *unit)
{
    if (unit->workload && unit->workload->admission) {
        return unit->workload->admission->cluster_queue;
    }
    const struct local_queue *queue = unit_local_queue(unit);
    return queue ? queue->cluster_queue : NULL;
}

const struct cluster_queue *
unit_cluster_queue(const struct unit *unit)
{
    return control_get(unit->control, STORE_CLUSTER_QUEUES, NULL, unit_cluster_queue_name(unit));
}

const struct condition *
unit_is(const struct unit *unit, const char *type)
{
    return unit->workload ? condition_if_true(&unit->workload->conditions, type) : NULL;
}

bool
unit_job_is_live(const struct unit *unit)
{
    const struct job *job = unit->job;
    return job && !unit->job_gone && !job->meta.deleting && job->outcome == JOB_UNFINISHED;
}

bool
unit_job_is_unstopped(const struct unit *unit)
{
    return unit->managed && unit_job_is_live(unit) && !job_is_of_pods(unit->job) &&
           !job_is_stopped(unit->job);
}

bool
unit_kind_is_off(const struct unit *unit)
{
    const struct owner_ref *owner = unit->workload && !unit->job ? &unit->workload->owner : NULL;
    if (!owner || !owner->api_version || !owner->kind) {
        return false;
    }
    const struct config *config = unit->control->config;
    if (str_equal(owner->api_version, "v1") || str_equal(owner->api_version, "apps/v1")) {
        return unit->workload->queued_at && !pods_are_queued(config);
    }
    char *name = config_framework_name(owner->api_version, owner->kind);
    /* Only Usher sets 'queued_at', so that shows a custom kind that was once configured. */
    bool is_ours = config_is_known_framework(name) || unit->workload->queued_at;
    bool is_off = is_ours && !config_has_framework(config, name);
    free(name);
    return is_off;
}

bool
unit_job_is_deleted(const struct unit *unit)
{
    const struct workload *workload = unit->workload;
    if (unit->job) {
        return unit->job_gone || unit->job->meta.deleting;
    }
    /* A deletion that orphans what the job owns takes the Workload's owner reference away.  A job
     * of a kind that is off cannot be seen, so the deletion of its Workload is the only sign. */
    return unit->job_gone || (workload && workload->job_uid && !workload->has_owners) ||
           (unit_workload_is_deleted(unit) && unit_kind_is_off(unit));
}

bool
unit_job_is_over(const struct unit *unit)
{
    return unit_job_is_deleted(unit) || (unit->job && unit->job->outcome != JOB_UNFINISHED);
}

bool
unit_workload_is_deleted(const struct unit *unit)
{
    return unit->workload && (unit->workload_gone || unit->workload->meta.deleting);
}

bool
unit_holds_quota(const struct unit *unit)
{
    return unit->workload && unit->workload->admission && !unit_is(unit, WORKLOAD_FINISHED);
}

bool
unit_is_ours(const struct unit *unit)
{
    return unit->managed || unit_job_is_over(unit) || unit_misses_job(unit);
}

/* Whether a deletion obliges Usher to end the pods:
 *   - That of the Workload alone does.
 *   - That of the job in the background, or orphaning, does not.  The garbage collector then
 *     deletes the pods, or the user wants to keep them.
 *   - That of the job in the foreground does.  The garbage collector waits for the Workload, and
 *     would never come back to a pod that was made as it began. */
static bool
deletion_asks_for_end(const struct unit *unit)
{
    return unit_job_is_deleted(unit)
               ? unit->job && meta_has_finalizer(&unit->job->meta, "foregroundDeletion")
               : unit_workload_is_deleted(unit);
}

bool
unit_must_end_pods(const struct unit *unit)
{
    if (!unit_job_is_over(unit)) {
        return unit->managed;
    }
    /* An eviction cannot be stored in a Workload that is finished or gone. */
    bool evicted = unit_holds_quota(unit) && !unit->workload_gone
                       ? unit_is(unit, WORKLOAD_EVICTED) != NULL
                       : unit->entry && intent_ready_eviction(unit);
    return evicted || (unit_holds_quota(unit) && deletion_asks_for_end(unit));
}

bool
unit_misses_job(const struct unit *unit)
{
    return unit->workload && !unit->job && !unit->job_gone &&
           intake_owner_store(unit->control, &unit->workload->owner);
}

bool
unit_is_duplicate(const struct unit *unit)
{
    return unit_misses_job(unit) && unit->owner_uid != unit->workload->owner.uid &&
           unit_find_by_owner(unit->control, unit->workload->owner.uid);
}

bool
unit_awaits_adoption(const struct unit *unit)
{
    return unit->job && !unit->workload->owner.uid && unit->job->kind != &pod_group_kind;
}

atom_t
unit_missing_flavor(const struct unit *unit)
{
    VEC_FOR_EACH (assignment, &unit->workload->admission->assignments) {
        VEC_FOR_EACH (grant, &assignment->grants) {
            if (!control_get(unit->control, STORE_FLAVORS, NULL, grant->flavor)) {
                return str_or(grant->flavor, "");
            }
        }
    }
    return NULL;
}

bool
unit_is_outdated(const struct unit *unit)
{
    return unit->workload && unit->managed && unit_job_is_live(unit) &&
           !job_matches(unit->job, unit->workload);
}

bool
unit_may_run(const struct unit *unit)
{
    const struct workload *workload = unit->workload;
    return workload && workload->admission && !unit->workload_gone && !workload->meta.deleting &&
           unit_is(unit, WORKLOAD_ADMITTED) && !unit_is(unit, WORKLOAD_EVICTED) &&
           !unit_is(unit, WORKLOAD_FINISHED) && !unit_is_outdated(unit);
}
