/* serving_owner.h: Deployments, StatefulSets and LeaderWorkerSets.  No I/O.
 *
 * These "serving owners" have no suspend field, so they are queued through their pods.  The webhook
 * marks their pod templates with ANNOTATION_SUSPENDING_PARENT, so that each pod is gated as it is
 * created.  A Deployment's pods are then queued as plain Pods.  A StatefulSet's pods are one pod
 * group, and so is each replica of a LeaderWorkerSet.  The Workload of such a group is made from
 * the owner's templates, not from the pods. */
#pragma once

#include "usher/jobs/queued_pod.h"

/* The most replicas of a LeaderWorkerSet, each of which is a Workload. */
#define MAX_SERVING_GROUPS 10000

/* A LeaderWorkerSet's leader and workers. */
#define MAX_SERVING_ROLES 2

enum serving_kind_id {
    SERVING_DEPLOYMENT,
    SERVING_STATEFUL_SET,
    SERVING_LEADER_WORKER_SET,
    N_SERVING_KINDS,
};

/* Only the names, 'built_in' and 'templates' are set. */
extern const struct job_kind serving_kinds[N_SERVING_KINDS];

static inline bool
serving_kind_is(const struct job_kind *kind, enum serving_kind_id id)
{
    return kind == &serving_kinds[id];
}

/* Returns the entry of 'serving_kinds' for an API object, or NULL. */
const struct job_kind *serving_kind_of(const cJSON *object);

/* The kind with this name in integrations.frameworks, or NULL. */
const struct job_kind *serving_kind_of_framework(const char *framework);

/* Immutable and counted. */
struct serving_owner {
    /* Has the pod sets of one group.  If 'job.ignored' is set, only 'job.meta' may be valid. */
    struct job job;
    int32_t n_groups;     /* 0 for a Deployment. */
    bool scaled_to_zero;  /* A StatefulSet with no replicas.  It keeps its Workload. */
    atom_t workload_text; /* A group's Workload as JSON.  NULL with no groups or an error. */

    /* 'labelled' and 'marked' are valid even if 'job.ignored' is set. */
    bool labelled;      /* Has a queue label, and is no child of a LeaderWorkerSet. */
    bool marked;        /* As serving_owner_is_marked(). */
    atom_t selector;    /* A label selector for its pods and their controllers, or NULL. */
    int32_t n_outdated; /* How many of a Deployment's pods are from an older template. */
};

const struct serving_owner *serving_owner_decode(const struct job_kind *kind, const cJSON *object,
                                                 const struct config *config);

/* Whether 'a' and 'b' need the same Workloads.  Most changes of status make no difference. */
bool serving_owner_equal(const struct serving_owner *a, const struct serving_owner *b);

/* Both return the name of a group's Workload, which the caller frees.  The "old" name is the one
 * that older versions of Kueue gave a StatefulSet's Workload. */
char *serving_owner_workload_name(const struct serving_owner *owner, int32_t index,
                                  const struct config *config);
char *serving_owner_old_workload_name(const struct serving_owner *owner,
                                      const struct config *config);

/* As job_compose_workload(), but the caller sets the name.  'owner->workload_text' must be set. */
cJSON *serving_owner_compose_workload(const struct serving_owner *owner, int32_t index);

/* Both return "<kind>/<name>/<index>", which the caller frees.  This key identifies a group within
 * its namespace, but is the same for an earlier owner of the same name.  The second function reads
 * the key from a Workload's annotations, and returns NULL if they have none. */
char *serving_group_key(const struct serving_owner *owner, int32_t index);
char *serving_group_key_of_workload(const cJSON *workload);

/* Whether 'workload' has the pod sets and counts of one group, and charges no less for each pod
 * than the owner's template asks.  Images may differ. */
bool serving_owner_fits(const struct serving_owner *owner, const struct workload *workload);

/* Returns the name of the pod's Deployment, which the caller frees, or NULL. */
char *queued_pod_deployment_name(const struct queued_pod *pod);

/* The rest is for the webhooks, and takes any JSON. */

/* Whether 'object' is a StatefulSet or Deployment that belongs to a LeaderWorkerSet. */
bool is_leader_worker_set_child(const struct job_kind *kind, const cJSON *object);

/* Whether every template of 'object' has the mark that gets its pods gated. */
bool serving_owner_is_marked(const struct job_kind *kind, const cJSON *object);

/* Marks every template of 'object'.  'old' is the stored object for an update, or NULL. */
void serving_owner_mark(const struct job_kind *kind, cJSON *object, const cJSON *old,
                        const struct job_context *context);

/* Returns a merge patch for a dry run that tests the webhook.  The patch spoils a template's mark,
 * so the result is marked only if the webhook ran. */
cJSON *serving_owner_probe_patch(const struct serving_owner *owner);

/* Both return a JSON Patch that copies the marks of 'marked', the result of that dry run, to
 * 'owner' or to one of its ReplicaSets. */
cJSON *serving_owner_mark_patch(const struct serving_owner *owner, const cJSON *marked);
cJSON *serving_owner_replica_set_patch(const cJSON *marked, const cJSON *replica_set);

/* Returns the name of the owner of 'kind' that the pod's controller and labels point to, or NULL.
 * The caller frees it. */
char *serving_owner_name_in_pod(const struct job_kind *kind, const cJSON *pod);

/* Whether 'pod' runs outside the queue: it is live, not being deleted, has no admission gate, and
 * is not a managed queued pod. */
bool pod_runs_unqueued(const cJSON *pod);

/* As job_validate(). */
void serving_owner_validate(const struct job_kind *kind, const cJSON *object, const cJSON *old,
                            const struct job_context *context, struct field_errors *errors);

/* Checks a change to the replicas of a queued StatefulSet.  The objects may also be Scales. */
void serving_owner_validate_scaling(const cJSON *object, const cJSON *old,
                                    struct field_errors *errors);

/* The serving owner that a new pod names.  The strings point into the pod's JSON. */
struct serving_owner_link {
    const struct job_kind *kind;
    const char *name; /* NULL if the pod does not say. */
    const char *uid;  /* NULL if the pod does not say. */
    int32_t index;    /* The index of the pod's group, or -1. */
};

/* Returns false unless the pod is from a marked template of a StatefulSet or LeaderWorkerSet. */
bool serving_owner_link_read(const cJSON *pod, struct serving_owner_link *link);

/* Reads the link to an owner of 'kind', which has groups, whether or not the pod is marked. */
void serving_owner_link_read_as(const struct job_kind *kind, const cJSON *pod,
                                struct serving_owner_link *link);

/* Makes a new pod a member of the group of 'owner' whose Workload is named 'workload'. */
void serving_owner_adopt_pod(const struct serving_owner *owner, const char *workload, cJSON *pod);
