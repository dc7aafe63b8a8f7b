/* reservations.h: what a Reservation does at present.  Nothing here changes a decision.
 *
 * The answers are as of the last sched_pass() or sched_advance().  They are empty for a Reservation
 * that is not in force: sched_policy_problem() says why, with "Ended", "FlavorNotFound" and
 * "QueueNotFound" besides the reasons of all kinds. */
#pragma once

#include "usher/sched/policy.h"

enum reservation_phase {
    RESERVATION_UPCOMING,
    RESERVATION_BEGUN,
    RESERVATION_ENDED,
};

static inline enum reservation_phase
reservation_phase(const struct reservation *reservation, usec_t now)
{
    return now < reservation->start ? RESERVATION_UPCOMING
           : now < reservation->end ? RESERVATION_BEGUN
                                    : RESERVATION_ENDED;
}

/* One resource, over the Reservation's flavors.  Before the start, 'in_use' and 'others' count only
 * the workloads that will still run then. */
struct reserved_amount {
    atom_t resource;
    int64_t total;    /* All nominal quota at and under the target. */
    int64_t reserved; /* At most 'total'. */
    int64_t in_use;   /* The part of 'reserved' that the named queues hold. */
    int64_t others;   /* What the other queues hold of 'total'. */
};

typedef VEC(void *) sched_owner_vec;

struct reservation_status {
    VEC(struct reserved_amount) amounts; /* By name. */

    /* The running workloads that must go for the reserved amounts to be free, in the order of
     * eviction.  Before the start, those that will be in the way unless they finish.  Workloads
     * that are being stopped already are left out. */
    sched_owner_vec in_the_way;

    /* What is wrong although the Reservation is in force, like an amount above 'total'; or empty.
     */
    struct buf warning;
};

/* Fills in a zeroed 'status'.  It sorts the running workloads only if some are in the way. */
void sched_reservation_status(struct sched *sched, atom_t name, struct reservation_status *status);
void reservation_status_destroy(struct reservation_status *status);

/* Appends the owners of the waiting workloads whose reason is this Reservation, in no order. */
void sched_reservation_held_back(struct sched *sched, atom_t name, sched_owner_vec *owners);
