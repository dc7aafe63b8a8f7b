/* The state of an admitted job follows its pods: see "Starting" in docs/troubleshooting.md. */
#include "unit/control/cases.h"

#define ROW(yaml) VIEW_IN("[ns]", "workload", "{name: j}", "{workload: " yaml "}")
#define STARTING(reason, message)                                                                  \
    ROW("{state: Starting, reason: " reason ", message: '" message "'}")
#define IS_RUNNING ROW("{state: Running, reason: null, message: null}")
#define STATE_IS(rest) STORED(ITS_WORKLOAD, WITH_CONDITION("State", "True", rest))

#define SMALL_TEMPLATE "{spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}"
#define SMALL(rest) "{spec: {template: " SMALL_TEMPLATE ", " rest "}}"
#define SMALL_POD(name, owner, set, yaml)                                                          \
    CREATE("pods/" name,                                                                           \
           "{metadata: {labels: {" LABEL_POD_SET ": " set "}}, status: {phase: Pending},"          \
           " spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}",                   \
           yaml, owner)
#define ITS_POD(name, yaml) SMALL_POD(name, "jobs/j", "main", yaml)
#define ADMITTED(spec) JOB("j", SMALL(spec)), SETTLE
#define JOB_SAYS(name, status)                                                                     \
    PATCH("jobs/" name, "{status: {startTime: '2023-11-14T22:13:20Z', " status "}}"), SETTLE

#define READY                                                                                      \
    "{spec: {nodeName: node}, status: {phase: Running, containerStatuses: null,"                   \
    " conditions: [{type: Ready, status: 'True'}]}}"
#define SUCCEEDED "{status: {phase: Succeeded}}"
#define UNSCHEDULABLE(message)                                                                     \
    WITH_CONDITION("PodScheduled", "False", "reason: Unschedulable, message: '" message "'")
#define CONTAINER(phase, list, state)                                                              \
    "{spec: {nodeName: node}, status: {phase: " phase ", " list ": [{name: c, state: " state "}]}}"
#define WAITING(phase, rest) CONTAINER(phase, "containerStatuses", "{waiting: {" rest "}}")

/* The simulated clock begins in 2023, so that an event of 2030 is never too old. */
#define EVENT(owner, year, reason)                                                                 \
    CREATE("events/e", "{lastTimestamp: '" year "-01-01T00:00:00Z', reason: " reason "}",          \
           "{message: 'Error creating: pods \"j-x\" is forbidden: exceeded quota: small'}", owner)

static void
expect_event_lists(const struct action *action)
{
    assert_in_range(n_event_lists, action->seconds / 2, action->seconds);
    n_event_lists = 0;
}

static void
reset_event_lists(const struct action *action)
{
    n_event_lists = 0;
    event_list_time = (usec_t) (action->seconds * USEC_SECOND);
}

/* clang-format off */
#define COUNT_EVENT_LISTS {reset_event_lists}
#define EVENT_LISTS_TAKE(duration) {reset_event_lists, .seconds = (duration)}
#define EVENT_LISTS_UP_TO(n) {expect_event_lists, .seconds = (n)}
/* clang-format on */

#define EMPTY_JOB(name) JOB(name, "{spec: {template: {spec: {containers: [{name: c}]}}}}")
#define STARTED(name) PATCH("jobs/" name, "{status: {startTime: '2023-11-14T22:13:20Z'}}")
#define SIX(action) action("a"), action("b"), action("c"), action("d"), action("e"), action("f")
#define SIX_LACK_PODS SIX(EMPTY_JOB), SETTLE, SIX(STARTED)

#define MPI_JOB                                                                                    \
    CREATE("mpijobs/j", "{apiVersion: kubeflow.org/v2beta1, kind: MPIJob, " QUEUED "}",            \
           "{spec: {runPolicy: {suspend: true}, mpiReplicaSpecs: {Launcher: {replicas: 1,"         \
           " template: " SMALL_TEMPLATE "}, Worker: {replicas: 2, template: " SMALL_TEMPLATE       \
           "}}}}",                                                                                 \
           NULL),                                                                                  \
        SETTLE
#define WORKER(name) SMALL_POD(name, "mpijobs/j", "worker", READY), SETTLE

#define TWO_STAGES                                                                                 \
    CREATE("jobsets/j", "{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, " QUEUED "}",        \
           "{spec: {suspend: true, replicatedJobs: ["                                              \
           "{name: main, template: {spec: {template: " SMALL_TEMPLATE "}}},"                       \
           " {name: next, template: {spec: {template: " SMALL_TEMPLATE "}}}]}}",                   \
           NULL),                                                                                  \
        SETTLE, CHILD_JOB("c", "jobsets/j", SMALL("suspend: false")), SETTLE

