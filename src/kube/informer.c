/* Decides which request an informer makes next; stream.c reads the replies.
 *
 * An informer has one request at a time, or waits on its timer to make the one that 'step' names.
 * Only the timer starts a request, so the owner's callbacks may ask for a new list at any point. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client_private.h"
#include "stream.h"
#include "usher/base/atom.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

/* Items are decoded as they arrive, so this bounds the server's memory, not ours. */
#define PAGE_SIZE "1000"
#define LIST_TIMEOUT (70 * USEC_SECOND)
#define MIN_WATCH_TIME USEC_MINUTE
#define MAX_WATCH_TIME (2 * USEC_MINUTE)
#define WATCH_GRACE (10 * USEC_SECOND)
/* A watch that ends sooner than this with nothing to show has failed. */
#define HEALTHY_WATCH_TIME USEC_SECOND
/* A watch that stays silent this long after a write that it must report has stalled. */
#define STALL_TIME (5 * USEC_SECOND)
#define REFUSAL_TIME (100 * USEC_MS)
/* A list counts as failing after LIST_REFUSAL_TIME of errors or LIST_SILENCE_TIME of silence. */
#define LIST_REFUSAL_TIME (3 * USEC_SECOND)
#define LIST_SILENCE_TIME (15 * USEC_SECOND)
#define CRD_POLL_INTERVAL (30 * USEC_SECOND)
/* A starting server can briefly answer 404 for a kind.  Believing that would drop its objects. */
#define NOT_FOUND_THRESHOLD 4

#define METADATA_ONLY "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"

/* The limits are low because the cache is stale until a list or a watch succeeds. */
static const struct retry_policy unreachable_policy = {50 * USEC_MS, 1600 * USEC_MS, .factor = 2,
                                                       .jitter_percent = 25};
static const struct retry_policy error_policy = {50 * USEC_MS, 6400 * USEC_MS, .factor = 2,
                                                 .jitter_percent = 25};

enum step {
    STEP_LIST,      /* The first page. */
    STEP_NEXT_PAGE, /* A later page. */
    STEP_WATCH,
    STEP_CHECK,     /* Reads the server's version: a watch that is ahead gets no error. */
    STEP_AWAIT_CRD, /* Watches for the CRD of an optional kind that is not served. */
    STEP_PROBE,     /* Asks whether that kind is served now. */
};

struct informer {
    struct kube_client *client;
    struct loop *loop;
    struct kube_resource resource;
    char *namespace, *label_selector, *field_selector;
    bool optional;

    struct stream stream;
    struct kube_reader reader;
    enum step step;
    struct timer timer; /* Starts the next request, or detects a stalled watch. */
    bool running;       /* Whether the request of 'step' has been made. */

    bool served;          /* Whether the kind has been listed since it was last missing. */
    bool unreachable;     /* Whether the last failure brought no answer. */
    unsigned failures;    /* Since the last healthy watch. */
    unsigned n_not_found; /* Consecutive 404s. */
    uint64_t watched_from;

    usec_t active_at;   /* When the request started, or last received part of a list. */
    usec_t refused_at;  /* When the list first failed with an answer, or 0. */
    atom_t list_error;  /* The message of the last such failure. */
    atom_t watch_error; /* Set while the server keeps refusing the watch. */
};

static const struct kube_resource crds = {"apiextensions.k8s.io", "v1", "customresourcedefinitions",
                                          "CustomResourceDefinition"};

static void
schedule(struct informer *informer, enum step step, usec_t delay)
{
    kube_reader_cancel(&informer->reader);
    informer->running = false;
    informer->step = step;
    timer_start(informer->loop, &informer->timer, delay);
}

static void
add_collection(struct informer *informer, struct buf *path)
{
    kube_path(&informer->resource, informer->namespace, NULL, NULL, path);
    kube_query(path, "labelSelector", informer->label_selector);
    kube_query(path, "fieldSelector", informer->field_selector);
}

