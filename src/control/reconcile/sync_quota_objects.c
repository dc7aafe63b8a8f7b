#include "sync_quota_objects.h"

#include "control/devices/device_watches.h"

static bool
has_unwritten_admission(const struct workload_record *record, const void *aux UNUSED)
{
    return record->assumed->admission != NULL;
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
enqueue_for_cluster_queue(struct records *records, const struct store_change *change)
{
    const struct cluster_queue *old = change->old, *new = change->new;
    bool edited = !old || !new || store_change_is_material(change) ||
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

void
sync_quota_object_to(struct sched *sched, const struct cache *cache, const struct store *store,
                     const struct meta *meta, const void *object)
{
    atom_t name = meta->name;
    if (store == cache->namespaces) {
        sched_set_namespace(sched, name, object);
    } else if (store == cache->flavors) {
        sched_set_flavor(sched, name, object);
    } else if (store == cache->topologies) {
        sched_set_topology(sched, name, object);
    } else if (store == cache->checks) {
        sched_set_check(sched, name, object);
    } else if (store == cache->cohorts) {
        sched_set_cohort(sched, name, object);
    } else if (store == cache->cluster_queues) {
        sched_set_cluster_queue(sched, name, object);
    } else if (store == cache->local_queues) {
        sched_set_local_queue(sched, meta->namespace, name, object);
    }
}

static bool
needs_nodes(const struct records *records, const struct store *store, const void *object)
{
    const struct flavor *flavor = store == records->cache->flavors ? object : NULL;
    return flavor && (flavor->quota_from_nodes ||
                      (flavor->topology && records->runtime->config->topology_aware));
}

void
sync_quota_object(struct records *records, const struct store *store, const struct meta *meta,
                  const void *object)
{
    /* Every forecast copies the scheduler's nodes, so it has none until a flavor needs them. */
    if (needs_nodes(records, store, object) && !cache_requires(records->cache->nodes)) {
        TABLE_FOR_EACH (const struct node, node, &records->cache->nodes->objects) {
            sched_set_node(records->sched, node->meta.name, node);
        }
        device_watches_share_slices(records->devices);
    }
    sync_quota_object_to(records->sched, records->cache, store, meta, object);
}

void
sync_withdraw_unsent_admissions(struct records *records)
{
    records->quota_epoch++;
    if (!runtime_is_listing(records->runtime)) {
        records_enqueue_if(records, has_unwritten_admission, NULL);
    }
}

static void
on_node(void *aux, const struct store_change *change)
{
    struct records *records = aux;
    if (cache_requires(change->store) &&
        sched_set_node(records->sched, change->meta->name, change->new) && change->old) {
        sync_withdraw_unsent_admissions(records);
    }
}

static void
on_change(void *aux, const struct store_change *change)
{
    struct records *records = aux;
    bool material = store_change_is_material(change);
    sync_quota_object(records, change->store, change->meta, change->new);
    if (needs_nodes(records, change->store, change->new)) {
        cache_require(records->cache->nodes);
    }
    if (change->old && material && change->store != records->cache->namespaces) {
        sync_withdraw_unsent_admissions(records);
    }
    if (change->store == records->cache->cluster_queues) {
        enqueue_for_cluster_queue(records, change);
    } else if (change->store == records->cache->local_queues && material) {
        records_enqueue_if(records, is_in_local_queue, change->meta);
    }
}

void
sync_quota_objects_subscribe(const struct cache *cache, store_callback *callback, void *aux)
{
    store_subscribe(cache->namespaces, callback, aux);
    store_subscribe(cache->flavors, callback, aux);
    store_subscribe(cache->topologies, callback, aux);
    store_subscribe(cache->checks, callback, aux);
    store_subscribe(cache->cohorts, callback, aux);
    store_subscribe(cache->cluster_queues, callback, aux);
    store_subscribe(cache->local_queues, callback, aux);
}

void
sync_quota_objects_start(struct records *records)
{
    sync_quota_objects_subscribe(records->cache, on_change, records);
    store_subscribe(records->cache->nodes, on_node, records);
}