#define GROUP_POD(name)                                                                            \
    CREATE("pods/" name, "{apiVersion: v1, kind: Pod, status: {phase: Pending}, " QUEUED "}",      \
           "{metadata: {finalizers: [" FINALIZER_MANAGED "], labels: {" LABEL_MANAGED              \
           ": 'true', " LABEL_POD_GROUP ": j}, annotations: {" ANNOTATION_POD_GROUP_TOTAL          \
           ": '2'}}, spec: {schedulingGates: [{name: " GATE_ADMISSION                              \
           "}], containers: [{name: c, resources: {requests: {cpu: 2}}}]}}",                       \
           NULL)

static const struct table_case cases[] = {
    {"a healthy start goes through each stage, and costs no write however slow it is",
     {COUNT_EVENT_LISTS, ADMITTED("parallelism: 1"),
      STARTING("PodsMissing", "Its pod has not been created yet"), ITS_POD("p", "{}"),
      JOB_SAYS("j", "active: 1"), STARTING("Scheduling", "Its pod waits for the scheduler"),
      PATCH("pods/p", WAITING("Pending", "reason: ContainerCreating")), SENDS_NOTHING_FOR(120),
      STARTING("ContainerCreating", "Its pod is starting on its node"), PATCH("pods/p", ON_NODE),
      SETTLE, ROW("{state: Running, message: Its pod is not ready}"), PATCH("pods/p", READY),
      SENDS_NOTHING_FOR(20), IS_RUNNING, EVENT_LISTS_UP_TO(0)}},
    {"an unschedulable pod is stored after 5 s, and no longer once it runs",
     {ADMITTED("parallelism: 2"), ITS_POD("p", READY), ITS_POD("p2", UNSCHEDULABLE("no room")),
      SENDS_NOTHING_FOR(4),
      STARTING("Unschedulable", "1 of 2 pods runs; 1 cannot be scheduled: no room"), RUN(2),
      STATE_IS("reason: 'Starting:Unschedulable', message: 'A pod cannot be scheduled: no room'"),
      RESTART, RUN(1), STATE_IS("reason: 'Starting:Unschedulable'"), PATCH("pods/p2", READY),
      SETTLE, IS_RUNNING, STATE_IS("reason: Admitted, message: ''")}},
    {"a job whose pods are in lasting trouble has no expected end",
     {ADMITTED("parallelism: 1"),
      PATCH("jobs/j", "{metadata: {annotations: {" ANNOTATION_EXPECTED_RUNTIME ": 1h}}}"),
      ITS_POD("p", UNSCHEDULABLE("no room")), RUN(2), ROW("{expectedEnd: '*Z'}"), RUN(4),
      ROW("{state: Starting, expectedEnd: null}"), PATCH("pods/p", READY), SETTLE,
      ROW("{state: Running, expectedEnd: '*Z'}")}},
    {"other words for the same cause are stored only after a while",
     {ADMITTED("parallelism: 1"), ITS_POD("p", UNSCHEDULABLE("one")), RUN(6),
      PATCH("pods/p", UNSCHEDULABLE("two")), SENDS_NOTHING_FOR(7),
      STARTING("Unschedulable", "*: two"), RUN(4), STATE_IS("message: '*: two'")}},
    {"a gate",
     {ADMITTED("parallelism: 1"), ITS_POD("p", "{spec: {schedulingGates: [{name: x.io/gate}]}}"),
      SETTLE, STARTING("SchedulingGated", "Its pod has scheduling gates: x.io/gate")}},
    {"an image, whose name is not taken for another team's job",
     {ADMITTED("parallelism: 1"),
      ITS_POD("p", WAITING("Pending", "reason: ImagePullBackOff, message: no library/x")), RUN(6),
      STARTING("ImagePullFailed", "Its pod cannot pull an image: container c: *: no library/x"),
      VIEW_IN("[ns]", "workload", "{name: j}", "{conditions: [{message: '*no library/x'}]}")}},
    {"a container that crashes in a pod whose phase is Running",
     {ADMITTED("parallelism: 1"), ITS_POD("p", WAITING("Running", "reason: CrashLoopBackOff")),
      SETTLE, STARTING("ContainerFailed", "*container c: CrashLoopBackOff")}},
    {"an init container that fails",
     {ADMITTED("parallelism: 1"),
      ITS_POD("p", CONTAINER("Pending", "initContainerStatuses", "{terminated: {exitCode: 2}}")),
      SETTLE, STARTING("ContainerFailed", "*container c: Error, with exit status 2")}},
    {"a timeout keeps the cause that its pods had",
     {ADMITTED("parallelism: 1"), ITS_POD("p", UNSCHEDULABLE("no room")), RUN(1810),
      VIEW("workload", "{namespace: ns, name: j}",
           "{lastEviction: {reason: PodsReadyTimeout, pods: '*cannot be scheduled: no room'}}")}},

    /* Pods that cannot be created. */
    {"a refusal is read from events, and a standby has it too",
     {ADMITTED("parallelism: 2"), ITS_POD("p", READY), EVENT("jobs/j", "2030", "FailedCreate"),
      JOB_SAYS("j", "active: 1"), RUN(4),
      STARTING("FailedCreate", "1 of 2 pods runs; 1 cannot be created: exceeded quota: small"),
      STATE_IS("reason: 'Starting:FailedCreate'"), RESTART_AS_STANDBY, SETTLE,
      STARTING("FailedCreate", "1 of 2 pods runs; 1 cannot be created: exceeded quota: small"),
      RESTART, SETTLE, ITS_POD("p2", READY), SETTLE, IS_RUNNING, STATE_IS("reason: Admitted")}},
    {"an event of an earlier run does not count",
     {ADMITTED("parallelism: 1"), EVENT("jobs/j", "2020", "FailedCreate"),
      JOB_SAYS("j", "active: 0"), SENDS_NOTHING_FOR(20), STARTING("PodsMissing", "*")}},
    {"one job's events are listed ever more seldom",
     {COUNT_EVENT_LISTS, ADMITTED("parallelism: 1"), JOB_SAYS("j", "active: 0"), RUN(2),
      EVENT_LISTS_UP_TO(0), RUN(600), EVENT_LISTS_UP_TO(10)}},
    {"all jobs together get two lists a second",
     {COUNT_EVENT_LISTS, SIX_LACK_PODS, RUN(4.9), EVENT_LISTS_UP_TO(4)}},
    {"slow lists take a tenth of the time",
     {EVENT_LISTS_TAKE(2), SIX_LACK_PODS, RUN(60), EVENT_LISTS_UP_TO(3), COUNT_EVENT_LISTS}},

    /* Which pods count. */
    {"a Job near its end needs fewer pods than its parallelism",
     {ADMITTED("parallelism: 2, completions: 3"), ITS_POD("p", READY),
      JOB_SAYS("j", "active: 1, succeeded: 1"), STARTING("PodsMissing", "1 of 2 pods runs; *"),
      JOB_SAYS("j", "active: 1, succeeded: 2"), IS_RUNNING}},
    {"a pod that has succeeded is not missed before its Job has counted it",
     {ADMITTED("parallelism: 2"), ITS_POD("p", READY), ITS_POD("p2", READY),
      JOB_SAYS("j", "active: 2"), PATCH("pods/p", SUCCEEDED), SETTLE, IS_RUNNING,
      PATCH("pods/p2", SUCCEEDED), SETTLE, IS_RUNNING}},
    {"partial admission",
     {JOB("j", SMALL("parallelism: 9")),
      PATCH("jobs/j", "{metadata: {annotations: {" ANNOTATION_MIN_PARALLELISM ": '2'}}}"), SETTLE,
      STARTING("PodsMissing", "Its 4 pods have not been created yet")}},
    {"a Job whose pods run elsewhere",
     {ADMITTED("parallelism: 1"), JOB_SAYS("j", "active: 1"), STARTING("PodsMissing", "*"),
      JOB_SAYS("j", "active: 1, ready: 1"), IS_RUNNING}},
    {"a Workload with no job",
     {WORKLOAD("j", NULL, "{}"), SETTLE, ROW("{state: Running, reason: PodsUnknown}")}},
    {"a JobSet needs the pods of the Jobs that it has so far",
     {TWO_STAGES, EVENT("jobs/c", "2030", "FailedCreate"), JOB_SAYS("c", "active: 0"), RUN(4),
      STARTING("FailedCreate", "Its pod cannot be created: exceeded quota: small"),
      SMALL_POD("p", "jobs/c", "main", READY), JOB_SAYS("c", "active: 1"), IS_RUNNING}},
    {"a later pod set is not waited for, unless it is refused",
     {MPI_JOB, WORKER("w0"), STARTING("PodsMissing", "1 of 3 pods runs; 2 have not been *"),
      WORKER("w1"), ROW("{state: Running, message: '2 of 3 pods run; 1 has not been created yet'}"),
      EVENT("mpijobs/j", "2030", "FailedCreatePod"), RUN(4), STARTING("FailedCreate", "2 of 3 *"),
      SMALL_POD("l", "mpijobs/j", "launcher", READY), PATCH("pods/w0", SUCCEEDED), SETTLE,
      IS_RUNNING}},
    {"a pod group",
     {GROUP_POD("p"), GROUP_POD("p2"), SETTLE,
      STARTING("Scheduling", "Its 2 pods wait for the scheduler"), PATCH("pods/p", READY),
      PATCH("pods/p2", UNSCHEDULABLE("no room")), SETTLE, STARTING("Unschedulable", "1 of 2 *"),
      PATCH("pods/p2", READY), PATCH("pods/p", SUCCEEDED), SETTLE, IS_RUNNING}},
};

int
main(void)
{
    return run_cases(cases, ARRAY_SIZE(cases));
}
