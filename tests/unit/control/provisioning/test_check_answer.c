/* From a request's conditions to its check's state, and the check's own condition Active. */
#include "provisioning_cases.h"

#define RETRIES(n) "{spec: {retryStrategy: {backoffLimitCount: " n "}}}"
#define TIMEOUT(text) "{metadata: {annotations: {usher/provisioning-timeout: " text "}}}"
#define ZONE_FROM_DETAIL                                                                           \
    "{spec: {podSetUpdates: {nodeSelector: [{key: zone, valueFromProvisioningClassDetail: z},"     \
    " {key: rack, valueFromProvisioningClassDetail: missing}]}}}"
#define DETAIL(value) PATCH(REQUEST("1"), "{status: {provisioningClassDetails: {z: " value "}}}")
#define ESTIMATE IS_TRUE("Accepted") ", " CONDITION("Provisioned", "False", "message: in an hour")
#define EVICTED_AS(reason, message)                                                                \
    STORED(ITS_WORKLOAD,                                                                           \
           WITH_CONDITION("Evicted", "True", "reason: " reason ", message: '" message "'"))
#define SETS_RETRY(attempt, seconds)                                                               \
    PATCH(REQUEST(attempt), WITH_CONDITION("Failed", "True", "message: none left")),               \
        SENDS(KUBE_URGENT, "PATCH workloads/*/status",                                             \
              "{status: {admissionChecks: [{state: Retry, requeueAfterSeconds: " seconds ","       \
              " message: 'Retrying after failure: none left'}]}}")
#define TWO_FLAVORS                                                                                \
    FLAVOR("other", "{}"),                                                                         \
        PATCH("clusterqueues/q", "{spec: {resourceGroups: [{coveredResources: [cpu], flavors: ["   \
                                 "{name: f, resources: [{name: cpu, nominalQuota: 4}]},"           \
                                 "{name: other, resources: [{name: cpu, nominalQuota: 0}]}]}]}}")

/* The Job "j" has a provisioned request for a flavor with a topology, and no node has come. */
#define AWAITS_NODES(yaml)                                                                         \
    CLUSTER_SCOPED("topologies/t", "{}", "{spec: {levels: [{nodeLabel: " LABEL_HOSTNAME "}]}}"),   \
        PATCH("resourceflavors/f", "{spec: {topologyName: t, nodeLabels: {pool: a}}}"),            \
        REQUESTED(yaml), PROVIDER_SAYS("1", IS_TRUE("Provisioned")), CHECK_IS("state: Ready"),     \
        JOB_WAITS

