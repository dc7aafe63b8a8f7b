/* The archive's writes, one at a time: each track's records in order, then the labels on those that
 * are unusable and the deletion of those that are too old. */
#include "archive_state.h"

#include <inttypes.h>
#include <time.h>

#include "edit.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

/* Leaves room for metadata below the limit of 1 MiB. */
#define PART_SIZE ((size_t) 900 << 10)

static const char *const track_names[HISTORY_N_TRACKS] = {"period", "day"};

/* What is set aside keeps its name, so a record takes the next that is free or its own. */
static char *
record_name(const struct archive *archive, const struct history_span *span)
{
    char when[32] = "open";
    struct tm fields;
    if (!span->open) {
        strftime(when, sizeof when, "%Y%m%d-%H%M%S",
                 gmtime_r(&(time_t){span->start / USEC_SECOND}, &fields));
    }
    char *name = xasprintf("usher-usage-%s-%s", track_names[span->track], when);
    for (unsigned i = 2;; i++) {
        const struct sheet *sheet = table_find(&archive->sheets, NULL, atom_find(name));
        if (!sheet || (sheet->state == SHEET_SOUND && sheet->span.open == span->open)) {
            return name;
        }
        free(name);
        name = xasprintf("usher-usage-%s-%s-%u", track_names[span->track], when, i);
    }
}

/* Parts are named for the content, so that two attempts at a record never mix. */
static void
add_part_name(const struct consignment *consignment, size_t index, struct buf *name)
{
    buf_printf(name, "usher-usage-part-%016" PRIx64 "-%zu",
               hash_string(buf_string(&consignment->text), 0), index);
}

static void
begin_body(const struct consignment *consignment, size_t index, const char *label,
           struct kube_request *request)
{
    char *text = xstrndup(consignment->text.data + index * PART_SIZE,
                          MIN(consignment->text.length - index * PART_SIZE, PART_SIZE));
    edit_set_string(&request->body, "data", "record", text);
    edit_set_string(&request->body, "metadata.labels", LABEL_HISTORY, label);
    free(text);
}

static void
send_new(const struct archive *archive, const char *name, bool immutable,
         struct kube_request *request)
{
    request->verb = KUBE_POST;
    edit_set_string(&request->body, "metadata", "name", name);
    json_add_bool(request->body, "immutable", immutable);
    kube_path(&config_maps, archive->control->config->namespace, NULL, NULL, &request->path);
}

static void
compose_part(const struct archive *archive, struct kube_request *request)
{
    const struct consignment *consignment = &archive->consignment;
    struct buf name = {0};
    add_part_name(consignment, consignment->n_written + 1, &name);
    begin_body(consignment, consignment->n_written + 1, "part", request);
    send_new(archive, buf_string(&name), true, request);
    buf_destroy(&name);
}

static void
compose_record(const struct archive *archive, struct kube_request *request)
{
    const struct consignment *consignment = &archive->consignment;
    const struct history_span *span = &consignment->span;
    char *name = record_name(archive, span);
    const struct sheet *stored =
        span->open ? table_find(&archive->sheets, NULL, atom_find(name)) : NULL;
    struct buf parts = {0};
    for (size_t i = 1; i <= consignment->n_parts; i++) {
        buf_separate(&parts, " ");
        add_part_name(consignment, i, &parts);
    }
    begin_body(consignment, 0, track_names[span->track], request);
    if (parts.length || stored) {
        edit_set_string(&request->body, "data", "parts", parts.data);
    }
    if (stored) {
        cJSON *patch = request->body;
        edit_send(patch, &config_maps, stored->meta, NULL, request);
    } else {
        send_new(archive, name, !span->open, request);
    }
    buf_destroy(&parts);
    free(name);
}

/* Closed records come first, so a track that is stored has no holes. */
static bool
consign(struct archive *archive)
{
    struct consignment *consignment = &archive->consignment;
    for (enum history_track id = 0; id < HISTORY_N_TRACKS && !consignment->text.length; id++) {
        archive->due[id] = archive->due[id] &&
                           sched_history_record(archive->control->sched, id, archive->saved[id],
                                                &consignment->span, &consignment->text);
        if (archive->due[id]) {
            consignment->n_parts = (consignment->text.length - 1) / PART_SIZE;
            consignment->n_written = 0;
        }
    }
    return consignment->text.length;
}

static bool
is_listed_part(const struct archive *archive, atom_t name)
{
    TABLE_FOR_EACH (const struct sheet, sheet, &archive->sheets) {
        VEC_FOR_EACH (part, &sheet->parts) {
            if (*part == name) {
                return true;
            }
        }
    }
    return false;
}

static bool
is_useless(const struct archive *archive, const struct sheet *sheet, usec_t now)
{
    if (sheet->meta->deleting) {
        return false;
    }
    if (sheet->state == SHEET_PART) {
        return !is_listed_part(archive, sheet->meta->name);
    }
    return sheet->state == SHEET_SOUND &&
           sheet->span.end <=
               sched_history_horizon(archive->control->sched, sheet->span.track, now);
}

