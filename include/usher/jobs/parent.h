/* parent.h: the kinds that have no suspend field, and are queued through their pods.  No I/O.
 *
 * The webhook marks their pod templates, so that each pod is gated as it is created.  A
 * Deployment's pods are then plain Pods.  A StatefulSet's are one group, and each replica of a
 * LeaderWorkerSet is one; the Workload of such a group is made from the parent, not from pods. */
#pragma once

#include "usher/jobs/pod.h"

/* The most replicas of a LeaderWorkerSet, each of which is a Workload. */
#define MAX_PARENT_GROUPS 10000

/* A LeaderWorkerSet's leader and workers. */
#define MAX_PARENT_ROLES 2

enum parent_id {
    PARENT_DEPLOYMENT,
    PARENT_STATEFUL_SET,
    PARENT_LEADER_WORKER_SET,
    N_PARENT_KINDS,
};

/* They have their names, 'built_in' and 'templates'. */
extern const struct job_kind parent_kinds[N_PARENT_KINDS];

static inline bool
parent_kind_is(const struct job_kind *kind, enum parent_id id)
{
    return kind == &parent_kinds[id];
}

/* The kind of an API object, or NULL. */
const struct job_kind *parent_kind_of(const cJSON *object);

/* Immutable and counted. */
struct parent {
    /* Its pod sets are those of one group.  If it is 'ignored', it has only its metadata. */
    struct job job;
    int32_t n_groups;    /* 0 for a Deployment. */
    bool scaled_to_zero; /* A StatefulSet, which keeps its Workload meanwhile. */
    atom_t draft;        /* The text of a group's Workload, unless it has no groups or an error. */

    /* Even if it is 'ignored'. */
    bool labelled;      /* It has a queue label, and is no part of a LeaderWorkerSet. */
    bool marked;        /* As parent_is_marked(). */
    atom_t selector;    /* Of labels that its pods and their controllers have, or NULL. */
    int32_t n_outdated; /* A Deployment's pods that are from another template than its own. */
};

const struct parent *parent_decode(const struct job_kind *kind, const cJSON *object,
                                   const struct config *config);

/* Whether they call for the same Workloads.  Most changes of status leave that so. */
bool parent_equal(const struct parent *a, const struct parent *b);

/* The name of a group's Workload, which the caller frees.  The second is the name that a
 * StatefulSet's had in older versions of Kueue. */
char *parent_workload_name(const struct parent *parent, int32_t index, const struct config *config);
char *parent_old_workload_name(const struct parent *parent, const struct config *config);

/* As job_compose_workload(), but for its name.  'parent' has a draft. */
cJSON *parent_compose_workload(const struct parent *parent, int32_t index);

/* Text that tells one group of a parent from any other in the namespace, but not from that of an
 * earlier parent of the same name.  The caller frees it.  The second reads it from the annotations
 * of a Workload, or returns NULL. */
char *parent_replica(const struct parent *parent, int32_t index);
char *parent_replica_of_workload(const cJSON *workload);

/* Whether the Workload has the pods of one group, and charges no less for each than its template
 * asks.  Their images may differ. */
bool parent_fits(const struct parent *parent, const struct workload *workload);

/* Returns the name that the Deployment of a pod has, which the caller frees, or NULL. */
char *parent_deployment_name(const struct queued_pod *pod);

/* The rest is for the webhooks, and takes any JSON. */

/* Whether it is one of the StatefulSets or Deployments that a LeaderWorkerSet is made of. */
bool parent_is_part(const struct job_kind *kind, const cJSON *object);

/* Whether all its templates make pods that are gated. */
bool parent_is_marked(const struct job_kind *kind, const cJSON *object);

/* Sees to that.  'old' is the stored object, or NULL. */
void parent_mark(const struct job_kind *kind, cJSON *object, const cJSON *old,
                 const struct job_setting *setting);

/* A merge patch for a dry run, after which the parent is marked only if the webhook marks it. */
cJSON *parent_probe_patch(const struct parent *parent);

/* JSON Patches that give 'parent', or one of its ReplicaSets, the marks that 'marked' has.  That is
 * the result of the dry run. */
cJSON *parent_mark_patch(const struct parent *parent, const cJSON *marked);
cJSON *parent_replica_set_patch(const cJSON *marked, const cJSON *replica_set);

/* The owner reference of any object's controller, or NULL. */
const cJSON *parent_controller(const cJSON *object);

/* Returns the name of the object of 'kind' that a pod seems to be of, which the caller frees; or
 * NULL. */
char *parent_name_in_pod(const struct job_kind *kind, const cJSON *pod);

/* Whether a pod has no gate, is not followed as a queued pod, and is neither over nor deleted. */
bool pod_runs_unqueued(const cJSON *pod);

/* As job_validate(). */
void parent_validate(const struct job_kind *kind, const cJSON *object, const cJSON *old,
                     const struct job_setting *setting, struct field_errors *errors);

/* The rule for the replicas of a queued StatefulSet, which may also be a Scale. */
void parent_validate_scaling(const cJSON *object, const cJSON *old, struct field_errors *errors);

/* What a new pod says of its parent.  The strings are the pod's. */
struct parent_link {
    const struct job_kind *kind;
    const char *name; /* NULL if it does not say. */
    const char *uid;  /* Likewise. */
    int32_t index;    /* Of its group, or -1. */
};

/* Returns false unless the pod is from a marked template of a kind that has groups. */
bool parent_link_read(const cJSON *pod, struct parent_link *link);

/* Reads the link to a parent of 'kind', which has groups, whether or not the pod is marked. */
void parent_link_read_as(const struct job_kind *kind, const cJSON *pod, struct parent_link *link);

/* Makes a new pod a member of the parent's group, whose Workload is named 'workload'. */
void parent_adopt(const struct parent *parent, const char *workload, cJSON *pod);
