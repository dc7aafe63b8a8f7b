/* When a job's quota is released: see "When quota is released" in docs/jobs.md. */
#include "unit/control/cases.h"

#define IN_STATE(rest)                                                                             \
    STORED(ITS_WORKLOAD, "{metadata: {finalizers: [" FINALIZER_IN_USE                              \
                         "]}, status: {admission: {clusterQueue: q}, conditions: [" CONDITION(     \
                             "State", "True", rest) "]}}")
#define IS_EVICTING IN_STATE("reason: Evicting")
#define IS_ENDING IN_STATE("reason: Ending")
#define IS_ADMITTED IN_STATE("reason: Admitted")
#define IS_RELEASED STORED(ITS_WORKLOAD, "{status: {admission: null}}")
#define IS_FINISHED(reason)                                                                        \
    STORED(ITS_WORKLOAD, WITH_CONDITION("Finished", "True", "reason: " reason))
#define SUSPEND_IS(job, value) STORED(job, "{spec: {suspend: " value "}}")
#define START_MARK_IS(value)                                                                       \
    STORED("jobs/j",                                                                               \
           "{spec: {template: {metadata: {annotations: {" ANNOTATION_WORKLOAD ": " value "}}}}}")

#define DRAIN PATCH("clusterqueues/q", "{spec: {stopPolicy: HoldAndDrain}}")
#define EVICTED_JOB RUNNING_JOB, DRAIN, SETTLE
#define POD_ENDS PATCH("pods/p", POD_ENDED)
#define ACKNOWLEDGED PATCH("jobs/j", JOB_SUSPENDED)
#define NODE_FAILS                                                                                 \
    PATCH("nodes/node", WITH_CONDITION("Ready", "Unknown", "reason: NodeStatusUnknown"))

/* The JobSet "j" runs as the Job "c" and the pod "p". */
#define EVICTED_JOBSET                                                                             \
    JOBSET("j"), SETTLE, CHILD_JOB("c", "jobsets/j", "{spec: {suspend: false}}"),                  \
        POD("p", "jobs/c", ON_NODE),                                                               \
        PATCH("jobsets/j",                                                                         \
              "{status: {replicatedJobsStatus: [{name: main, active: 1, ready: 1}]}}"),            \
        RUN(5), DRAIN, SETTLE
#define JOBSET_ACKNOWLEDGES                                                                        \
    PATCH("jobsets/j", "{status: {replicatedJobsStatus: [{name: main}],"                           \
                       " conditions: [{type: Suspended, status: 'True'}]}}")
#define CHILD_STOPS PATCH("jobs/c", "{spec: {suspend: true}}"), PATCH("jobs/c", JOB_SUSPENDED)

/* The pods "p" and "p2" run as a group, whose Workload has the group's name. */
#define GROUP_POD(name)                                                                            \
    CREATE("pods/" name, "{apiVersion: v1, kind: Pod, status: {phase: Pending}, " QUEUED "}",      \
           "{metadata: {finalizers: [" FINALIZER_MANAGED "], labels: {" LABEL_MANAGED              \
           ": 'true', " LABEL_POD_GROUP ": group-j-1}, annotations: {" ANNOTATION_POD_GROUP_TOTAL  \
           ": '2'}},"                                                                              \
           " spec: {schedulingGates: [{name: " GATE_ADMISSION                                      \
           "}], containers: [{name: c, resources: {requests: {cpu: 2}}}]}}",                       \
           NULL)
#define RUNNING_GROUP                                                                              \
    GROUP_POD("p"), GROUP_POD("p2"), SETTLE, PATCH("pods/p", ON_NODE), PATCH("pods/p2", ON_NODE),  \
        RUN(5)

