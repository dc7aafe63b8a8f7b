#include "stream.h"

#include <stdlib.h>
#include <string.h>

#include "usher/base/log.h"

/* The 'line' buffer is freed after an event that has grown it past this size. */
#define KEPT_CAPACITY ((size_t) 32 << 10)

static void
set_continue_token(struct stream *stream, const char *token)
{
    free(stream->continue_token);
    stream->continue_token = str_copy_nonempty(token);
}

void
stream_end_reply(struct stream *stream)
{
    list_splitter_reset(&stream->splitter);
    buf_destroy(&stream->line);
}

void
stream_destroy(struct stream *stream)
{
    stream_end_reply(stream);
    early_replies_clear(&stream->early_replies);
    set_continue_token(stream, NULL);
}

void
stream_invalidate(struct stream *stream)
{
    stream->state = STREAM_STALE;
}

/* A list that begins now includes every early reply so far.  Its version replaces the cursor even
 * if it is lower, as after etcd has been restored. */
void
stream_begin_list(struct stream *stream)
{
    early_replies_clear(&stream->early_replies);
    set_continue_token(stream, NULL);
    stream->cursor = 0;
    stream->state = STREAM_LISTING;
    stream->ops->listing(stream->aux);
}

static struct slice
slice_of(struct buf *text)
{
    return (struct slice){text->data, text->data ? text->data + text->length : NULL};
}

static char *
unquoted(struct slice value)
{
    size_t size = (size_t) (value.end - value.start);
    return size >= 2 ? xstrndup(value.start + 1, MIN(size - 2, 256)) : NULL;
}

static void
log_undecodable(const struct stream *stream, const struct scanned_meta *meta, const char *error)
{
    char *namespace = unquoted(meta->namespace), *name = unquoted(meta->name);
    LOG_ERROR("skipping an object that cannot be decoded", "kind", stream->kind, "namespace",
              namespace, "name", name, "error", error);
    free(namespace);
    free(name);
}

static void
take_item(struct stream *stream)
{
    struct buf *text = &stream->splitter.item;
    struct scanned_meta meta = scan_metadata(slice_of(text));
    if (stream->splitter.overflowed) {
        log_undecodable(stream, &meta, "it is larger than 16 MiB");
        return;
    }
    char *error = NULL;
    cJSON *object = json_parse(text->data, text->length, &error);
    if (object) {
        stream->ops->changed(stream->aux, object);
    } else {
        log_undecodable(stream, &meta, error);
    }
    json_free(object);
    free(error);
}

void
stream_list_bytes(struct stream *stream, const char *bytes, size_t size)
{
    const char *end = bytes + size;
    while (stream->state == STREAM_LISTING && list_splitter_next(&stream->splitter, &bytes, end)) {
        take_item(stream);
    }
}

void
stream_envelope_bytes(struct stream *stream, const char *bytes, size_t size)
{
    for (const char *end = bytes + size; bytes < end;) {
        list_splitter_next(&stream->splitter, &bytes, end);
    }
}

static cJSON *
parse_envelope(const struct stream *stream)
{
    return json_parse(stream->splitter.envelope.data, stream->splitter.envelope.length, NULL);
}

uint64_t
stream_envelope_version(const struct stream *stream)
{
    cJSON *envelope = parse_envelope(stream);
    uint64_t version = kube_version(envelope);
    json_free(envelope);
    return version;
}

bool
stream_end_page(struct stream *stream)
{
    cJSON *envelope = parse_envelope(stream);
    uint64_t version = kube_version(envelope);
    if (version) {
        stream->cursor = version;
        set_continue_token(stream, json_string(envelope, "metadata.continue"));
    }
    json_free(envelope);
    return version != 0;
}

