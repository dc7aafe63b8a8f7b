#include "reservation_oracle.h"

#include <stdio.h>

/* A resource in one flavor, or in all with UNSET, at and under one member. */
struct scope {
    const struct oracle_member *node;
    int flavor, resource;
};

static usec_t
now(void)
{
    return random_tree.harness->now;
}

static const struct oracle_member *
target_of(const struct plain_reservation *reservation)
{
    return oracle_queue(&tree_oracle, atom_find(reservation->policy.target));
}

static const struct oracle_member *
root_of(const struct oracle_member *member)
{
    return member->parent ? root_of(member->parent) : member;
}

static bool
names(const struct plain_reservation *reservation, const struct oracle_member *member)
{
    return (reservation->queues & place_bit(member->name)) &&
           oracle_is_under(member, target_of(reservation));
}

static bool
is_in_force(const struct plain_reservation *reservation)
{
    bool names_any = !reservation->queues;
    for (size_t i = 0; i < tree_oracle.n; i++) {
        names_any |= names(reservation, &tree_oracle.members[i]);
    }
    return now() < reservation->end && target_of(reservation) && names_any;
}

static bool
is_open_at(const struct plain_reservation *reservation, usec_t time)
{
    return reservation->start <= time && time < reservation->end && is_in_force(reservation);
}

static bool
reserves_all(const struct plain_reservation *reservation)
{
    return reservation->resources[0] == UNSET && reservation->resources[1] == UNSET;
}

static bool
covers(int flavors, int flavor)
{
    return flavors == UNSET || flavors == flavor;
}

static struct scope
scope_of(const struct plain_reservation *reservation, int resource)
{
    return (struct scope){target_of(reservation), reservation->flavor, resource};
}

/* With 'reservation', only what the queues that it names hold. */
static int
held_in(struct scope scope, const struct usage *usage, const struct plain_reservation *reservation)
{
    int held = 0;
    for (size_t i = 0; i < tree_oracle.n; i++) {
        const struct oracle_member *member = &tree_oracle.members[i];
        if (oracle_is_under(member, scope.node) && (!reservation || names(reservation, member))) {
            for (int flavor = 0; flavor < N_FLAVORS; flavor++) {
                if (covers(scope.flavor, flavor) && (!reservation || has_flavor(member, flavor))) {
                    held += usage->of[i][flavor][scope.resource];
                }
            }
        }
    }
    return held;
}

/* 'usage', if everything at and under 'node' used just its nominal quota. */
static struct usage
with_own_quota_used(const struct usage *usage, const struct oracle_member *node)
{
    struct usage result = *usage;
    for (size_t i = 0; i < tree_oracle.n; i++) {
        if (oracle_is_under(&tree_oracle.members[i], node)) {
            PAIRS_FOR_EACH (flavor, resource) {
                result.of[i][flavor][resource] =
                    nominal_quota(&tree_oracle.members[i], flavor, resource);
            }
        }
    }
    return result;
}

static int
total_of(struct scope scope)
{
    struct usage all = with_own_quota_used(&(struct usage){0}, scope.node);
    return held_in(scope, &all, NULL);
}

static int
lent_by(struct scope scope, const struct usage *usage)
{
    struct usage full = with_own_quota_used(usage, scope.node);
    struct usage own = with_own_quota_used(&(struct usage){0}, scope.node);
    int lent = 0;
    for (int flavor = 0; scope.node->parent && flavor < N_FLAVORS; flavor++) {
        if (covers(scope.flavor, flavor)) {
            int past = -room_in(scope.node->parent, &full, flavor, scope.resource);
            int lendable = room_in(scope.node->parent, &(struct usage){0}, flavor, scope.resource) -
                           room_in(scope.node->parent, &own, flavor, scope.resource);
            lent += MIN(MAX(past, 0), lendable);
        }
    }
    return lent;
}

static int
amount_of(const struct plain_reservation *reservation, int resource)
{
    int total = total_of(scope_of(reservation, resource));
    return reserves_all(reservation) ? total : MIN(total, reservation->resources[resource]);
}

static bool
reserves(const struct plain_reservation *reservation, int resource)
{
    return reserves_all(reservation)
               ? has_flavor(target_of(reservation), MAX(reservation->flavor, 0))
               : reservation->resources[resource] != UNSET && amount_of(reservation, resource);
}

static bool
reaches(const struct sched_workload *workload, usec_t time)
{
    usec_t began = workload->admission ? workload->admitted_at : now();
    return time <= now() || !workload->time_limit || time < began + workload->time_limit;
}

/* Whose usage counts beside a job. */
enum others {
    OTHERS_NONE,
    OTHERS_STAYING, /* Those that are not evicted. */
    OTHERS_ALL,
};

/* What the jobs but 'except' hold or claim that reach 'time'. */
static struct usage
usage_at(usec_t time, const struct sched_workload *except, enum others others)
{
    struct usage usage = {0};
    VEC_FOR_EACH (job, &random_tree.harness->jobs) {
        const struct sched_workload *other = &(*job)->workload;
        if (other != except && admission_or_claim(other) && queue_of(other) &&
            others >= (other->evicted ? OTHERS_ALL : OTHERS_STAYING) && reaches(other, time)) {
            struct holding holding = holding_of(other, admission_or_claim(other));
            usage_add(&usage, &holding);
        }
    }
    return usage;
}

