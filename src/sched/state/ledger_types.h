/* ledger_types.h: the amounts and charges of quota/ledger.h, which the shared structs embed. */
#pragma once

#include "usher/model/queues.h"

/* Sums of amounts are exact, because a sum that had saturated could not be subtracted from. */
__extension__ typedef __int128 wide_t;
#define WIDE_UNLIMITED ((wide_t) 1 << 100)

enum ledger {
    LEDGER_HELD,    /* What workloads hold now. */
    LEDGER_PLANNED, /* What they will hold once every claim is met. */
};

struct charge {
    struct flavor_quota *fq; /* Of a ClusterQueue. */
    int64_t amount;
    bool contested; /* The amount does not fit without preemption. */
};

/* At most one charge for each flavor_quota. */
typedef VEC(struct charge) charge_vec;

/* An amount that has saturated exceeds every sum of quotas, unless one of them is unlimited. */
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

/* Converts an amount to whole cores, bytes or devices. */
static inline double
in_units(atom_t resource, wide_t amount)
{
    return (double) narrow(amount) / (str_equal(resource, "cpu") ? 1000 : 1);
}
