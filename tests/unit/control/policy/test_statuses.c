/* The statuses, events and gauges of policies, and how often statuses are written. */
#include "policy_cases.h"

#define ACTIVE(target, status, rest) STORED(target, WITH_CONDITION("Active", status, rest))
#define HOURS(n) PATCH("budgets/b", "{spec: {hours: {cpu: " n "}}}"), RUN(2)
#define SMALL_JOB(name, user)                                                                      \
    JOB(name, "{metadata: {annotations: {usher/user: " user "}}, spec: {template: {spec:"          \
              " {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}}}")
#define ONE_EACH POLICY("queuepolicies/p", OF_QUEUE ", perUser: {running: 1}")
#define FOUR_JOBS(prefix)                                                                          \
    SMALL_JOB(prefix "1", "ana"), SMALL_JOB(prefix "2", "ana"), SMALL_JOB(prefix "3", "ana"),      \
        SMALL_JOB(prefix "4", "ana"), RUN(2)

/* The decision is made, and its write is not sent yet. */
static void
do_decide_only(const struct action *action)
{
    for (int i = 0; i < 5; i++, now += USEC_MS) {
        VEC_FOR_EACH (informer, &informers) {
            watch_until(*informer, journal.n);
        }
        turn();
    }
    assert_false(list_is_empty(&queue));
}

static void
do_restart_as_shadow(const struct action *action)
{
    do_stand_by(action);
    control_shadow(control);
}

