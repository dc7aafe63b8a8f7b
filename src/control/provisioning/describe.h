/* describe.h: how far the request of a provisioning check has come, for views.
 *
 * The answer comes from the cache, so every replica gives the same, but for
 * the deadline of a request that cannot be made, which only the leader knows. */
#pragma once

#include "progress.h"

/* The reason of the condition State while provisioning_is_awaited(). */
#define STATE_PROVISIONING "Provisioning"

/* Like "Accepted" or "BookingExpired". */
const char *provisioning_state_name(enum provisioning_state state);

/* Fills in 'view' and returns true if 'state', one of the checks of the record's Workload, is a
 * provisioning check. */
bool provisioning_describe(const struct workload_record *record, const struct check_state *state,
                           struct provisioning_view *view);

/* Whether the record, holding 'admission', cannot start until a provider has brought nodes.  With
 * 'is_new' it is an admission that the record may yet get, for which nothing has been requested. */
bool provisioning_is_awaited(const struct workload_record *record,
                             const struct admission *admission, bool is_new);
