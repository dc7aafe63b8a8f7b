/* kind_definition.h: reading a job by a row of integrations.kinds, which config_load() has checked.
 */
#pragma once

#include "usher/jobs/job.h"

/* Whether the row's test under 'key' holds for 'object'.  False if there is no such test. */
bool definition_holds(const cJSON *definition, const char *key, const cJSON *object);

/* As the members of a job_kind. */
void definition_templates(const cJSON *definition, const cJSON *object,
                          job_template_vec *templates);
void definition_read_status(const cJSON *definition, const cJSON *object, struct job *job);
