/* job.h: a job of any kind, as far as queueing it goes.  No I/O. */
#pragma once

#include "usher/base/json.h"
#include "usher/model/config.h"
#include "usher/model/workload.h"

/* The label of KubeRay's Job that cleans up Redis, and of its pod. */
#define RAY_NODE_TYPE "ray.io/node-type"
#define RAY_REDIS_CLEANUP "redis-cleanup"

struct job;
struct template_locations;

/* Where a start writes what it adds to a template. */
enum job_injection {
    INJECT_INTO_TEMPLATE,
    INJECT_INTO_LIST,  /* As an entry of a list, which the job's controller applies. */
    INJECT_INTO_CHILD, /* Into the job that its controller makes from it, afterwards. */
};

/* One pod template inside a job's JSON. */
struct job_template {
    const char *name;      /* Of its pod set. */
    char pointer[160];     /* To the template, like "/spec/template". */
    const cJSON *template; /* Or NULL, if the job lacks it. */
    int32_t count, min_count;
    const char *index_label, *subgroup_label;
    int32_t subgroup_count;
    bool ranks_from_one;
    bool implied; /* Its controller's default, which a start must first write into the job. */

    enum job_injection injection;
    const char *list_pointer; /* To that list, which templates that are neighbours may share. */
    bool has_list;

    /* The object that an AppWrapper makes of it, like "deployments/web", if Usher does not watch
     * that kind and a Scale can resize it. */
    const char *scalable;
};

/* A VEC, and more. */
typedef struct {
    struct job_template *items;
    size_t n, capacity;
    const char *refusal, *refused_pointer; /* Why and where the job cannot be queued, or NULL. */
    cJSON *storage;                        /* Owns what all this points to outside the job. */
} job_template_vec;

struct job_kind {
    const char *framework; /* Its name in integrations.frameworks. */
    const char *group, *version, *plural, *kind;
    bool built_in;            /* Otherwise it comes from a CRD, which may be absent. */
    const char *suspend_path; /* Like "spec.suspend". */

    /* Its row of data, like one of integrations.kinds.  Then 'templates' is optional,
     * and 'read_status' unused. */
    const cJSON *definition;

    /* Lists the pod templates, after those of the row. */
    void (*templates)(const cJSON *object, job_template_vec *templates);

    /* Fills in what 'job' has under "status" below. */
    void (*read_status)(const cJSON *object, struct job *job);

    /* The rest is optional. */

    /* To the seconds after a start at which its own controller fails it. */
    const char *deadline_path;

    /* To the name of a PriorityClass that goes before those of its templates. */
    const char *pod_class_path;

    /* Labels that its controller adds to a template and that a Workload omits.  Ends with NULL. */
    const char *const *stripped_labels;

    /* Its template may change only while it is stored suspended, with no status.startTime. */
    bool frozen_by_start_time;

    /* Its controller has counted every pod that it made in the status that reports a stop or the
     * end, so that status needs no second look at the pods. */
    bool counts_pods;

    /* For partial admission of its only pod set.  The first fills in 'job->size', and the second
     * appends to 'patch' what makes that 'size'. */
    void (*read_size)(const cJSON *object, struct job *job);
    void (*resize)(const struct job *job, int32_t size, cJSON *patch);
};

/* A built-in kind, by the group of 'api_version', whatever its version.  NULL if unknown.
 * catalog.h has those of the configuration too. */
const struct job_kind *job_kind_find(const char *api_version, const char *kind);

/* Whether it makes its pods itself or through jobs of built-in kinds.  An AppWrapper, or a kind
 * from the configuration, may do so through anything. */
bool job_kind_owns_only_jobs(const struct job_kind *kind);

/* Whether 'object' is no job to queue, whatever its labels say. */
bool job_is_ignored(const struct job_kind *kind, const cJSON *object);

/* The templates may point into 'object'. */
void job_templates_list(const struct job_kind *kind, const cJSON *object,
                        job_template_vec *templates);
void job_templates_destroy(job_template_vec *templates);

/* What a job's status says on a question.  Some kinds have no way to say. */
enum job_answer {
    JOB_SILENT,
    JOB_SAYS_NO,
    JOB_SAYS_YES,
};

static inline enum job_answer
job_says(bool yes)
{
    return yes ? JOB_SAYS_YES : JOB_SAYS_NO;
}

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
    atom_t pod_class; /* From the kind's 'pod_class_path'. */
    usec_t queued_at; /* From usher/queued-at; 0 if it has none, or one copied from an older job. */
    int32_t max_exec_seconds, deadline_seconds, expected_seconds; /* 0 if unset. */
    bool hold;
    bool ignored; /* As job_is_ignored(). */

    bool suspended;
    bool stopping;                   /* It carries the mark of a stop that is under way. */
    bool started;                    /* Its templates carry the marks of a start. */
    const struct pod_sets *pod_sets; /* As they are now, with whatever a start has added. */

    /* status */
    atom_t outcome_message;
    usec_t finished_at; /* 0 if it has not, or does not say when. */
    reclaimable_span reclaimable;
    enum job_outcome outcome;
    /* Its controller has seen a suspension, and makes no more pods.  Just after a start, this can
     * still be the answer to the suspension before. */
    enum job_answer stopped;
    enum job_answer ready; /* All its pods are.  If it is silent, the pods themselves tell. */
    bool active;           /* It has pods that are running or still ending. */
    bool lacks_pods;       /* Its status shows that its controller is about to make a pod. */
    bool has_start_time;

    /* It is deleted, but pods can still appear until its controller has cleaned up.  With GCS fault
     * tolerance, KubeRay makes a Job from a RayCluster's head template to clean up Redis. */
    bool awaits_cleanup;
    bool is_cleanup; /* It is that Job. */

    bool ignores_suspend; /* It is suspended, but stops only after job_force_stop_patch(). */
    bool has_stop_job_id; /* It is a RayJob, and has the spec.jobId from that patch. */

    /* For composing patches. */
    bool has_annotations;
    uint8_t suspend_depth;   /* How many of the objects on the way to 'suspend' it has. */
    bool completions_follow; /* A batch Job's completions change with 'size'. */
    int32_t size;            /* The figure that partial admission lowers. */
    const struct template_locations *locations;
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
