#include "unit/test.h"

#include <string.h>

#include "usher/model/validate.h"
#include "validation.h"

#define GROUP(flavor, resource, quota)                                                             \
    "{coveredResources: [" resource "], flavors: [{name: " flavor ", resources: [{name: " resource \
    ", " quota "}]}]}"
#define CPU(quota) "resourceGroups: [" GROUP("f", "cpu", quota) "]"
#define ONE "nominalQuota: 1"
#define SELECTOR(requirement) "spec: {namespaceSelector: {matchExpressions: [" requirement "]}}"
#define ANNOTATED(entry) "metadata: {annotations: {" entry "}}"

TEST(quotas_are_not_negative_and_limits_need_a_cohort)
{
    VALIDATION_EXPECT(
        validate_cluster_queue, {"spec: {" CPU("nominalQuota: 1E") "}"},
        {"spec: {" CPU("nominalQuota: -1") "}",
         "spec.resourceGroups[0].flavors[0].resources[0].nominalQuota: Invalid value: -1: must be "
         "greater than or equal to 0"},
        {"spec: {" CPU("nominalQuota: 1K") "}", "must be a quantity"},
        {"spec: {" CPU(ONE ", borrowingLimit: 0") "}", "without spec.cohortName"},
        {"spec: {" CPU(ONE ", lendingLimit: 0") "}", "without spec.cohortName"},
        {"spec: {cohortName: c, " CPU(ONE ", lendingLimit: 1000m, borrowingLimit: 9") "}"},
        {"spec: {cohortName: c, " CPU(ONE ", lendingLimit: 1001m") "}", "equal to the nominal"});
    VALIDATION_EXPECT(validate_cohort,
                      {"spec: {" CPU(ONE ", lendingLimit: 1") "}", "without spec.parentName"},
                      {"spec: {parentName: p, " CPU(ONE ", lendingLimit: 2") "}"});
}

TEST(each_flavor_and_resource_is_in_one_group_and_in_order)
{
    VALIDATION_EXPECT(
        validate_cluster_queue,
        {"spec: {resourceGroups: [" GROUP("f", "cpu", ONE) ", " GROUP("g", "pods", ONE) "]}"},
        {"spec: {resourceGroups: [" GROUP("f", "cpu", ONE) ", " GROUP("g", "cpu", ONE) "]}",
         "[1].coveredResources[0]: Duplicate value: \"cpu\""},
        {"spec: {resourceGroups: [" GROUP("f", "cpu", ONE) ", " GROUP("f", "pods", ONE) "]}",
         "[1].flavors[0].name: Duplicate value: \"f\""},
        {"spec: {resourceGroups: [" GROUP("f", "a b", ONE) "]}", "name part must"},
        {"spec: {resourceGroups: [{coveredResources: [a, b], flavors: [{resources: [{name: b}, "
         "{name: a}]}]}]}",
         "must match the name in coveredResources[0]"},
        {"spec: {resourceGroups: [{coveredResources: [a], flavors: [{name: f}]}]}",
         "exactly the coveredResources"});
}

/* The errors of a queue whose groups each have that many flavors and resources. */
static char *
judge_size(int n_groups, int n_flavors, int n_resources)
{
    cJSON *queue = json_new_object();
    cJSON *groups = json_add_array(json_add_object(queue, "spec"), "resourceGroups");
    for (int g = 0; g < n_groups; g++) {
        cJSON *group = json_add_object(groups, NULL);
        cJSON *covered = json_add_array(group, "coveredResources"), *quotas = json_new_array();
        for (int r = 0; r < n_resources; r++) {
            char name[] = {'r', (char) ('a' + g), (char) ('a' + r / 8), (char) ('a' + r % 8), 0};
            json_add_string(covered, NULL, name);
            json_add_string(json_add_object(quotas, NULL), "name", name);
        }
        cJSON *flavors = json_add_array(group, "flavors");
        for (int f = 0; f < n_flavors; f++) {
            char name[] = {'f', (char) ('a' + g), (char) ('a' + f / 8), (char) ('a' + f % 8), 0};
            cJSON *flavor = json_add_object(flavors, NULL);
            json_add_string(flavor, "name", name);
            json_add(flavor, "resources", json_copy(quotas));
        }
        json_free(quotas);
    }
    struct field_errors errors = {0};
    validate_cluster_queue(queue, NULL, &errors);
    char *detail = xstrdup(errors.list.n ? errors.list.items[0].detail : "");
    field_errors_destroy(&errors);
    json_free(queue);
    return detail;
}

