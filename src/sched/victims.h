/* victims.h: finding whom to preempt.
 *
 * A search works on PLANNED, where a claim is a holding like any other: to preempt it is to inherit
 * it.  It takes candidates one by one until the request fits, then spares all that it can.  It
 * looks at a ClusterQueue's holdings only as far as it must, and leaves everything as it was. */
#pragma once

#include "state.h"

/* How often a search starts over without a victim that would preempt the preemptor in turn. */
#define MAX_EXEMPT 8

struct search {
    struct sched *sched;
    const struct sched_entry *entry;
    const charge_vec *charges;        /* Victims must hold one of those that are contested. */
    const struct topo_request *nodes; /* Or NULL. */
    usec_t now;
    bool peaceful; /* Take no victims: only tell whether it awaits. */
    victim_vec *victims;
    usec_t *protected_until; /* Lowered to the end of each minimum runtime that is met. */

    /* The rest starts as zero. */
    struct queue *queue;
    uint64_t stamp;
    uint64_t steered; /* If not 0, only holdings whose 'preferred' is this are candidates. */
    bool strict;      /* The request must fit without borrowing. */
    bool charged;     /* The request is in PLANNED. */
    bool entitled;    /* Under fair sharing: what is contested fits in its queue's own quota. */
    const struct holding *exempt[MAX_EXEMPT]; /* No candidates; see fair_find_returning(). */
    size_t n_exempt;
};

/* For a request that cannot start now.  Returns OUTCOME_PREEMPTS and fills in the victims, or
 * returns OUTCOME_AWAITS or OUTCOME_BLOCKED and empties them. */
enum outcome victims_find(struct search *search);

void victims_lift(struct sched *sched, const victim_vec *victims);
void victims_restore(struct sched *sched, const victim_vec *victims);

static inline bool
policy_allows(enum preemption_policy policy, const struct sched_workload *preemptor,
              const struct holding *holding)
{
    if (policy == PREEMPT_LOWER_OR_NEWER_EQUAL && holding->priority == preemptor->priority) {
        return holding->entry->workload.queued_at > preemptor->queued_at;
    }
    return policy == PREEMPT_ANY || holding->priority < preemptor->priority;
}

/* For a holding that policy spares: whether it spares all that fall after it in its queue, too. */
static inline bool
policy_spares_rest(enum preemption_policy policy, const struct sched_workload *preemptor,
                   const struct holding *holding)
{
    return !holding->evicted && !holding->queue->by_usage &&
           (policy == PREEMPT_LOWER_PRIORITY || holding->priority > preemptor->priority);
}

/* When a holding has had its minimum runtime. */
usec_t holding_protected_until(const struct holding *holding);

bool nodes_fit(struct sched *sched, const struct topo_request *nodes);

/* What the two kinds of search are built from.  Both leave their victims lifted. */

bool classical_search(struct search *search);
bool fair_search(struct search *search);

/* After a fair search, with its victims lifted: a victim that could at once preempt the preemptor
 * in turn, or NULL. */
struct holding *fair_find_returning(const struct search *search);

/* Fills 'sched->sources' with the ClusterQueues that have a candidate, in no order. */
void classical_collect(struct search *search);

/* Makes every ClusterQueue's candidates available again. */
void search_restart(struct search *search);

/* A queue's first candidate that has been neither taken nor passed over, or NULL. */
struct holding *search_peek(struct search *search, struct queue *queue);

/* Makes a victim of a holding that has been lifted.  Returns whether the request then fits. */
bool search_take(struct search *search, struct holding *holding, enum victim_reason reason);

/* Whether a member borrows something that the search is after. */
bool search_exposes(const struct search *search, const struct member *member);

/* Whether priorities alone rule out everything under a member outside the preemptor's queue. */
bool search_rules_out(const struct search *search, struct member *member);

/* The request as it reaches each ancestor in turn, kept in 'sched->ascent'. */
void ascent_start(const struct search *search);
void ascent_step(const struct search *search);
bool ascent_within_quota(const struct search *search);
bool ascent_exceeds_maximum(const struct search *search);
