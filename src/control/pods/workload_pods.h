/* workload_pods.h: the pods of one Workload, and running totals of them.
 *
 * A pod *holds a node* from the moment that it could be bound until it has ended or is gone.  The
 * exception is a deleted pod on a node that is not ready: nothing will report its end, so it is
 * *stranded* once its grace period is over, and holds nothing.
 *
 * A change to what struct pod keeps enqueues the Workload's record.  Other changes are ignored. */
#pragma once

#include "control/report/counters.h"
#include "usher/model/pod.h"

struct pod_index {
    struct runtime *runtime;
    struct records *records;
    struct counters *counters;
    struct table pods;             /* Each struct tracked_pod, by a hash of its UID. */
    struct table by_workload;      /* Each struct workload_pods, by namespace and name. */
    struct other_pods *other_pods; /* NULL until a flavor has a topology. */

    /* For podgroup/: a pod of no Workload has changed, or a pod's 'stranded' or 'stuck' has. */
    void (*other_pod_changed)(void *aux, const cJSON *pod);
    void (*overdue_changed)(void *aux, atom_t namespace, atom_t workload);
    void *aux;
};

struct tracked_pod {
    struct pod pod;
    struct workload_pods *pods;
    struct list link;        /* In 'pods->all'. */
    struct pod_write *write; /* pod_writes.c.  NULL unless the pod has an action. */
    bool stranded;
    bool stuck;    /* It is long past its grace period, on a node that is ready. */
    bool on_node;  /* node_room.c has counted it against its node. */
    bool unlisted; /* The list that is under way has yet to bring this pod. */
    char uid[];    /* Followed by its name. */
};

struct pod_counts {
    int32_t holding;     /* Pods that hold a node. */
    int32_t terminating; /* The part of 'holding' that is deleted. */
    int32_t unbound;     /* The part of 'holding' that has no node yet. */
    int32_t stuck, stranded;
    int32_t wanted;            /* Live and not deleted, whether gated or not. */
    int32_t ready;             /* The part of 'wanted' that is ready. */
    int32_t running, troubled; /* The parts of 'wanted' that run, and that have a 'trouble'. */
    int32_t succeeded; /* Counted only if the job's readiness is worked out from its pods. */
};

/* The pods of one pod set that have the same requests, and whose resource claims cost the same. */
struct pod_bucket {
    atom_t pod_set;
    const struct pod_usage *usage;
    const struct claim_cost *claims; /* NULL if they cost nothing, or have not been seen. */
    int32_t n_pods;
    struct pod_counts counts;
};

struct workload_pods {
    struct pod_index *index;
    atom_t namespace, name;
    atom_t local_queue, cluster_queue; /* As the labels of its first pod have them; or NULL. */
    struct list all;
    VEC(struct pod_bucket) buckets;
    usec_t next_overdue;   /* When 'stranded' and 'stuck' are next worked out, or USEC_NEVER. */
    usec_t troubled_since; /* Since when some pod has been troubled, or 0. */
    struct timer timer;

    /* node_room.c */
    const struct admission *admission; /* What the scheduler charges the Workload for, or NULL. */
    struct table domains; /* By pod set and a hash of label values: the domain's count. */

    /* pod_writes.c */
    uint32_t n_ungating;
    struct retry retry;

    bool deleting; /* lingering.c is deleting the pods that the job left running. */
};

#define WORKLOAD_PODS_FOR_EACH(tracked, pods)                                                      \
    LIST_FOR_EACH_ITEM (struct tracked_pod, tracked, link, &(pods)->all)

/* Whether the pods have been listed, so that the absence of a pod means that there is none. */
bool workload_pods_are_listed(const struct cache *cache);

void workload_pods_destroy(struct workload_pods *pods);

/* These take NULL for 'pods'.  A NULL 'pod_set' stands for the pods that have no marks. */
struct pod_counts workload_pods_count(const struct workload_pods *pods);
struct pod_counts workload_pods_count_set(const struct workload_pods *pods, atom_t pod_set);

/* Enqueues the Workload's record within 'delay'. */
void workload_pods_enqueue_after(struct workload_pods *pods, usec_t delay);

/* For pod_index.c.  A new pod is empty until its first update. */
const void *tracked_pod_key(const char *uid);
struct tracked_pod *tracked_pod_create(struct pod_index *index, const char *workload,
                                       const cJSON *object);
void tracked_pod_update(struct tracked_pod *tracked, const cJSON *object);
void tracked_pod_destroy(struct tracked_pod *tracked);

/* For resource_claims.c, which takes a pod out of its bucket (-1) while its claims change. */
void tracked_pod_count(const struct tracked_pod *tracked, int32_t sign);

const char *tracked_pod_name(const struct tracked_pod *tracked);
bool tracked_pod_holds_node(const struct tracked_pod *tracked);
