/* What a Budget has spent: the past, restarts, changes of leader, and edits. */
#include "policy_cases.h"

static void
do_switch_history_off(const struct action *action)
{
    crash();
    config.job_history.enabled = false;
    boot();
}

static void
do_keep_few_records(const struct action *action)
{
    config.job_history.max_records = 4;
}

/* As many jobs as 'seconds' run one after another, and each uses one CPU-hour. */
static void
do_run_jobs(const struct action *action)
{
    for (int i = 0; i < (int) action->seconds; i++) {
        const char *job = sample_keep_text(xasprintf("jobs/n%zu", journal.n));
        const struct action steps[] = {CREATE(job, "{" JOB_FIELDS ", " QUEUED "}", "{}", NULL),
                                       RUN(900), PATCH(job, JOB_COMPLETE), RUN(5)};
        for (size_t step = 0; step < ARRAY_SIZE(steps); step++) {
            steps[step].run(&steps[step]);
        }
    }
}

/* With this many Budgets, one reading of a few segments takes several steps. */
static void
do_add_many_budgets(const struct action *action)
{
    for (int i = 0; i < 400; i++) {
        do_create(&(struct action) POLICY(sample_keep_text(xasprintf("budgets/other%d", i)),
                                          OF_QUEUE ", hours: {cpu: 1000}"));
    }
}

static void
do_let_list(const struct action *action)
{
    unlistable = NULL;
}

static void
do_finish_unseen(const struct action *action)
{
    do_patch(&(struct action) PATCH("pods/p", POD_ENDED));
    do_patch(&(struct action) PATCH(
        "jobs/j", sample_keep_text(xasprintf(
                      "{status: {active: 0, completionTime: '%s', conditions: [{type: Complete,"
                      " status: 'True', lastTransitionTime: '%s'}]}}",
                      usec_format(now).text, usec_format(now).text))));
}

/* The controller takes its turns while job history is still being listed. */
static void
do_run_while_history_loads(const struct action *action)
{
    for (int i = 0; i < 100; i++, now += 50 * USEC_MS) {
        VEC_FOR_EACH (informer, &informers) {
            if (!str_equal((*informer)->plural, "configmaps")) {
                (*informer)->synced ? watch_until(*informer, journal.n) : list(*informer);
            }
        }
        turn();
        while (!list_is_empty(&queue)) {
            send_next();
        }
        while (flights.n) {
            advance(0);
        }
    }
}

static void
do_switch_usage_history_off(const struct action *action)
{
    config.sched.history = (struct history_policy){0};
}

/* clang-format off */
#define HISTORY_OFF {do_switch_history_off}
#define FEW_RECORDS {do_keep_few_records}
#define RUN_JOBS(n) {do_run_jobs, .seconds = (n)}
#define ENDS_UNSEEN {do_finish_unseen}
/* clang-format on */
#define GOES DELETE("jobs/j"), DELETE("pods/p"), DELETE(ITS_WORKLOAD), RUN(5), GONE(ITS_WORKLOAD)
#define EDIT(spec) PATCH("budgets/b", "{spec: {" spec "}}"), SETTLE
#define OF_ANA "{metadata: {annotations: {usher/user: ana}}}"

/* Restarts 40 times, each just before a whole second, in 45 minutes. */
static void
do_restart_often(const struct action *action UNUSED)
{
    usec_t end = now + 45 * USEC_MINUTE;
    for (int i = 0; i < 40; i++) {
        now += USEC_MINUTE - now % USEC_SECOND - 50 * USEC_MS;
        do_restart(&(struct action){0});
        do_run(&(struct action){.seconds = 2});
    }
    do_run(&(struct action){.seconds = (double) (end - now) / USEC_SECOND});
}

