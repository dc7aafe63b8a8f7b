/* intent.h: decisions about a unit that are not stored yet.
 *
 * The scheduler counts them as facts.  Each ends when the Workload shows it, or when it is taken
 * back; and one whose write may still land is never taken back.  A crash loses them harmlessly,
 * because nothing outside has acted on them. */
#pragma once

#include "state.h"

struct unit;

struct eviction {
    const char *reason;
    const char *cause; /* Or NULL.  For a preemption, the reason of the Preempted condition. */
    const char *message;
};

struct intent {
    /* A first reservation; or the stored one, with failed nodes replaced. */
    const struct admission *admission;
    usec_t decided_at; /* Of the last admission or claim. */
    uint32_t quota_epoch;
    bool replaces;

    /* What usher/claim should hold. */
    const struct claim *claim;
    atom_t claim_text;

    struct decided_eviction *eviction;
    atom_vec failed_nodes; /* Hostnames in its admission that could not be replaced. */
    atom_t start_failure;

    /* A write that is in flight or went unanswered can land for as long as its precondition holds.
     * These are the Workload's version for an admission, and the job's generation for a start. */
    uint64_t doubted_version;
    int64_t doubted_generation;
};

/* Most units only wait, and share this one until intent_edit() gives them their own. */
extern const struct intent intent_none;
struct intent *intent_edit(struct unit *unit);

/* The scheduler's listener. */
void intent_admit(void *aux, void *owner, const struct admission *admission);
void intent_claim(void *aux, void *owner, const struct claim *claim,
                  const struct sched_victim *victims, size_t n_victims);

/* Takes a reference to 'claim', which may be NULL. */
void intent_set_claim(struct unit *unit, const struct claim *claim);

/* Copies 'eviction'.  Does nothing if one is decided already, or on a standby. */
void intent_evict(struct unit *unit, const struct eviction *eviction);

/* The eviction that may be written now, or NULL.  A preemption waits for its claim to be stored. */
const struct eviction *intent_ready_eviction(const struct unit *unit);

/* Touches the victims whose claim is stored by now, and spares those whose claim is gone. */
void intent_review_victims(struct control *control);

/* Whether a preemption that was decided for this unit is not stored yet. */
bool intent_has_victims(const struct unit *preemptor);

void intent_forget_failed_nodes(struct unit *unit);

/* Ends what the unit's new Workload has fulfilled.  'old' is the one before, or NULL. */
void intent_observe(struct unit *unit, const struct workload *old);

/* Takes back the admission, unless it is in doubt. */
void intent_withdraw_admission(struct unit *unit);
void intent_clear(struct unit *unit);

bool intent_admission_in_doubt(const struct unit *unit);
bool intent_start_in_doubt(const struct unit *unit);
