#include "store.h"

#include "control/modules.h"
#include "usher/base/log.h"

static void
notify(struct store *store, const struct meta *old, const struct meta *new, const cJSON *json)
{
    struct store_change change = {store, new ? new : old, old, new, json};
    store->type->changed(store->control, &change);
    control_wake(store->control);
}

static void
drop(struct store *store, const struct meta *old)
{
    table_remove(&store->unconfirmed, old->namespace, old->name);
    table_remove(&store->objects, old->namespace, old->name);
    notify(store, old, NULL, NULL);
    rc_unref(old);
}

static const struct meta *
find(const struct store *store, const cJSON *object)
{
    const char *namespace = json_string(object, "metadata.namespace");
    atom_t scope = atom_find(namespace);
    return namespace && *namespace && !scope
               ? NULL
               : store_get(store, scope, atom_find(json_string(object, "metadata.name")));
}

static void
on_changed(void *aux, const cJSON *object)
{
    struct store *store = aux;
    if (store->type->observer) {
        store->type->observer->changed(store->control, object);
    }
    const struct meta *old = find(store, object);
    if (old && !str_equal(old->uid, json_string(object, "metadata.uid"))) {
        drop(store, old);
        old = NULL;
    }
    if (store->type->keeps && !store->type->keeps(store->control, object)) {
        if (old) {
            drop(store, old);
        }
        return;
    }
    if (old) {
        table_remove(&store->unconfirmed, old->namespace, old->name);
        if (old->version == kube_version(object)) {
            return;
        }
    }
    const struct meta *new = store->type->decode(store, object);
    if (new->error && (!old || old->error != new->error)) {
        LOG_WARN("unusable object", "kind", store->type->resource.kind, "namespace", new->namespace,
                 "name", new->name, "error", new->error);
    }
    table_put(&store->objects, new->namespace, new->name, new);
    notify(store, old, new, object);
    rc_unref(old);
}

static void
on_deleted(void *aux, const cJSON *object)
{
    struct store *store = aux;
    if (store->type->observer) {
        store->type->observer->deleted(store->control, object);
    }
    const struct meta *old = find(store, object);
    if (old && str_equal(old->uid, json_string(object, "metadata.uid"))) {
        drop(store, old);
    }
}

static void
on_listing(void *aux)
{
    struct store *store = aux;
    if (store->type->observer) {
        store->type->observer->listing(store->control);
    }
    control_wake(store->control);
    TABLE_FOR_EACH (const struct meta, object, &store->objects) {
        table_put(&store->unconfirmed, object->namespace, object->name, object);
    }
}

static void
on_listed(void *aux)
{
    struct store *store = aux;
    if (store->type->observer) {
        store->type->observer->listed(store->control);
    }
    if (store->list_error) {
        LOG_INFO("a kind can be listed again", "kind", store->type->resource.kind);
        atom_set(&store->list_error, NULL);
        control_review_all(store->control);
    }
    TABLE_FOR_EACH (const struct meta, object, &store->unconfirmed) {
        drop(store, object);
    }
    control_wake(store->control);
}

void
store_init(struct store *store, struct control *control, const struct store_type *type)
{
    *store = (struct store){.control = control, .type = type};
}

void
store_destroy(struct store *store)
{
    if (store->informer) {
        informer_destroy(store->informer);
    }
    TABLE_FOR_EACH (const struct meta, object, &store->objects) {
        rc_unref(object);
    }
    table_destroy(&store->objects);
    table_destroy(&store->unconfirmed);
    atom_unref(store->list_error);
}

void
store_start(struct store *store)
{
    static const struct informer_ops ops = {
        .listing = on_listing,
        .listed = on_listed,
        .changed = on_changed,
        .deleted = on_deleted,
    };
    if (!store->informer) {
        struct informer_options options = {
            .resource = &store->type->resource,
            .label_selector = store->type->label_selector,
            .optional = store->type->optional,
        };
        store->informer = informer_create(store->control->client, &options, &ops, store);
    }
}

bool
store_is_listing(const struct store *store)
{
    return store->informer && !informer_is_synced(store->informer);
}

bool
store_is_awaited(struct store *store)
{
    if (!store_is_listing(store) || store->list_error) {
        return false;
    }
    const char *error = store->type->dispensable ? informer_list_error(store->informer) : NULL;
    if (error) {
        LOG_ERROR("a kind cannot be listed; its jobs wait, and other kinds go on", "kind",
                  store->type->resource.kind, "error", error);
        atom_set(&store->list_error, error);
    }
    return !error;
}

const void *
store_get(const struct store *store, atom_t namespace, atom_t name)
{
    return table_find(&store->objects, namespace, name);
}

bool
store_change_is_material(const struct store_change *change)
{
    const struct meta *old = change->old, *new = change->new;
    return !old || !new || old->generation != new->generation || old->deleting != new->deleting;
}
