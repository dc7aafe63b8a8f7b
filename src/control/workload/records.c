#include "records.h"

void
records_init(struct records *records, struct cache *cache, struct sched *sched)
{
    *records = (struct records){cache->runtime, cache, .sched = sched};
    list_init(&records->all);
    list_init(&records->work_queue);
}

static void
leave_job(struct workload_record *record)
{
    struct job_record *owner = record->owner;
    list_remove(&record->owner_link);
    if (owner && list_is_empty(&owner->workloads)) {
        if (owner->uid) {
            table_remove(&record->records->jobs, NULL, owner->uid);
        }
        atom_unref(owner->uid);
        rc_unref(owner->job);
        free(owner);
    }
}

void
record_join_job(struct workload_record *record, atom_t uid)
{
    struct job_record *owner = records_find_job(record->records, uid);
    if (owner && owner == record->owner) {
        return;
    }
    if (!owner) {
        owner = xmalloc(sizeof *owner);
        *owner = (struct job_record){.uid = atom_ref(uid)};
        list_init(&owner->workloads);
        if (uid) {
            table_put(&record->records->jobs, NULL, uid, owner);
        }
    }
    leave_job(record);
    record->owner = owner;
    list_append(&owner->workloads, &record->owner_link);
}

static void
on_timer(struct timer *timer)
{
    record_enqueue(CONTAINER_OF(timer, struct workload_record, timer));
}

struct workload_record *
record_alloc(struct records *records, atom_t namespace, atom_t name)
{
    struct workload_record *record = xcalloc(1, sizeof *record);
    record->records = records;
    record->namespace = atom_ref(namespace);
    record->name = atom_ref(name);
    record->timer.fire = on_timer;
    record_join_job(record, NULL);
    list_append(&records->all, &record->link);
    if (name) {
        table_put(&records->by_name, namespace, name, record);
    }
    return record;
}

void
record_free(struct workload_record *record)
{
    kube_writer_cancel(record_runtime(record)->client, &record->writer);
    timer_cancel(record_runtime(record)->loop, &record->timer);
    leave_job(record);
    if (record->name) {
        table_remove(&record->records->by_name, record->namespace, record->name);
    }
    list_remove(&record->link);
    list_remove(&record->work_link);
    rc_unref(record->workload);
    rc_unref(record->basis);
    atom_unref(record->namespace);
    atom_unref(record->name);
    atom_unref(record->refusal);
    free(record->draft);
    free(record);
}

struct workload_record *
records_find(const struct records *records, atom_t namespace, atom_t name)
{
    return table_find(&records->by_name, namespace, name);
}

struct job_record *
records_find_job(const struct records *records, atom_t uid)
{
    return table_find(&records->jobs, NULL, uid);
}

struct workload_record *
job_record_newest(const struct job_record *owner)
{
    return CONTAINER_OF(owner->workloads.prev, struct workload_record, owner_link);
}

struct workload_record *
records_find_ancestor(const struct records *records, atom_t namespace,
                      const struct owner_ref *owner, const struct job **top)
{
    *top = NULL;
    for (int depth = 0; depth < MAX_ANCESTORS && owner->uid; depth++) {
        const struct job_record *found = records_find_job(records, owner->uid);
        struct workload_record *record = found ? job_record_newest(found) : NULL;
        if (record && record->namespace == namespace && (found->managed || record->workload)) {
            return record;
        }
        const struct job *job = job_watches_find_owner(records->cache, namespace, owner);
        if (!job) {
            break;
        }
        *top = job;
        owner = &job->owner;
    }
    return NULL;
}

void
record_enqueue(struct workload_record *record)
{
    if (!list_is_linked(&record->work_link)) {
        list_append(&record->records->work_queue, &record->work_link);
    }
    runtime_wake(record_runtime(record));
}

void
record_wake(struct workload_record *record)
{
    record->retry.due = 0;
    atom_set(&record->refusal, NULL);
    record_enqueue(record);
}

void
records_enqueue_if(struct records *records,
                   bool (*filter)(const struct workload_record *, const void *aux), const void *aux)
{
    if (runtime_is_listing(records->runtime)) {
        return; /* Every record is enqueued when the lists end. */
    }
    RECORDS_FOR_EACH (record, records) {
        if (!filter || filter(record, aux)) {
            record_enqueue(record);
        }
    }
}
