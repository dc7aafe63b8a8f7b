/* reconciler.h: drives a record: one request at a time, each planned from what the last one
 * returned.
 */
#pragma once

#include "control/workload/workload_record.h"

void writes_init(struct workload_record *record);

/* Tells the scheduler the record's facts and queues for its next write.  May destroy the record. */
void reconcile(struct workload_record *record);

/* Touches a record whose job or Workload has changed, which is reason to end a backoff. */
void record_wake(struct workload_record *record);
