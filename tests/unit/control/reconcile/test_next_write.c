/* Which request a job and its Workload need next, and in which class of the write queue. */
#include "unit/control/cases.h"

#define CREATES_WORKLOAD(class, body) SENDS(class, "POST workloads", body)
#define UPDATES_WORKLOAD(class, body) SENDS(class, "PATCH workloads/*", body)
#define UPDATES_STATUS(class, body) SENDS(class, "PATCH workloads/*/status", body)
#define SETS_SUSPEND(job, value)                                                                   \
    SENDS(KUBE_URGENT, "PATCH " job, "[{op: add, path: /spec/suspend, value: " value "}]")
#define RESTORES_TEMPLATE(class, job)                                                              \
    SENDS(class, "PATCH " job, "[{op: remove, path: '/spec/template/metadata/*'}]")
#define ADMITS                                                                                     \
    UPDATES_STATUS(KUBE_URGENT,                                                                    \
                   "{status: {admission: {clusterQueue: q},"                                       \
                   " conditions: [{type: QuotaReserved, status: 'True'}, {type: Admitted,"         \
                   " status: 'True'}]}}")
#define EVICTS(reason)                                                                             \
    UPDATES_STATUS(KUBE_URGENT, WITH_CONDITION("Evicted", "True", "reason: " reason))
#define REMOVES_FINALIZER(class) UPDATES_WORKLOAD(class, "{metadata: {finalizers: []}}")
#define REPORTS_UNREADY                                                                            \
    UPDATES_STATUS(KUBE_STATUS, WITH_CONDITION("PodsReady", "False", "reason: WaitForRecovery"))
#define IS_IDLE SENDS_NOTHING_FOR(20)

#define UNTIL_THE_START                                                                            \
    JOB("j", "{}"), CREATES_WORKLOAD(KUBE_URGENT, NULL), ADMITS, SETS_SUSPEND("jobs/j", "false")
#define JOB_COMPLETES PATCH("pods/p", POD_ENDED), PATCH("jobs/j", JOB_COMPLETE)
#define JOB_STOPS PATCH("pods/p", POD_ENDED), PATCH("jobs/j", JOB_SUSPENDED)
#define PREBUILT "{metadata: {labels: {" LABEL_PREBUILT_WORKLOAD ": w}}}"
#define SMALLER                                                                                    \
    "{spec: {template: {spec: {containers: [{name: c,"                                             \
    " resources: {requests: {cpu: 3}}}]}}}}"
#define SMALLER_POD_SETS                                                                           \
    "{spec: {podSets: ["                                                                           \
    "{template: {spec: {containers: [{resources: {requests: {cpu: 3}}}]}}}]}}"
#define FLAVOR_HAS_LABELS PATCH("resourceflavors/f", "{spec: {nodeLabels: {pool: a}}}")
#define MPI_JOB                                                                                    \
    CREATE("mpijobs/j", "{apiVersion: kubeflow.org/v2beta1, kind: MPIJob, " QUEUED "}",            \
           "{spec: {runPolicy: {suspend: true},"                                                   \
           " mpiReplicaSpecs: {Launcher: {replicas: 1, template: " TEMPLATE "}}}}",                \
           NULL)
#define STARTS_MPI_JOB                                                                             \
    SENDS(KUBE_URGENT, "PATCH mpijobs/j", "[{path: /spec/runPolicy/suspend, value: false}]")