static const struct table_case cases[] = {
    {"a policy says whether it is in force, and one that is not affects nothing",
     {POLICY("queuepolicies/p", OF_COHORT ", perUser: {running: 0}"), JOB("j", "{}"), RUN(2),
      ACTIVE("queuepolicies/p", "False", "reason: TargetNotFound, message: 'Cohort c doesn?t*'"),
      GAUGE("policy_in_force{*policy=\"p\",reason=\"TargetNotFound\"}", 0), STARTED("j"),
      IN_COHORT("c"), RUN(2),
      ACTIVE("queuepolicies/p", "True",
             "reason: InForce, observedGeneration: 1, message: '*1 ClusterQueue under Cohort c'"),
      PATCH("queuepolicies/p", "{spec: {aging: {add: 1, every: soon}}}"), RUN(2),
      ACTIVE("queuepolicies/p", "False",
             "reason: Invalid, observedGeneration: 2, message: 'spec.aging.every*'")}},
    {"a Budget that is invalid holds up nothing",
     {CPU_BUDGET("-1"), JOB("j", "{}"), RUN(2), STARTED("j"),
      ACTIVE("budgets/b", "False", "reason: Invalid")}},
    {"a Budget tells of a flavor that does not exist, and names no user",
     {BUDGET("target: {kind: User, name: ana}, hours: {cpu: 1}, flavors: [f, typo]"), RUN(2),
      ACTIVE("budgets/b", "True",
             "message: 'Applies to the user?s jobs in every queue. ResourceFlavor typo doesn?t "
             "exist'")}},
    {"an edit of a limit reaches the messages of jobs far back in the queue",
     {ONE_EACH, FOUR_JOBS("a"), FOUR_JOBS("b"), FOUR_JOBS("c"), FOUR_JOBS("d"), RUN(5),
      WAITS("d4", "to 1 running"), PATCH("queuepolicies/p", "{spec: {perUser: {running: 2}}}"),
      RUN(5), WAITS("d4", "to 2 running"),
      PATCH("queuepolicies/p", "{spec: {perUser: {running: 0}}}"), RUN(5),
      WAITS("d4", "to 0 running")}},
    {"a new policy withdraws an admission that is not sent yet",
     {JOB("j", "{}"),
      {do_decide_only},
      POLICY("queuepolicies/p", OF_QUEUE ", perUser: {running: 0}"),
      RUN(5),
      WAITS("j", "QueuePolicy p")}},
    {"a policy stays in force while its kind cannot be listed",
     {ONE_EACH, RUN(2), FAIL_LISTS("queuepolicies"), SMALL_JOB("j", "ana"), SMALL_JOB("k", "ana"),
      RUN(5), STARTED("j"), WAITS("k", "QueuePolicy p"),
      GAUGE("policy_list_failing{kind=\"QueuePolicy\"}", 1)}},
    {"gauges count held workloads and users at their limit, on a standby too",
     {ONE_EACH, SMALL_JOB("a", "ana"), SMALL_JOB("b", "ana"), SMALL_JOB("c", "ana"),
      SMALL_JOB("d", "bob"), RUN(5), RESTART_AS_STANDBY, RUN(5),
      GAUGE("policy_held_workloads{cluster_queue=\"q\",policy=\"p\",rule=\"per_user\"}", 2),
      GAUGE("policy_users_at_limit{limit=\"running\",policy=\"p\"}", 2),
      GAUGE("policy_users_at_limit{limit=\"pending\",policy=\"p\"}", 0), GAUGE("*ana*", -1)}},

    {"a Budget's status has its figures and its period",
     {BUDGET(OF_QUEUE ", hours: {cpu: 12.5, memory: 3Gi}"), RUN(2),
      STATUS_IS("budgets/b", "spent: {cpu: '0'}, remaining: {cpu: '12.5', memory: '3221225472'},"
                             " periodStart: '2023-11-01T00:00:00Z', spentAt: null, warned: null,"
                             " resetsAt: '2023-12-01T00:00:00Z',"
                             " summary: {remaining: '12.5 cpu-hours, 3Gi memory-hours'}"),
      STORED("budgets/b", WITH_CONDITION("Spent", "False", "reason: HoursLeft")),
      GAUGE("budget_reset_time_seconds{budget=\"b\"}", 1701388800)}},
    {"nothing is written while nothing is spent",
     {CPU_BUDGET("9"), ONE_EACH, RUN(2), COUNTING, RUN(86400), WRITES("budgets", 0, 0), COUNTING,
      RESTART, RUN(60), WRITES("queuepolicies", 0, 0)}},
    {"a shadow counts spending, and writes nothing",
     {RUNNING_JOB,
      {do_restart_as_shadow},
      CPU_BUDGET("1"),
      COUNTING,
      RUN(1794.5),
      SPENT(2),
      WRITES("budgets", 0, 0),
      EVENTS("")}},
    {"a large Budget is written once a minute, and when its last job ends",
     {CPU_BUDGET("5000"), RUNNING_JOB, RUN(15), COUNTING, RUN(600), WRITES("budgets", 9, 10),
      RUN(280), ENDS, STATUS_IS("budgets/b", "summary: {spent: '1 cpu-hours'}"), COUNTING, RUN(600),
      WRITES("budgets", 0, 0)}},
    {"a small Budget is written at each percent",
     {CPU_BUDGET("1"), RUNNING_JOB, RUN(15), COUNTING, RUN(450), WRITES("budgets", 45, 50)}},
    {"a tiny Budget is written at most once a second",
     {CPU_BUDGET("1m"), RUNNING_JOB, COUNTING, RUN(30), WRITES("budgets", 20, 30)}},
    {"each warning comes on time and once, and again after the Budget is raised",
     {HAS_STORE,
      COUNTING,
      CPU_BUDGET("100"),
      RUNNING_JOB,
      RUN(71990),
      EVENTS(""),
      RUN(10),
      EVENTS("BudgetNearlySpent"),
      RESTART,
      RUN(17990),
      EVENTS(""),
      RUN(10),
      EVENTS("BudgetSpent"),
      STATUS_IS("budgets/b", "warned: {cpu: 100}, remaining: {cpu: '0'}"),
      RESTART,
      RUN(60),
      HOURS("101"),
      EVENTS(""),
      STATUS_IS("budgets/b", "warned: {cpu: 80}, spentAt: null"),
      RUN(900),
      EVENTS("BudgetSpent"),
      HOURS("127"),
      RUN(600),
      EVENTS("BudgetNearlySpent")}},
    {"the next period starts the jobs that waited, and has its own warnings",
     {HAS_STORE, BUDGET(OF_QUEUE ", hours: {cpu: 1}, period: Week"), TWO_HOURS_USED, ENDS,
      JOB("k", "{}"), RUN(5), WAITS("k", "resets at 2023-11-20T00:00:00Z"),
      GAUGE("policy_held_workloads{*policy=\"b\",rule=\"budget\"}", 1), COUNTING,
      RUN(5 * 86400 + 4580), WAITS("k", "Budget b"), RUN(20), STARTED("k"),
      STATUS_IS("budgets/b", "warned: null, resetsAt: '2023-11-27T00:00:00Z'"), RUN(1000),
      EVENTS("BudgetNearlySpent BudgetSpent")}},

    {"a Reservation's status follows the time, and the jobs in its way",
     {RUNNING_JOB,
      POLICY("reservations/r", OF_QUEUE ", start: '2023-11-14T23:23:20+01:00', duration: 90m"),
      RUN(2),
      STATUS_IS("reservations/r", "phase: Upcoming, start: '2023-11-14T22:23:20Z',"
                                  " end: '2023-11-14T23:53:20Z', inTheWayCount: 1,"
                                  " inTheWay: [{namespace: ns, name: j, kind: Job}]"),
      COUNTING, RUN(580), WRITES("reservations", 0, 0), RUN(20),
      STATUS_IS("reservations/r", "phase: Begun, inTheWayCount: 1"),
      GAUGE("reservation_workloads_in_the_way{reservation=\"r\"}", 1), ENDS,
      STATUS_IS("reservations/r", "inTheWay: null, inTheWayCount: 0"), RUN(5400),
      STATUS_IS("reservations/r", "phase: Ended"),
      ACTIVE("reservations/r", "False", "reason: Ended")}},
};

int
main(void)
{
    return run_cases(cases, ARRAY_SIZE(cases));
}
