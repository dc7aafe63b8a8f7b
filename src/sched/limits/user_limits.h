/* user_limits.h: a QueuePolicy's perUser.running and perUser.resources.
 *
 * A claim counts like an admission, or two workloads could preempt for a user's last place. */
#pragma once

#include "sched/state/state.h"

/* What one user holds under one policy.  It exists while they hold anything, and their allocations
 * keep the name alive. */
struct user_usage {
    const struct queue_policy *policy;
    atom_t user;
    int32_t n_running;
    wide_t held[]; /* One for each of the 'resources' of the user's limits. */
};

/* The key of a limit that tells users apart.  It is not 0 for the unknown user either. */
static inline uint64_t
user_key(const struct sched_entry *entry)
{
    return (uintptr_t) entry->workload.user + 1;
}
