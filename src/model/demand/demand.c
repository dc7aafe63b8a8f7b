#include "usher/model/demand.h"

#include "model/intern_keys.h"
#include "model/pod_requests.h"
#include "model/resource_rules.h"

static void
count_pod_set(struct demand *demand, const struct demand_context *context,
              const struct pod_set *set, struct pod_demand *item)
{
    struct quantity_map node, quota;
    quantity_map_init(&node);
    quantity_map_init(&quota);
    char *error = pod_requests_count(set->spec, demand->n, context, &node);
    resource_rules_apply(context->rules, &node, NULL, &quota);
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
        intern_key_pointer(&key, item->devices);
        intern_key_amounts(&key, &item->quota);
        intern_key_amounts(&key, &item->node);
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
        count_pod_set(demand, context, set, item);
        demand->n++;
    }
    return intern_demand(demand);
}
