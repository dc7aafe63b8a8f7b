/* job_common.h: code that jobs, queued Pods and serving owners share.  Pods and serving owners have
 * no suspend field, so these functions use only the names in a job's kind. */
#pragma once

#include "usher/jobs/validate_job.h"

/* Fills in the metadata and the pod sets of 'job', which is new and has its kind. */
void job_read_common(struct job *job, const cJSON *object, const job_template_vec *templates);

/* job_compose_workload(), given a template for each of the job's pod sets. */
cJSON *job_compose_from(const struct job *job, const cJSON *object,
                        const job_template_vec *templates, const struct config *config);

/* Whether a pod of 'spec' requests at least as much of every resource as a pod of 'other'. */
bool pod_spec_covers(const struct pod_spec *spec, const struct pod_spec *other);

/* The 'aux' that a kind's checks get from field_validate(). */
struct job_check_args {
    const struct job_kind *kind;
    const struct job_context *context;
};

static inline const cJSON *
label_of(const cJSON *object, const char *key)
{
    return json_member(json_get(object, "metadata.labels"), key);
}

/* Checks the labels and annotations that any job may have. */
void job_check_metadata(const struct field *root);
