/* Where pods go, and what is said when they do not fit. */
#include "testbed.h"
#include "unit/test.h"

#define LEVELS "block rack " HOST
#define ONLY "topology \"net\" allows to fit only "
#define NONE "topology \"net\" doesn't allow to fit any of "

#define ASSERT_PLACES(testbed, expected, ...)                                                      \
    assert_string_equal(testbed_place(testbed, TESTBED_JOB(testbed, __VA_ARGS__)), expected)

static struct testbed *
create_with(const char *levels, const char *nodes)
{
    struct testbed *testbed = testbed_create(levels);
    testbed_nodes(testbed, nodes);
    return testbed;
}

static struct testbed *
create_usual(void)
{
    return create_with(LEVELS, "b2/r3/n6=4 b2/r3/n5=4 b1/r1/n1=4 b1/r1/n2=2 b1/r2/n3=3 b1/r2/n4=1");
}

TEST(required_takes_the_tightest_domain_or_fails)
{
    struct testbed *testbed = create_usual();
    ASSERT_PLACES(testbed, "n3:3 n4:1", {4, 1, .required = "rack"});
    ASSERT_PLACES(testbed, "s0: " ONLY "8 out of 9 pod(s)", {9, 1, .required = "rack"});
    testbed_destroy(testbed);
}

TEST(preferred_widens_and_then_spreads)
{
    struct testbed *testbed = create_usual();
    ASSERT_PLACES(testbed, "n1:4 n2:2 n3:3", {9, 1, .preferred = "rack"});
    ASSERT_PLACES(testbed, "n3:3 n5:4 n6:4", {11, 1, .preferred = "rack"});
    ASSERT_PLACES(testbed, "s0: " ONLY "18 out of 19 pod(s)", {19, 1, .preferred = "rack"});
    testbed_destroy(testbed);
}

TEST(unconstrained_takes_one_host_or_plugs_gaps)
{
    struct testbed *testbed = create_usual();
    ASSERT_PLACES(testbed, "n3:3", {3, 1});
    ASSERT_PLACES(testbed, "n2:2 n3:2 n4:1", {5, 1});
    testbed_destroy(testbed);
}

TEST(each_slice_stays_in_one_domain)
{
    struct testbed *testbed = create_usual();
    ASSERT_PLACES(testbed, "n5:4 n6:2", {6, 1, .required = "block", .layers = {{HOST, 2}}});
    ASSERT_PLACES(testbed, "n5:4 n6:1", {5, 1, .required = "block", .layers = {{"rack", 5}}});
    ASSERT_PLACES(testbed, "s0: " ONLY "4 out of 5 slice(s)", {15, 1, .layers = {{HOST, 3}}});
    ASSERT_PLACES(testbed, "s0: " NONE "1 slice(s)", {5, 1, .layers = {{HOST, 5}}});
    testbed_destroy(testbed);
}

TEST(nested_slices_round_each_level_down)
{
    struct testbed *testbed = create_usual();
    ASSERT_PLACES(testbed, "n1:2 n2:2", {4, 1, .layers = {{"rack", 4}, {HOST, 2}}});
    ASSERT_PLACES(testbed,
                  "s0: topology \"net\" doesn't allow to fit; 2/3 slice(s) fit on level rack; "
                  "4/6 slice(s) fit on level " HOST,
                  {12, 1, .required = "block", .layers = {{"rack", 4}, {HOST, 2}}});
    testbed_destroy(testbed);
}

TEST(a_short_slice_is_placed_and_takes_the_last_ranks)
{
    struct testbed *testbed = create_with(LEVELS, "b1/r1/n1=1 b1/r1/n2=2 b1/r1/n3=2");
    ASSERT_PLACES(testbed, "n2:2 n3:2 n1:1", {5, 1, .required = "rack", .layers = {{HOST, 2}}});
    ASSERT_PLACES(testbed, "n1:1", {1, 1, .layers = {{HOST, 2}}});
    testbed_remove_node(testbed, "n1");
    ASSERT_PLACES(testbed, "s0: " ONLY "2 out of 3 slice(s)", {5, 1, .layers = {{HOST, 2}}});
    testbed_destroy(testbed);
}

TEST(slices_that_contradict_the_topology_are_refused_with_the_reason)
{
    struct testbed *testbed = create_usual();
    ASSERT_PLACES(testbed, "s0: podset slice topology block is above the podset topology rack",
                  {2, 1, .required = "rack", .layers = {{"block", 2}}});
    ASSERT_PLACES(testbed,
                  "s0: additional slice layer topology block must be at a lower level than rack",
                  {2, 1, .layers = {{"rack", 2}, {"block", 1}}});
    ASSERT_PLACES(testbed,
                  "s0: additional slice layer size 3 must evenly divide parent layer size 4",
                  {4, 1, .layers = {{"rack", 4}, {HOST, 3}}});
    ASSERT_PLACES(testbed, "s0: slice topology requested, but slice size not provided",
                  {4, 1, .layers = {{"rack", 0}}});
    ASSERT_PLACES(testbed, "s1: slice size 2 must evenly divide the count 3 of a grouped pod set",
                  {1, 1, .required = "rack", .group = "g"},
                  {3, 1, .required = "rack", .group = "g", .layers = {{HOST, 2}}});
    testbed_destroy(testbed);
}