static const struct table_case cases[] = {
    /* Creating the Workload. */
    {"a job that fits gets its Workload urgently",
     {JOB("j", "{}"),
      CREATES_WORKLOAD(KUBE_URGENT,
                       "{metadata: {name: 'job-j-*', finalizers: [" FINALIZER_IN_USE
                       "], ownerReferences: [{kind: Job, name: j}]}, spec: {queueName: q,"
                       " priority: 1, podSets: [{name: main, count: 1}]}}")}},
    {"a job that must wait gets its Workload, and then its reason",
     {RUNNING_JOB, JOB("k", "{}"), CREATES_WORKLOAD(KUBE_CREATE, NULL),
      UPDATES_STATUS(KUBE_STATUS, WITH_CONDITION("QuotaReserved", "False", "reason: Pending")),
      IS_IDLE}},
    {"a held job gets an inactive Workload",
     {JOB("j", HELD), CREATES_WORKLOAD(KUBE_CREATE, "{spec: {active: false}}")}},
    {"a job with no queue label needs nothing", {JOB("j", "{metadata: {labels: null}}"), IS_IDLE}},
    {"a job whose priority class is missing needs nothing",
     {JOB("j", "{metadata: {labels: {" LABEL_PRIORITY_CLASS ": missing}}}"), IS_IDLE}},
    {"a job that has ended needs nothing", {JOB("j", JOB_COMPLETE), IS_IDLE}},
    {"a job is read again to replace its deleted Workload",
     {WAITING_JOB, DELETE(ITS_WORKLOAD), REMOVES_FINALIZER(KUBE_URGENT),
      SENDS(KUBE_CREATE, "GET jobs/j", NULL), CREATES_WORKLOAD(KUBE_CREATE, NULL)}},

    /* Pairing a job with a Workload. */
    {"a job waits for its prebuilt Workload, and adopts it",
     {JOB("j", PREBUILT), IS_IDLE, WORKLOAD("w", NULL, "{}"),
      SENDS(KUBE_CREATE, "PATCH workloads/w",
            "[{op: add, path: /metadata/ownerReferences/-, value: {kind: Job,"
            " name: j, controller: true}}]")}},
    {"an unseen job is read, and its Workload finished if it is missing",
     {WORKLOAD("w", NULL,
               "{metadata: {ownerReferences: [{apiVersion: batch/v1, kind: Job,"
               " name: j, uid: u, controller: true}]}}"),
      SENDS(KUBE_CREATE, "GET jobs/j", NULL),
      UPDATES_STATUS(KUBE_STATUS, WITH_CONDITION("Finished", "True", "reason: OwnerNotFound"))}},
    {"a second Workload of one job is deleted",
     {RUNNING_JOB, WORKLOAD("w", "jobs/j", "{}"), SENDS(KUBE_CREATE, "DELETE workloads/w", NULL),
      IS_IDLE}},
    {"a leader's marker that was left is deleted",
     {WORKLOAD("usher-catch-up-1", NULL,
               "{metadata: {namespace: kueue-system}, spec: {active: false}}"),
      SENDS(KUBE_CREATE, "DELETE workloads/usher-catch-up-1", NULL)}},
    {"a running job whose kind cannot be listed needs nothing",
     {RUNNING_JOB, RESTART_UNABLE_TO_LIST("jobs"), IS_IDLE}},

    /* Starting. */
    {"a job is admitted, and then unsuspended", {UNTIL_THE_START, IS_IDLE}},
    {"a Workload with no job is only admitted", {WORKLOAD("w", NULL, "{}"), ADMITS, IS_IDLE}},
    {"a start tests the job's identity, and adds the flavor's labels",
     {FLAVOR_HAS_LABELS, JOB("j", "{}"), CREATES_WORKLOAD(KUBE_URGENT, NULL), ADMITS,
      SENDS(KUBE_URGENT, "PATCH jobs/j",
            "[{op: test, path: /metadata/uid}, {op: test,"
            " path: /metadata/generation, value: 1}]"),
      SETTLE,
      STORED("jobs/j", "{spec: {suspend: false, template: {spec: {nodeSelector: {pool: a}}}}}")}},
    {"an old start time is cleared before the start",
     {JOB("j", "{status: {startTime: '2023-01-01T00:00:00Z'}}"),
      CREATES_WORKLOAD(KUBE_URGENT, NULL), ADMITS,
      SENDS(KUBE_URGENT, "PATCH jobs/j/status", "[{path: /status/startTime, value: null}]"),
      SETS_SUSPEND("jobs/j", "false")}},
    {"an unanswered start is repeated, even if a stop must follow",
     {UNTIL_THE_START, TIMES_OUT, PATCH(ITS_WORKLOAD, "{spec: {active: false}}"),
      SETS_SUSPEND("jobs/j", "false"), EVICTS("Deactivated"), SETS_SUSPEND("jobs/j", "true")}},
    {"an unanswered start that the watch confirms is not repeated",
     {UNTIL_THE_START, LANDS, TIMES_OUT, IS_IDLE}},
    {"a job is read if the repeat of its start fails",
     {STALL_WATCH("jobs"), JOB("j", "{}"), RESTART, CREATES_WORKLOAD(KUBE_URGENT, NULL), ADMITS,
      SETS_SUSPEND("jobs/j", "false"), LANDS, TIMES_OUT, SETS_SUSPEND("jobs/j", "false"),
      SENDS(KUBE_URGENT, "GET jobs/j", NULL), IS_IDLE}},
    {"an MPIJob's launcher gets the flavor before the start",
     {FLAVOR_HAS_LABELS, MPI_JOB, CHILD_JOB("launcher", "mpijobs/j", "{}"),
      CREATES_WORKLOAD(KUBE_URGENT, NULL), ADMITS, SENDS(KUBE_URGENT, "PATCH jobs/launcher", NULL),
      STARTS_MPI_JOB,
      STORED("jobs/launcher",
             "{spec: {suspend: true, template: {spec: {nodeSelector: {pool: a}}}}}")}},
    {"an MPIJob waits 3 s for its launcher",
     {FLAVOR_HAS_LABELS, MPI_JOB, CREATES_WORKLOAD(KUBE_URGENT, NULL), ADMITS, SENDS_NOTHING_FOR(2),
      STARTS_MPI_JOB}},

    /* Running. */
    {"readiness is reported at leisure",
     {JOB("j", "{}"), SETTLE, PATCH("jobs/j", JOB_ACTIVE),
      UPDATES_STATUS(KUBE_STATUS, WITH_CONDITION("PodsReady", "True", "reason: Started"))}},
    {"a running job needs nothing, even from a new leader",
     {RUNNING_JOB, IS_IDLE, RESTART, IS_IDLE}},

    /* Edits. */
    {"a waiting Workload follows its job's template",
     {WAITING_JOB, PATCH("jobs/j", SMALLER), UPDATES_WORKLOAD(KUBE_CREATE, SMALLER_POD_SETS)}},
    {"a waiting Workload follows its job's queue",
     {WAITING_JOB, PATCH("jobs/j", "{metadata: {labels: {" LABEL_QUEUE_NAME ": other}}}"),
      UPDATES_WORKLOAD(KUBE_CREATE, "{spec: {queueName: other}}")}},
    {"a running Workload follows its job's priority",
     {RUNNING_JOB, PATCH("jobs/j", HIGH_PRIORITY),
      UPDATES_WORKLOAD(KUBE_CREATE, "{spec: {priority: 2}}"), IS_IDLE}},
    {"a job is read to mend its edited Workload",
     {WAITING_JOB,
      PATCH(ITS_WORKLOAD, "{spec: {podSets: [{name: main, count: 2, template: " TEMPLATE "}]}}"),
      SENDS(KUBE_CREATE, "GET jobs/j", NULL),
      UPDATES_WORKLOAD(KUBE_CREATE, "{spec: {podSets: [{count: 1}]}}")}},
    {"an edited running job is stopped, and then its Workload deleted",
     {RUNNING_JOB, PATCH("jobs/j", SMALLER), SETS_SUSPEND("jobs/j", "true"), REPORTS_UNREADY,
      IS_IDLE, JOB_STOPS, RESTORES_TEMPLATE(KUBE_URGENT, "jobs/j"),
      SENDS(KUBE_URGENT, "DELETE " ITS_WORKLOAD, NULL), REMOVES_FINALIZER(KUBE_URGENT),
      CREATES_WORKLOAD(KUBE_URGENT, SMALLER_POD_SETS)}},

    /* Stopping. */
    {"a job that runs with no admission is suspended first",
     {JOB("j", "{spec: {suspend: false}}"), SETS_SUSPEND("jobs/j", "true")}},
    {"a job that its user resumed ahead of the start is suspended",
     {JOB("j", "{}"), CREATES_WORKLOAD(KUBE_URGENT, NULL), ADMITS,
      PATCH("jobs/j", "{spec: {suspend: false}}"), SETS_SUSPEND("jobs/j", "true")}},
    {"a job that its user suspended is resumed once its pods are gone",
     {RUNNING_JOB, PATCH("jobs/j", "{spec: {suspend: true}}"), REPORTS_UNREADY, IS_IDLE, JOB_STOPS,
      SETS_SUSPEND("jobs/j", "false")}},
    {"a hold deactivates, evicts, suspends, restores and releases",
     {RUNNING_JOB, PATCH("jobs/j", HELD), UPDATES_WORKLOAD(KUBE_URGENT, "{spec: {active: false}}"),
      EVICTS("Deactivated"), SETS_SUSPEND("jobs/j", "true"), SENDS_NOTHING_FOR(1), JOB_STOPS,
      RESTORES_TEMPLATE(KUBE_URGENT, "jobs/j"),
      UPDATES_STATUS(KUBE_URGENT, "{status: {admission: null}}"), IS_IDLE}},
    {"lifting a hold reactivates the Workload",
     {JOB("j", HELD), SETTLE, PATCH("jobs/j", "{metadata: {annotations: null}}"),
      UPDATES_WORKLOAD(KUBE_URGENT, "{spec: {active: true}}"), ADMITS}},
    {"a claim is stored before its victim is evicted",
     {RUNNING_JOB, JOB("k", HIGH_PRIORITY),
      CREATES_WORKLOAD(KUBE_URGENT, "{metadata: {annotations: {usher/claim: '*job-j-*'}}}"),
      STORED(ITS_WORKLOAD, WITH_CONDITION("State", "True", "reason: Admitted")), SETTLE,
      STORED(ITS_WORKLOAD,
             WITH_CONDITION(
                 "Evicted",
                 "True",
                 "reason: Preempted, message: 'Preempted to accommodate a workload"
                 " (UID: uid-*, JobUID: uid-*) due to prioritization in the ClusterQueue; *'")),
      STORED("jobs/j", "{spec: {suspend: true}}")}},
    {"a drained queue evicts, and then suspends",
     {RUNNING_JOB, PATCH("clusterqueues/q", "{spec: {stopPolicy: HoldAndDrain}}"),
      EVICTS("ClusterQueueStopped"), SETS_SUSPEND("jobs/j", "true")}},
    {"a time limit marks, deactivates and evicts",
     {JOB("j", TIME_LIMIT("60")), SETTLE, SENDS_NOTHING_FOR(58.5),
      UPDATES_STATUS(KUBE_URGENT, WITH_CONDITION("DeactivationTarget", "True",
                                                 "reason: MaximumExecutionTimeExceeded")),
      UPDATES_WORKLOAD(KUBE_URGENT, "{spec: {active: false}}"),
      EVICTS("DeactivatedDueToMaximumExecutionTimeExceeded")}},
    {"a job whose Workload is deleted is suspended",
     {RUNNING_JOB, DELETE(ITS_WORKLOAD), SETS_SUSPEND("jobs/j", "true")}},
    {"a new leader reads a job that is being evicted",
     {RUNNING_JOB, PATCH("jobs/j", HELD), SETTLE, RESTART, SENDS(KUBE_URGENT, "GET jobs/j", NULL),
      IS_IDLE}},
    {"a RayJob that ignores its suspension is given a job ID",
     {CREATE("rayjobs/j", "{apiVersion: ray.io/v1, kind: RayJob, " QUEUED "}",
             "{spec: {suspend: true, shutdownAfterJobFinishes: true,"
             " submissionMode: InteractiveMode,"
             " rayClusterSpec: {headGroupSpec: {template: " TEMPLATE
             "}}}, status: {jobDeploymentStatus: Waiting}}",
             NULL),
      SENDS(KUBE_URGENT, "PATCH rayjobs/j", "[{op: add, path: /spec/jobId}]")}},
    {"the running child of a waiting JobSet is suspended",
     {JOB("first", "{}"), SETTLE, JOBSET("j"), SETTLE,
      CHILD_JOB("c", "jobsets/j", "{spec: {suspend: false}}"), SETS_SUSPEND("jobs/c", "true")}},
    {"the child of a waiting JobSet loses the marks of a start",
     {JOB("first", "{}"), SETTLE, JOBSET("j"), SETTLE,
      CHILD_JOB("c", "jobsets/j",
                "{spec: {template: {metadata: {labels: {" LABEL_POD_SET
                ": main}, annotations: {" ANNOTATION_WORKLOAD ": old}}}}}"),
      RESTORES_TEMPLATE(KUBE_STATUS, "jobs/c"), IS_IDLE,
      STORED("jobs/c", "{spec: {suspend: true, template: {metadata: {labels: {" LABEL_POD_SET
                       ": null}}}}}")}},

    /* Ending. */
    {"a job's end finishes its Workload, which then loses its finalizer",
     {RUNNING_JOB, JOB_COMPLETES,
      UPDATES_STATUS(KUBE_URGENT, WITH_CONDITION("Finished", "True", "reason: Succeeded")),
      REMOVES_FINALIZER(KUBE_STATUS), IS_IDLE}},
    {"the failure of a waiting job is reported at leisure",
     {WAITING_JOB, PATCH("jobs/j", WITH_CONDITION("Failed", "True", "message: why")),
      UPDATES_STATUS(KUBE_STATUS,
                     WITH_CONDITION("Finished", "True", "reason: Failed, message: why"))}},
    {"an unseen job is read urgently if its deleted Workload holds quota",
     {RUNNING_JOB, DELETE("jobs/j"), DELETE(ITS_WORKLOAD), RESTART,
      SENDS(KUBE_URGENT, "GET jobs/j", NULL)}},

    /* Retention, which is an hour in these cases. */
    {"a finished Workload is deleted, and its job kept",
     {RUNNING_JOB, JOB_COMPLETES, SETTLE, SENDS_NOTHING_FOR(3598),
      SENDS(KUBE_STATUS, "DELETE " ITS_WORKLOAD, NULL), IS_IDLE}},
    {"a job that Usher deactivated is deleted",
     {JOB("j", TIME_LIMIT("1")), RUN(2), PATCH("jobs/j", JOB_SUSPENDED), RUN(8),
      SENDS_NOTHING_FOR(3590), SENDS(KUBE_STATUS, "DELETE jobs/j", NULL)}},
    {"a held job is never deleted",
     {JOB("j", TIME_LIMIT("1")), RUN(2), PATCH("jobs/j", JOB_SUSPENDED), PATCH("jobs/j", HELD),
      RUN(8), SENDS_NOTHING_FOR(7200)}},
};

int
main(void)
{
    return run_cases(cases, ARRAY_SIZE(cases));
}
