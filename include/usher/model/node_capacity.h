/* node_capacity.h: what the nodes of a ResourceFlavor can hold. */
#pragma once

#include "usher/base/table.h"
#include "usher/model/config.h"
#include "usher/model/core_objects.h"
#include "usher/model/queues.h"

struct node_total {
    atom_t resource;
    int64_t value;
    size_t n_nodes; /* That have some of it. */
};

/* The sum of the allocatable amounts of a flavor's nodes that are ready and not cordoned.  A zeroed
 * struct has none.  Its atoms are borrowed from the nodes. */
struct node_capacity {
    VEC(struct node_total) amounts;
    size_t n_nodes;
    const struct table *device_classes; /* Each struct device_class; or NULL for none. */
};

/* Whether 'node', which may be NULL, counts for 'flavor'. */
bool node_serves_flavor(const struct node *node, const struct flavor *flavor);

/* Adds 'node' if it counts for 'flavor'. */
void node_capacity_add(struct node_capacity *capacity, const struct flavor *flavor,
                       const struct node *node);

/* Returns -1 if there are nodes, but they cannot say how much there is of 'resource': only a
 * transformation makes it, or devices may stand for it on a node that has none. */
int64_t node_capacity_get(const struct node_capacity *capacity, const struct resource_rules *rules,
                          atom_t resource);
