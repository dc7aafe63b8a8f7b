#include "pairing.h"

#include "control/quota/release.h"
#include "control/report/job_events.h"
#include "control/workload/child_jobs.h"
#include "evict.h"
#include "late_admission.h"
#include "sched_sync.h"
#include "usher/base/clock.h"
#include "workload_spec.h"

/* Making and destroying records. */

struct workload_record *
pairing_ensure(struct pairing *pairing, atom_t namespace, atom_t name)
{
    struct workload_record *record = records_find(pairing->records, namespace, name);
    if (!record) {
        record = record_alloc(pairing->records, namespace, name);
        record->assumed = &assumed_nothing;
        record->pods = table_find(&pairing->groups->pod_index->by_workload, namespace, name);
    }
    return record;
}

static void
destroy(struct pairing *pairing, struct workload_record *record)
{
    release_destroy(record);
    sched_sync_remove(record);
    assumed_clear(record);
    pod_groups_enqueue(pairing->groups, record->namespace, record->name);
    record_free(record);
}

static void
drop_job(struct workload_record *record)
{
    if (!record->workload) {
        sched_sync_remove(record); /* Views expect a job or a Workload behind every entry. */
    }
    release_destroy(record);
    record_join_job(record, NULL);
    workload_spec_set_draft(record, NULL);
    record_enqueue(record);
}

static void
drop_workload(struct pairing *pairing, struct workload_record *record)
{
    sched_sync_remove(record);
    assumed_clear(record);
    release_destroy(record);
    RC_SET(record->workload, NULL);
    record->workload_gone = false;
    record->queued_at = clock_stamp(); /* The job's next Workload goes to the back of the queue. */
    pod_groups_enqueue(pairing->groups, record->namespace, record->name);
}

bool
pairing_tidy(struct pairing *pairing, struct workload_record *record)
{
    if (kube_writer_in_flight(&record->writer)) {
        return true;
    }
    if (record->workload_gone && (!record_pods_will_end(record) ||
                                  (release_is_due(record) && !record_job_is_unstopped(record)))) {
        drop_workload(pairing, record);
    }
    if (!record->workload && !(record->owner->managed && record_job_is_live(record))) {
        runtime_wake(record_runtime(record)); /* Another job may be waiting for the name. */
        destroy(pairing, record);
        return false;
    }
    if (record->draft && record->workload && !record_is_outdated(record)) {
        workload_spec_set_draft(record, NULL);
    }
    return true;
}

/* Jobs. */

/* Whether Usher queues the job.  A job whose owner has not been seen is kept for
 * pairing_retry(). */
static bool
manages_job(struct pairing *pairing, const struct job *job)
{
    const struct cache *cache = pairing->records->cache;
    table_remove(&pairing->unpaired_jobs, NULL, job->meta.uid);
    if (!job_asks_for_queue(cache, job) || !namespace_is_managed(cache, job->meta.namespace)) {
        return false;
    }
    enum ancestry ancestry = job_watches_trace(cache, job->meta.namespace, &job->owner);
    if (ancestry == ANCESTRY_UNSEEN) {
        table_put(&pairing->unpaired_jobs, NULL, job->meta.uid, job);
    }
    return ancestry == ANCESTRY_NONE;
}

/* Returns a new reference to the name of the Workload that 'job' should have, or NULL if another
 * job has that name. */
static atom_t
free_name(const struct records *records, const struct job *job)
{
    char *wanted = job->prebuilt_workload ? xstrdup(job->prebuilt_workload)
                                          : job_workload_name(job, records->runtime->config);
    const struct workload_record *record =
        records_find(records, job->meta.namespace, atom_find(wanted));
    bool taken =
        record && (record->owner->job || (record->workload && record->workload->owner.uid));
    atom_t name = taken ? NULL : atom_new(wanted);
    free(wanted);
    return name;
}

static struct job_record *
queue_job(struct pairing *pairing, const struct job *job)
{
    atom_t name = free_name(pairing->records, job);
    struct workload_record *record = pairing_ensure(pairing, job->meta.namespace, name);
    if (!name) {
        table_put(&pairing->unpaired_jobs, NULL, job->meta.uid, job);
    }
    atom_unref(name);
    record_join_job(record, job->meta.uid);
    record->queued_at =
        job_arrival_time(job, job_watch_of_kind(pairing->records->cache, job->kind)->store);
    return record->owner;
}

