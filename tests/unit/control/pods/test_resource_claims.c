/* What the ResourceClaims of existing pods add to a charge: see docs/devices.md. */
#include "unit/control/devices/device_cases.h"

static const char *
uid_of(const char *target)
{
    return json_string(require(target)->object, "metadata.uid");
}

/* Reserves a claim for the pod 'owner', and then for the pod 'base' if there is one. */
static void
do_reserve(const struct action *action)
{
    cJSON *patch = sample("{status: {reservedFor: []}}");
    const char *pods[] = {action->owner, action->base};
    for (size_t i = 0; i < ARRAY_SIZE(pods) && pods[i]; i++) {
        json_add((cJSON *) json_get(patch, "status.reservedFor"), NULL,
                 json_copy(sample("{resource: pods, uid: %s}", uid_of(pods[i]))));
    }
    patch_object(require(action->target), KUBE_MERGE_PATCH, patch);
}

/* Creates a queued Pod as the webhook leaves it. */
static void
do_launch(const struct action *action)
{
    cJSON *pod = sample("{apiVersion: v1, kind: Pod, " QUEUED ", status: {phase: Pending},"
                        " spec: {containers: [{name: c}], " CLAIMS "}}");
    merge(pod, sample("{metadata: {namespace: ns, name: %s}}", action->target));
    merge(pod, sample("%s", action->yaml));
    pod_make_managed(pod, true);
    create("pods", pod);
}

/* clang-format off */
#define RESERVE(claim, first, second) \
    {do_reserve, "resourceclaims/" claim, .owner = (first), .base = (second)}
#define LAUNCH(name, yaml) {do_launch, name, yaml}
/* clang-format on */

#define POD_KIND "{apiVersion: v1, kind: Pod}"
#define REQUEST(request) "spec: {devices: {requests: [{name: r, " request "}]}}"
#define EXACTLY(choice) REQUEST("exactly: {" choice "}")
#define ENTRY(name) "{metadata: {annotations: {resource.kubernetes.io/pod-claim-name: " name "}}}"
#define FOR_EXTENDED                                                                               \
    "{metadata: {annotations: {resource.kubernetes.io/extended-resource-claim: 'true'}}}"
#define CLAIM_AS(name, pod, marks, yaml)                                                           \
    CREATE("resourceclaims/" name, marks, "{" yaml "}", "pods/" pod)
#define CLAIM(pod, yaml) CLAIM_AS(pod, pod, ENTRY("c"), yaml)
#define RESULT(request, pool, device)                                                              \
    "{request: " request ", driver: d.io, pool: " pool ", device: " device "}"
#define GIVEN(results) ", status: {allocation: {devices: {results: [" results "]}}}"
#define ONE_OF(pool) RESULT("r", pool, "a")
#define TWO_OF(pool) ONE_OF(pool) ", " RESULT("r", pool, "b")
#define THREE_OF(pool) TWO_OF(pool) ", " RESULT("r", pool, "c")

/* The Job "j" is charged one device, and its pod "p" runs. */
#define RUNS_WITH(spec)                                                                            \
    JOB("j", WITH(spec)), SETTLE, ITS_POD("p", spec), PATCH("pods/p", POD_KIND),                   \
        PATCH("jobs/j", JOB_ACTIVE), RUN(5)
#define CHARGED_ONE MAPPED, CLAIM_TEMPLATE(GPUS(1)), RUNS_WITH(CLAIMS)
#define HOLDS_THREE CLAIM("p", EXACTLY(GPUS(3)) GIVEN(THREE_OF("a")))
#define USES(gpus) QUEUE_USES(gpus, "0")

#define BY_COUNTER                                                                                 \
    CONFIGURE("deviceClassMappings: [{name: gpus, deviceClassNames: [gpu], sources: [{counter:"    \
              " {name: size, driver: d.io, deviceSelector: {cel: {expression: 'true'}}}}]}]"),     \
        HAS_GPU_QUOTA, CLASS("")
#define PART(name, size)                                                                           \
    "{name: " name ", consumesCounters: [{counterSet: s, counters: {size: {value: '" size "'}}}]}"

#define IN_GROUP                                                                                   \
    "{metadata: {labels: {" LABEL_POD_GROUP ": g-j-1}, annotations: {" ANNOTATION_POD_GROUP_TOTAL  \
    ": '2'}}}"
#define GATED(pod)                                                                                 \
    RUN(3), STORED("pods/" pod, "{spec: {schedulingGates: [{name: " GATE_ADMISSION "}]}}")
