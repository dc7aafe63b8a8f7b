/* store.h: the decoded objects of one kind, kept current by an informer. */
#pragma once

#include "usher/base/table.h"
#include "usher/kube/informer.h"
#include "usher/model/meta.h"

struct control;
struct store;

/* One change.  The store already holds 'new'. */
struct store_change {
    struct store *store;
    const struct meta *meta; /* Of 'new', else of 'old'. */
    const void *old, *new;   /* One may be NULL.  If neither is, they have one UID. */
    const cJSON *json;       /* Of 'new'. */
};

struct store_type {
    struct kube_resource resource;
    bool optional;
    const char *label_selector;

    /* Its failure to be listed stops only what is of its own kind. */
    bool dispensable;

    /* If set, the first hears all that the informer says, before the store does, and the store
     * keeps only the objects that the second accepts. */
    const struct informer_ops *observer;
    bool (*keeps)(const struct control *control, const cJSON *object);

    /* Returns a counted object that begins with a struct meta. */
    const void *(*decode)(const struct store *store, const cJSON *object);
    void (*changed)(struct control *control, const struct store_change *change);
};

struct store {
    struct control *control;
    const struct store_type *type;
    struct informer *informer; /* NULL until it is started. */
    struct table objects;      /* By namespace and name. */
    struct table unconfirmed;  /* During a list, the objects that it has yet to mention. */
    atom_t list_error;         /* Why a dispensable kind cannot be listed, until it has been. */
};

void store_init(struct store *store, struct control *control, const struct store_type *type);
void store_destroy(struct store *store);

/* Does nothing the second time. */
void store_start(struct store *store);

/* Whether it has been started, and is in the middle of a list. */
bool store_is_listing(const struct store *store);

/* Whether that list must end before anything is decided.  Sets 'list_error' if it need not. */
bool store_is_awaited(struct store *store);

const void *store_get(const struct store *store, atom_t namespace, atom_t name);

/* Whether the object is new, gone, being deleted, or has another spec. */
bool store_change_is_material(const struct store_change *change);
