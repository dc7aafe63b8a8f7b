#include "feed.h"

#include <stdlib.h>
#include <string.h>

#include "usher/base/log.h"

/* A buffer that one large object has stretched past this is not kept. */
#define KEPT_CAPACITY ((size_t) 32 << 10)

static void
set_continue_token(struct feed *feed, const char *token)
{
    free(feed->continue_token);
    feed->continue_token = token && *token ? xstrdup(token) : NULL;
}

void
feed_end_reply(struct feed *feed)
{
    splitter_reset(&feed->splitter);
    buf_destroy(&feed->line);
}

void
feed_destroy(struct feed *feed)
{
    feed_end_reply(feed);
    offers_clear(&feed->offers);
    set_continue_token(feed, NULL);
}

void
feed_invalidate(struct feed *feed)
{
    feed->state = FEED_STALE;
}

/* A list that begins now sees all that has been offered.  Its version replaces the cursor even if
 * it is lower, as after etcd has been restored. */
void
feed_begin_list(struct feed *feed)
{
    offers_clear(&feed->offers);
    set_continue_token(feed, NULL);
    feed->cursor = 0;
    feed->state = FEED_LISTING;
    feed->ops->listing(feed->aux);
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
log_undecodable(const struct feed *feed, const struct scanned_meta *meta, const char *error)
{
    char *namespace = unquoted(meta->namespace), *name = unquoted(meta->name);
    LOG_ERROR("skipping an object that cannot be decoded", "kind", feed->kind, "namespace",
              namespace, "name", name, "error", error);
    free(namespace);
    free(name);
}

static void
take_item(struct feed *feed)
{
    struct buf *text = &feed->splitter.item;
    struct scanned_meta meta = scan_metadata(slice_of(text));
    if (feed->splitter.overflowed) {
        log_undecodable(feed, &meta, "it is larger than 16 MiB");
        return;
    }
    char *error = NULL;
    cJSON *object = json_parse(text->data, text->length, &error);
    if (object) {
        feed->ops->changed(feed->aux, object);
    } else {
        log_undecodable(feed, &meta, error);
    }
    json_free(object);
    free(error);
}

void
feed_list_bytes(struct feed *feed, const char *bytes, size_t size)
{
    const char *end = bytes + size;
    while (feed->state == FEED_LISTING && splitter_next(&feed->splitter, &bytes, end)) {
        take_item(feed);
    }
}

void
feed_skim_bytes(struct feed *feed, const char *bytes, size_t size)
{
    for (const char *end = bytes + size; bytes < end;) {
        splitter_next(&feed->splitter, &bytes, end);
    }
}

static cJSON *
parse_envelope(const struct feed *feed)
{
    return json_parse(feed->splitter.envelope.data, feed->splitter.envelope.length, NULL);
}

uint64_t
feed_skimmed_version(const struct feed *feed)
{
    cJSON *envelope = parse_envelope(feed);
    uint64_t version = kube_version(envelope);
    json_free(envelope);
    return version;
}

bool
feed_end_page(struct feed *feed)
{
    cJSON *envelope = parse_envelope(feed);
    uint64_t version = kube_version(envelope);
    if (version) {
        feed->cursor = version;
        set_continue_token(feed, json_string(envelope, "metadata.continue"));
    }
    json_free(envelope);
    return version != 0;
}

void
feed_end_list(struct feed *feed)
{
    offers_expire(&feed->offers, feed->cursor);
    /* A callback may offer more. */
    for (bool more = true; more && feed->state == FEED_LISTING;) {
        cJSON *held = json_new_array();
        offers_release(&feed->offers, held);
        JSON_FOR_EACH (object, held) {
            feed->ops->changed(feed->aux, object);
        }
        more = json_first(held);
        json_free(held);
    }
    if (feed->state == FEED_LISTING) {
        feed->state = FEED_SYNCED;
        feed->ops->listed(feed->aux);
    }
}

bool
feed_offer(struct feed *feed, const cJSON *object)
{
    bool synced = feed->state == FEED_SYNCED;
    if (feed->state == FEED_STALE || kube_version(object) <= feed->cursor ||
        !offers_add(&feed->offers, object, !synced) || !synced) {
        return false;
    }
    feed->ops->changed(feed->aux, object);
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

/* The fault is the object's, and a list would meet it again, so the watch goes on. */
static void
take_change(struct feed *feed, const struct scanned_meta *meta, bool deleted)
{
    char *error = NULL;
    cJSON *event = json_parse(feed->line.data, feed->line.length, &error);
    if (event) {
        (deleted ? feed->ops->deleted : feed->ops->changed)(feed->aux, json_get(event, "object"));
    } else {
        log_undecodable(feed, meta, error);
        cJSON *metadata = deleted ? scan_parse(meta->whole) : NULL;
        if (metadata) {
            event = json_new_object();
            json_add(event, "metadata", metadata);
            feed->ops->deleted(feed->aux, event);
        }
    }
    json_free(event);
    free(error);
}

static cJSON *
take_event(struct feed *feed)
{
    struct slice line = slice_of(&feed->line), type = scan_find(line, "type");
    if (scan_is(type, "ERROR")) {
        return read_error(&feed->line);
    }
    bool deleted = scan_is(type, "DELETED"), bookmark = scan_is(type, "BOOKMARK");
    bool known = deleted || bookmark || scan_is(type, "MODIFIED") || scan_is(type, "ADDED");
    struct scanned_meta meta = scan_metadata(scan_find(line, "object"));
    if (!known || !meta.version) {
        return events_lost("the watch sent something that is not an event");
    }
    if (meta.version < feed->cursor) {
        return bookmark ? NULL : events_lost("resource versions went backwards");
    }
    feed->cursor = meta.version;
    if (bookmark) {
        offers_expire(&feed->offers, feed->cursor);
    } else if (!offers_cover(&feed->offers, &meta, deleted)) {
        take_change(feed, &meta, deleted);
    }
    return NULL;
}

cJSON *
feed_watch_bytes(struct feed *feed, const char *bytes, size_t size)
{
    cJSON *status = NULL;
    for (const char *end = bytes + size; bytes < end && !status && feed->state == FEED_SYNCED;) {
        const char *newline = memchr(bytes, '\n', (size_t) (end - bytes));
        size_t length = (size_t) ((newline ? newline : end) - bytes);
        if (feed->line.length + length > SCAN_MAX_SIZE) {
            return events_lost("a watch event is larger than 16 MiB");
        }
        buf_add(&feed->line, bytes, length);
        if (!newline) {
            break;
        }
        bytes = newline + 1;
        if (strspn(feed->line.data, " \t\r") < feed->line.length) {
            status = take_event(feed);
        }
        buf_truncate(&feed->line, 0);
        if (feed->line.capacity > KEPT_CAPACITY) {
            buf_destroy(&feed->line);
        }
    }
    return status;
}
