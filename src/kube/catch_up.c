#include "usher/kube/catch_up.h"

#include <stdlib.h>

#include "usher/base/log.h"

/* A page is parsed whole, so this bounds our memory. */
#define PAGE_SIZE "100"

struct catch_up {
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
    const struct catch_up *catch_up = CONTAINER_OF(writer, struct catch_up, writer);
    request->verb = KUBE_GET;
    buf_add_string(&request->path, catch_up->path.data);
    kube_query(&request->path, "continue", catch_up->continue_token);
    return true;
}

static void
request_page(struct timer *timer)
{
    struct catch_up *catch_up = CONTAINER_OF(timer, struct catch_up, timer);
    kube_writer_queue(catch_up->client, &catch_up->writer, KUBE_URGENT);
}

/* After a failure it begins again, since the token may have expired. */
static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct catch_up *catch_up = CONTAINER_OF(writer, struct catch_up, writer);
    free(catch_up->continue_token);
    catch_up->continue_token = NULL;
    if (reply->outcome != KUBE_OK) {
        LOG_AT(catch_up->retry.failures == 2 ? LOG_LEVEL_WARN : LOG_LEVEL_DEBUG, "request failed",
               "path", catch_up->path.data, "error", reply->message);
        timer_start(kube_client_loop(catch_up->client), &catch_up->timer,
                    kube_retry_later(&catch_up->retry, reply));
        return;
    }
    JSON_FOR_EACH (object, json_get(reply->body, "items")) {
        informer_offer(catch_up->informer, object);
    }
    const char *token = json_string(reply->body, "metadata.continue");
    if (token && *token) {
        catch_up->continue_token = xstrdup(token);
        request_page(&catch_up->timer);
        return;
    }
    void (*done)(void *) = catch_up->done;
    void *aux = catch_up->aux;
    catch_up_cancel(catch_up);
    done(aux);
}

struct catch_up *
catch_up_start(struct kube_client *client, struct informer *informer,
               const struct informer_options *options, void (*done)(void *aux), void *aux)
{
    static const struct kube_writer_ops ops = {compose, finish};
    struct catch_up *catch_up = xmalloc(sizeof *catch_up);
    *catch_up = (struct catch_up){
        client,       informer,  .writer = {&ops, .any_replica = true}, .timer.fire = request_page,
        .done = done, .aux = aux};
    kube_path(options->resource, options->namespace, NULL, NULL, &catch_up->path);
    kube_query(&catch_up->path, "labelSelector", options->label_selector);
    kube_query(&catch_up->path, "fieldSelector", options->field_selector);
    kube_query(&catch_up->path, "limit", PAGE_SIZE);
    request_page(&catch_up->timer);
    return catch_up;
}

void
catch_up_cancel(struct catch_up *catch_up)
{
    if (catch_up) {
        kube_writer_cancel(catch_up->client, &catch_up->writer);
        timer_cancel(kube_client_loop(catch_up->client), &catch_up->timer);
        buf_destroy(&catch_up->path);
        free(catch_up->continue_token);
        free(catch_up);
    }
}
