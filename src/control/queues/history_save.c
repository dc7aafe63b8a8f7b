/* Stores each track's records in order, one request at a time. */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "control/api/patch.h"
#include "history_state.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

/* Leaves room for metadata below the limit of 1 MiB. */
#define PART_SIZE ((size_t) 900 << 10)

/* Bounds the copies of an open record where no ConfigMap at all may be edited or deleted. */
#define MAX_OPEN_RECORDS 10

#define PERSISTENT_FAILURES 3

static bool
is_open_record(const struct history_map *map, enum history_track track)
{
    return map->state == MAP_USABLE && map->span.open && map->span.track == track &&
           !map->meta->deleting;
}

/* The first name that is free, or that has an open record which the pending one can replace. */
static char *
record_name(const struct track_saver *saver)
{
    const struct history_span *span = &saver->pending.span;
    const char *track = history_track_names[span->track];
    char when[32] = "open";
    struct tm fields;
    if (!span->open) {
        strftime(when, sizeof when, "%Y%m%d-%H%M%S",
                 gmtime_r(&(time_t){span->start / USEC_SECOND}, &fields));
    }
    char *name = xasprintf(HISTORY_NAME_PREFIX "%s-%s", track, when);
    for (unsigned i = 2, n_open = 0;; i++) {
        const struct history_map *map = history_map_find(saver->history, name);
        if (!map || (span->open && is_open_record(map, span->track) &&
                     (!map->refuses_edits || ++n_open == MAX_OPEN_RECORDS))) {
            return name;
        }
        free(name);
        name = xasprintf(HISTORY_NAME_PREFIX "%s-%s-%u", track, when, i);
    }
}

/* Each save has its own names for parts, so that two saves never mix. */
static void
rename_parts(struct pending_save *save)
{
    snprintf(save->part_prefix, sizeof save->part_prefix, HISTORY_PART_PREFIX "%016" PRIx64 "-",
             (uint64_t) clock_stamp());
}

static char *
piece_text(const struct pending_save *save, size_t piece)
{
    size_t start = piece * PART_SIZE;
    return xstrndup(save->text.data + start, MIN(save->text.length - start, PART_SIZE));
}

/* The first part that is not stored, or 0 if all are.  Sets '*taken' if its name is not free. */
static size_t
missing_part(const struct track_saver *saver, bool *taken)
{
    const struct pending_save *save = &saver->pending;
    for (size_t i = 1; i <= save->n_parts; i++) {
        char *name = xasprintf("%s%zu", save->part_prefix, i), *text = piece_text(save, i);
        const struct history_map *map = history_map_find(saver->history, name);
        bool stored = map && !map->meta->deleting && str_equal(map->text, text);
        free(text);
        free(name);
        if (!stored) {
            *taken = map;
            return i;
        }
    }
    *taken = false;
    return 0;
}

static void
begin_body(const struct track_saver *saver, const char *label, struct kube_request *request)
{
    char *text = piece_text(&saver->pending, saver->piece);
    patch_set_string(&request->body, "data", "record", text);
    patch_set_string(&request->body, "metadata.labels", LABEL_HISTORY, label);
    free(text);
}

static void
send_new(const struct store_type *type, const char *name, bool immutable,
         struct kube_request *request)
{
    request->verb = KUBE_POST;
    patch_set_string(&request->body, "metadata", "name", name);
    json_add_bool(request->body, "immutable", immutable);
    kube_path(&type->resource, type->namespace, NULL, NULL, &request->path);
}

static void
compose_part(const struct track_saver *saver, struct kube_request *request)
{
    char *name = xasprintf("%s%zu", saver->pending.part_prefix, saver->piece);
    begin_body(saver, "part", request);
    send_new(saver->history->store->type, name, true, request);
    free(name);
}

static void
compose_record(struct track_saver *saver, struct kube_request *request)
{
    const struct store_type *type = saver->history->store->type;
    const struct pending_save *save = &saver->pending;
    char *name = record_name(saver);
    const struct history_map *stored = history_map_find(saver->history, name);
    struct buf parts = {0};
    for (size_t i = 1; i <= save->n_parts; i++) {
        buf_separate(&parts, " ");
        buf_printf(&parts, "%s%zu", save->part_prefix, i);
    }
    begin_body(saver, history_track_names[saver->track], request);
    if (parts.length || stored) {
        patch_set_string(&request->body, "data", "parts", parts.data);
    }
    if (stored) {
        atom_set(&saver->patched, stored->meta->name);
        patch_send(request->body, &type->resource, stored->meta, NULL, request);
    } else {
        send_new(type, name, !save->span.open, request);
    }
    buf_destroy(&parts);
    free(name);
}

/* Makes the oldest record that is not stored the pending one.  Closed records go first, so a track
 * has no holes. */
