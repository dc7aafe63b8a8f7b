/* job_common.h: what Pods share with other jobs.  A Pod has no suspend field and is its own
 * template, so of its kind these use the names only. */
#pragma once

#include "usher/jobs/job.h"
#include "usher/model/validate_field.h"

/* Fills in the metadata and the pod sets of 'job', which is new and has its kind. */
void job_read_common(struct job *job, const cJSON *object, const job_template_vec *templates);

/* job_compose_workload(), given a template for each of the job's pod sets. */
cJSON *job_compose_from(const struct job *job, const cJSON *object,
                        const job_template_vec *templates, const struct config *config);

/* The rules for the labels and annotations that any job may have. */
void job_check_metadata(const struct field *root);
