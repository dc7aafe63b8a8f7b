/* defaults.h: what the cluster's other objects make of a workload: its priority and its demand. */
#pragma once

#include "unit.h"

void defaults_destroy(struct control *control);

void defaults_limit_range_changed(struct control *control, const struct store_change *change);
void defaults_runtime_class_changed(struct control *control, const struct store_change *change);
void defaults_pod_class_changed(struct control *control, const struct store_change *change);
void defaults_workload_class_changed(struct control *control, const struct store_change *change);

/* Stores the priority that the unit's Workload should have.  Returns false if the job names a
 * class that does not exist; 'priority' then says which. */
bool defaults_priority(const struct unit *unit, struct priority *priority);

/* Whether the value of the Workload's WorkloadPriorityClass changed since it was applied. */
bool defaults_class_is_edited(const struct unit *unit);

/* Whether an object that can be edited has a say in what such a pod of the unit's asks for. */
bool defaults_can_change(const struct unit *unit, const struct pod_spec *spec);

/* Returns a new reference. */
const struct demand *defaults_demand(const struct unit *unit, const reclaimable_span *reclaimable);
