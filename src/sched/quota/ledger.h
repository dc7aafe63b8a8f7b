/* ledger.h: quota arithmetic.
 *
 * Each quota node has a flavor_quota for every (flavor, resource) pair that occurs at or below it.
 * What a node uses beyond its guarantee spills into its parent's usage.
 *
 * Usage is kept twice.  The HELD ledger counts what workloads hold now.  The PLANNED ledger counts
 * what they will hold once every claim is met: claims are in it, and their victims are not.  Policy
 * is applied to PLANNED, so decisions do not depend on how fast victims stop.  A workload starts
 * only if it fits both. */
#pragma once

#include "sched/state/state.h"

/* How much of an additional 'amount' would reach the parent. */
static inline wide_t
ledger_spill(const struct flavor_quota *fq, wide_t amount)
{
    wide_t unused = fq->guaranteed - fq->used[LEDGER_PLANNED];
    return unused > 0 ? MAX(amount - unused, 0) : amount;
}

static inline bool
ledger_borrows(const struct flavor_quota *fq)
{
    return fq->used[LEDGER_PLANNED] > fq->quota;
}

/* How much more 'fq' can take; negative past a limit.  In HELD, claims' gaps count as used. */
static inline wide_t
ledger_available(const struct flavor_quota *fq, enum ledger ledger)
{
    wide_t available = WIDE_UNLIMITED, below = 0;
    do {
        wide_t used = fq->used[ledger] + (ledger == LEDGER_HELD ? fq->claim_gap : 0);
        available = MIN(available, below + fq->maximum - used);
        below += MAX(fq->guaranteed - used, 0);
    } while ((fq = fq->parent));
    return available;
}

/* Sets the limits of 'fq', once the children have added what they lend to 'fq->quota'.  'quota' is
 * NULL if the node does not list the pair. */
void ledger_set_limits(struct flavor_quota *fq, const struct quota *quota);

void ledger_add(struct flavor_quota *fq, enum ledger ledger, wide_t amount);

/* The height of the lowest subtree whose own quota has room for 'amount' more, or of the whole tree
 * if none has.  '*below_root' tells whether such a subtree was found under the root. */
int ledger_borrow_level(const struct flavor_quota *fq, wide_t amount, bool *below_root);

/* The lowest cohort below the root that 'amount' more would take past its maximum, or NULL. */
const struct flavor_quota *ledger_find_cap(const struct flavor_quota *fq, wide_t amount);

/* 'sign' is 1 or -1. */
void charges_apply(const charge_vec *charges, enum ledger ledger, int sign);
bool charges_fit(const charge_vec *charges, enum ledger ledger);
struct charge *charges_find(const charge_vec *charges, const struct flavor_quota *fq);
void charges_add(charge_vec *charges, struct flavor_quota *fq, int64_t amount, bool contested);
