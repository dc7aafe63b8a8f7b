/* limit_table.h: the rules other than quota that keep a workload waiting.
 *
 * A limit is checked before flavors are.  A workload that it refuses is passed over: it preempts
 * nobody and blocks nobody, in a StrictFIFO queue either.  A limit may also refuse single flavors,
 * and then the workload is passed over if none is left.  Every admission is checked once more. */
#pragma once

#include "sched/state/state.h"

/* Every member may be NULL.  Those that are given an entry are given a waiting one. */
struct limit {
    /* What the limit tells workloads apart by, such as their user; or 0 if it does not apply to
     * 'entry', which will wait in 'queue'.  Only the oldest workload of a shape is tried, so the
     * key is part of the shape.  It is read when the workload joins a shape, and after each edit of
     * a policy or a queue.
     *
     * A limit without a key stops all admissions alike.  Such a limit is checked at admission only,
     * so that workloads still preempt, and still report what they are short of. */
    uint64_t (*key)(const struct sched *sched, const struct queue *queue,
                    const struct sched_entry *entry);

    /* Whether 'entry' may start, at its smallest size.  If not, adds why to 'reason', which may be
     * NULL.  The workload's own claim must not count against it. */
    bool (*check)(struct sched *sched, const struct sched_entry *entry, struct wait_reason *reason);

    /* Likewise, whether 'entry' may take 'amount', which is above 0, of one pair of its queue. */
    bool (*allows_pair)(struct sched *sched, const struct sched_entry *entry,
                        struct flavor_quota *fq, int64_t amount, struct wait_reason *reason);

    /* Whether the answers for 'entry' stand until the next refresh, or until the limit calls
     * limits_change_answers() for its queue.  They are then remembered. */
    bool (*is_steady)(const struct sched *sched, const struct sched_entry *entry);

    /* The largest size that the pod set which may shrink may have. */
    int32_t (*most_pods)(const struct sched *sched, const struct sched_entry *entry);

    /* Called as an admission or a claim begins ('sign' 1) and ends (-1).  A change to it, or to the
     * policies, is an end and then a beginning. */
    void (*count)(struct sched *sched, const struct allocation *allocation, int sign);

    /* Counts again what 'count' has summed, and returns how many figures that repaired.  It wakes
     * nothing and forgets no answer, since a repair is followed by a refresh. */
    size_t (*recount)(struct sched *sched);

    /* Whether an admission, which has been counted, is among those that pass the limit. */
    bool (*is_passed)(const struct sched *sched, const struct allocation *allocation);

    /* When to try again the workloads that have been refused since 'refused_at'.  May be in the
     * past, or USEC_NEVER.  A limit may also call tree_wake() or tree_wake_at(). */
    usec_t (*next_deadline)(const struct sched *sched, usec_t refused_at);
};

extern const struct limit block_admission_limit; /* waitForPodsReady.blockAdmission. */
extern const struct limit dependency_limit;      /* usher/after. */
extern const struct limit sweep_limit;           /* usher/sweep-limit. */
extern const struct limit user_limit;            /* A QueuePolicy's perUser. */
extern const struct limit budget_limit;
extern const struct limit reservation_limit;

/* Call this before any workload is added.  The first row that refuses gives the reason. */
void limits_add(struct sched *sched, const struct limit *limit);

/* The keys of all limits for 'entry', which will wait in 'queue'.  'queue' may be NULL. */
struct limit_key limits_key(const struct sched *sched, const struct queue *queue,
                            const struct sched_entry *entry);

/* The two checks of the limits with keys: before flavors, and at an admission or a claim.  The
 * scheduler passes NULL for 'reason', and a refusal is then noted for limits_wake().  A refusal
 * that is asked for its reason is not. */
bool limits_refuse(struct sched *sched, const struct sched_entry *entry,
                   struct wait_reason *reason);
bool limits_allow_nomination(struct sched *sched, const struct nomination *nomination);

/* Asks the limits again about a shape that has a key, unless its answer is steady and stands. */
struct limit_answer limits_answer(struct sched *sched, const struct shape *shape);

static inline bool
limits_pass_over(struct sched *sched, const struct shape *shape)
{
    return shape->limit_rows && limits_answer(sched, shape).refused;
}

/* Whether the limits pass over a shape, and will until limits_change_answers() or a refresh. */
static inline bool
limits_refuse_steadily(struct sched *sched, const struct shape *shape)
{
    return limits_pass_over(sched, shape) && shape->answer.steady;
}

/* Whether their answer, either way, will stand as long. */
static inline bool
limits_are_steady(struct sched *sched, const struct shape *shape)
{
    return !shape->limit_rows || limits_answer(sched, shape).steady;
}

/* For a steady limit whose answers for some workloads of 'queue' have changed. */
void limits_change_answers(struct sched *sched, struct queue *queue);

/* Whether the limits without a key let anything start. */
bool limits_allow_any(struct sched *sched, const struct sched_entry *entry,
                      struct wait_reason *reason);

/* Whether a limit may refuse some flavors of 'shape' and allow others. */
static inline bool
limits_concern_pairs(const struct sched *sched, const struct shape *shape)
{
    return shape->limit_rows & sched->limits.pair_rows;
}

bool limits_allow_pair(struct sched *sched, const struct sched_entry *entry,
                       struct flavor_quota *fq, int64_t amount, struct wait_reason *reason);

/* For the 'is_steady' of a limit that always is. */
bool limit_always_steady(const struct sched *sched, const struct sched_entry *entry);

/* The size at which to try the pod set of 'entry' that may shrink: the full one, or the most that
 * the limits allow. */
int32_t limits_most_pods(const struct sched *sched, const struct sched_entry *entry);

/* Charges an admission or a claim to every limit ('sign' 1), or releases it (-1). */
void limits_count(struct sched *sched, const struct allocation *allocation, int sign);

size_t limits_recount(struct sched *sched);

bool limits_are_passed(const struct sched *sched, const struct allocation *allocation);

/* Wakes all trees if a limit that has refused a workload has reached its deadline. */
void limits_wake(struct sched *sched);
usec_t limits_next_deadline(const struct sched *sched);
