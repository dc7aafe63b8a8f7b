/* stage.h: the controller's part, played around a scheduler with no API server.
 *
 * It stores objects and jobs, agrees with each decision, and lets evicted jobs stop when it is told
 * to.  All that the scheduler knows comes from here, so it can be replaced by a new one at any
 * time.
 */
#pragma once

#include "usher/base/json.h"
#include "usher/sched/view.h"

struct actor {
    struct sched_workload facts;
    struct sched_entry *entry;
    bool lingers; /* Once evicted, it stops only through stage_stop(). */
    int n_waits, n_evictions, n_claims;
    atom_t eviction_reason, eviction_message;
    bool touched; /* The scheduler has decided something that the stage has yet to confirm. */
};

struct stage {
    struct sched_policy policy;
    struct sched *sched;
    bool exhaustive, tireless; /* Given to the scheduler before each pass. */
    usec_t now;
    atom_t namespace; /* Of objects and jobs that name none. */
    VEC(cJSON *) objects;
    VEC(struct actor *) actors; /* Those that have not finished, oldest first. */
    int n_decisions, n_evictions, n_waits, n_status_changes;

    /* Called with each decision, before the stage takes it in.  Either may be NULL. */
    void (*before_admit)(struct stage *stage, struct actor *actor, const struct admission *);
    void (*before_claim)(struct stage *stage, struct actor *actor, const struct claim *claim,
                         const struct sched_victim *victims, size_t n_victims);
};

/* With the default policy, and both strategies if 'fair_sharing' is on. */
struct stage *stage_create(bool fair_sharing);
void stage_destroy(struct stage *stage);

/* Replaces the scheduler by a new one, which is told everything in the order that 'seed' picks.
 * Claims reach it as text. */
void stage_restart(struct stage *stage, unsigned seed);

/* Adds a copy of 'object', in place of any of the same kind and name. */
void stage_apply(struct stage *stage, const cJSON *object);
void stage_delete(struct stage *stage, const char *kind, const char *name);
void stage_patch(struct stage *stage, const char *kind, const char *name, const cJSON *merge_patch);
const cJSON *stage_object(const struct stage *stage, const char *kind, const char *name);

/* Adds a job, described as in a scenario's "submit" step, or with a Workload's "podSets". */
struct actor *stage_submit(struct stage *stage, const cJSON *job);
struct actor *stage_actor(const struct stage *stage, const char *name); /* Or NULL. */

/* Tells the scheduler of a change to 'actor->facts'. */
void stage_update(struct stage *stage, struct actor *actor);
void stage_stop(struct stage *stage, struct actor *actor); /* It waits again. */
void stage_finish(struct stage *stage, struct actor *actor);

/* Runs passes until one finds nothing more to do.  Returns false if none does. */
bool stage_pass(struct stage *stage);

enum stop_order {
    STOP_TOGETHER,
    STOP_OLDEST_FIRST,
    STOP_NEWEST_FIRST,
    STOP_WITH_RESTARTS, /* Oldest first, with a new scheduler at each of the first turns. */
    N_STOP_ORDERS,
};

/* Runs passes and stops evicted jobs until nothing moves.  Returns false if that never happens. */
bool stage_settle(struct stage *stage, enum stop_order order);
