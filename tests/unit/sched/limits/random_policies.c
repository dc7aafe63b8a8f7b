#include "random_policies.h"

#include <inttypes.h>
#include <stdio.h>

#include "unit/test.h"

const char *const user_names[N_USERS] = {"ann", "bob", "ci", NULL};
const char *const flavor_names[N_FLAVORS] = {"f0", "f1"};
const char *const resource_names[N_RESOURCES] = {"cpu", "gpu"};

struct random_policies random_policies;

/* From 'low' to 'high', but UNSET 'percent' times in a hundred. */
static int
maybe(int percent, int low, int high)
{
    return random_below(100) < percent ? UNSET : low + random_below(high - low + 1);
}

int
user_index(atom_t user)
{
    return user ? str_index(user, user_names, N_USERS - 1) : N_USERS - 1;
}

const char *
user_in_policy(int user)
{
    return user_names[user] ? user_names[user] : "(unknown)";
}

static struct plain_policy
draw_policy(char letter, int index, enum target_kind kind)
{
    struct plain_policy policy = {.exists = true, .target_kind = kind};
    snprintf(policy.name, sizeof policy.name, "%c%d", letter, index);
    if (kind == TARGET_USER) {
        snprintf(policy.target, sizeof policy.target, "%s", user_in_policy(random_below(N_USERS)));
    } else if (!random_below(20)) {
        snprintf(policy.target, sizeof policy.target, "missing");
    } else if (kind == TARGET_COHORT) {
        snprintf(policy.target, sizeof policy.target, "c%d",
                 random_below(2) ? 0 : random_below(random_tree.n_cohorts));
    } else {
        snprintf(policy.target, sizeof policy.target, "q%d", random_below(random_tree.n_queues));
    }
    policy.namespace = kind == TARGET_LOCAL_QUEUE ? PICK("ns", "other") : NULL;
    return policy;
}

static enum target_kind
queue_or_cohort(void)
{
    return random_below(3) ? TARGET_COHORT : TARGET_CLUSTER_QUEUE;
}

/* Leaves the spec open. */
static void
begin_object(struct buf *text, enum policy_kind kind, const struct plain_policy *policy,
             usec_t created)
{
    /* The UID tells a policy from a deleted one of the same name. */
    buf_printf(text,
               "{kind: %s, metadata: {name: %s, uid: u%" PRId64 ", creationTimestamp: '%s'}, ",
               policy_kind_names[kind], policy->name, created, usec_format(created).text);
    buf_printf(text, "spec: {target: {kind: %s, name: '%s'", target_kind_names[policy->target_kind],
               policy->target);
    if (policy->namespace) {
        buf_printf(text, ", namespace: %s", policy->namespace);
    }
    buf_add_string(text, "}, ");
}

static void
end_object(struct buf *text)
{
    buf_add_string(text, "}}");
    random_tree_apply(text);
}

static void
add_number(struct buf *text, const char *key, int value)
{
    if (value != UNSET) {
        buf_printf(text, "%s: %d, ", key, value);
    }
}

static bool
has_any(const int amounts[N_RESOURCES])
{
    return amounts[0] != UNSET || amounts[1] != UNSET;
}

static void
add_resources(struct buf *text, const int amounts[N_RESOURCES])
{
    if (has_any(amounts)) {
        buf_add_string(text, "resources: {");
        for (int i = 0; i < N_RESOURCES; i++) {
            add_number(text, resource_names[i], amounts[i]);
        }
        buf_add_string(text, "}, ");
    }
}

static struct plain_limits
draw_limits(void)
{
    struct plain_limits limits;
    limits.running = maybe(55, 1, 3);
    limits.resources[0] = maybe(65, 2, 9);
    limits.resources[1] = maybe(75, 0, 4);
    bool is_empty = limits.running == UNSET && !has_any(limits.resources);
    limits.max_priority = maybe(is_empty ? 0 : 70, 0, 3);
    return limits;
}

