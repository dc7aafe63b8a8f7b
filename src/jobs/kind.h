/* kind.h: the kinds of job that are written in C, and helpers for reading any kind. */
#pragma once

#include "usher/jobs/job.h"

#define LABEL_COMPLETION_INDEX "batch.kubernetes.io/job-completion-index"

#define RAY_GROUP "ray.io"
#define RAY_SUBMITTER_POINTER "/spec/submitterPodTemplate"

/* See ray_job.c. */
#define RAY_JOB_ID_POINTER "/spec/jobId"
#define RAY_STOP_JOB_ID "stopped-by-usher"

/* See app_wrapper.c.  The AppWrapper controller ignores a TTL of zero. */
#define APP_WRAPPER_SUCCESS_TTL "workload.codeflare.dev.appwrapper/successTTLDuration"
#define APP_WRAPPER_SHORTEST_TTL "1ms"

#define KIND_NO_COUNT "must be a whole number, 0 or more"

extern const struct job_kind batch_job_kind, jobset_kind, app_wrapper_kind;

/* The text of kinds.yaml. */
extern const char built_in_definitions[];

/* These amend the templates that a kind's definition has listed. */
void ray_job_add_submitter(const cJSON *object, job_template_vec *templates);
void ray_cluster_empty_suspended_groups(const cJSON *object, job_template_vec *templates);
void mpi_job_shift_ranks(const cJSON *object, job_template_vec *templates);

/* These amend a decoded job of any kind, and change nothing unless KubeRay is involved. */
void ray_job_read_stop(const cJSON *object, struct job *job);
void ray_cluster_read_cleanup(const cJSON *object, struct job *job);

/* Appends 'template', with 'pointer' filled in. */
void job_templates_add(job_template_vec *templates, const char *pointer,
                       struct job_template template);

/* Records why the job cannot be queued, and the JSON Pointer of the field.  The first call wins. */
void job_templates_refuse(job_template_vec *templates, const char *pointer, const char *cause);

/* The results live as long as 'templates'.  job_templates_keep() takes ownership of 'json'. */
cJSON *job_templates_keep(job_template_vec *templates, cJSON *json);
const char *job_templates_printf(job_template_vec *templates, const char *format, ...)
    PRINTF_LIKE(2, 3);

/* The number at 'path', or 'fallback'; never negative. */
int32_t kind_count(const cJSON *json, const char *path, int32_t fallback);
bool kind_is_count(const cJSON *value);

/* The condition of this type in the status of 'object', if it is true. */
const cJSON *kind_true_condition(const cJSON *object, const char *type);

/* 'message' and 'time' are JSON strings, or NULL. */
void kind_set_outcome(struct job *job, enum job_outcome outcome, const cJSON *message,
                      const cJSON *time);

/* Sets the outcome of 'job' if one of these two condition types is true in its status. */
void kind_read_outcome(const cJSON *object, const char *succeeded, const char *failed,
                       struct job *job);

/* How many pods a batch Job with this spec runs at once. */
int32_t batch_job_pod_count(const cJSON *spec);
