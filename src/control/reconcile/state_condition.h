/* state_condition.h: the condition State, whose reason `kubectl get workloads` prints.
 *
 * It changes with a write that is made anyway, unless something is wrong.  So a healthy job stays
 * "Admitted" while its pods start and run, and only pods in lasting trouble make it "Starting". */
#pragma once

#include "control/workload/status_edit.h"

/* Call this last, once the edit has every other change. */
void state_condition_update(struct status_edit *edit);

/* Whether the stored condition says that the job's pods are in lasting trouble. */
bool state_condition_is_starting(const struct workload_record *record);