TEST(a_queue_has_a_limited_size)
{
    static const struct {
        int n_groups, n_flavors, n_resources;
        const char *detail;
    } cases[] = {
        {4, 64, 8, ""},
        {1, 57, 9, "must have at most 512 pairs of flavor and resource, and has 513"},
        {5, 52, 1, "must have at most 256 flavors in all, and has 260"},
        {5, 1, 52, "must have at most 256 resources in all, and has 260"},
        {17, 1, 1, "must have at most 16 items, and has 17"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        char *detail = judge_size(cases[i].n_groups, cases[i].n_flavors, cases[i].n_resources);
        assert_string_equal(detail, cases[i].detail);
        free(detail);
    }
}

TEST(selectors_checks_and_weights_must_make_sense)
{
    VALIDATION_EXPECT(
        validate_cluster_queue, {SELECTOR("{key: a.b/c, operator: NotIn, values: [x, '']}")},
        {SELECTOR("{key: a, operator: In}"), "values: Required value"},
        {SELECTOR("{key: a, operator: Exists, values: [x]}"), "values: Forbidden"},
        {SELECTOR("{key: a, operator: Gt, values: ['1']}"), "must be In, NotIn"},
        {SELECTOR("{key: A.b/c, operator: Exists}"), "key: Invalid value"},
        {"spec: {namespaceSelector: {matchLabels: {a: b-}}}", "matchLabels[a]: Invalid value"},
        {"spec: {" CPU(ONE) ", admissionChecksStrategy: {admissionChecks: [{onFlavors: [f, g]}]}}",
         "onFlavors[1]: Unsupported value: \"g\""},
        {"spec: {fairSharing: {weight: 0}}"}, {"spec: {fairSharing: {weight: 2n}}"},
        {"spec: {fairSharing: {weight: 1n}}", "must be 0 or greater than 1n"},
        {"spec: {fairSharing: {weight: -1}}", "greater than or equal to 0"});
}

TEST(ushers_annotations_have_their_syntax)
{
    VALIDATION_EXPECT(validate_cluster_queue, {ANNOTATED("usher/min-runtime: 1h30m")},
                      {ANNOTATED("usher/min-runtime: '10'"), "must be a duration"},
                      {ANNOTATED("usher/min-runtime: -1m"), "must be a duration"});
    VALIDATION_EXPECT(validate_cohort, {ANNOTATED("usher/preemption-fence: 'true'")},
                      {ANNOTATED("usher/preemption-fence: 'on'"),
                       "metadata.annotations[usher/preemption-fence]: Invalid value: \"on\""});
}

TEST(a_flavors_labels_and_taints_are_well_formed)
{
    VALIDATION_EXPECT(
        validate_flavor, {"metadata: {name: no-spec}"},
        {"spec: {nodeLabels: {\"a\\nb\": c}}", "spec.nodeLabels[\"a\\nb\"]: Invalid value"},
        {"spec: {nodeTaints: [{key: a, effect: NoSchedule}, {key: a, effect: NoExecute}]}"},
        {"spec: {nodeTaints: [{key: a, effect: NoExecute}, {key: a, value: b, effect: NoExecute}]}",
         "spec.nodeTaints[1]: Duplicate value"},
        {"spec: {tolerations: [{key: '', operator: Exists}, {key: a/b/c}]}", "tolerations[1].key"});
}

TEST(an_update_answers_only_for_the_errors_that_it_brings)
{
    VALIDATION_EXPECT(
        validate_flavor,
        {"spec: {nodeLabels: {a: '-', b: fine}}", NULL, "spec: {nodeLabels: {a: '-', b: '-'}}"},
        {"spec: {nodeLabels: {a: '-', b: '-'}}", "nodeLabels[b]", "spec: {nodeLabels: {a: '-'}}"},
        {"spec: {nodeLabels: {a: '--'}}", "nodeLabels[a]", "spec: {nodeLabels: {a: '-'}}"});
}

TEST(a_message_stays_short_whatever_the_object)
{
    cJSON *flavor = json_new_object(), *labels = json_ensure(flavor, "spec.nodeLabels");
    for (int i = 0; i < 1000; i++) {
        char *text = xasprintf("%2000d", i);
        json_add_string(labels, text, text);
        free(text);
    }
    struct field_errors errors = {0};
    struct buf message = {0};
    validate_flavor(flavor, NULL, &errors);
    field_errors_format(&errors, &message);
    assert_in_range(message.length, 1, 32 * 1024);
    assert_non_null(strstr(message.data, ", and 1980 more]"));
    buf_destroy(&message);
    field_errors_destroy(&errors);
    json_free(flavor);
}

#define SETS(sets) "spec: {podSets: [" sets "]}\n"
#define POD(spec) SETS("{name: main, count: 4, template: {spec: {" spec "}}}")
#define ASKS(requests) POD("containers: [{resources: {requests: {" requests "}}}]")
#define PLAIN ASKS("cpu: 1")
#define GIVEN(assignment, rest)                                                                    \
    "status: {conditions: [{type: QuotaReserved, status: 'True'}], admission: {clusterQueue: q, "  \
    "podSetAssignments: [{" assignment "}]}, " rest "}"
#define ALL "name: main, count: 4, resourceUsage: {cpu: 4}"
#define RESERVED GIVEN(ALL, "")
#define RECLAIMS(count) PLAIN GIVEN(ALL, "reclaimablePods: [{name: main, count: " count "}]")
#define CHECK(state, update)                                                                       \
    PLAIN "status: {admissionChecks: [{name: c, state: " state ", podSetUpdates: [{" update "}]}]}"

TEST(a_workloads_pod_sets_are_well_formed)
{
    VALIDATION_EXPECT(
        validate_workload, {PLAIN},
        {ASKS("cpu: -1"), "spec.podSets[0].template.spec.containers[0].resources.requests[cpu]"},
        {ASKS("cpu: lots"), "must be a quantity"}, {ASKS("pods: 1"), "pods is reserved"},
        {POD("initContainers: [{resources: {limits: {a: -1}}}]"), "limits[a]"},
        {POD("resources: {requests: {cpu: -1}}"), "spec.resources.requests[cpu]"},
        {POD("overhead: {cpu: -1}"), "overhead[cpu]"}, {POD("containers: 1"), "must be a list"},
        {SETS("{template: {metadata: {labels: {a: 1}}}}"), "metadata.labels[a]"},
        {SETS("{template: {metadata: {annotations: {Example.com/A: any text}}}}")},
        {SETS("{template: {metadata: {annotations: {a b: c}}}}"), "metadata.annotations"},
        {SETS("{name: a, minCount: 1}, {name: b, minCount: 1}"), "at most one podSet"},
        {SETS("{topologyRequest: {podSetSliceRequiredTopology: r}}"), "Size: Required value"},
        {SETS("{topologyRequest: {podSetSliceSize: 1}}"), "Size: Forbidden"},
        {SETS("{topologyRequest: {podSetSliceRequiredTopology: r, podSetSliceSize: 0}}"),
         "must be greater than 0"});
}

TEST(a_workloads_status_agrees_with_its_pod_sets)
{
    VALIDATION_EXPECT(
        validate_workload, {PLAIN RESERVED},
        {PLAIN "status: {conditions: [{type: QuotaReserved, status: 'True'}]}",
         "status.admission: Required value"},
        {PLAIN GIVEN("name: other", ""), "podSetAssignments[0].name: Not found: \"other\""},
        {PLAIN GIVEN("count: 4, resourceUsage: {cpu: 1}", "")},
        {PLAIN GIVEN("count: 4, resourceUsage: {gpu: 1}", ""), "is not a multiple of 4"},
        {RECLAIMS("4")}, {RECLAIMS("5"), "must not be greater than pod set count 4"},
        {CHECK("Ready", "name: other"), "podSetUpdates[0].name: Not found"},
        {CHECK("Ready", "name: main, nodeSelector: {a: b c}"), "nodeSelector[a]"});
}

TEST(what_a_reservation_was_made_for_is_frozen)
{
    VALIDATION_EXPECT(
        validate_workload, {ASKS("cpu: 2"), NULL, PLAIN},
        {ASKS("cpu: 2") RESERVED, "spec.podSets[0]: Invalid value: field is immutable",
         PLAIN RESERVED},
        {SETS("{count: 3}") RESERVED, NULL, SETS("{count: 4}") RESERVED},
        {SETS("{count: 5}") RESERVED, "cannot rise", SETS("{count: 4}") RESERVED},
        {SETS("{}, {name: b}") RESERVED, "immutable", SETS("{}") RESERVED},
        {PLAIN, NULL, PLAIN RESERVED},
        {PLAIN GIVEN(ALL ", flavors: {cpu: other}", ""), "status.admission", PLAIN RESERVED},
        {PLAIN GIVEN(ALL ", topologyAssignment: {levels: [a]}", ""), NULL, PLAIN RESERVED},
        {RECLAIMS("3"), NULL, RECLAIMS("2")}, {RECLAIMS("1"), "less than 2", RECLAIMS("2")},
        {PLAIN RESERVED, "less than 2", RECLAIMS("2")}, {PLAIN, NULL, RECLAIMS("2")});
}

TEST(a_typed_clients_round_trip_is_no_change)
{
    VALIDATION_EXPECT(validate_workload,
                      {POD("hostNetwork: false, nodeName: null, containers: [{resources: {limits: "
                           "{}, requests: {cpu: 1000m}}}]") RESERVED,
                       NULL, PLAIN RESERVED});
}

#define GATES(list) ANNOTATED("kueue.x-k8s.io/admission-gated-by: '" list "'")

TEST(checks_gates_and_cluster_names_change_only_one_way)
{
    VALIDATION_EXPECT(
        validate_workload,
        {CHECK("Ready", "name: main, labels: {a: b}"), NULL, CHECK("Pending", "name: main")},
        {CHECK("Ready", "name: main, labels: {a: b}"), "while the check is Ready",
         CHECK("Ready", "name: main")},
        {"status: {clusterName: a}", NULL, "status: {nominatedClusterNames: [b, a]}"},
        {"status: {clusterName: a}", "must be one of", "status: {nominatedClusterNames: [b]}"},
        {GATES("a.io/x, b.io/y")}, {GATES("a.io/x,a.io/x"), "duplicate gate a.io/x"},
        {GATES("a.io/x,"), "gate 2 must be"}, {GATES("plain"), "gate 1 must be"},
        {GATES("b.io/y"), NULL, GATES("a.io/x,b.io/y")}, {GATES(""), NULL, GATES("a.io/x")},
        {GATES("a.io/x,b.io/y"), "can only be removed", GATES("a.io/x")});
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quotas_are_not_negative_and_limits_need_a_cohort),
        cmocka_unit_test(each_flavor_and_resource_is_in_one_group_and_in_order),
        cmocka_unit_test(a_queue_has_a_limited_size),
        cmocka_unit_test(selectors_checks_and_weights_must_make_sense),
        cmocka_unit_test(ushers_annotations_have_their_syntax),
        cmocka_unit_test(a_flavors_labels_and_taints_are_well_formed),
        cmocka_unit_test(an_update_answers_only_for_the_errors_that_it_brings),
        cmocka_unit_test(a_message_stays_short_whatever_the_object),
        cmocka_unit_test(a_workloads_pod_sets_are_well_formed),
        cmocka_unit_test(a_workloads_status_agrees_with_its_pod_sets),
        cmocka_unit_test(what_a_reservation_was_made_for_is_frozen),
        cmocka_unit_test(a_typed_clients_round_trip_is_no_change),
        cmocka_unit_test(checks_gates_and_cluster_names_change_only_one_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
