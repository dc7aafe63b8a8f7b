/* job.h: what Usher reads of a job of any kind, and the Workload that stands for it.  No I/O.
 *
 * To start a job is to unsuspend it, and to add to its pod templates what its admission calls for.
 * To stop a job is to suspend it, and to take those additions away.  See job_patch.h. */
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
    INJECT_INTO_LIST,  /* Into a list of additions, which the job's controller applies. */
    INJECT_INTO_CHILD, /* Later, into a child job that the job's controller makes. */
};

/* One pod template inside a job's JSON. */
struct job_template {
    const char *name;      /* The name of the template's pod set. */
    char pointer[160];     /* A JSON Pointer, like "/spec/template". */
    const cJSON *template; /* NULL if the job lacks the template. */
    int32_t count, min_count;
    const char *index_label, *subgroup_label;
    int32_t subgroup_count;
    bool ranks_from_one;
    bool implied; /* The job omits this default, so a start must first write it. */

    enum job_injection injection;
    const char *list_pointer; /* For INJECT_INTO_LIST.  Adjacent templates may share a list. */
    bool has_list;

    /* The object that an AppWrapper makes from this template, like "deployments/web", if Usher does
     * not watch that kind and a Scale can resize the object.  Otherwise NULL. */
    const char *scalable;
};

/* A job's templates.  The VEC macros work on this struct. */
typedef struct {
    struct job_template *items;
    size_t n, capacity;
    const char *refusal, *refused_pointer; /* Why and where the job cannot be queued, or NULL. */
    cJSON *storage; /* Owns the JSON and strings that are not part of the job. */
} job_template_vec;

struct job_kind {
    const char *framework; /* Its name in integrations.frameworks. */
    const char *group, *version, *plural, *kind;
    bool built_in;            /* Part of Kubernetes.  Otherwise its CRD may be absent. */
    const char *suspend_path; /* Like "spec.suspend". */

    /* The kind's entry in integrations.kinds or kinds.yaml, or NULL for a kind that is written in
     * C.  With a definition, 'templates' is optional and 'read_status' is unused. */
    const cJSON *definition;

    /* Appends the pod templates, or amends those that 'definition' has listed. */
    void (*templates)(const cJSON *object, job_template_vec *templates);

    /* Fills in the members of 'job' that follow the comment "status". */
    void (*read_status)(const cJSON *object, struct job *job);

    /* The rest is optional. */

    /* The path to the seconds after a start at which the job's own controller fails the job. */
    const char *deadline_path;

    /* The path to a PriorityClass name that takes precedence over the templates' own. */
    const char *pod_class_path;

    /* Labels that the job's controller adds to a template and a Workload omits.  Ends with NULL. */
    const char *const *stripped_labels;

    /* The API server lets the template change only while the job is stored suspended and has no
     * status.startTime. */
    bool frozen_by_start_time;

    /* When the job's status reports a stop or the end, that status counts every pod that the
     * controller made.  So Usher need not look for pods that its watch has yet to deliver. */
    bool counts_pods;

    /* For partial admission of the job's only pod set.  read_size() fills in 'job->size', and
     * resize() appends to 'patch' the operations that set the job's size to 'size'. */
    void (*read_size)(const cJSON *object, struct job *job);
    void (*resize)(const struct job *job, int32_t size, cJSON *patch);
};

/* Finds a built-in kind by the group of 'api_version', ignoring the version, or returns NULL.
 * job_catalog_find() finds configured kinds too. */
const struct job_kind *job_kind_find(const char *api_version, const char *kind);

/* Whether a job of 'kind' makes its pods itself or through jobs of built-in kinds.  An AppWrapper,
 * or a configured kind, may make them through objects of any kind. */
bool job_kind_owns_only_jobs(const struct job_kind *kind);

/* Whether the kind's test "ignore" exempts 'object' from queueing, whatever its labels say. */
bool job_is_ignored(const struct job_kind *kind, const cJSON *object);

