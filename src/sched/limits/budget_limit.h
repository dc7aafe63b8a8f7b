/* budget_limit.h: charges allocations to Budgets, and holds or demotes workloads once one is spent.
 */
#pragma once

#include "sched/state/state.h"

/* Whether 'allocation' was reserved, or claimed, after a Budget with Demote that counts it ran out.
 * It is then preempted first, and as if it had the lowest priority there is. */
bool budgets_demote(const struct sched *sched, const struct allocation *allocation);

/* Whether a waiting workload would be demoted if it got 'charges'.  It may then preempt nobody. */
bool budgets_would_demote(const struct sched *sched, const struct sched_entry *entry,
                          const charge_vec *charges);
