#include "status_writer.h"

#include "patch.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

/* A short wait lets the starts that caused a change go first, and gathers their effects. */
#define SETTLE_TIME (100 * USEC_MS)
#define MIN_INTERVAL USEC_SECOND
/* The interval while urgent writes wait.  Twenty queues' statuses would be a fifth of all
 * writes. */
#define BUSY_INTERVAL (5 * USEC_SECOND)

void
status_writer_schedule_by(struct status_writer *writer, usec_t delay)
{
    if (delay != USEC_NEVER && cache_may_write(writer->cache)) {
        usec_t wait = MAX(writer->retry.due - clock_monotonic(), delay);
        timer_start_by(writer->cache->runtime->loop, &writer->timer, MAX(wait, SETTLE_TIME));
    }
}

void
status_writer_schedule(struct status_writer *writer)
{
    status_writer_schedule_by(writer, 0);
}

static bool
compose(struct kube_writer *kube_writer, struct kube_request *request)
{
    struct status_writer *writer = CONTAINER_OF(kube_writer, struct status_writer, request);
    writer->of_metadata = false;
    cJSON *patch =
        cache_may_write(writer->cache) ? writer->ops->plan(writer, &writer->of_metadata) : NULL;
    if (patch) {
        patch_send(patch, &writer->store->type->resource, writer->object,
                   writer->of_metadata ? NULL : "status", request);
    }
    return patch != NULL;
}

static void
finish(struct kube_writer *kube_writer, const struct kube_reply *reply)
{
    struct status_writer *writer = CONTAINER_OF(kube_writer, struct status_writer, request);
    usec_t now = clock_monotonic();
    if (writer->ops->answered) {
        writer->ops->answered(writer, reply);
    }
    if (reply->outcome == KUBE_OK) {
        writer->retry.failures = 0;
        writer->retry.due = writer->of_metadata ? 0 : now + MIN_INTERVAL;
        writer->yields_until = writer->of_metadata ? 0 : now + BUSY_INTERVAL;
        informer_offer(writer->store->informer, reply->body);
        return;
    }
    kube_retry_later(&writer->retry, reply);
    LOG_AT(writer->retry.failures > 2 ? LOG_LEVEL_WARN : LOG_LEVEL_DEBUG, "request failed", "kind",
           writer->store->type->resource.kind, "namespace", writer->object->namespace, "name",
           writer->object->name, "error", reply->message);
    status_writer_schedule(writer);
}

static void
on_timer(struct timer *timer)
{
    struct status_writer *writer = CONTAINER_OF(timer, struct status_writer, timer);
    struct kube_client *client = writer->cache->runtime->client;
    usec_t now = clock_monotonic();
    bool busy = kube_client_waiting(client, KUBE_URGENT) > 0;
    if (kube_writer_in_flight(&writer->request) || now < writer->retry.due ||
        (busy && now < writer->yields_until)) {
        status_writer_schedule(writer);
        return;
    }
    /* Not KUBE_STATUS, where this write could wait behind very many pending reasons. */
    kube_writer_queue(client, &writer->request, KUBE_CREATE);
    if (writer->ops->queued) {
        writer->ops->queued(writer);
    }
}

void
status_writer_observe(struct status_writer *writer, const struct store_change *change)
{
    char *status = json_to_string(json_get(change->json, "status"));
    writer->object = change->meta;
    atom_set(&writer->status, status);
    free(status);
    status_writer_schedule(writer);
}

void
status_writer_init(struct status_writer *writer, const struct status_writer_ops *ops,
                   const struct cache *cache, struct store *store)
{
    static const struct kube_writer_ops request_ops = {compose, finish};
    *writer = (struct status_writer){ops, cache, store, .request.ops = &request_ops,
                                     .timer.fire = on_timer};
}

void
status_writer_destroy(struct status_writer *writer)
{
    kube_writer_cancel(writer->cache->runtime->client, &writer->request);
    timer_cancel(writer->cache->runtime->loop, &writer->timer);
    atom_unref(writer->status);
}
