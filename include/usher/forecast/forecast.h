/* forecast.h: when each waiting workload will start, if no others arrive.
 *
 * Copies of the scheduler are played forward in several trials, each with a different draw of run
 * times.  The draws depend only on the workloads' names, so the same state gives the same
 * forecast. */
#pragma once

#include "usher/forecast/runtimes.h"

#define FORECAST_HORIZON_DAYS 90

enum estimate_state {
    ESTIMATE_UNKNOWN,
    ESTIMATE_KNOWN,
    ESTIMATE_NEVER,
};

/* How much a known estimate can be relied on. */
enum estimate_footing {
    FOOTING_USUAL,
    FOOTING_BOUNDED, /* It depends on no run time, only on grace periods or the calendar. */
    FOOTING_THIN,    /* It depends on a run time for which there are few like runs, or none. */
    FOOTING_GUESS,   /* It depends on a rough run time, or on admission checks. */
};
#define N_FOOTINGS (FOOTING_GUESS + 1)

struct estimate {
    enum estimate_state state;

    /* If known.  The range aims to hold four starts in five.  For a start that is unknown only
     * because the forecast stopped before it, 'earliest' is where that was, or the later time at
     * which a Budget resets or a Reservation ends. */
    usec_t start, earliest, latest;

    /* For a start that is unknown because a provider must bring nodes: when the workload is
     * expected to get its quota, or 0 if that would mislead. */
    usec_t quota_at;

    /* If known, the basis, as a phrase that follows "based on ".  Otherwise why not.  It names no
     * workload of another namespace. */
    const char *message;
    enum estimate_footing footing; /* For accuracy_issue(). */
    bool rough;                    /* The start would mislead if it were shown without its range. */
};

/* Whether a workload that holds 'admission', to which admission checks apply, waits for a
 * provider's nodes.  'owner' is what sched_add() was given.  'is_new' is false for the admission
 * that it really holds, for which the nodes may have come. */
typedef bool forecast_awaits_nodes_fn(void *owner, const struct admission *admission, bool is_new);

struct forecast_request {
    usec_t now;
    usec_t queued_since;             /* Older workloads need no estimate. */
    const struct runtimes *runtimes; /* NULL to assume that every job runs to its time limit. */

    /* Called for each waiting workload.  'estimate' is valid during the call, and its message until
     * forecast_run() returns. */
    void (*visit)(void *aux, const struct sched_entry *entry, const struct estimate *estimate);
    void *aux;

    /* About how long all trials may take, or 0 for the usual bounds.  It is spent by counting work
     * and not by the clock, so the same state still gives the same forecast. */
    usec_t budget;

    forecast_awaits_nodes_fn *awaits_nodes; /* NULL if no workload does. */
};

/* Does not change 'sched'.  The work is bounded, but can take seconds, so keep it off the loop. */
void forecast_run(struct sched *sched, const struct forecast_request *request);

/* How many workloads wait, and a number that changes whenever a forecast could. */
size_t forecast_backlog(const struct sched *sched);
uint64_t forecast_version(struct sched *sched);
