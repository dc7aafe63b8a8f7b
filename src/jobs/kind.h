/* kind.h: the kinds of job, and what their rows have in common. */
#ifndef USHER_JOBS_KIND_H
#define USHER_JOBS_KIND_H

#include "usher/jobs/job.h"

#define LABEL_COMPLETION_INDEX "batch.kubernetes.io/job-completion-index"

extern const struct job_kind batch_job_kind, jobset_kind;

/* The number at 'path', or 'fallback'; never negative. */
int32_t kind_count(const cJSON *json, const char *path, int32_t fallback);

/* Sets the outcome of 'job' if one of these two condition types is true in its status. */
void kind_read_outcome(const cJSON *object, const char *succeeded, const char *failed,
                       struct job *job);

/* How many pods a batch Job with this spec runs at once. */
int32_t batch_job_pod_count(const cJSON *spec);

#endif
