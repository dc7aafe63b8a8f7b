#include "usher/model/encode.h"

#include "decode.h"

cJSON *
requirements_encode(const requirement_span *requirements)
{
    cJSON *array = json_new_array();
    VEC_FOR_EACH (requirement, requirements) {
        cJSON *json = json_add_object(array, NULL);
        json_add_string(json, "key", requirement->key);
        json_add_string(json, "operator", match_operator_names[requirement->op]);
        cJSON *values = requirement->values.n ? json_add_array(json, "values") : NULL;
        VEC_FOR_EACH (value, &requirement->values) {
            json_add_string(values, NULL, *value);
        }
    }
    return array;
}

static void
add_affinity(cJSON *json, const struct pod_spec *spec)
{
    cJSON *terms = json_add_array(json_ensure(json, REQUIRED_AFFINITY), "nodeSelectorTerms");
    VEC_FOR_EACH (term, &spec->affinity) {
        cJSON *entry = json_add_object(terms, NULL);
        if (term->labels.n) {
            json_add(entry, "matchExpressions", requirements_encode(&term->labels));
        }
        if (term->fields.n) {
            json_add(entry, "matchFields", requirements_encode(&term->fields));
        }
    }
}

static void
add_spec(cJSON *json, const struct pod_demand *pods)
{
    const struct pod_spec *spec = pods->spec;
    cJSON *selector = spec->node_selector.n ? json_add_object(json, "nodeSelector") : NULL;
    VEC_FOR_EACH (label, &spec->node_selector) {
        json_add_string(selector, label->key, label->value);
    }
    cJSON *tolerations = spec->tolerations.n ? json_add_array(json, "tolerations") : NULL;
    VEC_FOR_EACH (toleration, &spec->tolerations) {
        json_add(tolerations, NULL, toleration_encode(toleration));
    }
    if (spec->has_affinity) {
        add_affinity(json, spec);
    }
    cJSON *container = json_add_object(json_add_array(json, "containers"), NULL);
    cJSON *requests = json_ensure(container, "resources.requests");
    VEC_FOR_EACH (amount, &pods->node) {
        json_add_string(requests, amount->resource,
                        amount_format(amount->resource, amount->value).text);
    }
}

char *
demand_encode(const struct demand *demand)
{
    cJSON *array = json_new_array();
    VEC_FOR_EACH (pods, demand) {
        cJSON *set = json_add_object(array, NULL);
        json_add_string(set, "name", pods->name);
        json_add_int(set, "count", pods->count);
        if (pods->min_count) {
            json_add_int(set, "minCount", pods->min_count);
        }
        json_add(set, "topologyRequest", topology_request_encode(pods->topology));
        add_spec(json_ensure(set, "template.spec"), pods);
    }
    char *text = json_to_string(array);
    json_free(array);
    return text;
}
