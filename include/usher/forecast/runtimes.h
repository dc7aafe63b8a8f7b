/* runtimes.h: predicts how long a job will run, from how long similar jobs ran.
 *
 * Only jobs of one LocalQueue are compared.  A past run counts for more the more it agrees in the
 * stem of its name, its limit, its expected run time and its demand.  A run is stored as a multiple
 * of its declared time.  Memory is bounded: only the latest runs of the latest classes are kept. */
#pragma once

#include "usher/sched/sched.h"

/* A prime, so that stepping through the strata by any stride visits each once. */
#define RUNTIME_STRATA 17

/* Run times that are equally likely, shortest first. */
struct runtime_spread {
    usec_t strata[RUNTIME_STRATA];

    /* The median; or, if only the time limit is known, a shorter time that is still plausible. */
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

/* Records a run from 'workload->admitted_at' to 'finished_at'.  Runs may come in any order. */
void runtimes_learn(struct runtimes *runtimes, const struct sched_workload *workload,
                    usec_t finished_at);

/* Predicts the whole length of a run, given that a started run has lasted until 'now'.  Returns
 * false if there is neither a similar run nor a declared time. */
bool runtimes_predict(const struct runtimes *runtimes, const struct sched_workload *workload,
                      usec_t now, struct runtime_spread *spread);

/* A key that is equal for waiting workloads that get the same prediction. */
uint64_t runtimes_class(const struct sched_workload *workload);
