/* policy_objects.h: brings the policies that the scheduler is given into force. */
#pragma once

#include "sched/state/state.h"

void policy_objects_create(struct sched *sched);

/* Call this once no workload is left. */
void policy_objects_destroy(struct sched *sched);

/* Call the first before trees_rebuild(), and the second once the quota requests are up to date.
 * Together they count every allocation anew, and move workloads whose keys have changed. */
void policy_objects_unlink(struct sched *sched);
void policy_objects_link(struct sched *sched);

/* Tells the listener which policies' statuses may have changed. */
void policy_objects_report(struct sched *sched);

/* Gives 'copy' the policies of 'sched'. */
void policy_objects_copy(struct sched *copy, const struct sched *sched);
