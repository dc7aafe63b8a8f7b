/* assumed.h: the decisions about a workload that are not stored yet.
 *
 * The scheduler counts them as if they were stored.  A decision ends when the Workload shows it, or
 * when it is withdrawn.  A decision whose write may still land is never withdrawn.  A crash loses
 * them all without harm, because nothing outside this process has acted on them.
 *
 * This module only stores decisions.  Its callers make them, and send the events. */
#pragma once

#include "record_queries.h"

#define EVICTION_PREEMPTED "Preempted"
#define EVICTION_PODS_READY_TIMEOUT "PodsReadyTimeout"
#define EVICTION_ADMISSION_CHECK "AdmissionCheck"
#define EVICTION_CLUSTER_QUEUE_STOPPED "ClusterQueueStopped"
#define EVICTION_LOCAL_QUEUE_STOPPED "LocalQueueStopped"
#define EVICTION_NODE_FAILURES "NodeFailures"
#define EVICTION_JOB_RESTARTED "JobRestarted"
#define EVICTION_REQUESTS_CHANGED "RequestsChanged"
#define EVICTION_PODS_DELETED "PodsDeleted"
#define EVICTION_REVOKED "AdmissionRevoked"
#define EVICTION_RESERVATION "Reservation"
#define EVICTION_DEACTIVATED "Deactivated"

struct eviction {
    const char *reason;
    const char *cause; /* Or NULL.  For a preemption, the reason of the Preempted condition. */
    const char *message;
};

/* The reason that the condition Evicted has for 'eviction'.  The caller frees it. */
char *eviction_reason(const struct eviction *eviction);

/* Counted, so that it can own its strings. */
struct assumed_eviction {
    struct eviction eviction;
    struct workload_record *victim;
    bool ready; /* False for a preemption until the preemptor's claim is stored. */

    /* Only for a preemption: see reconcile/preemption.h. */
    struct list link;
    atom_t preemptor_namespace, preemptor_name;
    bool has_whole_message;
};

struct assumed {
    const struct admission *admission;
    bool replaces;        /* 'admission' is the stored one, with other places for its pods. */
    uint32_t quota_epoch; /* The records' 'quota_epoch' when 'admission' was decided. */
    usec_t decided_at;    /* When the last admission or claim was decided. */

    /* What the annotation usher/claim should hold. */
    const struct claim *claim;
    atom_t claim_text;

    struct assumed_eviction *eviction;
    atom_vec failed_nodes; /* Hostnames in the admission that could not be replaced. */
    atom_t start_failure;  /* Why the job can never start under this admission, or NULL. */

    /* A write that is in flight or got no answer can land for as long as its precondition holds.
     * That is the Workload's version for an admission, and the job's generation for a start. */
    uint64_t unacknowledged_version;
    int64_t unacknowledged_generation;
};

/* Most workloads only wait, and share 'assumed_nothing' until assumed_edit() allocates their own.
 * assumed_clear() goes back to it. */
extern const struct assumed assumed_nothing;
struct assumed *assumed_edit(struct workload_record *record);
void assumed_clear(struct workload_record *record);

/* Both take their own references.  An admission ends the claim, and 'claim' may be NULL. */
void assume_admission(struct workload_record *record, const struct admission *admission);
void assume_claim(struct workload_record *record, const struct claim *claim);

/* For a stored admission that awaits nodes.  Takes its own reference. */
void assume_placement(struct workload_record *record, const struct admission *admission);

/* Copies 'eviction'.  Returns NULL instead on a standby, or if an eviction is assumed already. */
struct assumed_eviction *assume_eviction(struct workload_record *record,
                                         const struct eviction *eviction);

/* The eviction that may be written now, or NULL. */
const struct eviction *assumed_ready_eviction(const struct workload_record *record);

/* Ends the decisions that the record's new Workload shows.  'old' is the one before, or NULL. */
void assumed_observe(struct workload_record *record, const struct workload *old);

/* These withdraw what assume_admission() and assume_placement() were given, unless its write is
 * unacknowledged. */
void assumed_withdraw_admission(struct workload_record *record);
void assumed_withdraw_placement(struct workload_record *record);

void assumed_drop_eviction(struct workload_record *record);
void assumed_forget_failed_nodes(struct workload_record *record);

/* Whether a write of the admission, or of the job's start, may still land. */
bool record_admission_is_unacknowledged(const struct workload_record *record);
bool record_start_is_unacknowledged(const struct workload_record *record);
