#include "reservation_condition.h"

#include "usher/sched/order.h"

void
reservation_condition_update(struct status_edit *edit)
{
    const struct sched_entry *entry = edit->record->entry;
    if (!entry || !sched_holds_reservation(entry)) {
        conditions_remove(&edit->conditions, WORKLOAD_BACKFILL_RESERVATION);
    } else if (!status_edit_is(edit, WORKLOAD_BACKFILL_RESERVATION)) {
        conditions_set(&edit->conditions, WORKLOAD_BACKFILL_RESERVATION, true, "Held",
                       "Other jobs of its ClusterQueue start only if they cannot delay it");
    }
}

void
reservation_condition_load(const struct workload_record *record)
{
    sched_set_reservation(record->records->sched, record->entry,
                          record_condition(record, WORKLOAD_BACKFILL_RESERVATION) != NULL);
}
