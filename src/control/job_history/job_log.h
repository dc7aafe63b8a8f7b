/* job_log.h: the job history that the API server holds, as every replica sees it.
 *
 * The records are in numbered ConfigMaps, the segments.  Only the last segment grows, and only at
 * its end.  Before an old segment is deleted, its usage is added to the daily sums, which are
 * numbered ConfigMaps too.  This module only reads, and its queries may run in a child process. */
#pragma once

#include "control/cache/cache.h"
#include "segment.h"
#include "sums_page.h"

/* The clocks of replicas and of the API server are taken to agree within this. */
#define CLOCK_SKEW USEC_HOUR

struct job_log;

typedef VEC(const struct segment *) segment_vec;
typedef VEC(const struct sums_page *) sums_page_vec;

struct job_log_listener {
    past_job_visit *stored;     /* A record has been read for the first time. */
    void (*changed)(void *aux); /* The log has been loaded, or has changed since. */
};

struct job_log *job_log_create(struct cache *cache, const struct job_log_listener *listener,
                               void *aux);
void job_log_destroy(struct job_log *log);

/* Whether the ConfigMaps have been listed, so that the answers below are complete. */
bool job_log_is_loaded(const struct job_log *log);

/* Why they cannot be listed, or NULL. */
const char *job_log_list_error(const struct job_log *log);

/* The sound segments that are not in the daily sums yet, by rising number. */
const segment_vec *job_log_segments(const struct job_log *log);

/* A sound segment that is in the daily sums already and can be deleted, or NULL. */
const struct segment *job_log_summed_segment(const struct job_log *log);

/* The sound pages of sums, by rising number. */
const sums_page_vec *job_log_pages(const struct job_log *log);

/* The state on the last page.  While there is none, it is the state that a first page would get,
 * and the usage that such a page would have is visited, unless 'visit' is NULL. */
struct sums_state job_log_state(const struct job_log *log, daily_usage_visit *visit, void *aux);

/* The number of the last segment that the daily sums cover, or 0. */
uint64_t job_log_summed_through(const struct job_log *log);

/* Usage before this time comes from the usage history of an earlier release, not from records. */
usec_t job_log_counts_from(const struct job_log *log);

/* The number for a new ConfigMap of this kind.  It passes over those that are set aside. */
uint64_t job_log_next_number(const struct job_log *log, enum log_map_kind kind);

/* Rules out further writes to the present version of this ConfigMap. */
void job_log_leave_alone(struct job_log *log, enum log_map_kind kind, uint64_t number);

/* The entry of the latest record of a Workload, of those that ended at 'since' or later; or NULL.
 */
const struct segment_entry *job_log_find(const struct job_log *log, const char *workload_uid,
                                         usec_t since);

/* Whether a later record in the log replaces this one. */
bool job_log_is_replaced(const struct job_log *log, const struct past_job *job);

/* Visits all stored usage of the days from 'from' until 'to', which are midnights: that of the
 * segments, of the daily sums and of an earlier release. */
void job_log_usage(const struct job_log *log, usec_t from, usec_t to, daily_usage_visit *visit,
                   void *aux);

/* Likewise, but only that of an earlier release. */
void job_log_earlier_usage(const struct job_log *log, usec_t from, usec_t to,
                           daily_usage_visit *visit, void *aux);

/* Visits a sentence on each ConfigMap or record that is left out. */
void job_log_problems(const struct job_log *log, void (*visit)(void *aux, const char *problem),
                      void *aux);
