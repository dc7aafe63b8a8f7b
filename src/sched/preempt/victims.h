/* victims.h: finds whom to preempt.
 *
 * A search works on PLANNED, where a claim is an allocation like any other: to preempt a claim is
 * to inherit it.  The search takes candidates one by one until the request fits, then spares all
 * that it can.  It visits no more allocations than it must, and restores the ledgers. */
#pragma once

#include "sched/state/state.h"

/* How often a search may start over to exempt a victim that would preempt the preemptor. */
#define MAX_EXEMPT 8

struct victim_search {
    struct sched *sched;
    const struct sched_entry *entry;
    const charge_vec *charges;           /* A victim must hold a pair that is contested here. */
    const struct topo_request *topology; /* The pods to place on nodes, or NULL. */
    usec_t now;
    bool no_preemption; /* Take no victims: only tell OUTCOME_AWAITS from blocked. */
    victim_vec *victims;
    usec_t *protected_until; /* Lowered to the end of each minimum runtime that is in the way. */

    /* The rest starts as zero. */
    struct queue *queue;
    uint64_t stamp;
    uint64_t preferred_stamp; /* If not 0, a candidate's 'preferred' must equal this. */
    bool no_borrowing;        /* The request must fit without borrowing. */
    bool charged;             /* The request is in PLANNED. */
    bool entitled; /* Under fair sharing: the contested charges fit the queue's own quota. */
    const struct allocation *exempt[MAX_EXEMPT]; /* Spared for fair_find_mutual(). */
    size_t n_exempt;
};

/* For a request that cannot start now.  Returns OUTCOME_PREEMPTS and fills in the victims, or
 * returns OUTCOME_AWAITS or OUTCOME_BLOCKED and empties them. */
enum nomination_outcome victims_find(struct victim_search *search);

void victims_lift(struct sched *sched, const victim_vec *victims);
void victims_restore(struct sched *sched, const victim_vec *victims);

/* When the minimum runtime of 'allocation' ends, or 0 if it has none. */
usec_t allocation_protected_until(const struct allocation *allocation);

bool topology_fits(struct sched *sched, const struct topo_request *topology);

/* The rest is for victims_*.c.  Both searches leave their victims lifted. */

bool classical_search(struct victim_search *search);
bool fair_search(struct victim_search *search);

/* Returns a victim of a fair search, still lifted, that could preempt the preemptor, or NULL. */
struct allocation *fair_find_mutual(const struct victim_search *search);

/* Fills 'sched->scratch.sources' with the ClusterQueues that have a candidate, in no order. */
void classical_collect(struct victim_search *search);

/* Makes every ClusterQueue's candidates available again. */
void search_restart(struct victim_search *search);

/* A queue's first candidate that has been neither taken nor passed over, or NULL. */
struct allocation *search_peek(struct victim_search *search, struct queue *queue);

/* Makes a victim of an allocation that has been lifted.  Returns whether the request then fits. */
bool search_take(struct victim_search *search, struct allocation *allocation,
                 enum victim_reason reason);

/* The target of a Reservation under which the request needs more victims, or NULL.  No victim
 * outside it would help with that. */
const struct quota_node *search_overrun_target(const struct victim_search *search);

/* Whether 'node' borrows a pair that the search needs. */
bool search_may_reclaim_from(const struct victim_search *search, const struct quota_node *node);

/* Whether priorities alone protect all under 'node', which is outside the preemptor's queue. */
bool search_rules_out(const struct victim_search *search, struct quota_node *node);

/* These follow the request as it reaches each ancestor in turn, in 'scratch.ascent'. */
void ascent_start(const struct victim_search *search);
void ascent_step(const struct victim_search *search);
bool ascent_exceeds_maximum(const struct victim_search *search);
