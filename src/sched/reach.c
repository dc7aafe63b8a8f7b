#include "reach.h"

#include "holding.h"
#include "plan.h"
#include "share.h"
#include "victims.h"

/* With more candidates than this in a queue, a search that stops at the first fit is cheaper. */
#define MAX_COUNTED 256

/* Covers the rounding in which a guard may differ from the comparisons that a search makes. */
#define GUARD_MARGIN (1 + 1e-9)

static bool
subtract_holding(charge_vec *net, const struct holding *holding)
{
    VEC_FOR_EACH (charge, &holding->charges) {
        struct charge *total = charges_find(net, charge->cell);
        total->amount = amount_add(total->amount, -charge->amount);
        if (total->amount <= -AMOUNT_MAX) {
            return false;
        }
    }
    return true;
}

bool
reach_own_queue(struct sched *sched, const struct sched_entry *entry, charge_vec *net)
{
    struct queue *queue = entry->shape->plan->local->queue;
    enum preemption_policy policy = queue->spec->within_queue;
    net->n = 0;
    VEC_FOR_EACH (cell, &queue->member.cells) {
        VEC_PUSH(net, (struct charge){*cell, 0, false});
    }
    if (!policy || member_lowest_priority(&queue->member) > entry->workload.priority) {
        return true;
    }

    holdings_sort(queue);
    for (size_t n = 1; n <= queue->holdings.n; n++) {
        const struct holding *holding = queue->holdings.items[queue->holdings.n - n];
        bool allowed = policy_allows(policy, &entry->workload, holding);
        if (!allowed && policy_spares_rest(policy, &entry->workload, holding)) {
            break;
        }
        sched->work += n % 2;
        if (n > MAX_COUNTED ||
            (allowed && !holding->claimed_by && !subtract_holding(net, holding))) {
            return false;
        }
    }
    return true;
}

/* The share above which a sibling is sure to get no victim from under 'member'.  A poorer sibling
 * is within the tolerance or fails both strategies, with one exception: when it is exactly level,
 * the first strategy gives it a victim whose loss leaves the share as it is. */
static double
compute_guard(const struct sched_policy *policy, struct member *member)
{
    double share = share_of(member), guard = share / SHARE_TOLERANCE;
    if (share == 0) {
        return -1;
    }
    if (policy->final_share_strategy) {
        double after = share_after_loss(member, member);
        if (after >= share) {
            guard = share;
        } else if (!policy->initial_share_strategy) {
            guard = MIN(guard, after);
        }
    }
    return guard * (1 - member->fallen) * GUARD_MARGIN;
}

/* The highest guard among the siblings of a member. */
static double
sibling_guard(const struct sched_policy *policy, const struct member *member)
{
    struct guards *guards = &member->parent->guards;
    if (!guards->known) {
        *guards = (struct guards){.known = true, .highest = -1, .second = -1};
        VEC_FOR_EACH (item, &member->parent->children) {
            struct member *child = *item;
            if (!child->guard_known) {
                child->guard = compute_guard(policy, child);
                child->guard_known = true;
            }
            guards->second = MAX(guards->second, MIN(guards->highest, child->guard));
            if (child->guard > guards->highest) {
                guards->highest = child->guard;
                guards->richest = child;
            }
        }
    }
    return guards->richest == member ? guards->second : guards->highest;
}

static bool
siblings_are_safe(const struct sched_policy *policy, const struct member *member,
                  const charge_vec *net)
{
    bool borrows;
    return policy->fair_sharing &&
           share_with(member, net, &borrows) * (1 + member->risen) > sibling_guard(policy, member);
}

enum reach
reach_judge(const struct sched *sched, const charge_vec *net, const struct cell *cell,
            wide_t amount, bool reclaims)
{
    if (amount <= 0) {
        return REACH_UNKNOWN;
    }
    if (cell->used[LEDGER_PLANNED] + amount > cell->maximum) {
        return REACH_BLOCKED;
    }
    return cell->parent && (!reclaims || siblings_are_safe(sched->policy, cell->member, net))
               ? REACH_RISES
               : REACH_UNKNOWN;
}

bool
reach_is_blocked(const struct sched *sched, const charge_vec *net, const struct charge *charge,
                 bool reclaims)
{
    wide_t amount = widen(charge->amount);
    if (amount <= cell_available(charge->cell, LEDGER_PLANNED)) {
        return false;
    }
    for (const struct cell *cell = charge->cell;; cell = cell->parent) {
        reclaims &= cell->member->fence != cell->member;
        enum reach reach = reach_judge(sched, net, cell, amount, reclaims);
        if (reach != REACH_RISES) {
            return reach == REACH_BLOCKED;
        }
        amount = cell_spill(cell, amount);
    }
}

bool
reach_falls_short(struct sched *sched, const struct sched_entry *entry, const charge_vec *charges)
{
    const struct queue *queue = entry->shape->plan->local->queue;
    charge_vec *net = &sched->net;
    if ((queue->spec->reclaim && !sched->policy->fair_sharing) ||
        loops_may_find(&queue->member.realm->loops, entry) || !reach_own_queue(sched, entry, net)) {
        return false;
    }
    VEC_FOR_EACH (charge, charges) {
        charges_add(net, charge->cell, charge->amount, false);
    }
    VEC_FOR_EACH (charge, charges) {
        if (charge->contested && !reach_is_entitled(charge->cell, charge->amount) &&
            reach_is_blocked(sched, net, charges_find(net, charge->cell), queue->spec->reclaim)) {
            return true;
        }
    }
    return false;
}
