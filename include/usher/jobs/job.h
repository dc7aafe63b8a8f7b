/* job.h: a job of any kind, as far as queueing it goes.  No I/O. */
#ifndef USHER_JOBS_JOB_H
#define USHER_JOBS_JOB_H

#include "usher/base/json.h"
#include "usher/model/config.h"
#include "usher/model/workload.h"

struct job;
struct job_layout;

/* One pod template inside a job's JSON. */
struct job_template {
    const char *name;      /* Of its pod set. */
    char pointer[96];      /* To the template, like "/spec/template". */
    const cJSON *template; /* Or NULL, if the job lacks it. */
    int32_t count, min_count;
    const char *index_label, *subgroup_label;
    int32_t subgroup_count;
};

typedef VEC(struct job_template) job_template_vec;

struct job_kind {
    const char *framework; /* Its name in integrations.frameworks. */
    const char *group, *version, *plural, *kind;
    bool built_in;            /* Otherwise it comes from a CRD, which may be absent. */
    const char *suspend_path; /* Like "spec.suspend". */

    /* Lists the pod templates, which point into 'object'. */
    void (*templates)(const cJSON *object, job_template_vec *templates);

    /* Fills in what 'job' has under "status" below. */
    void (*read_status)(const cJSON *object, struct job *job);

    /* The rest is optional. */

    /* To the seconds after a start at which its own controller fails it. */
    const char *deadline_path;

    /* Labels that its controller adds to a template and that a Workload omits.  Ends with NULL. */
    const char *const *stripped_labels;

    /* Its template may change only while it is stored suspended, with no status.startTime. */
    bool frozen_by_start_time;

    /* For partial admission of its only pod set.  The first fills in 'job->size', and the second
     * appends to 'patch' what makes that 'size'. */
    void (*read_size)(const cJSON *object, struct job *job);
    void (*resize)(const struct job *job, int32_t size, cJSON *patch);
};

/* Ends with NULL. */
extern const struct job_kind *const job_kinds[];

/* By the group of 'api_version', whatever its version.  NULL if unknown. */
const struct job_kind *job_kind_find(const char *api_version, const char *kind);

enum job_outcome {
    JOB_UNFINISHED,
    JOB_SUCCEEDED,
    JOB_FAILED,
};

/* Immutable and counted, like the objects of the model.  'meta.error' tells of a label, annotation
 * or template that makes no sense, or a feature that Usher lacks: then it must not be admitted. */
struct job {
    struct meta meta;
    const struct job_kind *kind;
    struct owner_ref owner;

    atom_t queue_name, priority_class, prebuilt_workload, gated_by;
    usec_t queued_at; /* From usher/queued-at; 0 if it has none, or one copied from an older job. */
    int32_t max_exec_seconds, deadline_seconds, expected_seconds; /* 0 if unset. */
    bool hold;

    bool suspended;
    bool stopping;                   /* It carries the mark of a stop that is under way. */
    bool started;                    /* Its templates carry the marks of a start. */
    const struct pod_sets *pod_sets; /* As they are now, with whatever a start has added. */

    /* status */
    atom_t outcome_message;
    usec_t finished_at; /* 0 if it has not, or does not say when. */
    reclaimable_span reclaimable;
    enum job_outcome outcome;
    bool active; /* It has pods that are running or still ending. */
    bool ready;
    bool has_start_time;

    /* For composing patches. */
    bool has_annotations;
    bool completions_follow; /* A batch Job's completions change with 'size'. */
    int32_t size;            /* The figure that partial admission lowers. */
    const struct job_layout *layout;
};

const struct job *job_decode(const struct job_kind *kind, const cJSON *object);

/* The name for its Workload.  The caller frees it. */
char *job_workload_name(const struct job *job, const struct config *config);

/* What makes 'job' a Workload's controller. */
cJSON *job_owner_reference(const struct job *job);

/* The Workload for 'job', which was decoded from 'object', whole but for its priority and
 * usher/queued-at. */
cJSON *job_compose_workload(const struct job *job, const cJSON *object,
                            const struct config *config);

/* Whether 'workload' still describes 'job', allowing for what a start adds or changes.  While the
 * job is fully stopped, any edit that bears on scheduling is a mismatch, and until the Workload has
 * an admission, so is one to the labels, annotations or gates of a template.  A prebuilt Workload
 * need only agree on counts and containers.  Quick: it parses nothing. */
bool job_matches(const struct job *job, const struct workload *workload);

#endif
