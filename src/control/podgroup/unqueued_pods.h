/* unqueued_pods.h: notices that a parent with a queue label may have pods that were never gated.
 *
 * It may have adopted them, or got its label with no webhook in place.  No such pod is kept here:
 * a suspicion only starts a sweep, which asks the API server. */
#pragma once

#include "control/modules.h"

void unqueued_start(struct control *control);
void unqueued_destroy(struct control *control);

/* Called for each version of a pod that has no Workload. */
void pods_observe_unqueued(struct control *control, const cJSON *pod);

void unqueued_parent_changed(struct control *control, const struct store_change *change);

/* Resumes the sweeps that wait for leadership, or for their namespace to be managed.  A NULL
 * 'namespace' is all. */
void unqueued_resume(struct control *control, atom_t namespace);
