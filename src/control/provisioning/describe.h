/* describe.h: how far the request of a provisioning check has come, for views.
 *
 * The answer comes from the cache, so every replica gives the same, but for
 * the deadline of a request that cannot be made, which only the leader knows. */
#pragma once

#include "progress.h"

/* Like "Accepted" or "BookingExpired". */
const char *provisioning_state_name(enum provisioning_state state);

/* Fills in 'view' and returns true if 'state', one of the checks of the record's Workload, is a
 * provisioning check. */
bool provisioning_describe(const struct workload_record *record, const struct check_state *state,
                           struct provisioning_view *view);