/* The templates may point into 'object'. */
void job_templates_list(const struct job_kind *kind, const cJSON *object,
                        job_template_vec *templates);
void job_templates_destroy(job_template_vec *templates);

/* What a job's status answers to a question.  JOB_SILENT is for a kind that has no way to say. */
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

/* Immutable and counted, like the objects of the model.  'meta.error' reports an invalid label,
 * annotation or template, or a feature that Usher lacks.  A job with an error is never admitted. */
struct job {
    struct meta meta;
    const struct job_kind *kind;
    struct owner_ref owner;

    atom_t queue_name, priority_class, prebuilt_workload, gated_by;
    atom_t user;      /* From usher/user, or NULL. */
    atom_t pod_class; /* From the kind's 'pod_class_path'. */
    usec_t queued_at; /* From usher/queued-at; 0 if it has none, or one copied from an older job. */
    int32_t max_exec_seconds, deadline_seconds, expected_seconds; /* 0 if unset. */
    const struct job_rules *rules; /* From usher/after and usher/sweep, or NULL. */
    usec_t top;                    /* From usher/top, or 0. */
    bool hold;
    bool ignored; /* As job_is_ignored(). */

    bool suspended;
    bool stopping;                   /* Has ANNOTATION_STOPPING: a stop is under way. */
    bool started;                    /* A template has the marks that a start adds. */
    const struct pod_sets *pod_sets; /* As they are now, with whatever a start has added. */

    /* status */
    atom_t outcome_message;
    usec_t finished_at; /* 0 if the job is unfinished, or does not say when it ended. */
    reclaimable_span reclaimable;
    enum job_outcome outcome;
    /* Whether the job's controller has seen a suspension and makes no more pods.  Just after a
     * start, this can still be the answer to the previous suspension. */
    enum job_answer stopped;
    enum job_answer ready; /* Whether all pods are ready.  If JOB_SILENT, ask the pods. */
    bool active;           /* The status shows pods that are running or terminating. */
    bool lacks_pods;       /* The status shows that the controller is about to make a pod. */
    bool has_start_time;

    /* The job is being deleted, but pods can still appear until its controller has cleaned up.
     * With GCS fault tolerance, KubeRay makes a Job from a RayCluster's head template to clean up
     * Redis. */
    bool awaits_cleanup;
    bool is_cleanup; /* This is KubeRay's Job that cleans up Redis. */

    bool ignores_suspend; /* Suspended, but stops only after job_force_stop_patch(). */
    bool has_stop_job_id; /* A RayJob with the spec.jobId that job_force_stop_patch() sets. */

    /* For composing patches. */
    bool has_annotations;
    uint8_t suspend_depth;   /* How many of the objects above 'suspend_path' exist. */
    bool completions_follow; /* A batch Job's completions change with 'size'. */
    int32_t size;            /* What partial admission lowers: a Job's parallelism. */
    const struct template_locations *locations;
};

const struct job *job_decode(const struct job_kind *kind, const cJSON *object);

/* Returns the name that Kueue would give the job's Workload.  The caller frees it. */
char *job_workload_name(const struct job *job, const struct config *config);

/* Returns the owner reference that makes 'job' a Workload's controller. */
cJSON *job_owner_reference(const struct job *job);

/* Returns the Workload for 'job', which was decoded from 'object'.  The caller adds the priority
 * and usher/queued-at. */
cJSON *job_compose_workload(const struct job *job, const cJSON *object,
                            const struct config *config);

/* Whether 'workload' still describes 'job', allowing for what a start adds or changes.  While the
 * job is fully stopped, any change that bears on scheduling is a mismatch.  Until the Workload has
 * an admission, so is a change to a template's labels, annotations or gates.  A prebuilt Workload
 * need only agree on counts and containers.  This parses no JSON, so it is cheap. */
bool job_matches(const struct job *job, const struct workload *workload);