TEST(a_group_shares_one_domain)
{
    struct testbed *testbed = create_usual();
    ASSERT_PLACES(testbed, "n1:1 | n1:3 n2:1", {1, 1, .required = "rack", .group = "g"},
                  {4, 1, .required = "rack", .group = "g"});
    ASSERT_PLACES(testbed, "s1: " ONLY "7 out of 8 pod(s)",
                  {1, 1, .required = "rack", .group = "g"},
                  {8, 1, .required = "rack", .group = "g"});
    testbed_destroy(testbed);
}

TEST(a_leader_goes_where_its_own_selector_allows)
{
    struct testbed *testbed = testbed_create(LEVELS);
    TESTBED_NODE(testbed, "b1/r1/g1", .gpus = 4, .cpus = 8, .pool = "gpu");
    TESTBED_NODE(testbed, "b1/r2/g2", .gpus = 8, .cpus = 8, .pool = "gpu");
    TESTBED_NODE(testbed, "b1/r2/c1", .cpus = 8, .pool = "cpu");
    struct testbed_set workers = {4, 1, .required = "rack", .group = "g", .pool = "gpu"};
    struct testbed_set leader = {1, .cpus = 1, .required = "rack", .group = "g", .pool = "cpu"};
    ASSERT_PLACES(testbed, "c1:1 | g2:4", leader, workers);

    leader.pool = "tpu";
    ASSERT_PLACES(testbed, "s0: " NONE "1 pod(s). Total nodes: 3; excluded: nodeSelector: 3",
                  leader, workers);
    testbed_destroy(testbed);
}

TEST(a_leader_that_can_bind_beside_its_workers_goes_where_kueue_puts_it)
{
    /* Were the leader to go to c1, rack r1 would be the tighter. */
    struct testbed *testbed = testbed_create(LEVELS);
    TESTBED_NODE(testbed, "b1/r1/g1", .gpus = 4, .pool = "gpu");
    TESTBED_NODE(testbed, "b1/r1/c1", .cpus = 8, .pool = "cpu");
    TESTBED_NODE(testbed, "b1/r2/g2", .gpus = 8, .cpus = 8, .pool = "gpu");
    ASSERT_PLACES(testbed, "g2:1 | g2:4", {1, .cpus = 1, .required = "rack", .group = "g"},
                  {4, 1, .required = "rack", .group = "g", .pool = "gpu"});
    testbed_destroy(testbed);
}

TEST(pods_without_requests_take_only_a_pod_slot)
{
    struct testbed *testbed = testbed_create(LEVELS);
    TESTBED_NODE(testbed, "b1/r1/n1", .pods = 3);
    assert_string_equal(testbed_admit(testbed, TESTBED_JOB(testbed, {2, .required = HOST})),
                        "n1:2");
    assert_string_equal(testbed_admit(testbed, TESTBED_JOB(testbed, {1, .required = HOST})),
                        "n1:1");
    ASSERT_PLACES(testbed, "s0: " NONE "1 pod(s). Total nodes: 1; excluded: resource \"pods\": 1",
                  {1});
    testbed_destroy(testbed);
}

TEST(a_pod_set_of_no_pods_is_left_out)
{
    struct testbed *testbed = create_usual();
    ASSERT_PLACES(testbed, "n3:3 |", {3, 1}, {0, 100});
    testbed_destroy(testbed);
}

TEST(pod_sets_are_placed_in_order_while_that_works)
{
    struct testbed *testbed = create_with(LEVELS, "b1/r1/n1=4 b1/r2/n2=3");
    ASSERT_PLACES(testbed, "n2:2 | n1:2", {2, 1, .required = "rack"}, {2, 1, .required = "rack"});
    ASSERT_PLACES(testbed, "s2: " ONLY "2 out of 4 pod(s)", {2, 1, .required = "rack"},
                  {2, 1, .required = "rack"}, {4, 1, .required = "rack"});
    testbed_destroy(testbed);
}

TEST(search_finds_what_the_order_of_the_pod_sets_hides)
{
    struct testbed *testbed = create_with(LEVELS, "b1/r1/n1=4 b1/r2/n2=3");
    ASSERT_PLACES(testbed, "n1:2 | n1:2 | n2:3", {2, 1, .required = "rack"},
                  {2, 1, .required = "rack"}, {3, 1, .required = "rack"});
    testbed_destroy(testbed);
}

