/* policy_types.h: the state of sched/limits/, which the shared structs embed. */
#pragma once

#include "ledger_types.h"
#include "usher/base/list.h"
#include "usher/base/table.h"
#include "usher/sched/policy.h"

/* What is derived from the policies.  policies_link() sets it, and it owns a reference to each. */
struct queue_limits {
    policy_vec policies[N_POLICY_KINDS]; /* Those in force over the ClusterQueue, by name. */
    VEC(struct budget_account *) budgets;
    struct calendar *calendar; /* NULL unless a Reservation is in force under the same root. */
    uint64_t calendar_hash;    /* Of those Reservations, and of which have begun. */
    uint64_t answers_from; /* The stamp at which a steady limit last changed its answers here. */
    uint64_t hash;         /* Of the policies, and of which Budgets are spent. */
    bool changed;          /* The last refresh changed 'hash'. */
};

/* What the limits tell a shape's workloads from others by.  Workloads whose hashes collided could
 * only be held up with each other, since each admission is checked by itself. */
struct limit_key {
    uint64_t hash;      /* Of the rows' keys.  0 without any. */
    uint64_t pair_hash; /* Of the keys of those that have 'allows_pair'. */
    uint32_t rows;      /* A bit for each row that has a key for the workloads. */
};

/* What the limits last said of a shape.  See limits_pass_over(). */
struct limit_answer {
    uint64_t stamp; /* As of which it was given, or 0. */
    bool refused;
    bool
        by_pairs; /* Only rows with 'allows_pair' refuse, and so they do the shape's whole group. */
    bool marked;  /* The shape's present front has been marked with this refusal. */
    bool steady;  /* It stands until the queue's 'limits.answers_from' passes 'stamp'. */
};

struct limit_row {
    const struct limit *limit;
    usec_t refused_at; /* The first refusal since the limit last woke the trees, or USEC_NEVER. */
};

/* See limits/budgets.h. */
struct sched_budgets {
    struct table accounts; /* By (NULL, name). */
    struct table personal; /* By (NULL, user) or (namespace, LocalQueue): the first such account. */
    struct list changed;   /* The accounts whose holdings have changed since the last pass. */
    usec_t deadline;       /* No later than any account runs out or begins a new period. */
    bool reset_is_awaited; /* Since the last refresh, one that has a period has refused a workload.
                            */
    bool asking_others;    /* See limits/demotion.c. */
};

/* See reservations/calendar.h. */
struct sched_reservations {
    VEC(struct calendar *) calendars;
    usec_t linked_at, relink_at; /* The calendars are right from the first until the second. */
    usec_t retry_at;             /* When a waiting workload comes to reach another period. */
};

/* See limits/limit_table.h. */
struct sched_limits {
    VEC(struct limit_row) rows;
    uint32_t pair_rows; /* A bit for each row that has 'allows_pair'. */

    struct table policies[N_POLICY_KINDS]; /* As the caller gave them, by (NULL, name). */
    bool linked;                           /* Some policy exists, or did at the last refresh. */
    struct table unreported; /* By (kind, name): policies whose status may have changed. */

    /* See cycle/limited_heads.h.  The charges are the admissions and claims so far. */
    struct list heads;
    uint64_t n_charges, n_charges_reviewed, last_sweep_charge;

    size_t n_unready;    /* The admitted workloads whose pods are not ready. */
    struct table users;  /* struct user_usage, by (QueuePolicy, user). */
    struct table sweeps; /* struct sweep, by (namespace, name). */
    struct sched_budgets budgets;
    struct sched_reservations reservations;
};
