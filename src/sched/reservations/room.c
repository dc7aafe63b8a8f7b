#include "room.h"

#include "sched/quota/cohort_tree.h"
#include "sched/quota/quota_request.h"

struct applicant
applicant_of(const struct sched_entry *entry, usec_t start)
{
    const struct queue *queue = entry_queue(entry);
    usec_t limit = queue_known_time_limit(queue, &entry->workload);
    return (struct applicant){queue, limit ? start + limit : USEC_NEVER};
}

static bool
is_concerned(const struct bound *bound, const struct queue *queue, const charge_vec *charges,
             enum overrun_filter filter)
{
    const struct scope *scope = bound->scope;
    bool concerned = false;
    VEC_FOR_EACH (charge, charges) {
        concerned |= charge->amount && scope_covers(scope, charge->fq);
    }
    if (!concerned || filter == OVERRUN_ANY) {
        return concerned;
    }
    bool is_at_target = false;
    VEC_FOR_EACH (kept, &bound->members) {
        is_at_target |= (*kept)->scope.node == scope->node;
    }
    return is_at_target && node_is_under(&queue->node, scope->node) &&
           (filter == OVERRUN_UNLENT || !scope->flavor);
}

/* The member to name in a reason: the last to start of those that are not for 'queue'. */
static const struct kept *
culprit(const struct bound *bound, const struct queue *queue)
{
    const struct kept *found = NULL;
    VEC_FOR_EACH (kept, &bound->members) {
        if (!VEC_CONTAINS(&(*kept)->reservation->queues, queue->node.name) &&
            (!found || (*kept)->reservation->start > found->reservation->start)) {
            found = *kept;
        }
    }
    return found ? found : bound->members.items[0];
}

/* How far the bound is passed with 'charges', or 0 if they add nothing to that. */
static wide_t
added_excess(struct tally_view view, const struct bound *bound, const charge_vec *charges,
             unsigned parts)
{
    tally_add(view, charges, 1);
    wide_t after = tally_excess(view, bound, parts);
    tally_add(view, charges, -1);
    return after > 0 && after > tally_excess(view, bound, parts) ? after : 0;
}

struct overrun
room_find_overrun(struct applicant applicant, const charge_vec *charges, enum tally tally,
                  enum overrun_filter filter)
{
    struct tally_view view = {applicant.queue->limits.calendar, 0, tally};
    size_t reach = view.calendar ? calendar_reach(view.calendar, applicant.end) : 0;
    for (; view.period < reach; view.period++) {
        VEC_FOR_EACH (bound, &view_period(view)->bounds) {
            wide_t amount =
                is_concerned(bound, applicant.queue, charges, filter)
                    ? added_excess(view, bound, charges, filter == OVERRUN_ANY ? EXCESS_LENT : 0)
                    : 0;
            if (amount) {
                return (struct overrun){amount, culprit(bound, applicant.queue), view.period,
                                        bound->scope->node};
            }
        }
    }
    return (struct overrun){0};
}

/* The earlier charges of the resource of 'fq' in other flavors, in the calendar's 'scratch'. */
static charge_vec *
in_other_flavors(struct calendar *calendar, const charge_vec *earlier,
                 const struct flavor_quota *fq)
{
    calendar->scratch.n = 0;
    VEC_FOR_EACH (charge, earlier) {
        if (charge->fq != fq && charge->fq->resource == fq->resource) {
            VEC_PUSH(&calendar->scratch, *charge);
        }
    }
    return &calendar->scratch;
}

struct overrun
room_find_pair_overrun(struct applicant applicant, const charge_vec *earlier,
                       struct flavor_quota *fq, int64_t amount, enum tally tally)
{
    if (!fq->reserved) {
        return (struct overrun){0};
    }
    charge_vec *charges = in_other_flavors(applicant.queue->limits.calendar, earlier, fq);
    VEC_PUSH(charges, (struct charge){fq, amount, false});
    return room_find_overrun(applicant, charges, tally, OVERRUN_ANY);
}

/* Takes what the other named queues have borrowed through a Reservation out of a ledger ('sign'
 * -1), or puts it back (1). */
static void
apply_borrowed(struct tally_view view, const struct flavor_quota *fq, int sign)
{
    VEC_FOR_EACH (item, &view.calendar->named) {
        struct flavor_quota *other = *item;
        if (other != fq && other->root == fq->root) {
            wide_t borrowed = MAX(view_usage(view, other)->sum - other->quota, 0);
            ledger_add(other, (enum ledger) view.tally,
                       sign * MIN(other->reserved->covered, borrowed));
        }
    }
}

static wide_t
unheld(struct tally_view view, const struct flavor_quota *fq)
{
    return fq->reserved->total - view_usage(view, fq)->sum;
}

/* The ledger no longer guards the totals once usage is taken out of it, so 'most' does. */
static wide_t
room_with_grants(struct tally_view view, const struct flavor_quota *fq)
{
    tally_attribute(view);
    wide_t granted = 0, most = unheld(view, fq->root);
    VEC_FOR_EACH (item, &view_period(view)->kept) {
        const struct kept *kept = *item;
        const struct flavor_quota *target = quota_at(fq, kept->scope.node);
        if (target && kept->named.n && scope_covers(&kept->scope, fq)) {
            wide_t surplus = tally_surplus(view, target), left = unheld(view, target);
            most = MIN(most, left + surplus);
            left = MAX(left + MIN(surplus, 0), 0);
            granted += kept_is_for(kept, fq) ? MIN(kept->unused, left) : 0;
        }
    }
    apply_borrowed(view, fq, -1);
    wide_t ordinary = ledger_available(fq, (enum ledger) view.tally);
    apply_borrowed(view, fq, 1);
    return MIN(MAX(ordinary, granted), most);
}

