/* patch.h: a change to an object, gathered as a merge patch. */
#pragma once

#include "usher/kube/client.h"
#include "usher/model/meta.h"

/* Sets 'key' of the object at 'path' in '*patch', which is NULL until there is a change.  It takes
 * 'value'; a NULL one deletes the key. */
void patch_set(cJSON **patch, const char *path, const char *key, cJSON *value);
void patch_set_string(cJSON **patch, const char *path, const char *key, const char *value);
void patch_set_int(cJSON **patch, const char *path, const char *key, int64_t value);

/* Adds or removes the finalizer resource-in-use, and keeps the others. */
void patch_finalizer(cJSON **patch, const struct meta *object, bool present);

/* Makes 'request' apply 'patch', which it takes, to this version of the object and no other. */
void patch_send(cJSON *patch, const struct kube_resource *resource, const struct meta *object,
                const char *subresource, struct kube_request *request);

/* Makes 'request' delete the object, and in the background what it owns, but no namesake. */
void request_delete(const struct kube_resource *resource, const struct meta *object,
                    struct kube_request *request);
