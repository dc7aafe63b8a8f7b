/* loops.h: ends preemption loops.
 *
 * Preemption policies can contradict each other, so that A evicts B, B evicts C and C evicts A for
 * ever.  A tree therefore remembers who has evicted whom, and lets no such eviction recur; under
 * fair sharing, not in reverse either.  It forgets when a job ends or is changed from outside,
 * since the same eviction may then lead somewhere new. */
#pragma once

#include "sched/state/state.h"
void loops_record(struct preemption_loops *loops, const struct sched_entry *preemptor,
                  const struct sched_entry *victim);
bool loops_forbid(struct preemption_loops *loops, const struct sched_entry *preemptor,
                  const struct sched_entry *victim, usec_t now);

/* Whether a search for 'preemptor' could be the first to find a loop.  That sets 'found_at', so
 * such a search must be made even if it is sure to fail. */
bool loops_may_find(const struct preemption_loops *loops, const struct sched_entry *preemptor);

/* Forgets all evictions, and returns true if a loop had been found.  But a loop is kept for
 * 'timeout' unless 'entry' was involved, or a busy cluster would repeat it at every finish. */
bool loops_job_changed(struct preemption_loops *loops, const struct sched_entry *entry, usec_t now,
                       usec_t timeout);
