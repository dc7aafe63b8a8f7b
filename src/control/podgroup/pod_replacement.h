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

#include "control/cache/job_watches.h"

struct pod_replacement;

/* 'parent' has a queue label.  The sweep is idle until it is started. */
struct pod_replacement *pod_replacement_create(struct cache *cache,
                                               const struct serving_owner *owner);
void pod_replacement_destroy(struct pod_replacement *replacement);

/* Takes a later version of its parent. */
void pod_replacement_update(struct pod_replacement *replacement, const struct serving_owner *owner);

/* Asks for a round.  Without 'check_pods' that lists pods only if a template lacks the marks. */
void pod_replacement_start(struct pod_replacement *replacement, bool check_pods);

/* Tries again a round that was not allowed to begin, if 'namespace' is the parent's or NULL. */
void pod_replacement_resume(struct pod_replacement *replacement, atom_t namespace);
