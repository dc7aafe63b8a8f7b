/* request_source.h: the parts of a Workload that its requests are made from, and struct workload
 * lacks.  They are read from the API server when an attempt needs them. */
#pragma once

#include "usher/model/pod_sets.h"
#include "usher/model/provisioning.h"

struct source_set {
    atom_t template; /* As JSON.  A missing request has the value of its limit. */

    /* The index of the first pod set that each policy finds equal to this one. */
    size_t first_equal[N_MERGE_POLICIES];
};

/* Counted. */
struct request_source {
    const struct pod_sets *pod_sets;
    struct source_set sets[MAX_POD_SETS]; /* In the order of 'pod_sets'. */
    label_span parameters;                /* From the annotations provreq.kueue.x-k8s.io/KEY. */
};

const struct request_source *request_source_decode(const cJSON *workload);
