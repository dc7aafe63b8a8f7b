/* writes.h: drives a unit: one request at a time, each planned from what the last one returned. */
#pragma once

#include "unit.h"

void writes_init(struct unit *unit);

/* Tells the scheduler the unit's facts and queues for its next write.  May destroy the unit. */
void writes_review(struct unit *unit);

/* Touches a unit whose job or Workload has changed, which is reason to end a backoff. */
void writes_wake(struct unit *unit);
