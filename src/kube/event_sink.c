#include "usher/kube/event_sink.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rate_limiter.h"
#include "usher/base/atom.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

#define MAX_QUEUED 2048
#define N_SENDERS 4
#define MAX_ATTEMPTS 4
#define ROUTINE_RATE 10
#define ROUTINE_BURST 200
#define REPEAT_WINDOW USEC_MINUTE
#define N_RECENT 1024
#define MAX_NOTE_SIZE 1024
#define MAX_NAME_PREFIX 230 /* Leaves room for the suffix within 253. */

struct queued_event {
    struct list link;
    enum event_level level;
    unsigned attempts;
    usec_t time; /* Unique, so it also makes the event's name unique. */
    atom_t api_version, kind, namespace, name, uid, reason, note;
};

struct event_sender {
    struct kube_writer writer;
    struct timer retry;
    struct event_sink *sink;
    struct queued_event *event; /* The event in flight or awaiting a retry, or NULL. */
};

struct recent_event {
    uint64_t hash;
    usec_t until;
};

struct event_sink {
    struct kube_client *client;
    char instance[128];
    struct list queue;
    size_t n_queued;
    uint64_t n_shed[2]; /* Indexed by is_routine(). */
    struct token_bucket routine_bucket;
    struct event_sender senders[N_SENDERS];
    struct recent_event recent[N_RECENT]; /* A cache: a collision only lets a repeat through. */
};

static const struct retry_policy resend_policy = {100 * USEC_MS, 1600 * USEC_MS, .factor = 4,
                                                  .jitter_percent = 25};
static const struct kube_resource events = {"events.k8s.io", "v1", "events", "Event"};

static bool
is_routine(enum event_level level)
{
    return level == EVENT_ROUTINE || level == EVENT_ROUTINE_WARNING;
}

static bool
is_warning(enum event_level level)
{
    return level == EVENT_WARNING || level == EVENT_ROUTINE_WARNING;
}

static void
free_event(struct queued_event *event)
{
    if (event) {
        atom_t atoms[] = {event->api_version, event->kind,   event->namespace, event->name,
                          event->uid,         event->reason, event->note};
        for (size_t i = 0; i < ARRAY_SIZE(atoms); i++) {
            atom_unref(atoms[i]);
        }
        free(event);
    }
}

static void
drop(struct event_sink *sink, struct queued_event *event)
{
    list_remove(&event->link);
    sink->n_queued--;
    free_event(event);
}

static void
add_name(cJSON *metadata, const struct queued_event *event)
{
    size_t length = strnlen(event->name, MAX_NAME_PREFIX);
    while (length && strchr("-.", event->name[length - 1])) {
        length--;
    }
    json_adopt_string(
        metadata, "name",
        xasprintf("%.*s.%" PRIx64, (int) length, event->name, (uint64_t) event->time * 1000));
}

static cJSON *
encode(const struct event_sink *sink, const struct queued_event *event)
{
    cJSON *json = json_new_object();
    json_add_string(json, "apiVersion", "events.k8s.io/v1");
    json_add_string(json, "kind", events.kind);
    add_name(json_add_object(json, "metadata"), event);
    json_add_string(json, "eventTime", usec_format_micro(event->time).text);
    json_add_string(json, "reportingController", "usher");
    json_add_string(json, "reportingInstance", sink->instance);
    json_add_string(json, "type", is_warning(event->level) ? "Warning" : "Normal");
    json_add_string(json, "action", event->reason);
    json_add_string(json, "reason", event->reason);
    json_add_string(json, "note", event->note);

    cJSON *regarding = json_add_object(json, "regarding");
    json_add_string(regarding, "apiVersion", event->api_version);
    json_add_string(regarding, "kind", event->kind);
    json_add_string(regarding, "namespace", event->namespace);
    json_add_string(regarding, "name", event->name);
    json_add_string(regarding, "uid", event->uid);
    return json;
}

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    struct event_sender *sender = CONTAINER_OF(writer, struct event_sender, writer);
    struct event_sink *sink = sender->sink;
    if (!sender->event) {
        struct list *link = list_pop(&sink->queue);
        if (!link) {
            return false;
        }
        sink->n_queued--;
        sender->event = CONTAINER_OF(link, struct queued_event, link);
    }
    request->verb = KUBE_POST;
    kube_path(&events, str_or(sender->event->namespace, "default"), NULL, NULL, &request->path);
    request->body = encode(sink, sender->event);
    return true;
}

static bool
is_namespace_deleted(const struct kube_reply *reply)
{
    return reply->outcome == KUBE_NOT_FOUND || kube_reply_has_cause(reply, "NamespaceTerminating");
}

static void
drop_namespace(struct event_sink *sink, atom_t namespace)
{
    LIST_FOR_EACH (link, &sink->queue) {
        struct queued_event *event = CONTAINER_OF(link, struct queued_event, link);
        if (event->namespace == namespace) {
            drop(sink, event);
        }
    }
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct event_sender *sender = CONTAINER_OF(writer, struct event_sender, writer);
    struct event_sink *sink = sender->sink;
    struct queued_event *event = sender->event;
    /* A retry has the same name, so it gets a conflict and cannot make a duplicate. */
    bool is_retryable = reply->outcome == KUBE_RETRY || reply->outcome == KUBE_UNKNOWN;
    if (is_retryable && ++event->attempts < (is_routine(event->level) ? 2 : MAX_ATTEMPTS)) {
        usec_t delay = retry_delay(&resend_policy, event->attempts, reply->retry_after);
        timer_start(kube_client_loop(sink->client), &sender->retry, delay);
        return;
    }
    if (is_namespace_deleted(reply)) {
        drop_namespace(sink, event->namespace);
    } else if (reply->outcome != KUBE_OK && reply->outcome != KUBE_CONFLICT) {
        LOG_WARN("cannot write an event", "kind", event->kind, "namespace", event->namespace,
                 "name", event->name, "reason", event->reason, "error", reply->message);
    }
    free_event(event);
    sender->event = NULL;
    if (sink->n_queued) {
        kube_writer_queue(sink->client, writer, KUBE_EVENT);
    }
}

