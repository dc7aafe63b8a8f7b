/* flavor_nodes.h: compares the quota of each flavor with what its nodes can hold. */
#pragma once

#include "control/modules.h"

/* One resource of one flavor. */
struct flavor_supply {
    const struct flavor *flavor;
    atom_t resource;
    int64_t quota;    /* The nominal quotas of all ClusterQueues and Cohorts, as written. */
    int64_t capacity; /* Of the flavor's nodes that are ready and not cordoned. */
    size_t n_nodes;
};

typedef VEC(struct flavor_supply) flavor_supply_vec;

/* Appends each pair that has quota and that nodes can report, by flavor and resource.  Appends none
 * while the nodes are not known. */
void flavor_supplies_list(const struct control *control, flavor_supply_vec *supplies);
