#include "reservation_limit.h"

#include "sched/limits/limit_table.h"
#include "sched/quota/quota_request.h"

static bool
is_concerned(const struct calendar *calendar, const struct queue *queue,
             const struct demand *demand)
{
    VEC_FOR_EACH (resource, &calendar->resources) {
        for (size_t i = 0; demand && i < demand->n; i++) {
            if (pod_demand_amount(&demand->items[i], *resource) > 0) {
                return true;
            }
        }
    }
    RESERVATIONS_FOR_EACH (reservation, calendar) {
        if (reservation_shuts_out(reservation, queue)) {
            return true;
        }
    }
    return false;
}

/* Workloads that reach the same periods until the keys are next read share a key.  Only a time
 * limit that comes to reach another before then is a key by itself. */
static uint64_t
key(const struct sched *sched UNUSED, const struct queue *queue, const struct sched_entry *entry)
{
    const struct calendar *calendar = queue->limits.calendar;
    if (!calendar || !queue->spec || !is_concerned(calendar, queue, entry->workload.demand)) {
        return 0;
    }
    usec_t limit = queue_known_time_limit(queue, &entry->workload);
    size_t reach = calendar_reach(calendar, limit ? calendar->built_at + limit : USEC_NEVER);
    bool is_steady = reach == calendar->periods.n ||
                     reach == calendar_reach(calendar, calendar->keys_until + limit);
    return 1 + (is_steady ? reach : calendar->periods.n + (uint64_t) limit);
}

static void
add_window(const struct sched *sched, const struct reservation *reservation,
           const char *description, atom_t resource, struct wait_reason *reason)
{
    bool ahead = sched->now < reservation->start;
    WAIT_ADD(reason, ahead ? WAIT_RESERVATION_AHEAD : WAIT_RESERVATION_BEGUN, resource,
             .names = {reservation->policy.meta.name, description},
             .amounts = {ahead ? reservation->start : reservation->end, reservation->end});
}

/* With admission checks a workload's end is unknown, so no time limit helps. */
static void
add_time_limit(const struct sched_entry *entry, size_t period, struct wait_reason *reason)
{
    const struct queue *queue = entry_queue(entry);
    usec_t start = queue->limits.calendar->periods.items[period].start;
    if (start && !queue->spec->checks.n) {
        WAIT_ADD(reason, WAIT_RESERVATION_TIME_LIMIT, .amounts = {start});
    }
}

void
overrun_describe(const struct sched *sched, const struct sched_entry *entry, struct overrun overrun,
                 struct wait_reason *reason)
{
    if (!reason || !overrun.amount) {
        return;
    }
    const struct kept *kept = overrun.kept;
    add_window(sched, kept->reservation, kept->description, kept->scope.resource, reason);
    if (kept->reservation->resources.n) {
        WAIT_ADD(reason, WAIT_RESERVATION_SHORT, kept->scope.resource,
                 .amounts = {narrow(overrun.amount)});
    }
    add_time_limit(entry, overrun.period, reason);
}

/* Whether only a Reservation that has yet to begin lets the queue hold so much. */
static bool
awaits_grant(const struct calendar *calendar, const struct charge *charge,
             struct wait_reason *reason)
{
    wide_t amount = widen(charge->amount);
    if (amount <= charge->fq->own_capacity) {
        return false;
    }
    VEC_FOR_EACH (period, &calendar->periods) {
        if (amount > period_grant(period, charge->fq)) {
            continue;
        }
        VEC_FOR_EACH (kept, &period->kept) {
            const struct reservation *reservation = (*kept)->reservation;
            if (reservation->start == period->start && kept_is_for(*kept, charge->fq)) {
                WAIT_ADD(reason, WAIT_RESERVATION_AWAITED, charge->fq->resource,
                         .names = {reservation->policy.meta.name}, .amounts = {period->start});
                return true;
            }
        }
        break;
    }
    return false;
}

static bool
has_quota(const struct flavor_quota *fq, int64_t amount)
{
    return widen(amount) <= room_in_quota(fq, LEDGER_PLANNED);
}

/* 'charges' are of one reserved resource.  With 'has_choice' they could be of other flavors. */
static bool
allow_charges(const struct sched *sched, const struct sched_entry *entry, const charge_vec *charges,
              bool has_choice, struct wait_reason *reason)
{
    struct applicant applicant = applicant_of(entry, sched->now);
    bool is_free = true, borrows = false;
    VEC_FOR_EACH (charge, charges) {
        const struct flavor_quota *fq = charge->fq;
        if (!has_choice && awaits_grant(applicant.queue->limits.calendar, charge, reason)) {
            return false;
        }
        is_free &= has_quota(fq, charge->amount);
        borrows |= fq->used[LEDGER_PLANNED] + widen(charge->amount) > fq->quota;
    }
    enum overrun_filter filter = has_choice ? OVERRUN_ANY_FLAVOR
                                 : borrows  ? OVERRUN_ANY
                                            : OVERRUN_UNLENT;
    struct overrun overrun =
        room_find_overrun(applicant, charges, is_free ? TALLY_PLANNED : TALLY_ALONE, filter);
    overrun_describe(sched, entry, overrun, reason);
    return !overrun.amount;
}

static bool
allows_pair(struct sched *sched, const struct sched_entry *entry, struct flavor_quota *fq,
            int64_t amount, struct wait_reason *reason)
{
    struct charge charge = {fq, amount, false};
    return !fq->reserved ||
           allow_charges(sched, entry, &(charge_vec){&charge, 1, 0}, false, reason);
}

