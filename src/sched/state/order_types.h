/* order_types.h: the state of the order of waiting workloads, which the shared structs embed. */
#pragma once

#include "usher/base/list.h"
#include "usher/base/table.h"
#include "usher/base/usec.h"
#include "usher/base/vec.h"

/* What a waiting workload is ordered by.  See queue/order_key.h. */
struct order_key {
    double rank;      /* Of its LocalQueue. */
    int32_t priority; /* Capped, and then aged. */
    bool pinned;
    double use; /* Of its user, or 0. */
    usec_t place;
};

/* A shape's part in the order. */
struct shape_order {
    struct order_key key;      /* Of its front.  The pending queue is sorted by these copies. */
    usec_t ages_at;            /* When 'key.priority' next rises, or USEC_NEVER. */
    struct waiting_user *user; /* NULL without fairBetweenUsers. */
    struct list user_link;
};

/* A ClusterQueue's part in the order.  Keys that are outdated are renewed only when the order is
 * next read, so a queue that is not tried costs nothing. */
struct queue_order {
    size_t n_aging;                      /* The policies over it that have aging. */
    struct use_scope *scope;             /* Where its users' recent use is measured, or NULL. */
    usec_t ages_at;                      /* No later than that of any of its shapes. */
    VEC(struct waiting_user *) outdated; /* The users whose shapes have an old 'key.use'. */
    struct sched_entry *holder;          /* Of the backfill reservation, or NULL. */
};

/* A cohort tree's part.  See cycle/order_wakeup.h. */
struct tree_order {
    VEC(struct queue *) blocking; /* Its StrictFIFO and backfill queues, if any order is timed. */
    uint64_t set_aside_pass;      /* The last retry pass in which a set-aside parked a shape. */
    usec_t wake_at;               /* When the order may let something start, or 0. */
};

struct sched_order {
    usec_t now; /* As of which workloads are aged.  Never behind the scheduler's. */

    /* See queue/recent_use.h. */
    struct table scopes;        /* By the target's (kind, name). */
    struct table waiting_users; /* By (queue, account). */
    struct list unsettled;      /* The accounts whose holdings may have changed. */
    usec_t sampled_at;
    uint64_t coverage; /* See sched_past_use_coverage(). */

    /* See cycle/order_wakeup.h. */
    usec_t wake_at;         /* No later than any tree's. */
    uint64_t quiet_version; /* While the scheduler has this version, only time has passed. */
};
