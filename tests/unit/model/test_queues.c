#include "sample.h"
#include "usher/model/core_objects.h"
#include "usher/model/queues.h"

static const struct cluster_queue *
queue_of(const char *spec)
{
    return sample_keep(cluster_queue_decode(sample("{metadata: {name: q}, spec: {%s}}", spec)));
}

TEST(a_cluster_queue_gets_its_defaults_without_an_api_server)
{
    const struct cluster_queue *queue = queue_of("");
    assert_null(queue->meta.error);
    assert_false(queue->strict_fifo || queue->preempt_stops_search || queue->namespaces.present);
    assert_true(queue->borrow_stops_search);
    assert_int_equal(queue->reclaim, PREEMPT_NEVER);
    assert_int_equal(queue->borrow_priority_threshold, INT32_MAX);
    assert_true(queue->member.weight == 1);
    assert_int_equal(queue->member.min_runtime, -1);
}

TEST(policies_are_read)
{
    const struct cluster_queue *queue = queue_of(
        "cohortName: c, queueingStrategy: StrictFIFO, stopPolicy: HoldAndDrain,"
        "fairSharing: {weight: 500m}, flavorFungibility: {whenCanBorrow: TryNextFlavor},"
        "preemption: {reclaimWithinCohort: Any, withinClusterQueue: LowerOrNewerEqualPriority,"
        "  borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: -3}},"
        "admissionChecksStrategy: {admissionChecks: [{name: k, onFlavors: [f]}]}");
    assert_null(queue->meta.error);
    assert_string_equal(queue->member.parent, "c");
    assert_true(queue->strict_fifo && !queue->borrow_stops_search && queue->member.weight == 0.5);
    assert_int_equal(queue->stop_policy, STOP_HOLD_AND_DRAIN);
    assert_int_equal(queue->reclaim, PREEMPT_ANY);
    assert_int_equal(queue->within_queue, PREEMPT_LOWER_OR_NEWER_EQUAL);
    assert_int_equal(queue->borrow, PREEMPT_LOWER_PRIORITY);
    assert_int_equal(queue->borrow_priority_threshold, -3);
    assert_string_equal(queue->checks.items[0].flavors.items[0], "f");
}

TEST(quotas_follow_the_order_of_the_covered_resources)
{
    const struct cluster_queue *queue = queue_of(
        "resourceGroups: [{coveredResources: [cpu, memory], flavors: [{name: f, resources: ["
        "{name: memory, nominalQuota: 1Ki, lendingLimit: 0}, {name: cpu, nominalQuota: 1E}]}]}]");
    const struct quota *quotas = queue->member.groups.items[0].flavors.items[0].quotas;
    assert_null(queue->meta.error);
    assert_memory_equal(quotas, ((struct quota[]){{AMOUNT_MAX, -1, -1}, {1024, -1, 0}}),
                        2 * sizeof *quotas);
    assert_true(cluster_queue_has_flavor(queue, atom_find("f")));
}

#define GROUP(flavors) "{coveredResources: [cpu], flavors: [" flavors "]}"
#define GROUPS(groups) "resourceGroups: [" groups "]"
#define FLAVOR(resources) "{name: f, resources: [" resources "]}"
#define CPU "{name: cpu, nominalQuota: 1}"

