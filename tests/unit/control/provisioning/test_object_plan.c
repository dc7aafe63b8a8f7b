/* Which ProvisioningRequests and PodTemplates exist, and what they hold. */
#include "provisioning_cases.h"

#define MERGING(policy) "{spec: {podSetMergePolicy: " policy "}}"
#define SET(name, count, spec) "{name: " name ", count: " count ", template: {spec: " spec "}}"
#define ONE_CPU(image)                                                                             \
    "{containers: [{name: c, image: " image ", resources: {requests: {cpu: 1}}}]}"
#define LIMITED(cpu) "{containers: [{name: c, resources: {limits: {cpu: " cpu "}}}]}"
#define SETS(list) WORKLOAD("w-j-w", NULL, "{spec: {podSets: [" list "]}}"), SETTLE
#define ASKS(set, count) "{podTemplateRef: {name: ppt-w-j-w-c-1-" set "}, count: " count "}"
#define REQUEST_HAS(list) STORED(REQUEST("1"), "{spec: {podSets: [" list "]}}")
#define OWNED_BY(kind, rest)                                                                       \
    "{metadata: {ownerReferences: [{controller: true, kind: " kind rest "}]}}"
#define UPDATED(set)                                                                               \
    "{name: " set ", annotations: {autoscaling.x-k8s.io/consume-provisioning-request: '*-c-1'}}"
#define TEN "abcdefghij"
#define EIGHTY TEN TEN TEN TEN TEN TEN TEN TEN
#define LONG_NAME "w-j-" EIGHTY EIGHTY EIGHTY "abcde"

#define READS SENDS(KUBE_URGENT, "GET workloads/*", NULL)
#define CREATES(plural) SENDS(KUBE_URGENT, "POST " plural, NULL)

/* The Workload "w-j-w" has been given its quota, and nothing else is written yet. */
#define RESERVED                                                                                   \
    PROVISIONING("{}"), WORKLOAD("w-j-w", NULL, "{}"),                                             \
        SENDS(KUBE_URGENT, "PATCH workloads/*/status", NULL)

#define ONE_OF_EACH                                                                                \
    WERE_MADE(1, "provisioningrequests"), WERE_MADE(1, "podtemplates"),                            \
        STORED(POD_TEMPLATE("1", "main"), OWNED_BY("ProvisioningRequest", "")),                    \
        SENDS_NOTHING_FOR(60)

/* What Kueue leaves, for a Workload that Usher has only given its quota. */
#define KUEUES_REQUEST(attempt)                                                                    \
    CREATE("provisioningrequests/w-j-w-c-" attempt,                                                \
           "{apiVersion: autoscaling.x-k8s.io/v1, kind: ProvisioningRequest}",                     \
           "{spec: {provisioningClassName: class, podSets: [{count: 1,"                            \
           " podTemplateRef: {name: ppt-w-j-w-c-" attempt "-main}}]}}",                            \
           "workloads/w-j-w")
#define KUEUES_TEMPLATE(attempt, owner)                                                            \
    CREATE("podtemplates/ppt-w-j-w-c-" attempt "-main", "{}", "{template: {}}", owner)
#define TYPED PATCH("workloads/w-j-w", "{apiVersion: " KUEUE_API_VERSION ", kind: Workload}")

/* The request in flight is answered with 409, and changes nothing. */
static void
do_conflict(const struct action *action UNUSED)
{
    flights.items[0]->outcome = KUBE_CONFLICT;
    flights.items[0]->landed = true;
}

static void
do_turn_cleanup_off(const struct action *action)
{
    config.clean_up_requests = false;
}

