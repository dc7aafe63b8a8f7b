/* Writes the usage history, one request at a time: each track's records in order, then the labels
 * on unusable records and the deletion of expired ones. */
#include <inttypes.h>
#include <time.h>

#include "control/api/patch.h"
#include "history_state.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

/* Leaves room for metadata below the limit of 1 MiB. */
#define PART_SIZE ((size_t) 900 << 10)

static const char *const track_names[HISTORY_N_TRACKS] = {"period", "day"};

/* A ConfigMap that is set aside keeps its name, so the record then gets a numbered name. */
static char *
record_name(const struct history_store *history, const struct history_span *span)
{
    char when[32] = "open";
    struct tm fields;
    if (!span->open) {
        strftime(when, sizeof when, "%Y%m%d-%H%M%S",
                 gmtime_r(&(time_t){span->start / USEC_SECOND}, &fields));
    }
    char *name = xasprintf("usher-usage-%s-%s", track_names[span->track], when);
    for (unsigned i = 2;; i++) {
        const struct history_map *map = table_find(&history->maps, NULL, atom_find(name));
        if (!map || (map->state == MAP_USABLE && map->span.open == span->open)) {
            return name;
        }
        free(name);
        name = xasprintf("usher-usage-%s-%s-%u", track_names[span->track], when, i);
    }
}

/* Parts are named for the content, so that two attempts at a record never mix. */
static void
add_part_name(const struct pending_save *save, size_t index, struct buf *name)
{
    buf_printf(name, "usher-usage-part-%016" PRIx64 "-%zu", hash_string(buf_string(&save->text), 0),
               index);
}

static void
begin_body(const struct pending_save *save, size_t index, const char *label,
           struct kube_request *request)
{
    char *text = xstrndup(save->text.data + index * PART_SIZE,
                          MIN(save->text.length - index * PART_SIZE, PART_SIZE));
    patch_set_string(&request->body, "data", "record", text);
    patch_set_string(&request->body, "metadata.labels", LABEL_HISTORY, label);
    free(text);
}

static void
send_new(const struct history_store *history, const char *name, bool immutable,
         struct kube_request *request)
{
    request->verb = KUBE_POST;
    patch_set_string(&request->body, "metadata", "name", name);
    json_add_bool(request->body, "immutable", immutable);
    kube_path(&history->type.resource, history->type.namespace, NULL, NULL, &request->path);
}

static void
compose_part(const struct history_store *history, struct kube_request *request)
{
    const struct pending_save *save = &history->pending_save;
    struct buf name = {0};
    add_part_name(save, save->n_written + 1, &name);
    begin_body(save, save->n_written + 1, "part", request);
    send_new(history, buf_string(&name), true, request);
    buf_destroy(&name);
}

static void
compose_record(const struct history_store *history, struct kube_request *request)
{
    const struct pending_save *save = &history->pending_save;
    const struct history_span *span = &save->span;
    char *name = record_name(history, span);
    const struct history_map *stored =
        span->open ? table_find(&history->maps, NULL, atom_find(name)) : NULL;
    struct buf parts = {0};
    for (size_t i = 1; i <= save->n_parts; i++) {
        buf_separate(&parts, " ");
        add_part_name(save, i, &parts);
    }
    begin_body(save, 0, track_names[span->track], request);
    if (parts.length || stored) {
        patch_set_string(&request->body, "data", "parts", parts.data);
    }
    if (stored) {
        patch_send(request->body, &history->type.resource, stored->meta, NULL, request);
    } else {
        send_new(history, name, !span->open, request);
    }
    buf_destroy(&parts);
    free(name);
}

/* Returns whether a record is due to be saved.  Closed records go first, so a track has no
 * holes. */
static bool
prepare_save(struct history_store *history)
{
    struct pending_save *save = &history->pending_save;
    for (enum history_track id = 0; id < HISTORY_N_TRACKS && !save->text.length; id++) {
        history->due[id] =
            history->due[id] && sched_history_record(history->records->sched, id,
                                                     history->saved[id], &save->span, &save->text);
        if (history->due[id]) {
            save->n_parts = (save->text.length - 1) / PART_SIZE;
            save->n_written = 0;
        }
    }
    return save->text.length;
}

static bool
is_listed_part(const struct history_store *history, atom_t name)
{
    TABLE_FOR_EACH (const struct history_map, map, &history->maps) {
        if (ATOMS_CONTAIN(&map->parts, name)) {
            return true;
        }
    }
    return false;
}

static bool
is_useless(const struct history_store *history, const struct history_map *map, usec_t now)
{
    if (map->meta->deleting) {
        return false;
    }
    if (map->state == MAP_PART) {
        return !is_listed_part(history, map->meta->name);
    }
    return map->state == MAP_USABLE &&
           map->span.end <= sched_history_horizon(history->records->sched, map->span.track, now);
}

