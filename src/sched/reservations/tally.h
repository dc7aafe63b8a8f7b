/* tally.h: counts what is held in each period of a calendar, and how far that passes its bounds. */
#pragma once

#include "calendar.h"

/* One way of counting one period. */
struct tally_view {
    struct calendar *calendar;
    size_t period;
    enum tally tally;
};

static inline const struct period *
view_period(struct tally_view view)
{
    return &view.calendar->periods.items[view.period];
}

static inline struct period_usage *
view_usage(struct tally_view view, const struct flavor_quota *fq)
{
    return &fq->reserved->usage[view.period][view.tally];
}

/* 'sign' is 1 or -1.  Charges of resources that are not reserved are left out. */
void tally_add(struct tally_view view, const charge_vec *charges, int sign);

/* The same for every period that a workload reaches which must end by 'end'. */
void tally_add_until(struct calendar *calendar, enum tally tally, const charge_vec *charges,
                     usec_t end, int sign);

static inline bool
allocation_holds_nothing(const struct allocation *allocation)
{
    VEC_FOR_EACH (charge, &allocation->charges) {
        if (charge->amount) {
            return false;
        }
    }
    return true;
}

/* Adds an allocation to each tally that it belongs in, or takes it out. */
void tally_count(const struct allocation *allocation, int sign);

/* Call this whenever an allocation is put in the ledger PLANNED, or taken out, while it lasts. */
static inline void
tally_plan(const struct allocation *allocation, int sign)
{
    struct calendar *calendar = allocation->queue->limits.calendar;
    if (calendar) {
        tally_add_until(calendar, TALLY_PLANNED, &allocation->charges, allocation->ends_at, sign);
    }
}

/* Returns how many running totals differ from a recount.  A refresh repairs them. */
size_t tallies_recount(const struct sched *sched);

/* Decides which usage of the named queues counts toward which amount.  Sets 'covered' in their
 * pairs, and 'unused' in the period's kept amounts, until the next call. */
void tally_attribute(struct tally_view view);

/* What the node of 'fq' could borrow if it used all its quota.  If that is negative, it has lent so
 * much. */
wide_t tally_surplus(struct tally_view view, const struct flavor_quota *fq);

/* What is held within a kept amount's scope by the queues that it does not name. */
wide_t tally_others(struct tally_view view, const struct kept *kept);

/* What counts against a bound, besides what is held within its scope. */
enum excess_parts {
    EXCESS_LENT = 1,         /* What its node has lent. */
    EXCESS_ONLY_EVICTING = 2 /* Of a joint bound's members, only those with 'evict'. */
};

/* How far a bound is passed, which is 0 or less if it is met. */
wide_t tally_excess(struct tally_view view, const struct bound *bound, unsigned parts);