static void
make_watch(struct kube_reader *reader)
{
    usec_t time = retry_jitter(MIN_WATCH_TIME, MAX_WATCH_TIME);
    kube_query(&reader->path, "watch", "true");
    buf_printf(&reader->path, "&timeoutSeconds=%" PRId64, time / USEC_SECOND);
    reader->timeout = time + WATCH_GRACE;
    reader->is_watch = true;
}

static void
describe_request(struct informer *informer, struct kube_reader *reader)
{
    struct buf *path = &reader->path;
    switch (informer->step) {
    case STEP_LIST:
    case STEP_NEXT_PAGE:
        add_collection(informer, path);
        kube_query(path, "limit", PAGE_SIZE);
        kube_query(path, "continue", informer->stream.continue_token);
        break;
    case STEP_WATCH:
        add_collection(informer, path);
        make_watch(reader);
        buf_printf(path, "&allowWatchBookmarks=true&resourceVersion=%" PRIu64,
                   informer->stream.cursor);
        break;
    case STEP_CHECK:
    case STEP_PROBE:
        /* Selecting by name reads one key in etcd.  RBAC may allow only the informer's selector. */
        kube_path(&informer->resource, informer->namespace, NULL, NULL, path);
        kube_query(path, "fieldSelector", str_or(informer->field_selector, "metadata.name=usher"));
        kube_query(path, "limit", "1");
        break;
    case STEP_AWAIT_CRD:
        kube_path(&crds, NULL, NULL, NULL, path);
        kube_query(path, "fieldSelector", "metadata.name=");
        buf_printf(path, "%s.%s", informer->resource.plural, informer->resource.group);
        /* Without a version, a server whose etcd sends no progress reports times out. */
        kube_query(path, "resourceVersion", "0");
        make_watch(reader);
        reader->accept = METADATA_ONLY;
        break;
    }
}

static void
start_request(struct informer *informer)
{
    stream_end_reply(&informer->stream);
    if (informer->step == STEP_LIST) {
        stream_begin_list(&informer->stream);
        if (informer->stream.state != STREAM_LISTING) {
            return;
        }
    }
    struct kube_reader *reader = &informer->reader;
    buf_truncate(&reader->path, 0);
    reader->accept = NULL;
    reader->timeout = LIST_TIMEOUT;
    reader->is_watch = false;
    describe_request(informer, reader);
    informer->running = true;
    informer->active_at = clock_monotonic();
    informer->watched_from = informer->stream.cursor;
    kube_reader_start(informer->client, reader);
}

static void
timer_fired(struct timer *timer)
{
    struct informer *informer = CONTAINER_OF(timer, struct informer, timer);
    if (informer->running) {
        LOG_WARN("the watch has stalled; opening another", "kind", informer->resource.kind);
        schedule(informer, STEP_CHECK, 0);
    } else {
        start_request(informer);
    }
}

static void
relist(struct informer *informer, usec_t delay)
{
    stream_invalidate(&informer->stream);
    schedule(informer, STEP_LIST, delay);
}

/* Counts a failure, and returns how long to wait. */
static usec_t
back_off(struct informer *informer, const struct kube_reply *reply)
{
    bool unreachable = !reply->status;
    if (informer->unreachable && !unreachable) {
        informer->failures = 0; /* The server is coming back. */
    }
    informer->unreachable = unreachable;
    informer->failures++;
    /* A new CRD's watch cache is ready well before the Retry-After of one second.  Waiting that
     * long would deliver that second's jobs in one list, not in their order of arrival. */
    bool warming = reply->status == 429 && strstr(reply->message, "(re)initializing");
    return retry_delay(unreachable ? &unreachable_policy : &error_policy, informer->failures,
                       warming ? 0 : reply->retry_after);
}

/* Watches get cut, versions expire and caches warm up in a healthy cluster, so a single such
 * failure gets no warning.  A lasting failure is logged ever less often. */
