/* encode.h: turns the model's structs back into the JSON that they are decoded from. */
#pragma once

#include "usher/model/demand.h"

/* An array like matchExpressions, which the caller frees. */
cJSON *requirements_encode(const requirement_span *requirements);

/* The text of a Workload's spec.podSets that has this demand where no LimitRange or RuntimeClass
 * applies.  It has only what decides where pods go and what they cost: no image, command or
 * variable.  The caller frees it. */
char *demand_encode(const struct demand *demand);
