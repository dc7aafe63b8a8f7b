/* The view "policies": chooses a page of each kind, and says what all kinds have in common. */
#include "policy_reports.h"
#include "query/common/unknown_names.h"
#include "usher/model/names.h"

static const struct {
    const char *key, *total_key;
    void (*report)(const struct policy_scope *scope, const struct policy *policy, cJSON *json);
    int64_t (*rank)(const struct view *view, const struct policy *policy); /* Or NULL. */
} lists[N_POLICY_KINDS] = {
    [POLICY_QUEUE_POLICY] = {"queuePolicies", "totalQueuePolicies", report_queue_policy, NULL},
    [POLICY_BUDGET] = {"budgets", "totalBudgets", report_budget, rank_budget},
    [POLICY_RESERVATION] = {"reservations", "totalReservations", report_reservation,
                            rank_reservation},
};

struct listed_policy {
    const struct policy *policy;
    int64_t rank;
};

typedef VEC(struct listed_policy) listed_policy_vec;

static int
compare_ranks(const void *a_, const void *b_)
{
    const struct listed_policy *a = a_, *b = b_;
    int order = COMPARE(a->rank, b->rank);
    return order ? order : strcmp(a->policy->meta.name, b->policy->meta.name);
}

/* Appends to 'known' the names of all that the request covers, whatever its parameter "name". */
static listed_policy_vec
list_wanted(const struct policy_scope *scope, enum policy_kind kind, atom_vec *known)
{
    const struct view *view = scope->view;
    const char *name = view_parameter(view, "name");
    bool only_active = str_equal(view_parameter(view, "active"), "true");
    policy_vec all = {0};
    listed_policy_vec wanted = {0};
    sched_list_policies(view->control->sched, kind, &all);
    VEC_FOR_EACH (item, &all) {
        const struct policy *policy = *item;
        if (!policy_scope_covers(scope, policy) ||
            (only_active && sched_policy_problem(view->control->sched, policy, NULL))) {
            continue;
        }
        VEC_PUSH(known, policy->meta.name);
        if (!name || str_equal(name, policy->meta.name)) {
            int64_t rank = lists[kind].rank ? lists[kind].rank(view, policy) : 0;
            VEC_PUSH(&wanted, (struct listed_policy){policy, rank});
        }
    }
    VEC_DESTROY(&all);
    VEC_SORT(&wanted, compare_ranks);
    return wanted;
}

static void
add_activity(const struct view *view, const struct policy *policy, cJSON *json)
{
    struct buf message = {0};
    const char *reason = sched_policy_problem(view->control->sched, policy, &message);
    json_add_bool(json, "active", !reason);
    if (reason) {
        /* What is wrong with a policy can quote a user's name from its spec. */
        bool may_name_user = policy->meta.error && view->scope.n;
        json_add_string(json, "reason", reason);
        json_add_string(json, "message",
                        may_name_user ? "it has a mistake, which its status describes"
                                      : buf_string(&message));
    }
    buf_destroy(&message);
}

static void
add_policy(const struct policy_scope *scope, const struct policy *policy, cJSON *array)
{
    cJSON *json = json_add_object(array, NULL);
    json_add_string(json, "name", policy->meta.name);
    cJSON *target = json_add_object(json, "target");
    json_add_string(target, "kind", target_kind_names[policy->target.kind]);
    json_add_string(target, "namespace", policy->target.namespace);
    json_add_string(
        target, "name",
        str_or(policy->target.name, policy->target.kind == TARGET_USER ? UNKNOWN_USER : ""));
    add_activity(scope->view, policy, json);
    lists[policy->kind].report(scope, policy, json);
}

/* Returns N_POLICY_KINDS for all kinds. */
static enum policy_kind
read_kind(struct view *view)
{
    const char *text = view_parameter(view, "kind");
    int kind = text ? str_index(text, policy_kind_names, N_POLICY_KINDS) : N_POLICY_KINDS;
    if (kind < 0) {
        view_fail(view, 400, "kind must be QueuePolicy, Budget or Reservation");
    }
    return kind < 0 ? N_POLICY_KINDS : (enum policy_kind) kind;
}

bool
policies_are_daily(const cJSON *parameters)
{
    return str_equal(json_member_string(parameters, "daily"), "true");
}

void
render_policies(struct view *view)
{
    const char *name = view_parameter(view, "name");
    enum policy_kind only = read_kind(view);
    struct policy_scope scope;
    policy_scope_init(&scope, view);

    atom_vec known = {0};
    json_add_int(view->json, "offset", (int64_t) view->offset);
    for (enum policy_kind kind = 0; kind < N_POLICY_KINDS; kind++) {
        listed_policy_vec wanted = only == kind || only == N_POLICY_KINDS
                                       ? list_wanted(&scope, kind, &known)
                                       : (listed_policy_vec){0};
        json_add_int(view->json, lists[kind].total_key, (int64_t) wanted.n);
        cJSON *array = json_add_array(view->json, lists[kind].key);
        for (size_t i = 0; i < wanted.n; i++) {
            if (name || view_page_has(view, i)) {
                add_policy(&scope, wanted.items[i].policy, array);
            }
        }
        VEC_DESTROY(&wanted);
    }
    if (name && !ATOMS_CONTAIN(&known, atom_find(name))) {
        view_fail_unknown(view, only == N_POLICY_KINDS ? "policy" : policy_kind_names[only], name,
                          scope.covers_all ? NULL : "among those that apply here", &known);
    }
    if (policies_are_daily(view->parameters) && view->status == 200) {
        report_budget_days(view, json_edit(view->json, lists[POLICY_BUDGET].key));
    }
    VEC_DESTROY(&known);
    policy_scope_destroy(&scope);
}
