/* Why a Workload says that it waits, and when that is rewritten: see docs/troubleshooting.md. */
#include "cases.h"

#define SAYS(workload, reason, message)                                                            \
    STORED(workload, WITH_CONDITION("QuotaReserved", "False",                                      \
                                    "reason: " reason ", message: \"" message "\""))
#define WAITS(reason, message) RUN(3), SAYS(ITS_WORKLOAD, reason, message)

#define IN_QUEUE(name) "{metadata: {labels: {" LABEL_QUEUE_NAME ": " name "}}}"
#define QUEUE_SPEC(fields) PATCH("clusterqueues/q", "{spec: {" fields "}}")
#define SET_QUOTA(flavor, cpus)                                                                    \
    QUEUE_SPEC("resourceGroups: [{coveredResources: [cpu], flavors: [{name: " flavor               \
               ", resources: [{name: cpu, nominalQuota: " cpus "}]}]}]")
#define RESOURCES(yaml) "{spec: {template: {spec: {containers: [{name: c, resources: " yaml "}]}}}}"
#define FLAVOR(name) CREATE("resourceflavors/" name, "{}", "{}", NULL)
#define GATED_BY(gate) "{metadata: {annotations: {" ANNOTATION_GATED_BY ": " gate "}}}"
#define MAX_RUNTIME(time)                                                                          \
    PATCH("clusterqueues/q", "{metadata: {annotations: {usher/max-runtime: " time "}}}")
#define NO_FLAVOR "couldn't assign flavors to pod set main: "
#define LACKS(cpus) NO_FLAVOR "insufficient unused quota for cpu in flavor f, " cpus " more needed"

/* One Job has the quota and ten wait, so the next is not among those whose amounts are kept fresh.
 */
#define LONG_QUEUE                                                                                 \
    JOB("first", "{}"), JOB("a0", "{}"), JOB("a1", "{}"), JOB("a2", "{}"), JOB("a3", "{}"),        \
        JOB("a4", "{}"), JOB("a5", "{}"), JOB("a6", "{}"), JOB("a7", "{}"), JOB("a8", "{}"),       \
        JOB("a9", "{}")

