/* runtimes.h: how long a job will run, judging by what like jobs took.
 *
 * Jobs are alike only within one LocalQueue, and the more so as they agree in the stem of their
 * name, their limit, their expected run time and their demand.  What is remembered is the run time
 * as a multiple of what was declared.  Its size is bounded: a few runs of each class of jobs, and
 * the classes that were heard of last. */
#pragma once

#include "usher/sched/sched.h"

/* A prime, so that stepping through them by any stride meets each. */
#define RUNTIME_STRATA 17

/* Run times that are equally likely, shortest first. */
struct runtime_spread {
    usec_t strata[RUNTIME_STRATA];

    /* The median; or, with nothing but a limit to go by, how much sooner it may well be over. */
    usec_t optimistic;
};

static inline usec_t
runtime_median(const struct runtime_spread *spread)
{
    return spread->strata[RUNTIME_STRATA / 2];
}

struct runtimes;

struct runtimes *runtimes_create(void);
void runtimes_destroy(struct runtimes *runtimes);

/* Takes in a run from 'admitted_at' to 'finished_at'.  Runs may come in any order. */
void runtimes_learn(struct runtimes *runtimes, const struct sched_workload *workload,
                    usec_t finished_at);

/* Foretells the whole length of a run, given that it has lasted until 'now' if it has begun.
 * Returns false if there is nothing to go by. */
bool runtimes_predict(const struct runtimes *runtimes, const struct sched_workload *workload,
                      usec_t now, struct runtime_spread *spread);

/* The same for waiting workloads that get the same prediction. */
uint64_t runtimes_class(const struct sched_workload *workload);
