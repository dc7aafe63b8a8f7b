/* harness.h: the controller's part, played around a scheduler with no API server.
 *
 * It stores objects and jobs, agrees with each decision, and lets evicted jobs stop when it is told
 * to.  All that the scheduler knows comes from here, so it can be replaced by a new one at any
 * time.
 */
#pragma once

#include "usher/base/json.h"
#include "usher/sched/policy.h"
#include "usher/sched/view.h"

struct test_job {
    struct sched_workload workload;
    struct sched_entry *entry;
    bool stops_late; /* Once evicted, it stops only through harness_stop(). */
    int n_waits, n_evictions, n_claims;
    atom_t eviction_reason, eviction_message;
    bool unconfirmed; /* The scheduler has decided something that the harness has yet to confirm. */
};

struct harness {
    struct sched_policy policy;
    struct sched *sched;
    bool exhaustive, no_yield; /* Given to the scheduler before each pass. */
    usec_t now;
    atom_t namespace; /* Of objects and jobs that name none. */
    VEC(cJSON *) objects;
    VEC(struct test_job *) jobs; /* Those that have not finished, oldest first. */
    int n_decisions, n_evictions, n_waits, n_status_changes;

    /* Called with each decision, before the harness takes it in.  Any may be NULL. */
    void (*before_admit)(struct harness *harness, struct test_job *job, const struct admission *);
    void (*before_place)(struct harness *harness, struct test_job *job, const struct admission *);
    void (*before_claim)(struct harness *harness, struct test_job *job, const struct claim *claim,
                         const struct sched_victim *victims, size_t n_victims);
    void (*before_evict)(struct harness *harness, struct test_job *job, const struct reservation *);
};

/* With the default policy, and both strategies if 'fair_sharing' is on. */
struct harness *harness_create(bool fair_sharing);
void harness_destroy(struct harness *harness);

/* Replaces the scheduler by a new one, which is told everything in the order that 'seed' picks.
 * Claims reach it as text. */
void harness_restart(struct harness *harness, unsigned seed);

/* Replaces the scheduler by a copy of it, made as for a forecast. */
void harness_copy(struct harness *harness);

/* Adds a copy of 'object', in place of any of the same kind and name. */
void harness_apply(struct harness *harness, const cJSON *object);
void harness_delete(struct harness *harness, const char *kind, const char *name);
void harness_patch(struct harness *harness, const char *kind, const char *name,
                   const cJSON *merge_patch);
const cJSON *harness_object(const struct harness *harness, const char *kind, const char *name);

/* Adds a job, described as in a scenario's "submit" step, or with a Workload's "podSets".  It may
 * also have "user", "sweep", "sweepLimit" and "failedFlavors". */
struct test_job *harness_submit(struct harness *harness, const cJSON *description);
struct test_job *harness_job(const struct harness *harness, const char *name); /* Or NULL. */

/* Tells the scheduler of a change to 'job->workload'. */
void harness_update(struct harness *harness, struct test_job *job);
void harness_stop(struct harness *harness, struct test_job *job); /* It waits again. */
void harness_finish(struct harness *harness, struct test_job *job);

/* Runs passes until one finds nothing more to do.  Returns false if none does. */
bool harness_pass(struct harness *harness);

enum stop_order {
    STOP_TOGETHER,
    STOP_OLDEST_FIRST,
    STOP_NEWEST_FIRST,
    STOP_WITH_RESTARTS, /* Oldest first, with a new scheduler at each of the first turns. */
    N_STOP_ORDERS,
};

/* Runs passes and stops evicted jobs until nothing moves.  Returns false if that never happens. */
bool harness_settle(struct harness *harness, enum stop_order order);