wide_t
room_in_quota(const struct flavor_quota *fq, enum ledger ledger)
{
    const struct queue *queue = node_queue(fq->node);
    wide_t room = ledger_available(fq, ledger);
    if (!fq->reserved || !queue_sees_grants(queue)) {
        return room;
    }
    wide_t with_grants =
        room_with_grants((struct tally_view){queue->limits.calendar, 0, (enum tally) ledger}, fq);
    return MAX(room, with_grants);
}

/* A workload's charges in several flavors share a reserved amount that has no flavor. */
static wide_t
room_in_quota_beside(const charge_vec *earlier, const struct flavor_quota *fq, enum ledger ledger)
{
    const struct queue *queue = node_queue(fq->node);
    if (!fq->reserved || !queue_sees_grants(queue)) {
        return ledger_available(fq, ledger);
    }
    struct tally_view view = {queue->limits.calendar, 0, (enum tally) ledger};
    const charge_vec *others = in_other_flavors(view.calendar, earlier, fq);
    tally_add(view, others, 1);
    wide_t room = room_in_quota(fq, ledger);
    tally_add(view, others, -1);
    return room;
}

wide_t
room_for_pair(struct applicant applicant, const charge_vec *earlier, struct flavor_quota *fq,
              int64_t amount, enum ledger ledger)
{
    wide_t room = room_in_quota_beside(earlier, fq, ledger);
    wide_t over =
        amount && widen(amount) <= room
            ? room_find_pair_overrun(applicant, earlier, fq, amount, (enum tally) ledger).amount
            : 0;
    return over ? widen(amount) - over : room;
}

bool
room_for_charges(struct applicant applicant, const charge_vec *charges, enum ledger ledger)
{
    for (size_t i = 0; i < charges->n; i++) {
        const struct charge *charge = &charges->items[i];
        const charge_vec earlier = {charges->items, i, 0};
        if (charge->amount &&
            widen(charge->amount) > room_in_quota_beside(&earlier, charge->fq, ledger)) {
            return false;
        }
    }
    return !room_find_overrun(applicant, charges, (enum tally) ledger, OVERRUN_ANY).amount;
}

bool
entry_charges_fit(const struct sched *sched, const struct sched_entry *entry,
                  const charge_vec *charges, enum ledger ledger)
{
    return entry_queue(entry)->limits.calendar
               ? room_for_charges(applicant_of(entry, sched->now), charges, ledger)
               : charges_fit(charges, ledger);
}

void
entry_charges_plan(const struct sched *sched, const struct sched_entry *entry,
                   const charge_vec *charges, int sign)
{
    struct calendar *calendar = entry_queue(entry)->limits.calendar;
    charges_apply(charges, LEDGER_PLANNED, sign);
    if (calendar) {
        tally_add_until(calendar, TALLY_PLANNED, charges, applicant_of(entry, sched->now).end,
                        sign);
    }
}

wide_t
room_granted(const struct flavor_quota *fq)
{
    const struct queue *queue = node_queue(fq->node);
    return fq->reserved && queue_sees_grants(queue)
               ? period_grant(queue->limits.calendar->periods.items, fq)
               : 0;
}

bool
allocation_is_covered(const struct allocation *allocation)
{
    if (!queue_sees_grants(allocation->queue)) {
        return false;
    }
    struct tally_view view = {allocation->queue->limits.calendar, 0, TALLY_PLANNED};
    tally_attribute(view);
    VEC_FOR_EACH (charge, &allocation->charges) {
        const struct flavor_quota *fq = charge->fq;
        if (fq->reserved &&
            view_usage(view, fq)->sum - widen(charge->amount) < fq->reserved->covered) {
            return true;
        }
    }
    return false;
}

/* Whether a named queue holds the pair 'root' for a workload that got it during the window. */
static bool
is_drawn_on(const struct sched *sched, const struct reservation *reservation,
            const struct flavor_quota *root)
{
    const struct quota_node *target = target_node(sched, &reservation->policy.target);
    if (reservation->policy.meta.error ||
        (reservation->flavor && root->flavor != reservation->flavor) ||
        (reservation->resources.n &&
         !VEC_FIND(&reservation->resources, resource, root->resource))) {
        return false;
    }
    VEC_FOR_EACH (name, &reservation->queues) {
        const struct queue *queue = queue_under(sched, target, *name);
        for (size_t i = 0; queue && i < queue->allocations.n; i++) {
            const struct allocation *allocation = queue->allocations.items[i];
            /* A stored time has whole seconds. */
            bool during = allocation->reserved_at > reservation->start - USEC_SECOND &&
                          allocation->reserved_at < reservation->end + USEC_SECOND;
            VEC_FOR_EACH (charge, &allocation->charges) {
                if (during && charge->fq->root == root) {
                    return true;
                }
            }
        }
    }
    return false;
}

/* All nominal quota of a pair at and under its node, less what is held of it. */
static wide_t
count_unheld(const struct flavor_quota *fq)
{
    wide_t unheld = fq->quota - (fq->node->is_queue ? fq->used[LEDGER_HELD] : 0);
    VEC_FOR_EACH (child, &fq->node->children) {
        const struct flavor_quota *below = node_find_quota(*child, fq->flavor, fq->resource);
        unheld += below ? count_unheld(below) - (below->quota - below->guaranteed) : 0;
    }
    return unheld;
}

bool
room_is_excused(const struct sched *sched, const struct flavor_quota *fq)
{
    TABLE_FOR_EACH (const struct reservation, reservation,
                    &sched->limits.policies[POLICY_RESERVATION]) {
        if (is_drawn_on(sched, reservation, fq->root)) {
            return count_unheld(fq->root) >= 0;
        }
    }
    return false;
}
