/* Decodes the kinds of policy.usher.  The same pass validates them, so that the webhook and `usher
 * check` refuse exactly what the scheduler could not use. */
#include <string.h>

#include "decode.h"
#include "usher/model/names.h"
#include "usher/model/validate.h"
#include "usher/model/validate_policy.h"

#define DATE_LENGTH (sizeof "2027-01-05" - 1)
#define MINUTES_LENGTH (sizeof "2027-01-05T08:00" - 1)

/* Each of these records an error unless the field is as it should be, and returns which. */

static bool
require(const struct field *field)
{
    if (!field->json) {
        field_fail(field, FIELD_REQUIRED, "%s", "");
    }
    return field->json;
}

/* An absent field is no error, but gives false. */
static bool
has_type(const struct field *field, bool (*is_type)(const cJSON *), const char *type)
{
    if (field->json && !is_type(field->json)) {
        field_fail(field, FIELD_INVALID, "must be %s", type);
    }
    return is_type(field->json);
}

static int32_t
read_int(const struct field *field, int32_t least, int32_t fallback)
{
    int32_t value = json_int32(field->json, "", fallback);
    if (!has_type(field, json_is_number, "a whole number, without quotes")) {
        return fallback;
    }
    if (value < least) {
        field_fail(field, FIELD_INVALID, "must be at least %d", least);
    } else if (value != json_double(field->json, "", 0)) {
        field_fail(field, FIELD_INVALID, "must be a whole number from %d to %d", least, INT32_MAX);
    }
    return value;
}

static bool
read_bool(const struct field *field)
{
    return has_type(field, json_is_bool, "true or false") && json_bool(field->json, "", false);
}

/* Returns an index in 'names'.  The first is the default. */
static unsigned
read_choice(const struct field *field, const char *const *names, size_t n_names)
{
    int index = str_index(field_string(field), names, n_names);
    if (field->json && index < 0) {
        validate_fail_choice(field, names, n_names);
    }
    return (unsigned) MAX(index, 0);
}

static atom_t
read_name(void *owner, const struct field *field)
{
    return field_check_subdomain(field) ? rc_atom(owner, field_string(field)) : NULL;
}

static atom_span
read_names(void *owner, const struct field *list)
{
    atom_span names = {0};
    if (has_type(list, json_is_array, "a list")) {
        FIELD_FOR_EACH (item, list) {
            field_check_subdomain(&item);
        }
        decode_atoms(owner, list->json, "", &names);
    }
    return names;
}

static bool
read_user(void *owner, const struct field *field, atom_t *user)
{
    const char *name = decode_text(field->json, "");
    if (!name) {
        field_fail(field, FIELD_INVALID, "must be a user's name, or " UNKNOWN_USER);
    }
    *user = str_equal(name, UNKNOWN_USER) ? NULL : rc_atom(owner, name);
    return name;
}

/* Returns whether 'map' gives quantities of resources, and nothing is wrong with them. */
static bool
check_quantities(const struct field *map, bool may_be_zero)
{
    size_t n_errors = map->errors->list.n;
    if (!has_type(map, json_is_object, "a map of resources, like {nvidia.com/gpu: 8}")) {
        return false;
    }
    FIELD_FOR_EACH (entry, map) {
        quantity_t quantity;
        if (!name_is_qualified(entry.name)) {
            field_fail(&entry, FIELD_FORBIDDEN,
                       "the key must name a resource, like cpu or nvidia.com/gpu");
        } else if (validate_quantity(&entry, &quantity) && !quantity && !may_be_zero) {
            field_fail(&entry, FIELD_INVALID, "must be greater than 0");
        }
    }
    return map->errors->list.n == n_errors;
}

static amount_span
read_amounts(void *owner, const struct field *map, bool may_be_zero)
{
    amount_span amounts = {0};
    if (check_quantities(map, may_be_zero)) {
        amounts_decode(owner, map->json, &amounts);
    }
    return amounts;
}

static usec_t
read_duration(const struct field *field)
{
    usec_t duration = 0;
    if (require(field) &&
        (!usec_parse_duration(field_string(field), &duration) || duration < USEC_SECOND)) {
        field_fail(field, FIELD_INVALID,
                   "must be a duration of at least 1s, like 90m, 36h, 2d or 1w");
    }
    return MAX(duration, USEC_SECOND);
}

/* Takes RFC 3339, also with a space for the T and without seconds.  Returns 0 for other text. */
static usec_t
parse_time(const char *text)
{
    if (!text || strlen(text) <= MINUTES_LENGTH || !strchr("T ", text[DATE_LENGTH])) {
        return 0;
    }
    const char *rest = text + MINUTES_LENGTH;
    char *whole =
        xasprintf("%.*s%s%s", (int) MINUTES_LENGTH, text, *rest == ':' ? "" : ":00", rest);
    whole[DATE_LENGTH] = 'T';
    usec_t time = usec_parse(whole);
    free(whole);
    return MAX(time, 0);
}

