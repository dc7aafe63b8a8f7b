/* group_job.h: derives the one job that stands for a group's pods. */
#pragma once

#include "classify.h"

/* Updates the group's summary, and passes its job and any draft of a Workload to 'job_changed'. */
void group_job_update(struct pod_group *group, struct classification *classes);