/* By how much the rule for one Reservation is broken. */
static int
excess_alone(const struct plain_reservation *reservation, int resource, const struct usage *usage)
{
    struct scope scope = scope_of(reservation, resource);
    return held_in(scope, usage, NULL) - held_in(scope, usage, reservation) +
           lent_by(scope, usage) + amount_of(reservation, resource) - total_of(scope);
}

/* Takes the named queues' use of a Reservation out of 'uncounted', and returns what is not in use.
 * What is beyond their nominal quota counts first. */
static int
take_use(const struct plain_reservation *reservation, int resource, struct usage *uncounted)
{
    int unused = amount_of(reservation, resource);
    for (int round = 0; round < 2; round++) {
        for (int index = 0; index < random_tree.n_queues; index++) {
            char name[16];
            snprintf(name, sizeof name, "q%d", index);
            const struct oracle_member *queue = oracle_queue(&tree_oracle, atom_find(name));
            for (int flavor = 0; queue && names(reservation, queue) && flavor < N_FLAVORS;
                 flavor++) {
                int *held = &uncounted->of[member_index(queue)][flavor][resource];
                int counts = *held - (round ? 0 : nominal_quota(queue, flavor, resource));
                if (covers(reservation->flavor, flavor) && has_flavor(queue, flavor) &&
                    counts > 0) {
                    *held -= MIN(unused, counts);
                    unused -= MIN(unused, counts);
                }
            }
        }
    }
    return unused;
}

/* Likewise the rule for those that overlap at 'time' within 'scope', which are stored in 'group'.
 */
static int
excess_together(struct scope scope, usec_t time, const struct usage *usage, unsigned *group)
{
    struct usage uncounted = *usage;
    int left = held_in(scope, usage, NULL) + lent_by(scope, usage);
    *group = 0;
    PLAIN_FOR_EACH (reservation, reservations) {
        if (!is_open_at(reservation, time) || !reserves(reservation, scope.resource)) {
            continue;
        }
        int unused = take_use(reservation, scope.resource, &uncounted);
        if (covers(scope.flavor, reservation->flavor) &&
            oracle_is_under(target_of(reservation), scope.node)) {
            left += unused;
            *group |= reservation->policy.rule;
        }
    }
    return *group & (*group - 1) ? left - total_of(scope) : 0;
}

/* The Reservations whose rule for 'resource' at 'time' is broken with 'after', and by more than
 * with 'before'.  Without 'before', all whose rule is broken. */
static unsigned
broken_at(usec_t time, int resource, const struct usage *before, const struct usage *after)
{
    unsigned broken = 0, group;
    PLAIN_FOR_EACH (reservation, reservations) {
        if (!is_open_at(reservation, time) || !reserves(reservation, resource)) {
            continue;
        }
        if (excess_alone(reservation, resource, after) >
            MAX(before ? excess_alone(reservation, resource, before) : 0, 0)) {
            broken |= reservation->policy.rule;
        }
        struct scope scopes[] = {scope_of(reservation, resource), scope_of(reservation, resource)};
        scopes[1].node = root_of(scopes[1].node);
        for (size_t i = 0; i < ARRAY_SIZE(scopes); i++) {
            int earlier = before ? excess_together(scopes[i], time, before, &group) : 0;
            broken |= excess_together(scopes[i], time, after, &group) > MAX(earlier, 0) ? group : 0;
        }
    }
    return broken;
}

static unsigned
refusing_resource(const struct holding *holding, int resource, enum others others)
{
    unsigned refusing = 0;
    PLAIN_FOR_EACH (reservation, reservations) {
        usec_t time = MAX(reservation->start, now());
        if (holding_total(holding, resource) && is_in_force(reservation) &&
            reaches(holding->workload, time)) {
            struct usage before = usage_at(time, holding->workload, others);
            struct usage after = before;
            usage_add(&after, holding);
            refusing |= broken_at(time, resource, &before, &after);
        }
    }
    return refusing;
}

unsigned
reservations_against(const struct holding *holding, bool in_doubt)
{
    unsigned refusing = 0;
    for (int resource = 0; resource < N_RESOURCES; resource++) {
        refusing |= in_doubt ? refusing_resource(holding, resource, OTHERS_ALL) |
                                   refusing_resource(holding, resource, OTHERS_NONE)
                             : refusing_resource(holding, resource, OTHERS_STAYING);
    }
    return refusing;
}

bool
reservations_keep(const struct holding *holding)
{
    const struct oracle_member *queue = queue_of(holding->workload);
    struct usage usage = usage_now();
    for (int resource = 0; resource < N_RESOURCES; resource++) {
        bool is_free = true, is_own = queue->parent;
        for (int flavor = 0; flavor < N_FLAVORS; flavor++) {
            int amount = holding->amounts[flavor][resource];
            int used = usage.of[member_index(queue)][flavor][resource];
            is_free &= !amount || amount <= room_in(queue, &usage, flavor, resource);
            is_own &= !amount || used + amount <= nominal_quota(queue, flavor, resource);
        }
        if (refusing_resource(holding, resource, OTHERS_NONE) ||
            (is_free && !is_own && refusing_resource(holding, resource, OTHERS_STAYING))) {
            return true;
        }
    }
    return false;
}