static const struct table_case cases[] = {
    /* Queues. */
    {"missing LocalQueue",
     {JOB("j", IN_QUEUE("none")), WAITS("Inadmissible", "LocalQueue none doesn't exist")}},
    {"stopped LocalQueue",
     {PATCH("localqueues/q", "{spec: {stopPolicy: Hold}}"), JOB("j", "{}"),
      WAITS("Inadmissible", "LocalQueue q is inactive")}},
    {"missing ClusterQueue",
     {CREATE("localqueues/r", "{}", "{spec: {clusterQueue: none}}", NULL), JOB("j", IN_QUEUE("r")),
      WAITS("Inadmissible", "ClusterQueue none doesn't exist")}},
    {"stopped ClusterQueue",
     {QUEUE_SPEC("stopPolicy: Hold"), JOB("j", "{}"),
      WAITS("Inadmissible", "ClusterQueue q is inactive")}},
    {"ClusterQueue with a missing flavor",
     {SET_QUOTA("none", "4"), JOB("j", "{}"), WAITS("Inadmissible", "ClusterQueue q is inactive")}},
    {"namespace that is not selected",
     {QUEUE_SPEC("namespaceSelector: {matchLabels: {team: a}}"), JOB("j", "{}"),
      WAITS("Pending", "workload namespace doesn't match ClusterQueue selector")}},

    /* Quota and flavors. */
    {"quota in use",
     {WAITING_JOB, WAITS("Pending", LACKS("4")),
      STORED(ITS_WORKLOAD, "{status: {resourceRequests: [{name: main, resources: {cpu: '4'}}]}}")}},
    {"more than the whole quota",
     {JOB("j", "{spec: {parallelism: 2}}"),
      WAITS("Pending",
            NO_FLAVOR "insufficient quota for cpu in flavor f, * > maximum capacity (4)")}},
    {"resource with no quota",
     {JOB("j", RESOURCES("{requests: {memory: 1Gi}}")),
      WAITS("Pending", NO_FLAVOR "resource memory unavailable in ClusterQueue")}},
    {"tainted flavor",
     {PATCH("resourceflavors/f", "{spec: {nodeTaints: [{key: k, effect: NoSchedule}]}}"),
      JOB("j", "{}"), WAITS("Pending", NO_FLAVOR "untolerated taint {k*} in flavor f")}},

    /* Other workloads. */
    {"behind the head of a StrictFIFO queue",
     {QUEUE_SPEC("queueingStrategy: StrictFIFO"), SET_QUOTA("f", "5"), JOB("first", "{}"),
      JOB("head", "{}"), JOB("j", RESOURCES("{requests: {cpu: 1}}")),
      WAITS("Pending", "Waiting behind ns/job-head-*, the head of StrictFIFO ClusterQueue q")}},
    {"victim that has not stopped",
     {JOB("victim", "{}"), SETTLE, JOB("j", HIGH_PRIORITY),
      WAITS("Pending", LACKS("4") ". Pending the preemption of 1 workload(s): ns/job-victim-*,"
                                  " whose pods must end first")}},
    {"pods of a deleted job",
     {RUNNING_JOB, DELETE("jobs/j"), RUN(3), JOB("k", "{}"), RUN(3),
      SAYS("workloads/job-k-*", "Pending",
           LACKS("4") ". Waiting for the pods of ns/job-j-* to end")}},

    /* The job or its Workload. */
    {"admission gate",
     {JOB("j", GATED_BY("example.com/gate")),
      WAITS("AdmissionGated", "Admission is gated by: example.com/gate")}},
    {"queue label removed",
     {WAITING_JOB, PATCH("jobs/j", IN_QUEUE("null")),
      WAITS("Inadmissible", "Job j has no queue label, or its namespace is not managed")}},
    {"bad job",
     {WAITING_JOB,
      PATCH("jobs/j", "{metadata: {annotations: {" ANNOTATION_MIN_PARALLELISM ": many}}}"),
      WAITS("Inadmissible",
            "Job j: metadata.annotations*job-min-parallelism*: must be an integer*")}},
    {"bad Workload",
     {WORKLOAD("w-j-1", NULL,
               "{spec: {podSets: [{name: main, count: -1, template: " TEMPLATE "}]}}"),
      WAITS("Inadmissible", "spec.podSets*count*")}},
    {"request above its limit",
     {JOB("j", RESOURCES("{requests: {cpu: 2}, limits: {cpu: 1}}")),
      WAITS("Pending", "resources validation failed: *requests must not exceed its limits: *")}},
    {"kind that is not queued",
     {WORKLOAD("w-j-1", NULL,
               "{metadata: {ownerReferences: [{apiVersion: kubeflow.org/v1,"
               " kind: TFJob, name: j, uid: u, controller: true}]}}"),
      WAITS("Inadmissible", "Usher does not queue the kind TFJob here")}},
    {"kind that cannot be listed",
     {WAITING_JOB, RESTART_UNABLE_TO_LIST("jobs"),
      WAITS("Inadmissible", "Usher cannot list the kind Job: the list failed")}},
    {"time limit above the queue's maximum",
     {MAX_RUNTIME("1h"), JOB("j", TIME_LIMIT("7200")),
      WAITS("Inadmissible",
            "time limit 2h0m0s exceeds usher/max-runtime 1h0m0s of ClusterQueue q")}},
    {"a gate is named ahead of a missing queue",
     {JOB("j", IN_QUEUE("none")), PATCH("jobs/j", GATED_BY("example.com/gate")),
      WAITS("AdmissionGated", "Admission is gated by: example.com/gate")}},

    /* Evictions. */
    {"held",
     {WAITING_JOB, PATCH("jobs/j", HELD),
      WAITS("Pending", "The workload is deactivated due to usher/hold")}},
    {"deactivated",
     {WAITING_JOB, PATCH(ITS_WORKLOAD, "{spec: {active: false}}"),
      WAITS("Pending", "The workload is deactivated")}},
    {"time limit reached",
     {JOB("j", TIME_LIMIT("1")), RUN(2), PATCH("jobs/j", JOB_SUSPENDED),
      WAITS("Pending", "The workload is deactivated due to exceeding the maximum execution time")}},
    /* The clock starts at 22:13:20.  By default pods have 30 minutes, and the first backoff is a
       minute. */
    {"backoff",
     {JOB("j", "{}"), RUN(1801), PATCH("jobs/j", JOB_SUSPENDED),
      WAITS("Pending", "Exceeded the PodsReady timeout ns/job-j-*. It queues again at"
                       " 2023-11-14T22:44:20Z")}},

    /* Rewriting. */
    {"new amounts are written for the first ten only",
     {LONG_QUEUE, JOB("j", "{}"), WAITS("Pending", LACKS("4")), SET_QUOTA("f", "5"),
      WAITS("Pending", LACKS("4")), SAYS("workloads/job-a0-*", "Pending", LACKS("3")),
      SAYS("workloads/job-a9-*", "Pending", LACKS("3"))}},
    {"amounts are refreshed on reaching the first ten",
     {LONG_QUEUE, JOB("j", "{}"), RUN(3), SET_QUOTA("f", "5"), RUN(3), DELETE("jobs/a0"),
      WAITS("Pending", LACKS("3"))}},
    {"a new cause is written deep in the queue",
     {LONG_QUEUE, JOB("j", "{}"), RUN(3), SET_QUOTA("f", "3"),
      WAITS("Pending",
            NO_FLAVOR "insufficient quota for cpu in flavor f, * > maximum capacity (3)")}},
    {"a new reason is written deep in the queue",
     {LONG_QUEUE, JOB("j", "{}"), RUN(3), QUEUE_SPEC("stopPolicy: Hold"),
      WAITS("Inadmissible", "ClusterQueue q is inactive")}},
    {"a new name is written",
     {JOB("j", IN_QUEUE("a1")), RUN(3), PATCH("jobs/j", IN_QUEUE("b2")),
      WAITS("Inadmissible", "LocalQueue b2 doesn't exist")}},
    {"a new LocalQueue whose name begins with a digit is written",
     {LONG_QUEUE, JOB("j", IN_QUEUE("1a")), WAITS("Inadmissible", "LocalQueue 1a doesn't exist"),
      PATCH("jobs/j", IN_QUEUE("2b")), WAITS("Inadmissible", "LocalQueue 2b doesn't exist")}},
    {"so is a ClusterQueue",
     {CREATE("localqueues/r", "{}", "{spec: {clusterQueue: 1a}}", NULL), JOB("j", IN_QUEUE("r")),
      WAITS("Inadmissible", "ClusterQueue 1a doesn't exist"),
      PATCH("localqueues/r", "{spec: {clusterQueue: 2b}}"),
      WAITS("Inadmissible", "ClusterQueue 2b doesn't exist")}},
    {"so is a flavor",
     {FLAVOR("1a"), FLAVOR("2b"), SET_QUOTA("1a", "3"), LONG_QUEUE, JOB("j", "{}"),
      WAITS("Pending", NO_FLAVOR "insufficient quota for cpu in flavor 1a, *"),
      SET_QUOTA("2b", "3"),
      WAITS("Pending", NO_FLAVOR "insufficient quota for cpu in flavor 2b, *")}},
    {"so is a resource",
     {LONG_QUEUE, JOB("j", RESOURCES("{limits: {1a.io/gpu: 1}}")),
      WAITS("Pending", NO_FLAVOR "resource 1a.io/gpu unavailable in ClusterQueue"),
      PATCH("jobs/j", RESOURCES("{limits: {2b.io/gpu: 1}}")),
      WAITS("Pending", NO_FLAVOR "resource 2b.io/gpu unavailable in ClusterQueue")}},
    {"so is an admission gate",
     {LONG_QUEUE, JOB("j", GATED_BY("1a.io/gate")),
      WAITS("AdmissionGated", "Admission is gated by: 1a.io/gate"),
      PATCH("jobs/j", GATED_BY("2b.io/gate")),
      WAITS("AdmissionGated", "Admission is gated by: 2b.io/gate")}},
    {"a new maximum for time limits is written",
     {MAX_RUNTIME("1h"), LONG_QUEUE, JOB("j", TIME_LIMIT("36000")), RUN(3), MAX_RUNTIME("2h"),
      WAITS("Inadmissible",
            "time limit 10h0m0s exceeds usher/max-runtime 2h0m0s of ClusterQueue q")}},
    {"nothing is rewritten while nothing changes", {WAITING_JOB, SENDS_NOTHING_FOR(600)}},
    {"a restart rewrites nothing, not even old amounts deep in the queue",
     {LONG_QUEUE, JOB("j", "{}"), RUN(3), SET_QUOTA("f", "5"), RUN(3), RESTART,
      SENDS_NOTHING_FOR(60), WAITS("Pending", LACKS("4"))}},
};

int
main(void)
{
    return run_cases(cases, ARRAY_SIZE(cases));
}
