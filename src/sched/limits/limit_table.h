/* limit_table.h: the rules other than quota that keep a workload waiting.
 *
 * A limit is checked before flavors are.  A workload that it refuses is passed over: it preempts
 * nobody and blocks nobody, in a StrictFIFO queue either.  Every admission is checked once more. */
#pragma once

#include "sched/state/state.h"

struct limit {
    /* Appends what the limit tells workloads apart by, such as their user; or nothing, if it does
     * not apply to 'entry'.  Only the oldest workload of a shape is tried, so the key is part of
     * the shape.  It is read when the workload joins a shape.
     *
     * NULL for a limit that stops all admissions alike.  Such a limit is checked at admission only,
     * so that workloads still preempt, and still report what they are short of. */
    void (*key)(const struct sched *sched, const struct sched_entry *entry, struct buf *key);

    /* Whether 'entry' may start.  If not, adds why to 'reason', which may be NULL. */
    bool (*check)(const struct sched *sched, const struct sched_entry *entry,
                  struct wait_reason *reason);

    /* Called as an admission begins and ends.  A change to it is a release and then a charge. */
    void (*charge)(struct sched *sched, const struct allocation *allocation);
    void (*release)(struct sched *sched, const struct allocation *allocation);

    /* When to try again the workloads that have been refused since 'refused_at'.  May be in the
     * past, or USEC_NEVER.  A limit may also call tree_wake() from 'release'. */
    usec_t (*next_deadline)(const struct sched *sched, usec_t refused_at);
};

/* waitForPodsReady.blockAdmission. */
extern const struct limit block_admission_limit;

/* Call this before any workload is added. */
void limits_add(struct sched *sched, const struct limit *limit);

/* Appends the keys of all limits that apply to 'entry'. */
void limits_key(const struct sched *sched, const struct sched_entry *entry, struct buf *key);

/* The two checks: before flavors, and at admission.  The scheduler passes NULL for 'reason', and a
 * refusal is then noted for limits_wake().  A refusal that is asked for its reason is not. */
bool limits_pass_over(struct sched *sched, const struct shape *shape, struct wait_reason *reason);
bool limits_allow(struct sched *sched, const struct sched_entry *entry, struct wait_reason *reason);

/* Charges an admission to every limit ('sign' 1), or releases it (-1). */
void limits_count(struct sched *sched, const struct allocation *allocation, int sign);

/* Wakes all trees if a limit that has refused a workload has reached its deadline. */
void limits_wake(struct sched *sched);
usec_t limits_next_deadline(const struct sched *sched);
