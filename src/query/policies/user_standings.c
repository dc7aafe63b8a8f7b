/* A QueuePolicy's rules, and each user against their limits. */
#include "policy_reports.h"
#include "usher/model/names.h"

struct ranked_user {
    struct user_standing standing;
    bool is_caller;
    double fullest; /* The largest share of a limit that the user has. */
};

struct user_list {
    const struct policy_scope *scope;
    atom_vec queues;
    VEC(struct ranked_user) users;
    int64_t n_others;
};

static double
share_of(int64_t used, int64_t limit)
{
    return limit == LIMIT_UNSET || !used ? 0 : (double) used / (double) MAX(limit, 1);
}

static void
list_user(struct user_list *list, const struct user_standing *standing)
{
    const amount_span *limited = &standing->limits->resources;
    struct ranked_user user = {
        .standing = *standing,
        .is_caller = standing->user && standing->user == list->scope->caller,
        .fullest = MAX(share_of(standing->n_running, standing->limits->running),
                       share_of(standing->n_pending, standing->limits->pending)),
    };
    user.standing.held =
        rc_copy(list->scope->view->owner, standing->held, limited->n, sizeof *standing->held);
    for (size_t i = 0; i < limited->n; i++) {
        user.fullest = MAX(user.fullest, share_of(standing->held[i], limited->items[i].value));
    }
    VEC_PUSH(&list->users, user);
}

static void
consider_user(void *list_, const struct user_standing *standing)
{
    struct user_list *list = list_;
    if (!view_wants_user(list->scope->view, standing->user)) {
        return;
    }
    if ((standing->user && standing->user == list->scope->caller) ||
        policy_scope_has_user(list->scope, &list->queues, standing->user)) {
        list_user(list, standing);
    } else {
        list->n_others += !list->scope->view->user;
    }
}

/* A user with no job has limits too.  A caller who is confined to namespaces learns their own, and
 * any other caller those of the user whom they name. */
static void
list_idle_user(struct user_list *list, const struct queue_policy *policy)
{
    const struct view *view = list->scope->view;
    atom_t name = view->scope.n ? list->scope->caller : view->user;
    atom_t user = str_equal(name, UNKNOWN_USER) ? NULL : name;
    if (name && view_wants_user(view, name) && !VEC_FIND(&list->users, standing.user, user)) {
        const struct user_limits *limits = queue_policy_limits(policy, user);
        const int64_t *held = rc_array(view->owner, limits->resources.n, sizeof *held);
        list_user(list, &(struct user_standing){user, limits, .held = held});
    }
}

static int
compare_users(const void *a_, const void *b_)
{
    const struct ranked_user *a = a_, *b = b_;
    int order = COMPARE(b->is_caller, a->is_caller);
    order = order ? order : COMPARE(b->fullest, a->fullest);
    return order ? order
                 : strcmp(str_or(a->standing.user, UNKNOWN_USER),
                          str_or(b->standing.user, UNKNOWN_USER));
}

static void
add_limits(cJSON *parent, const struct user_limits *limits)
{
    cJSON *json = json_add_object(parent, "limits");
    if (limits->running != LIMIT_UNSET) {
        json_add_int(json, "running", limits->running);
    }
    if (limits->pending != LIMIT_UNSET) {
        json_add_int(json, "pending", limits->pending);
    }
    if (limits->max_priority != INT32_MAX) {
        json_add_int(json, "priority", limits->max_priority);
    }
    view_add_amounts(json, "resources", &limits->resources);
}

static void
add_user(cJSON *array, const struct queue_policy *policy, const struct ranked_user *user)
{
    const struct user_standing *standing = &user->standing;
    cJSON *json = json_add_object(array, NULL);
    json_add_string(json, "user", str_or(standing->user, UNKNOWN_USER));
    if (user->is_caller) {
        json_add_bool(json, "caller", true);
    }
    if (standing->limits != &policy->limits) {
        json_add_bool(json, "exception", true);
    }
    json_add_int(json, "running", standing->n_running);
    json_add_int(json, "pending", standing->n_pending);
    cJSON *held = json_add_object(json, "resources");
    for (size_t i = 0; i < standing->limits->resources.n; i++) {
        atom_t resource = standing->limits->resources.items[i].resource;
        view_add_amount(held, resource, resource, standing->held[i]);
    }
    add_limits(json, standing->limits);
}

static void
add_users(const struct policy_scope *scope, const struct queue_policy *policy, cJSON *json)
{
    struct user_list list = {scope, .queues = policy_scope_queues(scope, &policy->policy.target)};
    if (json_bool(json, "active", false)) {
        sched_visit_users(scope->view->control->sched, policy, consider_user, &list);
        list_idle_user(&list, policy);
    }
    VEC_SORT(&list.users, compare_users);
    json_add_int(json, "totalUsers", (int64_t) list.users.n);
    json_add_int(json, "otherUsers", list.n_others);
    cJSON *array = json_add_array(json, "users");
    for (size_t i = scope->offset; i < list.users.n && i - scope->offset < scope->limit; i++) {
        add_user(array, policy, &list.users.items[i]);
    }
    VEC_DESTROY(&list.users);
    VEC_DESTROY(&list.queues);
}

void
report_queue_policy(const struct policy_scope *scope, const struct policy *policy, cJSON *json)
{
    const struct queue_policy *rules = (const void *) policy;
    add_limits(json, &rules->limits);
    if (rules->aging.add) {
        cJSON *aging = json_add_object(json, "aging");
        json_add_int(aging, "add", rules->aging.add);
        json_add_double(aging, "everySeconds", (double) rules->aging.every / USEC_SECOND);
        if (rules->aging.up_to != INT32_MAX) {
            json_add_int(aging, "upTo", rules->aging.up_to);
        }
    }
    json_add_bool(json, "fairBetweenUsers", rules->fair_between_users);
    add_users(scope, rules, json);
}
