/* backfill.h: letting workloads pass a blocked head where they cannot delay it.
 *
 * The head's reservation is the earliest time at which the limits of the running workloads leave it
 * room.  It is worked out afresh whenever it is needed, and can only move earlier: whoever passes
 * either ends by then, or leaves the head its room at that time. */
#pragma once

#include "sched/state/state.h"

struct expected_end {
    struct allocation *allocation;
    usec_t time; /* USEC_NEVER without a limit. */
};

struct backfill_reservation {
    struct sched *sched;
    struct queue *queue;
    VEC(struct expected_end) endings; /* Of the whole realm, soonest first. */
    size_t n_lifted;
    size_t n_ended; /* By 'time'. */
    usec_t time;    /* USEC_NEVER if it waits for workloads that have no limit. */
    struct nomination head, other;
    const struct admission *room; /* What the head is to get. */
};

/* Returns false if 'entry' would not fit even if all that runs had ended.  Either way the caller
 * destroys the reservation. */
bool reservation_make(struct sched *sched, struct sched_entry *entry,
                      struct backfill_reservation *reservation);
void reservation_destroy(struct backfill_reservation *reservation);

/* Admits one workload of the head's queue that cannot delay it, if there is one. */
bool reservation_backfill(struct backfill_reservation *reservation);
