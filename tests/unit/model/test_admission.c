#include <string.h>

#include "sample.h"
#include "usher/model/names.h"
#include "usher/model/workload.h"

static const struct admission *
admission_with(const char *slices)
{
    return sample_keep(admission_decode(
        sample("{clusterQueue: q, podSetAssignments: [{name: main, topologyAssignment:"
               " {levels: [" LABEL_HOSTNAME "], slices: [%s]}}]}",
               slices)));
}

static const cJSON *
slices_of(const struct admission *admission)
{
    const cJSON *json = sample_keep_json(admission_encode(admission));
    return json_get(json_first(json_get(json, "podSetAssignments")), "topologyAssignment.slices");
}

/* 'name' makes the value of a level for a domain. */
static const struct admission *
admission_over(size_t n_levels, size_t n_domains, atom_t (*name)(void *owner, size_t domain))
{
    struct admission *admission = rc_new(sizeof *admission);
    struct assignment *assignment = rc_array(admission, 1, sizeof *assignment);
    struct placement *placement = rc_array(admission, 1, sizeof *placement);
    atom_t *levels = rc_array(admission, n_levels, sizeof *levels);
    atom_t *values = rc_array(admission, n_levels * n_domains, sizeof *values);
    int32_t *counts = rc_array(admission, n_domains, sizeof *counts);
    uint64_t most = 1 + sample_random(2);
    for (size_t i = 0; i < n_levels; i++) {
        levels[i] = i ? rc_printf(admission, "l%zu", i) : rc_atom(admission, LABEL_HOSTNAME);
    }
    for (size_t i = 0; i < n_levels * n_domains; i++) {
        values[i] = name(admission, i % n_levels ? 0 : i / n_levels);
        counts[i / n_levels] = (int32_t) (1 + sample_random(most));
    }
    struct grant grant = {rc_atom(admission, "memory"), rc_atom(admission, "f"),
                          (int64_t) sample_random(INT64_MAX)};
    *placement = (struct placement){{levels, n_levels}, n_domains, values, counts};
    *assignment = (struct assignment){rc_atom(admission, "main"),
                                      7,
                                      (enum delayed_topology) sample_random(3),
                                      {rc_copy(admission, &grant, 1, sizeof grant), 1},
                                      placement};
    admission->cluster_queue = rc_atom(admission, "q");
    admission->assignments.items = assignment;
    admission->assignments.n = 1;
    return sample_keep(admission);
}

static void
expect_round_trip(const struct admission *admission)
{
    const struct admission *copy =
        sample_keep(admission_decode(sample_keep_json(admission_encode(admission))));
    assert_null(copy->error);
    assert_true(admission_equal(admission, copy));
}

TEST(any_encoding_is_read_and_the_short_one_is_written)
{
    const struct admission *admission = admission_with(
        "{domainCount: 1, valuesPerLevel: [{universal: node-1}], podCounts: {individual: [4]}},"
        "{domainCount: 2, valuesPerLevel: [{individual: {prefix: nod, roots: [e-2, e-3]}}],"
        " podCounts: {universal: 2}}");
    sample_expect_json(
        slices_of(admission),
        sample("[{domainCount: 3, podCounts: {individual: [4, 2, 2]}, valuesPerLevel:"
               " [{individual: {prefix: node-, roots: ['1', '2', '3']}}]}]"));
}

TEST(a_prefix_gives_way_to_the_suffix_that_it_overlaps)
{
    const struct admission *admission =
        admission_with("{domainCount: 2, valuesPerLevel: [{individual: {roots: [aba, ababa]}}],"
                       " podCounts: {universal: 1}}");
    sample_expect_json(json_get(json_first(slices_of(admission)), "valuesPerLevel"),
                       sample("[{individual: {suffix: aba, roots: ['', ab]}}]"));
}

