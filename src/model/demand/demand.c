#include "usher/model/demand.h"

#include "device_charge.h"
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
    item->devices = rc_adopt(demand, device_charge_count(set, demand->n, context, &node));
    resource_rules_apply(context->rules, &node, item->devices, &quota);
    if (item->devices) {
        device_charge_add(item->devices, &node, &quota);
    }
    if (error) {
        error_set_once(demand, &demand->error, "%s", error);
        free(error);
    } else if (item->devices && item->devices->error) {
        error_set_once(demand, &demand->error, "%s", item->devices->error);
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
    intern_key_number(&key, demand->failed_flavors.n);
    VEC_FOR_EACH (flavor, &demand->failed_flavors) {
        intern_key_pointer(&key, *flavor);
    }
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
spec_as_created(const struct pod_set *set, const struct demand_context *context)
{
    const struct runtime_class *class = pod_runtime_class(set->spec, context);
    const struct pod_spec *spec =
        class ? pod_spec_constrain(set->spec, &class->node_selector, &class->tolerations)
              : rc_ref(set->spec);
    VEC_FOR_EACH (update, &context->updates) {
        if (update->pod_set == set->name) {
            RC_MOVE(spec, pod_spec_constrain(spec, &update->node_selector, &update->tolerations));
        }
    }
    return spec;
}

static void
copy_failed_flavors(struct demand *demand, const atom_span *flavors)
{
    atom_t *copy = rc_array(demand, flavors->n, sizeof *copy);
    for (size_t i = 0; i < flavors->n; i++) {
        copy[i] = rc_atom(demand, flavors->items[i]);
    }
    demand->failed_flavors = (atom_span){copy, flavors->n};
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
        item->spec = rc_adopt(demand, spec_as_created(set, context));
        item->topology = rc_adopt(demand, rc_ref(set->topology));
        count_pod_set(demand, context, set, item);
        demand->n++;
    }
    copy_failed_flavors(demand, &context->failed_flavors);
    return intern_demand(demand);
}

atom_t
demand_device_error(const struct demand *demand)
{
    VEC_FOR_EACH (item, demand) {
        if (item->devices && item->devices->error) {
            return item->devices->error;
        }
    }
    return NULL;
}

static amount_span
copy_amounts(void *owner, const amount_span *amounts)
{
    VEC_FOR_EACH (amount, amounts) {
        rc_atom(owner, amount->resource);
    }
    return (amount_span){rc_copy(owner, amounts->items, amounts->n, sizeof *amounts->items),
                         amounts->n};
}

/* Returns a copy to edit through '*items', and then to intern. */
static struct demand *
copy_demand(const struct demand *demand, struct pod_demand **items)
{
    struct demand *copy = rc_new(sizeof *copy);
    *copy = *(const struct demand *) rc_adopt(copy, rc_ref(demand));
    copy->items = *items = rc_copy(copy, demand->items, demand->n, sizeof **items);
    return copy;
}

const struct demand *
demand_add_devices(const struct demand *demand, const amount_span *charges)
{
    struct pod_demand *items;
    struct demand *sum = copy_demand(demand, &items);
    for (size_t i = 0; i < sum->n; i++) {
        if (charges[i].n) {
            items[i].devices = rc_adopt(sum, device_charge_raise(items[i].devices, &charges[i]));
            items[i].quota = amounts_sum(sum, &items[i].quota, &charges[i]);
        }
    }
    return intern_demand(sum);
}

static const struct pod_demand *
find_other_devices(const struct demand *admitted, const struct pod_demand *item)
{
    const struct pod_demand *old = VEC_FIND(admitted, name, item->name);
    return old && old->devices && !old->devices->error && old->devices != item->devices ? old
                                                                                        : NULL;
}

const struct demand *
demand_assume_devices(const struct demand *demand)
{
    struct pod_demand *items;
    struct demand *copy = copy_demand(demand, &items);
    for (size_t i = 0; i < copy->n; i++) {
        struct pod_demand *pods = &items[i];
        if (pods->devices) {
            struct amount *amounts = rc_array(copy, pods->node.n, sizeof *amounts);
            size_t n = 0;
            VEC_FOR_EACH (amount, &pods->node) {
                if (!VEC_FIND(&pods->devices->needs, extended_resource, amount->resource)) {
                    amounts[n++] = *amount;
                }
            }
            pods->node = (amount_span){amounts, n};
            pods->devices = NULL;
        }
    }
    return intern_demand(copy);
}

const struct demand *
demand_keep_devices(const struct demand *demand, const struct demand *admitted)
{
    bool differs = false;
    VEC_FOR_EACH (item, demand) {
        differs |= find_other_devices(admitted, item) != NULL;
    }
    if (!differs) {
        return rc_ref(demand);
    }
    struct pod_demand *items;
    struct demand *kept = copy_demand(demand, &items);
    kept->error = rc_atom(kept, admitted->error);
    for (size_t i = 0; i < kept->n; i++) {
        const struct pod_demand *old = find_other_devices(admitted, &items[i]);
        if (old) {
            items[i].devices = rc_adopt(kept, rc_ref(old->devices));
            items[i].quota = copy_amounts(kept, &old->quota);
            items[i].node = copy_amounts(kept, &old->node);
        }
    }
    return intern_demand(kept);
}