TEST(an_error_names_the_field_and_the_cause)
{
    static const char *const cases[][2] = {
        {GROUPS(GROUP(FLAVOR("{name: cpu, nominalQuota: -1}"))),
         "spec.resourceGroups[0].flavors[0].resources[0].nominalQuota: must not be negative"},
        {GROUPS(GROUP(FLAVOR("{name: cpu}"))), "nominalQuota: must be a quantity"},
        {GROUPS(GROUP(FLAVOR("{name: cpu, nominalQuota: 1, borrowingLimit: 1K}"))),
         "borrowingLimit: must be a quantity"},
        {GROUPS(GROUP(FLAVOR(""))), "lacks the covered resource \"cpu\""},
        {GROUPS(GROUP(FLAVOR(CPU "," CPU))), "resources[1].name: \"cpu\" is listed twice"},
        {GROUPS(GROUP(FLAVOR("{name: gpu}"))), "\"gpu\" is not in coveredResources"},
        {GROUPS(GROUP(FLAVOR(CPU) "," FLAVOR(CPU))), "flavors[1]: \"f\" is listed twice"},
        {GROUPS(GROUP(FLAVOR(CPU)) "," GROUP("")), "[1].coveredResources[0]: \"cpu\" is listed"},
        {"queueingStrategy: FIFO", "must be one of BestEffortFIFO, StrictFIFO"},
        {"fairSharing: {weight: -1}", "spec.fairSharing.weight: must not be negative"},
        {"namespaceSelector: {matchExpressions: [{key: a, operator: In}]}",
         "spec.namespaceSelector: matchExpressions[0].values: must not be empty"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        sample_expect_part(queue_of(cases[i][0])->meta.error, cases[i][1]);
    }
}

static const struct cohort *
cohort_of(const char *annotations)
{
    return sample_keep(cohort_decode(sample("{metadata: {annotations: {%s}}}", annotations)));
}

TEST(annotations_are_read_or_refused)
{
    const struct cohort *cohort =
        cohort_of("usher/min-runtime: 10m, usher/preemption-fence: 'true'");
    assert_true(cohort->preemption_fence && cohort->member.min_runtime == 10 * USEC_MINUTE);
    sample_expect_part(cohort_of("usher/min-runtime: soon")->meta.error, "must be a duration");
    sample_expect_part(cohort_of("usher/preemption-fence: sure")->meta.error, "preemption-fence");
}

TEST(the_hostname_is_a_topologys_last_level)
{
    const struct topology *topology = sample_keep(topology_decode(
        sample("{spec: {levels: [{nodeLabel: kubernetes.io/hostname}, {nodeLabel: rack}]}}")));
    sample_expect_part(topology->meta.error, "must come last");
}

static const struct node *
node_of(const char *ready, const char *heartbeat)
{
    return sample_keep(node_decode(sample(
        "{metadata: {name: n1, resourceVersion: '%s', labels: {zone: a, gpus: '8', bare: ''}},"
        " spec: {taints: [{key: spot, value: 'yes', effect: NoExecute}]},"
        " status: {allocatable: {cpu: 4}, conditions: [{type: Ready, status: '%s'}]}}",
        heartbeat, ready)));
}

TEST(a_heartbeat_does_not_change_a_node)
{
    assert_true(node_equal(node_of("True", "1"), node_of("True", "2")));
    assert_false(node_equal(node_of("True", "1"), node_of("Unknown", "2")));
}

TEST(affinity_matches_as_in_kubernetes)
{
    static const struct {
        const char *terms;
        bool matches;
    } cases[] = {
        {"", false},
        {"{}", false},
        {"{matchExpressions: [{key: missing, operator: NotIn, values: [a]}]}", true},
        {"{matchExpressions: [{key: bare, operator: In, values: ['']}]}", true},
        {"{matchExpressions: [{key: gpus, operator: Gt, values: ['7']}]}", true},
        {"{matchExpressions: [{key: zone, operator: Lt, values: ['7']}]}", false},
        {"{matchExpressions: [{key: zone, operator: DoesNotExist}]}", false},
        {"{}, {matchFields: [{key: metadata.name, operator: In, values: [n1]}]}", true},
        {"{matchFields: [{key: metadata.name, operator: NotIn, values: [n1]}]}", false},
    };
    const struct node *node = node_of("True", "1");
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const struct pod_spec *spec = sample_keep(pod_spec_decode(
            sample("{affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:"
                   " {nodeSelectorTerms: [%s]}}}}",
                   cases[i].terms)));
        assert_int_equal(pod_spec_affinity_matches(spec, "n1", &node->labels), cases[i].matches);
    }
}

static const struct toleration *
toleration_among(const char *list)
{
    const struct pod_spec *spec = sample_keep(pod_spec_decode(sample("{tolerations: [%s]}", list)));
    return tolerations_find(&spec->tolerations, &node_of("True", "1")->taints.items[0]);
}

TEST(tolerations_match_as_in_kubernetes)
{
    assert_non_null(toleration_among("{operator: Exists}"));
    assert_non_null(toleration_among("{key: spot, value: 'yes', effect: ''}"));
    assert_null(toleration_among("{key: spot}"));
    assert_null(toleration_among("{key: spot, operator: Exists, effect: NoSchedule}"));
    assert_int_equal(
        toleration_among("{operator: Exists, tolerationSeconds: 5}, {operator: Exists}")->seconds,
        -1);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(a_cluster_queue_gets_its_defaults_without_an_api_server),
        SAMPLE_TEST(policies_are_read),
        SAMPLE_TEST(quotas_follow_the_order_of_the_covered_resources),
        SAMPLE_TEST(an_error_names_the_field_and_the_cause),
        SAMPLE_TEST(annotations_are_read_or_refused),
        SAMPLE_TEST(the_hostname_is_a_topologys_last_level),
        SAMPLE_TEST(a_heartbeat_does_not_change_a_node),
        SAMPLE_TEST(affinity_matches_as_in_kubernetes),
        SAMPLE_TEST(tolerations_match_as_in_kubernetes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