TEST(a_placement_that_does_not_add_up_is_an_error)
{
    static const char *const cases[] = {
        "{domainCount: 2000000000, valuesPerLevel: [{universal: a}], podCounts: {universal: 1}}",
        "{domainCount: 2, valuesPerLevel: [{individual: {roots: [a]}}], podCounts: {universal: 1}}",
        "{domainCount: 1, valuesPerLevel: [], podCounts: {universal: 1}}",
        "{domainCount: 1, valuesPerLevel: [{universal: a}], podCounts: {individual: [1, 1]}}",
        "{domainCount: 1, valuesPerLevel: [{universal: a}], podCounts: {universal: -1}}",
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        sample_expect_part(admission_with(cases[i])->error, "[0].topologyAssignment.slices: ");
    }
}

static const struct admission *
admission_delayed(const char *state)
{
    return sample_keep(admission_decode(
        sample("{clusterQueue: q, podSetAssignments: [{name: main, delayedTopologyRequest: %s}]}",
               state)));
}

TEST(only_a_pending_request_awaits_nodes_and_an_unknown_one_is_an_error)
{
    assert_true(admission_awaits_nodes(admission_delayed("Pending")));
    assert_false(admission_awaits_nodes(admission_delayed("Ready")));
    assert_false(admission_is_delayed(admission_delayed("null")));
    assert_false(admission_equal(admission_delayed("Pending"), admission_delayed("Ready")));
    assert_string_equal(admission_delayed("Soon")->error,
                        "podSetAssignments[0].delayedTopologyRequest: must be Pending or Ready");
}

static atom_t
host_in_pools_of_50(void *owner, size_t i)
{
    return rc_printf(owner, "%016zx-pool-%zu", (size_t) hash_add(0, i / 50), i);
}

static atom_t
host_in_pairs(void *owner, size_t i)
{
    return rc_printf(owner, "%016zx-%zu-%zu", (size_t) hash_add(0, i / 1000), i / 2, i);
}

static atom_t
any_host(void *owner, size_t i)
{
    static const char *const parts[] = {"", "a", "a-", "-", "a-long-name-of-a-pool-of-nodes-", "b"};
    const char *prefix = parts[sample_random(6)], *suffix = parts[sample_random(3)];
    return rc_printf(owner, "%s%.*zu%s", prefix, 0, i, suffix);
}

TEST(hosts_are_split_by_pool_into_at_most_1000_slices)
{
    assert_int_equal(json_count(slices_of(admission_over(1, 200, host_in_pools_of_50))), 4);
    assert_int_equal(json_count(slices_of(admission_over(1, 3000, host_in_pairs))), 3);
}

TEST(any_placement_survives_the_wire)
{
    for (int i = 0; i < 500; i++) {
        size_t n_levels = 1 + sample_random(3), n_domains = sample_random(i % 2 ? 4 : 60);
        expect_round_trip(admission_over(n_levels, n_domains, any_host));
    }
    expect_round_trip(admission_over(1, 3000, host_in_pairs));
}

static const struct claim *
store_claim(const struct admission *admission, size_t n_victims, usec_t expires)
{
    void *owner = (void *) sample_keep(rc_new(0));
    atom_t *victims = rc_array(owner, n_victims, sizeof *victims);
    for (size_t i = 0; i < n_victims; i++) {
        victims[i] = rc_printf(owner, "team/victim-%zu", i);
    }
    struct claim claim = {admission, {victims, n_victims}, expires};
    const char *text = sample_keep_text(claim_encode(&claim));
    assert_in_range(strlen(text), 1, 128 * 1024);
    return sample_keep(claim_decode(text));
}

TEST(any_claim_survives_its_annotation)
{
    for (int i = 0; i < 200; i++) {
        const struct admission *admission = admission_over(1, sample_random(9), any_host);
        size_t n_victims = sample_random(5);
        usec_t expires = 1 + (usec_t) sample_random(UINT64_C(1) << 52);
        const struct claim *claim = store_claim(admission, n_victims, expires);
        assert_true(admission_equal(claim->admission, admission));
        assert_int_equal(claim->victims.n, n_victims);
        assert_int_equal(claim->expires, expires);
    }
}

