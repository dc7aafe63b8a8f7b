#include "usher/model/policy.h"

#include "decode.h"
#include "usher/model/names.h"

/* 'meta' is the first member of its object, so this file also passes it as the 'owner'. */
#define FAIL(meta, ...) error_set_once(meta, &(meta)->error, __VA_ARGS__)

const char *const policy_kind_names[] = {"QueuePolicy", "Budget", "Reservation"};
const char *const target_kind_names[] = {"ClusterQueue", "Cohort", "LocalQueue", "User"};
const char *const budget_period_names[] = {"Month", "Week", "Quarter", "Year", "None"};

static atom_t
user_atom(void *owner, const char *name)
{
    return str_equal(name, UNKNOWN_USER) ? NULL : rc_atom(owner, name);
}

static void *
policy_create(const cJSON *object, size_t size, enum policy_kind kind)
{
    struct policy *policy = decode_object(object, size);
    struct meta *meta = &policy->meta;
    struct policy_target *target = &policy->target;
    size_t n_kinds = kind == POLICY_BUDGET ? N_TARGET_KINDS : TARGET_LOCAL_QUEUE;
    policy->kind = kind;
    decode_required_name(meta, object, "spec.target.kind");
    target->kind = decode_choice(meta, object, "spec.target.kind", target_kind_names, n_kinds);
    target->name = decode_required_name(meta, object, "spec.target.name");
    if (target->kind == TARGET_LOCAL_QUEUE) {
        target->namespace = decode_required_name(meta, object, "spec.target.namespace");
    } else if (target->kind == TARGET_USER) {
        target->name = user_atom(policy, target->name);
    }
    return policy;
}

static usec_t
decode_duration(struct meta *meta, const cJSON *object, const char *path)
{
    usec_t duration;
    if (!usec_parse_duration(json_string(object, path), &duration) || duration < USEC_SECOND) {
        FAIL(meta, "%s: must be a duration of at least 1s, like 90m, 36h or 2d", path);
        return USEC_SECOND;
    }
    return duration;
}

/* Overlays 'limits' with what 'json', a policy's spec or one of its exceptions, sets. */
static void
decode_limits(struct meta *meta, const cJSON *json, const char *path, struct user_limits *limits)
{
    limits->max_priority = json_int32(json, "priority.max", limits->max_priority);
    limits->running = json_int32(json, "perUser.running", limits->running);
    limits->pending = json_int32(json, "perUser.pending", limits->pending);
    if (json_int(json, "perUser.running", 0) < 0 || json_int(json, "perUser.pending", 0) < 0) {
        FAIL(meta, "%s.perUser: running and pending must not be negative", path);
    }

    amount_span own;
    atom_t error = amounts_decode(meta, json_get(json, "perUser.resources"), &own);
    if (error) {
        FAIL(meta, "%s.perUser.resources: %s", path, error);
    }
    struct amount *merged = rc_array(meta, own.n + limits->resources.n, sizeof *merged);
    size_t n = 0;
    VEC_FOR_EACH (amount, &own) {
        merged[n++] = *amount;
    }
    VEC_FOR_EACH (amount, &limits->resources) {
        if (!VEC_FIND(&own, resource, amount->resource)) {
            merged[n++] = *amount;
        }
    }
    if (n > 1) {
        qsort(merged, n, sizeof *merged, atom_compare);
    }
    limits->resources = (amount_span){merged, n};
}

static int
compare_exceptions(const void *a, const void *b)
{
    return COMPARE((uintptr_t) ((const struct user_exception *) a)->user,
                   (uintptr_t) ((const struct user_exception *) b)->user);
}

static void
decode_exceptions(struct queue_policy *policy, const cJSON *array)
{
    struct meta *meta = &policy->policy.meta;
    VEC(struct user_exception) exceptions = {0};
    size_t index = 0;
    JSON_FOR_EACH (json, array) {
        struct user_exception exception = {.limits = policy->limits, .index = index++};
        decode_limits(meta, json, rc_printf(meta, "spec.exceptions[%zu]", exception.index),
                      &exception.limits);
        JSON_FOR_EACH (user, decode_array(json, "users")) {
            if (decode_text(user, "")) {
                exception.user = user_atom(meta, json_string(user, ""));
                VEC_PUSH(&exceptions, exception);
            }
            exception.position++;
        }
    }
    VEC_SORT(&exceptions, compare_exceptions);
    for (size_t i = 1; i < exceptions.n; i++) {
        if (exceptions.items[i].user == exceptions.items[i - 1].user) {
            FAIL(meta, "spec.exceptions: the user \"%s\" is listed twice",
                 str_or(exceptions.items[i].user, UNKNOWN_USER));
        }
    }
    policy->exceptions.items =
        rc_copy(meta, exceptions.items, exceptions.n, sizeof *exceptions.items);
    policy->exceptions.n = exceptions.n;
    VEC_DESTROY(&exceptions);
}

