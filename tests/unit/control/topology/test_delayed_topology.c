/* From quota without nodes to the write that places and admits a Workload. */
#include "unit/control/provisioning/provisioning_cases.h"

#define HAS_TOPOLOGY                                                                               \
    CLUSTER_SCOPED("topologies/t", "{}", "{spec: {levels: [{nodeLabel: " LABEL_HOSTNAME "}]}}"),   \
        PATCH("resourceflavors/f", "{spec: {topologyName: t, nodeLabels: {pool: a}}}")
#define NODE(name, yaml)                                                                           \
    CLUSTER_SCOPED(                                                                                \
        "nodes/" name,                                                                             \
        "{metadata: {labels: {pool: a, " LABEL_HOSTNAME ": " name "}}, status:"                    \
        " {allocatable: {cpu: 4, pods: 9}, conditions: [{type: Ready, status: 'True'}]}}",         \
        yaml)
#define IN_ZONE(zone) "{metadata: {labels: {zone: " zone "}}}"
#define ZONE_FROM_DETAIL                                                                           \
    "{spec: {podSetUpdates: {nodeSelector: [{key: zone, valueFromProvisioningClassDetail: z}]}}}"
#define PROVISIONED PROVIDER_SAYS("1", IS_TRUE("Provisioned"))

/* The check of the Job "j" is Ready, and no node has come. */
#define AWAITS_NODES HAS_TOPOLOGY, REQUESTED("{}"), PROVISIONED
#define AWAITS_NODES_IN_ZONE_B                                                                     \
    HAS_TOPOLOGY, REQUESTED(ZONE_FROM_DETAIL),                                                     \
        PATCH(REQUEST("1"), "{status: {provisioningClassDetails: {z: b}}}"), PROVISIONED

/* The same, but with the check "x" of another controller besides. */
#define HAS_TWO_CHECKS                                                                             \
    HAS_TOPOLOGY, OUTSIDE_CHECK("x"), PROVISIONING("{}"), QUEUE_CHECKS("[{name: c}, {name: x}]"),  \
        JOB("j", "{}"), SETTLE, PROVISIONED
#define X_SAYS(fields)                                                                             \
    PATCH(ITS_WORKLOAD, "{status: {admissionChecks: [{name: c, state: Ready,"                      \
                        " message: Provisioned here}, {name: x, " fields "}]}}")

#define PLACEMENT(node)                                                                            \
    "delayedTopologyRequest: Ready, topologyAssignment: {levels: [" LABEL_HOSTNAME "], slices:"    \
    " [{domainCount: 1, podCounts: {universal: 1}, valuesPerLevel: [{universal: " node "}]}]}"
#define ADMITTED_ON(node)                                                                          \
    "{status: {admission: {podSetAssignments: [{" PLACEMENT(                                       \
        node) "}]},"                                                                               \
              " conditions: [{type: Admitted, status: 'True'}]}}"
#define ADMITS_ON(node) SENDS(KUBE_URGENT, "PATCH workloads/*/status", ADMITTED_ON(node))
#define RUNS_ON(node) STORED(ITS_WORKLOAD, ADMITTED_ON(node)), JOB_RUNS
#define IS_UNPLACED                                                                                \
    STORED(ITS_WORKLOAD, "{status: {admission: {podSetAssignments:"                                \
                         " [{delayedTopologyRequest: Pending, topologyAssignment: null}]}}}"),     \
        JOB_WAITS
#define SAYS(cause)                                                                                \
    STORED(ITS_WORKLOAD, WITH_CONDITION("Admitted", "False",                                       \
                                        "reason: PendingDelayedTopologyRequests,"                  \
                                        " message: '*" cause "*'"))

#define LIMITED_TO_A_MINUTE "{metadata: {annotations: {usher/provisioning-timeout: 1m}}}"
#define OF_CPUS(cpu)                                                                               \
    "{spec: {template: {spec: {containers: [{name: c, resources: {requests: {cpu: " cpu "}}}]}}}}"

/* As another manager would store it.  The simulated clock starts just before this time. */
#define ADMITTED_NOW CONDITION("Admitted", "True", "lastTransitionTime: '2023-11-14T22:13:23Z'")
#define STORES_ADMISSION(fields, conditions)                                                       \
    PATCH(ITS_WORKLOAD, "{status: {admission: {clusterQueue: q, podSetAssignments: [{name: main,"  \
                        " count: 1, flavors: {cpu: f}, resourceUsage: {cpu: '4'}, " fields "}]},"  \
                        " conditions: [" IS_TRUE("QuotaReserved") ", " conditions "]}}")

