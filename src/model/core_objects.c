#include "usher/model/core_objects.h"

#include "decode.h"

const struct namespace_info *
namespace_decode(const cJSON *object)
{
    struct namespace_info *info = rc_new(sizeof *info);
    meta_decode(info, object, &info->meta);
    labels_decode(info, json_get(object, "metadata.labels"), &info->labels);
    return info;
}

static void
decode_bounds(struct limit_range *range, const cJSON *item, size_t index, const char *key,
              quantity_span *bounds)
{
    atom_t error = quantities_decode_nonnegative(range, json_member(item, key), bounds);
    if (error) {
        error_set_once(range, &range->meta.error, "spec.limits[%zu].%s: %s", index, key, error);
    }
}

const struct limit_range *
limit_range_decode(const cJSON *object)
{
    struct limit_range *range = rc_new(sizeof *range);
    meta_decode(range, object, &range->meta);
    const cJSON *array = decode_array(object, "spec.limits");
    struct limit_range_item *items = rc_array(range, json_count(array), sizeof *items);
    range->items.items = items;
    size_t index = 0;
    JSON_FOR_EACH (json, array) {
        const char *type = json_string(json, "type");
        if (str_equal(type, "Pod") || str_equal(type, "Container")) {
            struct limit_range_item *item = &items[range->items.n++];
            item->for_pod = str_equal(type, "Pod");
            decode_bounds(range, json, index, "min", &item->min);
            decode_bounds(range, json, index, "max", &item->max);
            decode_bounds(range, json, index, "default", &item->default_limits);
            decode_bounds(range, json, index, "defaultRequest", &item->default_requests);
            decode_bounds(range, json, index, "maxLimitRequestRatio", &item->max_ratios);
        }
        index++;
    }
    return range;
}

const struct runtime_class *
runtime_class_decode(const cJSON *object)
{
    struct runtime_class *class = rc_new(sizeof *class);
    meta_decode(class, object, &class->meta);
    atom_t error = quantities_decode_nonnegative(class, json_get(object, "overhead.podFixed"),
                                                 &class->overhead);
    if (error) {
        error_set_once(class, &class->meta.error, "overhead.podFixed: %s", error);
    }
    labels_decode(class, json_get(object, "scheduling.nodeSelector"), &class->node_selector);
    tolerations_decode(class, json_get(object, "scheduling.tolerations"), &class->tolerations);
    if (!decode_is_string_map(json_get(object, "scheduling.nodeSelector"))) {
        error_set_once(class, &class->meta.error,
                       "scheduling.nodeSelector: must be a map of strings");
    }
    return class;
}

const struct node *
node_decode(const cJSON *object)
{
    struct node *node = rc_new(sizeof *node);
    meta_decode(node, object, &node->meta);
    labels_decode(node, json_get(object, "metadata.labels"), &node->labels);
    taints_decode(node, json_get(object, "spec.taints"), &node->taints);
    node->cordoned = json_bool(object, "spec.unschedulable", false);
    atom_t error = amounts_decode(node, json_get(object, "status.allocatable"), &node->allocatable);
    if (error) {
        error_set_once(node, &node->meta.error, "status.allocatable: %s", error);
    }
    JSON_FOR_EACH (condition, decode_array(object, "status.conditions")) {
        if (str_equal(json_string(condition, "type"), "Ready")) {
            node->reports_readiness = true;
            node->ready = str_equal(json_string(condition, "status"), "True");
        }
    }
    return node;
}

static bool
taints_equal(const taint_span *a, const taint_span *b)
{
    for (size_t i = 0; a->n == b->n && i < a->n; i++) {
        const struct taint *x = &a->items[i], *y = &b->items[i];
        if (x->key != y->key || x->value != y->value || x->effect != y->effect) {
            return false;
        }
    }
    return a->n == b->n;
}

bool
node_equal(const struct node *a, const struct node *b)
{
    return a->cordoned == b->cordoned && a->ready == b->ready &&
           a->reports_readiness == b->reports_readiness && labels_equal(&a->labels, &b->labels) &&
           taints_equal(&a->taints, &b->taints) && amounts_equal(&a->allocatable, &b->allocatable);
}