/* 'json' is NULL unless the job itself has changed. */
static void
pair_job(struct pairing *pairing, const struct job *job, const cJSON *json)
{
    bool managed = manages_job(pairing, job);
    struct job_record *owner = records_find_job(pairing->records, job->meta.uid);
    struct workload_record *newest = owner ? job_record_newest(owner) : NULL;
    if (newest && !newest->workload && owner->job &&
        (!newest->name || owner->job->prebuilt_workload != job->prebuilt_workload)) {
        drop_job(newest); /* The job needs a Workload of another name. */
        owner = records_find_job(pairing->records, job->meta.uid);
    }
    if (!owner && managed && job->outcome == JOB_UNFINISHED && !job->meta.deleting) {
        owner = queue_job(pairing, job);
    }
    if (owner) {
        RC_SET(owner->job, job);
        owner->managed = managed;
        owner->gone = false;
        JOB_RECORD_FOR_EACH (record, owner) {
            workload_spec_set_draft(record, json);
            record_wake(record);
        }
    }
}

static void
on_job(void *aux, const struct store_change *change)
{
    struct pairing *pairing = aux;
    if (change->new) {
        pair_job(pairing, change->new, change->json);
        return;
    }
    table_remove(&pairing->unpaired_jobs, NULL, change->meta->uid);
    struct job_record *owner = records_find_job(pairing->records, change->meta->uid);
    if (owner) {
        owner->gone = true;
        JOB_RECORD_FOR_EACH (record, owner) {
            record_wake(record);
        }
    }
}

static void
on_group_job(void *pairing, struct pod_group *group, const struct group_job *job)
{
    if (!job->job) {
        if (group_record(group)) {
            drop_job(group_record(group));
        }
        return;
    }
    struct workload_record *record = pairing_ensure(pairing, group->namespace, group->name);
    if (record->owner->uid) {
        record_join_job(record, NULL);
    }
    RC_SET(record->owner->job, job->job);
    record->owner->group = &group->summary;
    record->owner->managed = job->managed;
    record->owner->gone = false;
    free(record->draft);
    record->draft = job->draft ? json_to_string(job->draft) : NULL;
    if (!record->workload) {
        record->queued_at = job->queued_at;
    }
    record_wake(record);
}

static bool
can_pair(const struct records *records, const struct job *job)
{
    if (job_watches_trace(records->cache, job->meta.namespace, &job->owner) == ANCESTRY_UNSEEN) {
        return false;
    }
    const struct job_record *owner = records_find_job(records, job->meta.uid);
    if (!owner || job_record_newest(owner)->name) {
        return true;
    }
    atom_t name = free_name(records, job);
    bool is_free = name != NULL;
    atom_unref(name);
    return is_free;
}

void
pairing_retry(struct pairing *pairing)
{
    job_vec ready = {0};
    TABLE_FOR_EACH (const struct job, job, &pairing->unpaired_jobs) {
        if (can_pair(pairing->records, job)) {
            VEC_PUSH(&ready, job);
        }
    }
    VEC_FOR_EACH (job, &ready) {
        pair_job(pairing, *job, NULL);
    }
    VEC_DESTROY(&ready);
}

static void
on_namespace(void *aux, const struct store_change *change)
{
    struct pairing *pairing = aux;
    const struct cache *cache = pairing->records->cache;
    if (!namespace_change_toggles_management(cache, change)) {
        return;
    }
    VEC_FOR_EACH (watch, &cache->jobs->kinds) {
        TABLE_FOR_EACH (const struct job, job, &(*watch)->store->objects) {
            if (job->meta.namespace == change->meta->name) {
                pair_job(pairing, job, NULL);
            }
        }
    }
}

static int
compare_creation(const void *a, const void *b)
{
    const struct meta *x = &(*(struct workload_record *const *) a)->owner->job->meta;
    const struct meta *y = &(*(struct workload_record *const *) b)->owner->job->meta;
    return x->created != y->created ? COMPARE(x->created, y->created)
                                    : COMPARE(x->version, y->version);
}

