/* pod.h: a Pod that has not ended, as far as topology depends on it. */
#ifndef USHER_MODEL_POD_H
#define USHER_MODEL_POD_H

#include "usher/model/demand.h"

struct pod {
    struct meta meta;
    atom_t node; /* NULL until it is bound. */
    const struct pod_usage
        *usage; /* NULL if it takes no room: unbound, or in topology.ignorePods. */

    /* The rest is set only for a pod that says which Workload it is of. */
    atom_t workload, pod_set;
    label_span labels;
    label_span node_selector;
    int32_t gate;         /* The index of the topology gate among its gates, or -1. */
    int32_t index_offset; /* What to take from its index to get its rank. */
    bool unschedulable;
};

const struct pod *pod_decode(const cJSON *object, const struct config *config);

#endif
