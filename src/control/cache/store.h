/* store.h: the decoded objects of one kind in one cluster, kept current by an informer.
 *
 * A store needs only a client.  It tells its subscribers of each change, and knows nothing else
 * about them. */
#pragma once

#include "usher/base/table.h"
#include "usher/base/vec.h"
#include "usher/kube/informer.h"
#include "usher/model/meta.h"

/* The store already holds 'new' when a subscriber hears of the change. */
struct store_change {
    struct store *store;
    const struct meta *meta; /* Of 'new', or else of 'old'. */
    const void *old, *new;   /* One may be NULL.  If neither is, they have the same UID. */
    const cJSON *json;       /* The JSON from which 'new' was decoded. */
};

typedef void store_callback(void *aux, const struct store_change *change);

struct store_type {
    struct kube_resource resource;
    const char *namespace, *label_selector; /* NULL for no restriction. */
    bool may_be_absent; /* The kind's CRD need not be installed.  The store is then empty. */

    /* Returns a counted object that begins with a struct meta, or NULL to leave the object out. */
    const void *(*decode)(const struct store_type *type, const cJSON *object);
};

struct store_subscriber {
    store_callback *callback;
    void *aux;
};

struct store_observer {
    const struct informer_ops *ops;
    void *aux;
};

struct store {
    struct kube_client *client;
    const struct store_type *type;
    struct informer *informer; /* NULL until the store is started. */
    struct table objects;      /* By namespace and name. */
    struct table unlisted;     /* During a list, the objects that it has yet to mention. */
    VEC(struct store_subscriber) subscribers;
    VEC(struct store_observer) observers;
};

/* 'client' and 'type' outlive the store. */
void store_init(struct store *store, struct kube_client *client, const struct store_type *type);
void store_destroy(struct store *store);

/* Subscribers are called in the order in which they subscribed. */
void store_subscribe(struct store *store, store_callback *callback, void *aux);

/* Passes on all that the informer reports, undecoded and before the store acts on it.  Any member
 * of 'ops' may be NULL. */
void store_observe(struct store *store, const struct informer_ops *ops, void *aux);

/* Starts the informer, unless it runs already. */
void store_start(struct store *store);

/* Whether the store has been started, and is in the middle of a list. */
bool store_is_listing(const struct store *store);

/* A NULL 'store' has no objects. */
const void *store_get(const struct store *store, atom_t namespace, atom_t name);

/* The stored object that has the namespace and name of 'object', or NULL. */
const void *store_find(const struct store *store, const cJSON *object);

/* Takes a version of an object, as if the informer had brought it. */
void store_put(struct store *store, const cJSON *object);

/* Whether the object is new, gone, being deleted, or has another spec. */
bool store_change_is_material(const struct store_change *change);
