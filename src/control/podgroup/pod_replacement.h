/* pod_replacement.h: brings the pods of one parent that run outside the queue into it.
 *
 * A pod can be gated only as it is created, so a sweep deletes such pods and their controller makes
 * them anew.  It goes in rounds, each of which starts from what the API server says:
 *
 *   1. List the parent's ReplicaSets or StatefulSets, and their pods.  Stop if all is in order.
 *   2. Send a dry run of an edit, to see that the webhook marks the parent.  Otherwise new pods
 *      would have no gate either, so nothing is touched and the sweep tries again later.
 *   3. Mark the templates that lack the marks, including those of a Deployment's older ReplicaSets,
 *      which a rollout that is paused or waits for quota would keep for ever.
 *   4. If there were none, delete the pods.  Those that come back with no gate are reported and
 *      left alone, until the parent is edited. */
#pragma once

#include "group.h"

/* Asks for an attempt.  Without 'check_pods', pods are listed only if a template lacks the marks.
 */
void pod_replacement_start(struct pod_groups *groups, const struct serving_owner *owner,
                           bool check_pods);

/* Takes a new version of the owner with this UID, or NULL if it no longer asks for a queue. */
void pod_replacement_update(struct pod_groups *groups, atom_t uid,
                            const struct serving_owner *owner);

/* Begins the attempts that waited for leadership, or for 'namespace' (NULL for all) to be managed.
 */
void pod_replacement_resume(struct pod_groups *groups, atom_t namespace);

void pod_replacement_destroy_all(struct pod_groups *groups);
