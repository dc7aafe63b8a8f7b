/* informer.h: follows one kind of object, by list and then watch, for ever.
 *
 * It keeps no objects.  Its owner sees each object's versions in order, never an older one after a
 * newer, whether they came from the watch or from the reply to a write.  When the watch cannot
 * resume it lists again; the owner then drops whatever that list did not mention. */
#pragma once

#include "usher/kube/client.h"

struct informer;

/* Objects are valid during the call only, and may lack kind, apiVersion and managedFields. */
struct informer_ops {
    /* A list begins.  It can begin again without having ended. */
    void (*listing)(void *aux);
    /* Every object that exists has been through 'changed' since 'listing'. */
    void (*listed)(void *aux);
    void (*changed)(void *aux, const cJSON *object);
    void (*deleted)(void *aux, const cJSON *object);
};

/* The strings are copied, and may be NULL. */
struct informer_options {
    const struct kube_resource *resource;
    const char *namespace, *label_selector, *field_selector;

    /* The kind's CRD may not be installed.  Then it lists as empty, and is picked up when the CRD
     * appears.  Without this, a missing kind is an error that is logged until it is mended. */
    bool optional;
};

struct informer *informer_create(struct kube_client *client, const struct informer_options *options,
                                 const struct informer_ops *ops, void *aux);
/* Must not be called from one of the informer's own callbacks. */
void informer_destroy(struct informer *informer);

/* Whether the informer is between 'listed' and the next 'listing'. */
bool informer_is_synced(const struct informer *informer);

/* Whether the kind existed when it was last listed. */
bool informer_is_served(const struct informer *informer);

/* Whether the informer seems to receive changes: its watch has been open for longer than a refusal
 * takes to arrive, or its optional kind is known not to be served. */
bool informer_is_watching(const struct informer *informer);

/* The resource version up to which every change has been delivered, or 0 if not synced. */
uint64_t informer_version(const struct informer *informer);

/* The error of a list that the API server has refused or left unanswered for seconds, or NULL. */
const char *informer_list_error(const struct informer *informer);

/* Why its lists or its watches have been failing for some time, although the API server answers; or
 * NULL. */
const char *informer_error(const struct informer *informer);

/* If an optional kind is not served, asks again now.  A kind that is built into the API server has
 * no CRD, and is otherwise noticed only when that server restarts, or within two minutes. */
void informer_probe(struct informer *informer);

/* Lists afresh, so that whatever was stored before this call is seen.  Unsynced from now on. */
void informer_relist(struct informer *informer);

/* Takes an object from the reply to a request, and passes it to 'changed' at once unless the watch
 * is already past it.  The watch's own copy, and older versions, are then skipped.  During a list
 * it is held back until just before 'listed'.  The object must match the selectors, or have
 * matched them before the write: otherwise nothing would ever report it deleted. */
void informer_offer(struct informer *informer, const cJSON *object);