static void
add_limits(struct buf *text, const struct plain_limits *limits)
{
    if (limits->running != UNSET || has_any(limits->resources)) {
        buf_add_string(text, "perUser: {");
        add_number(text, "running", limits->running);
        add_resources(text, limits->resources);
        buf_add_string(text, "}, ");
    }
    if (limits->max_priority != UNSET) {
        buf_printf(text, "priority: {max: %d}, ", limits->max_priority);
    }
}

static void
make_queue_policy(int index)
{
    struct plain_queue_policy *plain = &random_policies.queue_policies[index];
    *plain = (struct plain_queue_policy){draw_policy('p', index, queue_or_cohort())};
    plain->limits = draw_limits();
    plain->exception = draw_limits();
    plain->fair = !random_below(4);

    struct buf text = {0}, users = {0};
    begin_object(&text, POLICY_QUEUE_POLICY, &plain->policy, random_tree.harness->now);
    add_limits(&text, &plain->limits);
    for (int user = 0; user < N_USERS; user++) {
        plain->excepted[user] = !random_below(4);
        if (plain->excepted[user]) {
            buf_printf(&users, "'%s', ", user_in_policy(user));
        }
    }
    if (users.length) {
        buf_printf(&text, "exceptions: [{users: [%s], ", users.data);
        add_limits(&text, &plain->exception);
        buf_add_string(&text, "}], ");
    }
    if (random_below(2)) {
        plain->add = 1 + random_below(2);
        plain->every = (3 + random_below(60)) * USEC_HOUR;
        plain->up_to = maybe(30, 1, 6);
        buf_printf(&text, "aging: {add: %d, every: %" PRId64 "m, ", plain->add,
                   plain->every / USEC_MINUTE);
        add_number(&text, "upTo", plain->up_to);
        buf_add_string(&text, "}, ");
    }
    buf_printf(&text, "fairBetweenUsers: %s", plain->fair ? "true" : "false");
    buf_destroy(&users);
    end_object(&text);
}

/* The fraction keeps a Budget from running out just as a job reaches its time limit, when rounding
 * would decide which came first. */
static double
draw_hours(void)
{
    return random_below(random_below(2) ? 150 : 1000) + 0.377;
}

static void
apply_budget(const struct plain_budget *plain)
{
    static const char *const periods[] = {
        [PERIOD_WEEK] = "Week", [PERIOD_MONTH] = "Month", [PERIOD_QUARTER] = "Quarter",
        [PERIOD_YEAR] = "Year", [PERIOD_NONE] = "None",
    };
    struct buf text = {0};
    begin_object(&text, POLICY_BUDGET, &plain->policy, plain->created);
    buf_add_string(&text, "hours: {");
    for (int i = 0; i < N_RESOURCES; i++) {
        if (plain->hours[i] != UNSET) {
            buf_printf(&text, "%s: '%.3f', ", resource_names[i], plain->hours[i]);
        }
    }
    buf_printf(&text, "}, period: %s, whenSpent: %s, ", periods[plain->period],
               plain->demote ? "Demote" : "Hold");
    if (plain->flavor != UNSET) {
        buf_printf(&text, "flavors: [%s]", flavor_names[plain->flavor]);
    }
    end_object(&text);
}

static void
make_budget(int index)
{
    struct plain_budget *plain = &random_policies.budgets[index];
    if (!plain->policy.exists) {
        plain->created = usec_round_down(random_tree.harness->now, USEC_SECOND);
    }
    plain->policy = draw_policy('b', index, random_below(N_TARGET_KINDS));
    int resources = random_below(4);
    plain->hours[0] = resources == 0 ? UNSET : draw_hours();
    plain->hours[1] = resources > 1 ? UNSET : draw_hours();
    plain->flavor = maybe(60, 0, N_FLAVORS - 1);
    plain->period = random_below(3) ? random_below(N_BUDGET_PERIODS) : PERIOD_WEEK;
    plain->demote = random_below(2);
    plain->revision++;
    apply_budget(plain);
}