static const struct table_case cases[] = {
    {"a new Budget counts a running job, and goes on",
     {HAS_STORE, TWO_HOURS_USED, CPU_BUDGET("100"), SETTLE, SPENT(2), RUN(899.5), SPENT(3)}},
    {"a new Budget counts a stored record before the next job can start",
     {HAS_STORE, TWO_HOURS_USED, ENDS, GOES, CPU_BUDGET("1"), JOB("k", "{}"), RUN(5), SPENT(2),
      WAITS("k", "Budget b is spent")}},
    {"a new Budget counts a record that is not stored",
     {TWO_HOURS_USED, ENDS, GOES, CPU_BUDGET("100"), SETTLE, SPENT(2)}},
    {"a new Budget counts the daily sums, in a reading of several steps",
     {HAS_STORE,
      FEW_RECORDS,
      RUN_JOBS(20),
      GONE("configmaps/usher-jobs-00000001"),
      CPU_BUDGET("19.5"),
      {do_add_many_budgets},
      JOB("k", "{}"),
      RUN(5),
      STATUS_IS("budgets/b", "summary: {spent: '20 cpu-hours'}"),
      STATUS_IS("budgets/other399", "summary: {spent: '20 cpu-hours'}"),
      WAITS("k", "Budget b is spent")}},
    {"only the Budget's flavors count, and an edit of them counts the period again",
     {HAS_STORE, TWO_HOURS_USED, ENDS, BUDGET(OF_QUEUE ", hours: {cpu: 9}, flavors: [g]"), SETTLE,
      SPENT(0), EDIT("flavors: [f, g]"), SPENT(2), EDIT("flavors: [g]"), SPENT(0)}},
    {"a resource that is added to a Budget counts the period so far",
     {HAS_STORE, BUDGET(OF_QUEUE ", hours: {memory: 9Gi}"), TWO_HOURS_USED, ENDS,
      EDIT("hours: {cpu: 9, memory: null}"), SPENT(2), RUN(2),
      STATUS_IS("budgets/b", "spent: {memory: null}, remaining: {memory: null}")}},
    {"a user and a LocalQueue count only their own jobs",
     {HAS_STORE, JOB("j", OF_ANA), RUN(1800), PATCH("jobs/j", JOB_COMPLETE), RUN(5), RUN_JOBS(1),
      BUDGET("target: {kind: User, name: ana}, hours: {cpu: 9}"), SETTLE, SPENT(2),
      EDIT("target: {name: bob}"), SPENT(0), EDIT("target: {name: '(unknown)'}"), SPENT(1),
      EDIT("target: {kind: LocalQueue, namespace: other, name: q}"), SPENT(0),
      EDIT("target: {namespace: ns}"), RUN(2),
      STATUS_IS("budgets/b", "summary: {spent: '3 cpu-hours'}")}},
    {"an edit while Usher is down discards the checkpoint",
     {HAS_STORE, CPU_BUDGET("100"), TWO_HOURS_USED, ENDS,
      PATCH("budgets/b", "{spec: {flavors: [g]}}"), RESTART, SETTLE, SPENT(0)}},

    {"restarts neither lose nor double",
     {HAS_STORE, CPU_BUDGET("100"), TWO_HOURS_USED, RESTART, SETTLE, SPENT(2), DOWN_FOR(899),
      RESTART, SETTLE, SPENT(3), ENDS, RESTART, SETTLE, SPENT(3), COUNTING, RESTART, RUN(600),
      WRITES("budgets", 0, 0)}},
    {"nor do they lose the fraction of a second that a running job is into",
     {HAS_STORE, CPU_BUDGET("100"), TWO_HOURS_USED, {do_restart_often}, SPENT(5)}},
    {"a job that ended while no Usher ran counts until its end",
     {HAS_STORE, CPU_BUDGET("100"), TWO_HOURS_USED, DOWN_FOR(900), ENDS_UNSEEN, DOWN_FOR(3600),
      RESTART, RUN(5), SPENT(3), RESTART, RUN(5), SPENT(3)}},
    {"a standby counts as time passes, writes nothing, and takes over",
     {HAS_STORE, CPU_BUDGET("2.5"), TWO_HOURS_USED, RESTART_AS_STANDBY, COUNTING, RUN(900),
      SPENT(3), WRITES("budgets", 0, 0), TAKES_OVER, SETTLE, SPENT(3),
      STATUS_IS("budgets/b", "spentAt: {cpu: '2023-11-14T22:50:5*'}")}},
    {"a standby takes the leader's figure",
     {HAS_STORE, CPU_BUDGET("100"), TWO_HOURS_USED, ENDS, RESTART_AS_STANDBY, SETTLE,
      PATCH("budgets/b", "{status: {spent: {cpu: '2.5'}}}"), SETTLE, SPENT(2.5)}},
    {"when the Budget ran out survives a restart",
     {HAS_STORE, BUDGET(OF_QUEUE ", hours: {cpu: 1}, whenSpent: Demote"), TWO_HOURS_USED, ENDS,
      DOWN_FOR(3600), RESTART, RUN(5),
      STATUS_IS("budgets/b", "spentAt: {cpu: '2023-11-14T22:28:2*'}")}},
    {"a period that turned while no Usher ran counts from its start",
     {HAS_STORE, BUDGET(OF_QUEUE ", hours: {cpu: 1000}, period: Week"), TWO_HOURS_USED,
      DOWN_FOR(5 * 86400 + 6399), RESTART, SETTLE, SPENT(2),
      STATUS_IS("budgets/b", "periodStart: '2023-11-20T00:00:00Z'")}},
    {"nothing starts while history is loading",
     {{do_switch_usage_history_off},
      RESTART,
      HAS_STORE,
      TWO_HOURS_USED,
      ENDS,
      GOES,
      CPU_BUDGET("1"),
      JOB("k", "{}"),
      RESTART,
      {do_run_while_history_loads},
      STORED("workloads/*-k-*", "{status: {admission: null}}"),
      RUN(5),
      WAITS("k", "Budget b is spent")}},
    {"history that cannot be listed leaves the checkpoint, and is counted once it can be",
     {{do_switch_usage_history_off},
      RESTART,
      HAS_STORE,
      CPU_BUDGET("1"),
      TWO_HOURS_USED,
      ENDS,
      GOES,
      POLICY("budgets/new", OF_QUEUE ", hours: {cpu: 9}"),
      JOB("k", "{}"),
      RESTART_UNABLE_TO_LIST("configmaps"),
      RUN(5),
      WAITS("k", "Budget b is spent"),
      STATUS_IS("budgets/new", "spent: {cpu: '0'}"),
      {do_let_list},
      RESTART,
      RUN(5),
      SPENT(2),
      STATUS_IS("budgets/new", "summary: {spent: '2 cpu-hours'}")}},
    {"with job history off, the status is the checkpoint",
     {HISTORY_OFF, CPU_BUDGET("100"), TWO_HOURS_USED, DOWN_FOR(899.5), RESTART, SETTLE, SPENT(3),
      ENDS, GOES, RESTART, SETTLE, SPENT(3)}},
    {"the period None counts from the creation, even once that day is summed",
     {HAS_STORE, FEW_RECORDS, RUN_JOBS(1), BUDGET(OF_QUEUE ", hours: {cpu: 99}, period: None"),
      RUN_JOBS(16), GONE("configmaps/usher-jobs-00000001"), RESTART, RUN(5),
      STATUS_IS("budgets/b", "summary: {spent: '16 cpu-hours'}, resetsAt: null")}},

    {"a Cohort that appears later counts its members' period so far",
     {HAS_STORE, BUDGET(OF_COHORT ", hours: {cpu: 9}"), TWO_HOURS_USED, ENDS, SPENT(0),
      STORED("budgets/b", WITH_CONDITION("Active", "False", "reason: TargetNotFound")),
      IN_COHORT("c"), SPENT(2), RESTART, RUN(5), SPENT(2)}},
    {"a queue that leaves a Cohort takes nothing back, and brings nothing twice",
     {HAS_STORE, POLICY("cohorts/c", ""), IN_COHORT("c"), BUDGET(OF_COHORT ", hours: {cpu: 9}"),
      TWO_HOURS_USED, ENDS, IN_COHORT("null"), RUN(2), SPENT(2), RESTART, RUN(5), SPENT(2),
      IN_COHORT("c"), RUN(2), SPENT(2), RESTART, RUN(5), SPENT(2)}},
};

int
main(void)
{
    return run_cases(cases, ARRAY_SIZE(cases));
}
