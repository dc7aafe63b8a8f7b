/* announce.h: the events that tell a job's owner what happened to it. */
#pragma once

#include "unit.h"

/* Does nothing without a job. */
void announce_on_job(const struct unit *unit, enum event_level level, const char *reason,
                     const char *format, ...) PRINTF_LIKE(4, 5);

/* Tells the job that its Workload was "Created", "Updated", "Finished" or "Deleted". */
void announce_workload(const struct unit *unit, enum event_level level, const char *verb);

/* A warning on the job, else on the Workload, unless it is the same as the last one. */
void announce_problem(struct unit *unit, const char *reason, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Likewise, but not repeated when only the note has changed. */
void announce_lasting_problem(struct unit *unit, const char *reason, const char *note);

/* Warns of what keeps the job from having the Workload that it asks for, if anything does. */
void announce_obstacle(struct unit *unit);

void announce_stop(const struct unit *unit);
void announce_preemption(const struct unit *preemptor, const struct unit *victim);

/* What changed in the Workload since 'before': by our own write, and by its checks' controllers. */
void announce_status(const struct unit *unit, const struct workload *before);
void announce_checks(const struct unit *unit, const struct workload *before);
