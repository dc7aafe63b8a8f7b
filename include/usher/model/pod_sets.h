/* pod_sets.h: the groups of like pods that make up a job or a Workload. */
#pragma once

#include "usher/model/pod_spec.h"

#define MAX_POD_SETS 18
#define MAX_SLICE_LAYERS 3

/* The part of an admission check's podSetUpdates that decides where pods can run. */
struct pod_set_update {
    atom_t pod_set;
    label_span node_selector;
    toleration_span tolerations;
};

typedef SPAN(struct pod_set_update) pod_set_update_span;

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

/* Interned.  A request is explicit if it has a mode or a slice layer. */
struct topology_request {
    enum topology_mode mode;
    atom_t level; /* If required or preferred. */
    size_t n_layers;
    struct slice_layer layers[MAX_SLICE_LAYERS]; /* Outermost first; plain slices are one layer. */
    atom_t group;
    atom_t index_label, subgroup_label;
    int32_t subgroup_count;
};

/* Reads the request in a pod template's annotations, but not the members about ranks.  The strings
 * become atoms of 'owner'.  Returns NULL, or "<annotation>: <cause>" as such an atom. */
atom_t topology_request_parse(void *owner, const cJSON *annotations,
                              struct topology_request *request);

/* Returns 'request' as a pod set's topologyRequest, or NULL if it is empty. */
cJSON *topology_request_encode(const struct topology_request *request);

struct pod_set {
    atom_t name;
    int32_t count;
    int32_t min_count;   /* 0 without partial admission. */
    usec_t grace_period; /* How long a deleted pod may take to stop. */
    const struct pod_spec *spec;
    const struct topology_request *topology; /* Never NULL. */

    /* The template's text is not kept, so this hash of what the containers run and what the pod
     * costs tells whether the template changed.  It does not depend on key order, the spelling of
     * quantities, or fields that a schema fills in or prunes. */
    uint64_t containers_hash;

    /* The fields that starting a job changes and stopping it restores, as JSON with sorted keys:
     * {annotations, labels, nodeSelector, schedulingGates, tolerations}.  Empty ones are left out,
     * and so are the labels with which the Job controller tells one Job's pods from another's. */
    atom_t overlay;
};

/* Interned, so that a waiting job and its Workload have the same one. */
struct pod_sets {
    const struct pod_set *items;
    size_t n;
    atom_t error; /* "<field path>: <cause>". */
};

/* Decodes a Workload's spec.podSets. */
const struct pod_sets *pod_sets_decode(const cJSON *array);

struct pod_set_source {
    const char *name;
    int32_t count, min_count;
    const cJSON *template;
    struct topology_request topology;
};

/* Makes pod sets from a job's templates. */
const struct pod_sets *pod_sets_create(const struct pod_set_source *sources, size_t n);

const struct pod_set *pod_sets_find(const struct pod_sets *sets, atom_t name);

/* The longest grace period of any of the sets. */
usec_t pod_sets_grace_period(const struct pod_sets *sets);

/* Whether 'key' is one of the labels that an overlay leaves out. */
bool pod_label_is_generated(const char *key);

/* Copies a pod template for a Workload, keeping only the last setting of a repeated variable. */
cJSON *pod_template_copy(const cJSON *template);

/* Pods of a set that have finished and will not be replaced.  Sorted by name; no count is 0. */
struct reclaimable {
    atom_t pod_set;
    int32_t count;
};

typedef SPAN(struct reclaimable) reclaimable_span;

/* Fills in 'reclaimable', inside 'owner', from 'n' entries in any order, whose atoms must live as
 * long as 'owner'.  Entries without a name or a positive count are dropped. */
void reclaimable_init(void *owner, const struct reclaimable *entries, size_t n,
                      reclaimable_span *reclaimable);
int32_t reclaimable_get(const reclaimable_span *reclaimable, atom_t pod_set);
bool reclaimable_equal(const reclaimable_span *a, const reclaimable_span *b);