static bool
compose_cleanup(struct history_store *history, struct kube_request *request)
{
    usec_t now = clock_wall();
    TABLE_FOR_EACH (const struct history_map, map, &history->maps) {
        if (map->state == MAP_UNUSABLE && !map->labelled) {
            cJSON *patch = NULL;
            patch_set_string(&patch, "metadata.labels", LABEL_SET_ASIDE,
                             map->verdict == HISTORY_NEWER ? "newer-version" : "damaged");
            patch_send(patch, &history->type.resource, map->meta, NULL, request);
        } else if (is_useless(history, map, now)) {
            request_delete(&history->type.resource, map->meta, request);
        } else {
            continue;
        }
        atom_set(&history->subject, map->meta->name);
        return true;
    }
    return false;
}

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    struct history_store *history = CONTAINER_OF(writer, struct history_store, writer);
    atom_set(&history->subject, NULL);
    if (!cache_may_write(history->records->cache) || store_is_listing(&history->store)) {
        return false;
    }
    /* Every other try after a failure cleans up first, since expired records may fill a quota. */
    bool cleaning = history->retry.failures % 2 && compose_cleanup(history, request);
    if (!cleaning && prepare_save(history)) {
        bool is_part = history->pending_save.n_written < history->pending_save.n_parts;
        (is_part ? compose_part : compose_record)(history, request);
    } else if (!cleaning && !compose_cleanup(history, request)) {
        return false;
    }
    history->verb = request->verb;
    return true;
}

/* Returns whether the write succeeded.  A conflict counts as success for an immutable ConfigMap,
 * because an earlier attempt or an earlier leader has then stored it. */
static bool
finish_save(struct history_store *history, const struct kube_reply *reply)
{
    struct pending_save *save = &history->pending_save;
    const struct history_span *span = &save->span;
    bool is_part = save->n_written < save->n_parts;
    bool done =
        reply->outcome == KUBE_OK || (reply->outcome == KUBE_CONFLICT && (is_part || !span->open));
    if (done && is_part) {
        save->n_written++;
        return true;
    }
    if (done && span->open) {
        history->due[span->track] = false;
    } else if (done) {
        history->saved[span->track] = span->end;
    }
    buf_destroy(&save->text);
    return done;
}

static bool
finish_cleanup(struct history_store *history, const struct kube_reply *reply)
{
    struct history_map *map = table_find(&history->maps, NULL, history->subject);
    if (reply->outcome == KUBE_NOT_FOUND ||
        (reply->outcome == KUBE_OK && history->verb == KUBE_DELETE)) {
        history_store_forget(history, map);
    } else if (map && reply->outcome == KUBE_OK && map->state == MAP_UNUSABLE) {
        const struct meta *meta = map->meta;
        struct event_subject subject = {&history->type.resource, meta->namespace, meta->name,
                                        meta->uid};
        event_emit(history->runtime->events, &subject, EVENT_WARNING, "HistorySetAside",
                   "This record of usage history is left out and left alone, because %s",
                   map->problem);
    }
    return reply->outcome == KUBE_OK || reply->outcome == KUBE_NOT_FOUND;
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct history_store *history = CONTAINER_OF(writer, struct history_store, writer);
    bool done = (history->subject ? finish_cleanup : finish_save)(history, reply);
    if (reply->outcome == KUBE_OK && history->verb != KUBE_DELETE) {
        informer_offer(history->store.informer, reply->body);
    }
    if (done) {
        retry_reset(&history->retry);
        history->warned = false;
        history_store_wake(history);
        return;
    }
    usec_t delay = kube_retry_later(&history->retry, reply);
    if (history->retry.failures > 2 && !history->warned) {
        history->warned = true;
        LOG_WARN("usage history cannot be stored, and is kept in memory meanwhile", "namespace",
                 history->type.namespace, "error", reply->message);
    }
    timer_start(history->runtime->loop, &history->timer, delay);
}

void
history_store_wake(struct history_store *history)
{
    if (history->resumed && !kube_writer_in_flight(&history->writer) &&
        !timer_is_armed(&history->timer)) {
        kube_writer_queue(history->runtime->client, &history->writer, KUBE_CREATE);
    }
}

static void
on_retry(struct timer *timer)
{
    history_store_wake(CONTAINER_OF(timer, struct history_store, timer));
}

void
history_store_start_saving(struct history_store *history)
{
    static const struct kube_writer_ops ops = {compose, finish};
    history->writer.ops = &ops;
    history->timer.fire = on_retry;
    TABLE_FOR_EACH (const struct history_map, map, &history->maps) {
        const struct history_span *span = &map->span;
        if (map->state == MAP_USABLE) {
            history->saved[span->track] =
                MAX(history->saved[span->track], span->open ? span->start : span->end);
        }
    }
}

void
history_store_stop_saving(struct history_store *history)
{
    kube_writer_cancel(history->runtime->client, &history->writer);
    timer_cancel(history->runtime->loop, &history->timer);
    buf_destroy(&history->pending_save.text);
    atom_unref(history->subject);
}

void
history_store_after_pass(struct history_store *history, usec_t now)
{
    if (history && now >= history->next_save) {
        usec_t interval = history->runtime->config->sched.history.interval;
        history->next_save = now - now % interval + interval;
        history->due[HISTORY_PERIODS] = history->due[HISTORY_DAYS] = true;
        history_store_wake(history);
    }
}
