/* blocked_bound.h: proves that nothing in a tree can start, without trying all that waits.
 *
 * A workload that cannot start is short of some pair, even with the best victims in its own queue.
 * For each pair, each quota node keeps the smallest such shortfall under it, which changes only
 * with what is under that node.  If not even those amounts can be had, nothing can start.  So after
 * a change only its path to the root is summed again, and only the queues for which the bound fails
 * are tried. */
#pragma once

#include "sched/state/state.h"

/* Returns true only if no workload of 'tree' would get further than OUTCOME_BLOCKED, and then
 * leaves the queues that it had to try in 'prune.tried'.  Changes nothing that affects a decision.
 * No capacity may be set aside, and the gaps of any claims must be known. */
bool blocked_bound_holds(struct sched *sched, struct cohort_tree *tree);

/* Whether the bound alone shows that every workload that waits under 'node' is blocked. */
bool blocked_bound_covers(struct sched *sched, struct quota_node *node);

/* Whether an earlier nomination can no longer lead to an admission, a claim or another scan. */
bool blocked_bound_refutes(struct sched *sched, struct nomination *nomination);
