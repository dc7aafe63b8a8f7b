/* queued_pod.h: a Pod that is queued by itself or in a group, through a scheduling gate.  No I/O.
 */
#pragma once

#include "usher/base/table.h"
#include "usher/jobs/validate_job.h"
#include "usher/model/demand.h"
#include "usher/model/names.h"

/* Set by users. */
#define LABEL_POD_GROUP KUEUE_GROUP "/pod-group-name"
#define LABEL_POD_GROUP_INDEX KUEUE_GROUP "/pod-group-pod-index"
#define ANNOTATION_POD_GROUP_INDEX_LABEL KUEUE_GROUP "/pod-group-pod-index-label"
#define ANNOTATION_POD_GROUP_TOTAL KUEUE_GROUP "/pod-group-total-count"
#define ANNOTATION_POD_GROUP_FAST KUEUE_GROUP "/pod-group-fast-admission"
#define ANNOTATION_POD_GROUP_SERVING KUEUE_GROUP "/pod-group-serving"
#define ANNOTATION_RETRIABLE KUEUE_GROUP "/retriable-in-group"

/* Set by Usher. */
#define LABEL_MANAGED KUEUE_GROUP "/managed"
#define FINALIZER_MANAGED KUEUE_GROUP "/managed"
#define GATE_ADMISSION KUEUE_GROUP "/admission"
#define ANNOTATION_ROLE KUEUE_GROUP "/role-hash"
#define ANNOTATION_SUSPENDING_PARENT KUEUE_GROUP "/pod-suspending-parent"
#define ANNOTATION_GROUP_WORKLOAD KUEUE_GROUP "/is-group-workload"
#define POD_TERMINATION_TARGET "TerminationTarget"

/* Only their names are set.  The second is no kind of the API: its name is for people. */
extern const struct job_kind pod_kind, pod_group_kind;

static inline bool
job_is_of_pods(const struct job *job)
{
    return job && (job->kind == &pod_kind || job->kind == &pod_group_kind);
}

/* Whether "pod" is enabled, or a kind that queues its pods through it. */
bool pods_are_queued(const struct config *config);

/* Immutable and counted. */
struct queued_pod {
    /* The pod as a job: suspended while it has the admission gate, and with one pod set, which is
     * named for its role in a group and "main" otherwise. */
    struct job job;
    const struct pod_usage *usage;

    atom_t group;  /* NULL for a plain Pod. */
    int32_t total; /* The size of its group, or 1. */
    bool group_is_label, fast_admission, serving, unretriable;

    bool managed; /* It has been gated, and is not waiting for its parent to name a group. */
    bool of_serving_owner; /* It is from the template of a Deployment or the like. */
    bool has_finalizer;    /* Usher's. */
    bool has_topology_gate, has_conditions, bound;
    bool termination_target; /* It has the condition TerminationTarget. */
    usec_t killed_at;        /* If it is being deleted, when its grace period is over. */
};

const struct queued_pod *queued_pod_decode(const cJSON *object);

static inline const struct pod_set *
queued_pod_set(const struct queued_pod *pod)
{
    return &pod->job.pod_sets->items[0];
}

/* Whether 'other' is no more of anything than 'usage'. */
bool pod_usage_covers(const struct pod_usage *usage, const struct pod_usage *other);

/* Composes the JSON Patch that adds what job_start_patch() does and lifts the admission gate, in
 * this version of the pod and no other.  The topology gate goes too, unless there is a placement.
 * Returns NULL; or, with no patch, a message that the caller frees. */
char *queued_pod_start_patch(const struct queued_pod *pod, const struct workload *workload,
                             const struct table *flavors, cJSON **patch);

/* Like pods, and one of them, which was decoded from 'object'. */
struct pod_role {
    const struct queued_pod *pod;
    const cJSON *object;
    int32_t count;
};

/* As job_compose_workload(), for a 'job' that stands for 1 to MAX_POD_SETS roles, and whose own pod
 * sets are ignored.  A group's Workload has no owners yet. */
cJSON *pods_compose_workload(const struct job *job, const struct pod_role *roles, size_t n,
                             const struct config *config);

/* The rest takes any JSON as a pod. */

/* Its group's name, or NULL. */
const char *pod_group_name(const cJSON *object);

/* Whether it was made from a template that Usher started, so that a job's quota covers it. */
bool pod_is_of_started_job(const cJSON *object);

/* Gives a new pod what queues it: the gates, the finalizer, its role and the label by which Usher
 * watches it.  A second call changes nothing. */
void pod_make_managed(cJSON *object, bool topology_aware);

/* As job_validate(), for a pod that is enlisted. */
void pod_validate(const cJSON *object, const cJSON *old, const struct job_context *context,
                  struct field_errors *errors);

/* The rule for an update of a pod that is not: it is too late to queue it. */
void pod_validate_unqueued(const cJSON *object, const cJSON *old, struct field_errors *errors);

bool pod_has_gate(const cJSON *object, const char *gate);
