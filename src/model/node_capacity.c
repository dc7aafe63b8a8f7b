#include "usher/model/node_capacity.h"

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
        struct amount *total = VEC_FIND(&capacity->amounts, resource, amount->resource);
        if (total) {
            total->value = amount_add(total->value, amount->value);
        } else {
            VEC_PUSH(&capacity->amounts, *amount);
        }
    }
}

int64_t
node_capacity_get(const struct node_capacity *capacity, const struct resource_rules *rules,
                  atom_t resource)
{
    const struct amount *total = VEC_FIND(&capacity->amounts, resource, resource);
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
