/* outgrown.h: jobs whose pods would now get more than their admission allowed for.
 *
 * What a pod takes also depends on LimitRanges, RuntimeClasses, claim templates, DeviceClasses and
 * ResourceSlices, any of which can change while its job holds quota. */
#pragma once

#include "control/workload/records.h"

/* Whether a new pod of the job would get more than it is charged. */
bool outgrown_by_new_pods(const struct workload_record *record);

/* Assumes an eviction if that is due.  The record holds quota, and the scheduler knows it. */
void outgrown_evict(struct workload_record *record, const reclaimable_span *reclaimable);
