/* The hash must be Kueue's, or a replacement pod would not get the role of a pod that Kueue queued.
 * Kueue hashes JSON with the keys below, in this order.  Inside those keys, the API server's order
 * is already the same as Kueue's. */
#include "pod_role.h"

#include <openssl/sha.h>

#include "usher/jobs/queued_pod.h"

static void
add_or_null(cJSON *shape, const char *key, const cJSON *value)
{
    json_add(shape, key, value ? json_copy(value) : json_add_null(NULL, NULL));
}

static void
add_field(cJSON *shape, const cJSON *spec, const char *key)
{
    add_or_null(shape, key, json_get(spec, key));
}

static void
add_containers(cJSON *shape, const cJSON *spec, const char *key)
{
    const cJSON *containers = json_get(spec, key);
    cJSON *array = json_first(containers) ? json_add_array(shape, key) : json_add_null(shape, key);
    JSON_FOR_EACH (container, containers) {
        cJSON *json = json_add_object(array, NULL);
        add_field(json, container, "ports");
        add_field(json_add_object(json, "resources"), json_get(container, "resources"), "requests");
    }
}

static cJSON *
shape_of(const cJSON *spec)
{
    cJSON *root = json_new_object(), *shape = json_add_object(root, "spec");
    add_field(shape, spec, "affinity");
    add_containers(shape, spec, "containers");
    add_containers(shape, spec, "initContainers");
    add_field(shape, spec, "nodeSelector");
    add_field(shape, spec, "overhead");
    add_field(shape, spec, "priority");
    add_field(shape, spec, "resourceClaims");
    if (json_get(spec, "resources")) {
        add_or_null(shape, "resources", json_get(spec, "resources.requests"));
    }
    add_field(shape, spec, "runtimeClassName");
    add_field(shape, spec, "tolerations");
    add_field(shape, spec, "topologySpreadConstraints");
    return root;
}

char *
pod_role_name(const cJSON *object)
{
    const char *preset = meta_annotation(object, ANNOTATION_ROLE);
    if (preset) {
        return xstrdup(preset);
    }
    cJSON *shape = shape_of(json_get(object, "spec"));
    struct buf text = {0};
    json_print(shape, &text);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *) text.data, text.length, digest);
    buf_destroy(&text);
    json_free(shape);
    return xasprintf("%02x%02x%02x%02x", digest[0], digest[1], digest[2], digest[3]);
}
