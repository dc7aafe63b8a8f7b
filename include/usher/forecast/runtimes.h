/* runtimes.h: predicts how long a job will run, from how long similar jobs ran.
 *
 * Only jobs of one LocalQueue are compared.  A past run counts for more the more it agrees in the
 * stem of its name, its limit, its expected run time and its demand.  A run is stored as a multiple
 * of its declared time.  Runs with other stems count only if there are many, of several stems,
 * because one kind of job says nothing about another.  Memory is bounded: only the latest runs of
 * the latest classes are kept. */
#pragma once

#include "usher/sched/sched.h"

/* A prime, so that stepping through the strata by any stride visits each once. */
#define RUNTIME_STRATA 17

/* A time that rests on thin evidence is rough if it may well be this many times as long. */
#define ROUGH_FACTOR 2.5

/* What a prediction mainly rests on. */
enum runtime_basis {
    RUNTIME_BY_LIKE_JOBS,  /* Finished jobs with the same stem. */
    RUNTIME_BY_OTHER_JOBS, /* Finished jobs with other stems. */
    RUNTIME_BY_EXPECTED,
    RUNTIME_BY_LIMIT,
    RUNTIME_BY_ELAPSED, /* The run has outlasted all evidence. */
};

struct runtime_spread {
    usec_t strata[RUNTIME_STRATA]; /* Run times that are equally likely, shortest first. */

    /* How far off the median could be for lack of evidence.  Such an error is the same for all jobs
     * of a class, so it does not average out over a queue as the strata do. */
    usec_t optimistic, pessimistic;

    enum runtime_basis basis;
    uint8_t n_like; /* How many finished jobs with the same stem count. */
    bool thin;      /* There are few like runs, or none. */
    bool rough;     /* The median would mislead if it were shown without a range. */
};

static inline usec_t
runtime_median(const struct runtime_spread *spread)
{
    return spread->strata[RUNTIME_STRATA / 2];
}

struct runtimes;

struct runtimes *runtimes_create(void);
void runtimes_destroy(struct runtimes *runtimes);

/* A job's pods, and the sum of what they are charged.  Start with a zeroed struct. */
struct job_size {
    uint64_t hash;
};

/* Amounts add up, so they may come in any order and in any parts.  A NULL 'resource' is pods. */
void job_size_add(struct job_size *size, const char *resource, int64_t amount);
struct job_size job_size_of(const struct demand *demand);

struct finished_run {
    const struct sched_workload
        *workload; /* The run began at its 'admitted_at'.  Needs no demand. */
    struct job_size size;
    usec_t end;
    uint64_t id; /* A run that is known by this hash already is passed over.  0 for none. */
};

/* Runs may come in any order.  runtimes_learn() takes the size from the workload's demand. */
void runtimes_learn_run(struct runtimes *runtimes, const struct finished_run *finished);
void runtimes_learn(struct runtimes *runtimes, const struct sched_workload *workload,
                    usec_t finished_at);

/* Predicts the whole length of a run, given that a started run has lasted until 'now'.  Returns
 * false if no time is declared, and there is no evidence or only a little that it has outlasted.
 * It also does while the job's pods are in trouble, since nothing tells when they will run. */
bool runtimes_predict(const struct runtimes *runtimes, const struct sched_workload *workload,
                      usec_t now, struct runtime_spread *spread);

/* A key that is equal for waiting workloads that get the same prediction. */
uint64_t runtimes_class(const struct sched_workload *workload);
