/* group_job.h: the one job that stands for a group's pods. */
#pragma once

#include "classify.h"

/* Gives the group's record its job and its draft, making the record if need be, or takes them away.
 * Also brings up to date what the group tells its record. */
void group_job_update(struct pod_group *group, struct classification *classes);
