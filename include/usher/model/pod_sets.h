/* pod_sets.h: the groups of like pods that make up a job or a Workload. */
#ifndef USHER_MODEL_POD_SETS_H
#define USHER_MODEL_POD_SETS_H

#include "usher/model/pod_spec.h"

#define MAX_POD_SETS 18
#define MAX_SLICE_LAYERS 3

enum topology_mode {
    TOPOLOGY_UNSET,
    TOPOLOGY_REQUIRED,
    TOPOLOGY_PREFERRED,
    TOPOLOGY_UNCONSTRAINED,
    TOPOLOGY_NOT_UNCONSTRAINED, /* Only "unconstrained: false", which no flavor can meet. */
};

struct slice_layer {
    atom_t level;
    int32_t size;
};

/* Shared by value.  Explicit if it has a mode or a layer. */
struct topology_request {
    enum topology_mode mode;
    atom_t level; /* If required or preferred. */
    size_t n_layers;
    struct slice_layer layers[MAX_SLICE_LAYERS]; /* Outermost first; plain slices are one layer. */
    atom_t group;
    atom_t index_label, subgroup_label;
    int32_t subgroup_count;
};

struct pod_set {
    atom_t name;
    int32_t count;
    int32_t min_count; /* 0 without partial admission. */
    const struct pod_spec *spec;
    const struct topology_request *topology; /* Never NULL. */

    /* The template's text is not kept.  This hash of its containers tells whether it changed.  It
     * is blind to key order, the spelling of quantities, and defaults that a schema fills in. */
    uint64_t containers_hash;

    /* The fields that starting a job changes and stopping it restores, as JSON with sorted keys:
     * {annotations, labels, nodeSelector, schedulingGates, tolerations}. */
    atom_t overlay;
};

struct pod_sets {
    const struct pod_set *items;
    size_t n;
    atom_t error; /* "<field path>: <cause>". */
};

/* Decodes a Workload's spec.podSets. */
const struct pod_sets *pod_sets_decode(const cJSON *array);
const struct pod_set *pod_sets_find(const struct pod_sets *sets, atom_t name);

/* Pods of a set that have finished and will not be replaced.  Sorted by name; no count is 0. */
struct reclaimable {
    atom_t pod_set;
    int32_t count;
};

typedef SPAN(struct reclaimable) reclaimable_span;

int32_t reclaimable_get(const reclaimable_span *reclaimable, atom_t pod_set);
bool reclaimable_equal(const reclaimable_span *a, const reclaimable_span *b);

#endif