static void
log_failure(const struct informer *informer, const struct kube_reply *reply)
{
    unsigned n = informer->failures;
    bool routine = informer->served || informer->step == STEP_PROBE || reply->status == 200 ||
                   reply->status == 410 || reply->status == 429;
    bool loud = n == (routine ? 3 : 1) || n == 16 || n % 64 == 0;
    const char *hint = reply->status == 404 ? "is its CRD installed?" : NULL;
    enum log_level level = !loud ? LOG_LEVEL_DEBUG : hint ? LOG_LEVEL_ERROR : LOG_LEVEL_WARN;
    LOG_AT(level, "cannot follow a kind; will try again", "kind", informer->resource.kind, "error",
           reply->message, "hint", hint);
}

static void
note_list_error(struct informer *informer, const char *error)
{
    atom_set(&informer->list_error, error);
    if (!error || !informer->refused_at) {
        informer->refused_at = error ? clock_monotonic() : 0;
    }
}

static void
optional_kind_not_found(struct informer *informer)
{
    informer->n_not_found++;
    if (informer->served && informer->n_not_found < NOT_FOUND_THRESHOLD) {
        relist(informer, retry_delay(&kube_retry_policy, informer->n_not_found, 0));
    } else if (informer->step == STEP_PROBE) {
        schedule(informer, STEP_AWAIT_CRD, 0);
    } else if (informer->step != STEP_LIST) {
        relist(informer, 0);
    } else {
        if (informer->served) {
            LOG_INFO("a kind is no longer served", "kind", informer->resource.kind);
        }
        note_list_error(informer, NULL);
        informer->served = false;
        informer->n_not_found = 0;
        schedule(informer, STEP_AWAIT_CRD, 0);
        stream_end_list(&informer->stream);
    }
}

static void
fail(struct informer *informer, const struct kube_reply *reply)
{
    if (reply->status == 404 && informer->optional) {
        optional_kind_not_found(informer);
        return;
    }
    usec_t delay = back_off(informer, reply);
    log_failure(informer, reply);
    enum step step = informer->step;
    if (step == STEP_LIST || step == STEP_NEXT_PAGE) {
        /* An API server that has just started answers 429 until its cache of the kind is filled.
         * To go on without the list then would be to admit jobs past their policies. */
        note_list_error(informer, reply->status && reply->status != 429 ? reply->message : NULL);
    } else if (step == STEP_WATCH || step == STEP_CHECK) {
        /* A healthy cluster cuts watches now and then, but never forbids one. */
        bool lasting = reply->status == 403 || (reply->status && informer->failures >= 3);
        atom_set(&informer->watch_error, lasting ? reply->message : NULL);
    }
    if (step == STEP_PROBE) {
        schedule(informer, step, delay);
    } else if (step == STEP_LIST || reply->status == 410 || reply->status == 404 ||
               reply->status == 400 || kube_reply_has_cause(reply, "ResourceVersionTooLarge")) {
        relist(informer, delay);
    } else {
        schedule(informer, step == STEP_NEXT_PAGE ? step : STEP_CHECK, delay);
    }
}

static void
fail_with(struct informer *informer, const char *message)
{
    fail(informer,
         &(struct kube_reply){.outcome = KUBE_UNKNOWN, .status = 200, .message = message});
}

static void
note_healthy_watch(struct informer *informer)
{
    if (informer->failures >= 3) {
        LOG_INFO("following a kind again", "kind", informer->resource.kind);
    }
    informer->failures = 0;
    atom_set(&informer->watch_error, NULL);
}

static bool
has_run_a_while(const struct informer *informer)
{
    return clock_monotonic() - informer->reader.sent_at >= HEALTHY_WATCH_TIME;
}

