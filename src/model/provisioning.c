#include "usher/model/provisioning.h"

#include "decode.h"

#define DEFAULT_MAX_RETRIES 3
#define DEFAULT_BACKOFF_BASE_SECONDS 60
#define DEFAULT_BACKOFF_MAX_SECONDS 1800

static void
decode_retries(struct provisioning_config *config, const cJSON *json)
{
    config->max_retries = MAX(json_int32(json, "backoffLimitCount", DEFAULT_MAX_RETRIES), 0);
    config->backoff_base_seconds =
        MAX(json_int32(json, "backoffBaseSeconds", DEFAULT_BACKOFF_BASE_SECONDS), 0);
    config->backoff_max_seconds =
        MAX(json_int32(json, "backoffMaxSeconds", DEFAULT_BACKOFF_MAX_SECONDS), 0);
}

static void
decode_selectors(struct provisioning_config *config, const cJSON *array)
{
    struct detail_selector *items = rc_array(config, json_count(array), sizeof *items);
    config->selectors.items = items;
    JSON_FOR_EACH (json, array) {
        struct detail_selector selector = {
            .key = decode_atom(config, json, "key"),
            .detail = decode_atom(config, json, "valueFromProvisioningClassDetail"),
        };
        if (selector.key && selector.detail) {
            items[config->selectors.n++] = selector;
        } else {
            error_set_once(config, &config->meta.error,
                           "spec.podSetUpdates.nodeSelector[%zu]: needs a key and a "
                           "valueFromProvisioningClassDetail",
                           config->selectors.n);
        }
    }
}

const struct provisioning_config *
provisioning_config_decode(const cJSON *object)
{
    struct provisioning_config *config = decode_object(object, sizeof *config);
    struct meta *meta = &config->meta;
    config->class_name = decode_required_name(meta, object, "spec.provisioningClassName");
    labels_decode(config, json_get(object, "spec.parameters"), &config->parameters);
    decode_atoms(config, decode_array(object, "spec.managedResources"), "",
                 &config->managed_resources);
    decode_retries(config, json_get(object, "spec.retryStrategy"));
    decode_selectors(config, decode_array(object, "spec.podSetUpdates.nodeSelector"));
    config->merge_policy =
        DECODE_CHOICE(meta, object, "spec.podSetMergePolicy", NULL, "IdenticalPodTemplates",
                      "IdenticalWorkloadSchedulingRequirements");
    config->timeout = decode_time_limit(meta, object, ANNOTATION_PROVISIONING_TIMEOUT);
    return config;
}

static void *
decode_owned(const cJSON *json, size_t size)
{
    struct provisioning_object *object = decode_object(json, size);
    owner_ref_decode(object, json, &object->owner);
    object->made_for = rc_atom(object, meta_annotation(json, ANNOTATION_MADE_FOR));
    return object;
}

const struct provisioning_request *
provisioning_request_decode(const cJSON *object)
{
    struct provisioning_request *request = decode_owned(object, sizeof *request);
    request->class_name = decode_atom(request, object, "spec.provisioningClassName");
    labels_decode(request, json_get(object, "spec.parameters"), &request->parameters);

    const cJSON *array = decode_array(object, "spec.podSets");
    struct requested_pods *items = rc_array(request, json_count(array), sizeof *items);
    request->pod_sets.items = items;
    JSON_FOR_EACH (json, array) {
        items[request->pod_sets.n++] = (struct requested_pods){
            .template_name = decode_atom(request, json, "podTemplateRef.name"),
            .count = json_int32(json, "count", 0),
        };
    }

    conditions_decode(request, json_get(object, "status.conditions"), &request->conditions);
    labels_decode(request, json_get(object, "status.provisioningClassDetails"), &request->details);
    return request;
}

const struct provisioning_object *
provisioning_template_decode(const cJSON *object)
{
    return str_has_prefix(json_string(object, "metadata.name"), POD_TEMPLATE_PREFIX)
               ? decode_owned(object, sizeof(struct provisioning_object))
               : NULL;
}
