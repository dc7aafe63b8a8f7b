#include "request_source.h"

#include "usher/base/json.h"

static const char *const container_lists[] = {"spec.initContainers", "spec.containers"};

static void
default_requests(cJSON *template)
{
    for (size_t i = 0; i < ARRAY_SIZE(container_lists); i++) {
        JSON_FOR_EACH (container, json_get(template, container_lists[i])) {
            JSON_FOR_EACH (limit, json_get(container, "resources.limits")) {
                cJSON *requests = json_ensure((cJSON *) container, "resources.requests");
                if (limit->string && !json_member(requests, limit->string)) {
                    json_set(requests, limit->string, json_copy(limit));
                }
            }
        }
    }
}

/* Adds the quantities of 'map' in one spelling. */
static void
add_quantities(cJSON *list, const cJSON *map)
{
    cJSON *quantities = json_add_object(list, NULL);
    JSON_FOR_EACH (entry, map) {
        quantity_t value;
        if (entry->string && quantity_decode(entry, &value)) {
            json_add_string(quantities, entry->string, quantity_format(value).text);
        }
    }
}

/* What IdenticalWorkloadSchedulingRequirements compares. */
static cJSON *
scheduling_requirements(const cJSON *template)
{
    static const char *const constraints[] = {"spec.nodeSelector", "spec.tolerations",
                                              "spec.affinity", "spec.resourceClaims"};
    cJSON *json = json_new_object();
    for (size_t i = 0; i < ARRAY_SIZE(container_lists); i++) {
        cJSON *list = json_add_array(json, container_lists[i]);
        JSON_FOR_EACH (container, json_get(template, container_lists[i])) {
            add_quantities(list, json_get(container, "resources.requests"));
        }
    }
    cJSON *pod_level = json_add_array(json, "spec.resources");
    add_quantities(pod_level, json_get(template, "spec.resources.requests"));
    add_quantities(pod_level, json_get(template, "spec.resources.limits"));
    for (size_t i = 0; i < ARRAY_SIZE(constraints); i++) {
        const cJSON *value = json_get(template, constraints[i]);
        if (json_first(value)) {
            json_add(json, constraints[i], json_copy(value));
        }
    }
    return json;
}

/* Appends 'value' to 'list', and returns the index of the first element that equals it. */
static size_t
add_and_find(cJSON *list, cJSON *value)
{
    json_add(list, NULL, value);
    size_t index = 0;
    for (const cJSON *item = json_first(list); item != value && !json_equal(item, value);
         item = item->next) {
        index++;
    }
    return index;
}

static void
decode_sets(struct request_source *source, const cJSON *array)
{
    cJSON *templates = json_new_array(), *requirements = json_new_array();
    const cJSON *json = json_first(array);
    for (size_t i = 0; i < source->pod_sets->n; i++, json = json->next) {
        cJSON *template = pod_template_copy(json_member(json, "template"));
        default_requests(template);
        source->sets[i] = (struct source_set){
            .template = rc_adopt_string(source, json_to_string(template)),
            .first_equal[MERGE_NEVER] = i,
            .first_equal[MERGE_SAME_TEMPLATE] = add_and_find(templates, template),
            .first_equal[MERGE_SAME_REQUIREMENTS] =
                add_and_find(requirements, scheduling_requirements(template)),
        };
    }
    json_free(templates);
    json_free(requirements);
}

static void
decode_parameters(struct request_source *source, const cJSON *annotations)
{
    cJSON *parameters = json_new_object();
    JSON_FOR_EACH (entry, annotations) {
        if (entry->string && str_has_prefix(entry->string, ANNOTATION_PARAMETER_PREFIX)) {
            json_add_string(parameters, entry->string + strlen(ANNOTATION_PARAMETER_PREFIX),
                            json_string(entry, ""));
        }
    }
    labels_decode(source, parameters, &source->parameters);
    json_free(parameters);
}

const struct request_source *
request_source_decode(const cJSON *workload)
{
    struct request_source *source = rc_new(sizeof *source);
    const cJSON *array = json_get(workload, "spec.podSets");
    source->pod_sets = rc_adopt(source, pod_sets_decode(array));
    decode_sets(source, array);
    decode_parameters(source, json_get(workload, "metadata.annotations"));
    return source;
}
