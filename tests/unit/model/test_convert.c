#include "sample.h"
#include "usher/model/convert.h"

#define OLD "apiVersion: " KUEUE_OLD_API_VERSION ", "
#define NEW "apiVersion: " KUEUE_API_VERSION ", "
#define NOTE(members) "metadata: {annotations: {usher/v1beta1: '{\"v\":1," members "}'}}, "
#define PLACED(assignment)                                                                         \
    "kind: Workload, status: {admission: {podSetAssignments: [{name: a},"                          \
    " {name: b, topologyAssignment: {levels: [rack, host], " assignment "}}]}}"

static cJSON *
converted(const cJSON *object, const char *api_version)
{
    cJSON *copy = sample_keep_json(json_copy(object));
    assert_null(convert_object(copy, api_version));
    return copy;
}

static void
expect_same(const char *old_text, const char *new_text)
{
    const cJSON *old = sample("{" OLD "%s}", old_text), *new = sample("{" NEW "%s}", new_text);
    sample_expect_json(converted(old, KUEUE_API_VERSION), new);
    sample_expect_json(converted(new, KUEUE_OLD_API_VERSION), old);
}

static void
expect_old(const char *new_text, const char *old_text)
{
    sample_expect_json(converted(sample("{" NEW "%s}", new_text), KUEUE_OLD_API_VERSION),
                       sample("{" OLD "%s}", old_text));
}

TEST(renamed_fields_move_and_all_else_stays)
{
    expect_same("kind: ClusterQueue, spec: {cohort: a, x: [9007199254740993]},"
                " status: {pendingWorkloadsStatus: {lastChangeTime: t}}",
                "kind: ClusterQueue, spec: {cohortName: a, x: [9007199254740993]},"
                " status: {pendingWorkloadsStatus: {lastChangeTime: t}}");
    expect_same("kind: LocalQueue, status: {flavorUsage: [{name: f}]}",
                "kind: LocalQueue, status: {flavorsUsage: [{name: f}]}");
    expect_same("kind: Workload, status: {accumulatedPastExexcutionTimeSeconds: 5}",
                "kind: Workload, status: {accumulatedPastExecutionTimeSeconds: 5}");
    expect_same("kind: MultiKueueCluster, spec: {kubeConfig: {location: l}}",
                "kind: MultiKueueCluster, spec: {clusterSource: {kubeConfig: {location: l}}}");
    expect_same("kind: Cohort, spec: {cohort: a}", "kind: Cohort, spec: {cohort: a}");
    expect_same("kind: ClusterQueue, spec: 5", "kind: ClusterQueue, spec: 5");
}

TEST(a_priority_class_keeps_its_kind)
{
    expect_same("kind: Workload, spec: {priorityClassName: p,"
                " priorityClassSource: kueue.x-k8s.io/workloadpriorityclass}",
                "kind: Workload, spec: {priorityClassRef:"
                " {group: kueue.x-k8s.io, kind: WorkloadPriorityClass, name: p}}");
    expect_same("kind: Workload, spec: {priorityClassName: p,"
                " priorityClassSource: scheduling.k8s.io/priorityclass}",
                "kind: Workload, spec: {priorityClassRef:"
                " {group: scheduling.k8s.io, kind: PriorityClass, name: p}}");
}

TEST(an_old_spelling_reads_back_as_it_was_written)
{
    expect_same(
        "metadata: {}, kind: ClusterQueue, spec: {admissionChecks: [a, b]}",
        NOTE(
            "\"admissionChecks\":[\"a\",\"b\"]") "kind: ClusterQueue, spec:"
                                                 " {admissionChecksStrategy: {admissionChecks: [{name: a}, {name: b}]}}");
    expect_same(
        "metadata: {}, kind: ClusterQueue, spec: {flavorFungibility:"
        " {whenCanBorrow: MayStopSearch, whenCanPreempt: Preempt}}",
        NOTE(
            "\"whenCanPreempt\":\"Preempt\"") "kind: ClusterQueue, spec:"
                                              " {flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: MayStopSearch}}");
    expect_same("metadata: {}, kind: Workload, spec: {priorityClassName: p}",
                NOTE("\"priorityClassName\":\"p\"") "kind: Workload, spec: {}");
}

TEST(old_spellings_that_are_outdated_or_damaged_are_ignored)
{
    expect_old(
        NOTE(
            "\"admissionChecks\":[\"a\"]") "kind: ClusterQueue, spec:"
                                           " {admissionChecksStrategy: {admissionChecks: [{name: a, onFlavors: [f]}]}}",
        "metadata: {}, kind: ClusterQueue, spec:"
        " {admissionChecksStrategy: {admissionChecks: [{name: a, onFlavors: [f]}]}}");
    expect_old(NOTE("\"admissionChecks\":\"a\",\"cohort\":\"c\"") "kind: ClusterQueue, spec: {}",
               "metadata: {}, kind: ClusterQueue, spec: {}");
    expect_old(NOTE("\"priorityClassName\":5") "kind: Workload, spec: {}",
               "metadata: {}, kind: Workload, spec: {}");
    expect_old(NOTE("junk") "kind: Workload, spec: {}", "metadata: {}, kind: Workload, spec: {}");
}

TEST(domains_keep_their_order_and_counts)
{
    expect_same(PLACED("domains: [{values: [r, n2], count: 3}, {values: [r, n1], count: 1}]"),
                PLACED("slices: [{domainCount: 2, podCounts: {individual: [3, 1]}, valuesPerLevel:"
                       " [{universal: r}, {individual: {prefix: 'n', roots: ['2', '1']}}]}]"));
    expect_same(PLACED("domains: []"), PLACED("slices: []"));
}

TEST(a_bad_assignment_cannot_be_written_but_fails_no_list)
{
    cJSON *bad = sample("{" OLD PLACED("domains: [{values: [r], count: 1}]") "}");
    sample_expect_part(convert_object(bad, KUEUE_API_VERSION), "one value for each level");
    expect_old(PLACED("slices: [{domainCount: 7}]"), PLACED("slices: [{domainCount: 7}]"));
}

TEST(other_versions_are_refused)
{
    assert_non_null(convert_object(sample("{" OLD "kind: Cohort}"), KUEUE_GROUP "/v1"));
    assert_non_null(convert_object(sample("{apiVersion: v1}"), KUEUE_API_VERSION));
    assert_non_null(convert_object(sample("[1]"), NULL));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(renamed_fields_move_and_all_else_stays),
        SAMPLE_TEST(a_priority_class_keeps_its_kind),
        SAMPLE_TEST(an_old_spelling_reads_back_as_it_was_written),
        SAMPLE_TEST(old_spellings_that_are_outdated_or_damaged_are_ignored),
        SAMPLE_TEST(domains_keep_their_order_and_counts),
        SAMPLE_TEST(a_bad_assignment_cannot_be_written_but_fails_no_list),
        SAMPLE_TEST(other_versions_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
