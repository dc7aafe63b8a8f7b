/* unqueued_pods.h: notices that a parent with a queue label may have pods that were never gated.
 *
 * It may have adopted them, or got its label with no webhook in place.  No such pod is kept here:
 * a suspicion only starts a sweep, which asks the API server. */
#pragma once

#include "group.h"

/* Called for each version of a pod that has no Workload. */
void unqueued_pods_observe(void *groups, const cJSON *pod);

void unqueued_pods_owner_changed(struct pod_groups *groups, const struct store_change *change);
