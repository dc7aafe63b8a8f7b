/* player.h: plays a scheduler through time, in place of a cluster.
 *
 * Its caller moves the clock with player_advance(), submits what arrives then, and calls
 * player_decide(); so at one instant, finishes come before starts.  A workload starts as soon as it
 * has quota.  A victim stops at once, queues again in its old place, and starts from the top. */
#pragma once

#include "usher/sched/sched.h"

struct player;

/* Embedded in its owner, who zeroes it, sets 'runtime', and keeps it until it has finished or the
 * player is gone. */
struct player_job {
    usec_t runtime;            /* Of a whole run, or USEC_NEVER.  Its time limit cuts it short. */
    struct sched_entry *entry; /* NULL once it has finished. */

    /* Private. */
    usec_t ends_at;
    size_t slot; /* Place among those that will end, from 1; or 0. */
};

/* Whether it runs, and has an end. */
static inline bool
player_job_will_end(const struct player_job *job)
{
    return job->slot;
}

/* Either callback may be NULL.  Neither may call the player. */
struct player_listener {
    void (*started)(void *aux, struct player_job *job, usec_t now);

    /* The job's entry still describes the run that ends. */
    void (*stopped)(void *aux, struct player_job *job, usec_t now, bool evicted);
};

/* Plays a scheduler of its own, which knows all that 'model' does, apart from its workloads. */
struct player *player_create(struct sched *model, usec_t now,
                             const struct player_listener *listener, void *aux);
void player_destroy(struct player *player);
struct sched *player_sched(struct player *player);

/* Adds a workload that waits, or one that already holds quota. */
void player_submit(struct player *player, struct player_job *job,
                   const struct sched_workload *workload);

/* Takes a job away, and tells nobody. */
void player_withdraw(struct player *player, struct player_job *job);

/* When a job next ends or the scheduler wants a pass, or USEC_NEVER. */
usec_t player_next_event(const struct player *player);

/* Whether nothing will end or start any more unless something is submitted. */
bool player_is_idle(const struct player *player);

/* Sets the clock, to no later than the next event, and finishes the jobs that end then. */
void player_advance(struct player *player, usec_t now);

/* Starts and evicts until the scheduler has nothing more to say. */
void player_decide(struct player *player);

/* What it has cost so far, in units of about 100 ns.  The same on every machine. */
uint64_t player_work(const struct player *player);
