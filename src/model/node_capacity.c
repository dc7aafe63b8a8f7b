#include "usher/model/node_capacity.h"

#include "usher/model/device_objects.h"

bool
node_serves_flavor(const struct node *node, const struct flavor *flavor)
{
    return node && node->ready && !node->cordoned &&
           labels_contain(&node->labels, &flavor->node_labels);
}

void
node_capacity_add(struct node_capacity *capacity, const struct flavor *flavor,
                  const struct node *node)
{
    if (!node_serves_flavor(node, flavor)) {
        return;
    }
    capacity->n_nodes++;
    VEC_FOR_EACH (amount, &node->allocatable) {
        struct node_total *total = VEC_FIND(&capacity->amounts, resource, amount->resource);
        if (total) {
            total->value = amount_add(total->value, amount->value);
            total->n_nodes += amount->value > 0;
        } else {
            VEC_PUSH(&capacity->amounts,
                     (struct node_total){amount->resource, amount->value, amount->value > 0});
        }
    }
}

static bool
counts_devices(const struct node_capacity *capacity, const struct resource_rules *rules,
               atom_t resource)
{
    if (rules->extended_devices && capacity->device_classes) {
        TABLE_FOR_EACH (const struct device_class, class, capacity->device_classes) {
            if (class->extended_resource == resource) {
                return true;
            }
        }
    }
    return VEC_FIND(&rules->device_mappings, resource, resource) ||
           str_has_prefix(resource, IMPLICIT_RESOURCE_PREFIX);
}

int64_t
node_capacity_get(const struct node_capacity *capacity, const struct resource_rules *rules,
                  atom_t resource)
{
    const struct node_total *total = VEC_FIND(&capacity->amounts, resource, resource);
    if ((total ? total->n_nodes : 0) < capacity->n_nodes &&
        counts_devices(capacity, rules, resource)) {
        return -1;
    }
    if (total || !capacity->n_nodes) {
        return total ? total->value : 0;
    }
    VEC_FOR_EACH (transformation, &rules->transformations) {
        if (VEC_FIND(&transformation->outputs, resource, resource)) {
            return -1;
        }
    }
    return 0;
}
