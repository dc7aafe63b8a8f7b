/* node_capacity.h: what the nodes of a ResourceFlavor can hold. */
#pragma once

#include "usher/model/config.h"
#include "usher/model/core_objects.h"
#include "usher/model/queues.h"

/* The sum of the allocatable amounts of a flavor's nodes that are ready and not cordoned.  A zeroed
 * struct has none.  Its atoms are borrowed from the nodes. */
struct node_capacity {
    VEC(struct amount) amounts;
    size_t n_nodes;
};

/* Whether 'node', which may be NULL, counts for 'flavor'. */
bool node_serves_flavor(const struct node *node, const struct flavor *flavor);

/* Adds 'node' if it counts for 'flavor'. */
void node_capacity_add(struct node_capacity *capacity, const struct flavor *flavor,
                       const struct node *node);

/* Returns -1 for a resource that only a transformation makes, unless there are no nodes at all: no
 * node can say how much of it there is. */
int64_t node_capacity_get(const struct node_capacity *capacity, const struct resource_rules *rules,
                          atom_t resource);
