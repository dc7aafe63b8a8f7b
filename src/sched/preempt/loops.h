/* loops.h: the end of preemption loops.
 *
 * Preemption policies can contradict each other, so that A evicts B, B evicts C and C evicts A for
 * ever.  A realm therefore remembers who has evicted whom, and lets no pair recur; under fair
 * sharing, not in reverse either.  It forgets when a job ends or is changed from outside, since the
 * same eviction may then lead somewhere new. */
#pragma once

#include "sched/state/state.h"
void loops_record(struct preemption_loops *loops, const struct sched_entry *preemptor,
                  const struct sched_entry *victim);
bool loops_forbid(struct preemption_loops *loops, const struct sched_entry *preemptor,
                  const struct sched_entry *victim, usec_t now);

/* Whether a search for 'preemptor' could be the first to come upon a loop.  Even one that is bound
 * to fail must then be made. */
bool loops_may_find(const struct preemption_loops *loops, const struct sched_entry *preemptor);

/* A loop that was found is remembered for 'patience' unless the job was part of it, or a
 * busy cluster would go round it at every finish.  Returns whether one was forgotten. */
bool loops_job_changed(struct preemption_loops *loops, const struct sched_entry *entry, usec_t now,
                       usec_t timeout);
