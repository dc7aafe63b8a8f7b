/* assumed.h: decisions about a record that are not stored yet.
 *
 * The scheduler counts them as facts.  Each ends when the Workload shows it, or when it is taken
 * back; and one whose write may still land is never taken back.  A crash loses them harmlessly,
 * because nothing outside has acted on them. */
#pragma once

#include "control/modules.h"

struct workload_record;

struct eviction {
    const char *reason;
    const char *cause; /* Or NULL.  For a preemption, the reason of the Preempted condition. */
    const char *message;
};

struct assumed {
    /* A first reservation; or the stored one, with failed nodes replaced. */
    const struct admission *admission;
    usec_t decided_at; /* Of the last admission or claim. */
    uint32_t quota_epoch;
    bool replaces;

    /* What usher/claim should hold. */
    const struct claim *claim;
    atom_t claim_text;

    struct assumed_eviction *eviction;
    atom_vec failed_nodes; /* Hostnames in its admission that could not be replaced. */
    atom_t start_failure;

    /* A write that is in flight or went unanswered can land for as long as its precondition holds.
     * These are the Workload's version for an admission, and the job's generation for a start. */
    uint64_t unacknowledged_version;
    int64_t unacknowledged_generation;
};

/* Most records only wait, and share this one until intent_edit() gives them their own. */
extern const struct assumed assumed_nothing;
struct assumed *assumed_edit(struct workload_record *record);

/* The scheduler's listener. */
void assume_admission(void *aux, void *owner, const struct admission *admission);
void assumed_claim(void *aux, void *owner, const struct claim *claim,
                   const struct sched_victim *victims, size_t n_victims);

/* Takes a reference to 'claim', which may be NULL. */
void assume_claim(struct workload_record *record, const struct claim *claim);

/* Copies 'eviction'.  Does nothing if one is decided already, or on a standby. */
void assume_eviction(struct workload_record *record, const struct eviction *eviction);

/* The eviction that may be written now, or NULL.  A preemption waits for its claim to be stored. */
const struct eviction *assumed_ready_eviction(const struct workload_record *record);

/* Touches the victims whose claim is stored by now, and spares those whose claim is gone. */
void assumed_review_victims(struct control *control);

/* Whether a preemption that was decided for this record is not stored yet. */
bool assumed_has_victims(const struct workload_record *preemptor);

void assumed_forget_failed_nodes(struct workload_record *record);

/* Ends what the record's new Workload has fulfilled.  'old' is the one before, or NULL. */
void assumed_observe(struct workload_record *record, const struct workload *old);

/* Takes back the admission, unless it is in doubt. */
void assumed_withdraw_admission(struct workload_record *record);
void assumed_clear(struct workload_record *record);

bool record_admission_is_unacknowledged(const struct workload_record *record);
bool record_start_is_unacknowledged(const struct workload_record *record);
