#include "workload_record.h"

#include "control/podgroup/pod_groups.h"
#include "control/quota/release.h"
#include "control/reconcile/pairing.h"
#include "control/reconcile/reconciler.h"
#include "control/reconcile/sched_sync.h"
#include "usher/base/clock.h"
#include "usher/jobs/job_patch.h"

struct workload_record *
record_create(struct control *control, atom_t namespace, atom_t name)
{
    struct workload_record *record = xcalloc(1, sizeof *record);
    record->control = control;
    record->namespace = atom_ref(namespace);
    record->name = atom_ref(name);
    record->assumed = &assumed_nothing;
    writes_init(record);
    list_append(&control->records, &record->link);
    if (name) {
        table_put(&control->records_by_name, namespace, name, record);
    }
    return record;
}

static void
record_destroy(struct workload_record *record)
{
    struct control *control = record->control;
    kube_writer_cancel(control->client, &record->writer);
    timer_cancel(control->loop, &record->timer);
    release_destroy(record);
    sched_sync_remove(record);
    assumed_clear(record);
    record_set_owner(record, NULL);
    if (record->name) {
        table_remove(&control->records_by_name, record->namespace, record->name);
        pod_groups_enqueue(control, record->namespace, record->name);
    }
    list_remove(&record->link);
    list_remove(&record->work_queue);
    rc_unref(record->job);
    rc_unref(record->workload);
    rc_unref(record->basis);
    atom_unref(record->namespace);
    atom_unref(record->name);
    atom_unref(record->refusal);
    free(record->draft);
    free(record);
}

void
records_destroy(struct control *control)
{
    LIST_FOR_EACH (link, &control->records) {
        record_destroy(CONTAINER_OF(link, struct workload_record, link));
    }
}

struct workload_record *
records_find(const struct control *control, atom_t namespace, atom_t name)
{
    return table_find(&control->records_by_name, namespace, name);
}

struct workload_record *
records_find_by_owner(const struct control *control, atom_t uid)
{
    return table_find(&control->records_by_owner, NULL, uid);
}

void
record_set_owner(struct workload_record *record, atom_t uid)
{
    struct table *owners = &record->control->records_by_owner;
    if (record->owner_uid == uid) {
        return;
    }
    if (record->owner_uid) {
        table_remove(owners, NULL, record->owner_uid);
        atom_unref(record->owner_uid);
    }
    record->owner_uid = atom_ref(uid);
    if (uid) {
        table_put(owners, NULL, uid, record);
    }
}

void
record_set_draft(struct workload_record *record, const cJSON *job_json)
{
    free(record->draft);
    record->draft = NULL;
    if (job_json && record->managed && record_job_is_live(record) && !record->job->meta.error &&
        !record->job->prebuilt_workload && (!record->workload || record_is_outdated(record))) {
        cJSON *workload = job_compose_workload(record->job, job_json, record->control->config);
        record->draft = json_to_string(workload);
        json_free(workload);
    }
}

void
record_drop_job(struct workload_record *record)
{
    if (!record->workload) {
        sched_sync_remove(record); /* No view may meet an entry with nothing behind it. */
    }
    release_destroy(record);
    RC_SET(record->job, NULL);
    record->managed = record->job_gone = record->refetch = false;
    record_set_owner(record, NULL);
    record_set_draft(record, NULL);
    record_enqueue(record);
}

void
record_drop_workload(struct workload_record *record)
{
    sched_sync_remove(record);
    assumed_clear(record);
    release_destroy(record);
    RC_SET(record->workload, NULL);
    record->workload_gone = false;
    record->queued_at = clock_stamp(); /* Its successor queues afresh. */
    pod_groups_enqueue(record->control, record->namespace, record->name);
}

bool
record_tidy(struct workload_record *record)
{
    if (kube_writer_in_flight(&record->writer)) {
        return true;
    }
    if (record->workload_gone &&
        (!record_is_ours(record) || (release_is_due(record) && !record_job_is_unstopped(record)))) {
        record_drop_workload(record);
    }
    if (!record->workload && !(record->managed && record_job_is_live(record))) {
        control_wake(record->control); /* Another job may be waiting for its name. */
        record_destroy(record);
        return false;
    }
    if (record->draft && record->workload && !record_is_outdated(record)) {
        record_set_draft(record, NULL);
    }
    return true;
}

void
records_tidy(struct control *control)
{
    for (struct list *link; (link = list_pop(&control->work_queue));) {
        record_tidy(CONTAINER_OF(link, struct workload_record, work_queue));
    }
}

void
record_enqueue(struct workload_record *record)
{
    if (!list_is_linked(&record->work_queue)) {
        list_append(&record->control->work_queue, &record->work_queue);
    }
}

void
records_enqueue_if(struct control *control,
                   bool (*filter)(const struct workload_record *, const void *aux), const void *aux)
{
    if (!control->tracking) {
        return; /* All are touched when it starts to. */
    }
    LIST_FOR_EACH (link, &control->records) {
        struct workload_record *record = CONTAINER_OF(link, struct workload_record, link);
        if (!filter || filter(record, aux)) {
            record_enqueue(record);
        }
    }
}

atom_t
record_queue_name(const struct workload_record *record)
{
    return record->workload ? record->workload->queue_name
           : record->job    ? record->job->queue_name
                            : NULL;
}

const struct local_queue *
record_local_queue(const struct workload_record *record)
{
    return control_get(record->control, STORE_LOCAL_QUEUES, record->namespace,
                       record_queue_name(record));
}

