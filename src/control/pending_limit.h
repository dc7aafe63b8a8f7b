/* pending_limit.h: holds submissions to a QueuePolicy's perUser.pending.
 *
 * A client can submit faster than the watch brings its jobs.  So each submission that this replica
 * allows is counted until the scheduler knows its workload.  The API server may still refuse the
 * object, and tells nobody, so a submission that has not appeared stops counting after 5 s. */
#pragma once

#include "control/podgroup/group_state.h"
#include "usher/control/submissions.h"

struct pending_limit;

/* Call this before the cache's first list. */
struct pending_limit *pending_limit_create(struct pod_groups *groups);
void pending_limit_destroy(struct pending_limit *limit);

/* See control_allow_submission().  'now' is monotonic. */
bool pending_limit_allow(struct pending_limit *limit, const struct submission *submission,
                         usec_t now, struct buf *refusal);