#define UNGATED(pod) RUN(3), STORED("pods/" pod, "{metadata: {labels: {" LABEL_POD_SET ": '*'}}}")

/* The group's pods "a" and "b" have started with one device each, and "b" has failed. */
#define GROUP_LACKS_A_POD                                                                          \
    MAPPED, CLAIM_TEMPLATE(GPUS(1)), LAUNCH("a", IN_GROUP), LAUNCH("b", IN_GROUP),                 \
        CLAIM("a", EXACTLY(GPUS(1))), RUN(3), PATCH("pods/a", ON_NODE),                            \
        PATCH("pods/b", POD_ENDED), RUN(3)

/* The flavor has a topology of one node, which has two devices. */
#define HAS_TOPOLOGY                                                                               \
    CREATE("topologies/t", "{spec: {levels: [{nodeLabel: " LABEL_HOSTNAME "}]}}", CLUSTER_WIDE,    \
           NULL),                                                                                  \
        PATCH("resourceflavors/f", "{spec: {topologyName: t, nodeLabels: {pool: a}}}")
#define HAS_NODE                                                                                   \
    MAPPED, CLASS(BACKS), SLICE("node", TWO), CLAIM_TEMPLATE(GPUS(1)),                             \
        PATCH("nodes/node", "{metadata: {labels: {pool: a, " LABEL_HOSTNAME                        \
                            ": node}}, status: {allocatable: {cpu: 99, pods: 99}}}")
#define ORPHAN(yaml) CREATE("resourceclaims/orphan", "{}", "{" yaml "}", NULL)
#define HOLDING(device) EXACTLY(GPUS(1)) GIVEN(RESULT("r", "node", device))
#define HOLDING_BOTH EXACTLY(GPUS(2)) GIVEN(TWO_OF("node"))
#define SUSPENDED(job, value) RUN(3), STORED("jobs/" job, "{spec: {suspend: " value "}}")

/* The job is placed, and its pod of the same name runs. */
#define PLACED(job, spec)                                                                          \
    JOB(job, WITH(spec)), SETTLE,                                                                  \
        POD(job, "jobs/" job,                                                                      \
            "{apiVersion: v1, kind: Pod, spec: {nodeName: node, nodeSelector: {" LABEL_HOSTNAME    \
            ": node}, " spec "}, status: {phase: Running}}"),                                      \
        PATCH("jobs/" job, JOB_ACTIVE)
#define URGENT_JOB                                                                                 \
    JOB("urgent", "{metadata: {labels: {" LABEL_PRIORITY_CLASS                                     \
                  ": high}}, spec: {template: {spec: {" CLAIMS "}}}}")

