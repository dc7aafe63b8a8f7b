/* policy_oracle.h: what the policies allow, worked out the slow, obvious way from the manual.  It
 * shares no code with the scheduler, and keeps nothing between calls. */
#pragma once

#include "holdings.h"

/* The rules that keep a waiting job from taking 'holding' now, beside all admissions and the claims
 * of others.  Reservations, and Budgets with Demote, are left out. */
unsigned rules_against(const struct holding *holding);

/* The Budgets with Demote that were spent at 'time', and count 'holding'. */
unsigned rules_demoting(const struct holding *holding, usec_t time);

/* Whether a job that is not demoted waits for some of 'holding', and would be left with less.  The
 * manual leaves some cases open, and 'in_doubt' is the answer for those. */
bool is_wanted_by_others(const struct holding *holding, bool in_doubt);

/* The priority that counts in preemption, and that which counts in the order. */
int32_t priority_in_force(const struct sched_workload *workload);
int32_t priority_in_order(const struct sched_workload *workload);

bool ranks_local_queues(const struct oracle_member *queue);

/* Whether 'a' is sure to be tried before 'b' of the same ClusterQueue. */
bool is_ahead(const struct sched_workload *a, const struct sched_workload *b);

/* oracle_may_preempt(), with the priorities in force. */
bool may_preempt(const struct sched_workload *preemptor, const struct sched_workload *victim);
