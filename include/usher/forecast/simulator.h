/* simulator.h: plays a scheduler through time, in place of a cluster.
 *
 * Its caller moves the clock with simulator_advance(), submits what arrives then, and calls
 * simulator_decide(); so at one instant, finishes come before starts.  A workload starts as soon as
 * it has quota.  A victim stops at once, queues again in its old place, and starts from the top. */
#pragma once

#include "usher/sched/sched.h"

struct simulator;

/* Embedded in its owner, who zeroes it, sets 'runtime', and keeps it until it has finished or the
 * simulator is gone. */
struct simulator_job {
    usec_t runtime;            /* Of a whole run, or USEC_NEVER.  Its time limit cuts it short. */
    struct sched_entry *entry; /* NULL once it has finished. */

    /* Private. */
    usec_t ends_at;
    size_t slot; /* Place among those that will end, from 1; or 0. */
};

/* Whether it runs, and has an end. */
static inline bool
simulator_job_will_end(const struct simulator_job *job)
{
    return job->slot;
}

/* Either callback may be NULL.  Neither may call the simulator. */
struct simulator_listener {
    void (*started)(void *aux, struct simulator_job *job, usec_t now);

    /* The job's entry still describes the run that ends. */
    void (*stopped)(void *aux, struct simulator_job *job, usec_t now, bool evicted);
};

/* Plays a scheduler of its own, which knows all that 'model' does, apart from its workloads. */
struct simulator *simulator_create(struct sched *original, usec_t now,
                                   const struct simulator_listener *listener, void *aux);
void simulator_destroy(struct simulator *simulator);
struct sched *simulator_sched(struct simulator *simulator);

/* Adds a workload that waits, or one that already holds quota. */
void simulator_submit(struct simulator *simulator, struct simulator_job *job,
                      const struct sched_workload *workload);

/* Takes a job away, and tells nobody. */
void simulator_withdraw(struct simulator *simulator, struct simulator_job *job);

/* When a job next ends or the scheduler wants a pass, or USEC_NEVER. */
usec_t simulator_next_event(const struct simulator *simulator);

/* Whether nothing will end or start any more unless something is submitted. */
bool simulator_is_idle(const struct simulator *simulator);

/* Sets the clock, to no later than the next event, and finishes the jobs that end then. */
void simulator_advance(struct simulator *simulator, usec_t now);

/* Starts and evicts until the scheduler has nothing more to say. */
void simulator_decide(struct simulator *simulator);

/* What it has cost so far, in units of about 100 ns.  The same on every machine. */
uint64_t simulator_work(const struct simulator *simulator);
