/* workload_match.h: how many pods a job may run under its Workload. */
#pragma once

#include "usher/jobs/job.h"

/* The count that a job's pod set, which has 'count' now, must have in order to run under the
 * admission of 'workload', in which it is 'stored'. */
int32_t match_running_count(const struct workload *workload, const struct pod_set *stored,
                            int32_t count);
