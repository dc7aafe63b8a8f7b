#include "backfill.h"

#include "decide.h"
#include "sched/assign/nomination.h"
#include "sched/queue/allocation.h"
#include "sched/queue/pending_queue.h"
#include "sched/reservations/room.h"

/* Backfill considers at most this many workloads of each shape, from the top of its heap. */
#define DEPTH 1000

static usec_t
end_of(const struct allocation *allocation, usec_t now)
{
    if (allocation->evicted && !allocation->stuck) {
        return now;
    }
    return allocation->is_claim || allocation->stuck ? USEC_NEVER : MAX(allocation->ends_at, now);
}

/* Among allocations without a time limit the oldest comes first, so that a newly admitted workload
 * never joins those for which the head waits. */
static int
compare_endings(const void *a_, const void *b_)
{
    const struct expected_end *a = a_, *b = b_;
    if (a->time != b->time) {
        return COMPARE(a->time, b->time);
    }
    return a->allocation->reserved_at != b->allocation->reserved_at
               ? COMPARE(a->allocation->reserved_at, b->allocation->reserved_at)
               : entries_compare_age(a->allocation->entry, b->allocation->entry);
}

static void
list_endings(struct backfill_reservation *reservation)
{
    VEC_FOR_EACH (queue, &reservation->queue->node.tree->queues) {
        VEC_FOR_EACH (allocation, &(*queue)->allocations) {
            if (!(*allocation)->claimed_by) {
                VEC_PUSH(&reservation->endings,
                         (struct expected_end){*allocation,
                                               end_of(*allocation, reservation->sched->now)});
            }
        }
    }
    VEC_SORT(&reservation->endings, compare_endings);
    reservation->sched->work += 2 * reservation->endings.n;
}

/* Lifts the first 'n' of 'endings', as if they had ended, and restores the others. */
static void
assume_ended(struct backfill_reservation *reservation, size_t n)
{
    while (reservation->n_lifted < n) {
        allocation_lift(reservation->sched,
                        reservation->endings.items[reservation->n_lifted++].allocation);
    }
    while (reservation->n_lifted > n) {
        allocation_restore(reservation->sched,
                           reservation->endings.items[--reservation->n_lifted].allocation);
    }
}

static bool
head_fits_after(struct backfill_reservation *reservation, size_t n_ended,
                struct nomination *nomination)
{
    struct nomination_options options = {reservation->sched->now, .no_preemption = true,
                                         .smallest = true};
    assume_ended(reservation, n_ended);
    nomination_make(reservation->sched, reservation->head.entry, &options, nomination);
    return nomination->outcome > OUTCOME_BLOCKED;
}

static void
find_time(struct backfill_reservation *reservation)
{
    const struct expected_end *endings = reservation->endings.items;
    size_t low = 0, high = reservation->endings.n;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (head_fits_after(reservation, middle, &reservation->head)) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    reservation->time = low ? endings[low - 1].time : reservation->sched->now;
    while (reservation->time != USEC_NEVER && low < reservation->endings.n &&
           endings[low].time <= reservation->time) {
        low++;
    }
    reservation->n_ended = low;
}

bool
backfill_reserve(struct sched *sched, struct sched_entry *entry,
                 struct backfill_reservation *reservation)
{
    *reservation = (struct backfill_reservation){sched, entry_queue(entry), .head.entry = entry};
    list_endings(reservation);
    bool possible = head_fits_after(reservation, reservation->endings.n, &reservation->head);
    if (possible) {
        find_time(reservation);
        if (head_fits_after(reservation, reservation->n_ended, &reservation->head)) {
            reservation->room = nomination_admission(sched, &reservation->head, false);
        }
    }
    assume_ended(reservation, 0);
    return possible;
}

void
backfill_reservation_destroy(struct backfill_reservation *reservation)
{
    VEC_DESTROY(&reservation->endings);
    nomination_destroy(&reservation->head);
    nomination_destroy(&reservation->other);
    rc_unref(reservation->room);
}

static struct topo_charge *
occupy(struct sched *sched, const struct nomination *nomination, const struct admission *admission)
{
    entry_charges_plan(sched, nomination->entry, &nomination->charges, 1);
    return topo_add_charge(sched->topo, admission, nomination->entry->workload.demand);
}

static void
vacate(struct sched *sched, const struct nomination *nomination, struct topo_charge *node_charge)
{
    entry_charges_plan(sched, nomination->entry, &nomination->charges, -1);
    topo_lift(sched->topo, node_charge);
    topo_remove_charge(sched->topo, node_charge);
}

/* Returns a new reference to what 'entry' could get now without preempting, or NULL. */
static const struct admission *
fit_now(struct backfill_reservation *reservation, struct sched_entry *entry)
{
    struct sched *sched = reservation->sched;
    struct nomination_options options = {sched->now,
                                         .no_preemption = entry->shape->request->elastic < 0};
    nomination_make(sched, entry, &options, &reservation->other);
    return reservation->other.outcome == OUTCOME_FITS
               ? admission_if_fits(sched, &reservation->other)
               : NULL;
}

/* Whether the head still fits at its reserved time if 'admission', from fit_now(), runs past it. */
static bool
leaves_room(struct backfill_reservation *reservation, const struct admission *admission)
{
    struct topo_charge *node_charge = occupy(reservation->sched, &reservation->other, admission);
    bool fits =
        head_fits_after(reservation, reservation->n_ended, &reservation->sched->scratch.trial);
    assume_ended(reservation, 0);
    vacate(reservation->sched, &reservation->other, node_charge);
    return fits;
}