TEST(search_shares_pods_out_where_no_greedy_order_works)
{
    struct testbed *testbed = create_with(LEVELS, "b1/r1/n1=7 b1/r1/n2=7");
    ASSERT_PLACES(testbed, "n1:1 n2:1 | n1:2 n2:2", {2, 3}, {4, 2});
    testbed_destroy(testbed);
}

TEST(search_works_on_a_large_cluster)
{
    struct testbed *testbed = testbed_create(LEVELS);
    for (int i = 0; i < 2000; i++) {
        int rack = i / 10;
        TESTBED_NODE(testbed, rc_printf(testbed->kept, "b1/r%03d/n%04d", rack, i),
                     .gpus = rack == 77    ? 4
                             : rack == 150 ? 3
                                           : 1);
    }
    struct testbed_job *job = TESTBED_JOB(testbed, {20, 1, .required = "rack"},
                                          {20, 1, .required = "rack"}, {30, 1, .required = "rack"});
    assert_true(topo_place(testbed->topo, &job->request, NULL));
    testbed_destroy(testbed);
}

TEST(a_hopeless_search_ends)
{
    /* 18 pod sets that each need more than half a rack, and 17 racks. */
    struct testbed *testbed = testbed_create(LEVELS);
    for (int i = 0; i < 17 * 4; i++) {
        TESTBED_NODE(testbed, rc_printf(testbed->kept, "b1/r%02d/n%02d", i / 4, i), .gpus = 8);
    }
    struct testbed_set sets[MAX_POD_SETS];
    for (size_t i = 0; i < MAX_POD_SETS; i++) {
        sets[i] = (struct testbed_set){17, 1, .required = "rack"};
    }
    assert_false(
        topo_place(testbed->topo, &testbed_job(testbed, sets, MAX_POD_SETS)->request, NULL));
    testbed_destroy(testbed);
}

TEST(the_message_counts_each_excluded_node_once)
{
    struct testbed *testbed = create_with(LEVELS, "b1/r1/n1=2 b1/r1/n2=1");
    TESTBED_NODE(testbed, "b1/r1/n3", 8, .cordoned = true, .taint = "repair");
    TESTBED_NODE(testbed, "b1/r1/n4", 8, .not_ready = true);
    TESTBED_NODE(testbed, "b1/r1/n5", 8, .taint = "repair", .pool = "old");
    TESTBED_NODE(testbed, "b1/r1/n6", 8, .pool = "old");
    ASSERT_PLACES(testbed,
                  "s0: " ONLY
                  "1 out of 2 pod(s). Total nodes: 6; excluded: affinity: 1, cordoned: 1, "
                  "notReady: 1, resource \"gpu\": 1, taint \"repair:NoSchedule\": 1",
                  {2, 2, .avoids = "old"});
    ASSERT_PLACES(testbed,
                  "s0: " NONE "1 pod(s). Total nodes: 6; excluded: cordoned: 1, nodeSelector: 2, "
                  "notReady: 1, resource \"cpu\": 2",
                  {1, 9, 1, .pool = "old", .tolerates = "repair"});
    testbed_destroy(testbed);
}

TEST(a_flavor_without_nodes_says_so)
{
    struct testbed *testbed = testbed_create(LEVELS);
    ASSERT_PLACES(testbed, "s0: no topology domains at level: rack", {1, 1, .required = "rack"});
    ASSERT_PLACES(testbed, "s0: Flavor \"x\" information missing in TAS cache",
                  {1, 1, .flavor = "x"});
    testbed_destroy(testbed);
}

TEST(the_flavor_tolerates_for_its_pods)
{
    struct testbed *testbed = testbed_create(LEVELS);
    TESTBED_NODE(testbed, "b1/r1/n1", 8, .taint = "spot");
    assert_false(topo_place(testbed->topo, &TESTBED_JOB(testbed, {1, 1})->request, NULL));
    testbed_flavor(
        testbed, "gpu",
        "'nodeLabels': {'site': 'here'}, 'tolerations': [{'key': 'spot', 'operator': 'Exists'}]");
    ASSERT_PLACES(testbed, "n1:1", {1, 1});
    testbed_destroy(testbed);
}

TEST(racks_of_one_name_in_two_blocks_are_two_domains)
{
    struct testbed *testbed = create_with(LEVELS, "b1/r1/n1=2 b2/r1/n2=2");
    ASSERT_PLACES(testbed, "s0: " ONLY "2 out of 3 pod(s)", {3, 1, .required = "rack"});
    testbed_destroy(testbed);
}

