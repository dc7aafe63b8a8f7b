/* workload_match.h: whether a Workload still describes its job, and how many pods the job may
 * run. */
#pragma once

#include "usher/jobs/job.h"

/* Returns the count that a job's pod set must have to run under the admission of 'workload'.
 * 'stored' is that pod set in 'workload', and 'count' is its present count in the job. */
int32_t match_running_count(const struct workload *workload, const struct pod_set *stored,
                            int32_t count);