/* Like fit_now(), but with the head's reserved room taken, so that 'entry' avoids that room. */
static const struct admission *
fit_beside_head(struct backfill_reservation *reservation, struct sched_entry *entry)
{
    if (!reservation->room) {
        return NULL;
    }
    struct topo_charge *node_charge =
        occupy(reservation->sched, &reservation->head, reservation->room);
    const struct admission *admission = fit_now(reservation, entry);
    vacate(reservation->sched, &reservation->head, node_charge);
    return admission;
}

static usec_t
limit_of(const struct sched_entry *entry)
{
    usec_t limit = cluster_queue_time_limit(entry_queue(entry)->spec, entry->workload.time_limit);
    return limit ? limit : USEC_NEVER;
}

/* A time limit counts from when the admission checks pass, so with checks the end is unknown. */
static bool
ends_in_time(const struct backfill_reservation *reservation, const struct sched_entry *entry)
{
    return !reservation->queue->spec->checks.n &&
           limit_of(entry) <= reservation->time - reservation->sched->now;
}

/* Takes 'admission', from fit_now(), and returns one that cannot delay the head, or NULL.  A head
 * whose reservation has no time could start at any moment, so its room must stay free. */
static const struct admission *
avoid_delaying_head(struct backfill_reservation *reservation, struct sched_entry *entry,
                    const struct admission *admission)
{
    if (reservation->time != USEC_NEVER &&
        (ends_in_time(reservation, entry) || leaves_room(reservation, admission))) {
        return admission;
    }
    rc_unref(admission);
    return fit_beside_head(reservation, entry);
}

/* At equal standing the shorter workload goes first, since it frees quota sooner. */
static bool
passes_before(const struct keyed_entry *a, const struct keyed_entry *b)
{
    int order = order_keys_compare_standing(&a->key, &b->key);
    if (!order && !a->key.pinned) {
        order = COMPARE(limit_of(a->entry), limit_of(b->entry));
    }
    return order ? order < 0 : keyed_entry_before(a, b);
}

/* The first of a shape's workloads, or of those that end in time.  Its 'entry' may be NULL. */
static struct keyed_entry
first_to_pass(const struct backfill_reservation *reservation, const struct shape *shape,
              bool in_time)
{
    struct keyed_entry first = {0};
    for (size_t i = 0; i < MIN(shape->entries.n, DEPTH); i++) {
        struct sched_entry *entry = shape->entries.items[i];
        if (entry != reservation->head.entry && (!in_time || ends_in_time(reservation, entry))) {
            struct keyed_entry keyed = keyed_entry_at(entry, reservation->sched->order.now);
            first = !first.entry || passes_before(&keyed, &first) ? keyed : first;
        }
    }
    reservation->sched->work += MIN(shape->entries.n, DEPTH) / 4;
    return first;
}

/* The workload that is to pass the head. */
struct choice {
    struct keyed_entry keyed;
    const struct admission *admission; /* Owns a reference.  NULL while there is none. */
};

static bool
choose_if_it_passes(struct backfill_reservation *reservation, const struct keyed_entry *keyed,
                    struct choice *choice)
{
    const struct admission *admission = fit_now(reservation, keyed->entry);
    if (admission && (admission = avoid_delaying_head(reservation, keyed->entry, admission))) {
        RC_MOVE(choice->admission, admission);
        choice->keyed = *keyed;
    }
    return admission;
}

static void
consider_shape(struct backfill_reservation *reservation, const struct shape *shape,
               struct choice *choice)
{
    struct keyed_entry first = first_to_pass(reservation, shape, false);
    if (!first.entry || (choice->admission && !passes_before(&first, &choice->keyed)) ||
        choose_if_it_passes(reservation, &first, choice)) {
        return;
    }
    /* With aging, the first need not be the shortest. */
    if (reservation->queue->order.n_aging && !ends_in_time(reservation, first.entry)) {
        first = first_to_pass(reservation, shape, true);
        if (first.entry && (!choice->admission || passes_before(&first, &choice->keyed))) {
            choose_if_it_passes(reservation, &first, choice);
        }
    }
}

static bool
may_pass(const struct shape *shape)
{
    return shape->state == SHAPE_READY && !shape->request->inadmissible;
}

/* Gives the chosen workload's turn to one that its user has placed before it, if that can pass. */
static void
prefer_placed(struct backfill_reservation *reservation, struct choice *choice)
{
    const struct queue *queue = reservation->queue;
    const struct sched_entry *chosen = choice->keyed.entry;
    for (size_t i = queue->pending.shapes.n; queue->pending.shapes.items[--i] != chosen->shape;) {
        const struct shape *shape = queue->pending.shapes.items[i];
        struct keyed_entry front = {shape->order.key, shape_front(shape)};
        if (front.entry->workload.place && front.entry->workload.user == chosen->workload.user &&
            shape->priority == chosen->shape->priority && may_pass(shape) &&
            front.entry != reservation->head.entry &&
            choose_if_it_passes(reservation, &front, choice)) {
            return;
        }
    }
}

bool
backfill_admit(struct backfill_reservation *reservation)
{
    struct choice choice = {0};
    struct queue *queue = reservation->queue;
    pending_queue_sort(reservation->sched, queue);
    for (size_t i = queue->pending.shapes.n; i--;) {
        if (may_pass(queue->pending.shapes.items[i])) {
            consider_shape(reservation, queue->pending.shapes.items[i], &choice);
        }
    }
    if (choice.admission) {
        prefer_placed(reservation, &choice);
        admit(reservation->sched, choice.keyed.entry, choice.admission);
    }
    return choice.admission != NULL;
}
