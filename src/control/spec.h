/* spec.h: the metadata and spec that a unit's Workload should have. */
#pragma once

#include "unit.h"

/* The Workload to create, for a unit with a draft and a priority. */
cJSON *spec_compose(const struct unit *unit);

/* A merge patch of what the stored Workload lacks, or NULL. */
cJSON *spec_plan(const struct unit *unit);

/* A JSON Patch that makes the job the controller of a Workload that has none. */
cJSON *spec_adopt(const struct unit *unit);
