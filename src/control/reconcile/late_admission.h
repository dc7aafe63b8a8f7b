/* late_admission.h: revokes an admission that an earlier leader stored too late.
 *
 * Losing a Lease does not stop a request that is under way, so an earlier leader's admission can
 * land after this one has given the same quota to another workload. */
#pragma once

#include "control/workload/assumed.h"

/* Notes an admission that this leader did not decide.  Call it for each new version of the record's
 * Workload, before assumed_observe(). */
void late_admission_observe(struct workload_record *record, const struct workload *old);

/* If such an admission breaks a limit and its job has not started, assumes its eviction and returns
 * true.  The scheduler must already have been told of the admission. */
bool late_admission_revoke(struct workload_record *record);
