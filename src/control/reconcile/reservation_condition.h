/* reservation_condition.h: stores which Workload holds a backfill reservation, for the next leader.
 */
#pragma once

#include "control/workload/status_edit.h"

/* A Workload has this condition only while it is True. */
#define WORKLOAD_BACKFILL_RESERVATION "BackfillReservation"

void reservation_condition_update(struct status_edit *edit);

/* Tells the scheduler of a replica that decides nothing what is stored.  'record' has an entry. */
void reservation_condition_load(const struct workload_record *record);
