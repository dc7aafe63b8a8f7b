/* What the views say of evictions: see "lastEviction" and "preemptions" in docs/visibility.md. */
#include "unit/control/cases.h"

#define LAST(yaml) VIEW("workload", "{namespace: ns, name: j}", "{lastEviction: " yaml "}")
#define LOGGED(yaml) VIEW("preemptions", "{}", yaml)

/* RUNNING_JOB takes 5.5 s, and the job's 4 CPUs then lose half an hour each. */
#define PREEMPTED RUNNING_JOB, RUN(1794.6), JOB("urgent", HIGH_PRIORITY), SETTLE
#define STOPS PATCH("jobs/j", JOB_SUSPENDED), DELETE("pods/p"), RUN(3)
#define RUNS_AGAIN DELETE("jobs/urgent"), RUN(5), PATCH("jobs/j", JOB_ACTIVE), SETTLE

#define URGENT                                                                                     \
    "{clusterQueue: q, namespace: ns, name: 'job-urgent-*', job: {kind: Job, name: urgent}}"
#define BY_URGENT                                                                                  \
    LAST("{reason: Preempted, cause: InClusterQueue, count: 1, ranSeconds: 1800, lost: {cpu: 2},"  \
         " preemptor: " URGENT "}")
#define ONE_LOGGED                                                                                 \
    LOGGED("{total: 1, items: [{reason: InClusterQueue, ranSeconds: 1800, lost: {cpu: 2},"         \
           " victim: {clusterQueue: q, namespace: ns, job: {name: j}}, preemptor: " URGENT "}]}")

/* A Workload as an earlier release left it after a preemption. */
#define OLD_VICTIM                                                                                 \
    WORKLOAD(                                                                                      \
        "j", NULL,                                                                                 \
        "{status: {schedulingStats: {evictions: [{reason: Preempted, count: 3}]}, conditions: ["   \
        "{type: Evicted, status: 'True', reason: Preempted,"                                       \
        " lastTransitionTime: '2020-01-02T03:04:05Z', message: 'Preempted to accommodate a"        \
        " workload; preemptor path: /lab/other; preemptee path: /lab/q; preemptor: team/big'}]}}")
#define OLD_PREEMPTION                                                                             \
    LAST("{time: '2020-01-02T03:04:05Z', reason: Preempted, count: 3, ranSeconds: null,"           \
         " preemptor: {clusterQueue: other, namespace: team, job: {name: big}}}")

#define NAMESPACE(name) CREATE("namespaces/" name, "{}", "{metadata: {namespace: null}}", NULL)

static const struct table_case cases[] = {
    {"a job that was never evicted", {RUNNING_JOB, LAST("null"), LOGGED("{total: 0, items: []}")}},
    {"a preemption is known while the job stops, waits and runs again",
     {PREEMPTED, BY_URGENT, STOPS, BY_URGENT, RUNS_AGAIN,
      STORED(ITS_WORKLOAD, WITH_CONDITION("Evicted", "False", "message: 'Previously: *'")),
      BY_URGENT, ONE_LOGGED}},
    {"a restart loses nothing, though the preemptor is gone",
     {PREEMPTED, STOPS, RUNS_AGAIN, RESTART, SETTLE, BY_URGENT, ONE_LOGGED}},
    {"a standby knows the same", {PREEMPTED, RESTART_AS_STANDBY, SETTLE, BY_URGENT, ONE_LOGGED}},
    {"the log outlives the victim",
     {PREEMPTED, STOPS, DELETE("jobs/j"), DELETE(ITS_WORKLOAD), RUN(5), GONE(ITS_WORKLOAD),
      ONE_LOGGED}},
    {"each preemption is counted and logged",
     {PREEMPTED, STOPS, RUNS_AGAIN, JOB("second", HIGH_PRIORITY), SETTLE,
      LAST("{count: 2, preemptor: {job: {name: second}}}"),
      VIEW("preemptions", "{limit: '1', offset: '1'}",
           "{total: 2, items: [{preemptor: {job: {name: urgent}}}]}")}},
    {"a hold of a waiting victim does not hide the preemption",
     {PREEMPTED, STOPS, PATCH("jobs/j", HELD), RUN(3), BY_URGENT,
      LAST("{counts: {Preempted: 1, Deactivated: 1}}")}},
    {"a hold of a job that never ran is no eviction",
     {WAITING_JOB, PATCH("jobs/j", HELD), RUN(3), LAST("null")}},
    {"a hold of a running job",
     {RUNNING_JOB, PATCH("jobs/j", HELD), SETTLE, STOPS,
      LAST("{reason: Deactivated, message: '*usher/hold', count: 1, preemptor: null}"),
      LOGGED("{total: 0}")}},
    {"a stopped queue",
     {RUNNING_JOB, PATCH("clusterqueues/q", "{spec: {stopPolicy: HoldAndDrain}}"), SETTLE,
      LAST("{reason: ClusterQueueStopped, count: 1}")}},
    {"a time limit",
     {JOB("j", TIME_LIMIT("10")), RUN(12),
      LAST("{reason: DeactivatedDueToMaximumExecutionTimeExceeded, count: 1, ranSeconds: 10}")}},
    {"an earlier release's preemption is read from Kueue's conditions",
     {JOB("first", "{}"), SETTLE, OLD_VICTIM, SETTLE, OLD_PREEMPTION, LOGGED("{total: 1}"),
      DELETE("jobs/first"), RUN(5),
      STORED("workloads/j", "{status: {admission: {clusterQueue: q}}}"), OLD_PREEMPTION,
      LOGGED("{total: 1}")}},
    {"version 1 stays readable",
     {WORKLOAD(
          "j", NULL,
          WITH_CONDITION("LastEviction", "True",
                         "reason: PodsReadyTimeout, message: '{\"v\": 1, \"message\": \"late\","
                         " \"pods\": \"none\", \"ranSeconds\": 9, \"lost\": {\"cpu\": 2}}'")),
      SETTLE, LAST("{message: late, pods: none, ranSeconds: 9, lost: {cpu: 2}}")}},
    {"a later format gives its time and reason alone",
     {WORKLOAD("j", NULL,
               WITH_CONDITION("LastEviction", "True",
                              "reason: Preempted, message: '{\"v\": 2, \"ranSeconds\": 1}'")),
      SETTLE, LAST("{reason: Preempted, ranSeconds: null}")}},
    {"a party that is out of scope has only its ClusterQueue",
     {NAMESPACE("team"), NAMESPACE("third"), OLD_VICTIM, SETTLE,
      VIEW_IN("[ns]", "workload", "{name: j}",
              "{lastEviction: {preemptor: {clusterQueue: other, namespace: null, job: null}}}"),
      VIEW_IN("[team]", "preemptions", "{}",
              "{items: [{victim: {clusterQueue: q, namespace: null, name: null, localQueue: null},"
              " preemptor: {job: {name: big}}}]}"),
      VIEW_IN("[third]", "preemptions", "{}",
              "{total: 0, items: [], others: [{clusterQueue: q, count: 1}]}")}},
};

int
main(void)
{
    return run_cases(cases, ARRAY_SIZE(cases));
}