static const struct table_case cases[] = {
    /* The job's controller must make no more pods. */
    {"an evicted job is released once it has stopped and its pods have ended",
     {EVICTED_JOB, IS_EVICTING, ACKNOWLEDGED, POD_ENDS, RUN(0.03), IS_RELEASED}},
    {"a held job is released by the same rule",
     {RUNNING_JOB, PATCH("jobs/j", HELD), SETTLE, ACKNOWLEDGED, RUN(3), IS_EVICTING, POD_ENDS,
      SETTLE, IS_RELEASED}},
    {"the marks of the start stay until the controller answers",
     {EVICTED_JOB, POD_ENDS, RUN(20), IS_EVICTING, START_MARK_IS("'job-j-*'"), ACKNOWLEDGED, SETTLE,
      START_MARK_IS("null"), IS_RELEASED}},
    {"a silent controller is reported after 30 s",
     {EVICTED_JOB, POD_ENDS, RUN(28), IN_STATE("message: ''"), RUN(3),
      IN_STATE("message: '*has not acknowledged the stop*'")}},
    {"a silent controller is taken to be down after 5 minutes",
     {EVICTED_JOB, POD_ENDS, RUN(298), IS_EVICTING, RUN(5), IS_RELEASED}},
    {"a new pod starts the 5 minutes again",
     {EVICTED_JOB, POD_ENDS, RUN(200), POD("p2", "jobs/j", ON_NODE), SETTLE,
      PATCH("pods/p2", POD_ENDED), RUN(298), IS_EVICTING, RUN(5), IS_RELEASED}},
    {"a job is not suspended while its status is from before the start",
     {JOB("j", JOB_SUSPENDED), SETTLE, DRAIN, RUN(5), SUSPEND_IS("jobs/j", "false"), IS_EVICTING,
      PATCH("jobs/j", JOB_ACTIVE), SETTLE, SUSPEND_IS("jobs/j", "true")}},
    {"a status from before the start delays the stop 10 s, and the release 2 s",
     {JOB("j", JOB_SUSPENDED), SETTLE, DRAIN, RUN(9.5), SUSPEND_IS("jobs/j", "false"), RUN(1),
      SUSPEND_IS("jobs/j", "true"), RUN(1), IS_EVICTING, RUN(1), IS_RELEASED}},
    {"a new leader comes to the same answer",
     {EVICTED_JOB, POD_ENDS, RESTART, RUN(20), IS_EVICTING, ACKNOWLEDGED, RUN(3), IS_RELEASED}},

    /* No pod may hold a node. */
    {"a terminating pod holds quota",
     {EVICTED_JOB, ACKNOWLEDGED, DELETE_WITH_GRACE("pods/p", 30), RUN(20), IS_EVICTING,
      DELETE("pods/p"), SETTLE, IS_RELEASED}},
    {"a pod that could still be bound holds quota",
     {EVICTED_JOB, ACKNOWLEDGED, POD_ENDS, POD("p2", "jobs/j", "{}"), RUN(3), IS_EVICTING}},
    {"a deleted pod that has no node holds none",
     {EVICTED_JOB, ACKNOWLEDGED, POD_ENDS, POD("p2", "jobs/j", "{}"),
      DELETE_WITH_GRACE("pods/p2", 30), SETTLE, IS_RELEASED}},
    {"a pod that only the job's status shows holds quota",
     {EVICTED_JOB, ACKNOWLEDGED, POD_ENDS, PATCH("jobs/j", "{status: {terminating: 1}}"), RUN(20),
      IS_EVICTING, PATCH("jobs/j", "{status: {terminating: 0}}"), SETTLE, IS_RELEASED}},
    {"a deleted pod on a failed node stops counting after its grace period",
     {EVICTED_JOB, ACKNOWLEDGED, PATCH("jobs/j", "{status: {terminating: 1}}"), NODE_FAILS,
      DELETE_WITH_GRACE("pods/p", 30), RUN(29), IS_EVICTING, RUN(5), IS_RELEASED}},
    {"a deleted pod whose node is gone stops counting after its grace period",
     {EVICTED_JOB, ACKNOWLEDGED, DELETE("nodes/node"), DELETE_WITH_GRACE("pods/p", 30), RUN(29),
      IS_EVICTING, RUN(5), IS_RELEASED}},
    {"a pod that is stuck on a ready node stays charged",
     {EVICTED_JOB, ACKNOWLEDGED, DELETE_WITH_GRACE("pods/p", 30), RUN(41),
      IN_STATE("message: '*past their grace period*: p'"), RUN(600), IS_EVICTING}},
    {"a pod that outlasts an eviction is deleted",
     {EVICTED_JOB, ACKNOWLEDGED, RUN(4), STORED("pods/p", "{metadata: {deletionTimestamp: null}}"),
      RUN(2), STORED("pods/p", "{metadata: {deletionTimestamp: '*'}}"), IS_EVICTING}},

    /* The end of a job, and deletions. */
    {"a job that ends with its pods is finished at once",
     {RUNNING_JOB, POD_ENDS, PATCH("jobs/j", JOB_COMPLETE), RUN(0.03), IS_FINISHED("Succeeded")}},
    {"a pod that runs on after the job's end stays charged",
     {RUNNING_JOB, PATCH("jobs/j", JOB_COMPLETE), RUN(600),
      IN_STATE("reason: Ending, message: 'The job has ended,"
               " but these pods run on and hold quota: p'"),
      POD_ENDS, SETTLE, IS_FINISHED("Succeeded")}},
    {"a deleted job is finished after 2 s with no new pod",
     {RUNNING_JOB, DELETE("jobs/j"), POD_ENDS, RUN(1.8), IS_ENDING, SETTLE,
      IS_FINISHED("OwnerNotFound")}},
    {"a new pod starts the 2 s again",
     {RUNNING_JOB, PATCH("jobs/j", "{metadata: {finalizers: [example.com/keep]}}"),
      DELETE("jobs/j"), POD_ENDS, RUN(1.5), POD("p2", "jobs/j", ON_NODE),
      PATCH("pods/p2", POD_ENDED), RUN(1.8), IS_ENDING, SETTLE, IS_FINISHED("OwnerNotFound")}},
    {"a deleted job's pod stays charged",
     {RUNNING_JOB, DELETE("jobs/j"), RUN(600), IS_ENDING, POD_ENDS, SETTLE,
      IS_FINISHED("OwnerNotFound")}},
    {"a deleted Workload keeps its finalizer until its job has stopped",
     {RUNNING_JOB, DRAIN, DELETE(ITS_WORKLOAD), RUN(3), IS_ENDING, ACKNOWLEDGED, RUN(1), IS_ENDING,
      POD_ENDS, SETTLE,
      STORED(ITS_WORKLOAD, "{metadata: {deletionTimestamp: null}, status: {admission: null}}")}},
    {"a Workload that is deleted with its job goes after the pods",
     {RUNNING_JOB, DELETE("jobs/j"), DELETE(ITS_WORKLOAD), RUN(20), IS_ENDING, POD_ENDS, SETTLE,
      GONE(ITS_WORKLOAD)}},
    {"a deleted Workload of a kind that is off goes after the pods",
     {WORKLOAD("w-j-1", NULL, "{}"), SETTLE,
      POD("p", NULL, "{metadata: {annotations: {" ANNOTATION_WORKLOAD ": w-j-1}}}"),
      PATCH(ITS_WORKLOAD, "{metadata: {finalizers: [" FINALIZER_IN_USE "], ownerReferences:"
                          " [{apiVersion: kubeflow.org/v1, kind: TFJob, name: j, uid: u,"
                          " controller: true}]}}"),
      RUN(5), IS_ADMITTED, DELETE(ITS_WORKLOAD), RUN(20), IS_ENDING, POD_ENDS, SETTLE,
      GONE(ITS_WORKLOAD)}},

    /* A release that is under way needs no preemption. */
    {"a job that is over, and whose pods are terminating, is not preempted",
     {RUNNING_JOB, DELETE("jobs/j"), DELETE_WITH_GRACE("pods/p", 30), SETTLE,
      JOB("k", HIGH_PRIORITY), RUN(10), STORED(ITS_WORKLOAD, "{status: {schedulingStats: null}}"),
      SUSPEND_IS("jobs/k", "true"), POD_ENDS, SETTLE, SUSPEND_IS("jobs/k", "false")}},
    {"a job that is over, and whose pods run on, is preempted",
     {RUNNING_JOB, DELETE("jobs/j"), SETTLE, JOB("k", HIGH_PRIORITY), RUN(10),
      STORED(ITS_WORKLOAD, "{status: {schedulingStats: {evictions: [{reason: Preempted}]}}}"),
      STORED("pods/p", "{metadata: {deletionTimestamp: '*'}}")}},
    {"a job whose Workload is deleted is not preempted",
     {RUNNING_JOB, DELETE(ITS_WORKLOAD), SETTLE, JOB("k", HIGH_PRIORITY), RUN(10),
      STORED(ITS_WORKLOAD, "{status: {schedulingStats: null}}")}},

    /* The watch of pods must have caught up. */
    {"a Job's own status spares the wait for the watch",
     {EVICTED_JOB, POD_ENDS, SETTLE, STALL_WATCH("pods"), ACKNOWLEDGED, RUN(0.03), IS_RELEASED}},
    {"a JobSet waits for the watch, and then for a list of pods",
     {EVICTED_JOBSET, POD_ENDS, SETTLE, STALL_WATCH("pods"), CHILD_STOPS, JOBSET_ACKNOWLEDGES,
      RUN(0.03), IS_EVICTING, SETTLE, IS_RELEASED}},
    {"a pod that the watch has not brought holds quota",
     {EVICTED_JOBSET, POD_ENDS, SETTLE, STALL_WATCH("pods"), POD("p2", "jobs/c", ON_NODE),
      CHILD_STOPS, JOBSET_ACKNOWLEDGES, RUN(3), IS_EVICTING}},

    /* Children. */
    {"a JobSet is released at once when it, its child and its pod have stopped",
     {EVICTED_JOBSET, CHILD_STOPS, JOBSET_ACKNOWLEDGES, POD_ENDS, RUN(0.03), IS_RELEASED}},
    {"a JobSet's child holds quota while it is not suspended",
     {EVICTED_JOBSET, JOBSET_ACKNOWLEDGES, POD_ENDS, RUN(5), IS_EVICTING, CHILD_STOPS, SETTLE,
      IS_RELEASED}},
    {"a child that its JobSet leaves running is suspended after 10 s",
     {EVICTED_JOBSET, JOBSET_ACKNOWLEDGES, RUN(9), SUSPEND_IS("jobs/c", "false"), RUN(1),
      SUSPEND_IS("jobs/c", "true")}},
    {"a child that reports pods holds quota",
     {EVICTED_JOBSET, CHILD_STOPS, JOBSET_ACKNOWLEDGES, POD_ENDS,
      PATCH("jobs/c", "{status: {terminating: 1}}"), RUN(20), IS_EVICTING}},

    /* Pod groups, which have no controller to wait for. */
    {"an evicted group is released when its last pod ends",
     {RUNNING_GROUP, IS_ADMITTED, DRAIN, SETTLE, POD_ENDS, RUN(20), IS_EVICTING,
      PATCH("pods/p2", POD_ENDED), RUN(0.05), IS_RELEASED}},
    {"a group is finished when its last pod succeeds",
     {RUNNING_GROUP, PATCH("pods/p", "{status: {phase: Succeeded}}"), RUN(20), IS_ADMITTED,
      PATCH("pods/p2", "{status: {phase: Succeeded}}"), SETTLE, IS_FINISHED("Succeeded")}},
};

int
main(void)
{
    return run_cases(cases, ARRAY_SIZE(cases));
}
