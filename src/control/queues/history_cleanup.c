/* Keeps the labels of the store's ConfigMaps right, and deletes those that are of no more use.
 * Each ConfigMap has its own backoff, so one that refuses delays no other. */
#include <inttypes.h>

#include "control/api/patch.h"
#include "history_state.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

/* How long a part waits for its record, which an earlier leader or a restore may still write. */
#define PART_GRACE USEC_MINUTE

static const struct retry_policy cleanup_policy = {USEC_SECOND, USEC_HOUR, 2, 10};

static bool
is_needed_part(const struct history_store *history, const struct history_map *part, usec_t now)
{
    for (size_t i = 0; i < HISTORY_N_TRACKS; i++) {
        const struct pending_save *save = &history->savers[i].pending;
        if (save->text.length && str_has_prefix(part->meta->name, save->part_prefix)) {
            return true;
        }
    }
    TABLE_FOR_EACH (const struct history_map, map, &history->maps) {
        if (ATOMS_CONTAIN(&map->parts, part->meta->name)) {
            return true;
        }
    }
    return part->text && now < part->meta->created + PART_GRACE;
}

/* Whether another ConfigMap has all that this usable one has. */
static bool
is_replaced(const struct history_store *history, const struct history_map *map)
{
    const struct history_span *saved = &history->savers[map->span.track].saved;
    if (map->span.open && map->span.end < saved->end) {
        return history_is_stored(history, saved);
    }
    return !history_map_is_intact(history, map) && history_is_stored(history, &map->span);
}

static bool
is_useless(const struct history_store *history, const struct history_map *map, usec_t now)
{
    if (map->state == MAP_PART) {
        return !is_needed_part(history, map, now);
    }
    return map->state == MAP_USABLE &&
           (map->span.end <= sched_history_horizon(history->records->sched, map->span.track, now) ||
            is_replaced(history, map));
}

/* An unusable ConfigMap may be somebody else's, so it is not labelled as usage history. */
static const char *
history_label(const struct history_map *map)
{
    return map->state == MAP_PART     ? "part"
           : map->state == MAP_USABLE ? history_track_names[map->span.track]
                                      : map->history_label;
}

static const char *
set_aside_label(const struct history_map *map)
{
    return map->state != MAP_UNUSABLE      ? NULL
           : map->verdict == HISTORY_NEWER ? "newer-version"
                                           : "damaged";
}

static bool
is_mislabelled(const struct history_map *map)
{
    return !str_equal(map->history_label, history_label(map)) ||
           !str_equal(map->set_aside_label, set_aside_label(map));
}

static void
report_unusable(const struct history_store *history, struct history_map *map)
{
    const struct meta *meta = map->meta;
    struct event_subject subject = {&history->store->type->resource, meta->namespace, meta->name,
                                    meta->uid};
    event_emit(history->runtime->events, &subject, EVENT_WARNING, "HistorySetAside",
               "This record of usage history is left out and left alone, because %s", map->problem);
    map->reported = true;
}

static void
compose_change(struct history_store *history, struct history_map *map, struct kube_request *request)
{
    const struct kube_resource *resource = &history->store->type->resource;
    if (history->cleanup.deletes) {
        /* The saver may reuse the name of an open record while this request is on its way. */
        char *version = xasprintf("%" PRIu64, map->meta->version);
        patch_set_string(&request->body, "preconditions", "resourceVersion", version);
        request_delete(resource, map->meta, request);
        free(version);
        return;
    }
    cJSON *patch = NULL;
    patch_set_string(&patch, "metadata.labels", LABEL_HISTORY, history_label(map));
    patch_set_string(&patch, "metadata.labels", LABEL_SET_ASIDE, set_aside_label(map));
    patch_send(patch, resource, map->meta, NULL, request);
    if (map->state == MAP_UNUSABLE && !map->reported) {
        report_unusable(history, map);
    }
}

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    struct history_store *history = CONTAINER_OF(writer, struct history_store, cleanup.writer);
    struct history_cleanup *cleanup = &history->cleanup;
    if (!history_may_write(history)) {
        return false;
    }
    usec_t now = clock_wall();
    TABLE_FOR_EACH (struct history_map, map, &history->maps) {
        cleanup->deletes = is_useless(history, map, now);
        if (map->meta->deleting || !(cleanup->deletes || is_mislabelled(map))) {
            continue;
        }
        usec_t wait = retry_wait(&map->cleanup, clock_monotonic());
        if (wait) {
            timer_start_by(history->runtime->loop, &cleanup->timer, wait);
            continue;
        }
        /* A success counts too, since another controller may undo each change of a label. */
        retry_fail(&map->cleanup, &cleanup_policy, clock_monotonic(), 0);
        atom_set(&cleanup->subject, map->meta->name);
        compose_change(history, map, request);
        return true;
    }
    return false;
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct history_store *history = CONTAINER_OF(writer, struct history_store, cleanup.writer);
    const struct history_cleanup *cleanup = &history->cleanup;
    if (reply->outcome == KUBE_OK && !cleanup->deletes) {
        informer_offer(history->store->informer, reply->body);
    } else if (kube_reply_is_refusal(reply)) {
        LOG_WARN(cleanup->deletes ? "a ConfigMap of usage history cannot be deleted"
                                  : "a ConfigMap of usage history cannot be labelled",
                 "namespace", history->store->type->namespace, "configMap", cleanup->subject,
                 "error", reply->message);
    }
    history_cleanup_wake(history);
}

static void
on_timer(struct timer *timer)
{
    history_cleanup_wake(CONTAINER_OF(timer, struct history_store, cleanup.timer));
}

void
history_cleanup_init(struct history_store *history)
{
    static const struct kube_writer_ops ops = {compose, finish};
    history->cleanup = (struct history_cleanup){.writer.ops = &ops, .timer.fire = on_timer};
}

void
history_cleanup_destroy(struct history_store *history)
{
    kube_writer_cancel(history->runtime->client, &history->cleanup.writer);
    timer_cancel(history->runtime->loop, &history->cleanup.timer);
    atom_unref(history->cleanup.subject);
}

void
history_cleanup_wake(struct history_store *history)
{
    if (!kube_writer_in_flight(&history->cleanup.writer)) {
        kube_writer_queue(history->runtime->client, &history->cleanup.writer, KUBE_CREATE);
    }
}
