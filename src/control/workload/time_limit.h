/* time_limit.h: how long a workload may run.
 *
 * A workload that sets no limit gets its ClusterQueue's.  The limit is recorded with the
 * reservation, so editing a queue never ends a job that already runs. */
#pragma once

#include "status_edit.h"

/* Both count from the present or next admission, and are 0 for no limit.  time_limit_enforced() is
 * what Usher enforces, and time_limit_left() also takes the job's own deadline into account. */
usec_t time_limit_enforced(const struct workload_record *record);
usec_t time_limit_left(const struct workload_record *record);

/* Like time_limit_left(), with nothing taken off for earlier runs. */
usec_t time_limit_whole(const struct workload_record *record);

/* Whether the workload asks for more than usher/max-runtime.  Says so in 'message', unless NULL. */
bool time_limit_is_excessive(const struct workload_record *record, struct buf *message);

/* Records the ClusterQueue's limit in the condition TimeLimit, in an edit that reserves quota. */
void time_limit_record(struct status_edit *edit);

/* The run time that usher/expected-runtime gives, or 0.  The record has a job or a Workload. */
usec_t record_expected_runtime(const struct workload_record *record);
