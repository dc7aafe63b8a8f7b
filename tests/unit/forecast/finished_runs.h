/* finished_runs.h: teaches run times, for the tests of predictions and of forecasts. */
#pragma once

#include "usher/forecast/runtimes.h"

#define HOUR USEC_HOUR
#define MINUTE USEC_MINUTE

static inline void
learn(struct runtimes *runtimes, struct sched_workload job, usec_t runtime, usec_t finished)
{
    job.admitted_at = finished - runtime;
    runtimes_learn(runtimes, &job, finished);
}
