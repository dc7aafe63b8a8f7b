/* oversized_pods.h: a parent's pods that ask for more than its template does.
 *
 * A webhook may add a container to each pod, a LimitRange may change, and a partition may keep an
 * older template.  Such a pod does not start on quota that is too small for it.  The Workload is
 * evicted, and while it has no quota its pod set takes the containers of that pod.  It goes back to
 * the template once it waits with only smaller pods. */
#pragma once

#include "classify.h"

/* For a claimed group.  Marks the gated pods that are 'oversized', and notes in 'census' those
 * whose text is lacking.  Returns whether the Workload is to be rewritten now. */
bool oversized_pods_reconcile(struct pod_group *group, struct classification *classes);

/* Edits a Workload that was composed from the parent. */
void oversized_pods_apply(const struct pod_group *group, cJSON *workload);

void oversized_pods_clear(struct pod_group *group);
