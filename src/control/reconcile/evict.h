/* evict.h: the way out of a reservation and back into the queue.
 *
 * An eviction marks the Workload and leaves it its quota.  The job is then stopped, and only once
 * its pods are gone is the admission cleared. */
#pragma once

#include "workload_status.h"

/* Evicts, or marks for deactivation, if there is cause.  Returns whether it evicted. */
bool evict_if_due(struct status_edit *edit);

/* Clears the admission, if the Workload should give it up and its job has stopped. */
void evict_release(struct status_edit *edit);

/* Turns Requeued True once what caused the eviction has passed. */
void evict_requeue(struct status_edit *edit);

/* Decides the eviction of a Workload that is inactive and holds quota. */
void evict_latch_deactivation(struct workload_record *record);