static void
retry(struct timer *timer)
{
    struct event_sender *sender = CONTAINER_OF(timer, struct event_sender, retry);
    kube_writer_queue(sender->sink->client, &sender->writer, KUBE_EVENT);
}

/* The cache slot that detects repeats of this event.  An object's Normal events share one slot, so
 * Started after Stopped is no repeat.  Warnings have a slot for each reason. */
static struct recent_event *
find_recent(struct event_sink *sink, const struct event_subject *subject, enum event_level level,
            const char *reason, const char *note, uint64_t *hash)
{
    const char *parts[] = {subject->resource->kind, subject->namespace, subject->name, subject->uid,
                           is_warning(level) ? reason : NULL};
    uint64_t slot_hash = 0;
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        slot_hash = hash_string(str_or(parts[i], ""), slot_hash);
    }
    *hash = hash_string(note, hash_string(reason, slot_hash));
    return &sink->recent[slot_hash % N_RECENT];
}

static bool
has_room(struct event_sink *sink, enum event_level level, usec_t now)
{
    if (is_routine(level)) {
        /* Routine events may fill only a quarter of the queue, which leaves room for the others. */
        return sink->n_queued < MAX_QUEUED / 4 && !token_bucket_wait(&sink->routine_bucket, now);
    }
    if (sink->n_queued >= MAX_QUEUED) {
        LOG_WARN("dropping an event, because too many wait to be written");
        return false;
    }
    return true;
}

static void
enqueue(struct event_sink *sink, const struct event_subject *subject, enum event_level level,
        const char *reason, const char *note)
{
    const struct kube_resource *resource = subject->resource;
    char *api_version =
        xasprintf("%s%s%s", resource->group, *resource->group ? "/" : "", resource->version);
    struct queued_event *event = xmalloc(sizeof *event);
    *event = (struct queued_event){
        .level = level,
        .time = clock_stamp(),
        .api_version = atom_new(api_version),
        .kind = atom_new(resource->kind),
        .namespace = atom_new(str_nonempty(subject->namespace)),
        .name = atom_new(subject->name),
        .uid = atom_new(subject->uid),
        .reason = atom_new(reason),
        .note = atom_new(note),
    };
    free(api_version);
    list_append(&sink->queue, &event->link);
    sink->n_queued++;

    for (struct event_sender *sender = sink->senders; sender < sink->senders + N_SENDERS;
         sender++) {
        if (!sender->event && !list_is_linked(&sender->writer.link)) {
            kube_writer_queue(sink->client, &sender->writer, KUBE_EVENT);
            break;
        }
    }
}

void
event_emit(struct event_sink *sink, const struct event_subject *subject, enum event_level level,
           const char *reason, const char *format, ...)
{
    usec_t now = clock_monotonic();
    if (!has_room(sink, level, now)) {
        sink->n_shed[is_routine(level)]++;
        return;
    }
    char *note = FORMAT_VARARGS(format);
    note[utf8_prefix_length(note, MAX_NOTE_SIZE)] = '\0';

    uint64_t hash;
    struct recent_event *recent = find_recent(sink, subject, level, reason, note, &hash);
    if (recent->hash != hash || now >= recent->until) {
        *recent = (struct recent_event){hash, now + REPEAT_WINDOW};
        if (is_routine(level)) {
            token_bucket_take(&sink->routine_bucket);
        }
        enqueue(sink, subject, level, reason, note);
    }
    free(note);
}

uint64_t
event_sink_n_shed(const struct event_sink *sink, bool routine)
{
    return sink->n_shed[routine];
}

struct event_sink *
event_sink_create(struct kube_client *client)
{
    static const struct kube_writer_ops ops = {compose, finish};
    struct event_sink *sink = xcalloc(1, sizeof *sink);
    sink->client = client;
    if (gethostname(sink->instance, sizeof sink->instance - 1) || !*sink->instance) {
        memcpy(sink->instance, "usher", sizeof "usher");
    }
    list_init(&sink->queue);
    sink->routine_bucket = token_bucket_make(ROUTINE_RATE, ROUTINE_BURST);
    for (int i = 0; i < N_SENDERS; i++) {
        sink->senders[i] =
            (struct event_sender){.writer.ops = &ops, .retry.fire = retry, .sink = sink};
    }
    return sink;
}

void
event_sink_destroy(struct event_sink *sink)
{
    if (sink) {
        for (struct event_sender *sender = sink->senders; sender < sink->senders + N_SENDERS;
             sender++) {
            kube_writer_cancel(sink->client, &sender->writer);
            timer_cancel(kube_client_loop(sink->client), &sender->retry);
            free_event(sender->event);
        }
        LIST_FOR_EACH (link, &sink->queue) {
            drop(sink, CONTAINER_OF(link, struct queued_event, link));
        }
        free(sink);
    }
}
