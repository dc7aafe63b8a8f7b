/* pools.h: who lends to each cohort's pool, and who borrows from it.  For people to look at.
 *
 * Quota is not lent pair by pair.  A cohort pools its own quota with what its members can lend, and
 * its members borrow from that.  Only what the pool lacks comes from the parent's pool.  So what a
 * pool has given out is divided among its lenders, in proportion to what each could lend. */
#pragma once

#include "usher/sched/sched.h"

/* A ClusterQueue or a cohort that borrows from its parent's pool, or has something to lend it. */
struct pool_member {
    atom_t name;
    bool is_queue;
    int64_t borrowed; /* 0 for a lender. */
    int64_t lendable; /* Quota that it neither uses nor keeps back by its lendingLimit. */
    double lent;      /* The part of 'lendable' that others use. */
};

/* One cohort's pool of one resource in one flavor. */
struct pool {
    atom_t cohort, parent; /* 'parent' may be NULL. */
    atom_t flavor, resource;
    VEC(struct pool_member) members; /* By name. */

    int64_t own;     /* The cohort's own quota. */
    double own_lent; /* The part of 'own' that is in use. */

    /* What the members borrow beyond all that the pool has.  It comes from the parent's pool.  A
     * root has a shortfall only if quota was lowered under running workloads. */
    int64_t shortfall;
    double to_parent; /* What the parent's pool has given out of this one. */
};

/* Calls 'visit' for each pool from which something is borrowed, and for a parent's before its
 * children's.  'pool' is valid during that call only. */
typedef void pool_fn(void *aux, const struct pool *pool);
void pools_visit(struct sched *sched, pool_fn *visit, void *aux);
