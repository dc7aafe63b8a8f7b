/* group_state.h: the queued pods that share one Workload.  A plain Pod is a group of one.
 *
 * The webhook gives each pod a scheduling gate.  pod_groups.c makes the pod a member of the group
 * that has its Workload's name.  After any change, it reconciles the whole group in three steps:
 *
 *   classify.c     gives each member a state, and counts the members of each role (pod set).
 *   group_job.c    derives one job from the members, for the group's record.  Once all pods are
 *                  there, workload_draft.c composes the Workload, and it is queued.
 *   pod_actions.c  picks an action for each member, and member_writes.c sends it.  Once the
 *                  admission is stored, the pods lose their gates: a gang only after dry runs.
 *
 * Changes of pods are batched, for longer in a larger group.  A change of the Workload is
 * reconciled at once, so a record never plans from a job that predates its Workload.
 *
 * If the Workload has an owner that is not a Pod, its pods decide neither its spec nor its end.  A
 * StatefulSet or LeaderWorkerSet decides those: see serving_owners.h. */
#pragma once

#include "control/pods/pod_index.h"

/* A request's first few failures are mostly races with changes that the watch has yet to bring. */
#define ROUTINE_FAILURES 2

enum member_state {
    MEMBER_GATED,      /* Has a slot in its role, and waits to start. */
    MEMBER_STARTED,    /* Has a slot, and has lost its gate or may be about to. */
    MEMBER_SUCCEEDED,  /* Keeps its slot for good. */
    MEMBER_LEAVING,    /* Has no slot, but may still run or has yet to be deleted. */
    MEMBER_LOST,       /* Has failed, or is deleted and has stopped. */
    MEMBER_SURPLUS,    /* Has no slot, because its role is full. */
    MEMBER_MISMATCHED, /* The Workload does not describe it. */
    MEMBER_RETIRED,    /* Has ended, and no longer counts. */
    N_MEMBER_STATES,
};

enum member_action {
    ACTION_NONE,
    ACTION_READ,    /* Fetches the pod's JSON, from which its pod set is made. */
    ACTION_DRY_RUN, /* A dry run of ACTION_UNGATE. */
    ACTION_UNGATE,
    ACTION_MARK_TERMINATION, /* Says in the pod's status why it is about to be deleted. */
    ACTION_DELETE,
    ACTION_REMOVE_FINALIZER,
};

struct group_member {
    struct pod_group *group;
    const struct queued_pod *pod; /* The store keeps it alive. */
    usec_t arrived;
    enum member_state state;
    bool listed;    /* It is in the Workload's ownerReferences. */
    bool unread;    /* Its JSON is needed for the Workload, and must be fetched. */
    bool oversized; /* See oversized_pods.h.  Kept up to date only while it is gated. */
    bool uncounted; /* See member_claims.h.  Likewise, and only while the group may start. */

    /* member_writes.c */
    bool excess; /* The pod is deleted because the group has too many. */
    enum member_action action;
    struct list link; /* In the group's 'waiting'. */
    struct kube_writer writer;
    uint64_t sent_version;           /* The pod's version in a request in flight or successful. */
    uint64_t unacknowledged_version; /* This version's ungating may have been stored, or yet be. */
    struct retry retry;

    /* start_failures.c: how the pod has fared under the present admission. */
    usec_t failing_since; /* Monotonic: when its start began to fail, or 0. */
    bool dry_run_passed;
    bool given_up; /* The Workload was evicted because this pod cannot start. */
};

/* The job that stands for a group's pods, for the group's record. */
struct group_job {
    const struct job *job; /* If this is NULL, the other fields mean nothing. */
    bool managed;
    const cJSON *draft; /* The Workload that the job needs, if that is missing or outdated. */
    usec_t queued_at;
};

struct pod_groups {
    struct runtime *runtime;
    struct cache *cache;
    struct records *records;
    struct counters *counters;
    struct pod_index *pod_index;
    struct table by_name; /* Each struct pod_group, by its Workload's namespace and name. */
    struct list work_queue;

    /* Called with the group's job each time that a group is reconciled. */
    void (*job_changed)(void *aux, struct pod_group *group, const struct group_job *job);
    void *aux;

    struct table owners_with_groups; /* serving_owners.c: the UIDs of queued serving owners. */
    struct table backoffs;           /* replica_set_backoff.c: by (NULL, a ReplicaSet's UID). */
    struct table replicas;           /* workload_owners.c: groups by serving owner and index. */
    struct table replacements;       /* pod_replacement.c: by (NULL, a serving owner's UID). */
    uint64_t suspects[4096];         /* unqueued_pods.c: a set of bits. */
};

struct pod_group {
    struct group_summary summary;
    struct pod_groups *groups;
    struct runtime *runtime;
    struct cache *cache;
    atom_t namespace, name;
    struct table members; /* By (NULL, UID), in order of arrival unless 'unsorted'. */
    struct table samples; /* pod_samples.c */

    struct list work_link;
    struct timer timer;
    usec_t next_reconcile; /* Monotonic: changes of pods are not reconciled before then. */
    usec_t last_arrival;

    /* workload_owners.c: from the last version of the Workload that was seen. */
    struct table owners; /* The UIDs of the Pods that own it, except its controller. */
    bool declared;       /* It has ANNOTATION_GROUP_WORKLOAD. */
    bool has_pod_owner;
    atom_t other_owner; /* The UID of an owner that is not a Pod, or NULL. */
    atom_t replica;     /* Its serving_group_key(), or NULL. */

    /* serving_owners.c */
    int32_t index; /* Among the groups of 'summary.owner'. */
    usec_t owned_since;

    /* oversized_pods.c: by pod set, a pod whose containers replace the template's.  Counted. */
    const struct queued_pod *largest_pods[MAX_SERVING_ROLES];

    /* replica_set_backoff.c */
    struct backoff *backoff; /* Or NULL. */
    bool eviction_counted;

    /* What has happened since the last reconcile. */
    bool unsorted, workload_changed;

    /* What the last reconcile found. */
    bool may_start, lacks_owners, needs_replacements;
    uint32_t last_warning; /* Hash of the last warning, which is not repeated. */

    /* member_writes.c */
    uint32_t n_sending;
    struct list waiting;
};

struct pod_group *group_find(const struct pod_groups *groups, atom_t namespace, atom_t name);
struct pod_group *group_ensure(struct pod_groups *groups, atom_t namespace, atom_t name);

/* The record whose job stands for the group, or NULL. */
struct workload_record *group_record(const struct pod_group *group);

/* Have the group reconciled: in this turn, no sooner than 'next_reconcile', or within 'delay'. */
void group_enqueue_now(struct pod_group *group);
void group_enqueue(struct pod_group *group);
void group_enqueue_after(struct pod_group *group, usec_t delay);

/* Enqueues the groups of a namespace, or all if that is NULL. */
void group_enqueue_namespace(struct pod_groups *groups, atom_t namespace);

/* Whether what is stored and what is assumed let the record's pods start.  'record' may be NULL. */
bool group_may_start(const struct workload_record *record);

/* Emits a warning event on 'pod', unless it is the same as the group's last warning. */
void group_warn(struct pod_group *group, const struct queued_pod *pod, const char *reason,
                const char *format, ...) PRINTF_LIKE(4, 5);

struct event_subject group_subject(const struct pod_group *group, const struct queued_pod *pod);
