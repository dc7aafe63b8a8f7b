#include "queue_reconciler.h"

#include "control/api/patch.h"
#include "control/api/status_writer.h"
#include "control/provisioning/availability.h"
#include "control/provisioning/provisioning.h"
#include "control/reconcile/pending_reason.h"
#include "pending_list.h"
#include "usage_annotations.h"
#include "usher/model/names.h"

struct queue_reconciler {
    struct records *records;
    struct store *stores[N_QUEUE_KINDS];
    struct table queues[N_QUEUE_KINDS]; /* Each struct queue_record, by namespace and name. */
    struct pending_lists pending_lists;
    struct timer list_timer;
};

/* The state of one object of an enum queue_kind. */
struct queue_record {
    struct status_writer writer;
    struct queue_reconciler *reconciler;
    enum queue_kind kind;
    struct usage_annotations annotations;
    struct pending_list list; /* Only for a ClusterQueue. */
};

static bool
refers_to(const struct meta *user, enum queue_kind kind, atom_t name)
{
    if (kind == KIND_TOPOLOGY) {
        return ((const struct flavor *) user)->topology == name;
    }
    const struct cluster_queue *cluster_queue = (const struct cluster_queue *) user;
    if (kind == KIND_FLAVOR) {
        return cluster_queue_has_flavor(cluster_queue, name);
    }
    return VEC_FIND(&cluster_queue->checks, check, name) != NULL;
}

static bool
is_in_use(const struct queue_record *queue)
{
    const struct queue_reconciler *reconciler = queue->reconciler;
    if (queue->kind == KIND_CLUSTER_QUEUE) {
        struct sched_queue_status status = {0};
        sched_cluster_queue_status(reconciler->records->sched, queue->writer.object->name, &status);
        bool reserving = status.n_reserving > 0;
        sched_queue_status_destroy(&status);
        return reserving;
    }
    enum queue_kind users = queue->kind == KIND_TOPOLOGY ? KIND_FLAVOR : KIND_CLUSTER_QUEUE;
    TABLE_FOR_EACH (const struct meta, user, &reconciler->stores[users]->objects) {
        if (refers_to(user, queue->kind, queue->writer.object->name)) {
            return true;
        }
    }
    return false;
}

static cJSON *
plan_finalizer(const struct queue_record *queue)
{
    const struct meta *object = queue->writer.object;
    if (queue->kind == KIND_COHORT || queue->kind == KIND_LOCAL_QUEUE) {
        return NULL;
    }
    cJSON *patch = NULL;
    bool present = meta_has_finalizer(object, FINALIZER_IN_USE);
    if (object->deleting ? present && !is_in_use(queue) : !present) {
        patch_finalizer(&patch, object, !present);
    }
    return patch;
}

static cJSON *
plan(struct status_writer *writer, bool *of_metadata)
{
    struct queue_record *queue = CONTAINER_OF(writer, struct queue_record, writer);
    struct queue_reconciler *reconciler = queue->reconciler;
    cJSON *patch = plan_finalizer(queue);
    /* After a failure the status gets its turn, even if the annotations are refused for good. */
    if (!patch && writer->retry.failures % 2 == 0) {
        patch = usage_annotations_plan(reconciler->records, queue->kind, writer->object,
                                       &queue->annotations);
    }
    *of_metadata = patch != NULL;
    if (!patch && queue->kind == KIND_CHECK) {
        patch = provisioning_plan_check_status(reconciler->records->provisioning,
                                               (const struct admission_check *) writer->object,
                                               writer->status);
    } else if (!patch) {
        patch = queue_status_plan(reconciler->records->sched, queue->kind, writer->object,
                                  writer->status);
        pending_list_plan(&queue->list, &reconciler->pending_lists, writer->object->name,
                          writer->status, &patch);
    }
    if (!patch && writer->retry.failures % 2) {
        writer->retry.failures++;
        status_writer_schedule(writer);
    }
    return patch;
}

static void
on_queued(struct status_writer *writer)
{
    const struct queue_record *queue = CONTAINER_OF(writer, struct queue_record, writer);
    if (queue->kind == KIND_CLUSTER_QUEUE) {
        pending_reason_refresh_front(queue->reconciler->records, writer->object->name);
    }
}

static void
on_answered(struct status_writer *writer, const struct kube_reply *reply)
{
    struct queue_record *queue = CONTAINER_OF(writer, struct queue_record, writer);
    pending_list_finish(&queue->list, &queue->reconciler->pending_lists, reply);
}

static void
queue_record_destroy(struct queue_record *queue)
{
    status_writer_destroy(&queue->writer);
    usage_annotations_read(&queue->annotations, NULL);
    free(queue);
}

