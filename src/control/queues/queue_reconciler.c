#include "queue_reconciler.h"

#include "control/reconcile/pending_reason.h"
#include "pending_list.h"
#include "usage_annotations.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"
#include "usher/model/names.h"

/* A short wait lets the starts that caused a change go first, and gathers their effects. */
#define SETTLE_TIME (100 * USEC_MS)
#define MIN_INTERVAL USEC_SECOND
/* The interval while urgent writes wait.  Twenty queues' statuses would be a fifth of all
 * writes. */
#define BUSY_INTERVAL (5 * USEC_SECOND)

struct queue_reconciler {
    struct records *records;
    struct store *stores[N_QUEUE_KINDS];
    struct table queues[N_QUEUE_KINDS]; /* Each struct queue_record, by namespace and name. */
    struct pending_lists pending_lists;
    struct timer list_timer;
};

/* The state of one object of an enum queue_kind. */
struct queue_record {
    struct queue_reconciler *reconciler;
    struct runtime *runtime;
    enum queue_kind kind;
    const struct meta *object; /* The store keeps it alive. */
    atom_t status;             /* The stored status, as JSON text. */
    struct usage_annotations annotations;
    struct kube_writer writer;
    struct timer timer;
    struct retry retry;  /* Its 'due' also spaces out the writes that succeed. */
    usec_t yields_until; /* Monotonic.  Until then, urgent writes go first. */
    bool writing_status;
    struct pending_list list; /* Only for a ClusterQueue. */
};

static void
schedule(struct queue_record *queue)
{
    if (!timer_is_armed(&queue->timer) && cache_may_write(queue->reconciler->records->cache)) {
        usec_t wait = queue->retry.due - clock_monotonic();
        timer_start(queue->runtime->loop, &queue->timer, MAX(wait, SETTLE_TIME));
    }
}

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
        sched_cluster_queue_status(reconciler->records->sched, queue->object->name, &status);
        bool reserving = status.n_reserving > 0;
        sched_queue_status_destroy(&status);
        return reserving;
    }
    enum queue_kind users = queue->kind == KIND_TOPOLOGY ? KIND_FLAVOR : KIND_CLUSTER_QUEUE;
    TABLE_FOR_EACH (const struct meta, user, &reconciler->stores[users]->objects) {
        if (refers_to(user, queue->kind, queue->object->name)) {
            return true;
        }
    }
    return false;
}

static cJSON *
plan_finalizer(const struct queue_record *queue)
{
    const struct meta *object = queue->object;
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

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    struct queue_record *queue = CONTAINER_OF(writer, struct queue_record, writer);
    struct queue_reconciler *reconciler = queue->reconciler;
    if (!cache_may_write(reconciler->records->cache)) {
        return false;
    }
    cJSON *patch = plan_finalizer(queue);
    /* After a failure the status gets its turn, even if the annotations are refused for good. */
    if (!patch && queue->retry.failures % 2 == 0) {
        patch = usage_annotations_plan(reconciler->records, queue->kind, queue->object,
                                       &queue->annotations);
    }
    queue->writing_status = !patch;
    if (!patch) {
        patch = queue_status_plan(reconciler->records->sched, queue->kind, queue->object,
                                  queue->status);
        pending_list_plan(&queue->list, &reconciler->pending_lists, queue->object->name,
                          queue->status, &patch);
    }
    if (patch) {
        patch_send(patch, &reconciler->stores[queue->kind]->type->resource, queue->object,
                   queue->writing_status ? "status" : NULL, request);
    }
    if (!patch && queue->retry.failures % 2) {
        queue->retry.failures++;
        schedule(queue);
    }
    return patch != NULL;
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct queue_record *queue = CONTAINER_OF(writer, struct queue_record, writer);
    struct store *store = queue->reconciler->stores[queue->kind];
    usec_t now = clock_monotonic();
    pending_list_finish(&queue->list, &queue->reconciler->pending_lists, reply);
    if (reply->outcome == KUBE_OK) {
        queue->retry.failures = 0;
        queue->retry.due = queue->writing_status ? now + MIN_INTERVAL : 0;
        queue->yields_until = queue->writing_status ? now + BUSY_INTERVAL : 0;
        informer_offer(store->informer, reply->body);
        return;
    }
    kube_retry_later(&queue->retry, reply);
    LOG_AT(queue->retry.failures > 2 ? LOG_LEVEL_WARN : LOG_LEVEL_DEBUG, "request failed", "kind",
           store->type->resource.kind, "namespace", queue->object->namespace, "name",
           queue->object->name, "error", reply->message);
    schedule(queue);
}

static void
on_timer(struct timer *timer)
{
    struct queue_record *queue = CONTAINER_OF(timer, struct queue_record, timer);
    usec_t now = clock_monotonic();
    bool busy = kube_client_waiting(queue->runtime->client, KUBE_URGENT) > 0;
    if (kube_writer_in_flight(&queue->writer) || now < queue->retry.due ||
        (busy && now < queue->yields_until)) {
        schedule(queue);
        return;
    }
    /* Not KUBE_STATUS, where this write could wait behind very many pending reasons. */
    kube_writer_queue(queue->runtime->client, &queue->writer, KUBE_CREATE);
    if (queue->kind == KIND_CLUSTER_QUEUE) {
        pending_reason_refresh_front(queue->reconciler->records, queue->object->name);
    }
}

static void
queue_record_destroy(struct queue_record *queue)
{
    kube_writer_cancel(queue->runtime->client, &queue->writer);
    timer_cancel(queue->runtime->loop, &queue->timer);
    atom_unref(queue->status);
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
            if (queue->object->deleting) {
                schedule(queue);
            }
        }
    }
}

static void
on_change(void *aux, const struct store_change *change)
{
    static const struct kube_writer_ops ops = {compose, finish};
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
        *queue = (struct queue_record){reconciler, reconciler->records->runtime, kind,
                                       .writer.ops = &ops, .timer.fire = on_timer};
        table_put(queue_records, meta->namespace, meta->name, queue);
    }
    if (change->new) {
        char *status = json_to_string(json_get(change->json, "status"));
        queue->object = meta;
        pending_list_invalidate(&queue->list);
        atom_set(&queue->status, status);
        free(status);
        usage_annotations_read(&queue->annotations, change->json);
        schedule(queue);
    } else {
        queue_record_destroy(table_remove(queue_records, meta->namespace, meta->name));
    }
    if (change->old && store_change_is_material(change)) {
        enqueue_deleting(reconciler);
    }
}

void
queue_reconciler_enqueue(struct queue_reconciler *reconciler, enum queue_kind kind,
                         atom_t namespace, atom_t name)
{
    struct queue_record *queue = table_find(&reconciler->queues[kind], namespace, name);
    if (queue) {
        schedule(queue);
    }
}

static void
poll_lists(struct timer *timer)
{
    struct queue_reconciler *reconciler = CONTAINER_OF(timer, struct queue_reconciler, list_timer);
    struct runtime *runtime = reconciler->records->runtime;
    TABLE_FOR_EACH (struct queue_record, queue, &reconciler->queues[KIND_CLUSTER_QUEUE]) {
        if (runtime_writes(runtime) &&
            pending_list_poll(&queue->list, &reconciler->pending_lists, queue->object->name)) {
            schedule(queue);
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
            schedule(queue);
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
