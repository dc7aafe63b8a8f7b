#include "usher/kube/informer_refresh.h"

#include <stdlib.h>

#include "usher/base/log.h"

/* A page is parsed whole, so this bounds our memory. */
#define PAGE_SIZE "100"

struct informer_refresh {
    struct kube_client *client;
    struct informer *informer;
    struct buf path;
    char *continue_token;
    struct kube_writer writer;
    struct timer timer;
    struct retry retry;
    void (*done)(void *aux);
    void *aux;
};

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    const struct informer_refresh *refresh = CONTAINER_OF(writer, struct informer_refresh, writer);
    request->verb = KUBE_GET;
    buf_add_string(&request->path, refresh->path.data);
    kube_query(&request->path, "continue", refresh->continue_token);
    return true;
}

static void
request_page(struct timer *timer)
{
    struct informer_refresh *refresh = CONTAINER_OF(timer, struct informer_refresh, timer);
    kube_writer_queue(refresh->client, &refresh->writer, KUBE_URGENT);
}

/* After a failure the list restarts from its first page, since the token may have expired. */
static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct informer_refresh *refresh = CONTAINER_OF(writer, struct informer_refresh, writer);
    free(refresh->continue_token);
    refresh->continue_token = NULL;
    if (reply->outcome != KUBE_OK) {
        LOG_AT(refresh->retry.failures == 2 ? LOG_LEVEL_WARN : LOG_LEVEL_DEBUG, "request failed",
               "path", refresh->path.data, "error", reply->message);
        timer_start(kube_client_loop(refresh->client), &refresh->timer,
                    kube_retry_later(&refresh->retry, reply));
        return;
    }
    JSON_FOR_EACH (object, json_get(reply->body, "items")) {
        informer_offer(refresh->informer, object);
    }
    refresh->continue_token = str_copy_nonempty(json_string(reply->body, "metadata.continue"));
    if (refresh->continue_token) {
        request_page(&refresh->timer);
        return;
    }
    void (*done)(void *) = refresh->done;
    void *aux = refresh->aux;
    informer_refresh_cancel(refresh);
    done(aux);
}

struct informer_refresh *
informer_refresh_start(struct kube_client *client, struct informer *informer,
                       const struct informer_options *options, void (*done)(void *aux), void *aux)
{
    static const struct kube_writer_ops ops = {compose, finish};
    struct informer_refresh *refresh = xmalloc(sizeof *refresh);
    *refresh = (struct informer_refresh){
        client,       informer,  .writer = {&ops, .any_replica = true}, .timer.fire = request_page,
        .done = done, .aux = aux};
    kube_path(options->resource, options->namespace, NULL, NULL, &refresh->path);
    kube_query(&refresh->path, "labelSelector", options->label_selector);
    kube_query(&refresh->path, "fieldSelector", options->field_selector);
    kube_query(&refresh->path, "limit", PAGE_SIZE);
    request_page(&refresh->timer);
    return refresh;
}

void
informer_refresh_cancel(struct informer_refresh *refresh)
{
    if (refresh) {
        kube_writer_cancel(refresh->client, &refresh->writer);
        timer_cancel(kube_client_loop(refresh->client), &refresh->timer);
        buf_destroy(&refresh->path);
        free(refresh->continue_token);
        free(refresh);
    }
}
