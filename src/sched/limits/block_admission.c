/* waitForPodsReady.blockAdmission: nothing is admitted while any admitted workload is not ready. */
#include "limit_table.h"

static bool
check(struct sched *sched, const struct sched_entry *entry UNUSED, struct wait_reason *reason)
{
    bool blocked = sched->policy->block_admission && sched->limits.n_unready;
    if (blocked) {
        WAIT_ADD(reason, WAIT_PODS_READY);
    }
    return !blocked;
}

static void
count(struct sched *sched, const struct allocation *allocation, int sign)
{
    sched->limits.n_unready += allocation->is_claim || allocation->ready ? 0 : (size_t) sign;
}

static usec_t
next_deadline(const struct sched *sched, usec_t refused_at UNUSED)
{
    return sched->limits.n_unready ? USEC_NEVER : 0;
}

const struct limit block_admission_limit = {
    .check = check,
    .count = count,
    .next_deadline = next_deadline,
};
