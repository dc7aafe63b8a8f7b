/* Queues writers and readers, and sends their requests as the rate limiter and the fence allow.
 *
 * A writer is idle, waits in one queue, or has a transfer.  A transfer belongs to the client, and
 * outlives a writer that is cancelled, because its request may still take effect. */
#include <stdio.h>

#include "client_private.h"
#include "rate_limiter.h"
#include "reply.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

#define DEFAULT_TIMEOUT (30 * USEC_SECOND)
/* Keeps a turn of the loop short when many writers have nothing to send. */
#define MAX_COMPOSED_PER_TURN 256

struct writer_queue {
    struct list fenced, exempt;
    bool fenced_is_next; /* The two lists take turns. */
    size_t length;
};

struct kube_client {
    struct loop *loop;
    struct credentials credentials;
    struct http *http;
    struct rate_limiter limiter;
    struct timer dispatch;
    usec_t fence;

    struct writer_queue queues[KUBE_N_CLASSES];
    struct list readers; /* Readers that wait to start. */
    struct list transfers;
    size_t n_transfers, n_fenced_transfers;
    uint64_t n_ended[KUBE_N_CLASSES][KUBE_N_OUTCOMES];
};

struct transfer {
    struct list link;
    struct kube_client *client;
    struct kube_writer *writer; /* NULL once the writer is cancelled. */
    struct http_call *call;
    enum kube_class class;
    bool fenced;
    usec_t sent_at;
};

static const struct {
    const char *method, *content_type;
    bool stores; /* The body is, or changes, an object. */
} verbs[] = {
    [KUBE_GET] = {"GET", "application/json", false},
    [KUBE_POST] = {"POST", "application/json", true},
    [KUBE_PUT] = {"PUT", "application/json", true},
    [KUBE_DELETE] = {"DELETE", "application/json", false},
    [KUBE_MERGE_PATCH] = {"PATCH", "application/merge-patch+json", true},
    [KUBE_JSON_PATCH] = {"PATCH", "application/json-patch+json", true},
    [KUBE_APPLY_PATCH] = {"PATCH", "application/apply-patch+yaml", false},
};

static void
wake(struct kube_client *client)
{
    /* Restarting a timer that is already due would put it behind timers that fell due since. */
    timer_start_by(client->loop, &client->dispatch, 0);
}

static void
note_health(struct kube_client *client, const struct http_result *result, usec_t sent_at)
{
    if (!result->status || result->status == 429 || result->status == 503) {
        rate_limiter_slow_down(&client->limiter, sent_at, clock_monotonic());
    } else if (!result->error) {
        rate_limiter_speed_up(&client->limiter);
    }
}

static void
free_transfer(struct transfer *transfer)
{
    struct kube_client *client = transfer->client;
    if (transfer->writer) {
        transfer->writer->transfer = NULL;
    }
    rate_limiter_ended(&client->limiter, transfer->class, clock_monotonic());
    client->n_transfers--;
    client->n_fenced_transfers -= transfer->fenced;
    list_remove(&transfer->link);
    free(transfer);
}

static void
transfer_done(void *aux, const struct http_result *result)
{
    struct transfer *transfer = aux;
    struct kube_writer *writer = transfer->writer;
    note_health(transfer->client, result, transfer->sent_at);
    wake(transfer->client);
    struct decoded_reply reply;
    reply_init(&reply, result, false);
    transfer->client->n_ended[transfer->class][reply.public.outcome]++;
    free_transfer(transfer);
    if (writer) {
        if (reply.message) {
            LOG_DEBUG("request failed", "status", log_int(result->status).text, "error",
                      reply.message);
        }
        writer->ops->finish(writer, &reply.public);
    }
    reply_destroy(&reply);
}

static void
launch(struct transfer *transfer, struct kube_request *request)
{
    struct kube_client *client = transfer->client;
    usec_t timeout = request->timeout ? request->timeout : DEFAULT_TIMEOUT;
    if (verbs[request->verb].stores) {
        kube_query(&request->path, "fieldManager", "usher");
        /* By default the server decodes twice, to warn of fields that a CRD lacks. */
        kube_query(&request->path, "fieldValidation", "Ignore");
    }
    /* With this parameter the server abandons the request when the client does. */
    char text[32];
    snprintf(text, sizeof text, "%lldms", (long long) MAX(timeout / USEC_MS, 1));
    kube_query(&request->path, "timeout", text);

    struct http_request http = {
        .method = verbs[request->verb].method,
        .path = request->path.data,
        .timeout = timeout,
        .send_by = transfer->fenced ? &client->fence : NULL,
        .done = transfer_done,
        .aux = transfer,
    };
    if (request->body) {
        http.content_type = verbs[request->verb].content_type;
        json_print(request->body, &http.body);
    }
    LOG_DEBUG("request", "method", http.method, "path", http.path);
    transfer->call = http_start(client->http, &http);
}

