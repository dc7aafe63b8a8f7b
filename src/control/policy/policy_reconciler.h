/* policy_reconciler.h: keeps the statuses of QueuePolicies, Budgets and Reservations. */
#pragma once

#include "budget_counter.h"

struct policy_reconciler *policy_reconciler_create(const struct policy_watches *watches,
                                                   const struct budget_counter *counter);
void policy_reconciler_destroy(struct policy_reconciler *reconciler);

/* These schedule a comparison with what it should be: of one policy, of every policy, or of the
 * Reservations over a ClusterQueue whose workloads have changed.  None calls the scheduler. */
void policy_reconciler_enqueue(struct policy_reconciler *reconciler, enum policy_kind kind,
                               atom_t name);
void policy_reconciler_enqueue_all(struct policy_reconciler *reconciler);
void policy_reconciler_enqueue_over(struct policy_reconciler *reconciler, atom_t cluster_queue);