/* The scheduler goes on with its own count after these edits. */
static void
adjust_budget(struct plain_budget *plain)
{
    int resource = random_below(N_RESOURCES);
    if (plain->hours[resource] == UNSET) {
        plain->demote = !plain->demote;
    } else {
        plain->hours[resource] =
            draw_hours() + (random_below(2) ? (int) plain->hours[resource] : 0);
    }
    apply_budget(plain);
}

static void
make_reservation(int index)
{
    struct plain_reservation *plain = &random_policies.reservations[index];
    *plain = (struct plain_reservation){draw_policy('r', index, queue_or_cohort())};
    plain->start = usec_round_down(random_tree.harness->now, USEC_HOUR) +
                   (random_below(random_below(2) ? 40 : 200) - 12) * USEC_HOUR + 7 * USEC_MINUTE;
    plain->end = plain->start + (1 + random_below(150)) * USEC_HOUR;
    plain->flavor = maybe(50, 0, random_tree.crowded ? 0 : N_FLAVORS - 1);
    plain->resources[0] = maybe(35, 1, 6);
    plain->resources[1] = maybe(70, 1, 4);
    plain->evict = !random_below(3);
    for (int n = random_below(3); n; n--) {
        plain->queues |= 1U << random_below(random_tree.n_queues);
    }

    struct buf text = {0};
    begin_object(&text, POLICY_RESERVATION, &plain->policy, random_tree.harness->now);
    buf_printf(&text, "start: '%s', duration: %" PRId64 "h, evict: %s, ",
               usec_format(plain->start).text, (plain->end - plain->start) / USEC_HOUR,
               plain->evict ? "true" : "false");
    if (plain->flavor != UNSET) {
        buf_printf(&text, "flavor: %s, ", flavor_names[plain->flavor]);
    }
    add_resources(&text, plain->resources);
    buf_add_string(&text, "for: [");
    for (int queue = 0; queue < random_tree.n_queues; queue++) {
        if (plain->queues >> queue & 1) {
            buf_printf(&text, "q%d, ", queue);
        }
    }
    buf_add_string(&text, "]");
    end_object(&text);
}

static void
change_policy(enum policy_kind kind, int index)
{
    static void (*const makers[])(int index) = {
        [POLICY_QUEUE_POLICY] = make_queue_policy,
        [POLICY_BUDGET] = make_budget,
        [POLICY_RESERVATION] = make_reservation,
    };
    struct plain_policy *policy =
        kind == POLICY_QUEUE_POLICY ? &random_policies.queue_policies[index].policy
        : kind == POLICY_BUDGET     ? &random_policies.budgets[index].policy
                                    : &random_policies.reservations[index].policy;
    if (!(random_policies.kinds >> kind & 1)) {
        return;
    }
    if (policy->exists && !random_below(4)) {
        policy->exists = false;
        harness_delete(random_tree.harness, policy_kind_names[kind], policy->name);
    } else if (policy->exists && kind == POLICY_BUDGET && random_below(3)) {
        adjust_budget(&random_policies.budgets[index]);
    } else {
        makers[kind](index);
        policy->rule = RULE_OF(kind, index);
        LAW(!sched_policy(random_tree.harness->sched, kind, atom_find(policy->name))->meta.error);
    }
}

void
random_policies_change(void)
{
    /* Reservations end by themselves, so more are needed. */
    enum policy_kind kind = random_below(3) ? random_below(N_POLICY_KINDS) : POLICY_RESERVATION;
    change_policy(kind, random_below(N_OF_EACH_KIND));
}

/* With every kind in every tree, most jobs would be held, and the rules would seldom meet quota. */
void
random_policies_create(void)
{
    random_policies = (struct random_policies){.kinds = 1 + (unsigned) random_below(7)};
    for (enum policy_kind kind = 0; kind < N_POLICY_KINDS; kind++) {
        for (int index = random_below(N_OF_EACH_KIND); index >= 0; index--) {
            change_policy(kind, index);
        }
    }
}
