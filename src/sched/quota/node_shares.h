/* node_shares.h: usher/quota-from-nodes, which reads a flavor's quotas as shares of its nodes.
 *
 * For each pair, the nominal quotas of all ClusterQueues and Cohorts are scaled so that they add up
 * to what the nodes can hold.  What rounding leaves over goes to those that it cost most, so that
 * no device is left out.  Borrowing and lending limits are scaled alike. */
#pragma once

#include "sched/state/state.h"

/* Scales the 'own' of each listed pair of 'nodes' whose flavor asks for it. */
void node_shares_apply(struct sched *sched, const quota_node_vec *nodes);

/* Whether replacing the node 'old' by 'new' changes some quota.  Either may be NULL. */
bool node_shares_depend_on(const struct sched *sched, const struct node *old,
                           const struct node *new);
