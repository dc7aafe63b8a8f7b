/* preemption_bound.h: the most that preemption could get a workload, without a victim search.
 *
 * At best, every allocation that policy allows in its own ClusterQueue is evicted.  What remains of
 * the request after that is its net.  If the net takes a node past its maximum, the workload needs
 * a victim of another queue under that node.  Under fair sharing there is a first such victim only
 * if, where the two branches meet, the victim's side has the higher share.  Until that first
 * victim, the preemptor's side has at least the share that the net gives it. */
#pragma once

#include "sched/state/state.h"

/* Fills 'net' with a negative charge for each pair of a waiting workload's queue: all that it could
 * evict there.  Returns false if that is too much to count, or if a Reservation may give the
 * workload more than the ledger shows. */
bool bound_own_queue(struct sched *sched, const struct sched_entry *entry, charge_vec *net);

/* Whether the queue may reclaim from any borrower, since 'amount' more is within its own quota. */
static inline bool
bound_is_entitled(const struct flavor_quota *fq, int64_t amount)
{
    return node_queue(fq->node)->spec->reclaim &&
           fq->used[LEDGER_PLANNED] + widen(amount) <= fq->quota;
}

enum bound_result {
    BOUND_BLOCKED, /* The net takes this node past its maximum. */
    BOUND_UNKNOWN,
    BOUND_ASK_PARENT, /* No sibling yields a victim, so the parent decides. */
};

/* Checks a request that is not entitled, at the node of 'fq'.  'net' is of that node or one below,
 * 'amount' is the part that reaches 'fq', and 'reclaims' is whether it may preempt in siblings. */
enum bound_result bound_check_level(const struct sched *sched, const charge_vec *net,
                                    const struct flavor_quota *fq, wide_t amount, bool reclaims);

/* Whether bound_check_level() blocks 'charge', which is in 'net', at its node or at an ancestor. */
bool bound_is_blocked(const struct sched *sched, const charge_vec *net, const struct charge *charge,
                      bool reclaims);

/* Whether a victim search for 'charges' is sure to fail. */
bool bound_rules_out(struct sched *sched, const struct sched_entry *entry,
                     const charge_vec *charges);
