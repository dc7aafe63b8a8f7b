#include "usher/model/demand.h"

#include "pod_requests.h"
#include "pod_resize.h"
#include "usher/model/intern.h"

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

/* Turns what a pod asks of its node into what it is charged. */
static void
apply_rules(const struct resource_rules *rules, const struct quantity_map *requests,
            struct quantity_map *quota)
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
        if (!transformation || !transformation->replace) {
            quantity_map_set(quota, entry->resource, entry->value);
        }
    }
    VEC_FOR_EACH (entry, &generated) {
        quantity_map_add(quota, entry->resource, MAX(entry->value, 0));
    }
    quota->overflowed |= generated.overflowed;
}

static void
count_pod_set(struct demand *demand, const struct demand_context *context,
              const struct pod_spec *spec, struct pod_demand *item)
{
    struct quantity_map node, quota;
    quantity_map_init(&node);
    quantity_map_init(&quota);
    char *error = pod_requests_count(spec, demand->n, context, &node);
    apply_rules(context->rules, &node, &quota);
    if (error) {
        error_set_once(demand, &demand->error, "%s", error);
        free(error);
    } else if (quota.overflowed) {
        error_set_once(
            demand, &demand->error,
            "resources validation failed: pod set %s is charged for more than %d resources",
            item->name, QUANTITY_MAP_CAPACITY);
    }
    quantity_map_round(&node, demand, &item->node);
    quantity_map_round(&quota, demand, &item->quota);
}

static void
key_amounts(struct buf *key, const amount_span *amounts)
{
    intern_key_number(key, amounts->n);
    VEC_FOR_EACH (amount, amounts) {
        intern_key_pointer(key, amount->resource);
        intern_key_number(key, (uint64_t) amount->value);
    }
}

static const struct demand *
intern_demand(struct demand *demand)
{
    struct buf key = intern_key("demand");
    intern_key_pointer(&key, demand->error);
    VEC_FOR_EACH (item, demand) {
        intern_key_pointer(&key, item->name);
        intern_key_number(&key, (uint32_t) item->count);
        intern_key_number(&key, (uint32_t) item->min_count);
        intern_key_pointer(&key, item->spec);
        intern_key_pointer(&key, item->topology);
        key_amounts(&key, &item->quota);
        key_amounts(&key, &item->node);
    }
    return intern_object(demand, &key);
}

static const struct pod_spec *
spec_as_created(const struct pod_spec *spec, const struct demand_context *context)
{
    const struct runtime_class *class = pod_runtime_class(spec, context);
    return class ? pod_spec_constrain(spec, &class->node_selector, &class->tolerations)
                 : rc_ref(spec);
}

const struct demand *
demand_compute(const struct pod_sets *sets, const reclaimable_span *reclaimable,
               const struct demand_context *context)
{
    struct demand *demand = rc_new(sizeof *demand);
    struct pod_demand *items = rc_array(demand, sets->n, sizeof *items);
    demand->items = items;
    if (sets->error) {
        error_set_once(demand, &demand->error, "resources validation failed: %s", sets->error);
    }
    VEC_FOR_EACH (set, sets) {
        struct pod_demand *item = &items[demand->n];
        item->name = rc_atom(demand, set->name);
        item->count = MAX(set->count - reclaimable_get(reclaimable, set->name), 0);
        item->min_count = MIN(set->min_count, item->count);
        item->spec = rc_adopt(demand, spec_as_created(set->spec, context));
        item->topology = rc_adopt(demand, rc_ref(set->topology));
        count_pod_set(demand, context, set->spec, item);
        demand->n++;
    }
    return intern_demand(demand);
}

static const struct pod_usage *
count_usage(const struct pod_spec *spec, const struct resource_rules *rules)
{
    struct quantity_map node, quota;
    quantity_map_init(&node);
    quantity_map_init(&quota);
    free(pod_requests_count(spec, 0, &(struct demand_context){.pods_exist = true}, &node));
    apply_rules(rules, &node, &quota);

    struct pod_usage *usage = rc_new(sizeof *usage);
    quantity_map_round(&node, usage, &usage->amounts);
    quantity_map_round(&quota, usage, &usage->quota);
    struct buf key = intern_key("pod_usage");
    key_amounts(&key, &usage->amounts);
    key_amounts(&key, &usage->quota);
    return intern_object(usage, &key);
}

const struct pod_usage *
pod_usage_decode(const cJSON *pod, const struct resource_rules *rules)
{
    const struct pod_spec *spec = pod_resize_decode_requests(pod);
    const struct pod_usage *usage = count_usage(spec, rules);
    rc_unref(spec);
    return usage;
}

const struct pod_usage *
pod_usage_compute(const struct pod_spec *spec)
{
    return count_usage(spec, NULL);
}