void
stream_end_list(struct stream *stream)
{
    early_replies_expire(&stream->early_replies, stream->cursor);
    /* Loop, because a callback may call stream_offer() and so hold another object. */
    for (bool more = true; more && stream->state == STREAM_LISTING;) {
        cJSON *held = json_new_array();
        early_replies_release(&stream->early_replies, held);
        JSON_FOR_EACH (object, held) {
            stream->ops->changed(stream->aux, object);
        }
        more = json_first(held);
        json_free(held);
    }
    if (stream->state == STREAM_LISTING) {
        stream->state = STREAM_SYNCED;
        stream->ops->listed(stream->aux);
    }
}

bool
stream_offer(struct stream *stream, const cJSON *object)
{
    bool synced = stream->state == STREAM_SYNCED;
    if (stream->state == STREAM_STALE || kube_version(object) <= stream->cursor ||
        !early_replies_add(&stream->early_replies, object, !synced) || !synced) {
        return false;
    }
    stream->ops->changed(stream->aux, object);
    return true;
}

static cJSON *
events_lost(const char *message)
{
    cJSON *status = json_new_object();
    json_add_int(status, "code", 410);
    json_add_string(status, "message", message);
    return status;
}

static cJSON *
read_error(const struct buf *line)
{
    cJSON *event = json_parse(line->data, line->length, NULL);
    cJSON *status = json_copy(json_get(event, "object"));
    json_free(event);
    return status ? status : events_lost("an error event cannot be decoded");
}

/* An undecodable object is skipped and the watch goes on, since a list would fail on it too. */
static void
take_change(struct stream *stream, const struct scanned_meta *meta, bool deleted)
{
    char *error = NULL;
    cJSON *event = json_parse(stream->line.data, stream->line.length, &error);
    if (event) {
        (deleted ? stream->ops->deleted : stream->ops->changed)(stream->aux,
                                                                json_get(event, "object"));
    } else {
        log_undecodable(stream, meta, error);
        cJSON *metadata = deleted ? scan_parse(meta->whole) : NULL;
        if (metadata) {
            event = json_new_object();
            json_add(event, "metadata", metadata);
            stream->ops->deleted(stream->aux, event);
        }
    }
    json_free(event);
    free(error);
}

static cJSON *
take_event(struct stream *stream)
{
    struct slice line = slice_of(&stream->line), type = scan_find(line, "type");
    if (scan_is(type, "ERROR")) {
        return read_error(&stream->line);
    }
    bool deleted = scan_is(type, "DELETED"), bookmark = scan_is(type, "BOOKMARK");
    bool known = deleted || bookmark || scan_is(type, "MODIFIED") || scan_is(type, "ADDED");
    struct scanned_meta meta = scan_metadata(scan_find(line, "object"));
    if (!known || !meta.version) {
        return events_lost("the watch sent something that is not an event");
    }
    if (meta.version < stream->cursor) {
        return bookmark ? NULL : events_lost("resource versions went backwards");
    }
    stream->cursor = meta.version;
    if (bookmark) {
        early_replies_expire(&stream->early_replies, stream->cursor);
    } else if (!early_replies_supersede(&stream->early_replies, &meta, deleted)) {
        take_change(stream, &meta, deleted);
    }
    return NULL;
}

cJSON *
stream_watch_bytes(struct stream *stream, const char *bytes, size_t size)
{
    cJSON *status = NULL;
    for (const char *end = bytes + size;
         bytes < end && !status && stream->state == STREAM_SYNCED;) {
        const char *newline = memchr(bytes, '\n', (size_t) (end - bytes));
        size_t length = (size_t) ((newline ? newline : end) - bytes);
        if (stream->line.length + length > SCAN_MAX_SIZE) {
            return events_lost("a watch event is larger than 16 MiB");
        }
        buf_add(&stream->line, bytes, length);
        if (!newline) {
            break;
        }
        bytes = newline + 1;
        if (strspn(stream->line.data, " \t\r") < stream->line.length) {
            status = take_event(stream);
        }
        buf_truncate(&stream->line, 0);
        if (stream->line.capacity > KEPT_CAPACITY) {
            buf_destroy(&stream->line);
        }
    }
    return status;
}
