#include "preemption_bound.h"

#include "loops.h"
#include "sched/queue/allocation.h"
#include "sched/quota/ledger.h"
#include "sched/quota/quota_request.h"
#include "sched/quota/share.h"
#include "sched/reservations/room.h"

/* With more candidates than this in a queue, a search that stops at the first fit is cheaper. */
#define MAX_COUNTED 256

/* Covers the rounding by which a safe share may differ from the comparisons that a search makes. */
#define ROUNDING_MARGIN (1 + 1e-9)

static bool
subtract_allocation(charge_vec *net, const struct allocation *allocation)
{
    VEC_FOR_EACH (charge, &allocation->charges) {
        struct charge *total = charges_find(net, charge->fq);
        total->amount = amount_add(total->amount, -charge->amount);
        if (total->amount <= -AMOUNT_MAX) {
            return false;
        }
    }
    return true;
}

bool
bound_own_queue(struct sched *sched, const struct sched_entry *entry, charge_vec *net)
{
    struct queue *queue = entry_queue(entry);
    enum preemption_policy policy = queue->spec->within_queue;
    if (queue_sees_grants(queue)) {
        return false;
    }
    net->n = 0;
    VEC_FOR_EACH (fq, &queue->node.quotas) {
        VEC_PUSH(net, (struct charge){*fq, 0, false});
    }
    if (!policy || node_lowest_priority(&queue->node) > entry->shape->priority) {
        return true;
    }

    allocations_sort(queue);
    for (size_t n = 1; n <= queue->allocations.n; n++) {
        const struct allocation *allocation = queue->allocations.items[queue->allocations.n - n];
        bool allowed = policy_allows(policy, entry, allocation);
        if (!allowed && policy_spares_rest(policy, entry, allocation)) {
            break;
        }
        sched->work += n % 2;
        if (n > MAX_COUNTED ||
            (allowed && !allocation->claimed_by && !subtract_allocation(net, allocation))) {
            return false;
        }
    }
    return true;
}

/* The share above which a sibling is sure to get no victim from under 'node'.  Such a sibling is
 * within the tolerance or fails both strategies.  The exception: if the shares are equal, the
 * final-share strategy still allows a victim whose loss leaves the node's share as it is. */
static double
compute_safe_share(const struct sched_policy *policy, struct quota_node *node)
{
    double share = share_of(node), safe_share = share / SHARE_TOLERANCE;
    if (share == 0) {
        return -1;
    }
    if (policy->final_share_strategy) {
        double after = share_after_loss(node, node);
        if (after >= share) {
            safe_share = share;
        } else if (!policy->initial_share_strategy) {
            safe_share = MIN(safe_share, after);
        }
    }
    return safe_share * (1 - node->fallen) * ROUNDING_MARGIN;
}

/* The highest safe share among the siblings of 'node'. */
static double
siblings_safe_share(const struct sched_policy *policy, const struct quota_node *node)
{
    struct top_safe_shares *children_safe = &node->parent->cache.children_safe;
    if (!children_safe->known) {
        *children_safe = (struct top_safe_shares){.known = true, .highest = -1, .second = -1};
        VEC_FOR_EACH (item, &node->parent->children) {
            struct quota_node *child = *item;
            if (!child->cache.safe_share_known) {
                child->cache.safe_share = compute_safe_share(policy, child);
                child->cache.safe_share_known = true;
            }
            children_safe->second =
                MAX(children_safe->second, MIN(children_safe->highest, child->cache.safe_share));
            if (child->cache.safe_share > children_safe->highest) {
                children_safe->highest = child->cache.safe_share;
                children_safe->highest_child = child;
            }
        }
    }
    return children_safe->highest_child == node ? children_safe->second : children_safe->highest;
}

static bool
siblings_are_safe(const struct sched_policy *policy, const struct quota_node *node,
                  const charge_vec *net)
{
    bool borrows;
    return policy->fair_sharing &&
           share_with(node, net, &borrows) * (1 + node->risen) > siblings_safe_share(policy, node);
}

enum bound_result
bound_check_level(const struct sched *sched, const charge_vec *net, const struct flavor_quota *fq,
                  wide_t amount, bool reclaims)
{
    if (amount <= 0) {
        return BOUND_UNKNOWN;
    }
    if (fq->used[LEDGER_PLANNED] + amount > fq->maximum) {
        return BOUND_BLOCKED;
    }
    return fq->parent && (!reclaims || siblings_are_safe(sched->policy, fq->node, net))
               ? BOUND_ASK_PARENT
               : BOUND_UNKNOWN;
}

bool
bound_is_blocked(const struct sched *sched, const charge_vec *net, const struct charge *charge,
                 bool reclaims)
{
    wide_t amount = widen(charge->amount);
    if (amount <= ledger_available(charge->fq, LEDGER_PLANNED)) {
        return false;
    }
    for (const struct flavor_quota *fq = charge->fq;; fq = fq->parent) {
        reclaims &= fq->node->fence != fq->node;
        enum bound_result result = bound_check_level(sched, net, fq, amount, reclaims);
        if (result != BOUND_ASK_PARENT) {
            return result == BOUND_BLOCKED;
        }
        amount = ledger_spill(fq, amount);
    }
}

/* Whether 'charge' passes a Reservation's bound by more than its own queue could free, and no other
 * queue yields a victim.  The ledgers may show room for it. */
static bool
is_blocked_by_reservation(const struct sched *sched, const struct sched_entry *entry,
                          const charge_vec *net, const struct charge *charge)
{
    const struct queue *queue = entry_queue(entry);
    if (!charge->fq->reserved) {
        return false;
    }
    for (const struct quota_node *node = &queue->node; queue->spec->reclaim && node != node->fence;
         node = node->parent) {
        if (!siblings_are_safe(sched->policy, node, net)) {
            return false;
        }
    }
    wide_t freeable = widen(charge->amount) - charges_find(net, charge->fq)->amount;
    VEC_FOR_EACH (other, net) {
        if (other->fq != charge->fq && other->fq->resource == charge->fq->resource) {
            return false; /* A Reservation without a flavor counts that pair too. */
        }
    }
    return room_find_pair_overrun(applicant_of(entry, sched->now), &(charge_vec){0}, charge->fq,
                                  charge->amount, TALLY_PLANNED)
               .amount > freeable;
}

bool
bound_rules_out(struct sched *sched, const struct sched_entry *entry, const charge_vec *charges)
{
    const struct queue *queue = entry_queue(entry);
    charge_vec *net = &sched->scratch.net;
    if ((queue->spec->reclaim && !sched->policy->fair_sharing) ||
        loops_may_find(&queue->node.tree->loops, entry) || !bound_own_queue(sched, entry, net)) {
        return false;
    }
    VEC_FOR_EACH (charge, charges) {
        charges_add(net, charge->fq, charge->amount, false);
    }
    VEC_FOR_EACH (charge, charges) {
        if (charge->contested && !bound_is_entitled(charge->fq, charge->amount) &&
            (bound_is_blocked(sched, net, charges_find(net, charge->fq), queue->spec->reclaim) ||
             is_blocked_by_reservation(sched, entry, net, charge))) {
            return true;
        }
    }
    return false;
}
