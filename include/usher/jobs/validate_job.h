/* validate_job.h: the rules for the labels and annotations of a queued job.  No I/O. */
#pragma once

#include "usher/jobs/job.h"
#include "usher/model/validate_field.h"

/* What the rules depend on, outside the job. */
struct job_context {
    bool topology_aware;     /* The feature gate TopologyAwareScheduling. */
    bool has_default_queue;  /* The job's namespace has a LocalQueue "default". */
    bool manages_unlabelled; /* That namespace queues jobs without a queue label too. */
};

/* Takes any JSON as 'object', and as 'old' the stored job for an update or NULL.  Fills 'errors',
 * which is empty.  An update of a managed job is not refused for errors that 'old' had too. */
void job_validate(const struct job_kind *kind, const cJSON *object, const cJSON *old,
                  const struct job_context *context, struct field_errors *errors);

/* Refuses an update that sets usher/queued-at, since a job cannot choose its own place in the
 * queue.  This is the only rule that also applies to a job that is not managed yet. */
void job_validate_queued_at(const cJSON *object, const cJSON *old, struct field_errors *errors);

/* Refuses to queue 'object', which has the group and name of 'kind' but another version. */
void job_validate_version(const struct job_kind *kind, const cJSON *object,
                          struct field_errors *errors);

/* The rules for an update of a pod that was made from a started template, or started itself. */
void pod_validate_started(const cJSON *object, const cJSON *old, struct field_errors *errors);
