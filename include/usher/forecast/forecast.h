/* forecast.h: when each waiting workload will start, if no others arrive.
 *
 * Copies of the scheduler are played forward, each with another draw of run times.  The draws
 * follow from the workloads' names, so the same state gives the same forecast. */
#pragma once

#include "usher/forecast/runtimes.h"

#define FORECAST_HORIZON_DAYS 90

enum estimate_state {
    ESTIMATE_UNKNOWN,
    ESTIMATE_KNOWN,
    ESTIMATE_NEVER,
};

struct estimate {
    enum estimate_state state;
    usec_t start, earliest, latest; /* If known.  The range is to hold four starts in five. */
    const char *message;            /* If not: why.  It names no other workload. */
};

struct forecast_request {
    usec_t now;
    usec_t queued_since;             /* Older workloads need no estimate. */
    const struct runtimes *runtimes; /* NULL to take every time limit at its word. */

    /* Called for each waiting workload.  'estimate' is valid during the call. */
    void (*visit)(void *aux, const struct sched_entry *entry, const struct estimate *estimate);
    void *aux;
};

/* Changes nothing.  Its work is bounded, but can take seconds: keep it off the loop. */
void forecast_run(struct sched *sched, const struct forecast_request *request);

/* How many workloads wait, and a number that changes whenever a forecast could. */
size_t forecast_backlog(const struct sched *sched);
uint64_t forecast_version(struct sched *sched);
