/* unqueued_pods.h: notices that a queued serving owner may have pods that were never gated.
 *
 * The owner may have adopted the pods, or got its label with no webhook in place.  No pod is kept
 * here: a suspicion only starts pod_replacement.h, which asks the API server. */
#pragma once

#include "group_state.h"

/* Called for each version of a pod that has no Workload. */
void unqueued_pods_observe(void *groups, const cJSON *pod);

void unqueued_pods_owner_changed(struct pod_groups *groups, const struct store_change *change);
