/* device_cases.h: the words of cases.h for tables about devices. */
#pragma once

#include "unit/control/cases.h"

/* Restarts with these settings under 'resources'. */
static void
do_configure(const struct action *action)
{
    char *error = NULL;
    const char *text = sample_keep_text(xasprintf(
        "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, resources: {%s}}",
        action->yaml));
    const struct config *loaded = sample_keep(sample_load_config(text, NULL, &error));
    assert_null(error);
    crash();
    config.resources = loaded->resources;
    config.sched.ignore_undeclared = loaded->sched.ignore_undeclared;
    boot();
}

static UNUSED void
do_mend_lists(const struct action *action)
{
    unlistable = NULL;
}

/* clang-format off */
#define CONFIGURE(yaml) {do_configure, NULL, yaml}
#define MEND_LISTS {do_mend_lists}
/* clang-format on */

#define MAPPINGS "deviceClassMappings: [{name: gpus, deviceClassNames: [gpu]}]"
#define QUOTA_OF(resource) "{name: " resource ", nominalQuota: 4}"
#define COVERS(a, b)                                                                               \
    PATCH("clusterqueues/q",                                                                       \
          "{spec: {resourceGroups: [{coveredResources: [cpu, " a ", " b "],"                       \
          " flavors: [{name: f, resources: [{name: cpu, nominalQuota: 99}," QUOTA_OF(              \
              a) "," QUOTA_OF(b) "]}]}]}}")
#define HAS_GPU_QUOTA COVERS("gpus", "a.io/gpu")
#define MAPPED CONFIGURE(MAPPINGS), HAS_GPU_QUOTA

#define CLUSTER_WIDE "{metadata: {namespace: null}}"
#define CLASS(spec) CREATE("deviceclasses/gpu", "{spec: {" spec "}}", CLUSTER_WIDE, NULL)
#define BACKS "extendedResourceName: a.io/gpu"
#define SLICE(node, devices)                                                                       \
    CREATE("resourceslices/" node,                                                                 \
           "{spec: {driver: d.io, nodeName: " node ", devices: [" devices "],"                     \
           " pool: {name: " node ", generation: 1, resourceSliceCount: 1}}}",                      \
           CLUSTER_WIDE, NULL)
#define TWO "{name: a}, {name: b}"
#define CLAIM_TEMPLATE(request)                                                                    \
    CREATE("resourceclaimtemplates/t", "{}",                                                       \
           "{spec: {spec: {devices: {requests: [{name: r, exactly: {" request "}}]}}}}", NULL)
#define GPUS(n) "deviceClassName: gpu, count: " #n
#define ANY_GPUS(n) GPUS(n) ", selectors: [{cel: {expression: 'true'}}]"
#define ALL_GPUS "deviceClassName: gpu, allocationMode: All"
#define NO_TEMPLATE DELETE("resourceclaimtemplates/t")
#define REMAKE(request) NO_TEMPLATE, CLAIM_TEMPLATE(request)

#define CLAIMS "resourceClaims: [{name: c, resourceClaimTemplateName: t}]"
#define EXTENDED "containers: [{name: c, resources: {requests: {a.io/gpu: 2}}}]"
#define WITH(spec) "{spec: {template: {spec: {" spec "}}}}"
#define ITS_POD(name, spec)                                                                        \
    POD(name, "jobs/j", "{spec: {nodeName: node, " spec "}, status: {phase: Running}}")
#define RUNS(spec)                                                                                 \
    JOB("j", WITH(spec)), SETTLE, ITS_POD("p", spec), PATCH("jobs/j", JOB_ACTIVE), RUN(5)
#define STOPS DELETE("pods/p"), PATCH("jobs/j", JOB_SUSPENDED)

#define HAS(type, status, rest) STORED(ITS_WORKLOAD, WITH_CONDITION(type, status, rest))
#define INADMISSIBLE(part) "reason: Inadmissible, message: '*" part "*'"
#define WAITS(part)                                                                                \
    RUN(3), HAS("QuotaReserved", "False", INADMISSIBLE(part)),                                     \
        HAS("Requeued", "False", INADMISSIBLE(part))
#define CHARGED(usage)                                                                             \
    RUN(3), STORED(ITS_WORKLOAD,                                                                   \
                   "{status: {admission: {podSetAssignments: [{resourceUsage: {" usage "}}]}}}")
#define REQUEUED HAS("Requeued", "True", "reason: DRAResourcesResolved")
#define EVICTED RUN(1), HAS("Evicted", "True", "reason: RequestsChanged")
#define RUNS_ON                                                                                    \
    RUN(5), STORED(ITS_WORKLOAD, "{status: {schedulingStats: null}}"),                             \
        STORED("jobs/j", "{spec: {suspend: false}}")
#define QUEUE_USES(gpus, extended)                                                                 \
    RUN(3), STORED("clusterqueues/q",                                                              \
                   "{status: {flavorsUsage: [{resources: [{name: gpus, total: '" gpus              \
                   "'}, {name: a.io/gpu, total: '" extended "'}]}]}}")