static void
watch_received(struct informer *informer, const char *bytes, size_t size)
{
    timer_cancel(informer->loop, &informer->timer);
    cJSON *status = stream_watch_bytes(&informer->stream, bytes, size);
    if (!status && informer->stream.cursor > informer->watched_from) {
        note_healthy_watch(informer);
    } else if (status && informer->running) {
        int64_t seconds = json_int32(status, "details.retryAfterSeconds", 0);
        fail(informer, &(struct kube_reply){
                           .outcome = KUBE_UNKNOWN,
                           .status = json_int32(status, "code", 500),
                           .body = status,
                           .message = str_or(json_string(status, "message"), "the watch failed"),
                           .retry_after = MIN(seconds, 60) * USEC_SECOND,
                       });
    }
    json_free(status);
}

static void
received(struct kube_reader *reader, const char *bytes, size_t size)
{
    struct informer *informer = CONTAINER_OF(reader, struct informer, reader);
    switch (informer->step) {
    case STEP_LIST:
    case STEP_NEXT_PAGE:
        informer->active_at = clock_monotonic();
        stream_list_bytes(&informer->stream, bytes, size);
        break;
    case STEP_WATCH:
        watch_received(informer, bytes, size);
        break;
    case STEP_CHECK:
    case STEP_PROBE:
        stream_envelope_bytes(&informer->stream, bytes, size);
        break;
    case STEP_AWAIT_CRD:
        /* The CRD exists.  It may not be established yet, or ever serve our version: then each new
         * watch reports it at once, and the growing delay turns this into slow polling. */
        schedule(informer, STEP_PROBE, retry_delay(&kube_retry_policy, informer->n_not_found, 0));
        break;
    }
}

static void
page_ended(struct informer *informer)
{
    if (!stream_end_page(&informer->stream)) {
        fail_with(informer, "the reply is not a list with a numeric resourceVersion");
    } else if (informer->stream.continue_token) {
        schedule(informer, STEP_NEXT_PAGE, 0);
    } else {
        note_list_error(informer, NULL);
        informer->served = true;
        informer->n_not_found = 0;
        schedule(informer, STEP_WATCH, 0);
        stream_end_list(&informer->stream);
    }
}

static void
check_ended(struct informer *informer)
{
    uint64_t version = stream_envelope_version(&informer->stream);
    if (version >= informer->stream.cursor) {
        schedule(informer, STEP_WATCH, 0);
    } else if (version) {
        LOG_WARN("resource versions went backwards; listing again", "kind",
                 informer->resource.kind);
        relist(informer, 0);
    } else {
        fail_with(informer, "the reply is not a list with a numeric resourceVersion");
    }
}

static void
watch_ended(struct informer *informer, const struct kube_reply *reply)
{
    if (reply->status == 200 && has_run_a_while(informer)) {
        note_healthy_watch(informer);
    }
    if (reply->outcome != KUBE_OK) {
        fail(informer, reply);
    } else if (has_run_a_while(informer) || informer->stream.cursor > informer->watched_from) {
        early_replies_expire(&informer->stream.early_replies, informer->stream.cursor);
        schedule(informer, STEP_WATCH, 0);
    } else {
        fail_with(informer, "the watch ended at once");
    }
}

/* A kind that has no CRD comes with a restart of the API server, which ends this watch. */
static void
crd_watch_ended(struct informer *informer, const struct kube_reply *reply)
{
    if (reply->outcome == KUBE_REFUSED || reply->outcome == KUBE_NOT_FOUND) {
        schedule(informer, STEP_PROBE, retry_jitter(CRD_POLL_INTERVAL / 2, CRD_POLL_INTERVAL));
    } else if (reply->status == 200 && has_run_a_while(informer)) {
        informer->failures = informer->n_not_found = 0;
        schedule(informer, STEP_PROBE, 0);
    } else {
        schedule(informer, STEP_PROBE, back_off(informer, reply));
    }
}

