/* pod_index.h: follows every pod of the cluster, and tells which Workload each belongs to.
 *
 * A pod belongs to the queued job that its chain of controllers leads to.  Where Usher cannot
 * follow that chain, the marks that a start put on its template decide.  The pod then stays with
 * that Workload until it ends, whatever becomes of its labels or its owners.
 *
 * workload_pods.h keeps the pods of each Workload.  other_pods.h counts all other pods against
 * their nodes, but only once a flavor has a topology. */
#pragma once

#include "workload_pods.h"

void pod_index_init(struct pod_index *index, struct records *records, struct counters *counters);
void pod_index_destroy(struct pod_index *index);

/* From now on, tells the scheduler what the pods of no Workload take of their nodes. */
void pod_index_count_other_pods(struct pod_index *index);

/* Whether the pod with this UID belongs to a Workload, and holds a node or could get one. */
bool pod_index_holds_node(const struct pod_index *index, const char *uid);
