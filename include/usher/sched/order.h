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

/* Gives a waiting workload back the backfill reservation that it held under another scheduler.
 * Of two workloads in one ClusterQueue, the one with the higher priority keeps it. */
void sched_restore_reservation(struct sched *sched, struct sched_entry *entry);

/* The scheduler learns of users' past use only while a policy has fairBetweenUsers.  To tell it of
 * earlier use, clear what it knows and add every run, those that go on included. */

/* Differs whenever use is measured over other ClusterQueues than before.  0 if it is over none. */
uint64_t sched_past_use_coverage(struct sched *sched);

/* Returns the time before which use no longer matters. */
usec_t sched_clear_past_use(struct sched *sched, usec_t now);

struct past_use {
    atom_t cluster_queue, resource;
    atom_t user;   /* NULL if unknown. */
    double amount; /* In whole cores, bytes or devices. */
    usec_t start, end;
};

void sched_add_past_use(struct sched *sched, const struct past_use *use);
