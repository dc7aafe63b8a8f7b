/* record_budgets.h: the Budgets that count one workload. */
#pragma once

#include "control/workload/records.h"
#include "usher/sched/policy.h"

/* Those of its ClusterQueue, its cohorts, its LocalQueue and its user.  The caller destroys the
 * vector. */
policy_vec record_budgets(const struct workload_record *record);