const struct queue_policy *
queue_policy_decode(const cJSON *object)
{
    struct queue_policy *policy = policy_create(object, sizeof *policy, POLICY_QUEUE_POLICY);
    struct meta *meta = &policy->policy.meta;
    policy->limits = (struct user_limits){LIMIT_UNSET, LIMIT_UNSET, .max_priority = INT32_MAX};
    decode_limits(meta, json_get(object, "spec"), "spec", &policy->limits);
    decode_exceptions(policy, decode_array(object, "spec.exceptions"));
    policy->fair_between_users = json_bool(object, "spec.fairBetweenUsers", false);
    if (json_get(object, "spec.aging")) {
        policy->aging = (struct aging){
            .add = json_int32(object, "spec.aging.add", 0),
            .up_to = json_int32(object, "spec.aging.upTo", INT32_MAX),
            .every = decode_duration(meta, object, "spec.aging.every"),
        };
        if (policy->aging.add < 1) {
            FAIL(meta, "spec.aging.add: must be at least 1");
        }
    }
    return policy;
}

const struct budget *
budget_decode(const cJSON *object)
{
    struct budget *budget = policy_create(object, sizeof *budget, POLICY_BUDGET);
    struct meta *meta = &budget->policy.meta;
    atom_t error =
        quantities_decode_nonnegative(budget, json_get(object, "spec.hours"), &budget->hours);
    if (error) {
        FAIL(meta, "spec.hours: %s", error);
    } else if (!budget->hours.n) {
        FAIL(meta, "spec.hours: must give the hours of at least one resource");
    }
    decode_atoms(budget, json_get(object, "spec.flavors"), "", &budget->flavors);
    budget->period =
        decode_choice(meta, object, "spec.period", budget_period_names, N_BUDGET_PERIODS);
    budget->demote = DECODE_CHOICE(meta, object, "spec.whenSpent", "Hold", "Demote");
    return budget;
}

const struct reservation *
reservation_decode(const cJSON *object)
{
    struct reservation *reservation =
        policy_create(object, sizeof *reservation, POLICY_RESERVATION);
    struct meta *meta = &reservation->policy.meta;
    reservation->start = json_time(object, "spec.start");
    if (reservation->start <= 0) {
        FAIL(meta, "spec.start: must be a time with its offset, like 2027-01-05T08:00:00Z or "
                   "2027-01-05T09:00:00+01:00");
    }
    reservation->end = reservation->start + decode_duration(meta, object, "spec.duration");
    reservation->flavor = decode_optional_name(meta, object, "spec.flavor");
    atom_t error =
        amounts_decode(reservation, json_get(object, "spec.resources"), &reservation->resources);
    if (error) {
        FAIL(meta, "spec.resources: %s", error);
    }
    decode_atoms(reservation, json_get(object, "spec.for"), "", &reservation->queues);
    reservation->reason = decode_atom(reservation, object, "spec.reason");
    reservation->evict = json_bool(object, "spec.evict", false);
    return reservation;
}

const struct policy *
policy_decode(enum policy_kind kind, const cJSON *object)
{
    return kind == POLICY_QUEUE_POLICY ? &queue_policy_decode(object)->policy
           : kind == POLICY_BUDGET     ? &budget_decode(object)->policy
                                       : &reservation_decode(object)->policy;
}

const struct user_limits *
queue_policy_limits(const struct queue_policy *policy, atom_t user)
{
    const struct user_exception key = {.user = user};
    const struct user_exception *exception =
        policy->exceptions.n ? bsearch(&key, policy->exceptions.items, policy->exceptions.n,
                                       sizeof key, compare_exceptions)
                             : NULL;
    return exception ? &exception->limits : &policy->limits;
}

struct time_span
budget_period_at(const struct budget *budget, usec_t time)
{
    static const int months[] = {[PERIOD_MONTH] = 1, [PERIOD_QUARTER] = 3, [PERIOD_YEAR] = 12};
    if (budget->period == PERIOD_NONE) {
        return (struct time_span){budget->policy.meta.created, USEC_NEVER};
    }
    if (budget->period == PERIOD_WEEK) {
        return (struct time_span){usec_week_start(time), usec_week_start(time) + 7 * USEC_DAY};
    }
    int n = months[budget->period];
    return (struct time_span){usec_months_start(time, n, 0), usec_months_start(time, n, 1)};
}

bool
budget_covers_flavor(const struct budget *budget, atom_t flavor)
{
    return !budget->flavors.n || atoms_contain(budget->flavors.items, budget->flavors.n, flavor);
}