static const struct table_case cases[] = {
    {"a check is active while its config exists and is valid",
     {CHECK_NAMED("c"), RUN(2),
      IS_ACTIVE("False", "reason: BadParametersRef, message: '*not found'"),
      CONFIG_NAMED("c", "{}"), RUN(2),
      IS_ACTIVE("True", "reason: Active, message: The admission check is active"),
      PATCH(CONFIG, TIMEOUT("soon")), RUN(2),
      IS_ACTIVE("False", "message: '*provisioning-timeout*positive duration*'"),
      PATCH("admissionchecks/c", "{spec: {parameters: {kind: Other}}}"), RUN(2),
      IS_ACTIVE("False", "message: 'spec.parameters: *'"), SENDS_NOTHING_FOR(5)}},
    {"configs that cannot be listed make the check inactive, and cost no request",
     {REQUESTED("{}"), RESTART_UNABLE_TO_LIST("provisioningrequestconfigs"), RUN(3),
      IS_ACTIVE("False", "reason: ProvisioningUnavailable, message: '*the list failed'"),
      CHECK_IS("state: Pending, message: the check is not active"),
      EXIST(1, "provisioningrequests"), RESTART, RUN(3), IS_ACTIVE("True", "reason: Active"),
      CHECK_IS("message: ''"), WERE_MADE(1, "provisioningrequests")}},
    {"without its config a check is Pending, and has no request",
     {REQUESTED("{}"), DELETE(CONFIG), SETTLE,
      CHECK_IS("state: Pending, message: the check is not active"), GONE(REQUEST("1"))}},
    {"a job with no managed resource needs no request",
     {REQUESTED("{spec: {managedResources: [a.io/gpu]}}"),
      CHECK_IS("state: Ready, message: the provisioning request is not needed"), JOB_RUNS,
      WERE_MADE(0, "provisioningrequests")}},
    {"an accepted request gives the provider's estimate",
     {REQUESTED("{}"), CHECK_IS("state: Pending, message: ''"), PROVIDER_SAYS("1", ESTIMATE),
      CHECK_IS("state: Pending, message: in an hour"), SENDS_NOTHING_FOR(3600), JOB_WAITS}},
    {"a provisioned request starts the job, with the annotations and selectors",
     {REQUESTED(ZONE_FROM_DETAIL), DETAIL("b"), PROVIDER_SAYS("1", IS_TRUE("Provisioned")),
      CHECK_IS("state: Ready, message: Provisioned here"),
      STORED("jobs/j", "{spec: {suspend: false, template: {metadata: {annotations: {"
                       "autoscaling.x-k8s.io/consume-provisioning-request: job-j-*-c-1,"
                       "autoscaling.x-k8s.io/provisioning-class-name: class}},"
                       " spec: {nodeSelector: {zone: b, rack: null}}}}}"),
      DETAIL("c"), SENDS_NOTHING_FOR(5)}},
    {"a detail that is no label value fails the attempt",
     {REQUESTED(ZONE_FROM_DETAIL), DETAIL("'not a label'"),
      PROVIDER_SAYS("1", IS_TRUE("Provisioned")),
      EVICTED_AS("AdmissionCheck", "*provisioningClassDetails?z?: must be a label value*")}},
    {"failures are retried ever later up to the maximum, and the last deactivates",
     {REQUESTED("{spec: {retryStrategy: {backoffMaxSeconds: 200}}}"), SETS_RETRY("1", "60"),
      RUN(58), EXIST(0, "provisioningrequests"), CHECK_IS("state: Pending, retryCount: 1"), RUN(4),
      SETS_RETRY("2", "120"), RUN(122), SETS_RETRY("3", "200"), RUN(202),
      PROVIDER_SAYS("4", IS_TRUE("Failed")), STORED(ITS_WORKLOAD, "{spec: {active: false}}"),
      EVICTED_AS("DeactivatedDueToAdmissionCheck", "*Rejected: Failed here"),
      EXIST(0, "provisioningrequests"), WERE_MADE(4, "provisioningrequests"),
      PATCH(ITS_WORKLOAD, "{spec: {active: true}}"), SETTLE,
      STORED(REQUEST("1"), "{status: null}")}},
    {"a check of only some flavors keeps its count of attempts",
     {PROVISIONING(RETRIES("1")), TWO_FLAVORS, QUEUE_CHECKS("[{name: c, onFlavors: [f]}]"),
      JOB("j", "{}"), SETTLE, PROVIDER_SAYS("1", IS_TRUE("Failed")),
      STORED(ITS_WORKLOAD, "{status: {admissionChecks: null}}"), RESTART, RUN(62),
      CHECK_IS("retryCount: 1"), PROVIDER_SAYS("2", IS_TRUE("Failed")),
      STORED(ITS_WORKLOAD, "{spec: {active: false}}")}},
    {"Failed beats Provisioned, and stops a job that runs",
     {REQUESTED("{}"), PROVIDER_SAYS("1", IS_TRUE("Provisioned")), JOB_RUNS,
      PROVIDER_SAYS("1", IS_TRUE("Provisioned") ", " IS_TRUE("Failed")), JOB_WAITS,
      EVICTED_AS("AdmissionCheck", "*Retrying after failure: Failed here"),
      PATCH("jobs/j", JOB_SUSPENDED), RUN(2),
      STORED("jobs/j", "{spec: {template: {metadata: {annotations:"
                       " {autoscaling.x-k8s.io/consume-provisioning-request: null}}}}}")}},
    {"revoked capacity deactivates a job that runs",
     {REQUESTED("{}"), PROVIDER_SAYS("1", IS_TRUE("Provisioned")),
      PROVIDER_SAYS("1", IS_TRUE("Provisioned") ", " IS_TRUE("CapacityRevoked")), JOB_WAITS,
      EVICTED_AS("DeactivatedDueToAdmissionCheck", "*CapacityRevoked here"), GONE(REQUEST("1"))}},
    {"an expired booking leaves an admitted job alone",
     {REQUESTED("{}"), PROVIDER_SAYS("1", IS_TRUE("Provisioned")),
      PROVIDER_SAYS("1", IS_TRUE("Provisioned") ", " IS_TRUE("BookingExpired")),
      CHECK_IS("state: Ready, message: Provisioned here"), JOB_RUNS}},
    {"an expired booking of a job that waits for another check is retried",
     {PROVISIONING("{}"), CONFIG_NAMED("d", "{}"), CHECK_NAMED("d"),
      QUEUE_CHECKS("[{name: c}, {name: d}]"), RUN(2), JOB("j", "{}"), SETTLE,
      PROVIDER_SAYS("1", IS_TRUE("Provisioned")), CHECK_IS("state: Ready"), JOB_WAITS,
      PROVIDER_SAYS("1", IS_TRUE("Provisioned") ", " IS_TRUE("BookingExpired")),
      EVICTED_AS("AdmissionCheck", "*Retrying after booking expired: BookingExpired here"),
      EXIST(0, "provisioningrequests"), RUN(62), STORED(REQUEST("2"), "{status: null}"),
      STORED("provisioningrequests/*-d-1", "{status: null}")}},
    {"an expired booking of the last attempt deactivates",
     {REQUESTED(RETRIES("0")), PROVIDER_SAYS("1", IS_TRUE("BookingExpired")),
      EVICTED_AS("DeactivatedDueToAdmissionCheck", "*Rejected: BookingExpired here")}},
    {"with two requests the pods name the first",
     {PROVISIONING("{}"), CONFIG_NAMED("d", "{}"), CHECK_NAMED("d"),
      QUEUE_CHECKS("[{name: c}, {name: d}]"), RUN(2), JOB("j", "{}"), SETTLE,
      PATCH("provisioningrequests/*-d-1", "{status: {conditions: [" IS_TRUE("Provisioned") "]}}"),
      PROVIDER_SAYS("1", IS_TRUE("Provisioned")),
      STORED("jobs/j", "{spec: {suspend: false, template: {metadata: {annotations:"
                       " {autoscaling.x-k8s.io/consume-provisioning-request: '*-c-1'}}}}}")}},
    {"a check that was Ready asks again after a stopped queue has released its quota",
     {PROVISIONING("{}"), CONFIG_NAMED("d", "{}"), CHECK_NAMED("d"),
      QUEUE_CHECKS("[{name: c}, {name: d}]"), RUN(2), JOB("j", "{}"), SETTLE,
      PROVIDER_SAYS("1", IS_TRUE("Provisioned")),
      PATCH("clusterqueues/q", "{spec: {stopPolicy: Hold}}"), SETTLE,
      CHECK_IS("state: Pending, podSetUpdates: null"), EXIST(0, "provisioningrequests"),
      PATCH("clusterqueues/q", "{spec: {stopPolicy: None}}"), SETTLE,
      STORED(REQUEST("1"), "{status: null}")}},
    {"the time limit counts from the request's creation, also across a restart",
     {REQUESTED(TIMEOUT("10m")), PROVIDER_SAYS("1", ESTIMATE), RUN(300), RESTART, RUN(295),
      CHECK_IS("state: Pending, retryCount: null"), RUN(6),
      EVICTED_AS("AdmissionCheck", "*Retrying after failure: *time limit of 10m0s*in an hour"),
      GONE(REQUEST("1")), RUN(62), STORED(REQUEST("2"), "{status: null}")}},
    {"the time limit ends an attempt whose nodes never come",
     {AWAITS_NODES(TIMEOUT("1m")), RUN(55), CHECK_IS("state: Ready"), RUN(6),
      EVICTED_AS("AdmissionCheck", "*nodes did not come within the time limit of 1m0s*"),
      STORED(ITS_WORKLOAD, WITH_CONDITION("FailedFlavors", "True", "message: '*f*'")),
      CHECK_IS("state: Pending, retryCount: 1, podSetUpdates: null")}},
    {"the time limit also ends an attempt whose provisioned request was deleted",
     {AWAITS_NODES(TIMEOUT("1m")), DELETE(REQUEST("1")), RUN(55), EXIST(0, "provisioningrequests"),
      RUN(7), EVICTED_AS("AdmissionCheck", "*nodes did not come*")}},
    {"a booking that expires before the nodes come is retried",
     {AWAITS_NODES("{}"), RUN(600),
      PROVIDER_SAYS("1", IS_TRUE("Provisioned") ", " IS_TRUE("BookingExpired")),
      EVICTED_AS("AdmissionCheck", "*Retrying after booking expired: *")}},
    {"the time limit ends an attempt whose request cannot be made",
     {CREATE("provisioningrequests/w-j-w-c-1", "{}", "{}", NULL), PROVISIONING(TIMEOUT("1m")),
      WORKLOAD("w-j-w", NULL, "{}"), RUN(55), CHECK_IS("message: 'Error creating*'"), RUN(6),
      EVICTED_AS("AdmissionCheck", "*could not be made within the time limit*Error creating*")}},
    {"the time limit leaves an admitted job alone",
     {REQUESTED(TIMEOUT("10s")), PROVIDER_SAYS("1", IS_TRUE("Provisioned")), RUN(20), JOB_RUNS,
      CHECK_IS("state: Ready")}},
};

int
main(void)
{
    return run_cases(cases, ARRAY_SIZE(cases));
}
