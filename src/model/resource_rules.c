#include "resource_rules.h"

static bool
is_excluded(const struct resource_rules *rules, atom_t resource)
{
    VEC_FOR_EACH (prefix, &rules->excluded_prefixes) {
        if (str_has_prefix(resource, *prefix)) {
            return true;
        }
    }
    return false;
}

static const struct transformation *
find_transformation(const struct resource_rules *rules, atom_t resource)
{
    return VEC_FIND(&rules->transformations, input, resource);
}

static void
transform(const struct transformation *transformation, const struct quantity_map *requests,
          struct quantity_map *generated)
{
    quantity_t input = quantity_map_get(requests, transformation->input);
    const quantity_t *factor = quantity_map_find(requests, transformation->multiply_by);
    if (factor) {
        input = quantity_multiply(input, *factor);
    }
    VEC_FOR_EACH (output, &transformation->outputs) {
        quantity_map_add(generated, output->resource, quantity_multiply(input, output->value));
    }
}

void
resource_rules_apply(const struct resource_rules *rules, const struct quantity_map *requests,
                     const struct pod_devices *devices, struct quantity_map *quota)
{
    static const struct resource_rules no_rules;
    rules = rules ? rules : &no_rules;
    struct quantity_map generated;
    quantity_map_init(&generated);
    VEC_FOR_EACH (entry, requests) {
        if (is_excluded(rules, entry->resource)) {
            continue;
        }
        const struct transformation *transformation = find_transformation(rules, entry->resource);
        if (transformation) {
            transform(transformation, requests, &generated);
        }
        if ((!transformation || !transformation->replace) &&
            !(devices && VEC_FIND(&devices->needs, extended_resource, entry->resource))) {
            quantity_map_set(quota, entry->resource, entry->value);
        }
    }
    VEC_FOR_EACH (entry, &generated) {
        quantity_map_add(quota, entry->resource, MAX(entry->value, 0));
    }
    quota->overflowed |= generated.overflowed;
}
