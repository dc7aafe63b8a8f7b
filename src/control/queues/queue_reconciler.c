#include "queue_reconciler.h"

#include "control/api/patch.h"
#include "control/reconcile/pending_reason.h"
#include "pending_list.h"
#include "queue_status.h"
#include "usage_annotations.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"
#include "usher/model/names.h"

/* A short wait lets the starts that caused a change go first, and gathers their effects. */
#define SETTLE_TIME (100 * USEC_MS)
#define MIN_INTERVAL USEC_SECOND
/* While starts wait for a connection.  With twenty queues, statuses would be a fifth of all. */
#define BUSY_INTERVAL (5 * USEC_SECOND)

struct queue_record {
    struct control *control;
    enum store_id id;
    const struct meta *object; /* The store keeps it alive. */
    atom_t status;             /* The text of the stored one. */
    struct usage_annotations annotations;
    struct kube_writer writer;
    struct timer timer;
    usec_t not_before, yields_until; /* Monotonic. */
    unsigned failures;
    bool writing_status;
    struct pending_list list; /* A ClusterQueue's. */
};

static void
schedule(struct queue_record *queue_record)
{
    if (!timer_is_armed(&queue_record->timer) && control_may_write(queue_record->control)) {
        usec_t wait = queue_record->not_before - clock_monotonic();
        timer_start(queue_record->control->loop, &queue_record->timer, MAX(wait, SETTLE_TIME));
    }
}

static bool
refers_to(const struct meta *user, enum store_id id, atom_t name)
{
    if (id == STORE_TOPOLOGIES) {
        return ((const struct flavor *) user)->topology == name;
    }
    const struct cluster_queue *queue = (const struct cluster_queue *) user;
    if (id == STORE_FLAVORS) {
        return cluster_queue_has_flavor(queue, name);
    }
    VEC_FOR_EACH (rule, &queue->checks) {
        if (rule->check == name) {
            return true;
        }
    }
    return false;
}

static bool
is_in_use(const struct queue_record *queue_record)
{
    const struct control *control = queue_record->control;
    if (queue_record->id == STORE_CLUSTER_QUEUES) {
        struct sched_queue_status status = {0};
        sched_cluster_queue_status(control->sched, queue_record->object->name, &status);
        bool reserving = status.n_reserving > 0;
        sched_queue_status_destroy(&status);
        return reserving;
    }
    enum store_id users =
        queue_record->id == STORE_TOPOLOGIES ? STORE_FLAVORS : STORE_CLUSTER_QUEUES;
    TABLE_FOR_EACH (const struct meta, user, &control->stores[users].objects) {
        if (refers_to(user, queue_record->id, queue_record->object->name)) {
            return true;
        }
    }
    return false;
}

static cJSON *
plan_finalizer(const struct queue_record *queue_record)
{
    const struct meta *object = queue_record->object;
    if (queue_record->id == STORE_COHORTS || queue_record->id == STORE_LOCAL_QUEUES) {
        return NULL;
    }
    cJSON *patch = NULL;
    bool present = meta_has_finalizer(object, FINALIZER_IN_USE);
    if (object->deleting ? present && !is_in_use(queue_record) : !present) {
        patch_finalizer(&patch, object, !present);
    }
    return patch;
}

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    struct queue_record *queue_record = CONTAINER_OF(writer, struct queue_record, writer);
    struct control *control = queue_record->control;
    if (!control_may_write(control)) {
        return false;
    }
    if (!control->briefed) {
        schedule(queue_record);
        return false;
    }
    cJSON *patch = plan_finalizer(queue_record);
    /* After a failure the status gets its turn, even if the annotations are refused for good. */
    if (!patch && queue_record->failures % 2 == 0) {
        patch = usage_annotations_plan(control, queue_record->id, queue_record->object,
                                       &queue_record->annotations);
    }
    queue_record->writing_status = !patch;
    if (!patch) {
        patch = queue_status_plan(control, queue_record->id, queue_record->object,
                                  queue_record->status);
        pending_list_plan(&queue_record->list, control, queue_record->object->name,
                          queue_record->status, &patch);
    }
    if (patch) {
        patch_send(patch, &control->stores[queue_record->id].type->resource, queue_record->object,
                   queue_record->writing_status ? "status" : NULL, request);
    }
    if (!patch && queue_record->failures % 2) {
        queue_record->failures++;
        schedule(queue_record);
    }
    return patch != NULL;
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct queue_record *queue_record = CONTAINER_OF(writer, struct queue_record, writer);
    struct store *store = &queue_record->control->stores[queue_record->id];
    usec_t now = clock_monotonic();
    pending_list_finish(&queue_record->list, queue_record->control, reply);
    if (reply->outcome == KUBE_OK) {
        queue_record->failures = 0;
        queue_record->not_before = queue_record->writing_status ? now + MIN_INTERVAL : 0;
        queue_record->yields_until = queue_record->writing_status ? now + BUSY_INTERVAL : 0;
        informer_offer(store->informer, reply->body);
        return;
    }
    queue_record->not_before = now + kube_backoff(++queue_record->failures, reply);
    LOG_AT(queue_record->failures > 2 ? LOG_LEVEL_WARN : LOG_LEVEL_DEBUG, "request failed", "kind",
           store->type->resource.kind, "namespace", queue_record->object->namespace, "name",
           queue_record->object->name, "error", reply->message);
    schedule(queue_record);
}

