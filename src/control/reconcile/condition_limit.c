#include "condition_limit.h"

#include "control/devices/device_conditions.h"
#include "reservation_condition.h"

#define MAX_CONDITIONS 16

static bool
is_stored(const struct status_edit *edit, const struct condition *condition)
{
    const struct condition *stored = condition_find(&edit->workload->conditions, condition->type);
    return stored && stored->status == condition->status && stored->since == condition->since &&
           str_equal(stored->reason, condition->reason) &&
           str_equal(stored->message, condition->message);
}

void
condition_limit_apply(struct status_edit *edit)
{
    static const char *const expendable[] = {WORKLOAD_DEVICE_CHARGE, WORKLOAD_BACKFILL_RESERVATION,
                                             WORKLOAD_LAST_EVICTION, WORKLOAD_FAILED_FLAVORS};
    struct conditions *conditions = &edit->conditions;
    if (conditions->list.n <= MAX_CONDITIONS) {
        return;
    }
    for (size_t i = 0; i < ARRAY_SIZE(expendable) && conditions->list.n > MAX_CONDITIONS; i++) {
        conditions_remove(conditions, expendable[i]);
    }
    /* A condition that is set and left out again at each reconciliation must cause no write. */
    conditions->changed = conditions->list.n != edit->workload->conditions.n;
    VEC_FOR_EACH (condition, &conditions->list) {
        conditions->changed |= !is_stored(edit, condition);
    }
}