static const struct table_case cases[] = {
    {"one write places and admits, and the job starts behind the topology gate",
     {HAS_TOPOLOGY, REQUESTED("{}"), IS_UNPLACED, PROVISIONED, IS_UNPLACED,
      SAYS("no topology domains"), SENDS_NOTHING_FOR(600), NODE("a", "{}"), ADMITS_ON("a"), SETTLE,
      STORED("jobs/j", "{spec: {suspend: false,"
                       " template: {spec: {schedulingGates: [{name: " GATE_TOPOLOGY "}]}}}}")}},
    {"a node that is there waits for every check",
     {NODE("a", "{}"), HAS_TWO_CHECKS, RUN(30), IS_UNPLACED, X_SAYS("state: Ready"),
      ADMITS_ON("a")}},
    {"the cause follows the nodes",
     {AWAITS_NODES, NODE("a", "{status: {conditions: [{type: Ready, status: 'False'}]}}"), RUN(2),
      SAYS("notReady: 1"), PATCH("nodes/a", WITH_CONDITION("Ready", "True", "reason: Up")), SETTLE,
      RUNS_ON("a")}},
    {"the selectors of podSetUpdates count, also for a replacement after a restart",
     {AWAITS_NODES_IN_ZONE_B, NODE("a", IN_ZONE("a")), RUN(2), IS_UNPLACED, SAYS("nodeSelector"),
      NODE("b", IN_ZONE("b")), SETTLE, RUNS_ON("b"), NODE("c", IN_ZONE("b")), RESTART, SETTLE,
      DELETE("nodes/b"), SETTLE, RUNS_ON("c")}},
    {"so do the tolerations of any check",
     {NODE("a", "{spec: {taints: [{key: rented, effect: NoSchedule}]}}"), HAS_TWO_CHECKS,
      X_SAYS("state: Ready, podSetUpdates: [{name: main,"
             " tolerations: [{key: rented, operator: Exists}]}]"),
      RUN(10), RUNS_ON("a")}},
    {"a check that is Ready again selects anew",
     {NODE("a", IN_ZONE("a")), HAS_TWO_CHECKS,
      X_SAYS("state: Ready, podSetUpdates: [{name: main, nodeSelector: {zone: b}}]"), SETTLE,
      X_SAYS("state: Pending"), SETTLE,
      STORED(ITS_WORKLOAD, WITH_CONDITION("Admitted", "False", "reason: UnsatisfiedChecks")),
      X_SAYS("state: Ready, podSetUpdates: [{name: main, nodeSelector: {zone: a}}]"), SETTLE,
      RUNS_ON("a")}},
    {"a job that needs no request is placed on the nodes that there are",
     {HAS_TOPOLOGY, NODE("a", "{}"), REQUESTED("{spec: {managedResources: [a.io/gpu]}}"),
      RUNS_ON("a")}},
    {"a job whose check is taken off the queue still waits for nodes",
     {HAS_TOPOLOGY, REQUESTED("{}"), QUEUE_CHECKS("[]"), SETTLE, IS_UNPLACED,
      SAYS("no topology domains"), NODE("a", "{}"), SETTLE, RUNS_ON("a")}},
    {"a lost write is repeated",
     {AWAITS_NODES, NODE("a", "{}"), ADMITS_ON("a"), TIMES_OUT, ADMITS_ON("a"), SETTLE,
      RUNS_ON("a")}},
    {"a write that landed unanswered starts the job",
     {AWAITS_NODES, NODE("a", "{}"), ADMITS_ON("a"), LANDS, TIMES_OUT, RUN(2), RUNS_ON("a")}},
    {"a placement is dropped if a check goes back before it is stored",
     {HAS_TWO_CHECKS, X_SAYS("state: Ready"), SETTLE, NODE("a", "{}"), ADMITS_ON("a"),
      X_SAYS("state: Pending"), RUN(5), IS_UNPLACED, DELETE("nodes/a"), NODE("b", "{}"),
      X_SAYS("state: Ready"), SETTLE, RUNS_ON("b")}},
    {"and if the request fails",
     {AWAITS_NODES, NODE("a", "{}"), ADMITS_ON("a"), TIMES_OUT,
      PATCH(REQUEST("1"), WITH_CONDITION("Failed", "True", "message: gone")),
      SENDS(KUBE_URGENT, "PATCH workloads/*/status",
            "{status: {admissionChecks: [{state: Retry}]}}"),
      LANDS, IS_UNPLACED}},
    {"a new leader rewrites nothing, and places the job",
     {AWAITS_NODES, RESTART, SENDS(KUBE_URGENT, "GET jobs/j", NULL), SENDS_NOTHING_FOR(60),
      NODE("a", "{}"), ADMITS_ON("a")}},
    {"a standby places nothing",
     {AWAITS_NODES, RESTART_AS_STANDBY, NODE("a", "{}"), SENDS_NOTHING_FOR(60), IS_UNPLACED}},
    {"the placement of an earlier leader stands",
     {AWAITS_NODES, NODE("a", "{}"), NODE("b", "{}"), ADMITS_ON("a"),
      STORES_ADMISSION(PLACEMENT("b"), ADMITTED_NOW), RUN(5), RUNS_ON("b")}},
    {"unless its node has no room left",
     {AWAITS_NODES, NODE("a", "{}"),
      POD("squatter", NULL, "{metadata: {labels: null}, spec: {nodeName: a}}"), RUN(2), IS_UNPLACED,
      STORES_ADMISSION(PLACEMENT("a"), ADMITTED_NOW),
      SENDS(KUBE_URGENT, "PATCH workloads/*/status",
            WITH_CONDITION("Evicted", "True", "reason: AdmissionRevoked")),
      JOB_WAITS}},
    {"a Workload that Kueue left unplaced is placed",
     {HAS_TOPOLOGY, OUTSIDE_CHECK("x"), QUEUE_CHECKS("[{name: x}]"), JOB("j", "{}"), SETTLE,
      RESTART_AS_STANDBY,
      STORES_ADMISSION("delayedTopologyRequest: Pending",
                       CONDITION("Admitted", "False", "reason: PendingDelayedTopologyRequests")),
      PATCH(ITS_WORKLOAD, "{status: {admissionChecks: [{name: x, state: Ready}]}}"), RESTART,
      RUN(2), IS_UNPLACED, SAYS("no topology domains"), NODE("a", "{}"), SETTLE, RUNS_ON("a")}},
    {"a job that awaits nodes is preempted, and gets none",
     {AWAITS_NODES, JOB("urgent", HIGH_PRIORITY), RUN(2), NODE("a", "{}"), RUN(2), JOB_WAITS,
      STORED(ITS_WORKLOAD, "{status: {admission: null, conditions: [{type: Preempted},"
                           " {type: Admitted, reason: NoReservation}]}}"),
      STORED("workloads/job-urgent-*",
             "{status: {admission: {podSetAssignments: [{delayedTopologyRequest: Pending}]}}}")}},
    {"the time limit spares a job whose nodes came while no leader ran",
     {HAS_TOPOLOGY, REQUESTED(LIMITED_TO_A_MINUTE), PROVISIONED, RESTART_AS_STANDBY,
      NODE("a", "{}"), RUN(120), RESTART, RUN(2), RUNS_ON("a")}},
    {"and one that fits, and gives way to an earlier one",
     {HAS_TOPOLOGY, PROVISIONING(LIMITED_TO_A_MINUTE), JOB("j", OF_CPUS("1")), SETTLE, PROVISIONED,
      RUN(50), JOB("first", OF_CPUS("3")), PATCH("jobs/first", HIGH_PRIORITY), SETTLE,
      PATCH("provisioningrequests/job-first-*",
            WITH_CONDITION("Provisioned", "True", "reason: Up")),
      RUN(4), NODE("a", "{status: {allocatable: {cpu: 1}}}"), RUN(8), IS_UNPLACED, RUN(3),
      RUNS_ON("a")}},
    {"a job that is held gives up its quota",
     {AWAITS_NODES, PATCH("jobs/j", HELD), SETTLE, NODE("a", "{}"), RUN(2), JOB_WAITS,
      STORED(ITS_WORKLOAD, "{status: {admission: null}}")}},
};

int
main(void)
{
    return run_cases(cases, ARRAY_SIZE(cases));
}
