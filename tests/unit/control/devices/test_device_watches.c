/* How the charge for devices follows templates, classes and slices: see docs/devices.md. */
#include "control/modules.h"
#include "device_cases.h"

/* Another manager has admitted the Workload "w-j-1", for CPUs alone. */
#define ADMITTED_FOR_FREE                                                                          \
    WORKLOAD(                                                                                      \
        "w-j-1", NULL,                                                                             \
        "{spec: {podSets: [{name: main, count: 1, template: {spec: {" CLAIMS "}}}]},"              \
        " status: {admission: {clusterQueue: q, podSetAssignments: [{name: main, count: 1}]},"     \
        " conditions: [{type: QuotaReserved, status: 'True', reason: QuotaReserved,"               \
        " lastTransitionTime: '2023-11-14T22:14:00Z'}]}}")

/* A Workload that no job owns. */
#define BARE(name, queue)                                                                          \
    WORKLOAD(name, NULL,                                                                           \
             "{spec: {queueName: " queue ", podSets: [{name: main, count: 1,"                      \
             " template: {spec: {" CLAIMS "}}}]}}")

/* A ClusterQueue of one cohort, and its LocalQueue. */
#define MEMBER(name, quota)                                                                        \
    CREATE("clusterqueues/" name, CLUSTER_WIDE,                                                    \
           "{metadata: {namespace: null}, spec: {cohortName: all, namespaceSelector: {},"          \
           " preemption: {reclaimWithinCohort: Any}, resourceGroups: [{coveredResources: [gpus],"  \
           " flavors: [{name: f, resources: [{name: gpus, nominalQuota: " quota "}]}]}]}}",        \
           NULL),                                                                                  \
        CREATE("localqueues/" name, "{}", "{spec: {clusterQueue: " name "}}", NULL)

static void
do_share_fairly(const struct action *action)
{
    crash();
    config.sched.fair_sharing = true;
    config.sched.final_share_strategy = config.sched.initial_share_strategy = true;
    boot();
}

static void
expect_slow_turn_to_leave_work(const struct action *action)
{
    records_enqueue_if(&control->records, NULL, NULL);
    tick = USEC_SECOND;
    bool is_done = reconciler_run(&control->reconciler);
    tick = 1;
    assert_false(is_done);
}