/* A deleted object keeps its finalizer while it is in use, which another's change may have
 * ended. */
static void
enqueue_deleting(struct queue_reconciler *reconciler)
{
    static const enum queue_kind used[] = {KIND_FLAVOR, KIND_TOPOLOGY, KIND_CHECK};
    for (size_t i = 0; i < ARRAY_SIZE(used); i++) {
        TABLE_FOR_EACH (struct queue_record, queue, &reconciler->queues[used[i]]) {
            if (queue->writer.object->deleting) {
                status_writer_schedule(&queue->writer);
            }
        }
    }
}

static void
on_change(void *aux, const struct store_change *change)
{
    static const struct status_writer_ops ops = {plan, on_queued, on_answered};
    struct queue_reconciler *reconciler = aux;
    enum queue_kind kind = 0;
    while (reconciler->stores[kind] != change->store) {
        kind++;
    }
    struct table *queue_records = &reconciler->queues[kind];
    const struct meta *meta = change->meta;
    struct queue_record *queue = table_find(queue_records, meta->namespace, meta->name);
    if (!queue) {
        queue = xmalloc(sizeof *queue);
        *queue = (struct queue_record){.reconciler = reconciler, .kind = kind};
        status_writer_init(&queue->writer, &ops, reconciler->records->cache, change->store);
        table_put(queue_records, meta->namespace, meta->name, queue);
    }
    if (change->new) {
        pending_list_invalidate(&queue->list);
        usage_annotations_read(&queue->annotations, change->json);
        status_writer_observe(&queue->writer, change);
    } else {
        queue_record_destroy(table_remove(queue_records, meta->namespace, meta->name));
    }
    if (change->old && store_change_is_material(change)) {
        enqueue_deleting(reconciler);
    }
}

static void
on_provisioning_config(void *aux, const struct store_change *change UNUSED)
{
    struct queue_reconciler *reconciler = aux;
    TABLE_FOR_EACH (struct queue_record, check, &reconciler->queues[KIND_CHECK]) {
        status_writer_schedule(&check->writer);
    }
}

void
queue_reconciler_enqueue(struct queue_reconciler *reconciler, enum queue_kind kind,
                         atom_t namespace, atom_t name)
{
    struct queue_record *queue = table_find(&reconciler->queues[kind], namespace, name);
    if (queue) {
        status_writer_schedule(&queue->writer);
    }
}

static void
poll_lists(struct timer *timer)
{
    struct queue_reconciler *reconciler = CONTAINER_OF(timer, struct queue_reconciler, list_timer);
    struct runtime *runtime = reconciler->records->runtime;
    TABLE_FOR_EACH (struct queue_record, queue, &reconciler->queues[KIND_CLUSTER_QUEUE]) {
        if (runtime_writes(runtime) && pending_list_poll(&queue->list, &reconciler->pending_lists,
                                                         queue->writer.object->name)) {
            status_writer_schedule(&queue->writer);
        }
    }
    timer_start(runtime->loop, timer, runtime->config->pending_list.interval);
}

void
queue_reconciler_enqueue_all(struct queue_reconciler *reconciler)
{
    struct runtime *runtime = reconciler->records->runtime;
    timer_start(runtime->loop, &reconciler->list_timer, runtime->config->pending_list.interval);
    for (size_t kind = 0; kind < N_QUEUE_KINDS; kind++) {
        TABLE_FOR_EACH (struct queue_record, queue, &reconciler->queues[kind]) {
            status_writer_schedule(&queue->writer);
        }
    }
}

struct queue_reconciler *
queue_reconciler_create(struct records *records, const struct estimates *estimates)
{
    const struct cache *cache = records->cache;
    struct queue_reconciler *reconciler = xmalloc(sizeof *reconciler);
    *reconciler = (struct queue_reconciler){
        .records = records,
        .stores = {cache->cluster_queues, cache->local_queues, cache->cohorts, cache->flavors,
                   cache->topologies, cache->checks},
        .pending_lists = {records, .estimates = estimates},
        .list_timer.fire = poll_lists,
    };
    for (size_t kind = 0; kind < N_QUEUE_KINDS; kind++) {
        store_subscribe(reconciler->stores[kind], on_change, reconciler);
    }
    provisioning_subscribe_configs(records->provisioning, on_provisioning_config, reconciler);
    return reconciler;
}

void
queue_reconciler_destroy(struct queue_reconciler *reconciler)
{
    timer_cancel(reconciler->records->runtime->loop, &reconciler->list_timer);
    for (size_t kind = 0; kind < N_QUEUE_KINDS; kind++) {
        TABLE_DESTROY_WITH(&reconciler->queues[kind], queue_record_destroy);
    }
    free(reconciler);
}