static usec_t
read_time(const struct field *field)
{
    usec_t time = parse_time(field_string(field));
    if (require(field) && !time) {
        field_fail(field, FIELD_INVALID,
                   "must be a time with its offset, like 2027-01-05T08:00:00Z or "
                   "2027-01-05T09:00:00+01:00, on a day that exists");
    }
    return time;
}

static void
read_target(struct policy *policy, const struct field *field)
{
    struct policy_target *target = &policy->target;
    struct field kind = field_get(field, "kind"), name = field_get(field, "name");
    struct field namespace = field_get(field, "namespace");
    size_t n_errors = field->errors->list.n;
    if (!require(field) || !require(&kind)) {
        return;
    }
    target->kind = read_choice(&kind, target_kind_names,
                               policy->kind == POLICY_BUDGET ? N_TARGET_KINDS : TARGET_LOCAL_QUEUE);
    if (field->errors->list.n > n_errors || !require(&name)) {
        return;
    }
    if (target->kind == TARGET_USER) {
        read_user(policy, &name, &target->name);
    } else {
        target->name = read_name(policy, &name);
    }
    if (target->kind != TARGET_LOCAL_QUEUE && namespace.json) {
        field_fail(&namespace, FIELD_FORBIDDEN, "only a LocalQueue has a namespace");
    } else if (target->kind == TARGET_LOCAL_QUEUE && !namespace.json) {
        field_fail(&namespace, FIELD_REQUIRED, "a LocalQueue is named together with its namespace");
    } else {
        target->namespace = read_name(policy, &namespace);
    }
}

/* Overlays 'limits' with what 'parent', a policy's spec or one of its exceptions, sets.  Returns
 * whether that is anything. */
static bool
read_limits(void *owner, const struct field *parent, struct user_limits *limits)
{
    struct field running = field_get(parent, "perUser.running");
    struct field pending = field_get(parent, "perUser.pending");
    struct field resources = field_get(parent, "perUser.resources");
    struct field max = field_get(parent, "priority.max");
    has_type(FIELD_AT(parent, "perUser"), json_is_object, "a map, like {running: 20}");
    has_type(FIELD_AT(parent, "priority"), json_is_object, "a map, like {max: 100}");
    limits->running = read_int(&running, 0, limits->running);
    limits->pending = read_int(&pending, 0, limits->pending);
    limits->max_priority = read_int(&max, INT32_MIN, limits->max_priority);

    amount_span own = read_amounts(owner, &resources, true);
    struct amount *merged = rc_array(owner, own.n + limits->resources.n, sizeof *merged);
    size_t n = 0;
    VEC_FOR_EACH (amount, &own) {
        merged[n++] = *amount;
    }
    VEC_FOR_EACH (amount, &limits->resources) {
        if (!VEC_FIND(&own, resource, amount->resource)) {
            merged[n++] = *amount;
        }
    }
    if (n) {
        qsort(merged, n, sizeof *merged, atom_compare);
    }
    limits->resources = (amount_span){merged, n};
    return running.json || pending.json || max.json || json_first(resources.json);
}

static void
read_exceptions(struct queue_policy *policy, const struct field *list)
{
    VEC(struct user_exception) exceptions = {0};
    struct table listed = {0}; /* By user, the index of their exception plus 1. */
    FIELD_FOR_EACH (item, list) {
        struct user_exception exception = {.limits = policy->limits, .index = item.index};
        struct field users = field_get(&item, "users");
        if (!read_limits(policy, &item, &exception.limits)) {
            field_fail(&item, FIELD_REQUIRED, "must set a limit in perUser or priority");
        }
        if (!json_first(decode_array(users.json, ""))) {
            field_fail(&users, FIELD_REQUIRED, "must list at least one user");
            continue;
        }
        FIELD_FOR_EACH (user, &users) {
            if (!read_user(policy, &user, &exception.user)) {
                continue;
            }
            size_t earlier =
                (uintptr_t) table_put(&listed, NULL, exception.user, table_number(item.index + 1));
            if (earlier) {
                field_fail(&user, FIELD_DUPLICATE,
                           "is also in spec.exceptions[%zu]; a user has only one exception",
                           earlier - 1);
            }
            exception.position = user.index;
            VEC_PUSH(&exceptions, exception);
        }
    }
    VEC_SORT(&exceptions, user_exception_compare);
    policy->exceptions.items =
        rc_copy(policy, exceptions.items, exceptions.n, sizeof *exceptions.items);
    policy->exceptions.n = exceptions.n;
    VEC_DESTROY(&exceptions);
    table_destroy(&listed);
}