static bool
begin_save(struct track_saver *saver)
{
    const struct history_store *history = saver->history;
    struct sched *sched = history->records->sched;
    struct pending_save *save = &saver->pending;
    struct history_span *span = &save->span;
    usec_t horizon = sched_history_horizon(sched, saver->track, clock_wall());
    for (usec_t start = 0; sched_history_record(sched, saver->track, start, span, NULL);
         start = span->end) {
        bool wanted = span->open ? saver->due || !history_is_stored(history, &saver->saved)
                                 : span->end > horizon;
        saver->due &= !span->open;
        if (wanted && !history_is_stored(history, span)) {
            sched_history_record(sched, saver->track, start, span, &save->text);
            save->n_parts = (save->text.length - 1) / PART_SIZE;
            rename_parts(save);
            return true;
        }
        if (span->open) {
            saver->saved = wanted ? *span : saver->saved;
            break;
        }
    }
    return false;
}

/* Ends the pending save if its record is stored.  Returns whether none is pending. */
static bool
end_save(struct track_saver *saver)
{
    struct pending_save *save = &saver->pending;
    if (save->text.length && history_is_stored(saver->history, &save->span)) {
        if (save->span.open) {
            saver->saved = save->span;
        }
        buf_destroy(&save->text);
        retry_reset(&saver->retry);
        history_cleanup_wake(saver->history);
    }
    return !save->text.length;
}

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    struct track_saver *saver = CONTAINER_OF(writer, struct track_saver, writer);
    if (!history_may_write(saver->history) || (end_save(saver) && !begin_save(saver))) {
        return false;
    }
    bool taken;
    saver->piece = missing_part(saver, &taken);
    if (taken) {
        rename_parts(&saver->pending);
        saver->piece = 1;
    }
    atom_set(&saver->patched, NULL);
    if (saver->piece) {
        compose_part(saver, request);
    } else {
        compose_record(saver, request);
    }
    return true;
}

/* An open record that cannot be edited goes on under another name.  If that cannot be created
 * either, the old names are tried again, since either refusal may be the one that ends. */
static void
note_refusal(struct track_saver *saver)
{
    TABLE_FOR_EACH (struct history_map, map, &saver->history->maps) {
        if (is_open_record(map, saver->track)) {
            map->refuses_edits =
                saver->patched && (map->refuses_edits || map->meta->name == saver->patched);
        }
    }
}

static void
fail(struct track_saver *saver, const struct kube_reply *reply)
{
    const struct history_store *history = saver->history;
    usec_t delay = kube_retry_later(&saver->retry, reply);
    bool persistent = saver->retry.failures >= PERSISTENT_FAILURES;

    /* An admission webhook that is down shows as a server error. */
    if (kube_reply_is_refusal(reply) || (persistent && reply->status >= 500)) {
        note_refusal(saver);
    }
    if (saver->retry.failures == PERSISTENT_FAILURES) {
        LOG_WARN("usage history cannot be stored, and is kept in memory meanwhile", "namespace",
                 history->store->type->namespace, "track", history_track_names[saver->track],
                 "error", reply->message);
    }
    timer_start(history->runtime->loop, &saver->timer, delay);
}

static void
wake(struct track_saver *saver)
{
    if (!kube_writer_in_flight(&saver->writer) && !timer_is_armed(&saver->timer)) {
        kube_writer_queue(saver->history->runtime->client, &saver->writer, KUBE_CREATE);
    }
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct track_saver *saver = CONTAINER_OF(writer, struct track_saver, writer);
    const struct history_store *history = saver->history;
    if (reply->outcome != KUBE_OK) {
        fail(saver, reply);
        return;
    }
    informer_offer(history->store->informer, reply->body);
    bool taken;
    if (store_is_listing(history->store) || end_save(saver) ||
        missing_part(saver, &taken) != saver->piece) {
        wake(saver);
    } else {
        /* The ConfigMap was changed as it was written, and the next one may be too. */
        kube_writer_cancel(history->runtime->client, writer);
        timer_start(history->runtime->loop, &saver->timer,
                    history->runtime->config->sched.history.interval);
    }
}

static void
on_retry(struct timer *timer)
{
    wake(CONTAINER_OF(timer, struct track_saver, timer));
}

void
history_save_init(struct history_store *history)
{
    static const struct kube_writer_ops ops = {compose, finish};
    for (enum history_track track = 0; track < HISTORY_N_TRACKS; track++) {
        history->savers[track] =
            (struct track_saver){history, track, .writer.ops = &ops, .timer.fire = on_retry};
    }
}

void
history_save_destroy(struct history_store *history)
{
    for (size_t i = 0; i < HISTORY_N_TRACKS; i++) {
        struct track_saver *saver = &history->savers[i];
        kube_writer_cancel(history->runtime->client, &saver->writer);
        timer_cancel(history->runtime->loop, &saver->timer);
        buf_destroy(&saver->pending.text);
        atom_unref(saver->patched);
    }
}

void
history_save_wake(struct history_store *history)
{
    for (size_t i = 0; i < HISTORY_N_TRACKS; i++) {
        wake(&history->savers[i]);
    }
}
