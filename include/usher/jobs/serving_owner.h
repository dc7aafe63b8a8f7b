/* serving_owner.h: the kinds that have no suspend field, and are queued through their pods.  No
 * I/O.
 *
 * The webhook marks their pod templates, so that each pod is gated as it is created.  A
 * Deployment's pods are then plain Pods.  A StatefulSet's are one group, and each replica of a
 * LeaderWorkerSet is one; the Workload of such a group is made from the parent, not from pods. */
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

/* They have their names, 'built_in' and 'templates'. */
extern const struct job_kind serving_kinds[N_SERVING_KINDS];

static inline bool
serving_kind_is(const struct job_kind *kind, enum serving_kind_id id)
{
    return kind == &serving_kinds[id];
}

/* The kind of an API object, or NULL. */
const struct job_kind *serving_kind_of(const cJSON *object);

/* Immutable and counted. */
struct serving_owner {
    /* Its pod sets are those of one group.  If it is 'ignored', it has only its metadata. */
    struct job job;
    int32_t n_groups;     /* 0 for a Deployment. */
    bool scaled_to_zero;  /* A StatefulSet, which keeps its Workload meanwhile. */
    atom_t workload_text; /* The text of a group's Workload, unless it has no groups or an error. */

    /* Even if it is 'ignored'. */
    bool labelled;      /* It has a queue label, and is no part of a LeaderWorkerSet. */
    bool marked;        /* As serving_owner_is_marked(). */
    atom_t selector;    /* Of labels that its pods and their controllers have, or NULL. */
    int32_t n_outdated; /* A Deployment's pods that are from another template than its own. */
};

const struct serving_owner *serving_owner_decode(const struct job_kind *kind, const cJSON *object,
                                                 const struct config *config);

/* Whether they call for the same Workloads.  Most changes of status leave that so. */
bool serving_owner_equal(const struct serving_owner *a, const struct serving_owner *b);

/* The name of a group's Workload, which the caller frees.  The second is the name that a
 * StatefulSet's had in older versions of Kueue. */
char *serving_owner_workload_name(const struct serving_owner *owner, int32_t index,
                                  const struct config *config);
char *serving_owner_old_workload_name(const struct serving_owner *owner,
                                      const struct config *config);

/* As job_compose_workload(), but for its name.  'parent' has a draft. */
cJSON *serving_owner_compose_workload(const struct serving_owner *owner, int32_t index);

/* Text that tells one group of a parent from any other in the namespace, but not from that of an
 * earlier parent of the same name.  The caller frees it.  The second reads it from the annotations
 * of a Workload, or returns NULL. */
char *serving_group_key(const struct serving_owner *owner, int32_t index);
char *serving_group_key_of_workload(const cJSON *workload);

/* Whether the Workload has the pods of one group, and charges no less for each than its template
 * asks.  Their images may differ. */
bool serving_owner_fits(const struct serving_owner *owner, const struct workload *workload);

/* Returns the name that the Deployment of a pod has, which the caller frees, or NULL. */
char *queued_pod_deployment_name(const struct queued_pod *pod);

/* The rest is for the webhooks, and takes any JSON. */

/* Whether it is one of the StatefulSets or Deployments that a LeaderWorkerSet is made of. */
bool is_leader_worker_set_child(const struct job_kind *kind, const cJSON *object);

/* Whether all its templates make pods that are gated. */
bool serving_owner_is_marked(const struct job_kind *kind, const cJSON *object);

/* Sees to that.  'old' is the stored object, or NULL. */
void serving_owner_mark(const struct job_kind *kind, cJSON *object, const cJSON *old,
                        const struct job_context *context);

/* A merge patch for a dry run, after which the parent is marked only if the webhook marks it. */
cJSON *serving_owner_probe_patch(const struct serving_owner *owner);

/* JSON Patches that give 'parent', or one of its ReplicaSets, the marks that 'marked' has.  That is
 * the result of the dry run. */
cJSON *serving_owner_mark_patch(const struct serving_owner *owner, const cJSON *marked);
cJSON *serving_owner_replica_set_patch(const cJSON *marked, const cJSON *replica_set);

/* The owner reference of any object's controller, or NULL. */
const cJSON *object_controller(const cJSON *object);

/* Returns the name of the object of 'kind' that a pod seems to be of, which the caller frees; or
 * NULL. */
char *serving_owner_name_in_pod(const struct job_kind *kind, const cJSON *pod);

/* Whether a pod has no gate, is not followed as a queued pod, and is neither over nor deleted. */
bool pod_runs_unqueued(const cJSON *pod);

/* As job_validate(). */
void serving_owner_validate(const struct job_kind *kind, const cJSON *object, const cJSON *old,
                            const struct job_context *context, struct field_errors *errors);

/* The rule for the replicas of a queued StatefulSet, which may also be a Scale. */
void serving_owner_validate_scaling(const cJSON *object, const cJSON *old,
                                    struct field_errors *errors);

/* What a new pod says of its parent.  The strings are the pod's. */
struct serving_owner_link {
    const struct job_kind *kind;
    const char *name; /* NULL if it does not say. */
    const char *uid;  /* Likewise. */
    int32_t index;    /* Of its group, or -1. */
};

/* Returns false unless the pod is from a marked template of a kind that has groups. */
bool serving_owner_link_read(const cJSON *pod, struct serving_owner_link *link);

/* Reads the link to a parent of 'kind', which has groups, whether or not the pod is marked. */
void serving_owner_link_read_as(const struct job_kind *kind, const cJSON *pod,
                                struct serving_owner_link *link);

/* Makes a new pod a member of the parent's group, whose Workload is named 'workload'. */
void serving_owner_adopt_pod(const struct serving_owner *owner, const char *workload, cJSON *pod);