TEST(a_huge_claim_keeps_its_quota)
{
    const struct claim *claim = store_claim(admission_over(1, 20000, any_host), 20000, 1);
    assert_int_equal(claim->admission->assignments.items[0].grants.n, 1);
    assert_null(claim->admission->assignments.items[0].placement);
    assert_string_equal(claim->victims.items[0], "team/victim-0");
}

TEST(a_claim_of_another_version_is_none)
{
    const char *rest =
        "\"expires\":\"2030-01-01T00:00:00Z\",\"admission\":{\"clusterQueue\":\"q\"}";
    assert_non_null(sample_keep(claim_decode(sample_keep_text(xasprintf("{\"v\":1,%s}", rest)))));
    assert_null(claim_decode(sample_keep_text(xasprintf("{\"v\":2,%s}", rest))));
    assert_null(claim_decode("{"));
    assert_null(claim_decode(NULL));
}

TEST(a_workload_is_read_with_its_defaults)
{
    const struct workload *workload = sample_keep(workload_decode(sample(
        "{metadata: {resourceVersion: '42', finalizers: [" FINALIZER_IN_USE "],"
        "   annotations: {usher/queued-at: '1970-01-01T00:00:01.000002Z'}},"
        " spec: {podSets: [{template: {spec: {}}}], priority: 5,"
        "   priorityClassRef: {kind: PriorityClass, name: high}},"
        " status: {conditions: [{type: Admitted, status: 'True'}, {type: Evicted, status: 'False'}],"
        "   admission: {clusterQueue: q, podSetAssignments:"
        "     [{flavors: {gpu: g, cpu: f}, resourceUsage: {cpu: 2, extra: 1}}]},"
        "   admissionChecks: [{name: k, state: Retry}],"
        "   reclaimablePods: [{name: b, count: 1}, {name: c, count: 0}, {name: a, count: 2}]}}")));
    assert_null(workload->meta.error);
    assert_int_equal(workload->meta.version, 42);
    assert_true(workload->active && meta_has_finalizer(&workload->meta, FINALIZER_IN_USE));
    assert_int_equal(workload->queued_at, 1000002);
    assert_int_equal(workload->priority.source, PRIORITY_POD_CLASS);
    assert_int_equal(workload->pod_sets->items[0].count, 1);
    assert_non_null(condition_if_true(&workload->conditions, WORKLOAD_ADMITTED));
    assert_null(condition_if_true(&workload->conditions, WORKLOAD_EVICTED));
    assert_int_equal(workload->extras->checks.items[0].verdict, CHECK_RETRY);
    assert_int_equal(workload->extras->reclaimable.n, 2);
    assert_string_equal(workload->extras->reclaimable.items[0].pod_set, "a");

    const struct assignment *assignment = admission_find(workload->admission, atom_find("main"));
    assert_int_equal(assignment->count, -1);
    assert_int_equal(assignment->grants.n, 2);
    assert_int_equal(assignment->grants.items[0].amount, 2000);
    assert_int_equal(assignment->grants.items[1].amount, 0);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(any_encoding_is_read_and_the_short_one_is_written),
        SAMPLE_TEST(a_prefix_gives_way_to_the_suffix_that_it_overlaps),
        SAMPLE_TEST(a_placement_that_does_not_add_up_is_an_error),
        SAMPLE_TEST(only_a_pending_request_awaits_nodes_and_an_unknown_one_is_an_error),
        SAMPLE_TEST(hosts_are_split_by_pool_into_at_most_1000_slices),
        SAMPLE_TEST(any_placement_survives_the_wire),
        SAMPLE_TEST(any_claim_survives_its_annotation),
        SAMPLE_TEST(a_huge_claim_keeps_its_quota),
        SAMPLE_TEST(a_claim_of_another_version_is_none),
        SAMPLE_TEST(a_workload_is_read_with_its_defaults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
