/* defaults.h: what the cluster's other objects make of a workload: its priority and its demand. */
#pragma once

#include "workload_record.h"

void defaults_destroy(struct control *control);

void defaults_limit_range_changed(struct control *control, const struct store_change *change);
void defaults_runtime_class_changed(struct control *control, const struct store_change *change);
void defaults_pod_class_changed(struct control *control, const struct store_change *change);
void defaults_workload_class_changed(struct control *control, const struct store_change *change);

/* Stores the priority that the record's Workload should have.  Returns false if the job names a
 * class that does not exist; 'priority' then says which. */
bool record_priority(const struct workload_record *record, struct priority *priority);

/* Whether the value of the Workload's WorkloadPriorityClass changed since it was applied. */
bool record_class_is_edited(const struct workload_record *record);

/* Whether an object that can be edited has a say in what such a pod of the record's asks for. */
bool record_demand_can_change(const struct workload_record *record, const struct pod_spec *spec);

/* Returns a new reference. */
const struct demand *record_demand(const struct workload_record *record,
                                   const reclaimable_span *reclaimable);
