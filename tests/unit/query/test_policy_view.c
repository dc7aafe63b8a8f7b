/* The view "policies", where time must pass or a list must be long.  A case begins on Tuesday
 * 2023-11-14 at 22:13:20, and each job asks for the queue's 4 CPUs. */
#pragma GCC diagnostic ignored "-Wunused-function"
#include "unit/control/cases.h"

#define HOURS(n) RUN((n) *3600)
#define ON_QUEUE "{metadata: {namespace: null}, spec: {target: {kind: ClusterQueue, name: q}}}"
#define POLICY(target, spec) CREATE(target, ON_QUEUE, "{spec: " spec "}", NULL)
#define BY(user) "{metadata: {annotations: {usher/user: " user "}}}"
#define IN_SWEEP(sweep) "{metadata: {annotations: {usher/sweep: " sweep "}}}"
#define SPENDING(fields) "{budgets: [{resources: [{" fields "}]}]}"

/* The figures of an answer, which a pattern cannot match. */
static cJSON *
render(const char *parameters)
{
    struct buf text = {0};
    assert_int_equal(
        views_render(control, views_find("policies"), sample("%s", parameters), NULL, &text), 200);
    cJSON *view = sample_keep_json(json_parse_string(text.data));
    buf_destroy(&text);
    return view;
}

/* 'yaml' maps each day to the hours of the Budget 'target'. */
static void
expect_days(const struct action *action)
{
    const cJSON *budget =
        json_find(json_get(render("{daily: 'true'}"), "budgets"), "name", action->target);
    const cJSON *days = json_get(json_first(json_get(budget, "resources")), "days");
    const cJSON *expected = sample("%s", action->yaml);
    assert_non_null(days);
    assert_int_equal(json_count(days), json_count(expected));
    JSON_FOR_EACH (day, expected) {
        assert_float_equal(json_double(json_find(days, "day", day->string), "hours", -1),
                           json_double(day, "", 0), 0.01);
    }
}

#define DAYS(budget, yaml)                                                                         \
    {                                                                                              \
        expect_days, budget, yaml                                                                  \
    }

static void
submit_for_many_users(const struct action *action)
{
    for (int i = 0; i < 30; i++) {
        do_create(&(struct action){
            .target = sample_keep_text(xasprintf("jobs/j%d", i)),
            .base = "{" JOB_FIELDS ", " QUEUED "}",
            .yaml = sample_keep_text(xasprintf(BY("u%02d"), i)),
        });
    }
}

/* 'base' is the view's parameters, and 'yaml' the first QueuePolicy's users, in order. */
static void
expect_users(const struct action *action)
{
    struct buf names = {0};
    const cJSON *policy = json_first(json_get(render(action->base), "queuePolicies"));
    JSON_FOR_EACH (user, json_get(policy, "users")) {
        buf_separate(&names, " ");
        buf_add_string(&names, json_string(user, "user"));
    }
    assert_string_equal(sample_keep_text(buf_steal(&names)), action->yaml);
}

#define USERS(parameters, names)                                                                   \
    {                                                                                              \
        expect_users, .base = (parameters), .yaml = (names)                                        \
    }

