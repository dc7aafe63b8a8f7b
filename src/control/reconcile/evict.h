/* evict.h: evicts a Workload, clears its admission, and puts it back in the queue.
 *
 * An eviction marks the Workload, which keeps its quota.  The job is then stopped, and the
 * admission is cleared only once its pods are gone. */
#pragma once

#include "control/workload/status_edit.h"

/* Evicts, or marks for deactivation, if there is cause.  Returns whether it evicted. */
bool evict_if_due(struct status_edit *edit);

/* Clears the admission, if the Workload should give it up and its job has stopped. */
void evict_release(struct status_edit *edit);

/* Turns Requeued True once what caused the eviction has passed. */
void evict_requeue(struct status_edit *edit);

/* Assumes the eviction of a Workload that is inactive and holds quota.  The eviction then happens
 * even if the Workload is reactivated before it is written. */
void evict_if_deactivated(struct workload_record *record);

/* Takes the scheduler's decision: see 'evict' in struct sched_listener. */
void evict_for_reservation(struct workload_record *record, const struct reservation *reservation);

/* Takes the quota away from a Workload whose job has stopped or never started. */
void evict_clear_admission(struct status_edit *edit, const char *reason, const char *format, ...)
    PRINTF_LIKE(3, 4);