/* The pair that a need would take an item from: the first with room, or else the first of all. */
static struct flavor_quota *
likely_pair(const struct need *need, const struct need_item *item, int64_t amount)
{
    for (uint64_t left = need->eligible; left; left &= left - 1) {
        struct flavor_quota *fq = need_quota(need, (size_t) __builtin_ctzll(left), item);
        if (has_quota(fq, amount)) {
            return fq;
        }
    }
    return need_quota(need, (size_t) __builtin_ctzll(need->eligible), item);
}

/* Several pod sets may each leave enough of a resource, and not do so together. */
static bool
allow_together(const struct sched *sched, const struct sched_entry *entry, atom_t resource,
               struct wait_reason *reason)
{
    const struct quota_request *request = entry->shape->request;
    charge_vec charges = {0};
    size_t n_needs = 0;
    bool has_choice = false;
    VEC_FOR_EACH (need, &request->needs) {
        for (size_t i = 0; need->eligible && i < need->n_items; i++) {
            const struct need_item *item = &request->items.items[need->first_item + i];
            int64_t amount = need_amount(item, request_smallest_count(request));
            if (amount && need->group->resources.items[item->index] == resource) {
                charges_add(&charges, likely_pair(need, item, amount), amount, false);
                has_choice |= need_has_choice(need);
                n_needs++;
            }
        }
    }
    bool can_ever_fit = true;
    VEC_FOR_EACH (charge, &charges) {
        can_ever_fit &= has_choice || widen(charge->amount) <= charge->fq->capacity;
    }
    bool allowed =
        n_needs < 2 || !can_ever_fit || allow_charges(sched, entry, &charges, has_choice, reason);
    VEC_DESTROY(&charges);
    return allowed;
}

static bool
asks_for_nothing(const struct quota_request *request)
{
    VEC_FOR_EACH (item, &request->items) {
        if (need_amount(item, request_smallest_count(request))) {
            return false;
        }
    }
    return true;
}

/* For a workload that no pair could be refused to. */
static bool
is_shut_out(const struct sched *sched, const struct sched_entry *entry, size_t reach,
            struct wait_reason *reason)
{
    const struct queue *queue = entry_queue(entry);
    for (size_t i = 0; i < reach; i++) {
        VEC_FOR_EACH (kept, &queue->limits.calendar->periods.items[i].kept) {
            if (reservation_shuts_out((*kept)->reservation, queue)) {
                overrun_describe(sched, entry, (struct overrun){1, *kept, i, (*kept)->scope.node},
                                 reason);
                return true;
            }
        }
    }
    return false;
}

static bool
check(struct sched *sched, const struct sched_entry *entry, struct wait_reason *reason)
{
    const struct quota_request *request = entry->shape->request;
    struct applicant applicant = applicant_of(entry, sched->now);
    const struct calendar *calendar = applicant.queue->limits.calendar;
    size_t reach = calendar_reach(calendar, applicant.end);
    if (reach < calendar->periods.n) {
        /* From then on the time limit reaches another period, which may unblock a queue. */
        usec_t *retry_at = &sched->limits.reservations.retry_at;
        usec_t time = sched->now + (calendar->periods.items[reach].start - applicant.end) + 1;
        *retry_at = time < calendar->keys_until ? MIN(*retry_at, time) : *retry_at;
    }
    for (size_t i = 0; request->needs.n > 1 && i < calendar->resources.n; i++) {
        if (!allow_together(sched, entry, calendar->resources.items[i], reason)) {
            return false;
        }
    }
    return !asks_for_nothing(request) || !is_shut_out(sched, entry, reach, reason);
}

static void
count(struct sched *sched UNUSED, const struct allocation *allocation, int sign)
{
    struct calendar *calendar = allocation->queue->limits.calendar;
    if (calendar) {
        tally_count(allocation, sign);
        calendar->unreported = calendar->unenforced = true;
    }
}

/* A workload that reaches no period has nothing to do with the Reservations. */
static bool
is_steady(const struct sched *sched UNUSED, const struct sched_entry *entry)
{
    const struct calendar *calendar = entry_queue(entry)->limits.calendar;
    return calendar && calendar->keys_until != USEC_NEVER &&
           !calendar_reach(calendar, applicant_of(entry, calendar->keys_until).end);
}

const struct limit reservation_limit = {
    .key = key, .check = check, .allows_pair = allows_pair, .is_steady = is_steady, .count = count};

bool
reservations_keep_reason(const struct sched *sched, const struct shape *shape)
{
    const struct quota_request *request = shape->request;
    const struct queue *queue = shape_queue(shape);
    const struct calendar *calendar = queue->limits.calendar;
    if (!calendar || !calendar_reach(calendar, applicant_of(shape_front(shape), sched->now).end)) {
        return true;
    }
    VEC_FOR_EACH (need, &request->needs) {
        for (uint64_t left = need->eligible; left; left &= left - 1) {
            for (size_t i = need->first_item; i < need->first_item + need->n_items; i++) {
                const struct need_item *item = &request->items.items[i];
                const struct flavor_quota *fq =
                    need_quota(need, (size_t) __builtin_ctzll(left), item);
                int64_t amount = need_amount(item, request_smallest_count(request));
                /* A pair that has room may be refused after any change under the root. */
                if (amount && fq->reserved &&
                    (calendar->has_grants || request->elastic >= 0 || has_quota(fq, amount))) {
                    return false;
                }
            }
        }
    }
    return true;
}

atom_t
reason_reservation(const struct wait_reason *reason)
{
    bool names_one = reason->n && reason->items[0].cause >= WAIT_RESERVATION_AHEAD &&
                     reason->items[0].cause <= WAIT_RESERVATION_AWAITED;
    return names_one ? reason->items[0].names[0] : NULL;
}
