/* pod.h: a Pod, as far as quota, topology and readiness depend on it.
 *
 * There can be very many, so unlike the other objects this one is a plain value that its holder
 * embeds, and it has no name.  What like pods have in common is shared. */
#pragma once

#include "usher/model/demand.h"

/* A deletion time is cut to the second, and the kubelet needs a moment to kill. */
#define POD_KILL_MARGIN (2 * USEC_SECOND)

enum pod_phase {
    POD_LIVE, /* Pending or running. */
    POD_SUCCEEDED,
    POD_FAILED,
};

/* What it takes to rank a pod that waits behind the topology gate, and to lift that.  Counted. */
struct pod_gate {
    label_span labels;
    int32_t index;        /* Among the pod's scheduling gates. */
    int32_t index_offset; /* What to take from the pod's index label to get its rank. */
};

struct pod {
    const struct pod_usage *usage;   /* NULL unless it is live. */
    const label_span *node_selector; /* Likewise. */
    const struct pod_gate *gate;     /* NULL unless it is live and has the topology gate. */
    atom_t node;                     /* NULL until it is bound. */
    atom_t pod_set;                  /* NULL if a start did not mark its template. */
    usec_t killed_at; /* If it is being deleted, when its grace period is over; else 0. */
    uint8_t phase;    /* An enum pod_phase. */
    bool ready, unschedulable;
    bool ignored; /* topology.ignorePods says that it takes no room on its node. */
};

void pod_init(struct pod *pod, const cJSON *object, const struct config *config);
void pod_destroy(struct pod *pod);
bool pod_equal(const struct pod *a, const struct pod *b);

/* What it takes of its node, or NULL if it is unbound, has ended or is ignored. */
const struct pod_usage *pod_node_usage(const struct pod *pod);

/* These read one fact of a pod's JSON. */
enum pod_phase pod_read_phase(const cJSON *object);
usec_t pod_read_killed_at(const cJSON *object);

/* The Workload that the marks of a start name, or NULL. */
const char *pod_read_workload(const cJSON *object);