static void
read_queue_policy(void *policy_, const struct field *spec)
{
    struct queue_policy *policy = policy_;
    struct field exceptions = field_get(spec, "exceptions"), aging = field_get(spec, "aging");
    struct field fair = field_get(spec, "fairBetweenUsers");
    size_t n_errors = spec->errors->list.n;
    policy->limits = (struct user_limits){LIMIT_UNSET, LIMIT_UNSET, .max_priority = INT32_MAX};
    bool has_limits = read_limits(policy, spec, &policy->limits);
    if (has_type(&exceptions, json_is_array, "a list")) {
        read_exceptions(policy, &exceptions);
    }
    if (has_type(&aging, json_is_object, "a map, like {add: 10, every: 1h}")) {
        require(FIELD_AT(&aging, "add"));
        policy->aging.add = read_int(FIELD_AT(&aging, "add"), 1, 0);
        policy->aging.every = read_duration(FIELD_AT(&aging, "every"));
        policy->aging.up_to = read_int(FIELD_AT(&aging, "upTo"), INT32_MIN, INT32_MAX);
    }
    policy->fair_between_users = read_bool(&fair);

    /* An explicit false counts, so that a policy's only rule can be switched off. */
    if (!has_limits && !policy->exceptions.n && !aging.json && !fair.json &&
        spec->errors->list.n == n_errors) {
        field_fail(spec, FIELD_REQUIRED,
                   "must set perUser, priority, aging, fairBetweenUsers or exceptions");
    }
}

static void
read_budget(void *budget_, const struct field *spec)
{
    static const char *const when_spent[] = {"Hold", "Demote"};
    struct budget *budget = budget_;
    struct field hours = field_get(spec, "hours");
    if (require(&hours) && check_quantities(&hours, true)) {
        quantities_decode(budget, hours.json, &budget->hours);
        if (!budget->hours.n) {
            field_fail(&hours, FIELD_REQUIRED, "must give the hours of at least one resource");
        }
    }
    budget->flavors = read_names(budget, FIELD_AT(spec, "flavors"));
    budget->period = read_choice(FIELD_AT(spec, "period"), budget_period_names, N_BUDGET_PERIODS);
    budget->demote = read_choice(FIELD_AT(spec, "whenSpent"), when_spent, ARRAY_SIZE(when_spent));
}

static void
read_reservation(void *reservation_, const struct field *spec)
{
    struct reservation *reservation = reservation_;
    reservation->start = read_time(FIELD_AT(spec, "start"));
    reservation->end = reservation->start + read_duration(FIELD_AT(spec, "duration"));
    reservation->flavor = read_name(reservation, FIELD_AT(spec, "flavor"));
    reservation->resources = read_amounts(reservation, FIELD_AT(spec, "resources"), false);
    reservation->queues = read_names(reservation, FIELD_AT(spec, "for"));
    has_type(FIELD_AT(spec, "reason"), json_is_string, "a string");
    reservation->reason = decode_atom(reservation, spec->json, "reason");
    reservation->evict = read_bool(FIELD_AT(spec, "evict"));
}

static struct policy *
read_policy(enum policy_kind kind, const struct field *root)
{
    static const struct {
        size_t size;
        void (*read)(void *policy, const struct field *spec);
    } kinds[N_POLICY_KINDS] = {
        [POLICY_QUEUE_POLICY] = {sizeof(struct queue_policy), read_queue_policy},
        [POLICY_BUDGET] = {sizeof(struct budget), read_budget},
        [POLICY_RESERVATION] = {sizeof(struct reservation), read_reservation},
    };
    struct policy *policy = decode_object(root->json, kinds[kind].size);
    struct field spec = field_get(root, "spec");
    policy->kind = kind;
    read_target(policy, FIELD_AT(&spec, "target"));
    kinds[kind].read(policy, &spec);
    return policy;
}

const struct policy *
policy_decode(enum policy_kind kind, const cJSON *object)
{
    struct field_errors errors = {0};
    struct field root = field_root(object, &errors);
    struct policy *policy = read_policy(kind, &root);
    if (errors.list.n) {
        struct buf message = {0};
        field_errors_format(&errors, &message);
        error_set_once(policy, &policy->meta.error, "%s", buf_string(&message));
        buf_destroy(&message);
    }
    field_errors_destroy(&errors);
    return policy;
}

const struct queue_policy *
queue_policy_decode(const cJSON *object)
{
    return (const void *) policy_decode(POLICY_QUEUE_POLICY, object);
}

const struct budget *
budget_decode(const cJSON *object)
{
    return (const void *) policy_decode(POLICY_BUDGET, object);
}

const struct reservation *
reservation_decode(const cJSON *object)
{
    return (const void *) policy_decode(POLICY_RESERVATION, object);
}

enum policy_kind
policy_kind_of(const cJSON *object)
{
    int kind = str_index(json_string(object, "kind"), policy_kind_names, N_POLICY_KINDS);
    return kind >= 0 &&
                   str_has_prefix(str_or(json_string(object, "apiVersion"), ""), POLICY_GROUP "/")
               ? (enum policy_kind) kind
               : N_POLICY_KINDS;
}

static void
check_policy(const struct field *root, const void *kind)
{
    rc_unref(read_policy(*(const enum policy_kind *) kind, root));
}

void
validate_policy(const cJSON *object, const cJSON *old, struct field_errors *errors)
{
    enum policy_kind kind = policy_kind_of(object);
    if (kind != N_POLICY_KINDS) {
        field_validate(object, old, check_policy, &kind, errors);
    }
}
