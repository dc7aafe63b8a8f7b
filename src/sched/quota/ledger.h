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

#include "usher/model/queues.h"

/* Sums are exact, because a saturated sum could not be subtracted from again. */
__extension__ typedef __int128 wide_t;
#define WIDE_UNLIMITED ((wide_t) 1 << 100)

enum ledger {
    LEDGER_HELD,
    LEDGER_PLANNED,
};

struct room_range {
    wide_t low, high;
};

struct flavor_quota {
    struct flavor_quota *parent;
    struct quota_node *node;
    wide_t used[2];    /* By ledger. */
    wide_t guaranteed; /* The part of 'quota' that is not lent. */
    wide_t maximum;    /* 'quota' plus the borrowing limit. */
    wide_t quota;      /* Its own, plus what its children lend. */
    wide_t capacity;   /* The most that it could use if nobody else used anything. */
    wide_t scratch;    /* Scratch, 0 between operations. */
    atom_t flavor, resource;
    double lendable; /* The parent's capacity for this resource, over all flavors. */

    wide_t claim_gap; /* What claims have been promised of that which HELD shows as free. */
    struct flavor_quota *root; /* The root's cell, which stands for the pair. */
    uint64_t wanted;           /* In 'top': the last victim search that needed this pair. */
    bool has_topology;         /* Its flavor has a topology. */
    int64_t least; /* What any one holding under it frees of it at least, if 'least_known'. */

    /* In a ClusterQueue only. */
    bool listed;      /* In the spec; otherwise only workloads keep the cell alive. */
    size_t n_charges; /* Of holdings. */
    wide_t admitted;

    /* Of the workloads that wait under it, if 'sums_known'.  See rest.h. */
    int64_t min_shortfall; /* The least net of those for which this cell is the obstacle, or 0. */
    int64_t max_freeable;  /* The most that any could free of it in its own queue. */

    struct room_range valid_room[2]; /* By ledger, if 'causes_known'.  See causes.h. */
    wide_t cached_room;              /* In a cohort that is 'lined_up': room that was enough. */
};

struct charge {
    struct flavor_quota *fq; /* A ClusterQueue's. */
    int64_t amount;
    bool contested; /* It does not fit as things are. */
};

/* At most one for each cell. */
typedef VEC(struct charge) charge_vec;

/* A request that saturated exceeds every sum of quotas, unless one of them is unlimited. */
static inline wide_t
widen(int64_t amount)
{
    return amount == AMOUNT_MAX ? (wide_t) 1 << 78 : amount;
}

static inline int64_t
narrow(wide_t amount)
{
    return (int64_t) MAX(MIN(amount, AMOUNT_MAX), -AMOUNT_MAX);
}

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
