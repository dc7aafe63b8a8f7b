/* workload_spec.h: the metadata and spec that a record's Workload should have. */
#pragma once

#include "control/workload/records.h"

/* Sets the record's 'draft' from the job's JSON if the job needs a new or updated Workload.
 * Otherwise, or if 'job_json' is NULL, clears it. */
void workload_spec_set_draft(struct workload_record *record, const cJSON *job_json);

/* Whether a Workload can be created for the job of a record that has none. */
bool workload_spec_can_create(const struct workload_record *record);

/* The Workload to create, for a record with a draft and a priority. */
cJSON *workload_spec_compose(const struct workload_record *record);

/* A merge patch of what the stored Workload lacks, or NULL. */
cJSON *workload_spec_plan(const struct workload_record *record);

/* A JSON Patch that makes the job the controller of a Workload that has none. */
cJSON *workload_spec_adopt(const struct workload_record *record);

/* Whether a Workload that is finished or deleted must stay, because its result is not stored. */
bool workload_spec_must_stay(const struct workload_record *record);
