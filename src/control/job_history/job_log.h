/* job_log.h: the job history that the API server holds, as every replica sees it.
 *
 * The records are in numbered ConfigMaps, the segments.  Only the last segment grows, and only at
 * its end.  Before an old segment is deleted, its usage is added to the daily sums, which are
 * numbered ConfigMaps too.  This module only reads, and its queries may run in a child process. */
#pragma once

#include "control/cache/cache.h"
#include "daily_usage.h"
#include "segment.h"

struct job_log;

typedef VEC(const struct segment *) segment_vec;

/* Whether the ConfigMaps have been listed, so that the answers below are complete. */
bool job_log_is_loaded(const struct job_log *log);

/* The sound segments that are not in the daily sums yet, by rising number. */
const segment_vec *job_log_segments(const struct job_log *log);

/* The number of the last segment that the daily sums cover, or 0. */
uint64_t job_log_summed_through(const struct job_log *log);

/* Usage before this time comes from the usage history of an earlier release, not from records. */
usec_t job_log_counts_from(const struct job_log *log);

/* Whether a later record in the log replaces this one. */
bool job_log_is_replaced(const struct job_log *log, const struct past_job *job);

/* Visits all stored usage of the days from 'from' until 'to', which are midnights: that of the
 * segments, of the daily sums and of an earlier release. */
void job_log_usage(const struct job_log *log, usec_t from, usec_t to, daily_usage_visit *visit,
                   void *aux);

/* Visits a sentence on each ConfigMap or record that is left out. */
void job_log_problems(const struct job_log *log, void (*visit)(void *aux, const char *problem),
                      void *aux);
