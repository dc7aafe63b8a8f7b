/* member_claims.h: charges a group by the ResourceClaims that its pods already have.
 *
 * A gated pod gets its claims when it is created, and keeps them whatever becomes of their
 * templates.  A pod that comes after the admission may have larger claims than were charged.  The
 * Workload is then evicted, and queues again with those. */
#pragma once

#include "classify.h"

/* Brings 'claims' in the group's summary up to date. */
void member_claims_update(struct pod_group *group, struct classification *classes);

/* For a group that may start.  Evicts its Workload if that does not cover a gated pod's devices.
 * Marks the gated pods whose devices cannot be counted yet as 'uncounted'. */
void member_claims_check(struct pod_group *group, struct classification *classes);
