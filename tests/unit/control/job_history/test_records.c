/* What is recorded of a Workload, and what its writes wait for. */
#include "unit/control/cases.h"

#define ITEMS(yaml) VIEW("jobhistory", "{name: j, live: 'true'}", "{items: [" yaml "]}")
#define HOURS(n) VIEW("usage", "{}", "{items: [{resource: cpu, hours: " n "}]}")
#define SUCCEEDS PATCH("pods/p", POD_ENDED), PATCH("jobs/j", JOB_COMPLETE)
#define SEGMENT "configmaps/usher-jobs-00000001"
#define NO_FINALIZER "{metadata: {finalizers: []}}"
#define STATUS ITS_WORKLOAD "/status"

/* Holds the running Job after a minute and lets it run again, as many times as 'seconds'. */
static void
do_pause_often(const struct action *action)
{
    static const struct action steps[] = {
        PATCH("jobs/j", HELD),
        SETTLE,
        PATCH("jobs/j", JOB_SUSPENDED),
        RUN(5),
        PATCH("jobs/j", "{metadata: {annotations: {usher/hold: null}}}"),
        SETTLE,
        PATCH("jobs/j", JOB_ACTIVE),
        SETTLE,
    };
    for (int i = 0; i < (int) action->seconds; i++) {
        now += USEC_MINUTE;
        for (size_t step = 0; step < ARRAY_SIZE(steps); step++) {
            steps[step].run(&steps[step]);
        }
    }
}

/* The runs are as many as 'seconds', and the job held its 4 CPUs for all of its "runSeconds". */
static void
expect_runs_add_up(const struct action *action)
{
    struct buf text = {0};
    views_render(control, views_find("jobhistory"), sample("{name: j, live: 'true'}"), NULL, &text);
    const cJSON *job =
        json_first(json_get(sample_keep_json(json_parse_string(text.data)), "items"));
    buf_destroy(&text);
    int64_t n_runs = 0;
    double cpu_seconds = 0;
    JSON_FOR_EACH (run, json_get(job, "runs")) {
        n_runs += 1 + json_int(run, "mergedRuns", 0);
        cpu_seconds += json_double(json_first(json_get(run, "held")), "amount", 0) *
                       (double) (json_time(run, "end") - json_time(run, "start")) / USEC_SECOND;
    }
    assert_int_equal(n_runs, action->seconds);
    assert_true(json_count(json_get(job, "runs")) < (size_t) n_runs);
    assert_float_equal(cpu_seconds, 4 * json_double(job, "runSeconds", 0), 0.01);
    assert_in_range(json_int(job, "runSeconds", 0), 60 * (n_runs - 1), 67 * n_runs);
}

