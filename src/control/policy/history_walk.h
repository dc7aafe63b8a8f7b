/* history_walk.h: reads all usage that job history has, in many short steps.
 *
 * Between steps jobs may end and be recorded.  Segments that can no longer change are read first.
 * The last step reads all the rest at once, so each run is visited once.  Without job history there
 * is only what the Workloads that exist tell. */
#pragma once

#include "control/job_history/job_log.h"
#include "control/workload/records.h"

struct history_walk;

struct history_visitor {
    void (*day)(struct history_walk *walk, const struct daily_usage *usage);

    /* 'job' has a single run, whose usage counts from the job's 'counted_until'. */
    void (*run)(struct history_walk *walk, const struct past_job *job);

    /* All that was visited so far is void, and will be visited again. */
    void (*restart)(struct history_walk *walk);
};

/* Its user embeds it. */
struct history_walk {
    const struct records *records;
    const struct history_visitor *visitor;
    const struct job_log *log; /* NULL if there is none, or it has not been listed. */
    usec_t from;               /* Earlier usage may be left out.  Set it before the first step. */
    size_t work;               /* Of this step.  A visitor adds what it does beyond one addition. */

    /* How far the log has been read. */
    uint64_t summed_through;
    size_t n_parts; /* The usage of an earlier release, and then each page of sums. */
    uint64_t last_segment;
    usec_t counts_from; /* See job_log_counts_from(). */
};

void history_walk_init(struct history_walk *walk, const struct records *records,
                       const struct history_visitor *visitor);

/* Returns true once all usage until 'now' is visited.  No record may be on the work queue. */
bool history_walk_step(struct history_walk *walk, usec_t now);

/* Whether job history is on and has been listed. */
bool history_is_readable(const struct records *records);

/* Whether its list is still to come, and has not failed.  No event tells of a failure, so whoever
 * waits for the list asks again after HISTORY_CHECK_PERIOD. */
bool history_is_awaited(const struct records *records);
#define HISTORY_CHECK_PERIOD (500 * USEC_MS)
