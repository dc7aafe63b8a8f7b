/* order.h: what QueuePolicies and backfill do to the order of waiting workloads.
 * docs/priority.md has the rules. */
#pragma once

#include "usher/sched/sched.h"

/* Moves aging and users' recent use on to 'now'.  Decides nothing.  sched_advance() does this too.
 * A pass is not due at each step of aging, so call this before the order is shown. */
void sched_advance_order(struct sched *sched, usec_t now);

struct sched_priority {
    int32_t capped;            /* After priority.max.  Preemption goes by this. */
    int32_t aged;              /* After aging too.  The order goes by this. */
    atom_t capped_by, aged_by; /* The QueuePolicy that changed the priority, or NULL. */
};

struct sched_priority sched_priority(struct sched *sched, const struct sched_entry *entry,
                                     usec_t now);

bool sched_holds_reservation(const struct sched_entry *entry);

/* Says whether a workload held the backfill reservation of its ClusterQueue under another
 * scheduler.  If so, and it is not held and still waits, it takes the reservation from any other.
 */
void sched_set_reservation(struct sched *sched, struct sched_entry *entry, bool holds);

/* The scheduler learns of users' past use only while a policy has fairBetweenUsers.  To tell it of
 * earlier use, begin, add every run, those that go on included, and end.  Passes may run meanwhile.
 * For each user and resource it then keeps the greater of that and its own figure. */

/* Differs whenever use is measured over other ClusterQueues than before.  0 if it is over none. */
uint64_t sched_past_use_coverage(struct sched *sched);

struct past_use {
    const char *cluster_queue, *resource;
    const char *user; /* NULL if unknown. */
    double amount;    /* In whole cores, bytes or devices. */
    usec_t start, end;
};

/* Returns the time before which use no longer matters. */
usec_t sched_begin_past_use(struct sched *sched);
void sched_add_past_use(struct sched *sched, const struct past_use *use);
void sched_end_past_use(struct sched *sched);
