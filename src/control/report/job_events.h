/* job_events.h: the events that tell a job's owner what happened to it. */
#pragma once

#include "control/workload/records.h"

/* Sends an event about the record's job, if there is a job. */
void job_event(const struct workload_record *record, enum event_level level, const char *reason,
               const char *format, ...) PRINTF_LIKE(4, 5);

/* Tells the job that its Workload was "Created", "Updated", "Finished" or "Deleted". */
void job_events_workload(const struct workload_record *record, enum event_level level,
                         const char *verb);

/* Sends a warning about the job, or else the Workload, unless it repeats the record's last one. */
void job_warning(struct workload_record *record, const char *reason, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Likewise, but the warning counts as a repeat if its 'identity' is the same as the last one's. */
void job_warning_once(struct workload_record *record, const char *identity, const char *reason,
                      const char *note);

/* Warns of what keeps the job from having the Workload that it asks for, if anything does. */
void job_events_obstacle(struct workload_record *record);

void job_events_preemption(const struct workload_record *preemptor,
                           const struct workload_record *victim);

/* These send events for what changed since 'before': by Usher's write, or by a check's
 * controller. */
void job_events_status(const struct workload_record *record, const struct workload *before);
void job_events_checks(const struct workload_record *record, const struct workload *before);
