/* queued_pod.h: a Pod that is queued alone or in a group, through a scheduling gate.  No I/O. */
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

/* Only the names are set. "PodGroup" is not a kind of the API, and appears only in messages. */
extern const struct job_kind pod_kind, pod_group_kind;

static inline bool
job_is_of_pods(const struct job *job)
{
    return job && (job->kind == &pod_kind || job->kind == &pod_group_kind);
}

/* Whether the framework "pod" is enabled, or a serving kind, which is queued through its pods. */
bool pods_are_queued(const struct config *config);

/* Immutable and counted. */
struct queued_pod {
    /* The pod as a job, which is suspended while the pod has the admission gate.  Its one pod set
     * is named for the pod's role in a group, or "main" for a plain Pod. */
    struct job job;
    const struct pod_usage *usage;

    atom_t group;  /* NULL for a plain Pod. */
    int32_t total; /* The size of its group, or 1. */
    bool group_is_label, fast_admission, serving, unretriable;

    bool managed;          /* Has been gated, and is not waiting for its owner to name a group. */
    bool of_serving_owner; /* Is from a marked template of a serving owner. */
    const struct job_kind *serving_kind; /* The kind of that owner, or NULL. */
    bool has_finalizer;                  /* Has FINALIZER_MANAGED. */
    bool has_topology_gate, has_conditions, bound;
    bool termination_target; /* Has the condition TerminationTarget. */
    atom_t phase;
    usec_t killed_at; /* As pod_read_killed_at(). */
};

const struct queued_pod *queued_pod_decode(const cJSON *object);

static inline const struct pod_set *
queued_pod_set(const struct queued_pod *pod)
{
    return &pod->job.pod_sets->items[0];
}

/* Whether Usher has marked and deleted the pod.  One that ends between the two ends by itself. */
static inline bool
queued_pod_was_stopped(const struct queued_pod *pod)
{
    return pod->termination_target && pod->job.meta.deleting;
}

/* Whether 'usage' has at least as much of every resource as 'other'. */
bool pod_usage_covers(const struct pod_usage *usage, const struct pod_usage *other);

/* Composes the JSON Patch that adds what job_start_patch() does and removes the admission gate.
 * The patch applies only to this resourceVersion of the pod.  It removes the topology gate too,
 * unless the pod set has a placement.  Returns NULL, or a message that the caller frees, and then
 * no patch. */
char *queued_pod_start_patch(const struct queued_pod *pod, const struct workload *workload,
                             const struct table *flavors, cJSON **patch);

/* 'count' like pods of a group.  'pod' is one of them, and was decoded from 'object'. */
struct pod_role {
    const struct queued_pod *pod;
    const cJSON *object;
    int32_t count;
};

/* As job_compose_workload(), but the pod sets come from 1 to MAX_POD_SETS 'roles' and not from
 * 'job'.  The Workload of a group is returned without owner references. */
cJSON *pods_compose_workload(const struct job *job, const struct pod_role *roles, size_t n,
                             const struct config *config);

/* The rest takes any JSON as a pod. */

/* Returns the name of the pod's group, or NULL. */
const char *pod_group_name(const cJSON *object);

/* Whether the pod is from a template of a job that Usher started, so that job's quota covers it. */
bool pod_is_of_started_job(const cJSON *object);

/* Gives a new pod the gates, the finalizer, its role and LABEL_MANAGED, by which Usher watches the
 * pod.  A second call changes nothing. */
void pod_make_managed(cJSON *object, bool topology_aware);

/* As job_validate(), for a pod that pod_make_managed() has been applied to. */
void pod_validate(const cJSON *object, const cJSON *old, const struct job_context *context,
                  struct field_errors *errors);

/* Checks an update of a pod that is not queued: it cannot gain a queue after its creation. */
void pod_validate_unqueued(const cJSON *object, const cJSON *old, struct field_errors *errors);

bool pod_has_gate(const cJSON *object, const char *gate);
