/* charge.h: how much of its admission a Workload is charged, and what its pods take beyond that.
 *
 * A pod set is charged for the pods that it has or can still run.  The rest are 'reclaimable', and
 * come free once that is stored.  Whatever the pods ask beyond the charge is added at once. */
#pragma once

#include "control/workload/workload_record.h"

/* Room for a result, whose atoms are the record's. */
struct reclaimable_buffer {
    struct reclaimable items[MAX_POD_SETS];
    reclaimable_span span;
};

/* The reclaimable pods that the Workload should show. */
const reclaimable_span *charge_reclaimable(const struct workload_record *record,
                                           struct reclaimable_buffer *buffer);

/* Returns a new reference to what the scheduler should count.  It may decide an eviction, if a
 * running job now needs more than it can be charged. */
const struct demand *charge_demand(struct workload_record *record);

/* Returns a new reference to what the pods ask beyond the charge, or NULL if that is nothing. */
const struct excess *charge_excess(const struct workload_record *record,
                                   const struct admission *admission, const struct demand *demand);
