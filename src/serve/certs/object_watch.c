#include "object_watch.h"

#include <stdlib.h>

#include "usher/base/log.h"
#include "usher/kube/informer.h"

/* Limits the rate of writes if another controller keeps changing the same field back. */
#define PAUSE_AFTER_WRITE USEC_SECOND

struct object_watch {
    struct kube_client *client;
    const struct kube_resource *resource;
    const char *namespace, *name;
    const struct object_watch_ops *ops;
    void *aux;

    struct informer *informer;
    cJSON *object;
    bool known;
    bool seen_in_list;

    struct kube_writer writer;
    struct timer pause; /* Runs after every write, and then calls object_watch_update(). */
    struct retry retry;
};

static cJSON *
abridge(const cJSON *object, const char *key)
{
    cJSON *copy = json_new_object();
    json_add_string(json_add_object(copy, "metadata"), "resourceVersion",
                    json_string(object, "metadata.resourceVersion"));
    json_copy_member(json_add_object(copy, "spec"), key, json_get(object, "spec"));
    return copy;
}

static void
replace_object(struct object_watch *watch, const cJSON *object)
{
    json_free(watch->object);
    const char *key = watch->ops->only_member;
    watch->object = object && key ? abridge(object, key) : json_copy(object);
    watch->known = true;
    watch->ops->changed(watch->aux);
}

static void
on_listing(void *aux)
{
    struct object_watch *watch = aux;
    watch->seen_in_list = false;
}

static void
on_listed(void *aux)
{
    struct object_watch *watch = aux;
    if (!watch->seen_in_list) {
        replace_object(watch, NULL);
    }
}

static void
on_changed(void *aux, const cJSON *object)
{
    struct object_watch *watch = aux;
    watch->seen_in_list = true;
    replace_object(watch, object);
}

static void
on_deleted(void *aux, const cJSON *object UNUSED)
{
    replace_object(aux, NULL);
}

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    struct object_watch *watch = CONTAINER_OF(writer, struct object_watch, writer);
    cJSON *patch = json_new_array();
    if (watch->object) {
        watch->ops->compose(watch->aux, watch->object, patch);
    }
    if (!json_first(patch)) {
        json_free(patch);
        return false;
    }
    json_patch_add(patch, "replace", "/metadata", "resourceVersion",
                   json_copy(json_get(watch->object, "metadata.resourceVersion")));
    request->verb = KUBE_JSON_PATCH;
    request->body = patch;
    kube_path(watch->resource, watch->namespace, watch->name, NULL, &request->path);
    return true;
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct object_watch *watch = CONTAINER_OF(writer, struct object_watch, writer);
    struct loop *loop = kube_client_loop(watch->client);
    if (reply->outcome == KUBE_OK) {
        LOG_INFO("updated certificates", "kind", watch->resource->kind, "name", watch->name);
        retry_reset(&watch->retry);
        timer_start(loop, &watch->pause, PAUSE_AFTER_WRITE);
        informer_offer(watch->informer, reply->body);
        return;
    }
    if (reply->outcome != KUBE_CONFLICT && reply->outcome != KUBE_NOT_FOUND) {
        LOG_WARN("cannot update certificates", "kind", watch->resource->kind, "name", watch->name,
                 "error", reply->message);
    }
    timer_start(loop, &watch->pause, kube_retry_later(&watch->retry, reply));
}

static void
end_pause(struct timer *timer)
{
    object_watch_update(CONTAINER_OF(timer, struct object_watch, pause));
}

struct object_watch *
object_watch_create(struct kube_client *client, const struct kube_resource *resource,
                    const char *namespace, const char *name, const struct object_watch_ops *ops,
                    void *aux)
{
    static const struct informer_ops informer_ops = {on_listing, on_listed, on_changed, on_deleted};
    static const struct kube_writer_ops writer_ops = {compose, finish};

    struct object_watch *watch = xmalloc(sizeof *watch);
    *watch = (struct object_watch){
        .client = client,
        .resource = resource,
        .namespace = namespace,
        .name = name,
        .ops = ops,
        .aux = aux,
        .writer = {.ops = &writer_ops, .any_replica = true},
        .pause.fire = end_pause,
    };

    /* With this selector, a role that names only the one object is enough. */
    char *selector = xasprintf("metadata.name=%s", name);
    struct informer_options options = {
        .resource = resource, .namespace = namespace, .field_selector = selector};
    watch->informer = informer_create(client, &options, &informer_ops, watch);
    free(selector);
    return watch;
}

void
object_watch_destroy(struct object_watch *watch)
{
    if (watch) {
        kube_writer_cancel(watch->client, &watch->writer);
        timer_cancel(kube_client_loop(watch->client), &watch->pause);
        informer_destroy(watch->informer);
        json_free(watch->object);
        free(watch);
    }
}

bool
object_watch_is_known(const struct object_watch *watch)
{
    return watch->known;
}

const cJSON *
object_watch_get(const struct object_watch *watch)
{
    return watch->object;
}

void
object_watch_update(struct object_watch *watch)
{
    if (watch->object && !kube_writer_in_flight(&watch->writer) && !timer_is_armed(&watch->pause)) {
        kube_writer_queue(watch->client, &watch->writer, KUBE_URGENT);
    }
}
