/* simulator.h: plays a scheduler through time, in place of a cluster.
 *
 * The caller moves the clock with simulator_advance(), submits what arrives then, and calls
 * simulator_decide().  So at one instant, finishes come before starts.  A workload starts as soon
 * as it has quota, unless the listener objects.  A victim keeps its quota for its whole grace
 * period, queues again in its old place, and loses its progress.
 *
 * A job that finishes meets the dependencies on its 'job_name', or else its 'name', of the jobs
 * that wait and of those that are submitted before its next namesake. */
#pragma once

#include "usher/sched/sched.h"

struct simulator;

/* The caller embeds and zeroes this, sets 'runtime', and keeps it until the job has finished or the
 * simulator is destroyed. */
struct simulator_job {
    usec_t runtime;            /* Of a whole run, or USEC_NEVER.  A time limit cuts it short. */
    usec_t overtime;           /* How long it keeps its quota if it reaches that limit. */
    bool fails;                /* When it finishes.  Otherwise it succeeds, even at its limit. */
    struct sched_entry *entry; /* NULL once the job has finished. */

    const struct reservation *evicted_for; /* During 'stopped', if it was in one's way. */

    /* Private. */
    usec_t ends_at;
    size_t slot;             /* Index in the heap of ending jobs, from 1; or 0. */
    bool stopping, requeues; /* Its pods are ending; and it will then wait again. */
};

/* Whether 'job' is running and has a known end. */
static inline bool
simulator_job_will_end(const struct simulator_job *job)
{
    return job->slot;
}

/* Whether 'job' is evicted or over, and holds quota until its pods have ended. */
static inline bool
simulator_job_is_stopping(const struct simulator_job *job)
{
    return job->stopping;
}

/* Any callback may be NULL.  None may call the simulator. */
struct simulator_listener {
    void (*started)(void *aux, struct simulator_job *job, usec_t now);

    /* The job's entry still describes the run that ends. */
    void (*stopped)(void *aux, struct simulator_job *job, usec_t now, bool evicted);

    /* The job is evicted, and its pods will take time to stop. */
    void (*stopping)(void *aux, struct simulator_job *job, usec_t now);

    /* The job has got quota.  If this returns false, it keeps that quota without ever starting. */
    bool (*may_start)(void *aux, struct simulator_job *job, usec_t now);
};

/* The simulator plays a copy of 'original' that has no workloads. */
struct simulator *simulator_create(struct sched *original, usec_t now,
                                   const struct simulator_listener *listener, void *aux);
void simulator_destroy(struct simulator *simulator);
struct sched *simulator_sched(struct simulator *simulator);

/* Adds a workload that waits, or one that already holds quota. */
void simulator_submit(struct simulator *simulator, struct simulator_job *job,
                      const struct sched_workload *workload);

/* Removes 'job' without calling the listener. */
void simulator_withdraw(struct simulator *simulator, struct simulator_job *job);

/* When a job next ends or the scheduler wants a pass, or USEC_NEVER. */
usec_t simulator_next_event(const struct simulator *simulator);

/* Whether nothing will end or start any more unless something is submitted. */
bool simulator_is_idle(const struct simulator *simulator);

/* Sets the clock, to no later than the next event, and finishes the jobs that end then. */
void simulator_advance(struct simulator *simulator, usec_t now);

/* Starts and evicts until the scheduler has nothing more to say. */
void simulator_decide(struct simulator *simulator);

/* The work done so far, in units of about 100 ns.  It is a count, so the same on every machine. */
uint64_t simulator_work(const struct simulator *simulator);
