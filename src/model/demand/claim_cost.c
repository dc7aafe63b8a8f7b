/* What a ResourceClaim that exists takes of quota: see resource_claim.h. */
#include "device_charge.h"
#include "device_supply.h"
#include "model/intern_keys.h"
#include "usher/base/json.h"
#include "usher/model/device_objects.h"
#include "usher/model/resource_claim.h"

#define ANNOTATION_EXTENDED "resource.kubernetes.io/extended-resource-claim"

bool
resource_claim_is_extended(const cJSON *object)
{
    return meta_annotation(object, ANNOTATION_EXTENDED) != NULL;
}

const cJSON *
resource_claim_results(const cJSON *object)
{
    return json_get(object, "status.allocation.devices.results");
}

static const struct claim_cost *
intern_cost(const struct quantity_map *claimed, const struct quantity_map *extended)
{
    if (!claimed->n && !extended->n) {
        return NULL;
    }
    struct claim_cost *cost = rc_new(sizeof *cost);
    quantity_map_round(claimed, cost, &cost->claimed);
    quantity_map_round(extended, cost, &cost->extended);
    struct buf key = intern_key("claim_cost");
    intern_key_amounts(&key, &cost->claimed);
    intern_key_amounts(&key, &cost->extended);
    return intern_object(cost, &key);
}

/* The choice that a result names as "<request>", or as "<request>/<choice>"; or NULL. */
static const struct device_choice *
find_choice(const struct claim_spec *spec, const char *name)
{
    VEC_FOR_EACH (request, &spec->requests) {
        if (!request->name || !str_has_prefix(name, request->name)) {
            continue;
        }
        const char *rest = name + strlen(request->name);
        VEC_FOR_EACH (choice, &request->choices) {
            if (*rest ? *rest == '/' && str_equal(rest + 1, choice->name) : !choice->name) {
                return choice;
            }
        }
    }
    return NULL;
}

/* Returns false if the device is not published. */
static bool
add_figures(const struct device_mapping *mapping, const struct device_choice *choice,
            const cJSON *result, const struct device_objects *objects, struct quantity_map *cost)
{
    atom_t driver = atom_find(json_string(result, "driver"));
    size_t index;
    const struct resource_slice *slice =
        device_catalog_find_device(objects->catalog, driver, atom_find(json_string(result, "pool")),
                                   str_or(json_string(result, "device"), ""), &index);
    for (size_t i = 0; slice && i < mapping->sources.n; i++) {
        const struct device_source *source = &mapping->sources.items[i];
        const struct device_filter *filter = device_source_filter(source);
        if (resource_slice_match(slice, filter, NULL).possible >> index & 1) {
            int64_t figure =
                slice_device_figure(slice, index, source, device_choice_capacity(choice, source));
            quantity_map_add(cost, mapping->resource, MAX(figure, 0) * QUANTITY_ONE);
        }
        rc_unref(filter);
    }
    return slice != NULL;
}

/* Adds one allocated device.  Returns false if its cost is not known. */
static bool
add_result(const cJSON *object, const struct claim_spec *spec, const cJSON *result,
           const struct demand_context *context, struct quantity_map *cost)
{
    const struct device_choice *choice = find_choice(spec, json_string(result, "request"));
    if (!choice) {
        return false;
    }
    bool is_mapped = false, is_known = true;
    VEC_FOR_EACH (mapping, &context->rules->device_mappings) {
        if (!ATOMS_CONTAIN(&mapping->classes, choice->class_name)) {
            continue;
        }
        is_mapped = true;
        if (mapping->sources.n) {
            is_known &= add_figures(mapping, choice, result, context->devices, cost);
        } else {
            quantity_map_add(cost, mapping->resource, QUANTITY_ONE);
        }
    }
    const struct device_class *class =
        table_find(&context->devices->classes, NULL, choice->class_name);
    if (!is_mapped && resource_claim_is_extended(object) && class && class->extended_resource) {
        quantity_map_add(cost, class->extended_resource, QUANTITY_ONE);
    }
    return is_known;
}

static void
raise_to_most(const struct claim_spec *spec, const struct demand_context *context,
              struct quantity_map *cost)
{
    const struct pod_devices *devices = device_charge_count_claim(spec, context);
    VEC_FOR_EACH (amount, &devices->claimed) {
        quantity_t counted = quantity_map_get(cost, amount->resource);
        quantity_map_set(cost, amount->resource, MAX(counted, amount->value * QUANTITY_ONE));
    }
    rc_unref(devices);
}

const struct claim_cost *
claim_cost_compute(const cJSON *object, const struct claim_spec *spec,
                   const struct demand_context *context)
{
    struct quantity_map cost, none;
    quantity_map_init(&cost);
    quantity_map_init(&none);
    bool is_known = resource_claim_results(object) != NULL;
    JSON_FOR_EACH (result, resource_claim_results(object)) {
        if (!json_bool(result, "adminAccess", false)) {
            is_known &= add_result(object, spec, result, context, &cost);
        }
    }
    if (!is_known) {
        raise_to_most(spec, context, &cost);
    }
    if (!resource_claim_is_extended(object)) {
        return intern_cost(&cost, &none);
    }
    return context->rules->extended_devices ? intern_cost(&none, &cost) : NULL;
}

static void
add_amounts(struct quantity_map *sum, const amount_span *amounts)
{
    VEC_FOR_EACH (amount, amounts) {
        quantity_map_add(sum, amount->resource, amount->value * QUANTITY_ONE);
    }
}

const struct claim_cost *
claim_cost_sum(const struct claim_cost *const *costs, size_t n)
{
    struct quantity_map claimed, extended;
    quantity_map_init(&claimed);
    quantity_map_init(&extended);
    for (size_t i = 0; i < n; i++) {
        if (costs[i]) {
            add_amounts(&claimed, &costs[i]->claimed);
            add_amounts(&extended, &costs[i]->extended);
        }
    }
    return intern_cost(&claimed, &extended);
}