static bool
reserves_for(const struct plain_reservation *reservation, const struct oracle_member *queue,
             int flavor, int resource)
{
    return names(reservation, queue) && covers(reservation->flavor, flavor) &&
           reserves(reservation, resource);
}

unsigned
reservations_awaited(const struct holding *holding)
{
    unsigned awaited = 0;
    PLAIN_FOR_EACH (reservation, reservations) {
        PAIRS_FOR_EACH (flavor, resource) {
            if (now() < reservation->start && holding->amounts[flavor][resource] &&
                reserves_for(reservation, queue_of(holding->workload), flavor, resource)) {
                awaited |= reservation->policy.rule;
            }
        }
    }
    return awaited;
}

static bool
is_within_total(struct scope scope, const struct usage *usage)
{
    return held_in(scope, usage, NULL) + lent_by(scope, usage) <= total_of(scope);
}

/* 'after' has the job's holding in it.  What several Reservations give one queue is in doubt, up to
 * their sum. */
static bool
fits_reserved(const struct oracle_member *queue, const struct usage *after, int flavor,
              int resource, bool in_doubt)
{
    int n = 0, sum = 0;
    bool fits = false;
    PLAIN_FOR_EACH (reservation, reservations) {
        if (is_open_at(reservation, now()) && reserves_for(reservation, queue, flavor, resource)) {
            n++;
            sum += amount_of(reservation, resource);
            fits |=
                held_in(scope_of(reservation, resource), after, reservation) <=
                    amount_of(reservation, resource) &&
                is_within_total((struct scope){target_of(reservation), flavor, resource}, after);
        }
    }
    if (n > 1) {
        fits = in_doubt && (fits || after->of[member_index(queue)][flavor][resource] <= sum);
    }
    return fits && is_within_total((struct scope){root_of(queue), flavor, resource}, after);
}

/* Returns whether any Reservation names a queue for the pair. */
static bool
leave_out_reserved(struct usage *usage, const struct oracle_member *queue, int flavor, int resource)
{
    bool any = false;
    PLAIN_FOR_EACH (reservation, reservations) {
        for (size_t i = 0; is_open_at(reservation, now()) && i < tree_oracle.n; i++) {
            const struct oracle_member *other = &tree_oracle.members[i];
            int *used = &usage->of[i][flavor][resource];
            if (reserves_for(reservation, other, flavor, resource)) {
                *used = other == queue ? *used : MIN(*used, nominal_quota(other, flavor, resource));
                any = true;
            }
        }
    }
    return any;
}

bool
holding_fits(const struct holding *holding, const struct usage *usage, bool in_doubt)
{
    const struct oracle_member *queue = queue_of(holding->workload);
    struct usage after = *usage, counted = *usage;
    usage_add(&after, holding);
    PAIRS_FOR_EACH (flavor, resource) {
        int amount = holding->amounts[flavor][resource];
        if (!amount) {
            continue;
        }
        bool is_reserved = leave_out_reserved(&counted, queue, flavor, resource);
        bool fits = amount <= room_in(queue, in_doubt ? &counted : usage, flavor, resource);
        if (fits && is_reserved) {
            fits = is_within_total((struct scope){root_of(queue), flavor, resource}, &after);
        }
        if (!fits && !(is_reserved && fits_reserved(queue, &after, flavor, resource, in_doubt))) {
            return false;
        }
    }
    return true;
}

bool
reservation_is_short(const struct plain_reservation *reservation, bool alone)
{
    struct usage usage = usage_at(now(), NULL, OTHERS_STAYING);
    for (int resource = 0; is_open_at(reservation, now()) && resource < N_RESOURCES; resource++) {
        if (alone
                ? reserves(reservation, resource) && excess_alone(reservation, resource, &usage) > 0
                : broken_at(now(), resource, NULL, &usage) & reservation->policy.rule) {
            return true;
        }
    }
    return false;
}

bool
reservation_came_in_reach(const struct sched_workload *workload, usec_t since)
{
    PLAIN_FOR_EACH (reservation, reservations) {
        if (reaches(workload, reservation->start) && workload->time_limit &&
            since + workload->time_limit <= reservation->start) {
            return true;
        }
    }
    return false;
}

bool
is_held_out_of_reservation(const struct holding *holding)
{
    struct usage usage = usage_at(now(), NULL, OTHERS_ALL);
    PLAIN_FOR_EACH (reservation, reservations) {
        PAIRS_FOR_EACH (flavor, resource) {
            if (holding->amounts[flavor][resource] && is_open_at(reservation, now()) &&
                reserves_for(reservation, queue_of(holding->workload), flavor, resource) &&
                held_in(scope_of(reservation, resource), &usage, reservation) <=
                    amount_of(reservation, resource)) {
                return true;
            }
        }
    }
    return false;
}
