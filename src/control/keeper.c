#include "keeper.h"

#include "edit.h"
#include "pending.h"
#include "pending_list.h"
#include "queue_status.h"
#include "standing.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"
#include "usher/model/names.h"

/* A short wait lets the starts that caused a change go first, and gathers their effects. */
#define SETTLE_TIME (100 * USEC_MS)
#define MIN_INTERVAL USEC_SECOND
/* While starts wait for a connection.  With twenty queues, statuses would be a fifth of all. */
#define BUSY_INTERVAL (5 * USEC_SECOND)

struct keeper {
    struct control *control;
    enum store_id id;
    const struct meta *object; /* The store keeps it alive. */
    atom_t status;             /* The text of the stored one. */
    struct standing standing;
    struct kube_writer writer;
    struct timer timer;
    usec_t not_before, yields_until; /* Monotonic. */
    unsigned failures;
    bool writing_status;
    struct pending_list list; /* A ClusterQueue's. */
};

static void
schedule(struct keeper *keeper)
{
    if (!timer_is_armed(&keeper->timer) && control_may_write(keeper->control)) {
        usec_t wait = keeper->not_before - clock_monotonic();
        timer_start(keeper->control->loop, &keeper->timer, MAX(wait, SETTLE_TIME));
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
is_in_use(const struct keeper *keeper)
{
    const struct control *control = keeper->control;
    if (keeper->id == STORE_CLUSTER_QUEUES) {
        struct sched_queue_status status = {0};
        sched_cluster_queue_status(control->sched, keeper->object->name, &status);
        bool reserving = status.n_reserving > 0;
        sched_queue_status_destroy(&status);
        return reserving;
    }
    enum store_id users = keeper->id == STORE_TOPOLOGIES ? STORE_FLAVORS : STORE_CLUSTER_QUEUES;
    TABLE_FOR_EACH (const struct meta, user, &control->stores[users].objects) {
        if (refers_to(user, keeper->id, keeper->object->name)) {
            return true;
        }
    }
    return false;
}

static cJSON *
plan_finalizer(const struct keeper *keeper)
{
    const struct meta *object = keeper->object;
    if (keeper->id == STORE_COHORTS || keeper->id == STORE_LOCAL_QUEUES) {
        return NULL;
    }
    cJSON *patch = NULL;
    bool present = meta_has_finalizer(object, FINALIZER_IN_USE);
    if (object->deleting ? present && !is_in_use(keeper) : !present) {
        edit_finalizer(&patch, object, !present);
    }
    return patch;
}

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    struct keeper *keeper = CONTAINER_OF(writer, struct keeper, writer);
    struct control *control = keeper->control;
    if (!control_may_write(control)) {
        return false;
    }
    if (!control->briefed) {
        schedule(keeper);
        return false;
    }
    cJSON *patch = plan_finalizer(keeper);
    /* After a failure the status gets its turn, even if the annotations are refused for good. */
    if (!patch && keeper->failures % 2 == 0) {
        patch = standing_plan(control, keeper->id, keeper->object, &keeper->standing);
    }
    keeper->writing_status = !patch;
    if (!patch) {
        patch = queue_status_plan(control, keeper->id, keeper->object, keeper->status);
        pending_list_plan(&keeper->list, control, keeper->object->name, keeper->status, &patch);
    }
    if (patch) {
        edit_send(patch, &control->stores[keeper->id].type->resource, keeper->object,
                  keeper->writing_status ? "status" : NULL, request);
    }
    if (!patch && keeper->failures % 2) {
        keeper->failures++;
        schedule(keeper);
    }
    return patch != NULL;
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct keeper *keeper = CONTAINER_OF(writer, struct keeper, writer);
    struct store *store = &keeper->control->stores[keeper->id];
    usec_t now = clock_monotonic();
    pending_list_finish(&keeper->list, keeper->control, reply);
    if (reply->outcome == KUBE_OK) {
        keeper->failures = 0;
        keeper->not_before = keeper->writing_status ? now + MIN_INTERVAL : 0;
        keeper->yields_until = keeper->writing_status ? now + BUSY_INTERVAL : 0;
        informer_offer(store->informer, reply->body);
        return;
    }
    keeper->not_before = now + kube_backoff(++keeper->failures, reply);
    LOG_AT(keeper->failures > 2 ? LOG_LEVEL_WARN : LOG_LEVEL_DEBUG, "request failed", "kind",
           store->type->resource.kind, "namespace", keeper->object->namespace, "name",
           keeper->object->name, "error", reply->message);
    schedule(keeper);
}

static void
on_timer(struct timer *timer)
{
    struct keeper *keeper = CONTAINER_OF(timer, struct keeper, timer);
    usec_t now = clock_monotonic();
    bool busy = kube_client_waiting(keeper->control->client, KUBE_URGENT) > 0;
    if (kube_writer_in_flight(&keeper->writer) || now < keeper->not_before ||
        (busy && now < keeper->yields_until)) {
        schedule(keeper);
        return;
    }
    /* Not in the class of the pending reasons, of which there can be very many. */
    kube_writer_queue(keeper->control->client, &keeper->writer, KUBE_CREATE);
    if (keeper->id == STORE_CLUSTER_QUEUES) {
        pending_refresh_front(keeper->control, keeper->object->name);
    }
}

static void
keeper_destroy(struct keeper *keeper)
{
    kube_writer_cancel(keeper->control->client, &keeper->writer);
    timer_cancel(keeper->control->loop, &keeper->timer);
    atom_unref(keeper->status);
    standing_read(&keeper->standing, NULL);
    free(keeper);
}

/* They may have been waiting for the object that just changed to let go of them. */
static void
touch_deleting(struct control *control)
{
    static const enum store_id used[] = {STORE_FLAVORS, STORE_TOPOLOGIES, STORE_CHECKS};
    for (size_t i = 0; i < ARRAY_SIZE(used); i++) {
        TABLE_FOR_EACH (struct keeper, keeper, &control->keepers[used[i]]) {
            if (keeper->object->deleting) {
                schedule(keeper);
            }
        }
    }
}

void
keeper_observe(struct control *control, const struct store_change *change)
{
    static const struct kube_writer_ops ops = {compose, finish};
    enum store_id id = (enum store_id)(change->store - control->stores);
    struct table *keepers = &control->keepers[id];
    const struct meta *meta = change->meta;
    if (!change->old) {
        struct keeper *created = xmalloc(sizeof *created);
        *created = (struct keeper){control, id, .writer.ops = &ops, .timer.fire = on_timer};
        table_put(keepers, meta->namespace, meta->name, created);
    }
    if (change->new) {
        struct keeper *keeper = table_find(keepers, meta->namespace, meta->name);
        char *status = json_to_string(json_get(change->json, "status"));
        keeper->object = meta;
        pending_list_doubt(&keeper->list);
        atom_set(&keeper->status, status);
        free(status);
        standing_read(&keeper->standing, change->json);
        schedule(keeper);
    } else {
        keeper_destroy(table_remove(keepers, meta->namespace, meta->name));
    }
    if (change->old && store_change_is_material(change)) {
        touch_deleting(control);
    }
}

void
keeper_touch(struct control *control, enum store_id id, atom_t namespace, atom_t name)
{
    struct keeper *keeper = table_find(&control->keepers[id], namespace, name);
    if (keeper) {
        schedule(keeper);
    }
}

static void
poll_lists(struct timer *timer)
{
    struct control *control = CONTAINER_OF(timer, struct control, list_timer);
    TABLE_FOR_EACH (struct keeper, keeper, &control->keepers[STORE_CLUSTER_QUEUES]) {
        if (control->active && pending_list_poll(&keeper->list, control, keeper->object->name)) {
            schedule(keeper);
        }
    }
    timer_start(control->loop, timer, control->config->pending_list.interval);
}

void
keepers_touch_all(struct control *control)
{
    control->list_timer.fire = poll_lists;
    timer_start(control->loop, &control->list_timer, control->config->pending_list.interval);
    for (size_t id = 0; id < N_STORES; id++) {
        TABLE_FOR_EACH (struct keeper, keeper, &control->keepers[id]) {
            schedule(keeper);
        }
    }
}

void
keepers_destroy(struct control *control)
{
    timer_cancel(control->loop, &control->list_timer);
    for (size_t id = 0; id < N_STORES; id++) {
        TABLE_FOR_EACH (struct keeper, keeper, &control->keepers[id]) {
            keeper_destroy(keeper);
        }
        table_destroy(&control->keepers[id]);
    }
}
