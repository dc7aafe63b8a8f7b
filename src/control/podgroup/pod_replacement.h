/* pod_replacement.h: replaces a serving owner's pods that run outside the queue.
 *
 * A pod can be gated only as it is created, so such pods are deleted, and their controller makes
 * them anew.  Each attempt starts from what the API server says:
 *
 *   1. List the owner's ReplicaSets or StatefulSets, and their pods.  Stop if all is in order.
 *   2. Send a dry run of an edit (the probe), to see that the webhook marks the owner's templates.
 *      Otherwise new pods would have no gate either, so change nothing and try again later.
 *   3. Mark the templates that lack the marks.  That includes a Deployment's older ReplicaSets,
 *      which a rollout that is paused or waits for quota would keep for ever.
 *   4. If all were marked already, delete the pods.  Pods that come back with no gate are reported
 *      and left alone, until the owner is edited. */
#pragma once

#include "group_state.h"

/* Asks for an attempt.  With 'check_pods', it lists pods even if every template is marked. */
void pod_replacement_start(struct pod_groups *groups, const struct serving_owner *owner,
                           bool check_pods);

/* Takes a new version of the owner with this UID, or NULL if it no longer asks for a queue. */
void pod_replacement_update(struct pod_groups *groups, atom_t uid,
                            const struct serving_owner *owner);

/* Begins attempts that waited for leadership, or for 'namespace' (NULL for all) to be managed. */
void pod_replacement_resume(struct pod_groups *groups, atom_t namespace);

void pod_replacement_destroy_all(struct pod_groups *groups);
