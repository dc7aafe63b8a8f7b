#include "queue_sync.h"

static bool
has_unwritten_admission(const struct workload_record *record, const void *aux UNUSED)
{
    return record->assumed->admission != NULL;
}

/* Admissions that were decided under the old quota, and are not on their way yet, are redone. */
static void
queue_object_changed(struct records *records, const struct store_change *change)
{
    if (change->old && store_change_is_material(change)) {
        records->quota_epoch++;
        records_enqueue_if(records, has_unwritten_admission, NULL);
    }
}

static void
on_flavor(void *aux, const struct store_change *change)
{
    struct records *records = aux;
    sched_set_flavor(records->sched, change->meta->name, change->new);
    queue_object_changed(records, change);
}

static void
on_topology(void *aux, const struct store_change *change)
{
    struct records *records = aux;
    sched_set_topology(records->sched, change->meta->name, change->new);
    queue_object_changed(records, change);
}

static void
on_check(void *aux, const struct store_change *change)
{
    struct records *records = aux;
    sched_set_check(records->sched, change->meta->name, change->new);
    queue_object_changed(records, change);
}

static void
on_cohort(void *aux, const struct store_change *change)
{
    struct records *records = aux;
    sched_set_cohort(records->sched, change->meta->name, change->new);
    queue_object_changed(records, change);
}

static bool
is_in_cluster_queue(const struct workload_record *record, const void *name)
{
    return record_cluster_queue_name(record) == name;
}

/* Whether the queue does anything to its workloads besides admitting them. */
static bool
acts_on_workloads(const struct cluster_queue *queue)
{
    return queue && (queue->checks.n || queue->stop_policy != STOP_NONE || queue->default_runtime ||
                     queue->max_runtime);
}

static void
on_cluster_queue(void *aux, const struct store_change *change)
{
    struct records *records = aux;
    sched_set_cluster_queue(records->sched, change->meta->name, change->new);
    queue_object_changed(records, change);
    const struct cluster_queue *old = change->old, *new = change->new;
    bool edited = store_change_is_material(change) ||
                  old->default_runtime != new->default_runtime ||
                  old->max_runtime != new->max_runtime;
    if (edited && (acts_on_workloads(old) || acts_on_workloads(new))) {
        records_enqueue_if(records, is_in_cluster_queue, change->meta->name);
    }
}

static bool
is_in_local_queue(const struct workload_record *record, const void *aux)
{
    const struct meta *queue = aux;
    return record->namespace == queue->namespace && record_queue_name(record) == queue->name;
}

static void
on_local_queue(void *aux, const struct store_change *change)
{
    struct records *records = aux;
    sched_set_local_queue(records->sched, change->meta->namespace, change->meta->name, change->new);
    queue_object_changed(records, change);
    if (store_change_is_material(change)) {
        records_enqueue_if(records, is_in_local_queue, change->meta);
    }
}

static void
on_namespace(void *aux, const struct store_change *change)
{
    struct records *records = aux;
    sched_set_namespace(records->sched, change->meta->name, change->new);
}

void
queue_sync_start(struct records *records)
{
    const struct cache *cache = records->cache;
    store_subscribe(cache->namespaces, on_namespace, records);
    store_subscribe(cache->flavors, on_flavor, records);
    store_subscribe(cache->topologies, on_topology, records);
    store_subscribe(cache->checks, on_check, records);
    store_subscribe(cache->cohorts, on_cohort, records);
    store_subscribe(cache->cluster_queues, on_cluster_queue, records);
    store_subscribe(cache->local_queues, on_local_queue, records);
}
