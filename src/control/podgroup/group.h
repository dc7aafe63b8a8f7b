/* group.h: the queued pods that share one Workload.  A plain Pod is a group of one.
 *
 * A group is found by its Workload's name, like a record, and lasts while it has a pod or a
 * Workload of pods.  A change only marks it.  A review then starts afresh, in time linear in its
 * size:
 *
 *   census.c   gives each pod its standing, against the roles of the Workload;
 *   summary.c  makes of that the record's job, and a draft if the Workload is missing or outdated;
 *   duties.c   gives each pod the action that it needs, and actions.c sends those, a few at a time.
 *
 * The larger a group, the longer changes of its pods gather before a review.  A change of its
 * Workload is reviewed at once, so a record never plans from a job that predates its Workload.
 *
 * A Workload with an owner that is not a Pod is 'parented', and its pods have no say in its spec or
 * its life.  Those follow the parent that has claimed the group, if one has: see parents.h. */
#pragma once

#include "control/pods/pod_index.h"

/* A request's first few failures are mostly races with changes that the watch has yet to bring. */
#define ROUTINE_FAILURES 2

enum member_state {
    MEMBER_GATED,      /* It has a place in its role, and waits to start. */
    MEMBER_STARTED,    /* It has a place, and has lost its gate or may be about to. */
    MEMBER_SUCCEEDED,  /* It keeps its place for good. */
    MEMBER_LEAVING,    /* It has given up its place, but may still run or has yet to be deleted. */
    MEMBER_LOST,       /* It has failed, or is deleted and has stopped. */
    MEMBER_SURPLUS,    /* Its role is full. */
    MEMBER_MISMATCHED, /* The Workload does not describe it. */
    MEMBER_RETIRED,    /* It has ended and no longer counts. */
    N_MEMBER_STATES,
};

enum member_action {
    ACTION_NONE,
    ACTION_READ,    /* For the text of its role. */
    ACTION_DRY_RUN, /* A dry run of its start. */
    ACTION_UNGATE,
    ACTION_MARK_TERMINATION, /* Says in its status why it is about to be deleted. */
    ACTION_DELETE,
    ACTION_REMOVE_FINALIZER, /* Removes the finalizer. */
};

struct group_member {
    struct pod_group *group;
    const struct queued_pod *pod; /* The store keeps it alive. */
    usec_t arrived;
    enum member_state state;
    bool listed;    /* As an owner of the Workload. */
    bool unread;    /* Its JSON is needed for the Workload, and must be fetched. */
    bool oversized; /* See sizes.h.  Only a gated pod's is kept up to date. */

    /* actions.c */
    bool excess; /* Its action is to delete a pod too many. */
    enum member_action action;
    struct list link; /* In 'waiting'. */
    struct kube_writer writer;
    uint64_t sent_version;           /* Of the pod, in its last request.  Kept if that succeeded. */
    uint64_t unacknowledged_version; /* A start of this version may land, or may have. */
    struct retry retry;

    /* Under the present admission. */
    usec_t failing_since; /* Monotonic: its start has failed since then.  Or 0. */
    bool dry_run_passed;  /* A dry run of its start has succeeded. */
    bool given_up;        /* Its start has failed for so long that the Workload is evicted. */
};

/* The job that stands for a group's pods, for the group's record. */
struct group_job {
    const struct job *job; /* NULL if the group has none, and then the rest means nothing. */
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

    /* Groups are a source of jobs, as the watch of a kind is.  This is their subscriber. */
    void (*job_changed)(void *aux, struct pod_group *group, const struct group_job *job);
    void *aux;

    struct table owners_with_groups; /* serving_owners.c: the UIDs of those that are queued. */
    struct table backoffs;           /* replica_set_backoff.c: by (NULL, a ReplicaSet's UID). */
    struct table replicas;           /* Groups by serving owner and index: see workload_owners.h. */
    struct table replacements;       /* pod_replacement.c: by (NULL, a serving owner's UID). */
    uint64_t suspects[4096];         /* unqueued_pods.c: a set of bits. */
};

struct pod_group {
    struct group_summary summary;
    struct pod_groups *groups;
    struct runtime *runtime;
    struct cache *cache;
    atom_t namespace, name;
    struct table members; /* By (NULL, UID), in order of arrival unless 'shuffled'. */
    struct table samples; /* samples.c */

    struct list work_link;
    struct timer timer;
    usec_t next_reconcile; /* Monotonic: changes of pods wait until then. */
    usec_t last_arrival;

    /* Of the Workload that was last seen under its name. */
    struct table owners; /* The UIDs of its Pods, unless one is its controller. */
    bool declared;       /* It says that it is a group's. */
    bool has_pod_owner;
    atom_t other_owner; /* The UID of an owner that is not a Pod, or NULL. */
    atom_t replica;     /* Which group of which parent it says that it is for, or NULL. */

    /* parents.c */
    int32_t index; /* Among the groups of 'summary.owner'. */
    usec_t owned_since;

    /* sizes.c: by pod set, the pod whose containers it has or is to have, or NULL.  Counted. */
    const struct queued_pod *largest_pods[MAX_SERVING_ROLES];

    /* backoff.c */
    struct backoff *backoff; /* Or NULL. */
    bool eviction_counted;

    /* Since the last review. */
    bool unsorted, workload_changed;

    /* As of the last review. */
    bool may_start, lacks_owners, needs_replacements;
    uint32_t last_warning; /* Hash of the last warning, which is not repeated. */

    /* actions.c */
    uint32_t n_sending;
    struct list waiting;
};

struct pod_group *group_find(const struct pod_groups *groups, atom_t namespace, atom_t name);
struct pod_group *group_ensure(struct pod_groups *groups, atom_t namespace, atom_t name);

/* The record whose job stands for the group, or NULL. */
struct workload_record *group_record(const struct pod_group *group);

/* Marks for review: in this turn, soon, or once 'delay' has passed. */
void group_enqueue_now(struct pod_group *group);
void group_enqueue(struct pod_group *group);
void group_enqueue_after(struct pod_group *group, usec_t delay);

/* Enqueues the groups of a namespace, or all if that is NULL. */
void group_enqueue_namespace(struct pod_groups *groups, atom_t namespace);

/* Whether what is stored and what is assumed let the record's pods start.  'record' may be NULL. */
bool group_may_start(const struct workload_record *record);

/* A warning on 'pod', unless it is the same as the group's last one. */
void group_warn(struct pod_group *group, const struct queued_pod *pod, const char *reason,
                const char *format, ...) PRINTF_LIKE(4, 5);

struct event_subject group_subject(const struct pod_group *group, const struct queued_pod *pod);
