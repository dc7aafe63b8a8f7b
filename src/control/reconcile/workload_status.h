/* workload_status.h: the status that a Workload should have now.
 *
 * The status is worked out afresh each time, from what is stored and what is assumed.  So it does
 * not matter which event led here, or which writes were lost.  Changes that would follow each other
 * at once, such as QuotaReserved and Admitted, go in one write. */
#pragma once

#include "control/workload/status_edit.h"

/* Initialises 'edit'.  'record' has a Workload. */
void workload_status_plan(const struct workload_record *record, usec_t now,
                          struct status_edit *edit);

/* The edit that frees the quota of a deleted Workload whose finalizer must stay a little longer. */
void workload_status_plan_release(const struct workload_record *record, usec_t now,
                                  struct status_edit *edit);
