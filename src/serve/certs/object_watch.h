/* object_watch.h: watches one object by name, and lets any replica, leader or not, patch it. */
#pragma once

#include "usher/kube/client.h"

struct object_watch;

struct object_watch_ops {
    /* The object has become known, changed or gone. */
    void (*changed)(void *aux);
    /* Appends to 'patch' the JSON Patch steps that 'object' needs, if any. */
    void (*compose)(void *aux, const cJSON *object, cJSON *patch);
    /* If not NULL, only this member of the spec is kept, to save memory on a large object. */
    const char *only_member;
};

/* The arguments outlive it.  'namespace' may be NULL. */
struct object_watch *object_watch_create(struct kube_client *client,
                                         const struct kube_resource *resource,
                                         const char *namespace, const char *name,
                                         const struct object_watch_ops *ops, void *aux);
void object_watch_destroy(struct object_watch *watch);

/* Whether the first list has shown if the object exists; and the object, or NULL. */
bool object_watch_is_known(const struct object_watch *watch);
const cJSON *object_watch_get(const struct object_watch *watch);

/* Has 'compose' called soon if the object exists, and again until a patch succeeds or none is
 * needed.  A patch applies only to the version that it was composed for. */
void object_watch_update(struct object_watch *watch);