void
pairing_order_listed_jobs(struct pairing *pairing)
{
    VEC(struct workload_record *) listed = {0};
    RECORDS_FOR_EACH (record, pairing->records) {
        if (record->owner->job && !record->workload && !record->queued_at) {
            VEC_PUSH(&listed, record);
        }
    }
    VEC_SORT(&listed, compare_creation);

    /* Creation times are whole seconds.  The end of the second is used, so that these jobs sort
     * after the jobs of that second that an earlier leader saw. */
    usec_t previous = 0;
    VEC_FOR_EACH (record, &listed) {
        usec_t late = (*record)->owner->job->meta.created + USEC_SECOND - USEC_MS;
        usec_t now = clock_stamp();
        (*record)->queued_at = previous = MAX(previous + 1, MIN(late, now));
    }
    VEC_DESTROY(&listed);
}

/* Workloads. */

/* Of two Workloads that name the same job, the one with quota gets the job. */
static void
pair_workload(struct pairing *pairing, struct workload_record *record)
{
    const struct cache *cache = pairing->records->cache;
    const struct owner_ref *named = &record->workload->owner;
    bool is_watched = job_watch_of_owner(cache, named);
    if (!named->uid || named->uid == record->owner->uid ||
        (!is_watched && !record->owner->job && !record->owner->uid)) {
        return;
    }
    const struct job *previous = record->owner->gone ? NULL : rc_ref(record->owner->job);
    drop_job(record);
    if (previous) {
        pair_job(pairing, previous, NULL);
        rc_unref(previous);
    }

    const struct job_record *owner = records_find_job(pairing->records, named->uid);
    struct workload_record *rival = owner ? job_record_newest(owner) : NULL;
    if (!is_watched || (rival && rival->workload &&
                        (rival->workload->admission || !record->workload->admission))) {
        return;
    }
    if (rival) {
        drop_job(rival);
    }
    record_join_job(record, named->uid);
    const struct job *job = job_watches_find_owner(cache, record->namespace, named);
    if (job) {
        pair_job(pairing, job, NULL);
    }
}

static void
update_workload(struct pairing *pairing, struct workload_record *record,
                const struct store_change *change)
{
    if (record->workload_gone) {
        drop_workload(pairing, record);
        if (record->owner->gone) {
            drop_job(record);
        }
    }
    RC_SET(record->workload, change->new);
    late_admission_observe(record, change->old);
    bool has_group = pod_groups_workload_changed(pairing->groups, record, change->json);
    bool names_job = job_watch_of_owner(pairing->records->cache, &record->workload->owner);
    if (has_group && names_job && record->owner->group) {
        drop_job(record);
    }
    if (!has_group || names_job || (record->owner->job && !record->owner->group)) {
        pair_workload(pairing, record);
    }
    assumed_observe(record, change->old);
    evict_if_deactivated(record);
    job_events_checks(record, change->old);
}

static void
on_workload(void *aux, const struct store_change *change)
{
    struct pairing *pairing = aux;
    struct workload_record *record =
        pairing_ensure(pairing, change->meta->namespace, change->meta->name);
    if (change->new) {
        update_workload(pairing, record, change);
    } else {
        record->workload_gone = true;
        pod_groups_workload_changed(pairing->groups, record, NULL);
    }
    record_wake(record);
    counters_workload_changed(pairing->groups->counters, change);
}

void
pairing_init(struct pairing *pairing, struct pod_groups *groups)
{
    const struct cache *cache = groups->records->cache;
    *pairing = (struct pairing){groups->records, .groups = groups};
    groups->job_changed = on_group_job;
    groups->aux = pairing;
    VEC_FOR_EACH (watch, &cache->jobs->kinds) {
        store_subscribe((*watch)->store, on_job, pairing);
    }
    store_subscribe(cache->workloads, on_workload, pairing);
    store_subscribe(cache->namespaces, on_namespace, pairing);
}

void
pairing_destroy(struct pairing *pairing)
{
    RECORDS_FOR_EACH (record, pairing->records) {
        destroy(pairing, record);
    }
    table_destroy(&pairing->unpaired_jobs);
}
