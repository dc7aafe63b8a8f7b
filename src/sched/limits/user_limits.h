/* user_limits.h: a QueuePolicy's perUser.running and perUser.resources.
 *
 * A claim counts like an admission, or two workloads could preempt for a user's last place. */
#pragma once

#include "sched/state/state.h"

#define MAX_ASKING 16

struct user_resource {
    wide_t held;
    int64_t most_allowed, least_refused; /* Of the requests checked for 'asking'; or 0. */
};

/* What one user holds under one policy. */
struct user_usage {
    const struct queue_policy *policy;
    atom_t user; /* Owns a reference. */
    const struct user_limits *limits;
    int32_t n_running;

    /* The ClusterQueues that have had an answer, which are told when it would be another.  If
     * 'n_asking' exceeds MAX_ASKING, all under the target are told. */
    uint32_t n_asking;
    struct queue *asking[MAX_ASKING];

    struct user_resource resources[]; /* One for each of the 'resources' of 'limits'. */
};

/* Call this before the policies change.  No allocation may be counted. */
void user_limits_unlink(struct sched *sched);
