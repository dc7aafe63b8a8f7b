/* counters.h: turns what happens into counts.  Only the replica in charge counts anything. */
#pragma once

#include "control/workload/workload_record.h"

/* Counts a stored Workload's transitions, whoever wrote them and whether or not the reply came. */
void counters_workload_changed(struct control *control, const struct store_change *change);

/* Drops the series of a queue or a cohort that is gone.  Takes changes of any kind. */
void counters_queue_changed(struct control *control, const struct store_change *change);

void counters_add_pass(struct control *control, usec_t duration);
void counters_add_preemption(const struct workload_record *preemptor, const char *reason);

/* One of the record's pods has lost the scheduling gate 'gate'.  'record' may be NULL. */
void counters_add_ungating(const struct workload_record *record, const char *gate, bool is_group);
