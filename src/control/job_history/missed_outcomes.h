/* missed_outcomes.h: how Jobs ended that were deleted before this replica saw their end.
 *
 * A Job with ttlSecondsAfterFinished can end and go while Usher is down.  Only the Job controller's
 * events then tell that it succeeded or failed.  A list of events is costly for the API server, so
 * there is one for each namespace, one at a time, and all of them get only a few seconds. */
#pragma once

#include "control/workload/records.h"

struct missed_outcomes {
    struct records *records;
    atom_vec namespaces; /* Those yet to be listed.  The last is next, or in flight. */
    struct kube_writer writer;
    struct timer deadline;
};

/* Looks up the deleted Workloads that hold quota and whose Jobs are unknown.  Their job records
 * have 'awaits_outcome' meanwhile, and 'missed_outcome' afterwards. */
void missed_outcomes_look_up(struct missed_outcomes *missed);
void missed_outcomes_destroy(struct missed_outcomes *missed);
