/* The view "workload": see docs/visibility.md. */
#include "unit/control/cases.h"

/* Admits the Workload "j" with a pod on each of so many nodes. */
static void
spread(const struct action *action)
{
    struct buf roots = {0};
    int n = (int) action->seconds;
    for (int i = 0; i < n; i++) {
        buf_printf(&roots, "%sn%d", i ? ", " : "", i);
    }
    const char *yaml = sample_keep_text(xasprintf(
        "{spec: {podSets: [{name: main, count: %d, template: {spec: {containers: [{name: c}]}}}]},"
        " status: {conditions: [{type: QuotaReserved, status: 'True'}],"
        " admission: {clusterQueue: q, podSetAssignments: [{name: main, count: %d,"
        " topologyAssignment: {levels: [" LABEL_HOSTNAME "], slices: [{domainCount: %d,"
        " podCounts: {universal: 1}, valuesPerLevel: [{individual: {roots: [%s]}}]}]}}]}}}",
        n, n, n, roots.data));
    do_create(&(struct action) WORKLOAD("j", NULL, yaml));
    buf_destroy(&roots);
}

/* clang-format off */
#define SPREAD_OVER(n) {spread, .seconds = (n)}, SETTLE
/* clang-format on */
#define POD_SET(yaml) VIEW("workload", "{namespace: ns, name: j}", "{podSets: [" yaml "]}")

#define ROW(yaml) VIEW("workload", "{namespace: ns, name: j}", "{workload: " yaml "}")
#define KEPT(target) PATCH(target, "{metadata: {finalizers: [example.com/keep]}}"), SETTLE

static const struct table_case cases[] = {
    {"a hundred domains are all listed",
     {SPREAD_OVER(100), POD_SET("{domains: [{values: [n99]}], moreDomains: null}")}},
    {"the rest are counted", {SPREAD_OVER(130), POD_SET("{moreDomains: 30}")}},
    {"a job that is deleted has not finished",
     {WAITING_JOB, KEPT("jobs/j"), DELETE("jobs/j"), RUN(3),
      ROW("{state: Deleted, estimate: null}")}},
    {"nor has one whose Workload outlives it",
     {WAITING_JOB, DELETE("jobs/j"), RUN(3), ROW("{state: Deleted, estimate: null}")}},
    {"a job that is deleted after its end has finished",
     {RUNNING_JOB, KEPT("jobs/j"), PATCH("pods/p", POD_ENDED), PATCH("jobs/j", JOB_COMPLETE),
      RUN(3), DELETE("jobs/j"), RUN(3), ROW("{state: Finished, reason: Succeeded}")}},
};

int
main(void)
{
    return run_cases(cases, ARRAY_SIZE(cases));
}