static void
dequeue(struct kube_client *client, struct kube_writer *writer)
{
    if (list_is_linked(&writer->link)) {
        list_remove(&writer->link);
        client->queues[writer->class].length--;
    }
}

/* Asks 'writer' for its request, and sends it if there is one. */
static void
give_turn(struct kube_client *client, struct kube_writer *writer, usec_t now)
{
    enum kube_class class = writer->class;
    struct kube_request request = {0};
    dequeue(client, writer);
    if (writer->ops->compose(writer, &request)) {
        dequeue(client, writer);
        struct transfer *transfer = xmalloc(sizeof *transfer);
        *transfer = (struct transfer){
            .client = client,
            .writer = writer,
            .class = class,
            .fenced = !writer->any_replica,
            .sent_at = now,
        };
        writer->transfer = transfer;
        list_append(&client->transfers, &transfer->link);
        client->n_transfers++;
        client->n_fenced_transfers += transfer->fenced;
        rate_limiter_sent(&client->limiter, class, now);
        launch(transfer, &request);
    }
    buf_destroy(&request.path);
    json_free(request.body);
}

/* The first writer in 'class' that may send, or NULL. */
static struct kube_writer *
queue_front(struct kube_client *client, enum kube_class class, usec_t now)
{
    struct writer_queue *queue = &client->queues[class];
    bool fenced = now < client->fence && !list_is_empty(&queue->fenced) &&
                  (queue->fenced_is_next || list_is_empty(&queue->exempt));
    struct list *list = fenced ? &queue->fenced : &queue->exempt;
    return list_is_empty(list) ? NULL : CONTAINER_OF(list->next, struct kube_writer, link);
}

static struct kube_writer *
next_writer(struct kube_client *client, usec_t now)
{
    bool waiting[KUBE_N_CLASSES] = {0};
    int n_classes =
        rate_limiter_low_priority_wait(&client->limiter, now) ? KUBE_STATUS : KUBE_N_CLASSES;
    for (int i = 0; i < n_classes; i++) {
        waiting[i] = queue_front(client, i, now);
    }
    enum kube_class class = rate_limiter_choose(&client->limiter, waiting);
    if (class == KUBE_N_CLASSES) {
        return NULL;
    }
    struct kube_writer *writer = queue_front(client, class, now);
    client->queues[class].fenced_is_next = writer->any_replica;
    return writer;
}

static void
reader_received(void *aux, const char *bytes, size_t size)
{
    struct kube_reader *reader = aux;
    reader->received(reader, bytes, size);
}

static void
reader_done(void *aux, const struct http_result *result)
{
    struct kube_reader *reader = aux;
    reader->call = NULL;
    note_health(reader->client, result, reader->sent_at);
    struct decoded_reply reply;
    reply_init(&reply, result, true);
    reader->finish(reader, &reply.public);
    reply_destroy(&reply);
}

static void
launch_reader(struct kube_client *client, struct kube_reader *reader, usec_t now)
{
    list_remove(&reader->link);
    reader->sent_at = now;
    struct http_request request = {
        .method = "GET",
        .path = reader->path.data,
        .accept = reader->accept,
        .timeout = reader->timeout,
        .received = reader_received,
        .done = reader_done,
        .aux = reader,
    };
    LOG_DEBUG("request", "method", request.method, "path", request.path);
    reader->call = http_start(client->http, &request);
}

/* start_readers() and start_writers() return how long to wait before they can start more. */
static usec_t
start_readers(struct kube_client *client, usec_t now)
{
    usec_t delay = USEC_NEVER;
    LIST_FOR_EACH (link, &client->readers) {
        struct kube_reader *reader = CONTAINER_OF(link, struct kube_reader, link);
        usec_t wait = reader->is_watch ? 0 : token_bucket_wait(&client->limiter.bucket, now);
        if (wait) {
            delay = wait;
            continue;
        }
        if (!reader->is_watch) {
            token_bucket_take(&client->limiter.bucket);
        }
        launch_reader(client, reader, now);
    }
    return delay;
}