static void
finish(struct kube_reader *reader, const struct kube_reply *reply)
{
    struct informer *informer = CONTAINER_OF(reader, struct informer, reader);
    if (informer->step == STEP_WATCH) {
        watch_ended(informer, reply);
    } else if (informer->step == STEP_AWAIT_CRD) {
        crd_watch_ended(informer, reply);
    } else if (reply->outcome != KUBE_OK) {
        fail(informer, reply);
    } else if (informer->step == STEP_CHECK) {
        check_ended(informer);
    } else if (informer->step == STEP_PROBE) {
        LOG_INFO("a kind is now served", "kind", informer->resource.kind);
        relist(informer, 0);
    } else {
        page_ended(informer);
    }
}

struct informer *
informer_create(struct kube_client *client, const struct informer_options *options,
                const struct informer_ops *ops, void *aux)
{
    const struct kube_resource *resource = options->resource;
    struct informer *informer = xmalloc(sizeof *informer);
    *informer = (struct informer){
        .client = client,
        .loop = kube_client_loop(client),
        .resource = {atom_new(resource->group), atom_new(resource->version),
                     atom_new(resource->plural), atom_new(resource->kind)},
        .namespace = str_copy_nonempty(options->namespace),
        .label_selector = str_copy_nonempty(options->label_selector),
        .field_selector = str_copy_nonempty(options->field_selector),
        .optional = options->optional,
        .stream = {.ops = ops, .aux = aux},
        .reader = {.received = received, .finish = finish},
        .timer.fire = timer_fired,
    };
    informer->stream.kind = informer->resource.kind;
    relist(informer, 0);
    return informer;
}

void
informer_destroy(struct informer *informer)
{
    if (informer) {
        kube_reader_cancel(&informer->reader);
        timer_cancel(informer->loop, &informer->timer);
        buf_destroy(&informer->reader.path);
        stream_destroy(&informer->stream);
        atom_unref(informer->resource.group);
        atom_unref(informer->resource.version);
        atom_unref(informer->resource.plural);
        atom_unref(informer->resource.kind);
        atom_unref(informer->list_error);
        atom_unref(informer->watch_error);
        free(informer->namespace);
        free(informer->label_selector);
        free(informer->field_selector);
        free(informer);
    }
}

bool
informer_is_synced(const struct informer *informer)
{
    return informer->stream.state == STREAM_SYNCED;
}

bool
informer_is_served(const struct informer *informer)
{
    return informer->served;
}

bool
informer_is_watching(const struct informer *informer)
{
    if (!informer->served) {
        return informer_is_synced(informer);
    }
    return informer->step == STEP_WATCH && informer->running &&
           clock_monotonic() - informer->reader.sent_at >= REFUSAL_TIME;
}

uint64_t
informer_version(const struct informer *informer)
{
    return informer_is_synced(informer) ? informer->stream.cursor : 0;
}

const char *
informer_list_error(const struct informer *informer)
{
    usec_t now = clock_monotonic();
    if (informer_is_synced(informer)) {
        return NULL;
    }
    if (informer->refused_at && now - informer->refused_at >= LIST_REFUSAL_TIME) {
        return informer->list_error;
    }
    return informer->running && now - informer->active_at >= LIST_SILENCE_TIME
               ? "the API server does not answer"
               : NULL;
}

const char *
informer_error(const struct informer *informer)
{
    return informer_is_watching(informer)
               ? NULL
               : str_or(informer_list_error(informer), informer->watch_error);
}

void
informer_probe(struct informer *informer)
{
    if (informer->step == STEP_AWAIT_CRD || (informer->step == STEP_PROBE && !informer->running)) {
        schedule(informer, STEP_PROBE, 0);
    }
}

void
informer_relist(struct informer *informer)
{
    relist(informer, 0);
}

void
informer_offer(struct informer *informer, const cJSON *object)
{
    if (stream_offer(&informer->stream, object) && informer->step == STEP_WATCH &&
        !timer_is_armed(&informer->timer)) {
        timer_start(informer->loop, &informer->timer, STALL_TIME);
    }
}
