/* patch.h: a change to an object, gathered as a merge patch. */
#pragma once

#include "usher/kube/client.h"
#include "usher/model/meta.h"

/* Sets 'key' of the object at 'path' in '*patch', which is NULL until there is a change.  The patch
 * takes ownership of 'value'.  A NULL 'value' deletes the key. */
void patch_set(cJSON **patch, const char *path, const char *key, cJSON *value);
void patch_set_string(cJSON **patch, const char *path, const char *key, const char *value);
void patch_set_int(cJSON **patch, const char *path, const char *key, int64_t value);

/* Adds or removes the finalizer resource-in-use, and keeps the others. */
void patch_finalizer(cJSON **patch, const struct meta *object, bool present);

/* Makes 'request' own 'patch' and apply it, on condition that 'object' is the current version. */
void patch_send(cJSON *patch, const struct kube_resource *resource, const struct meta *object,
                const char *subresource, struct kube_request *request);

/* Makes 'request' delete the object with this UID, and its dependents in the background. */
void request_delete(const struct kube_resource *resource, const struct meta *object,
                    struct kube_request *request);
