/* pod.h: a Pod of a Workload that has not ended, as far as topology depends on it. */
#ifndef USHER_MODEL_POD_H
#define USHER_MODEL_POD_H

#include "usher/model/demand.h"

struct pod {
    struct meta meta;
    atom_t node; /* NULL until it is bound. */
    const struct pod_usage
        *usage; /* NULL if it takes no room: unbound, or in topology.ignorePods. */

    atom_t workload, pod_set;
    label_span labels;
    label_span node_selector;
    int32_t gate;         /* The index of the topology gate among its gates, or -1. */
    int32_t index_offset; /* What to take from its index to get its rank. */
    bool unschedulable;
};

/* Whether a pod says which Workload it is of.  Only one that does is decoded. */
bool pod_names_workload(const cJSON *object);

/* A new reference to what any pod takes of its node, or NULL as above. */
const struct pod_usage *pod_room(const cJSON *object, const struct config *config);

const struct pod *pod_decode(const cJSON *object, const struct config *config);

#endif
