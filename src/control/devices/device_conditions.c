#include "device_conditions.h"

#include "usher/model/device_claims.h"

static void
update_requeued(struct status_edit *edit, atom_t error)
{
    const struct condition *requeued = conditions_get(&edit->conditions, WORKLOAD_REQUEUED);
    bool is_out = requeued && requeued->status != CONDITION_TRUE;
    if (is_out && !str_equal(requeued->reason, REQUEUED_INADMISSIBLE)) {
        return; /* It has yet to return from an eviction. */
    }
    if (error && !edit->admission) {
        conditions_set(&edit->conditions, WORKLOAD_REQUEUED, false, REQUEUED_INADMISSIBLE, "%s",
                       error);
    } else if (is_out) {
        conditions_set(&edit->conditions, WORKLOAD_REQUEUED, true, "DRAResourcesResolved",
                       "The workload's devices can be charged now");
    }
}

static atom_t
find_note(const struct demand *demand)
{
    VEC_FOR_EACH (pods, demand) {
        if (pods->devices && pods->devices->note) {
            return pods->devices->note;
        }
    }
    return NULL;
}

void
device_conditions_update(struct status_edit *edit)
{
    if (!edit->record->entry) {
        return;
    }
    const struct demand *demand = sched_workload(edit->record->entry)->demand;
    atom_t error = demand_device_error(demand), note = find_note(demand);
    update_requeued(edit, error);
    if (note && !error) {
        conditions_set(&edit->conditions, WORKLOAD_DEVICE_CHARGE, true, "UpperBound",
                       "Each pod is charged the most that it could get: %s", note);
    } else if (!error || !edit->admission) {
        conditions_remove(&edit->conditions, WORKLOAD_DEVICE_CHARGE);
    }
}
