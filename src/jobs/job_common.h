/* job_common.h: code that jobs, queued Pods and serving owners share.  Pods and serving owners have
 * no suspend field, so these functions use only the names in a job's kind. */
#pragma once

#include "usher/jobs/job.h"
#include "usher/model/validate_field.h"

/* Fills in the metadata and the pod sets of 'job', which is new and has its kind. */
void job_read_common(struct job *job, const cJSON *object, const job_template_vec *templates);

/* job_compose_workload(), given a template for each of the job's pod sets. */
cJSON *job_compose_from(const struct job *job, const cJSON *object,
                        const job_template_vec *templates, const struct config *config);

/* Checks the labels and annotations that any job may have. */
void job_check_metadata(const struct field *root);
