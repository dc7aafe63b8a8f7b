/* workload.h: a Workload as stored. */
#pragma once

#include "usher/model/admission.h"
#include "usher/model/job_rules.h"
#include "usher/model/place.h"
#include "usher/model/pod_sets.h"

#define WORKLOAD_QUOTA_RESERVED "QuotaReserved"
#define WORKLOAD_ADMITTED "Admitted"
#define WORKLOAD_PODS_READY "PodsReady"
#define WORKLOAD_EVICTED "Evicted"
#define WORKLOAD_PREEMPTED "Preempted"
#define WORKLOAD_REQUEUED "Requeued"
#define WORKLOAD_DEACTIVATION_TARGET "DeactivationTarget"
#define WORKLOAD_FINISHED "Finished"

/* Usher's own.  TimeLimit's message is the limit that a queue gave, and State's reason is the
 * state in a word.  LastEviction outlasts the next admission, unlike Evicted.  Runs has what job
 * history will need. */
#define WORKLOAD_TIME_LIMIT "TimeLimit"
#define WORKLOAD_STATE "State"
#define WORKLOAD_LAST_EVICTION "LastEviction"
#define WORKLOAD_RUNS "Runs"
#define WORKLOAD_FAILED_FLAVORS "FailedFlavors" /* Where provisioning failed since it last ran. */

/* Of Admitted, while a Workload's checks are Ready and its delayed pods are not placed.  The
 * message goes on with a colon and the cause, once that is known. */
#define UNPLACED_REASON "PendingDelayedTopologyRequests"
#define UNPLACED_MESSAGE "There are pending delayed topology requests"

/* When Usher itself deactivates a Workload, the eviction's reason is this prefix and a cause. */
#define EVICTION_DEACTIVATED_DUE_TO "DeactivatedDueTo"
#define CAUSE_TIME_LIMIT "MaximumExecutionTimeExceeded"
#define CAUSE_RETRY_LIMIT "RequeuingLimitExceeded"

enum priority_source {
    PRIORITY_NO_CLASS,
    PRIORITY_WORKLOAD_CLASS,
    PRIORITY_POD_CLASS,
};

struct priority {
    enum priority_source source;
    int32_t value;
    atom_t class_name;
};

enum check_verdict {
    CHECK_PENDING,
    CHECK_READY,
    CHECK_RETRY,
    CHECK_REJECTED,
};

const char *check_verdict_name(enum check_verdict verdict);

struct check_state {
    atom_t name, message;
    enum check_verdict verdict;
    int32_t requeue_after_seconds, retry_count;
    usec_t since;
    atom_t json; /* The whole entry, with its podSetUpdates, to write back as it was. */
};

struct eviction_count {
    atom_t reason, cause;
    int32_t count;
};

/* Members that most Workloads lack.  Those Workloads share one empty struct, to save memory. */
struct workload_extras {
    atom_t gated_by;
    atom_t claim_text;                           /* usher/claim. */
    atom_t recorded;                             /* usher/recorded. */
    const struct job_rules *rules;               /* From usher/after and usher/sweep, or NULL. */
    const struct job_rules *met;                 /* From usher/met, or NULL. */
    const struct place *place;                   /* From usher/place, or NULL. */
    usec_t top;                                  /* From usher/top, or 0. */
    usec_t deleted_at;                           /* Its deletionTimestamp, or 0. */
    atom_t shared_owner_kind, shared_owner_name; /* With no controller: an owner that is no Pod. */

    /* status */
    SPAN(struct check_state) checks;
    pod_set_update_span updates; /* Of all checks. */
    atom_span failed_flavors;    /* From the condition FailedFlavors, latest last. */
    reclaimable_span reclaimable;
    SPAN(struct eviction_count) evictions;
    atom_span unhealthy_nodes;
    int32_t requeue_count;
    int32_t past_exec_seconds;
    usec_t requeue_at;
};

struct workload {
    struct meta meta;
    struct owner_ref owner;
    const struct workload_extras *extras;
    atom_t user;              /* From usher/user, or NULL. */
    atom_t job_uid;           /* From LABEL_JOB_UID. */
    usec_t queued_at;         /* From usher/queued-at, or 0. */
    atom_t class_value;       /* usher/class-value: the last value that its priority class gave. */
    int32_t expected_seconds; /* usher/expected-runtime, or 0. */
    bool held;                /* usher/hold: it is inactive because its job asked for that. */
    bool has_owners;          /* Has any owner reference, a controller or not. */

    /* spec */
    atom_t queue_name;
    struct priority priority;
    const struct pod_sets *pod_sets;
    int32_t max_exec_seconds; /* 0 if unset. */
    bool active;

    /* status */
    bool has_resource_requests;
    condition_span conditions;
    const struct admission *admission; /* Or NULL. */
};

const struct workload *workload_decode(const cJSON *object);

/* To and from the versioned message of the condition FailedFlavors.  A 'condition' that is NULL or
 * of another version has no flavors.  The caller frees the encoded text. */
void failed_flavors_decode(void *owner, const struct condition *condition, atom_span *flavors);
char *failed_flavors_encode(const atom_span *flavors);

/* Returns when 'workload' was queued, or last requeued. */
usec_t workload_waits_since(const struct workload *workload);

/* Whether 'workload' is inactive because it reached its time limit or its retry limit, and is not
 * held.  The job's owner may undo such a deactivation, unlike an admin's or an admission
 * check's. */
bool workload_is_past_limit(const struct workload *workload);

/* If the workload's job ran until it succeeded or failed, stores when that run began and ended, and
 * returns true. */
bool workload_last_run(const struct workload *workload, usec_t *start, usec_t *end);
