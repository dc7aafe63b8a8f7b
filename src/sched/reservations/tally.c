#include "tally.h"

static wide_t
spill(const struct flavor_quota *fq, wide_t pooled)
{
    return MAX(pooled - fq->guaranteed, 0);
}

void
tally_add(struct tally_view view, const charge_vec *charges, int sign)
{
    VEC_FOR_EACH (charge, charges) {
        wide_t amount = sign * widen(charge->amount), pooled = amount;
        for (const struct flavor_quota *fq = charge->fq; fq && fq->reserved; fq = fq->parent) {
            struct period_usage *usage = view_usage(view, fq);
            wide_t before = spill(fq, usage->pooled);
            usage->sum += amount;
            usage->pooled += pooled;
            pooled = spill(fq, usage->pooled) - before;
        }
    }
}

void
tally_add_until(struct calendar *calendar, enum tally tally, const charge_vec *charges, usec_t end,
                int sign)
{
    for (size_t i = calendar_reach(calendar, end); i--;) {
        tally_add((struct tally_view){calendar, i, tally}, charges, sign);
    }
}

void
tally_count(const struct allocation *allocation, int sign)
{
    struct calendar *calendar = allocation->queue->limits.calendar;
    calendar->n_chargeless += allocation_holds_nothing(allocation) ? (size_t) sign : 0;
    if (!allocation->claimed_by) {
        tally_plan(allocation, sign);
    }
    if (!allocation->is_claim) {
        tally_add_until(calendar, TALLY_HELD, &allocation->charges, allocation->ends_at, sign);
    }
    if (!allocation->is_claim && !allocation->stopping) {
        tally_add_until(calendar, TALLY_STAYING, &allocation->charges, allocation->ends_at, sign);
    }
}

static void
count_all(const struct calendar *calendar, int sign)
{
    VEC_FOR_EACH (queue, &calendar->queues) {
        VEC_FOR_EACH (allocation, &(*queue)->allocations) {
            tally_count(*allocation, sign);
        }
    }
}

size_t
tallies_recount(const struct sched *sched)
{
    size_t n = 0;
    VEC_FOR_EACH (item, &sched->limits.reservations.calendars) {
        const struct calendar *calendar = *item;
        count_all(calendar, -1);
        VEC_FOR_EACH (pair, &calendar->pairs) {
            for (size_t i = 0; i < calendar->periods.n * N_TALLIES; i++) {
                const struct period_usage *left = &(**pair)->usage[i / N_TALLIES][i % N_TALLIES];
                n += left->sum || left->pooled;
            }
        }
        count_all(calendar, 1);
    }
    return n;
}

/* With 'borrowed_only', takes only what a queue holds beyond its nominal quota. */
static void
cover(struct tally_view view, struct kept *kept, bool borrowed_only)
{
    VEC_FOR_EACH (item, &kept->named) {
        const struct flavor_quota *fq = *item;
        wide_t held = view_usage(view, fq)->sum - (borrowed_only ? fq->quota : 0);
        wide_t part = MIN(MAX(held - fq->reserved->covered, 0), kept->unused);
        fq->reserved->covered += part;
        kept->unused -= part;
    }
}

void
tally_attribute(struct tally_view view)
{
    VEC_FOR_EACH (fq, &view.calendar->named) {
        (*fq)->reserved->covered = 0;
    }
    VEC_FOR_EACH (kept, &view_period(view)->kept) {
        (*kept)->unused = (*kept)->amount;
        cover(view, *kept, true);
        cover(view, *kept, false);
    }
}

wide_t
tally_surplus(struct tally_view view, const struct flavor_quota *fq)
{
    wide_t surplus = fq->maximum - fq->quota, below = 0;
    wide_t lendable = spill(fq, fq->quota);
    wide_t rise = lendable - spill(fq, view_usage(view, fq)->pooled);
    while ((fq = fq->parent)) {
        wide_t pooled = view_usage(view, fq)->pooled, used = pooled + rise;
        surplus = MIN(surplus, below + fq->maximum - used);
        below += MAX(fq->guaranteed - used, 0);
        rise = spill(fq, used) - spill(fq, pooled);
    }
    return MAX(surplus, -lendable);
}

static wide_t
sum_pairs(struct tally_view view, const quota_vec *pairs)
{
    wide_t sum = 0;
    VEC_FOR_EACH (fq, pairs) {
        sum += view_usage(view, *fq)->sum;
    }
    return sum;
}

wide_t
tally_others(struct tally_view view, const struct kept *kept)
{
    return sum_pairs(view, &kept->scope.pairs) - sum_pairs(view, &kept->named);
}

wide_t
tally_excess(struct tally_view view, const struct bound *bound, unsigned parts)
{
    const struct scope *scope = bound->scope;
    wide_t excess = -scope->total;
    for (size_t i = 0; parts & EXCESS_LENT && scope->node->parent && i < scope->pairs.n; i++) {
        wide_t surplus = tally_surplus(view, scope->pairs.items[i]);
        excess += MAX(-surplus, 0);
    }
    if (bound->members.n == 1) {
        return excess + tally_others(view, bound->members.items[0]) +
               bound->members.items[0]->amount;
    }
    tally_attribute(view);
    VEC_FOR_EACH (kept, &bound->members) {
        excess +=
            (*kept)->reservation->evict || !(parts & EXCESS_ONLY_EVICTING) ? (*kept)->unused : 0;
    }
    return excess + sum_pairs(view, &scope->pairs);
}
