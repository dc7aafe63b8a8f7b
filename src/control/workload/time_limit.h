/* time_limit.h: how long a workload may run.
 *
 * One that sets no limit gets its ClusterQueue's.  That is recorded with the reservation, so
 * editing a queue never ends what already runs. */
#pragma once

#include "status_edit.h"

/* Both count from its admission, present or next, and are 0 for no limit.  The first is what Usher
 * enforces; the second also knows the job's own deadline. */
usec_t time_limit_enforced(const struct workload_record *record);
usec_t time_limit_left(const struct workload_record *record);

/* If a waiting workload asks for more than usher/max-runtime, appends that and returns true. */
bool time_limit_is_excessive(const struct workload_record *record, struct buf *message);

/* For an edit that reserves quota. */
void time_limit_record(struct status_edit *edit);

/* The run time that usher/expected-runtime gives, or 0.  The record has a job or a Workload. */
usec_t record_expected_runtime(const struct workload_record *record);
