/* kind_definition.h: reads a job by its kind's definition, which is an entry of integrations.kinds
 * or kinds.yaml (see docs/kinds.md).  The definition must be one that config_load() accepts. */
#pragma once

#include "usher/jobs/job.h"

/* Whether the definition's test under 'key' holds for 'object'.  False if there is no such test. */
bool definition_holds(const cJSON *definition, const char *key, const cJSON *object);

/* These do the work of a job_kind's 'templates' and 'read_status'. */
void definition_templates(const cJSON *definition, const cJSON *object,
                          job_template_vec *templates);
void definition_read_status(const cJSON *definition, const cJSON *object, struct job *job);
