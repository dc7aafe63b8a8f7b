/* record.h: turns what happens into counts.  Only the replica in charge counts anything. */
#pragma once

#include "control/unit.h"

/* Counts a stored Workload's transitions, whoever wrote them and whether or not the reply came. */
void record_workload_change(struct control *control, const struct store_change *change);

/* Drops the series of a queue or a cohort that is gone.  Takes changes of any kind. */
void record_queue_change(struct control *control, const struct store_change *change);

void record_pass(struct control *control, usec_t duration);
void record_preemption(const struct unit *preemptor, const char *reason);

/* One of the unit's pods has lost the scheduling gate 'gate'.  'unit' may be NULL. */
void record_ungating(const struct unit *unit, const char *gate, bool is_group);
