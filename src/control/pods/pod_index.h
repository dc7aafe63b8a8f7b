/* pod_index.h: follows every pod of the cluster, and tells which Workload each belongs to.
 *
 * A pod belongs to the queued job that its chain of controllers leads to.  Where Usher cannot
 * follow that chain, the marks that a start put on its template decide.  It then stays with that
 * Workload until it ends, whatever becomes of its labels or its owners.
 *
 * The pods of a Workload are in workload_pods.h.  Of other pods only the room on their nodes is
 * kept, in bystanders.h, and only once a flavor has a topology. */
#pragma once

#include "usher/base/table.h"
#include "usher/kube/informer.h"

struct control;

struct pod_index {
    struct table pods;             /* Each struct tracked_pod, by a hash of its UID. */
    struct table by_workload;      /* Each struct workload_pods, by namespace and name. */
    struct other_pods *other_pods; /* NULL until a flavor has a topology. */
};

/* For the watch of pods.  Their 'aux' is the controller. */
extern const struct informer_ops pod_index_ops;

void pod_index_destroy(struct control *control);

/* From now on, tells the scheduler what the pods of no Workload take of their nodes. */
void pod_index_count_other_pods(struct control *control);

/* Whether the pods have been listed, so that the index can vouch for their absence. */
bool pod_index_is_synced(const struct control *control);

/* Whether the pod with this UID is a Workload's, and holds a node or could get one. */
bool pod_index_holds_node(const struct control *control, const char *uid);
