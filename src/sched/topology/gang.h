/* gang.h: what is placed together: one pod set, or a group of workers and their leader. */
#pragma once

#include "domain_tree.h"
#include "topology.h"

/* A number of pods that go to one node. */
struct binding {
    uint32_t slot;
    int32_t count;
};

struct gang_member {
    const struct pod_demand *pods;
    size_t index; /* Of the pod set in the topo_request. */
    int32_t count;
    VEC(struct binding) bindings; /* Where the pods have been placed. */
};

struct gang_layer {
    uint32_t depth;
    int32_t size;
};

struct gang {
    struct domain_tree *tree;
    bool assume_empty;
    const bool *avoided;   /* For each slot, whether to avoid its node; or NULL. */
    const int32_t *limits; /* For each slot, the most workers that its node may take; or NULL. */
    bool shares_devices;   /* It takes devices, and some are shared: see shared_devices.h. */

    struct gang_member workers;
    struct gang_member leader; /* Its 'pods' is NULL if there is none. */

    enum topology_mode mode; /* Required, preferred or unconstrained. */
    uint32_t depth;          /* Of the level at which one domain should hold the gang. */
    struct gang_layer layers[MAX_SLICE_LAYERS];
    size_t n_layers;
};

/* A request's gangs, sorted by the name of their flavor, and then in the order of the spec. */
struct gangs {
    struct gang items[MAX_POD_SETS];
    size_t n;
};

/* Returns false if 'request' is invalid or lacks a flavor or topology.  Then it stores the pod set
 * at fault in '*blamed', and appends why to 'reason', if not NULL.  Destroy 'gangs' either way. */
bool gangs_init(struct gangs *gangs, struct topo *topo, const struct topo_request *request,
                size_t *blamed, struct buf *reason);
void gangs_destroy(struct gangs *gangs);
void gang_destroy(struct gang *gang);

/* A copy of 'gang' without its bindings. */
struct gang gang_unplaced(const struct gang *gang);

/* With 'sign' 1, adds the gang's bindings to the nodes' usage, for later gangs.  -1 undoes that. */
void gang_occupy(const struct gang *gang, int sign);

/* Both sort the bindings of 'member' into rank order: by label path, but with a short slice last.
 * gang_placement() also returns them as a new placement. */
const struct placement *gang_placement(const struct gang *gang, struct gang_member *member);
void gang_rank_bindings(const struct gang *gang, struct gang_member *member);

/* Returns a new placement on the levels of 'tree', with copies of 'values' and 'counts'. */
const struct placement *gang_new_placement(const struct domain_tree *tree, const atom_t *values,
                                           const int32_t *counts, size_t n_domains);