static const struct table_case cases[] = {
    /* A job queues as soon as its cause is mended. */
    {"late template",
     {MAPPED, JOB("j", WITH(CLAIMS)), WAITS("ResourceClaimTemplate t"), SENDS_NOTHING_FOR(60),
      CLAIM_TEMPLATE(GPUS(2)), CHARGED("gpus: '2'"), REQUEUED}},
    {"late class, and then late devices",
     {MAPPED, CLAIM_TEMPLATE(ANY_GPUS(3)), JOB("j", WITH(CLAIMS)), WAITS("DeviceClass gpu"),
      CLASS(""), WAITS("0 device(s)"), SLICE("a", TWO), WAITS("2 device(s)"), SLICE("b", TWO),
      CHARGED("gpus: '3'"), REQUEUED}},
    {"devices that come after unused filters are forgotten",
     {MAPPED, CLASS(""), CLAIM_TEMPLATE(ANY_GPUS(2)), JOB("j", WITH(CLAIMS)), WAITS("0 device(s)"),
      RUN(700), SLICE("a", TWO), CHARGED("gpus: '2'")}},
    {"late mapping",
     {HAS_GPU_QUOTA, CLAIM_TEMPLATE(GPUS(2)), JOB("j", WITH(CLAIMS)), WAITS("is not mapped"),
      CONFIGURE(MAPPINGS), CHARGED("gpus: '2'"), REQUEUED}},
    {"mended, and then waiting for quota",
     {MAPPED, JOB("j", WITH(CLAIMS)), WAITS("ResourceClaimTemplate t"), CLAIM_TEMPLATE(GPUS(5)),
      RUN(3), HAS("QuotaReserved", "False", "reason: Pending"), REQUEUED,
      STORED(ITS_WORKLOAD, "{status: {resourceRequests: [{resources: {gpus: '5'}}]}}")}},
    {"the condition that Kueue left",
     {MAPPED, CLAIM_TEMPLATE(GPUS(2)), RUNS(CLAIMS),
      PATCH(ITS_WORKLOAD,
            "{status: {conditions: [{type: Requeued, status: 'False', reason: Inadmissible},"
            " {type: Admitted, status: 'True', reason: Admitted}]}}"),
      RUN(1), REQUEUED}},
    {"a class comes to back a waiting job's resource",
     {CONFIGURE(MAPPINGS), COVERS("gpus", "memory"), JOB("j", WITH(EXTENDED)), RUN(3),
      HAS("QuotaReserved", "False", "reason: Pending"), CLASS(BACKS),
      CHARGED("gpus: '2', a.io/gpu: null")}},
    {"the charge is the same after a hold",
     {MAPPED, CLAIM_TEMPLATE(GPUS(2)), RUNS(CLAIMS), PATCH("jobs/j", HELD), RUN(1), STOPS,
      QUEUE_USES("0", "0"), PATCH("jobs/j", "{metadata: {annotations: null}}"),
      CHARGED("gpus: '2'")}},
    {"the Workload says that it is charged the most",
     {MAPPED, CLASS(""), SLICE("a", TWO), CLAIM_TEMPLATE(ALL_GPUS), JOB("j", WITH(CLAIMS)),
      CHARGED("gpus: '2'"), HAS("DeviceCharge", "True", "reason: UpperBound, message: '*All*'")}},

    /* The charge counts like any other. */
    {"a queue without quota for the mapping",
     {CONFIGURE(MAPPINGS), CLAIM_TEMPLATE(GPUS(2)), JOB("j", WITH(CLAIMS)), RUN(3),
      HAS("QuotaReserved", "False", "reason: Pending, message: '*gpus*'"), HAS_GPU_QUOTA,
      CHARGED("gpus: '2'")}},
    {"a job that cannot be charged holds up no other",
     {MAPPED, PATCH("clusterqueues/q", "{spec: {queueingStrategy: StrictFIFO}}"),
      JOB("j", WITH(CLAIMS)), WAITS("ResourceClaimTemplate t"), JOB("next", "{}"), RUN(3),
      STORED("jobs/next", "{spec: {suspend: false}}")}},
    {"fair sharing",
     {CONFIGURE(MAPPINGS),
      {do_share_fairly},
      CLAIM_TEMPLATE(GPUS(2)),
      MEMBER("lender", "4"),
      MEMBER("a", "0"),
      MEMBER("b", "0"),
      BARE("first", "a"),
      RUN(3),
      BARE("w-j-1", "a"),
      RUN(3),
      STORED("clusterqueues/a", "{status: {fairSharing: {weightedShare: 1000}}}"),
      BARE("other", "b"),
      RUN(3),
      HAS("Preempted", "True", "reason: InCohortFairSharing")}},
    {"a Workload with no job",
     {MAPPED, BARE("w-j-1", "q"), WAITS("ResourceClaimTemplate t"), CLAIM_TEMPLATE(GPUS(2)),
      CHARGED("gpus: '2'"), REQUEUED, SENDS_NOTHING_FOR(60), REMAKE(GPUS(3)), EVICTED,
      QUEUE_USES("2", "0"), PATCH(ITS_WORKLOAD, "{status: {admission: null}}"),
      CHARGED("gpus: '3'")}},
    {"records that are slow to charge take several turns",
     {MAPPED,
      JOB("first", WITH(CLAIMS)),
      JOB("j", WITH(CLAIMS)),
      RUN(3),
      {expect_slow_turn_to_leave_work}}},

    /* Kinds that cannot be listed. */
    {"templates that are out of date",
     {MAPPED, CLAIM_TEMPLATE(GPUS(2)), RUN(1), FAIL_LISTS("resourceclaimtemplates"),
      JOB("j", WITH(CLAIMS)), WAITS("cannot list the kind ResourceClaimTemplate"), MEND_LISTS,
      CHARGED("gpus: '2'"), REQUEUED}},
    {"slices that are out of date",
     {MAPPED, CLASS(""), SLICE("a", TWO), CLAIM_TEMPLATE(ALL_GPUS), RUN(1),
      FAIL_LISTS("resourceslices"), JOB("j", WITH(CLAIMS)),
      WAITS("cannot list the kind ResourceSlice")}},
    {"a count needs no slices",
     {MAPPED, CLAIM_TEMPLATE(GPUS(2)), RESTART_UNABLE_TO_LIST("resourceslices"),
      JOB("j", WITH(CLAIMS)), CHARGED("gpus: '2'")}},
    {"an unseen class could move an extended resource",
     {MAPPED, CLASS(BACKS), RESTART_UNABLE_TO_LIST("deviceclasses"), JOB("j", WITH(EXTENDED)),
      JOB("plain", "{}"), WAITS("cannot list the kind DeviceClass"),
      STORED("jobs/plain", "{spec: {suspend: false}}"), MEND_LISTS, CHARGED("gpus: '2'")}},
    {"without mappings no class could",
     {HAS_GPU_QUOTA, RESTART_UNABLE_TO_LIST("deviceclasses"), JOB("j", WITH(EXTENDED)),
      CHARGED("a.io/gpu: '2'")}},
    {"a running job outlasts the lists",
     {MAPPED, CLASS(BACKS), RUNS(EXTENDED), RESTART_UNABLE_TO_LIST("deviceclasses"), RUNS_ON}},

    /* The charge follows the template. */
    {"a larger count",
     {MAPPED, CLAIM_TEMPLATE(GPUS(1)), RUNS(CLAIMS), REMAKE(GPUS(3)), EVICTED, QUEUE_USES("1", "0"),
      STOPS, CHARGED("gpus: '3'")}},
    {"a larger count that Usher missed",
     {MAPPED, CLAIM_TEMPLATE(GPUS(1)), RUNS(CLAIMS), REMAKE(GPUS(3)), RESTART, EVICTED}},
    {"a count that no devices can serve",
     {MAPPED, CLASS(""), CLAIM_TEMPLATE(GPUS(1)), RUNS(CLAIMS), REMAKE(ANY_GPUS(3)), EVICTED}},
    {"a class that is not mapped",
     {MAPPED, CLAIM_TEMPLATE(GPUS(1)), RUNS(CLAIMS), REMAKE("deviceClassName: other"), EVICTED,
      STOPS, WAITS("is not mapped")}},
    {"a class that is not mapped, which Usher missed",
     {MAPPED, CLAIM_TEMPLATE(GPUS(1)), RUNS(CLAIMS), REMAKE("deviceClassName: other"), RESTART,
      EVICTED}},
    {"a larger node",
     {MAPPED, CLASS(""), SLICE("a", TWO), CLAIM_TEMPLATE(ALL_GPUS), RUNS(CLAIMS), SLICE("b", TWO),
      RUNS_ON, SLICE("c", TWO ", {name: c}"), EVICTED, STOPS, CHARGED("gpus: '3'")}},
    {"a class that selects more",
     {MAPPED, CLASS("selectors: [{cel: {expression: 'has(device.attributes[\"d.io\"].x)'}}]"),
      SLICE("a", TWO ", {name: c, attributes: {x: {int: 1}}}"), CLAIM_TEMPLATE(ALL_GPUS),
      RUNS(CLAIMS), CHARGED("gpus: '1'"), PATCH("deviceclasses/gpu", "{spec: {selectors: null}}"),
      EVICTED}},
    {"a smaller count frees nothing",
     {MAPPED, CLAIM_TEMPLATE(GPUS(3)), RUNS(CLAIMS), REMAKE(GPUS(1)), RUNS_ON, QUEUE_USES("3", "0"),
      RESTART, RUNS_ON, QUEUE_USES("3", "0")}},
    {"nor does a deleted template",
     {MAPPED, CLAIM_TEMPLATE(GPUS(3)), RUNS(CLAIMS), NO_TEMPLATE, RUNS_ON, QUEUE_USES("3", "0"),
      RESTART, RUNS_ON, QUEUE_USES("3", "0"), CLAIM_TEMPLATE(GPUS(4)), EVICTED}},
    {"nor do vanished devices",
     {MAPPED, CLASS(""), SLICE("a", TWO), CLAIM_TEMPLATE(ALL_GPUS), RUNS(CLAIMS),
      DELETE("resourceslices/a"), RUNS_ON, RESTART, RUNS_ON, QUEUE_USES("2", "0"),
      HAS("DeviceCharge", "True", "reason: UpperBound")}},
    {"a job that another manager admitted for free runs on",
     {CLAIM_TEMPLATE(GPUS(1)), ADMITTED_FOR_FREE, RUN(5),
      STORED(ITS_WORKLOAD, "{status: {schedulingStats: null, admission: {clusterQueue: q}}}")}},
    {"devices that the queue ignores cannot outgrow it",
     {CONFIGURE(MAPPINGS ", quotaCheckStrategy: IgnoreUndeclared"), CLAIM_TEMPLATE(GPUS(1)),
      RUNS(CLAIMS), RUNS_ON}},

    /* What pods take beyond the charge. */
    {"a pod's extended resource counts once",
     {MAPPED, CLASS(BACKS), RUNS(EXTENDED), QUEUE_USES("2", "0"), RESTART, QUEUE_USES("2", "0"),
      DELETE("deviceclasses/gpu"), RUNS_ON, QUEUE_USES("2", "0"), RESTART, RUNS_ON,
      QUEUE_USES("2", "0")}},
    {"a job keeps the name that it was admitted under",
     {MAPPED, RUNS(EXTENDED), CLASS(BACKS), RUNS_ON, RESTART, RUNS_ON, QUEUE_USES("0", "2"),
      DELETE("pods/p"), PATCH("jobs/j", "{status: {active: 0, ready: 0}}"), EVICTED}},
    {"an extra pod's extended resource counts under the mapping",
     {MAPPED, CLASS(BACKS), RUNS(EXTENDED), ITS_POD("extra", EXTENDED), QUEUE_USES("4", "0")}},
    {"an extra pod's resource claims count",
     {MAPPED, CLAIM_TEMPLATE(GPUS(2)), RUNS(CLAIMS), ITS_POD("extra", CLAIMS),
      QUEUE_USES("4", "0")}},
};

int
main(void)
{
    return run_cases(cases, ARRAY_SIZE(cases));
}
