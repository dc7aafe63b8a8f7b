#include "describe.h"

#include "usher/base/clock.h"

const char *
provisioning_state_name(enum provisioning_state state)
{
    static const char *const names[] = {
        [PROVISIONING_NOT_REQUESTED] = "NotRequested",
        [PROVISIONING_NOT_NEEDED] = "NotNeeded",
        [PROVISIONING_REQUESTED] = "Requested",
        [PROVISIONING_ACCEPTED] = "Accepted",
        [PROVISIONING_PROVISIONED] = "Provisioned",
        [PROVISIONING_BOOKING_EXPIRED] = "BookingExpired",
        [PROVISIONING_CAPACITY_REVOKED] = "CapacityRevoked",
        [PROVISIONING_FAILED] = "Failed",
        [PROVISIONING_TIMED_OUT] = "TimedOut",
    };
    return names[state];
}

bool
provisioning_describe(const struct workload_record *record, const struct check_state *state,
                      struct provisioning_view *view)
{
    struct attempt attempt;
    if (!attempt_find(record->records->provisioning, record->workload, state, &attempt)) {
        return false;
    }
    attempt_progress(&attempt, record->workload->admission, clock_wall(), view);
    return true;
}