static const struct table_case cases[] = {
    {"the finalizer goes only after the record is stored",
     {HAS_STORE, RUNNING_JOB, SUCCEEDS, SENDS(KUBE_URGENT, "PATCH " STATUS, NULL),
      SENDS(KUBE_CREATE, "POST configmaps", NULL), TIMES_OUT,
      SENDS(KUBE_CREATE, "POST configmaps", NULL),
      SENDS(KUBE_STATUS, "PATCH " ITS_WORKLOAD, NO_FINALIZER), SENDS_NOTHING_FOR(60)}},
    {"a new leader does not store again what the last one stored",
     {HAS_STORE, RUNNING_JOB, SUCCEEDS, SENDS(KUBE_URGENT, "PATCH " STATUS, NULL),
      SENDS(KUBE_CREATE, "POST configmaps", NULL), LANDS, RESTART,
      SENDS(KUBE_STATUS, "PATCH " ITS_WORKLOAD, NO_FINALIZER), SENDS_NOTHING_FOR(60)}},
    {"the quota of a deleted Workload does not wait for its record",
     {HAS_STORE, RUNNING_JOB, STALL_WATCH("configmaps"), DELETE("jobs/j"), DELETE(ITS_WORKLOAD),
      SETTLE, DELETE("pods/p"), RUN(1),
      SENDS(KUBE_URGENT, "PATCH " STATUS, "{status: {admission: null}}"),
      SENDS(KUBE_CREATE, "POST configmaps", NULL), SETTLE, GONE(ITS_WORKLOAD),
      ITEMS("{result: Deleted, runs: [{reason: null, flavors: [f]}]}")}},
    {"without a namespace to store in, nothing waits and the records stay in memory",
     {RUNNING_JOB, SUCCEEDS, SETTLE, STORED(ITS_WORKLOAD, NO_FINALIZER),
      ITEMS("{result: Succeeded}"),
      VIEW("jobhistory", "{}", "{problems: ['*namespace does not exist']}"), HAS_STORE, RUN(1),
      STORED(SEGMENT, "{metadata: {labels: {usher/job-history: jobs}}}")}},
    {"nor does anything wait for ConfigMaps that cannot be listed",
     {HAS_STORE, RESTART_UNABLE_TO_LIST("configmaps"), RUNNING_JOB, SUCCEEDS, SETTLE,
      STORED(ITS_WORKLOAD, NO_FINALIZER),
      VIEW("jobhistory", "{}", "{problems: ['*cannot be read*'], items: [{name: j}]}")}},
    {"a Workload that waits already is let go when the lists begin to fail",
     {HAS_STORE, RUNNING_JOB, SUCCEEDS, SETTLE, FAIL_LISTS("configmaps"), RUN(2), GONE(SEGMENT),
      STORED(ITS_WORKLOAD, NO_FINALIZER)}},
    {"two lost replies that are far apart are not a long failure",
     {HAS_STORE, RUNNING_JOB, SUCCEEDS, SENDS(KUBE_URGENT, "PATCH " STATUS, NULL),
      SENDS(KUBE_CREATE, "POST configmaps", NULL), LANDS, TIMES_OUT, RUN(600), JOB("k", "{}"),
      SETTLE, PATCH("jobs/k", JOB_COMPLETE), SETTLE, SENDS(KUBE_CREATE, "PATCH " SEGMENT, NULL),
      TIMES_OUT, VIEW("jobhistory", "{}", "{problems: []}"),
      SENDS(KUBE_CREATE, "PATCH " SEGMENT, NULL)}},
    {"a standby has the record before it is stored",
     {HAS_STORE, RUNNING_JOB, SUCCEEDS, SETTLE, RESTART_AS_STANDBY, RUN(5), GONE(SEGMENT),
      ITEMS("{result: Succeeded}")}},
    {"a running job counts until now",
     {HAS_STORE, RUNNING_JOB, RUN(1794.5), HOURS("2"),
      ITEMS("{result: null, runs: [{end: null}]}")}},
    {"a prebuilt Workload is recorded as its job, and then let go",
     {HAS_STORE, JOB("j", "{metadata: {labels: {" LABEL_PREBUILT_WORKLOAD ": w}}}"),
      WORKLOAD("w", NULL, "{}"), RUN(60), PATCH("jobs/j", JOB_COMPLETE), RUN(5), RESTART, RUN(5),
      STORED("workloads/w", NO_FINALIZER),
      ITEMS("{kind: Job, workload: w, result: Succeeded, runs: [{flavors: [f]}]}")}},
    {"a retry limit is named",
     {HAS_STORE,
      WORKLOAD("j", NULL,
               "{spec: {active: false}, status: {conditions: [{type: Evicted, status: 'True',"
               " reason: DeactivatedDueToRequeuingLimitExceeded}]}}"),
      SETTLE, ITEMS("{kind: Workload, result: Deactivated, reason: RequeuingLimitExceeded}")}},
    {"the runs of version 1 open whole",
     {WORKLOAD(
          "j", NULL,
          "{spec: {queueName: none}, status: {conditions: [{type: Runs, status: 'True', message:"
          " '1 past 1 1600000000 1600000005 1600003600 q rack 3 r1,r2 Preempted InClusterQueue"
          " team Job big other 0 0 1 f cpu 2.5'}]}}"),
      SETTLE,
      ITEMS("{runSeconds: 3600, runs: [{start: '2020-09-13T12:26:40Z', level: rack, moreDomains: 1,"
            " admitted: '2020-09-13T12:26:45Z', domains: [r1, r2], cause: InClusterQueue,"
            " held: [{flavor: f, resource: cpu, amount: 2.5}], preemptor: {name: big}}]}")}},
    {"the oldest of very many runs are merged, and no hour is lost",
     {HAS_STORE,
      JOB("j", "{}"),
      SETTLE,
      PATCH("jobs/j", JOB_ACTIVE),
      SETTLE,
      {do_pause_often, .seconds = 399},
      PATCH("jobs/j", JOB_COMPLETE),
      RUN(5),
      {expect_runs_add_up, .seconds = 400}}},
};

int
main(void)
{
    return run_cases(cases, ARRAY_SIZE(cases));
}
