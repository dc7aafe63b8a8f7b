/* blocked_bound.h: knowing that nothing in a realm can start, without trying all that waits.
 *
 * Every waiting workload that cannot start lacks some cell's quota, even with the best victims in
 * its own queue.  Each member keeps the least that any workload under it lacks of each cell, which
 * changes only with what is under that member.  If even those amounts are out of reach, all is.  So
 * after a change only its path to the root is summed up again, and only the queues that the sums
 * leave in doubt are tried. */
#pragma once

#include "sched/state/state.h"

/* Returns true only if no workload of 'realm' would get further than OUTCOME_BLOCKED, and then
 * leaves the queues that it had to try in 'sched->doubted'.  Changes nothing that bears on a
 * decision.  No holds may be applied, and the gaps of any claims must be known. */
bool blocked_bound_holds(struct sched *sched, struct cohort_tree *tree);

/* Whether the sums alone show the same for all that waits under 'member'. */
bool blocked_bound_covers(struct sched *sched, struct quota_node *node);

/* Whether a proposal, however it was made, would not be carried out as things now are. */
bool blocked_bound_refutes(struct sched *sched, struct nomination *nomination);
