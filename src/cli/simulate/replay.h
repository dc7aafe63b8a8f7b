/* replay.h: plays a trace through the simulator, and records what happens to each job. */
#pragma once

#include "budget_log.h"
#include "trace.h"
#include "usher/forecast/accuracy.h"
#include "usher/forecast/simulator.h"

/* Estimates are also measured for this many jobs of each LocalQueue, when little is known. */
#define REPLAY_FIRST_JOBS 10

/* Why a job did not run to its end. */
enum unfinished_cause {
    UNFINISHED_NEVER_FITS = 1, /* Not even in an empty cluster.  It was not submitted. */
    UNFINISHED_REFUSED,        /* By perUser.pending. */
    UNFINISHED_WAITING,        /* It still waited when the simulation ended. */
};

/* What became of one job.  Times are on the simulation's clock, and 0 if they never came. */
struct job_result {
    struct simulator_job simulated;
    const struct trace_job *job;
    usec_t submitted, first_start, finished;
    usec_t waiting_since;
    usec_t wait; /* The total, including waits after evictions. */
    int evictions;
    atom_t never_reason; /* Why the job never ran to its end, or NULL. */
    enum unfinished_cause unfinished;

    bool among_first; /* It is one of the first REPLAY_FIRST_JOBS of its LocalQueue. */

    /* A job that has to wait gets an estimate on arrival if it is sampled or among the first. */
    bool waited, sampled;
    bool in_range;
    struct issued_estimate issued;
    usec_t start_by_limits; /* The estimate if all jobs ran to their limits, or 0. */
};

/* One period during which a job held quota. */
struct admitted_run {
    const struct job_result *result;
    const struct admission *admission;
    usec_t start, end;
    bool evicted;
    const struct reservation *evicted_for; /* Or NULL. */
};

struct replay {
    const struct simulated_cluster *cluster;
    const struct trace *trace;
    usec_t begin, end;          /* The first submission, and the last finish. */
    struct job_result *results; /* One for each job of the trace. */
    VEC(struct admitted_run) runs;
    struct budget_log budgets;
    size_t n_finished;
    size_t estimate_every;
    void *owner;
};

/* Estimates the start of one in 'estimate_every' of the jobs that wait, or of none if that is 0.
 * Shows progress on standard error, if that is a terminal. */
struct replay *replay_run(const struct simulated_cluster *cluster, const struct trace *trace,
                          size_t estimate_every);
void replay_destroy(struct replay *replay);