static const struct table_case cases[] = {
    {"the template comes first, and then belongs to the request",
     {RESERVED, READS,
      SENDS(KUBE_URGENT, "POST podtemplates",
            "{metadata: {name: ppt-w-j-w-c-1-main, labels: {kueue.x-k8s.io/managed: 'true'},"
            " ownerReferences: [{kind: Workload, name: w-j-w, controller: true}]}}"),
      SENDS(KUBE_URGENT, "POST provisioningrequests",
            "{metadata: {name: w-j-w-c-1, labels: {kueue.x-k8s.io/managed: 'true'},"
            " ownerReferences: [{kind: Workload, name: w-j-w, controller: true}]},"
            " spec: {provisioningClassName: class, podSets: [" ASKS("main", "1") "]}}"),
      SENDS(KUBE_CREATE, "PATCH podtemplates/*",
            OWNED_BY("ProvisioningRequest", ", name: w-j-w-c-1, blockOwnerDeletion: false")),
      SENDS_NOTHING_FOR(60)}},
    {"a template has its flavor's labels and tolerations, and requests from its limits",
     {PROVISIONING("{}"),
      PATCH("resourceflavors/f",
            "{spec: {nodeLabels: {pool: a}, tolerations: [{key: spot, operator: Exists}]}}"),
      SETS(SET("main", "1", LIMITED("2"))),
      STORED(
          POD_TEMPLATE("1", "main"),
          "{template: {metadata: null, spec: {nodeSelector: {pool: a}, tolerations: [{key: spot}],"
          " containers: [{resources: {requests: {cpu: 2}}}]}}}")}},
    {"a job's annotations add and replace parameters, and the request is made once",
     {PROVISIONING("{spec: {parameters: {a: '1', b: '2'}}}"),
      JOB("j",
          "{metadata: {annotations: {provreq.kueue.x-k8s.io/b: x, provreq.kueue.x-k8s.io/c: z}}}"),
      SETTLE, STORED(REQUEST("1"), "{spec: {parameters: {a: '1', b: x, c: z}}}"),
      PROVIDER_SAYS("1", IS_TRUE("Provisioned")), RESTART, RUN(5), JOB_RUNS,
      EXIST(1, "provisioningrequests"), ONE_OF_EACH}},
    {"long names are cut, and the request is made once",
     {PROVISIONING("{}"), WORKLOAD(LONG_NAME, NULL, "{}"), RUN(5),
      PATCH("provisioningrequests/w-j-*abc-?????",
            "{status: {conditions: [" IS_TRUE("Provisioned") "]}}"),
      SETTLE, STORED("workloads/w-j-*", WITH_CONDITION("Admitted", "True", "reason: Admitted")),
      WERE_MADE(1, "provisioningrequests"), WERE_MADE(1, "podtemplates")}},
    {"a partial admission's count is requested",
     {PROVISIONING("{}"),
      SETS("{name: main, count: 9, minCount: 2, template: {spec: " ONE_CPU("a") "}}"),
      REQUEST_HAS(ASKS("main", "4"))}},
    {"only pod sets with a managed resource and with pods are included",
     {PROVISIONING("{spec: {managedResources: [cpu]}}"),
      SETS(SET("a", "1", LIMITED("1")) ", " SET("b", "0", ONE_CPU("a")) ", " SET(
          "c", "1",
          "{containers: [{name: c}]}") ", " SET("d", "2",
                                                "{containers: [], initContainers: [{resources: {requests: {cpu: 1}}}]}")),
      REQUEST_HAS(ASKS("a", "1") ", " ASKS("d", "2")), WERE_MADE(2, "podtemplates")}},
    {"by default nothing is merged",
     {PROVISIONING("{}"), SETS(SET("a", "1", ONE_CPU("a")) ", " SET("b", "2", ONE_CPU("a"))),
      REQUEST_HAS(ASKS("a", "1") ", " ASKS("b", "2"))}},
    {"identical templates are merged, and every member gets the updates",
     {PROVISIONING(MERGING("IdenticalPodTemplates")),
      SETS(SET("a", "1", ONE_CPU("a")) ", " SET("b", "1", ONE_CPU("b")) ", " SET("c", "2",
                                                                                 ONE_CPU("a"))),
      REQUEST_HAS(ASKS("a", "3") ", " ASKS("b", "1")), WERE_MADE(2, "podtemplates"),
      PROVIDER_SAYS("1", IS_TRUE("Provisioned")),
      CHECK_IS("podSetUpdates: [" UPDATED("a") ", " UPDATED("b") ", " UPDATED("c") "]")}},
    {"requirements are compared by value, with limits for missing requests",
     {PROVISIONING(MERGING("IdenticalWorkloadSchedulingRequirements")),
      SETS(SET("a", "1", ONE_CPU("a")) ", " SET("b", "1", LIMITED("1000m")) ", " SET(
          "c", "1",
          LIMITED(
              "500m")) ", " SET("d", "1",
                                "{tolerations: [{operator: Exists}], containers: [{resources: {requests: {cpu: 1}}}]}")),
      REQUEST_HAS(ASKS("a", "2") ", " ASKS("c", "1") ", " ASKS("d", "1"))}},
    {"pod sets of different flavors are not merged",
     {PROVISIONING(MERGING("IdenticalPodTemplates")),
      FLAVOR("g", "{spec: {nodeLabels: {pool: g}}}"),
      PATCH("clusterqueues/q", "{spec: {resourceGroups: [{coveredResources: [cpu], flavors: ["
                               "{name: f, resources: [{name: cpu, nominalQuota: 1}]},"
                               "{name: g, resources: [{name: cpu, nominalQuota: 1}]}]}]}}"),
      SETTLE, SETS(SET("a", "1", ONE_CPU("a")) ", " SET("b", "1", ONE_CPU("a"))),
      REQUEST_HAS(ASKS("a", "1") ", " ASKS("b", "1")),
      STORED(POD_TEMPLATE("1", "b"), "{template: {spec: {nodeSelector: {pool: g}}}}")}},

    {"a crash after the template's creation",
     {RESERVED, READS, CREATES("podtemplates"), LANDS, RESTART, RUN(2), ONE_OF_EACH}},
    {"a crash after the request's creation",
     {RESERVED, READS, CREATES("podtemplates"), CREATES("provisioningrequests"), LANDS, RESTART,
      RUN(2), ONE_OF_EACH}},
    {"a creation whose reply is lost is no error",
     {RESERVED, READS, CREATES("podtemplates"), STALL_WATCH("provisioningrequests"),
      CREATES("provisioningrequests"), LANDS, TIMES_OUT, SETTLE, STALL_WATCH(NULL), RUN(2),
      CHECK_IS("message: ''"), ONE_OF_EACH}},
    {"a template that a crash left without a request goes with the quota",
     {RESERVED, READS, CREATES("podtemplates"), LANDS, RESTART,
      PATCH(ITS_WORKLOAD, "{spec: {active: false}}"), RUN(2), EXIST(0, "podtemplates"),
      WERE_MADE(0, "provisioningrequests")}},
    {"a standby writes nothing", {RESERVED, LANDS, RESTART_AS_STANDBY, SENDS_NOTHING_FOR(10)}},

    {"Kueue's request and template are kept",
     {RESERVED, LANDS, RESTART, TYPED, KUEUES_REQUEST("1"), KUEUES_TEMPLATE("1", "workloads/w-j-w"),
      RUN(2), ONE_OF_EACH, PROVIDER_SAYS("1", IS_TRUE("Provisioned")), CHECK_IS("state: Ready")}},
    {"of Kueue's requests the one with the highest attempt is kept",
     {RESERVED, LANDS, RESTART, TYPED, KUEUES_REQUEST("3"), KUEUES_REQUEST("2"), RUN(2),
      EXIST(1, "provisioningrequests"), WERE_MADE(2, "provisioningrequests"),
      STORED(POD_TEMPLATE("3", "main"), OWNED_BY("ProvisioningRequest", ", name: w-j-w-c-3"))}},
    {"a template of nobody's that has the name is used as it is",
     {KUEUES_TEMPLATE("1", NULL), RESERVED, RUN(2), EXIST(1, "provisioningrequests"),
      WERE_MADE(1, "podtemplates"),
      STORED(POD_TEMPLATE("1", "main"), "{metadata: {ownerReferences: null}}")}},
    {"a request of another's that has the name is reported, and left alone",
     {CREATE("provisioningrequests/w-j-w-c-1", "{}", "{}", NULL), RESERVED, RUN(5),
      CHECK_IS("state: Pending, message: 'Error creating ProvisioningRequest \"w-j-w-c-1\": *'"),
      DELETE(REQUEST("1")), RUN(10), STORED(REQUEST("1"), OWNED_BY("Workload", "")),
      CHECK_IS("message: ''")}},

    {"an edit of the class or a parameter replaces the request, and one of the retries does not",
     {REQUESTED("{}"), PATCH(CONFIG, "{spec: {retryStrategy: {backoffLimitCount: 1}}}"), SETTLE,
      WERE_MADE(1, "provisioningrequests"), PATCH(CONFIG, "{spec: {parameters: {a: b}}}"), SETTLE,
      STORED(REQUEST("1"), "{spec: {parameters: {a: b}}}"),
      PATCH(CONFIG, "{spec: {provisioningClassName: other}}"), SETTLE,
      STORED(REQUEST("1"), "{spec: {provisioningClassName: other}}"),
      WERE_MADE(3, "provisioningrequests"), WERE_MADE(3, "podtemplates"),
      EXIST(1, "podtemplates")}},
    {"a request whose check is Ready is not made again",
     {REQUESTED("{}"), PROVIDER_SAYS("1", IS_TRUE("Provisioned")),
      PATCH(CONFIG, "{spec: {parameters: {a: b}}}"), RUN(5), EXIST(0, "provisioningrequests"),
      CHECK_IS("state: Ready"), JOB_RUNS}},
    {"a request or a template that somebody deletes is made again",
     {REQUESTED("{}"), DELETE(POD_TEMPLATE("1", "main")), SETTLE,
      STORED(POD_TEMPLATE("1", "main"), OWNED_BY("ProvisioningRequest", "")), DELETE(REQUEST("1")),
      SETTLE, WERE_MADE(2, "provisioningrequests"), WERE_MADE(3, "podtemplates")}},
    {"a request goes with the last check, also if that is deleted while no leader runs",
     {REQUESTED("{}"), RESTART_AS_STANDBY, QUEUE_CHECKS("[]"), DELETE("admissionchecks/c"),
      DELETE(CONFIG), RESTART, RUN(5), GONE("admissionchecks/c"), EXIST(0, "provisioningrequests"),
      JOB_RUNS}},
    {"a request goes when its job finishes",
     {REQUESTED("{}"), PROVIDER_SAYS("1", IS_TRUE("Provisioned")), EXIST(1, "provisioningrequests"),
      PATCH("jobs/j", JOB_COMPLETE), RUN(2), EXIST(0, "provisioningrequests")}},
    {"a deletion that gets a conflict is sent again",
     {REQUESTED("{}"),
      PATCH(CONFIG, "{spec: {parameters: {a: b}}}"),
      SENDS(KUBE_URGENT, "DELETE provisioningrequests/*", NULL),
      {do_conflict},
      RUN(5),
      STORED(REQUEST("1"), "{spec: {parameters: {a: b}}}")}},
    {"a request goes when its job is held",
     {REQUESTED("{}"), PATCH("jobs/j", HELD), SETTLE, EXIST(0, "provisioningrequests")}},
    {"without the gate for cleanup a request stays, but does not serve the next reservation",
     {{do_turn_cleanup_off},
      REQUESTED("{}"),
      PATCH("jobs/j", HELD),
      SETTLE,
      PROVIDER_SAYS("1", IS_TRUE("Provisioned")),
      PATCH("jobs/j", "{metadata: {annotations: null}}"),
      RUN(2),
      STORED(REQUEST("1"), "{status: null}"),
      JOB_WAITS}},
    {"a request goes with its Workload",
     {RESERVED, RUN(2), RESTART, DELETE(ITS_WORKLOAD), RUN(2), EXIST(0, "provisioningrequests")}},
    {"a request goes when its check is taken off the queue",
     {REQUESTED("{}"), QUEUE_CHECKS("[]"), SETTLE, EXIST(0, "provisioningrequests"), JOB_RUNS}},
    {"a request from before a preemption never serves the next reservation",
     {REQUESTED("{}"), STALL_WATCH("provisioningrequests"),
      PATCH(REQUEST("1"), "{metadata: {finalizers: [a.io/b]}, status: {conditions: [" IS_TRUE(
                              "Provisioned") "]}}"),
      JOB("high", HIGH_PRIORITY), RUN(2), STALL_WATCH(NULL), DELETE("jobs/high"), RUN(5),
      STORED(ITS_WORKLOAD, WITH_CONDITION("QuotaReserved", "True", "reason: QuotaReserved")),
      CHECK_IS("state: Pending"),
      PATCH("provisioningrequests/job-j-*", "{metadata: {finalizers: null}}"), RUN(10),
      STORED("provisioningrequests/job-j-*", "{status: null}"), JOB_WAITS}},
    {"a request of another reservation is replaced, with its template",
     {REQUESTED("{}"), RESTART,
      PATCH(REQUEST("1"), "{metadata: {annotations: {usher/made-for: 1-0}},"
                          " status: {conditions: [" IS_TRUE("Provisioned") "]}}"),
      RUN(2), JOB_WAITS, WERE_MADE(2, "provisioningrequests"), WERE_MADE(2, "podtemplates")}},
};

int
main(void)
{
    return run_cases(cases, ARRAY_SIZE(cases));
}
