#include "store.h"

#include "usher/base/log.h"

#define TELL_OBSERVERS(store, event, ...)                                                          \
    VEC_FOR_EACH (observer, &(store)->observers) {                                                 \
        if (observer->ops->event) {                                                                \
            observer->ops->event(observer->aux, ##__VA_ARGS__);                                    \
        }                                                                                          \
    }

static void
notify(struct store *store, const struct meta *old, const struct meta *new, const cJSON *json)
{
    struct store_change change = {store, new ? new : old, old, new, json};
    VEC_FOR_EACH (subscriber, &store->subscribers) {
        subscriber->callback(subscriber->aux, &change);
    }
}

static void
drop(struct store *store, const struct meta *old)
{
    table_remove(&store->unlisted, old->namespace, old->name);
    table_remove(&store->objects, old->namespace, old->name);
    notify(store, old, NULL, NULL);
    rc_unref(old);
}

const void *
store_find(const struct store *store, const cJSON *object)
{
    const char *namespace = json_string(object, "metadata.namespace");
    atom_t scope = atom_find(namespace);
    return namespace && *namespace && !scope
               ? NULL
               : store_get(store, scope, atom_find(json_string(object, "metadata.name")));
}

void
store_put(struct store *store, const cJSON *object)
{
    TELL_OBSERVERS(store, changed, object)
    const struct meta *old = store_find(store, object);
    if (old && !str_equal(old->uid, json_string(object, "metadata.uid"))) {
        drop(store, old);
        old = NULL;
    }
    if (old) {
        table_remove(&store->unlisted, old->namespace, old->name);
        if (old->version == kube_version(object)) {
            return;
        }
    }
    const struct meta *new = store->type->decode(store->type, object);
    if (!new) {
        if (old) {
            drop(store, old);
        }
        return;
    }
    if (new->error && (!old || old->error != new->error)) {
        LOG_WARN("unusable object", "kind", store->type->resource.kind, "namespace", new->namespace,
                 "name", new->name, "error", new->error);
    }
    table_put(&store->objects, new->namespace, new->name, new);
    notify(store, old, new, object);
    rc_unref(old);
}

static void
on_changed(void *store, const cJSON *object)
{
    store_put(store, object);
}

static void
on_deleted(void *aux, const cJSON *object)
{
    struct store *store = aux;
    TELL_OBSERVERS(store, deleted, object)
    const struct meta *old = store_find(store, object);
    if (old && str_equal(old->uid, json_string(object, "metadata.uid"))) {
        drop(store, old);
    }
}

static void
on_listing(void *aux)
{
    struct store *store = aux;
    TELL_OBSERVERS(store, listing)
    TABLE_FOR_EACH (const struct meta, object, &store->objects) {
        table_put(&store->unlisted, object->namespace, object->name, object);
    }
}

static void
on_listed(void *aux)
{
    struct store *store = aux;
    TELL_OBSERVERS(store, listed)
    TABLE_FOR_EACH (const struct meta, object, &store->unlisted) {
        drop(store, object);
    }
}

void
store_init(struct store *store, struct kube_client *client, const struct store_type *type)
{
    *store = (struct store){.client = client, .type = type};
}

void
store_destroy(struct store *store)
{
    informer_destroy(store->informer);
    TABLE_DESTROY_WITH(&store->objects, rc_unref);
    table_destroy(&store->unlisted);
    VEC_DESTROY(&store->subscribers);
    VEC_DESTROY(&store->observers);
}

void
store_subscribe(struct store *store, store_callback *callback, void *aux)
{
    VEC_PUSH(&store->subscribers, (struct store_subscriber){callback, aux});
}

void
store_observe(struct store *store, const struct informer_ops *ops, void *aux)
{
    VEC_PUSH(&store->observers, (struct store_observer){ops, aux});
}

void
store_start(struct store *store)
{
    static const struct informer_ops ops = {on_listing, on_listed, on_changed, on_deleted};
    if (!store->informer) {
        struct informer_options options = {
            .resource = &store->type->resource,
            .namespace = store->type->namespace,
            .label_selector = store->type->label_selector,
            .optional = store->type->may_be_absent,
        };
        store->informer = informer_create(store->client, &options, &ops, store);
    }
}

const void *
store_get(const struct store *store, atom_t namespace, atom_t name)
{
    return store ? table_find(&store->objects, namespace, name) : NULL;
}

bool
store_is_listing(const struct store *store)
{
    return store->informer && !informer_is_synced(store->informer);
}

bool
store_change_is_material(const struct store_change *change)
{
    const struct meta *old = change->old, *new = change->new;
    return !old || !new || old->generation != new->generation || old->deleting != new->deleting;
}
