/* validate_job.h: the rules for the labels and annotations of a queued job.  No I/O. */
#pragma once

#include "usher/jobs/job.h"
#include "usher/model/validate_field.h"

/* What the rules depend on, outside the job. */
struct job_context {
    bool topology_aware;     /* The gate TopologyAwareScheduling. */
    bool has_default_queue;  /* Its namespace has a LocalQueue named "default". */
    bool manages_unlabelled; /* In its namespace, jobs without a queue label are managed too. */
};

/* Takes any JSON as 'object', and as 'old' the stored job for an update or NULL, and fills
 * 'errors', which is empty.  An update of a managed job is not blamed for what was wrong before. */
void job_validate(const struct job_kind *kind, const cJSON *object, const cJSON *old,
                  const struct job_context *context, struct field_errors *errors);

/* The one rule for an update that holds before a job is managed, too: it cannot choose its own
 * place in the queue. */
void job_validate_queued_at(const cJSON *object, const cJSON *old, struct field_errors *errors);

/* Refuses to queue 'object', which has the group and name of 'kind' but another version. */
void job_validate_version(const struct job_kind *kind, const cJSON *object,
                          struct field_errors *errors);

/* The rules for an update of a pod that was made from a started template, or started itself. */
void pod_validate_started(const cJSON *object, const cJSON *old, struct field_errors *errors);
