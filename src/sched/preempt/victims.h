/* victims.h: finding whom to preempt.
 *
 * A search works on PLANNED, where a claim is a holding like any other: to preempt it is to inherit
 * it.  It takes candidates one by one until the request fits, then spares all that it can.  It
 * looks at a ClusterQueue's holdings only as far as it must, and leaves everything as it was. */
#pragma once

#include "sched/state/state.h"

/* How often a search starts over without a victim that would preempt the preemptor in turn. */
#define MAX_EXEMPT 8

struct victim_search {
    struct sched *sched;
    const struct sched_entry *entry;
    const charge_vec *charges;           /* Victims must hold one of those that are contested. */
    const struct topo_request *topology; /* Or NULL. */
    usec_t now;
    bool no_preemption; /* Take no victims: only tell whether it awaits. */
    victim_vec *victims;
    usec_t *protected_until; /* Lowered to the end of each minimum runtime that is met. */

    /* The rest starts as zero. */
    struct queue *queue;
    uint64_t stamp;
    uint64_t
        preferred_stamp; /* If not 0, only holdings whose 'preferred' is this are candidates. */
    bool no_borrowing;   /* The request must fit without borrowing. */
    bool charged;        /* The request is in PLANNED. */
    bool entitled;       /* Under fair sharing: what is contested fits in its queue's own quota. */
    const struct allocation *exempt[MAX_EXEMPT]; /* No candidates; see fair_find_returning(). */
    size_t n_exempt;
};

/* For a request that cannot start now.  Returns OUTCOME_PREEMPTS and fills in the victims, or
 * returns OUTCOME_AWAITS or OUTCOME_BLOCKED and empties them. */
enum nomination_outcome victims_find(struct victim_search *search);

void victims_lift(struct sched *sched, const victim_vec *victims);
void victims_restore(struct sched *sched, const victim_vec *victims);

/* When a holding has had its minimum runtime. */
usec_t allocation_protected_until(const struct allocation *allocation);

bool topology_fits(struct sched *sched, const struct topo_request *topology);

/* What the two kinds of search are built from.  Both leave their victims lifted. */

bool classical_search(struct victim_search *search);
bool fair_search(struct victim_search *search);

/* After a fair search, with its victims lifted: a victim that could at once preempt the preemptor
 * in turn, or NULL. */
struct allocation *fair_find_mutual(const struct victim_search *search);

/* Fills 'sched->scratch.sources' with the ClusterQueues that have a candidate, in no order. */
void classical_collect(struct victim_search *search);

/* Makes every ClusterQueue's candidates available again. */
void search_restart(struct victim_search *search);

/* A queue's first candidate that has been neither taken nor passed over, or NULL. */
struct allocation *search_peek(struct victim_search *search, struct queue *queue);

/* Makes a victim of a holding that has been lifted.  Returns whether the request then fits. */
bool search_take(struct victim_search *search, struct allocation *allocation,
                 enum victim_reason reason);

/* Whether a member borrows something that the search is after. */
bool search_may_reclaim_from(const struct victim_search *search, const struct quota_node *node);

/* Whether priorities alone rule out everything under a member outside the preemptor's queue. */
bool search_rules_out(const struct victim_search *search, struct quota_node *node);

/* The request as it reaches each ancestor in turn, kept in 'sched->scratch.ascent'. */
void ascent_start(const struct victim_search *search);
void ascent_step(const struct victim_search *search);
bool ascent_within_quota(const struct victim_search *search);
bool ascent_exceeds_maximum(const struct victim_search *search);