static const struct table_case cases[] = {
    {"without policies every list is there, and empty",
     {VIEW("policies", "{daily: 'true'}",
           "{queuePolicies: [], budgets: [], reservations: [], totalBudgets: 0, problems: []}")}},

    {"a Budget runs out at its rate, and then says when it did",
     {POLICY("budgets/b", "{hours: {cpu: 10}}"), SETTLE,
      VIEW("policies", "{}", SPENDING("limit: 10, spent: 0, rate: 0, runsOutAt: null")),
      RUNNING_JOB, HOURS(1),
      VIEW("policies", "{}", SPENDING("rate: 4, runsOutAt: '2023-11-15T00:43:2*', spentAt: null")),
      HOURS(2),
      VIEW("policies", "{}", SPENDING("runsOutAt: null, spentAt: '2023-11-15T00:43:2*'"))}},

    {"a Budget that lasts until its reset does not run out",
     {POLICY("budgets/b", "{hours: {cpu: 1000}, period: Week}"), JOB("j", "{}"), SETTLE,
      VIEW("policies", "{}",
           "{budgets: [{periodStart: '2023-11-13T00:00:00Z', resetsAt: '2023-11-20T00:00:00Z',"
           " resources: [{rate: 4, runsOutAt: null}]}]}")}},

    {"each kind of target has its own days, of its own flavors",
     {JOB("j", BY("ana")), SETTLE, POD("p", "jobs/j", ON_NODE), PATCH("jobs/j", JOB_ACTIVE),
      HOURS(3), POLICY("budgets/queue", "{hours: {cpu: 100}}"),
      POLICY("budgets/local", "{hours: {cpu: 100}, target: {kind: LocalQueue, namespace: ns}}"),
      POLICY("budgets/ana", "{hours: {cpu: 100}, target: {kind: User, name: ana}}"),
      POLICY("budgets/bo", "{hours: {cpu: 100}, target: {kind: User, name: bo}}"),
      POLICY("budgets/other-flavor", "{hours: {cpu: 100}, flavors: [g]}"), SETTLE,
      DAYS("queue", "{2023-11-14: 7.11, 2023-11-15: 4.89}"),
      DAYS("local", "{2023-11-14: 7.11, 2023-11-15: 4.89}"),
      DAYS("ana", "{2023-11-14: 7.11, 2023-11-15: 4.89}"), DAYS("bo", "{}"),
      DAYS("other-flavor", "{}")}},

    {"a Budget without a period has only its part of its first day",
     {RUNNING_JOB, HOURS(1), POLICY("budgets/b", "{hours: {cpu: 100}, period: None}"), HOURS(2),
      DAYS("b", "{2023-11-14: 3.11, 2023-11-15: 4.89}")}},

    {"the caller comes first, then who is nearest to a limit, and a name pages the rest",
     {POLICY("queuepolicies/p", "{perUser: {running: 1, pending: 10},"
                                " exceptions: [{users: [u20], perUser: {pending: 2}}]}"),
      {submit_for_many_users},
      SETTLE,
      USERS("{caller: u25}", "u25 u00 u20 u01 u02 u03 u04 u05 u06 u07"),
      USERS("{name: p, offset: '27', limit: '2'}", "u27 u28"),
      VIEW("policies", "{}", "{queuePolicies: [{totalUsers: 30}]}")}},

    {"a user with no job has limits, which another namespace cannot ask for",
     {POLICY("queuepolicies/p", "{perUser: {running: 1},"
                                " exceptions: [{users: [ci], perUser: {running: 9}}]}"),
      SETTLE,
      VIEW("policies", "{user: ci}",
           "{queuePolicies: [{users: [{user: ci, exception: true, limits: {running: 9}}]}]}"),
      VIEW_IN("[ns]", "policies", "{user: ci, caller: ana}", "{queuePolicies: [{users: []}]}"),
      VIEW_IN("[ns]", "policies", "{caller: ci}",
              "{queuePolicies: [{users: [{user: ci, caller: true, limits: {running: 9}}]}]}")}},

    {"a caller's own job brings its queue's policies into scope, but not its other users",
     {CREATE("namespaces/other", "{}", "{metadata: {namespace: null}}", NULL),
      POLICY("queuepolicies/p", "{perUser: {running: 1}}"), JOB("a", BY("ana")), JOB("b", BY("bo")),
      SETTLE, VIEW_IN("[other]", "policies", "{caller: chen}", "{queuePolicies: []}"),
      VIEW_IN("[other]", "policies", "{caller: ana}",
              "{queuePolicies: [{totalUsers: 1, otherUsers: 1, users: [{user: ana}]}]}")}},

    {"a mistake in a policy is quoted only to those who see every namespace",
     {POLICY("queuepolicies/p", "{exceptions: [{users: [ci]}, {users: [ci]}]}"), SETTLE,
      VIEW("policies", "{}", "{queuePolicies: [{active: false, message: '*spec.exceptions*'}]}"),
      VIEW_IN("[ns]", "policies", "{}",
              "{queuePolicies: [{reason: Invalid, message: 'it has a mistake*'}]}"),
      VIEW("policies", "{active: 'true'}", "{queuePolicies: []}")}},

    {"a Reservation that has ended is not in force",
     {POLICY("reservations/r", "{start: '2023-11-14T23:00:00Z', duration: 1h}"), SETTLE,
      VIEW("policies", "{}", "{reservations: [{active: true, phase: Upcoming}]}"), HOURS(1),
      VIEW("policies", "{}", "{reservations: [{active: true, phase: Begun}]}"), HOURS(1),
      VIEW("policies", "{}", "{reservations: [{active: false, phase: Ended}]}")}},

    {"a sweep folds by state, and a sweep of one does not",
     {JOB("a", IN_SWEEP("s")), SETTLE, JOB("b", IN_SWEEP("s")), JOB("c", IN_SWEEP("t")),
      JOB("d", IN_SWEEP("s")), JOB("e", "{}"), SETTLE,
      VIEW("jobs", "{fold: 'true'}",
           "{total: 4, items: [{job: {name: a}, folded: null}, {job: {name: b}, folded: 2},"
           " {job: {name: c}, folded: null}, {job: {name: e}, position: 3}]}"),
      VIEW("jobs", "{sweep: s}", "{total: 3}"),
      VIEW("tree", "{sweep: s}", "{states: {Pending: 2}}")}},
};

int
main(void)
{
    return run_cases(cases, ARRAY_SIZE(cases));
}
