/* policy_warnings.h: tells the webhooks what policies will do to a job that is not stored yet.
 *
 * Only what is certain is said: a Reservation of a part of the quota may leave room for the job.
 * never_fits.h covers a job that is larger than its user's limit. */
#pragma once

#include "control/workload/records.h"

/* See control_warn_of_policies().  'record' need only have a namespace, and a job or a Workload. */
void policy_warnings_add(const struct workload_record *record, usec_t now, cJSON *lines);
