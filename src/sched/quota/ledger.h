/* ledger.h: quota arithmetic.
 *
 * Each member of a tree has a cell for every (flavor, resource) pair that occurs at or below it.
 * What a cell uses beyond its guarantee spills into its parent's cell.
 *
 * Usage is kept twice.  The HELD ledger counts what workloads hold now.  The PLANNED ledger counts
 * what they will hold once every claim is met: claims are in it, and their victims are not.  Policy
 * is applied to PLANNED, so decisions do not depend on how fast victims stop; a workload starts
 * only if it fits both. */
#pragma once

#include "sched/state/state.h"

/* How much of 'amount' more would reach the parent. */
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

/* How much more a cell can take; negative if a limit is exceeded.  In HELD, what is kept for claims
 * counts as used. */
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

/* Sets a cell's limits once its children have added what they lend to its 'quota'.  'quota' is NULL
 * if its member does not list the pair. */
void ledger_set_limits(struct flavor_quota *fq, const struct quota *quota);

void ledger_add(struct flavor_quota *fq, enum ledger ledger, wide_t amount);

/* The height of the lowest subtree whose own quota has room for 'amount' more, or of the whole tree
 * if none has.  '*below_root' tells whether such a subtree was found under the root. */
int ledger_borrow_level(const struct flavor_quota *fq, wide_t amount, bool *below_root);

/* The lowest cohort's cell, the root's aside, that 'amount' more would take past its maximum. */
const struct flavor_quota *ledger_find_cap(const struct flavor_quota *fq, wide_t amount);

/* 'sign' is 1 or -1. */
void charges_apply(const charge_vec *charges, enum ledger ledger, int sign);
bool charges_fit(const charge_vec *charges, enum ledger ledger);
struct charge *charges_find(const charge_vec *charges, const struct flavor_quota *fq);
void charges_add(charge_vec *charges, struct flavor_quota *fq, int64_t amount, bool contested);
