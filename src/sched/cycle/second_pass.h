/* second_pass.h: places the pods of workloads that got their quota before their nodes existed.
 *
 * A workload takes part while it is 'placeable'.  It is tried at once, and again when room on its
 * flavors has changed: by priority and then by age, and before any workload that waits for quota.
 * It keeps its flavors and its size, preempts nothing, and no limit applies to it again. */
#pragma once

#include "sched/state/state.h"

/* Call the first after a change to a workload that holds quota, and the second when it no longer
 * does.  'demand_changed' has it tried again. */
void second_pass_follow(struct sched *sched, struct sched_entry *entry, bool demand_changed);
void second_pass_forget(struct sched *sched, const struct sched_entry *entry);

/* Call this when a flavor, or the room on its nodes, has changed. */
void second_pass_note_change(struct sched *sched, atom_t flavor);

/* Tries the workloads that are due, and tells the listener.  A placement counts as an admission of
 * the pass, and none is made beyond 'max_admissions'. */
void second_pass_run(struct sched *sched, size_t max_admissions);

/* Whether the last second_pass_run() left workloads untried for lack of admissions. */
bool second_pass_is_due(const struct sched *sched);

/* When time alone next makes a workload due, or USEC_NEVER. */
usec_t second_pass_deadline(const struct sched *sched);