static void
on_timer(struct timer *timer)
{
    struct queue_record *queue_record = CONTAINER_OF(timer, struct queue_record, timer);
    usec_t now = clock_monotonic();
    bool busy = kube_client_waiting(queue_record->control->client, KUBE_URGENT) > 0;
    if (kube_writer_in_flight(&queue_record->writer) || now < queue_record->not_before ||
        (busy && now < queue_record->yields_until)) {
        schedule(queue_record);
        return;
    }
    /* Not in the class of the pending reasons, of which there can be very many. */
    kube_writer_queue(queue_record->control->client, &queue_record->writer, KUBE_CREATE);
    if (queue_record->id == STORE_CLUSTER_QUEUES) {
        pending_reason_refresh_front(queue_record->control, queue_record->object->name);
    }
}

static void
queue_record_destroy(struct queue_record *queue_record)
{
    kube_writer_cancel(queue_record->control->client, &queue_record->writer);
    timer_cancel(queue_record->control->loop, &queue_record->timer);
    atom_unref(queue_record->status);
    usage_annotations_read(&queue_record->annotations, NULL);
    free(queue_record);
}

/* They may have been waiting for the object that just changed to let go of them. */
static void
touch_deleting(struct control *control)
{
    static const enum store_id used[] = {STORE_FLAVORS, STORE_TOPOLOGIES, STORE_CHECKS};
    for (size_t i = 0; i < ARRAY_SIZE(used); i++) {
        TABLE_FOR_EACH (struct queue_record, queue_record, &control->queue_records[used[i]]) {
            if (queue_record->object->deleting) {
                schedule(queue_record);
            }
        }
    }
}

void
queue_reconciler_observe(struct control *control, const struct store_change *change)
{
    static const struct kube_writer_ops ops = {compose, finish};
    enum store_id id = (enum store_id)(change->store - control->stores);
    struct table *queue_records = &control->queue_records[id];
    const struct meta *meta = change->meta;
    if (!change->old) {
        struct queue_record *created = xmalloc(sizeof *created);
        *created = (struct queue_record){control, id, .writer.ops = &ops, .timer.fire = on_timer};
        table_put(queue_records, meta->namespace, meta->name, created);
    }
    if (change->new) {
        struct queue_record *queue_record = table_find(queue_records, meta->namespace, meta->name);
        char *status = json_to_string(json_get(change->json, "status"));
        queue_record->object = meta;
        pending_list_doubt(&queue_record->list);
        atom_set(&queue_record->status, status);
        free(status);
        usage_annotations_read(&queue_record->annotations, change->json);
        schedule(queue_record);
    } else {
        queue_record_destroy(table_remove(queue_records, meta->namespace, meta->name));
    }
    if (change->old && store_change_is_material(change)) {
        touch_deleting(control);
    }
}

void
queue_reconciler_enqueue(struct control *control, enum store_id id, atom_t namespace, atom_t name)
{
    struct queue_record *queue_record = table_find(&control->queue_records[id], namespace, name);
    if (queue_record) {
        schedule(queue_record);
    }
}

static void
poll_lists(struct timer *timer)
{
    struct control *control = CONTAINER_OF(timer, struct control, list_timer);
    TABLE_FOR_EACH (struct queue_record, queue_record,
                    &control->queue_records[STORE_CLUSTER_QUEUES]) {
        if (control->active &&
            pending_list_poll(&queue_record->list, control, queue_record->object->name)) {
            schedule(queue_record);
        }
    }
    timer_start(control->loop, timer, control->config->pending_list.interval);
}

void
queue_reconciler_enqueue_all(struct control *control)
{
    control->list_timer.fire = poll_lists;
    timer_start(control->loop, &control->list_timer, control->config->pending_list.interval);
    for (size_t id = 0; id < N_STORES; id++) {
        TABLE_FOR_EACH (struct queue_record, queue_record, &control->queue_records[id]) {
            schedule(queue_record);
        }
    }
}

void
queue_reconciler_destroy(struct control *control)
{
    timer_cancel(control->loop, &control->list_timer);
    for (size_t id = 0; id < N_STORES; id++) {
        TABLE_FOR_EACH (struct queue_record, queue_record, &control->queue_records[id]) {
            queue_record_destroy(queue_record);
        }
        table_destroy(&control->queue_records[id]);
    }
}