static const struct table_case cases[] = {
    /* Pods that hold more than their admission. */
    {"a claim from an older template",
     {CHARGED_ONE, HOLDS_THREE, USES("3"), RESTART, USES("3"), NO_TEMPLATE, USES("3"),
      PATCH("pods/p", POD_ENDED), USES("1")}},
    {"a claim counts by what it asks until it is allocated",
     {CHARGED_ONE, CLAIM("p", EXACTLY(GPUS(3))), USES("3"), DELETE("resourceclaims/p"), USES("1")}},
    {"the choice that was taken counts",
     {CHARGED_ONE,
      CLAIM("p", REQUEST("firstAvailable: [{name: most, " GPUS(4) "}, {name: some, " GPUS(2) "}]")
                     GIVEN(RESULT("r/some", "a", "a") ", " RESULT("r/some", "a", "b"))),
      USES("2")}},
    {"a smaller claim frees nothing",
     {MAPPED, CLAIM_TEMPLATE(GPUS(3)), RUNS_WITH(CLAIMS),
      CLAIM("p", EXACTLY(GPUS(1)) GIVEN(ONE_OF("a"))), USES("3")}},
    {"a claim that a webhook added",
     {MAPPED, RUNS_WITH("hostname: p"), CLAIM_AS("extra", "p", ENTRY("extra"), EXACTLY(GPUS(2))),
      USES("2")}},
    {"a shared claim counts once",
     {MAPPED, RUNS_WITH("hostname: p"), ITS_POD("q", "hostname: q"),
      CREATE("resourceclaims/s", "{}", "{" EXACTLY(GPUS(2)) GIVEN(TWO_OF("a")) "}", NULL),
      USES("0"), RESERVE("s", "pods/p", "pods/q"), USES("2"), DELETE("pods/p"),
      RESERVE("s", "pods/q", NULL), USES("2")}},
    {"a claim of another namespace that names the pod",
     {CHARGED_ONE, CLAIM("p", "metadata: {namespace: other}, " EXACTLY(GPUS(3))), USES("1")}},
    {"the devices of an init container",
     {MAPPED, CLASS(BACKS), RUNS_WITH(EXTENDED),
      CLAIM_AS("p", "p", FOR_EXTENDED, EXACTLY(GPUS(3)) GIVEN(THREE_OF("a"))), USES("3")}},
    {"the same under the resource's own name",
     {HAS_GPU_QUOTA, CLASS(BACKS), RUNS_WITH(EXTENDED),
      CLAIM_AS("p", "p", FOR_EXTENDED, EXACTLY(GPUS(3)) GIVEN(THREE_OF("a"))),
      QUEUE_USES("0", "3")}},
    {"claims that cannot be listed",
     {CHARGED_ONE, RESTART_UNABLE_TO_LIST("resourceclaims"), RUNS_ON, HOLDS_THREE, USES("1"),
      MEND_LISTS, USES("3")}},
    {"a claim that went while the watch was down",
     {CHARGED_ONE, HOLDS_THREE, USES("3"), FAIL_LISTS("resourceclaims"), DELETE("resourceclaims/p"),
      USES("3"), MEND_LISTS, USES("1")}},

    /* Larger devices come. */
    {"a job that has its partition runs on, until it needs a new pod",
     {BY_COUNTER, SLICE("a", PART("a", "1")), CLAIM_TEMPLATE(GPUS(1)), RUNS_WITH(CLAIMS),
      CLAIM("p", EXACTLY(GPUS(1)) GIVEN(ONE_OF("a"))), RUN(1), SLICE("b", PART("a", "3")), RUNS_ON,
      RESTART, RUNS_ON, USES("1"), DELETE("pods/p"),
      PATCH("jobs/j", "{status: {active: 0, ready: 0}}"), EVICTED}},
    {"a job that got the larger partition is charged it, and queues again",
     {BY_COUNTER, SLICE("a", PART("a", "1")), CLAIM_TEMPLATE(GPUS(1)), RUNS_WITH(CLAIMS),
      SLICE("b", PART("a", "3")), CLAIM("p", EXACTLY(GPUS(1)) GIVEN(ONE_OF("b"))), EVICTED,
      USES("3")}},
    {"a larger template still makes a job queue again",
     {CHARGED_ONE, CLAIM("p", EXACTLY(GPUS(1)) GIVEN(ONE_OF("a"))), RUN(1), REMAKE(GPUS(2)),
      EVICTED}},

    /* Gated pods. */
    {"a Pod is charged by a claim that is larger than its template",
     {MAPPED, CLAIM_TEMPLATE(GPUS(1)), LAUNCH("j", "{}"), CLAIM("j", EXACTLY(GPUS(3))),
      CHARGED("gpus: '3'"), UNGATED("j")}},
    {"or smaller",
     {MAPPED, CLAIM_TEMPLATE(GPUS(5)), LAUNCH("j", "{}"), GATED("j"), CLAIM("j", EXACTLY(GPUS(2))),
      CHARGED("gpus: '2'")}},
    {"or that has no template",
     {MAPPED, LAUNCH("j", "{}"), WAITS("ResourceClaimTemplate t"), CLAIM("j", EXACTLY(GPUS(2))),
      CHARGED("gpus: '2'"), UNGATED("j")}},
    {"a mended template does not mend the claim",
     {MAPPED, CLAIM_TEMPLATE(GPUS(1)), LAUNCH("j", "{}"),
      CLAIM("j", EXACTLY("deviceClassName: other")),
      WAITS("claim from ResourceClaimTemplate t: DeviceClass other is not mapped"),
      DELETE("resourceclaims/j"), CHARGED("gpus: '1'")}},
    {"a second claim for one entry hides nothing",
     {MAPPED, LAUNCH("j", "{}"), CLAIM("j", EXACTLY(GPUS(3))),
      CLAIM_AS("cheap", "j", ENTRY("c"), EXACTLY(GPUS(1))), CHARGED("gpus: '4'")}},
    {"a Pod that awaits its node outlasts a larger template",
     {MAPPED, CLAIM_TEMPLATE(GPUS(1)), LAUNCH("j", "{}"), CLAIM("j", EXACTLY(GPUS(1))),
      UNGATED("j"), REMAKE(GPUS(3)), RUN(3),
      STORED(ITS_WORKLOAD, "{status: {schedulingStats: null}}")}},
    {"a role is charged for its largest claims",
     {MAPPED, CLAIM_TEMPLATE(GPUS(1)), LAUNCH("a", IN_GROUP), LAUNCH("b", IN_GROUP),
      CLAIM("a", EXACTLY(GPUS(1))), CLAIM("b", EXACTLY(GPUS(2))), CHARGED("gpus: '4'")}},
    {"a replacement of the same size starts",
     {GROUP_LACKS_A_POD, LAUNCH("c", IN_GROUP), UNGATED("c"), USES("2")}},
    {"a larger replacement makes its group queue again",
     {GROUP_LACKS_A_POD, LAUNCH("c", IN_GROUP), CLAIM("c", EXACTLY(GPUS(2))), GATED("c"),
      HAS("Evicted", "True", "message: 'Pod c cannot start: * more gpus than was reserved*'")}},
    {"a replacement waits until it is known what it asks",
     {GROUP_LACKS_A_POD, NO_TEMPLATE, LAUNCH("c", IN_GROUP), GATED("c"), CLAIM_TEMPLATE(GPUS(1)),
      CLAIM("c", EXACTLY(GPUS(1))), UNGATED("c")}},

    /* Devices on nodes. */
    {"devices that no job holds are given to none",
     {HAS_NODE, HAS_TOPOLOGY, ORPHAN(HOLDING_BOTH), JOB("j", WITH(CLAIMS)), SUSPENDED("j", "true"),
      RESTART, SUSPENDED("j", "true"), PATCH("resourceclaims/orphan", "{status: null}"),
      SUSPENDED("j", "false")}},
    {"a topology that comes after the claim",
     {HAS_NODE, ORPHAN(HOLDING_BOTH), RUN(1), HAS_TOPOLOGY, JOB("j", WITH(CLAIMS)),
      SUSPENDED("j", "true")}},
    {"admin access holds nothing",
     {HAS_NODE, HAS_TOPOLOGY,
      ORPHAN(EXACTLY(GPUS(2)) GIVEN(
          ONE_OF("node") ", {request: r, driver: d.io, pool: node, device: b, adminAccess: true}")),
      JOB("j", WITH(CLAIMS)), SUSPENDED("j", "false")}},
    {"a placed pod's devices count once",
     {HAS_NODE, HAS_TOPOLOGY, PLACED("a", CLAIMS), CLAIM("a", HOLDING("a")), RUN(1),
      JOB("b", WITH(CLAIMS)), SUSPENDED("b", "false"), JOB("c", WITH(CLAIMS)),
      SUSPENDED("c", "true")}},
    {"a placed pod that holds more than its template",
     {HAS_NODE, HAS_TOPOLOGY, PLACED("a", CLAIMS), CLAIM("a", HOLDING_BOTH), RUN(1),
      JOB("b", WITH(CLAIMS)), SUSPENDED("b", "true"), NO_TEMPLATE, RESTART, RUN(1),
      CLAIM_TEMPLATE(GPUS(1)), SUSPENDED("b", "true")}},
    {"a preemptor needs no second victim while Kubernetes frees the devices of the first",
     {HAS_NODE, HAS_TOPOLOGY, PLACED("a", CLAIMS), CLAIM("a", HOLDING("a")), RUN(2),
      PLACED("b", CLAIMS), CLAIM("b", HOLDING("b")), RUN(2), URGENT_JOB, SUSPENDED("b", "true"),
      DELETE("pods/b"), PATCH("jobs/b", JOB_SUSPENDED), SUSPENDED("urgent", "false"),
      SUSPENDED("a", "false")}},
    {"devices that are never freed count again",
     {HAS_NODE, HAS_TOPOLOGY, PLACED("a", CLAIMS), CLAIM("a", HOLDING_BOTH), RUN(1),
      PATCH("pods/a", POD_ENDED), PATCH("jobs/a", JOB_COMPLETE), RUN(31), JOB("b", WITH(CLAIMS)),
      SUSPENDED("b", "true"), DELETE("resourceclaims/a"), SUSPENDED("b", "false")}},
    {"an ended pod keeps the devices of its extended resource",
     {HAS_NODE, HAS_TOPOLOGY, PLACED("a", EXTENDED), CLAIM_AS("a", "a", FOR_EXTENDED, HOLDING_BOTH),
      RUN(1), JOB("b", WITH(CLAIMS)), PATCH("pods/a", POD_ENDED), PATCH("jobs/a", JOB_COMPLETE),
      SUSPENDED("b", "true"), DELETE("resourceclaims/a"), SUSPENDED("b", "false")}},
};

int
main(void)
{
    return run_cases(cases, ARRAY_SIZE(cases));
}
