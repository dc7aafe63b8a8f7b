/* demotion.h: what a workload may take once a Budget with Demote is spent. */
#pragma once

#include "sched/state/state.h"

/* Whether nobody else wants 'amount' of a pair, and that and all else that 'request' needs is free.
 * A workload wants it if it waits for that pair, no limit keeps it from the pair, and less of it
 * would be left for its queue.  So a demoted workload neither preempts for quota nor blocks. */
bool demotion_allows(struct sched *sched, const struct quota_request *request,
                     struct flavor_quota *fq, int64_t amount);
