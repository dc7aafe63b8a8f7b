/* row.h: reading a job by a row of integrations.kinds, which config_load() has checked. */
#pragma once

#include "usher/jobs/job.h"

/* Whether the row's test under 'key' holds for 'object'.  False if there is no such test. */
bool row_holds(const cJSON *row, const char *key, const cJSON *object);

/* As the members of a job_kind. */
void row_templates(const cJSON *row, const cJSON *object, job_template_vec *templates);
void row_read_status(const cJSON *row, const cJSON *object, struct job *job);