static bool
compose_upkeep(struct archive *archive, struct kube_request *request)
{
    usec_t now = clock_wall();
    TABLE_FOR_EACH (const struct sheet, sheet, &archive->sheets) {
        if (sheet->state == SHEET_UNUSABLE && !sheet->labelled) {
            cJSON *patch = NULL;
            edit_set_string(&patch, "metadata.labels", LABEL_SET_ASIDE,
                            sheet->verdict == HISTORY_NEWER ? "newer-version" : "damaged");
            edit_send(patch, &config_maps, sheet->meta, NULL, request);
        } else if (is_useless(archive, sheet, now)) {
            edit_delete(&config_maps, sheet->meta, request);
        } else {
            continue;
        }
        atom_set(&archive->subject, sheet->meta->name);
        return true;
    }
    return false;
}

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    struct archive *archive = CONTAINER_OF(writer, struct archive, writer);
    atom_set(&archive->subject, NULL);
    if (!control_may_write(archive->control) || !informer_is_synced(archive->informer)) {
        return false;
    }
    /* What was refused may need the room that expired records take. */
    bool cleaning = archive->failures % 2 && compose_upkeep(archive, request);
    if (!cleaning && consign(archive)) {
        const struct consignment *consignment = &archive->consignment;
        (consignment->n_written < consignment->n_parts ? compose_part : compose_record)(archive,
                                                                                        request);
    } else if (!cleaning && !compose_upkeep(archive, request)) {
        return false;
    }
    archive->verb = request->verb;
    return true;
}

/* Returns whether the write did what it was for.  An immutable object whose name is taken was
 * stored by an earlier attempt, or by an earlier leader. */
static bool
finish_consignment(struct archive *archive, const struct kube_reply *reply)
{
    struct consignment *consignment = &archive->consignment;
    const struct history_span *span = &consignment->span;
    bool is_part = consignment->n_written < consignment->n_parts;
    bool done =
        reply->outcome == KUBE_OK || (reply->outcome == KUBE_CONFLICT && (is_part || !span->open));
    if (done && is_part) {
        consignment->n_written++;
        return true;
    }
    if (done && span->open) {
        archive->due[span->track] = false;
    } else if (done) {
        archive->saved[span->track] = span->end;
    }
    buf_destroy(&consignment->text);
    return done;
}

static bool
finish_upkeep(struct archive *archive, const struct kube_reply *reply)
{
    struct sheet *sheet = table_find(&archive->sheets, NULL, archive->subject);
    if (sheet && (reply->outcome == KUBE_NOT_FOUND ||
                  (reply->outcome == KUBE_OK && archive->verb == KUBE_DELETE))) {
        archive_forget(archive, sheet);
    } else if (sheet && reply->outcome == KUBE_OK && sheet->state == SHEET_UNUSABLE) {
        const struct meta *meta = sheet->meta;
        struct event_subject subject = {&config_maps, meta->namespace, meta->name, meta->uid};
        event_emit(archive->control->events, &subject, EVENT_WARNING, "HistorySetAside",
                   "This record of usage history is left out and left alone, because %s",
                   sheet->problem);
    }
    return reply->outcome == KUBE_OK || reply->outcome == KUBE_NOT_FOUND;
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct archive *archive = CONTAINER_OF(writer, struct archive, writer);
    bool done = (archive->subject ? finish_upkeep : finish_consignment)(archive, reply);
    if (reply->outcome == KUBE_OK && archive->verb != KUBE_DELETE) {
        informer_offer(archive->informer, reply->body);
    }
    if (done) {
        archive->failures = 0;
        archive->warned = false;
        archive_wake(archive);
        return;
    }
    if (++archive->failures > 2 && !archive->warned) {
        archive->warned = true;
        LOG_WARN("usage history cannot be stored, and is kept in memory meanwhile", "namespace",
                 archive->control->config->namespace, "error", reply->message);
    }
    timer_start(archive->control->loop, &archive->retry, kube_backoff(archive->failures, reply));
}

void
archive_wake(struct archive *archive)
{
    if (archive->resumed && !kube_writer_in_flight(&archive->writer) &&
        !timer_is_armed(&archive->retry)) {
        kube_writer_queue(archive->control->client, &archive->writer, KUBE_CREATE);
    }
}

static void
on_retry(struct timer *timer)
{
    archive_wake(CONTAINER_OF(timer, struct archive, retry));
}

void
archive_start_saving(struct archive *archive)
{
    static const struct kube_writer_ops ops = {compose, finish};
    archive->writer.ops = &ops;
    archive->retry.fire = on_retry;
    TABLE_FOR_EACH (const struct sheet, sheet, &archive->sheets) {
        const struct history_span *span = &sheet->span;
        if (sheet->state == SHEET_SOUND) {
            archive->saved[span->track] =
                MAX(archive->saved[span->track], span->open ? span->start : span->end);
        }
    }
}

void
archive_stop_saving(struct archive *archive)
{
    kube_writer_cancel(archive->control->client, &archive->writer);
    timer_cancel(archive->control->loop, &archive->retry);
    buf_destroy(&archive->consignment.text);
    atom_unref(archive->subject);
}

void
archive_after_pass(struct archive *archive, usec_t now)
{
    if (archive && now >= archive->next_save) {
        usec_t interval = archive->control->config->sched.history.interval;
        archive->next_save = now - now % interval + interval;
        archive->due[HISTORY_PERIODS] = archive->due[HISTORY_DAYS] = true;
        archive_wake(archive);
    }
}
