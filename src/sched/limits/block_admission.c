/* waitForPodsReady.blockAdmission: nothing is admitted while any admitted workload is not ready. */
#include "limit_table.h"

static bool
check(const struct sched *sched, const struct sched_entry *entry UNUSED, struct wait_reason *reason)
{
    bool blocked = sched->policy->block_admission && sched->limits.n_unready;
    if (blocked) {
        WAIT_ADD(reason, WAIT_PODS_READY);
    }
    return !blocked;
}

static void
charge(struct sched *sched, const struct allocation *allocation)
{
    sched->limits.n_unready += !allocation->ready;
}

static void
release(struct sched *sched, const struct allocation *allocation)
{
    sched->limits.n_unready -= !allocation->ready;
}

static usec_t
next_deadline(const struct sched *sched, usec_t refused_at UNUSED)
{
    return sched->limits.n_unready ? USEC_NEVER : 0;
}

const struct limit block_admission_limit = {NULL, check, charge, release, next_deadline};
