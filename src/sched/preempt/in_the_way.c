#include "in_the_way.h"

#include "sched/queue/allocation.h"
#include "sched/reservations/tally.h"

struct candidate {
    struct allocation *allocation;
    bool is_named; /* By another Reservation of the same period. */
};

typedef VEC(struct candidate) candidate_vec;

/* The sum of how far the bounds are passed that 'reservation' is part of. */
static wide_t
sum_excess(struct tally_view view, const struct reservation *reservation, unsigned parts)
{
    wide_t total = 0;
    VEC_FOR_EACH (bound, &view_period(view)->bounds) {
        VEC_FOR_EACH (kept, &bound->members) {
            wide_t excess =
                (*kept)->reservation == reservation ? tally_excess(view, bound, parts) : 0;
            total += MAX(excess, 0);
        }
    }
    return total;
}

static wide_t
total_excess(struct tally_view view, const struct reservation *reservation)
{
    return sum_excess(view, reservation,
                      EXCESS_LENT | (reservation->evict ? EXCESS_ONLY_EVICTING : 0));
}

static bool
is_named(const struct period *period, const struct queue *queue)
{
    VEC_FOR_EACH (kept, &period->kept) {
        if (VEC_CONTAINS(&(*kept)->reservation->queues, queue->node.name)) {
            return true;
        }
    }
    return false;
}

static int
compare_candidates(const void *a_, const void *b_)
{
    const struct candidate *a = a_, *b = b_;
    return a->is_named != b->is_named ? COMPARE(a->is_named, b->is_named)
                                      : allocations_compare(a->allocation, b->allocation);
}

/* Lists the allocations that 'view' counts, except those of the named queues.  Those that have
 * reached their time limit, and so are about to be stopped, go in 'overdue'. */
static void
list_candidates(struct tally_view view, const struct reservation *reservation,
                candidate_vec *candidates, allocation_vec *overdue)
{
    VEC_FOR_EACH (item, &view.calendar->queues) {
        const struct queue *queue = *item;
        if (queue_is_under(queue, &reservation->policy) &&
            VEC_CONTAINS(&reservation->queues, queue->node.name)) {
            continue;
        }
        VEC_FOR_EACH (each, &queue->allocations) {
            struct allocation *allocation = *each;
            if (allocation->is_claim || allocation->stopping) {
                continue;
            }
            if (allocation->ends_at > reservation->start) {
                VEC_PUSH(candidates,
                         (struct candidate){allocation, is_named(view_period(view), queue)});
            } else if (!view_period(view)->start) {
                VEC_PUSH(overdue, allocation);
            }
        }
    }
    VEC_SORT(candidates, compare_candidates);
}

/* Outside the target, only a queue that borrows a reserved resource can have the target's quota. */
static bool
may_take(struct tally_view view, const struct reservation *reservation,
         const struct allocation *allocation)
{
    VEC_FOR_EACH (charge, &allocation->charges) {
        const struct flavor_quota *fq = charge->fq;
        VEC_FOR_EACH (kept, &view_period(view)->kept) {
            if ((*kept)->reservation == reservation && scope_covers(&(*kept)->scope, fq) &&
                (queue_is_under(allocation->queue, &reservation->policy) ||
                 view_usage(view, fq)->sum > fq->quota)) {
                return true;
            }
        }
    }
    return false;
}

static void
add_all(struct tally_view view, const allocation_vec *allocations, int sign)
{
    VEC_FOR_EACH (allocation, allocations) {
        tally_add(view, &(*allocation)->charges, sign);
    }
}

/* Takes candidates out of the view until nothing is in excess, and then puts back each that it can,
 * the last taken first.  Those in 'found' stay out. */
static void
choose(struct tally_view view, const struct reservation *reservation,
       const candidate_vec *candidates, allocation_vec *found)
{
    wide_t excess = total_excess(view, reservation);
    for (size_t i = 0; excess && i < candidates->n; i++) {
        struct allocation *allocation = candidates->items[i].allocation;
        if (may_take(view, reservation, allocation)) {
            tally_add(view, &allocation->charges, -1);
            VEC_PUSH(found, allocation);
            excess = total_excess(view, reservation);
        }
    }
    size_t first = found->n;
    for (size_t i = found->n; i--;) {
        struct allocation *allocation = found->items[i];
        wide_t without = sum_excess(view, reservation, EXCESS_LENT);
        excess = total_excess(view, reservation);
        tally_add(view, &allocation->charges, 1);

        /* Starts are judged by all Reservations, and a workload that they allow would return. */
        if (total_excess(view, reservation) > excess &&
            sum_excess(view, reservation, EXCESS_LENT) > without) {
            tally_add(view, &allocation->charges, -1);
            found->items[--first] = allocation;
        }
    }
    for (size_t i = first; i < found->n; i++) {
        found->items[i - first] = found->items[i];
    }
    found->n -= first;
}

/* Appends the workloads that hold no quota, but run where nothing may. */
static void
add_shut_out(const struct calendar *calendar, const struct reservation *reservation,
             allocation_vec *found)
{
    VEC_FOR_EACH (item, &calendar->queues) {
        const struct queue *queue = *item;
        size_t n = calendar->n_chargeless && reservation_shuts_out(reservation, queue)
                       ? queue->allocations.n
                       : 0;
        for (size_t i = 0; i < n; i++) {
            struct allocation *allocation = queue->allocations.items[i];
            if (allocation_holds_nothing(allocation) && !allocation->is_claim &&
                !allocation->stopping && allocation->ends_at > reservation->start) {
                VEC_PUSH(found, allocation);
            }
        }
    }
}

void
in_the_way_find(struct calendar *calendar, const struct reservation *reservation,
                allocation_vec *found)
{
    struct tally_view view = {calendar, calendar_first_period(calendar, reservation),
                              TALLY_STAYING};
    if (total_excess(view, reservation)) {
        candidate_vec candidates = {0};
        allocation_vec overdue = {0};
        list_candidates(view, reservation, &candidates, &overdue);
        add_all(view, &overdue, -1);
        choose(view, reservation, &candidates, found);
        add_all(view, found, 1);
        add_all(view, &overdue, 1);
        VEC_DESTROY(&candidates);
        VEC_DESTROY(&overdue);
    }
    if (calendar->n_chargeless) {
        add_shut_out(calendar, reservation, found);
    }
}

static void
evict_for(struct sched *sched, struct calendar *calendar, const struct reservation *reservation)
{
    allocation_vec victims = {0};
    in_the_way_find(calendar, reservation, &victims);
    VEC_FOR_EACH (victim, &victims) {
        (*victim)->entry->workload.evicted = true;
        allocation_update(sched, *victim);
        if (sched->listener->evict) {
            sched->listener->evict(sched->aux, (*victim)->entry->owner, reservation);
        }
    }
    VEC_DESTROY(&victims);
}

void
in_the_way_evict(struct sched *sched)
{
    VEC_FOR_EACH (item, &sched->limits.reservations.calendars) {
        struct calendar *calendar = *item;
        RESERVATIONS_FOR_EACH (reservation, calendar) {
            if (calendar->unenforced && reservation->evict && reservation->start <= sched->now) {
                evict_for(sched, calendar, reservation);
            }
        }
        calendar->unenforced = false;
    }
}
