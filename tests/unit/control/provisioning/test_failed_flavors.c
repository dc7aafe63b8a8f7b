/* The condition FailedFlavors, and the flavors that a job's attempts get. */
#include "provisioning_cases.h"

#define FLAVOR_QUOTA(name) "{name: " name ", resources: [{name: cpu, nominalQuota: 4}]}"
#define FLAVORS_F_AND_G                                                                            \
    FLAVOR("g", "{}"),                                                                             \
        PATCH("clusterqueues/q", "{spec: {resourceGroups: [{coveredResources: [cpu],"              \
                                 " flavors: [" FLAVOR_QUOTA("f") ", " FLAVOR_QUOTA("g") "]}]}}")
#define HAS_FLAVOR(name)                                                                           \
    STORED(ITS_WORKLOAD, "{status: {admission: {podSetAssignments: [{flavors: {cpu: " name "}}]}}}")
#define HAVE_FAILED(list)                                                                          \
    STORED(ITS_WORKLOAD,                                                                           \
           WITH_CONDITION("FailedFlavors", "True", "message: '{\"v\":1,\"flavors\":?" list "?}'"))
#define SMALL_F_AND_LARGE_G                                                                        \
    FLAVOR_QUOTA("f") ", {name: g, resources: [{name: cpu, nominalQuota: 8}]}"
#define TWO_SETS                                                                                   \
    "{spec: {podSets: [{name: a, count: 1, template: " TEMPLATE "},"                               \
    " {name: b, count: 1, template: " TEMPLATE "}]}}"
#define SETS_HAVE(a, b)                                                                            \
    STORED(ITS_WORKLOAD,                                                                           \
           "{status: {admission: {podSetAssignments: [{name: a, flavors: {cpu: " a "}},"           \
           " {name: b, flavors: {cpu: " b "}}]}}}")
#define FAILS(attempt) PROVIDER_SAYS(attempt, IS_TRUE("Failed"))
#define QUICK_RETRIES "{spec: {retryStrategy: {backoffMaxSeconds: 5}}}"

static void
expect_no_failed_flavors(const struct action *action)
{
    const struct workload *workload = sample_keep(workload_decode(require(ITS_WORKLOAD)->object));
    assert_null(condition_find(&workload->conditions, WORKLOAD_FAILED_FLAVORS));
}

/* clang-format off */
#define NONE_HAS_FAILED {expect_no_failed_flavors}
/* clang-format on */

static const struct table_case cases[] = {
    {"attempts go round the flavors, also across restarts, until the job is admitted",
     {FLAVORS_F_AND_G,
      REQUESTED(QUICK_RETRIES),
      HAS_FLAVOR("f"),
      FAILS("1"),
      HAVE_FAILED("\"f\""),
      RESTART,
      RUN(7),
      HAS_FLAVOR("g"),
      FAILS("2"),
      HAVE_FAILED("\"f\",\"g\""),
      RUN(7),
      HAS_FLAVOR("f"),
      FAILS("3"),
      HAVE_FAILED("\"g\",\"f\""),
      RESTART,
      RUN(7),
      HAS_FLAVOR("g"),
      PROVIDER_SAYS("4", IS_TRUE("Provisioned")),
      JOB_RUNS,
      NONE_HAS_FAILED}},
    {"a job that was split between two flavors tries the second one first",
     {FLAVOR("g", "{}"),
      PATCH("clusterqueues/q",
            "{spec: {resourceGroups: [{coveredResources: [cpu], flavors: [" SMALL_F_AND_LARGE_G
            "]}]}}"),
      PROVISIONING(QUICK_RETRIES), WORKLOAD("w-j-w", NULL, TWO_SETS), SETTLE, SETS_HAVE("f", "g"),
      FAILS("1"), HAVE_FAILED("\"g\",\"f\""), RUN(7), SETS_HAVE("g", "g")}},
    {"the failure is stored with the Retry",
     {REQUESTED("{}"), PATCH(REQUEST("1"), WITH_CONDITION("Failed", "True", "message: none")),
      SENDS(KUBE_URGENT, "PATCH workloads/*/status",
            "{status: {admissionChecks: [{state: Retry}], conditions: [{type: FailedFlavors}]}}")}},
    {"a flavor that needs no provisioning takes the job",
     {FLAVORS_F_AND_G, PROVISIONING(QUICK_RETRIES), QUEUE_CHECKS("[{name: c, onFlavors: [f]}]"),
      JOB("j", "{}"), SETTLE, FAILS("1"), RUN(7), HAS_FLAVOR("g"), JOB_RUNS, NONE_HAS_FAILED}},
    {"only the flavors that the check covers have failed",
     {FLAVOR("g", "{}"),
      PATCH("clusterqueues/q",
            "{spec: {resourceGroups: [{coveredResources: [cpu], flavors: [" FLAVOR_QUOTA(
                "f") "]}, {coveredResources: [pods],"
                     " flavors: [{name: g, resources: [{name: pods, nominalQuota: 4}]}]}]}}"),
      PROVISIONING("{}"), QUEUE_CHECKS("[{name: c, onFlavors: [g]}]"), JOB("j", "{}"), SETTLE,
      FAILS("1"), HAVE_FAILED("\"g\"")}},
    {"the Retry of another controller's check changes nothing",
     {FLAVORS_F_AND_G, OUTSIDE_CHECK("x"), QUEUE_CHECKS("[{name: x}]"), JOB("j", "{}"), SETTLE,
      PATCH(ITS_WORKLOAD, "{status: {admissionChecks: [{name: x, state: Retry}]}}"), RUN(2),
      STORED(ITS_WORKLOAD, "{status: {admissionChecks: [{name: x, retryCount: 1}]}}"),
      HAS_FLAVOR("f"), NONE_HAS_FAILED}},
};

int
main(void)
{
    return run_cases(cases, ARRAY_SIZE(cases));
}
