/* trial.h: one play of a copy of the scheduler, with one draw of run times. */
#pragma once

#include "basis.h"
#include "usher/forecast/simulator.h"

/* Trials are numbered from 0, which uses the median run times.  These two extra ones show what the
 * evidence leaves in doubt, with all jobs off in the same direction. */
#define TRIAL_OPTIMISTIC SIZE_MAX
#define TRIAL_PESSIMISTIC (SIZE_MAX - 1)
#define N_EXTRA_TRIALS 2

/* One workload, across all trials. */
struct trial_job {
    const struct sched_entry *entry;
    const struct runtime_spread *spread; /* NULL if its run time is unknown. */
    uint8_t stride;                      /* Its step through the strata from trial to trial. */
    bool wanted;                         /* It needs an estimate. */
    bool awaited;                        /* The next trial goes on until such jobs have started. */

    /* The result of the last trial. */
    usec_t start;       /* Its first start, or USEC_NEVER.  Set only if it is awaited. */
    struct basis basis; /* Of 'start'. */
    bool needs_nodes;   /* At 'start' it only got quota, and then had to wait for a provider. */
    bool awaits_nodes;  /* The same, of the last time that it got quota. */
    struct simulator_job simulated;
    const struct estimate *policy_wait; /* From trial 0, if a limit still refused it at the end. */

    /* Private. */
    struct basis end_basis;
    bool has_real_admission; /* It has yet to start on the quota that it really holds. */
};

struct trial_plan {
    struct sched *sched;
    usec_t now, horizon;
    forecast_awaits_nodes_fn *awaits_nodes; /* Or NULL. */
    uint64_t max_work;                      /* In the units of simulator_work(). */
    usec_t reached;                         /* The last instant that the last trial played. */
    VEC(struct trial_job) jobs;
    void *owner; /* Owns each 'policy_wait'. */
};

/* Sets each job's result, and returns the work that the trial took. */
uint64_t trial_run(struct trial_plan *plan, size_t index);
