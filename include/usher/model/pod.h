/* pod.h: a Pod, as far as quota, topology, readiness and its job's state depend on it.
 *
 * There can be very many pods.  So, unlike the other objects, struct pod is a plain value that its
 * holder embeds, and has no name.  What like pods have in common is interned. */
#pragma once

#include "usher/model/demand.h"

/* A deletion time is cut to the second, and the kubelet needs a moment to kill. */
#define POD_KILL_MARGIN (2 * USEC_SECOND)

enum pod_phase {
    POD_LIVE, /* Pending or running. */
    POD_SUCCEEDED,
    POD_FAILED,
};

/* How far a live pod has got. */
enum pod_stage {
    POD_AWAITS_DOMAIN, /* Its only scheduling gate is the topology's. */
    POD_AWAITS_NODE,
    POD_STARTING,
    POD_RUNNING,

    /* These come with a 'trouble'. */
    POD_GATED,
    POD_UNSCHEDULABLE,
    POD_LACKS_IMAGE,
    POD_FAILING,
    N_POD_STAGES,
};

/* What is needed to rank a pod that has the topology gate, and to remove the gate.  Counted. */
struct pod_gate {
    label_span labels;
    int32_t index;        /* Of the gate, in spec.schedulingGates. */
    int32_t index_offset; /* The pod's rank is its index label minus this. */
};

struct pod {
    const struct pod_usage *usage;   /* NULL unless it is live. */
    const label_span *node_selector; /* NULL unless it is live. */
    const struct pod_gate *gate;     /* NULL unless it is live and has the topology gate. */
    atom_t node;                     /* NULL until it is bound. */
    atom_t pod_set;                  /* NULL if a start did not mark its template. */
    atom_t trouble;                  /* What keeps it from running, or NULL. */
    usec_t killed_at;                /* As pod_read_killed_at(). */
    uint8_t phase;                   /* An enum pod_phase. */
    uint8_t stage;                   /* An enum pod_stage. */
    bool ready, unschedulable;
    bool ignored; /* topology.ignorePods says that it takes no room on its node. */
};

void pod_init(struct pod *pod, const cJSON *object, const struct config *config);
void pod_destroy(struct pod *pod);
bool pod_equal(const struct pod *a, const struct pod *b);

/* Returns what 'pod' takes of its node, or NULL if it is unbound, has ended or is ignored. */
const struct pod_usage *pod_node_usage(const struct pod *pod);

/* Returns a new atom of another component's message, cut to a bounded size.  NULL gives NULL. */
atom_t pod_trouble_text(const char *text);

/* These read a pod's JSON.  pod_read_killed_at() returns 0 unless the pod is being deleted, and
 * otherwise the end of its grace period, plus POD_KILL_MARGIN if there is a grace period. */
enum pod_phase pod_read_phase(const cJSON *object);
usec_t pod_read_killed_at(const cJSON *object);

/* Returns the name of the Workload that a start marked the pod's template with, or NULL. */
const char *pod_read_workload(const cJSON *object);
