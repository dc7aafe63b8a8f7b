/* oversized_pods.h: a serving owner's pods that ask for more than its template does.
 *
 * A webhook may add a container to each pod, a LimitRange may change, and a partition may keep an
 * older template.  Such a pod must not start on quota that is too small for it.  So the Workload is
 * evicted, and while it has no quota its pod set takes that pod's containers.  The pod set goes
 * back to the template once only smaller pods wait. */
#pragma once

#include "classify.h"

/* For a group with a serving owner.  Marks the members that are 'oversized' or 'unread'.  Returns
 * whether the Workload is to be rewritten now. */
bool oversized_pods_reconcile(struct pod_group *group, struct classification *classes);

/* Copies the containers of 'largest_pods' into a Workload that was composed from the template. */
void oversized_pods_apply(const struct pod_group *group, cJSON *workload);

void oversized_pods_clear(struct pod_group *group);

/* The quota for each pod of the pod set at 'index': as admitted, or else as requested. */
int64_t oversized_pods_allowance(const struct workload_record *record, size_t index,
                                 atom_t resource);

/* Returns a new reference to the demand of one pod, with the resource claims that it has. */
const struct demand *oversized_pods_demand(const struct records *records,
                                           const struct queued_pod *pod);
