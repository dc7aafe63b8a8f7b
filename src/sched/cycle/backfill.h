/* backfill.h: letting workloads pass a blocked head where they cannot delay it.
 *
 * The head's reservation is the earliest time at which the running workloads' time limits leave it
 * room.  It is computed whenever it is needed, and can only move earlier: a workload that passes
 * either ends by then, or leaves the head its room at that time. */
#pragma once

#include "sched/state/state.h"

struct expected_end {
    struct allocation *allocation;
    usec_t time; /* USEC_NEVER without a time limit. */
};

struct backfill_reservation {
    struct sched *sched;
    struct queue *queue;
    VEC(struct expected_end) endings; /* Of the whole tree, soonest first. */
    size_t n_lifted;
    size_t n_ended; /* How many 'endings' have ended by 'time'. */
    usec_t time;    /* USEC_NEVER if the head waits for workloads without a time limit. */
    struct nomination head, other;
    const struct admission *room; /* The admission that the head is to get. */
};

/* Returns false if 'entry' would not fit even if every running workload had ended.  Either way the
 * caller destroys the reservation. */
bool backfill_reserve(struct sched *sched, struct sched_entry *entry,
                      struct backfill_reservation *reservation);
void backfill_reservation_destroy(struct backfill_reservation *reservation);

/* Admits one workload of the head's queue that cannot delay the head, or returns false. */
bool backfill_admit(struct backfill_reservation *reservation);
