/* notify.h: tells the listener what state/marks.h has marked as changed. */
#pragma once

#include "sched/state/state.h"

void notify_flush_statuses(struct sched *sched);

/* Call this only when nothing more can be decided: until then a marked workload may still start. */
void notify_flush_waits(struct sched *sched);
