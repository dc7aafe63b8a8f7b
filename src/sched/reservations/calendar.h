/* calendar.h: the Reservations under one root cohort, as bounds on what may be held when.
 *
 * A bound can only get tighter when a Reservation starts.  So the calendar has one period for each
 * coming start, and one for the present if a Reservation has begun.  A workload reaches the periods
 * that begin before it must end, and those are always the first few.
 *
 * A calendar is derived at each refresh, and a start or an end causes one.  docs/reservations.md
 * has the rules. */
#pragma once

#include "sched/limits/policies.h"

/* The ways in which a period's usage is counted.  The first two follow the ledgers. */
enum tally {
    TALLY_HELD = LEDGER_HELD,
    TALLY_PLANNED = LEDGER_PLANNED,
    TALLY_STAYING, /* Like HELD, without the workloads that are being stopped. */
    TALLY_ALONE,   /* Empty, to try a workload by itself. */
    N_TALLIES,
};

struct period_usage {
    wide_t sum;    /* All that is held at and under the node. */
    wide_t pooled; /* As a ledger counts it: without what the children's guarantees cover. */
};

/* What a flavor_quota has if its resource is reserved anywhere under its root. */
struct reserved_pair {
    wide_t total;                           /* All nominal quota at and under the node. */
    wide_t covered;                         /* Of a named queue: see tally_attribute(). */
    struct period_usage usage[][N_TALLIES]; /* By period. */
};

/* One resource over one flavor, or over all, at one node. */
struct scope {
    const struct quota_node *node;
    atom_t flavor, resource;
    quota_vec pairs;
    wide_t total;
};

/* What one Reservation keeps of one resource. */
struct kept {
    const struct reservation *reservation;
    struct scope scope, root_scope; /* At the target, and at its root. */
    wide_t amount;                  /* At most the scope's total. */
    quota_vec named;                /* The named queues' pairs, in the order of 'for'. */
    wide_t unused;                  /* See tally_attribute(). */
    char *description;              /* Like "64 of gpu in flavor h100 for speech". */
};

typedef VEC(struct kept *) kept_vec;

/* What is held within 'scope' must leave the amounts of 'members'.  Each kept amount has a bound to
 * itself, and those that overlap have joint ones too. */
struct bound {
    const struct scope *scope;
    kept_vec members;
};

struct period {
    usec_t start; /* 0 for the present one. */
    kept_vec kept;
    VEC(struct bound) bounds;
};

struct calendar {
    struct quota_node *root;
    queue_vec queues;
    policy_vec reservations;            /* Those in force, by name.  Owns references. */
    VEC(struct period) periods;         /* By start. */
    kept_vec kept;                      /* Owned. */
    atom_vec resources;                 /* Those that are reserved. */
    VEC(struct reserved_pair **) pairs; /* Where each reserved_pair is linked. */
    quota_vec named;                    /* The pairs of all named queues, once each. */
    size_t n_chargeless;                /* The allocations that hold no quota. */
    bool has_grants;                    /* A Reservation with named queues has begun. */
    bool unreported, unenforced; /* Usage has changed since statuses, or evictions, were due. */

    /* Until 'keys_until', time limits are told apart as they were at 'built_at'. */
    usec_t built_at, keys_until;
    charge_vec scratch;
};

#define RESERVATIONS_FOR_EACH(item, calendar)                                                      \
    POLICY_VEC_FOR_EACH (struct reservation, item, &(calendar)->reservations)

/* Call the first after policies_link() and before any allocation is counted, and the second before
 * trees_rebuild(). */
void calendars_link(struct sched *sched);
void calendars_unlink(struct sched *sched);

/* Has the calendars built again if a Reservation has begun or ended, and the waiting workloads
 * tried again if a time limit has come to reach a period. */
void calendars_advance(struct sched *sched);
usec_t calendars_next_deadline(const struct sched *sched);

/* Whether a workload waits under a calendar, so that a start or an end may let it run. */
bool calendars_are_awaited(const struct sched *sched);

/* Has the listener told of the Reservations under which usage has changed. */
void calendars_mark_changed(struct sched *sched);

/* How many periods a workload reaches that must end by 'end', which may be USEC_NEVER. */
size_t calendar_reach(const struct calendar *calendar, usec_t end);

/* The period in which 'reservation' is, or will start. */
size_t calendar_first_period(const struct calendar *calendar,
                             const struct reservation *reservation);

/* The most of a pair that a period's Reservations would let its queue hold. */
wide_t period_grant(const struct period *period, const struct flavor_quota *fq);

/* Whether the Reservation keeps all quota of its target, and 'queue' is under it and not named. */
bool reservation_shuts_out(const struct reservation *reservation, const struct queue *queue);

static inline bool
scope_covers(const struct scope *scope, const struct flavor_quota *fq)
{
    return fq->resource == scope->resource && (!scope->flavor || fq->flavor == scope->flavor);
}

static inline bool
kept_is_for(const struct kept *kept, const struct flavor_quota *fq)
{
    return VEC_CONTAINS(&kept->named, fq);
}
