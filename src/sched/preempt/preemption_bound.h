/* preemption_bound.h: how much preemption could get a workload at best, without searching for
 * victims.
 *
 * The best case in its own ClusterQueue is that every holding goes which policy allows.  What then
 * remains of the request is its net.  If the net takes a cell past a maximum, the workload needs a
 * victim of another queue under that maximum.  Under fair sharing there is a first such victim only
 * if, where the two branches meet, the victim's side has the higher share; and until then the
 * preemptor's side has at least the share that the net gives it. */
#pragma once

#include "sched/state/state.h"

/* Fills 'net' with a charge for each cell of a waiting workload's queue, in their order: minus all
 * that it could evict there.  Returns false if that is too much to count. */
bool bound_own_queue(struct sched *sched, const struct sched_entry *entry, charge_vec *net);

/* Whether 'amount' more of a queue's cell would leave it entitled to any borrower's workloads. */
static inline bool
bound_is_entitled(const struct flavor_quota *fq, int64_t amount)
{
    return node_queue(fq->node)->spec->reclaim &&
           fq->used[LEDGER_PLANNED] + widen(amount) <= fq->quota;
}

enum bound_result {
    BOUND_BLOCKED, /* The net takes this cell past its maximum. */
    BOUND_UNKNOWN,
    BOUND_ASK_PARENT, /* No sibling yields a victim, so the parent's cell is to be asked. */
};

/* Judges a request that is not entitled at 'cell'.  'net' is of that cell's member or one below,
 * 'amount' is what reaches 'cell' of it, and 'reclaims' whether it may preempt in the siblings. */
enum bound_result bound_check_level(const struct sched *sched, const charge_vec *net,
                                    const struct flavor_quota *fq, wide_t amount, bool reclaims);

/* Whether the same is blocked at the cell of 'charge', which is in 'net', or further up. */
bool bound_is_blocked(const struct sched *sched, const charge_vec *net, const struct charge *charge,
                      bool reclaims);

/* Whether a victim search for 'charges' is sure to fail. */
bool bound_rules_out(struct sched *sched, const struct sched_entry *entry,
                     const charge_vec *charges);
