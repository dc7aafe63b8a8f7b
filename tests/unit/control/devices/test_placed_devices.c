/* The devices of placed jobs, as their templates and slices come and go: see docs/devices.md. */
#include "unit/control/devices/device_cases.h"
#include "unit/control/provisioning/provisioning_cases.h"

#define ON_THE_NODE LABEL_HOSTNAME ": node"
#define HAS_TOPOLOGY                                                                               \
    CREATE("topologies/t", "{spec: {levels: [{nodeLabel: " LABEL_HOSTNAME "}]}}", CLUSTER_WIDE,    \
           NULL),                                                                                  \
        PATCH("resourceflavors/f", "{spec: {topologyName: t, nodeLabels: {pool: a}}}"),            \
        PATCH("nodes/node", "{metadata: {labels: {pool: a, " ON_THE_NODE "}},"                     \
                            " status: {allocatable: {cpu: 99, pods: 99}}}")

/* The pod of the Job "j" holds both devices of the only node. */
#define FILLS_THE_NODE                                                                             \
    MAPPED, HAS_TOPOLOGY, CLASS(BACKS), SLICE("node", TWO), CLAIM_TEMPLATE(GPUS(2)),               \
        JOB("j", WITH(CLAIMS)), SETTLE, ITS_POD("p", CLAIMS ", nodeSelector: {" ON_THE_NODE "}"),  \
        PATCH("pods/p", "{apiVersion: v1, kind: Pod}"), PATCH("jobs/j", JOB_ACTIVE),               \
        CREATE("resourceclaims/p",                                                                 \
               "{metadata: {annotations: {resource.kubernetes.io/pod-claim-name: c}},"             \
               " spec: {devices: {requests: [{name: r, exactly: {" GPUS(2) "}}]}}}",               \
               "{status: {allocation: {devices: {results: [{request: r, driver: d.io, pool: node," \
               " device: a}, {request: r, driver: d.io, pool: node, device: b}]}}}}",              \
               "pods/p"),                                                                          \
        RUNS_ON

#define ONE_MORE "containers: [{name: c, resources: {requests: {a.io/gpu: 1}}}]"
#define NEXT_JOB JOB("k", WITH(ONE_MORE))
#define NEXT_WAITS RUN(3), STORED("jobs/k", "{spec: {suspend: true}}")
#define NEXT_STARTS RUN(3), STORED("jobs/k", "{spec: {suspend: false}}")
#define A_THIRD_COMES PATCH("resourceslices/node", "{spec: {devices: [" TWO ", {name: c}]}}")
#define LOSES_ITS_POD DELETE("pods/p"), PATCH("jobs/j", "{status: {active: 0, ready: 0}}")

/* The check of the Job "j" is Ready, and its node has yet to publish devices. */
#define AWAITS_DEVICES(request)                                                                    \
    MAPPED, HAS_TOPOLOGY, PROVISIONING("{}"), CLAIM_TEMPLATE(request), JOB("j", WITH(CLAIMS)),     \
        SETTLE, PROVIDER_SAYS("1", IS_TRUE("Provisioned")), RUN(3), JOB_WAITS

static const struct table_case cases[] = {
    {"slices that were not kept are listed again for the first topology",
     {HAS_GPU_QUOTA, CLASS(BACKS), SLICE("node", TWO), RUN(1), HAS_TOPOLOGY, NEXT_JOB,
      NEXT_STARTS}},
    {"a deleted template frees no device",
     {FILLS_THE_NODE, NO_TEMPLATE, NEXT_JOB, NEXT_WAITS, RESTART, NEXT_WAITS, A_THIRD_COMES,
      NEXT_STARTS}},
    {"nor does a smaller one",
     {FILLS_THE_NODE, REMAKE(GPUS(1)), NEXT_JOB, NEXT_WAITS, RESTART, NEXT_WAITS, A_THIRD_COMES,
      NEXT_STARTS}},
    {"nor a slice that goes and comes back",
     {FILLS_THE_NODE, DELETE("resourceslices/node"), NEXT_JOB, NEXT_WAITS, RESTART, RUNS_ON,
      SLICE("node", TWO), NEXT_WAITS, A_THIRD_COMES, NEXT_STARTS}},
    {"a job whose pods need other devices is placed again at its next pod",
     {FILLS_THE_NODE, REMAKE(ANY_GPUS(2)), RUNS_ON, LOSES_ITS_POD, EVICTED}},
    {"one whose pods need fewer is not", {FILLS_THE_NODE, REMAKE(GPUS(1)), LOSES_ITS_POD, RUNS_ON}},

    /* Delayed topology. */
    {"a node that joins before its slice",
     {CLASS(""), AWAITS_DEVICES(GPUS(2)), SLICE("node", TWO), RUN(3), JOB_RUNS}},
    {"a class that comes with the nodes",
     {AWAITS_DEVICES(GPUS(2)), SLICE("node", TWO), RUN(3), JOB_WAITS, CLASS(""), RUN(3), JOB_RUNS}},
    {"a job is placed by its template as that is then, and keeps its charge",
     {CLASS(""), AWAITS_DEVICES(GPUS(3)), SLICE("node", TWO), RUN(3), JOB_WAITS, REMAKE(GPUS(2)),
      RUN(3), JOB_RUNS, QUEUE_USES("3", "0")}},
    {"a larger template makes it queue again",
     {CLASS(""), AWAITS_DEVICES(GPUS(1)), REMAKE(GPUS(2)), CHARGED("gpus: '2'")}},
    {"a deleted template does not place a job",
     {CLASS(""), AWAITS_DEVICES(GPUS(2)), NO_TEMPLATE, RUN(3), JOB_WAITS}},
    {"nor after a restart, until it is back",
     {CLASS(""), AWAITS_DEVICES(GPUS(2)), NO_TEMPLATE, RESTART, RUN(3), JOB_WAITS,
      CLAIM_TEMPLATE(GPUS(2)), SLICE("node", TWO), RUN(3), JOB_RUNS}},
};

int
main(void)
{
    return run_cases(cases, ARRAY_SIZE(cases));
}
