#include "patch.h"

#include <inttypes.h>
#include <stdio.h>

#include "usher/model/names.h"

void
patch_set(cJSON **patch, const char *path, const char *key, cJSON *value)
{
    if (!*patch) {
        *patch = json_new_object();
    }
    json_set(json_ensure(*patch, path), key, value ? value : json_add_null(NULL, NULL));
}

void
patch_set_string(cJSON **patch, const char *path, const char *key, const char *value)
{
    patch_set(patch, path, key, json_add_string(NULL, NULL, value));
}

void
patch_set_int(cJSON **patch, const char *path, const char *key, int64_t value)
{
    patch_set(patch, path, key, json_add_int(NULL, NULL, value));
}

void
patch_finalizer(cJSON **patch, const struct meta *object, bool present)
{
    cJSON *finalizers = json_new_array();
    VEC_FOR_EACH (finalizer, &object->finalizers) {
        if (!str_equal(*finalizer, FINALIZER_IN_USE)) {
            json_add_string(finalizers, NULL, *finalizer);
        }
    }
    if (present) {
        json_add_string(finalizers, NULL, FINALIZER_IN_USE);
    }
    patch_set(patch, "metadata", "finalizers", finalizers);
}

void
patch_send(cJSON *patch, const struct kube_resource *resource, const struct meta *object,
           const char *subresource, struct kube_request *request)
{
    char version[24];
    snprintf(version, sizeof version, "%" PRIu64, object->version);
    patch_set_string(&patch, "metadata", "resourceVersion", version);
    request->verb = KUBE_MERGE_PATCH;
    request->body = patch;
    kube_path(resource, object->namespace, object->name, subresource, &request->path);
}

void
request_delete(const struct kube_resource *resource, const struct meta *object,
               struct kube_request *request)
{
    request->verb = KUBE_DELETE;
    patch_set_string(&request->body, "preconditions", "uid", object->uid);
    patch_set_string(&request->body, "", "propagationPolicy", "Background");
    kube_path(resource, object->namespace, object->name, NULL, &request->path);
}