atom_t
record_cluster_queue_name(const struct workload_record *record)
{
    if (record->workload && record->workload->admission) {
        return record->workload->admission->cluster_queue;
    }
    const struct local_queue *queue = record_local_queue(record);
    return queue ? queue->cluster_queue : NULL;
}

const struct cluster_queue *
record_cluster_queue(const struct workload_record *record)
{
    return control_get(record->control, STORE_CLUSTER_QUEUES, NULL,
                       record_cluster_queue_name(record));
}

const struct condition *
record_condition(const struct workload_record *record, const char *type)
{
    return record->workload ? condition_if_true(&record->workload->conditions, type) : NULL;
}

bool
record_job_is_live(const struct workload_record *record)
{
    const struct job *job = record->job;
    return job && !record->job_gone && !job->meta.deleting && job->outcome == JOB_UNFINISHED;
}

bool
record_job_is_unstopped(const struct workload_record *record)
{
    return record->managed && record_job_is_live(record) && !job_is_of_pods(record->job) &&
           !job_is_stopped(record->job);
}

bool
record_kind_is_off(const struct workload_record *record)
{
    const struct owner_ref *owner =
        record->workload && !record->job ? &record->workload->owner : NULL;
    if (!owner || !owner->api_version || !owner->kind) {
        return false;
    }
    const struct config *config = record->control->config;
    if (str_equal(owner->api_version, "v1") || str_equal(owner->api_version, "apps/v1")) {
        return record->workload->queued_at && !pods_are_queued(config);
    }
    char *name = config_framework_name(owner->api_version, owner->kind);
    /* Only Usher sets 'queued_at', so that shows a custom kind that was once configured. */
    bool is_ours = config_is_known_framework(name) || record->workload->queued_at;
    bool is_off = is_ours && !config_has_framework(config, name);
    free(name);
    return is_off;
}

bool
record_job_is_deleted(const struct workload_record *record)
{
    const struct workload *workload = record->workload;
    if (record->job) {
        return record->job_gone || record->job->meta.deleting;
    }
    /* A deletion that orphans what the job owns takes the Workload's owner reference away.  A job
     * of a kind that is off cannot be seen, so the deletion of its Workload is the only sign. */
    return record->job_gone || (workload && workload->job_uid && !workload->has_owners) ||
           (record_workload_is_deleted(record) && record_kind_is_off(record));
}

bool
record_job_is_over(const struct workload_record *record)
{
    return record_job_is_deleted(record) || (record->job && record->job->outcome != JOB_UNFINISHED);
}

bool
record_workload_is_deleted(const struct workload_record *record)
{
    return record->workload && (record->workload_gone || record->workload->meta.deleting);
}

bool
record_holds_quota(const struct workload_record *record)
{
    return record->workload && record->workload->admission &&
           !record_condition(record, WORKLOAD_FINISHED);
}

bool
record_is_ours(const struct workload_record *record)
{
    return record->managed || record_job_is_over(record) || record_misses_job(record);
}

/* Whether a deletion obliges Usher to end the pods:
 *   - That of the Workload alone does.
 *   - That of the job in the background, or orphaning, does not.  The garbage collector then
 *     deletes the pods, or the user wants to keep them.
 *   - That of the job in the foreground does.  The garbage collector waits for the Workload, and
 *     would never come back to a pod that was made as it began. */
static bool
deletion_asks_for_end(const struct workload_record *record)
{
    return record_job_is_deleted(record)
               ? record->job && meta_has_finalizer(&record->job->meta, "foregroundDeletion")
               : record_workload_is_deleted(record);
}

bool
record_must_end_pods(const struct workload_record *record)
{
    if (!record_job_is_over(record)) {
        return record->managed;
    }
    /* An eviction cannot be stored in a Workload that is finished or gone. */
    bool evicted = record_holds_quota(record) && !record->workload_gone
                       ? record_condition(record, WORKLOAD_EVICTED) != NULL
                       : record->entry && assumed_ready_eviction(record);
    return evicted || (record_holds_quota(record) && deletion_asks_for_end(record));
}

bool
record_misses_job(const struct workload_record *record)
{
    return record->workload && !record->job && !record->job_gone &&
           job_watch_of_owner(record->control, &record->workload->owner);
}

bool
record_is_duplicate(const struct workload_record *record)
{
    return record_misses_job(record) && record->owner_uid != record->workload->owner.uid &&
           records_find_by_owner(record->control, record->workload->owner.uid);
}

bool
record_awaits_adoption(const struct workload_record *record)
{
    return record->job && !record->workload->owner.uid && record->job->kind != &pod_group_kind;
}

atom_t
record_missing_flavor(const struct workload_record *record)
{
    VEC_FOR_EACH (assignment, &record->workload->admission->assignments) {
        VEC_FOR_EACH (grant, &assignment->grants) {
            if (!control_get(record->control, STORE_FLAVORS, NULL, grant->flavor)) {
                return str_or(grant->flavor, "");
            }
        }
    }
    return NULL;
}

bool
record_is_outdated(const struct workload_record *record)
{
    return record->workload && record->managed && record_job_is_live(record) &&
           !job_matches(record->job, record->workload);
}

bool
record_may_run(const struct workload_record *record)
{
    const struct workload *workload = record->workload;
    return workload && workload->admission && !record->workload_gone && !workload->meta.deleting &&
           record_condition(record, WORKLOAD_ADMITTED) &&
           !record_condition(record, WORKLOAD_EVICTED) &&
           !record_condition(record, WORKLOAD_FINISHED) && !record_is_outdated(record);
}
