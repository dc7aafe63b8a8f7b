/* charge.h: how much of its admission a Workload is charged, and what its pods take beyond that.
 *
 * A pod set is charged for the pods that it has or can still run.  The rest are 'reclaimable', and
 * their quota is freed once the status says so.  Requests beyond the charge are added at once. */
#pragma once

#include "control/workload/records.h"

/* Holds the result of charge_reclaimable().  The record keeps the atoms alive. */
struct reclaimable_buffer {
    struct reclaimable items[MAX_POD_SETS];
    reclaimable_span span;
};

/* The reclaimable pods that the Workload should show. */
const reclaimable_span *charge_reclaimable(const struct workload_record *record,
                                           struct reclaimable_buffer *buffer);

/* Returns a new reference to the demand that the scheduler should count. */
const struct demand *charge_demand(const struct workload_record *record);

/* Assumes the eviction of a running job that now needs more than it can be charged. */
void charge_evict_if_outgrown(struct workload_record *record);

/* Returns a new reference to what the pods ask beyond the charge, or NULL if that is nothing. */
const struct excess *charge_excess(const struct workload_record *record,
                                   const struct admission *admission, const struct demand *demand);
