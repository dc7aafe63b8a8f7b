/* demand_json.h: a demand as JSON, in job history and in traces.
 *
 * The form is that of a Workload's spec.podSets, with only what decides where pods go and what they
 * cost: no image, command or variable.  LimitRanges and RuntimeClasses are already applied.  A pod
 * set's "devices" has what each pod is charged for DRA devices, since templates do not last. */
#pragma once

#include "usher/model/demand.h"

/* The caller frees the text. */
char *demand_encode(const struct demand *demand);

/* Returns a new reference.  Its devices need quota, and no room on nodes. */
const struct demand *demand_decode(const cJSON *pod_sets, const struct demand_context *context);
