/* preemption.h: carries out the preemptions that sched/preempt/victims.h decides.
 *
 * The preemptor's claim is stored before any victim is evicted, so that after a crash nobody else
 * can take what the victims free.  Until then the victims' evictions are assumed but not ready.
 * evict.h then evicts each victim, suspend_job.c stops it, and quota/release.h frees its quota. */
#pragma once

#include "control/report/counters.h"

/* The struct assumed_eviction of each preemption that is decided and not yet stored. */
struct preemptions {
    struct list victims;
};

/* Takes the scheduler's decision: see 'claim' in struct sched_listener. */
void preemption_assume(struct preemptions *preemptions, struct workload_record *preemptor,
                       const struct claim *claim, const struct sched_victim *victims,
                       size_t n_victims);

/* Makes ready the evictions whose claim is stored by now, and drops those whose claim is gone. */
void preemption_advance(struct preemptions *preemptions, struct counters *counters);

/* Whether an eviction that was decided for this preemptor is not stored yet. */
bool preemption_is_pending(const struct preemptions *preemptions,
                           const struct workload_record *preemptor);
