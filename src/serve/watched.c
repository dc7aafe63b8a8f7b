#include "watched.h"

#include <stdlib.h>

#include "usher/base/log.h"
#include "usher/kube/informer.h"

/* Keeps a quarrel with some other controller over the same field slow. */
#define PAUSE_AFTER_WRITE USEC_SECOND

struct watched {
    struct kube_client *client;
    const struct kube_resource *resource;
    const char *namespace, *name;
    const struct watched_ops *ops;
    void *aux;

    struct informer *informer;
    cJSON *object;
    bool known;
    bool seen_in_list;

    struct kube_writer writer;
    struct timer pause; /* Every write is followed by a pause, and that by another look. */
    struct retry retry;
};

static cJSON *
abridge(const cJSON *object, const char *key)
{
    cJSON *copy = json_new_object();
    json_add_string(json_add_object(copy, "metadata"), "resourceVersion",
                    json_string(object, "metadata.resourceVersion"));
    json_add(json_add_object(copy, "spec"), key,
             json_copy(json_member(json_get(object, "spec"), key)));
    return copy;
}

static void
replace_object(struct watched *watched, const cJSON *object)
{
    json_free(watched->object);
    const char *key = watched->ops->only_member;
    watched->object = object && key ? abridge(object, key) : json_copy(object);
    watched->known = true;
    watched->ops->changed(watched->aux);
}

static void
on_listing(void *aux)
{
    struct watched *watched = aux;
    watched->seen_in_list = false;
}

static void
on_listed(void *aux)
{
    struct watched *watched = aux;
    if (!watched->seen_in_list) {
        replace_object(watched, NULL);
    }
}

static void
on_changed(void *aux, const cJSON *object)
{
    struct watched *watched = aux;
    watched->seen_in_list = true;
    replace_object(watched, object);
}

static void
on_deleted(void *aux, const cJSON *object UNUSED)
{
    replace_object(aux, NULL);
}

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    struct watched *watched = CONTAINER_OF(writer, struct watched, writer);
    cJSON *patch = json_new_array();
    if (watched->object) {
        watched->ops->compose(watched->aux, watched->object, patch);
    }
    if (!json_first(patch)) {
        json_free(patch);
        return false;
    }
    json_patch_add(patch, "replace", "/metadata", "resourceVersion",
                   json_copy(json_get(watched->object, "metadata.resourceVersion")));
    request->verb = KUBE_JSON_PATCH;
    request->body = patch;
    kube_path(watched->resource, watched->namespace, watched->name, NULL, &request->path);
    return true;
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct watched *watched = CONTAINER_OF(writer, struct watched, writer);
    struct loop *loop = kube_client_loop(watched->client);
    if (reply->outcome == KUBE_OK) {
        LOG_INFO("updated certificates", "kind", watched->resource->kind, "name", watched->name);
        retry_reset(&watched->retry);
        timer_start(loop, &watched->pause, PAUSE_AFTER_WRITE);
        informer_offer(watched->informer, reply->body);
        return;
    }
    if (reply->outcome != KUBE_CONFLICT && reply->outcome != KUBE_NOT_FOUND) {
        LOG_WARN("cannot update certificates", "kind", watched->resource->kind, "name",
                 watched->name, "error", reply->message);
    }
    timer_start(loop, &watched->pause, kube_retry_later(&watched->retry, reply));
}

static void
end_pause(struct timer *timer)
{
    watched_update(CONTAINER_OF(timer, struct watched, pause));
}

struct watched *
watched_create(struct kube_client *client, const struct kube_resource *resource,
               const char *namespace, const char *name, const struct watched_ops *ops, void *aux)
{
    static const struct informer_ops informer_ops = {on_listing, on_listed, on_changed, on_deleted};
    static const struct kube_writer_ops writer_ops = {compose, finish};

    struct watched *watched = xmalloc(sizeof *watched);
    *watched = (struct watched){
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
    watched->informer = informer_create(client, &options, &informer_ops, watched);
    free(selector);
    return watched;
}

void
watched_destroy(struct watched *watched)
{
    if (watched) {
        kube_writer_cancel(watched->client, &watched->writer);
        timer_cancel(kube_client_loop(watched->client), &watched->pause);
        informer_destroy(watched->informer);
        json_free(watched->object);
        free(watched);
    }
}

bool
watched_is_known(const struct watched *watched)
{
    return watched->known;
}

const cJSON *
watched_object(const struct watched *watched)
{
    return watched->object;
}

void
watched_update(struct watched *watched)
{
    if (watched->object && !kube_writer_in_flight(&watched->writer) &&
        !timer_is_armed(&watched->pause)) {
        kube_writer_queue(watched->client, &watched->writer, KUBE_URGENT);
    }
}
