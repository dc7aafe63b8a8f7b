#include "queue_job.h"

#include "control/workload/child_jobs.h"
#include "usher/base/clock.h"
#include "workload_spec.h"

/* Whether Usher queues the job.  A job whose owner has not been seen is kept for
 * queue_jobs_retry(). */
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
create_records(struct pairing *pairing, const struct job *job)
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

void
queue_job(struct pairing *pairing, const struct job *job, const cJSON *json)
{
    bool managed = manages_job(pairing, job);
    struct job_record *owner = records_find_job(pairing->records, job->meta.uid);
    struct workload_record *newest = owner ? job_record_newest(owner) : NULL;
    if (newest && !newest->workload && owner->job &&
        (!newest->name || owner->job->prebuilt_workload != job->prebuilt_workload)) {
        pairing_drop_job(newest); /* The job needs a Workload of another name. */
        owner = records_find_job(pairing->records, job->meta.uid);
    }
    if (!owner && managed && job->outcome == JOB_UNFINISHED && !job->meta.deleting) {
        owner = create_records(pairing, job);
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
        queue_job(pairing, change->new, change->json);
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
queue_jobs_retry(struct pairing *pairing)
{
    job_vec ready = {0};
    TABLE_FOR_EACH (const struct job, job, &pairing->unpaired_jobs) {
        if (can_pair(pairing->records, job)) {
            VEC_PUSH(&ready, job);
        }
    }
    VEC_FOR_EACH (job, &ready) {
        queue_job(pairing, *job, NULL);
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
                queue_job(pairing, job, NULL);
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
queue_jobs_order_listed(struct pairing *pairing)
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

void
queue_jobs_subscribe(struct pairing *pairing)
{
    const struct cache *cache = pairing->records->cache;
    VEC_FOR_EACH (watch, &cache->jobs->kinds) {
        store_subscribe((*watch)->store, on_job, pairing);
    }
    store_subscribe(cache->namespaces, on_namespace, pairing);
}
