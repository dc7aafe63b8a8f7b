/* What a Reservation does at present, for its status and the views. */
#include "usher/sched/reservations.h"

#include "sched/limits/limit_table.h"
#include "sched/objects.h"
#include "sched/preempt/in_the_way.h"
#include "sched/quota/quota_request.h"
#include "sched/reservations/reservation_limit.h"

/* The calendar in which the Reservation of that name is in force, or NULL. */
static struct calendar *
find_calendar(struct sched *sched, atom_t name, const struct reservation **reservation)
{
    sched_refresh(sched);
    const struct policy *policy = sched_policy(sched, POLICY_RESERVATION, name);
    *reservation = (const struct reservation *) policy;
    VEC_FOR_EACH (calendar, &sched->limits.reservations.calendars) {
        if (VEC_CONTAINS(&(*calendar)->reservations, policy)) {
            return *calendar;
        }
    }
    return NULL;
}

static struct buf *
add_warning(struct reservation_status *status)
{
    buf_separate(&status->warning, "; ");
    return &status->warning;
}

static void
check_amount(const struct kept *kept, struct reservation_status *status)
{
    const struct reservation *reservation = kept->reservation;
    atom_t resource = kept->scope.resource, flavor = reservation->flavor;
    const struct amount *asked = VEC_FIND(&reservation->resources, resource, resource);
    if (asked && widen(asked->value) > kept->amount) {
        buf_printf(add_warning(status),
                   "spec.resources: %s %s has only %s of %s%s%s, so that is reserved and not %s",
                   target_kind_names[reservation->policy.target.kind],
                   reservation->policy.target.name,
                   amount_format(resource, narrow(kept->amount)).text, resource,
                   flavor ? " in flavor " : "", str_or(flavor, ""),
                   amount_format(resource, asked->value).text);
    } else if (asked && reservation->queues.n && !kept->named.n) {
        buf_printf(add_warning(status), "spec.for: no queue lists %s%s%s, so none can use it",
                   resource, flavor ? " in flavor " : "", str_or(flavor, ""));
    }
}

static void
check_queues(const struct sched *sched, const struct reservation *reservation,
             struct reservation_status *status)
{
    const struct quota_node *target = target_node(sched, &reservation->policy.target);
    VEC_FOR_EACH (name, &reservation->queues) {
        if (!queue_under(sched, target, *name)) {
            describe_stray_queue(sched, reservation, *name, add_warning(status));
        }
    }
    if (!status->amounts.n) {
        buf_printf(add_warning(status), "%s %s has no quota%s%s, so nothing is reserved",
                   target_kind_names[reservation->policy.target.kind], target->name,
                   reservation->flavor ? " in flavor " : "", str_or(reservation->flavor, ""));
    }
}

/* Warns of the first later or present period in which more is reserved than there is. */
static void
check_overlaps(struct calendar *calendar, const struct reservation *reservation,
               struct reservation_status *status)
{
    for (struct tally_view view = {calendar, 0, TALLY_ALONE}; view.period < calendar->periods.n;
         view.period++) {
        VEC_FOR_EACH (bound, &view_period(view)->bounds) {
            const struct reservation *other = NULL;
            bool is_member = false;
            VEC_FOR_EACH (kept, &bound->members) {
                is_member |= (*kept)->reservation == reservation;
                other = (*kept)->reservation == reservation ? other : (*kept)->reservation;
            }
            wide_t excess = is_member && other ? tally_excess(view, bound, 0) : 0;
            if (excess > 0) {
                atom_t resource = bound->scope->resource;
                buf_printf(
                    add_warning(status),
                    "it overlaps Reservation %s, and %s more of %s is reserved than there is",
                    other->policy.meta.name, amount_format(resource, narrow(excess)).text,
                    resource);
                return;
            }
        }
    }
}

void
sched_reservation_status(struct sched *sched, atom_t name, struct reservation_status *status)
{
    const struct reservation *reservation;
    struct calendar *calendar = find_calendar(sched, name, &reservation);
    if (!calendar) {
        return;
    }
    struct tally_view view = {calendar, calendar_first_period(calendar, reservation), TALLY_HELD};
    tally_attribute(view);
    VEC_FOR_EACH (item, &calendar->kept) {
        const struct kept *kept = *item;
        if (kept->reservation == reservation) {
            VEC_PUSH(&status->amounts,
                     (struct reserved_amount){
                         kept->scope.resource, narrow(kept->scope.total), narrow(kept->amount),
                         narrow(kept->amount - kept->unused), narrow(tally_others(view, kept))});
            check_amount(kept, status);
        }
    }
    check_queues(sched, reservation, status);
    check_overlaps(calendar, reservation, status);

    allocation_vec in_the_way = {0};
    in_the_way_find(calendar, reservation, &in_the_way);
    VEC_FOR_EACH (allocation, &in_the_way) {
        VEC_PUSH(&status->in_the_way, (*allocation)->entry->owner);
    }
    VEC_DESTROY(&in_the_way);
}

void
reservation_status_destroy(struct reservation_status *status)
{
    VEC_DESTROY(&status->amounts);
    VEC_DESTROY(&status->in_the_way);
    buf_destroy(&status->warning);
}

static bool
is_held_back(struct sched *sched, const struct shape *shape, atom_t name)
{
    struct wait_reason reason = {0};
    bool held_back = shape->state == SHAPE_READY && !shape->request->inadmissible &&
                     limits_refuse(sched, shape_front(shape), &reason) &&
                     reason_reservation(&reason) == name;
    wait_reason_destroy(&reason);
    return held_back;
}

void
sched_reservation_held_back(struct sched *sched, atom_t name, sched_owner_vec *owners)
{
    const struct reservation *reservation;
    const struct calendar *calendar = find_calendar(sched, name, &reservation);
    for (size_t i = 0; calendar && i < calendar->queues.n; i++) {
        VEC_FOR_EACH (shape, &calendar->queues.items[i]->pending.shapes) {
            size_t n = is_held_back(sched, *shape, name) ? (*shape)->entries.n : 0;
            for (size_t j = 0; j < n; j++) {
                VEC_PUSH(owners, ((const struct sched_entry *) (*shape)->entries.items[j])->owner);
            }
        }
    }
}
