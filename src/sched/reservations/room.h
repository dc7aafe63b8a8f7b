/* room.h: how much quota a workload can have, given the ledgers and the Reservations.
 *
 * A Reservation takes room from the workloads that reach it, and while it lasts gives the named
 * queues room that the ledgers do not show.  Under a root without one, these functions only ask the
 * ledgers. */
#pragma once

#include "sched/quota/ledger.h"
#include "tally.h"

/* A workload as the Reservations see it. */
struct applicant {
    const struct queue *queue;
    usec_t end; /* When it must have ended, or USEC_NEVER. */
};

/* For a waiting workload that would start at 'start'. */
struct applicant applicant_of(const struct sched_entry *entry, usec_t start);

/* The first bound that some charges would pass. */
struct overrun {
    wide_t amount; /* By how much; 0 if there is none, and then the rest is not set. */
    const struct kept *kept;
    size_t period;
    const struct quota_node *node; /* Under which too much would be held. */
};

enum overrun_filter {
    OVERRUN_ANY,
    OVERRUN_UNLENT,     /* Only under a Reservation's target, and as if that had lent nothing. */
    OVERRUN_ANY_FLAVOR, /* Of those, only the ones that no choice of flavors avoids. */
};

struct overrun room_find_overrun(struct applicant applicant, const charge_vec *charges,
                                 enum tally tally, enum overrun_filter filter);

/* The same for 'amount' of one pair, with the 'earlier' charges of the same workload.  Any earlier
 * charge of that pair is part of 'amount'. */
struct overrun room_find_pair_overrun(struct applicant applicant, const charge_vec *earlier,
                                      struct flavor_quota *fq, int64_t amount, enum tally tally);

/* Like ledger_available(), with what the Reservations that have begun give a ClusterQueue's pair,
 * and without what they take. */
wide_t room_in_quota(const struct flavor_quota *fq, enum ledger ledger);

/* How much of a pair the workload can have.  It is exact only if it is less than 'amount'. */
wide_t room_for_pair(struct applicant applicant, const charge_vec *earlier, struct flavor_quota *fq,
                     int64_t amount, enum ledger ledger);

bool room_for_charges(struct applicant applicant, const charge_vec *charges, enum ledger ledger);

/* Like charges_fit(), for a waiting workload that would start now. */
bool entry_charges_fit(const struct sched *sched, const struct sched_entry *entry,
                       const charge_vec *charges, enum ledger ledger);

/* Puts a waiting workload's charges in PLANNED ('sign' 1) to ask "what if", or takes them out. */
void entry_charges_plan(const struct sched *sched, const struct sched_entry *entry,
                        const charge_vec *charges, int sign);

/* Whether ledger_available() may show less than a workload of 'queue' can have. */
static inline bool
queue_sees_grants(const struct queue *queue)
{
    return queue->limits.calendar && queue->limits.calendar->has_grants;
}

/* The most of a ClusterQueue's pair that the Reservations let it hold now. */
wide_t room_granted(const struct flavor_quota *fq);

/* Whether an allocation holds part of what a Reservation that has begun keeps for its queue. */
bool allocation_is_covered(const struct allocation *allocation);

/* Whether a Reservation, even one that has ended, explains why the ledger shows a ClusterQueue's
 * pair past a limit: a workload that got quota during its window still holds some, and no more is
 * held than there is. */
bool room_is_excused(const struct sched *sched, const struct flavor_quota *fq);