static usec_t
start_writers(struct kube_client *client, usec_t now)
{
    for (int i = 0; i < MAX_COMPOSED_PER_TURN; i++) {
        struct kube_writer *writer = next_writer(client, now);
        if (!writer) {
            usec_t low_priority_wait = rate_limiter_low_priority_wait(&client->limiter, now);
            return low_priority_wait ? low_priority_wait : USEC_NEVER;
        }
        usec_t wait = token_bucket_wait(&client->limiter.bucket, now);
        if (wait) {
            return wait;
        }
        give_turn(client, writer, now);
    }
    return 0;
}

static void
dispatch(struct timer *timer)
{
    struct kube_client *client = CONTAINER_OF(timer, struct kube_client, dispatch);
    usec_t now = clock_monotonic();
    if (!credentials_prepare(&client->credentials, now)) {
        return;
    }
    struct kube_writer *lease;
    while (!client->limiter.in_flight[KUBE_LEASE] &&
           (lease = queue_front(client, KUBE_LEASE, now))) {
        give_turn(client, lease, now);
    }
    usec_t delay = rate_limiter_pause(&client->limiter, now);
    if (!delay) {
        usec_t readers_delay = start_readers(client, now);
        usec_t writers_delay = start_writers(client, now);
        delay = MIN(readers_delay, writers_delay);
    }
    if (!timer_is_armed(timer)) {
        timer_start(client->loop, timer, delay);
    }
    http_flush(client->http);
}

void
kube_writer_queue(struct kube_client *client, struct kube_writer *writer, enum kube_class class)
{
    if (list_is_linked(&writer->link) && writer->class == class) {
        return;
    }
    dequeue(client, writer);
    struct writer_queue *queue = &client->queues[class];
    list_append(writer->any_replica ? &queue->exempt : &queue->fenced, &writer->link);
    queue->length++;
    writer->class = class;
    wake(client);
}

void
kube_writer_cancel(struct kube_client *client, struct kube_writer *writer)
{
    dequeue(client, writer);
    struct transfer *transfer = writer->transfer;
    if (transfer) {
        transfer->writer = NULL;
        writer->transfer = NULL;
    }
}

bool
kube_writer_in_flight(const struct kube_writer *writer)
{
    return writer->transfer != NULL;
}

void
kube_reader_start(struct kube_client *client, struct kube_reader *reader)
{
    kube_reader_cancel(reader);
    reader->client = client;
    list_append(&client->readers, &reader->link);
    wake(client);
}

void
kube_reader_cancel(struct kube_reader *reader)
{
    list_remove(&reader->link);
    if (reader->call) {
        http_cancel(reader->call);
        reader->call = NULL;
    }
}

void
kube_client_fence(struct kube_client *client, usec_t deadline)
{
    client->fence = deadline;
    wake(client);
}

size_t
kube_client_waiting(const struct kube_client *client, enum kube_class class)
{
    return client->queues[class].length;
}

size_t
kube_client_in_flight(const struct kube_client *client)
{
    return client->n_transfers;
}

uint64_t
kube_client_ended(const struct kube_client *client, enum kube_class class,
                  enum kube_outcome outcome)
{
    return client->n_ended[class][outcome];
}

size_t
kube_client_fenced_in_flight(const struct kube_client *client)
{
    return client->n_fenced_transfers;
}

struct loop *
kube_client_loop(const struct kube_client *client)
{
    return client->loop;
}

const char *
kube_client_namespace(const struct kube_client *client)
{
    return client->credentials.access.namespace;
}

struct kube_client *
kube_client_create(struct loop *loop, const struct kube_options *options, char **error)
{
    struct kube_client *client = xcalloc(1, sizeof *client);
    client->loop = loop;
    client->credentials.loop = loop;
    client->credentials.wake = &client->dispatch;
    client->dispatch.fire = dispatch;
    client->fence = USEC_NEVER;
    rate_limiter_init(&client->limiter, options->qps, options->burst);
    list_init(&client->readers);
    list_init(&client->transfers);
    for (int i = 0; i < KUBE_N_CLASSES; i++) {
        list_init(&client->queues[i].fenced);
        list_init(&client->queues[i].exempt);
    }

    *error = access_load(&client->credentials.access, options, ACCESS_POD_DIRECTORY);
    if (!*error) {
        client->http = http_create(loop, &client->credentials, error);
    }
    if (!client->http) {
        kube_client_destroy(client);
        return NULL;
    }
    return client;
}

void
kube_client_destroy(struct kube_client *client)
{
    if (client) {
        LIST_FOR_EACH (link, &client->transfers) {
            struct transfer *transfer = CONTAINER_OF(link, struct transfer, link);
            http_cancel(transfer->call);
            free_transfer(transfer);
        }
        http_destroy(client->http);
        credentials_destroy(&client->credentials);
        timer_cancel(client->loop, &client->dispatch);
        free(client);
    }
}
