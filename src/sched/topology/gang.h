/* gang.h: what is placed in one go: a pod set, or a group of workers and their leader. */
#pragma once

#include "domain_tree.h"
#include "topology.h"

/* Some pods on one node. */
struct binding {
    uint32_t slot;
    int32_t count;
};

struct gang_member {
    const struct pod_demand *pods;
    size_t index; /* In the request. */
    int32_t count;
    VEC(struct binding) bindings; /* Where they have been placed. */
};

struct gang_layer {
    uint32_t depth;
    int32_t size;
};

struct gang {
    struct domain_tree *tree;
    bool assume_empty;
    const bool *avoided; /* For each slot, whether to keep off it; or NULL. */

    struct gang_member workers;
    struct gang_member leader; /* Its 'pods' is NULL if there is none. */

    enum topology_mode mode; /* Required, preferred or unconstrained. */
    uint32_t depth;          /* At which one domain is looked for. */
    struct gang_layer layers[MAX_SLICE_LAYERS];
    size_t n_layers;
};

/* A request's gangs: by the name of their flavor, and then in the order of the spec. */
struct gangs {
    struct gang items[MAX_POD_SETS];
    size_t n;
};

/* Returns false if no nodes could meet 'request'; then it stores the pod set to blame, and appends
 * why to 'reason' unless that is NULL.  'gangs' is to be destroyed either way. */
bool gangs_init(struct gangs *gangs, struct topo *topo, const struct topo_request *request,
                size_t *blamed, struct buf *reason);
void gangs_destroy(struct gangs *gangs);
void gang_destroy(struct gang *gang);

/* Makes its spots take room ('sign' 1), so that other gangs see them, or give it back (-1). */
void gang_occupy(const struct gang *gang, int sign);

/* Returns a new placement from a member's spots, which it puts in rank order: by label path, but
 * with a short slice last. */
const struct placement *gang_placement(const struct gang *gang, struct gang_member *member);
void gang_rank_bindings(const struct gang *gang, struct gang_member *member);

/* Returns a new placement on the levels of 'tree', with copies of 'values' and 'counts'. */
const struct placement *gang_new_placement(const struct domain_tree *tree, const atom_t *values,
                                           const int32_t *counts, size_t n_domains);
