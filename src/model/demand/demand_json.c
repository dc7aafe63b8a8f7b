#include "usher/model/demand_json.h"

#include "device_charge.h"
#include "model/decode.h"
#include "usher/model/encode.h"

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
add_amount(cJSON *map, atom_t resource, int64_t amount)
{
    json_add_string(map, resource, amount_format(resource, amount).text);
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
        if (!pods->devices ||
            !VEC_FIND(&pods->devices->needs, extended_resource, amount->resource)) {
            add_amount(requests, amount->resource, amount->value);
        }
    }
}

static void
add_devices(cJSON *json, const struct pod_demand *pods)
{
    struct quantity_map node, charge;
    quantity_map_init(&node);
    quantity_map_init(&charge);
    quantity_map_add_amounts(&node, &pods->node);
    device_charge_add(pods->devices, &node, &charge);
    VEC_FOR_EACH (entry, &charge) {
        add_amount(json_ensure(json, "devices"), entry->resource,
                   quantity_to_amount(entry->resource, entry->value));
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
        if (pods->devices) {
            add_devices(set, pods);
        }
    }
    char *text = json_to_string(array);
    json_free(array);
    return text;
}

const struct demand *
demand_decode(const cJSON *pod_sets, const struct demand_context *context)
{
    struct pod_sets *sets = rc_new(sizeof *sets);
    *sets = *(const struct pod_sets *) rc_adopt(sets, pod_sets_decode(pod_sets));
    amount_span charges[MAX_POD_SETS] = {{0}};
    const cJSON *set = json_first(pod_sets);
    for (size_t i = 0; i < sets->n && set; i++, set = set->next) {
        atom_t error = amounts_decode(sets, json_member(set, "devices"), &charges[i]);
        if (error) {
            error_set_once(sets, &sets->error, "podSets[%zu].devices: %s", i, error);
        }
    }
    const struct demand *demand = demand_compute(sets, &(reclaimable_span){0}, context);
    RC_MOVE(demand, demand_add_devices(demand, charges));
    rc_unref(sets);
    return demand;
}
