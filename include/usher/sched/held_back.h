/* held_back.h: how many workloads a policy, or a rule of their own, keeps waiting. */
#pragma once

#include "usher/sched/wait_reason.h"

/* Visits each group of like workloads that is passed over, with the clause that says why.  The cost
 * follows the number of groups.  A workload that is kept from only some of its flavors is left out.
 */
typedef void held_back_visit(void *aux, atom_t cluster_queue, const struct wait_clause *clause,
                             size_t n_workloads);
void sched_visit_held_back(struct sched *sched, held_back_visit *visit, void *aux);