TEST(a_wide_domain_promises_only_what_single_nodes_hold)
{
    struct testbed *testbed = create_with("block rack", "b1/r1/n1=3 b1/r1/n2=3");
    ASSERT_PLACES(testbed, "s0: " NONE "1 pod(s). Total nodes: 2; excluded: resource \"gpu\": 2",
                  {1, 5, .required = "rack"});
    TESTBED_NODE(testbed, "b1/r2/n3", 5, .taint = "repair");
    TESTBED_NODE(testbed, "b1/r3/n4", 16);
    ASSERT_PLACES(testbed, "b1/r3:1", {1, 5, .required = "rack"});
    testbed_destroy(testbed);
}

TEST(a_wide_domain_that_can_keep_its_promise_is_chosen_as_kueue_would)
{
    /* Both racks really hold two pods, but by the sum of its nodes the first looks roomier. */
    struct testbed *testbed = create_with("block rack", "b1/r1/n1=3 b1/r1/n2=3 b1/r2/n3=4");
    ASSERT_PLACES(testbed, "b1/r2:2", {2, 2, .required = "rack"});
    testbed_destroy(testbed);
}

static const char *
objection(struct testbed *testbed, const struct flavor *flavor, struct topology_request request,
          bool implied)
{
    struct buf reason = {0};
    bool accepted = topo_accepts(testbed->topo, flavor, &request, implied, &reason);
    assert_int_equal(accepted, !reason.length);
    const char *text = testbed_atom(testbed, buf_string(&reason));
    buf_destroy(&reason);
    return text;
}

TEST(a_flavor_serves_only_the_requests_that_it_can_meet)
{
    struct testbed *testbed = testbed_create(LEVELS);
    const struct flavor *gpu = testbed->flavor;
    struct flavor plain = {.meta.name = "plain"};
    struct topology_request silent = {0};
    struct topology_request rack = {TOPOLOGY_REQUIRED, testbed_atom(testbed, "rack")};
    struct topology_request row = {.n_layers = 1, .layers = {{testbed_atom(testbed, "row"), 2}}};
    const char *no_level = "Flavor \"gpu\" does not contain the requested level";

    assert_string_equal(objection(testbed, gpu, rack, false), "");
    assert_string_equal(objection(testbed, gpu, silent, true), "");
    assert_string_equal(objection(testbed, &plain, silent, false), "");
    assert_string_equal(objection(testbed, gpu, silent, false),
                        "Flavor \"gpu\" supports only TopologyAwareScheduling");
    assert_string_equal(objection(testbed, &plain, rack, false),
                        "Flavor \"plain\" does not support TopologyAwareScheduling");
    assert_string_equal(objection(testbed, gpu, row, false), no_level);
    assert_string_equal(
        objection(testbed, gpu, (struct topology_request){TOPOLOGY_NOT_UNCONSTRAINED}, true),
        no_level);

    topo_set_topology(testbed->topo, testbed_atom(testbed, "net"), NULL);
    assert_string_equal(objection(testbed, gpu, rack, false),
                        "Flavor \"gpu\" information missing in TAS cache");
    testbed_destroy(testbed);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(required_takes_the_tightest_domain_or_fails),
        cmocka_unit_test(preferred_widens_and_then_spreads),
        cmocka_unit_test(unconstrained_takes_one_host_or_plugs_gaps),
        cmocka_unit_test(each_slice_stays_in_one_domain),
        cmocka_unit_test(nested_slices_round_each_level_down),
        cmocka_unit_test(a_short_slice_is_placed_and_takes_the_last_ranks),
        cmocka_unit_test(slices_that_contradict_the_topology_are_refused_with_the_reason),
        cmocka_unit_test(a_group_shares_one_domain),
        cmocka_unit_test(a_leader_goes_where_its_own_selector_allows),
        cmocka_unit_test(a_leader_that_can_bind_beside_its_workers_goes_where_kueue_puts_it),
        cmocka_unit_test(pods_without_requests_take_only_a_pod_slot),
        cmocka_unit_test(a_pod_set_of_no_pods_is_left_out),
        cmocka_unit_test(pod_sets_are_placed_in_order_while_that_works),
        cmocka_unit_test(search_finds_what_the_order_of_the_pod_sets_hides),
        cmocka_unit_test(search_shares_pods_out_where_no_greedy_order_works),
        cmocka_unit_test(search_works_on_a_large_cluster),
        cmocka_unit_test(a_hopeless_search_ends),
        cmocka_unit_test(the_message_counts_each_excluded_node_once),
        cmocka_unit_test(a_flavor_without_nodes_says_so),
        cmocka_unit_test(the_flavor_tolerates_for_its_pods),
        cmocka_unit_test(racks_of_one_name_in_two_blocks_are_two_domains),
        cmocka_unit_test(a_wide_domain_promises_only_what_single_nodes_hold),
        cmocka_unit_test(a_wide_domain_that_can_keep_its_promise_is_chosen_as_kueue_would),
        cmocka_unit_test(a_flavor_serves_only_the_requests_that_it_can_meet),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
