/* Where pods go, and what is said when they do not fit. */
#include "farm.h"
#include "unit/test.h"

#define LEVELS "block rack " HOST
#define ONLY "topology \"net\" allows to fit only "
#define NONE "topology \"net\" doesn't allow to fit any of "

#define ASSERT_PLACES(farm, expected, ...)                                                         \
    assert_string_equal(farm_place(farm, FARM_JOB(farm, __VA_ARGS__)), expected)

static struct farm *
create_with(const char *levels, const char *nodes)
{
    struct farm *farm = farm_create(levels);
    farm_nodes(farm, nodes);
    return farm;
}

static struct farm *
create_usual(void)
{
    return create_with(LEVELS, "b2/r3/n6=4 b2/r3/n5=4 b1/r1/n1=4 b1/r1/n2=2 b1/r2/n3=3 b1/r2/n4=1");
}

TEST(required_takes_the_tightest_domain_or_fails)
{
    struct farm *farm = create_usual();
    ASSERT_PLACES(farm, "n3:3 n4:1", {4, 1, .required = "rack"});
    ASSERT_PLACES(farm, "s0: " ONLY "8 out of 9 pod(s)", {9, 1, .required = "rack"});
    farm_destroy(farm);
}

TEST(preferred_widens_and_then_spreads)
{
    struct farm *farm = create_usual();
    ASSERT_PLACES(farm, "n1:4 n2:2 n3:3", {9, 1, .preferred = "rack"});
    ASSERT_PLACES(farm, "n3:3 n5:4 n6:4", {11, 1, .preferred = "rack"});
    ASSERT_PLACES(farm, "s0: " ONLY "18 out of 19 pod(s)", {19, 1, .preferred = "rack"});
    farm_destroy(farm);
}

TEST(unconstrained_takes_one_host_or_plugs_gaps)
{
    struct farm *farm = create_usual();
    ASSERT_PLACES(farm, "n3:3", {3, 1});
    ASSERT_PLACES(farm, "n2:2 n3:2 n4:1", {5, 1});
    farm_destroy(farm);
}

TEST(each_slice_stays_in_one_domain)
{
    struct farm *farm = create_usual();
    ASSERT_PLACES(farm, "n5:4 n6:2", {6, 1, .required = "block", .layers = {{HOST, 2}}});
    ASSERT_PLACES(farm, "n5:4 n6:1", {5, 1, .required = "block", .layers = {{"rack", 5}}});
    ASSERT_PLACES(farm, "s0: " ONLY "4 out of 5 slice(s)", {15, 1, .layers = {{HOST, 3}}});
    ASSERT_PLACES(farm, "s0: " NONE "1 slice(s)", {5, 1, .layers = {{HOST, 5}}});
    farm_destroy(farm);
}

TEST(nested_slices_round_each_level_down)
{
    struct farm *farm = create_usual();
    ASSERT_PLACES(farm, "n1:2 n2:2", {4, 1, .layers = {{"rack", 4}, {HOST, 2}}});
    ASSERT_PLACES(farm,
                  "s0: topology \"net\" doesn't allow to fit; 2/3 slice(s) fit on level rack; "
                  "4/6 slice(s) fit on level " HOST,
                  {12, 1, .required = "block", .layers = {{"rack", 4}, {HOST, 2}}});
    farm_destroy(farm);
}

TEST(a_short_slice_is_placed_and_takes_the_last_ranks)
{
    struct farm *farm = create_with(LEVELS, "b1/r1/n1=1 b1/r1/n2=2 b1/r1/n3=2");
    ASSERT_PLACES(farm, "n2:2 n3:2 n1:1", {5, 1, .required = "rack", .layers = {{HOST, 2}}});
    ASSERT_PLACES(farm, "n1:1", {1, 1, .layers = {{HOST, 2}}});
    farm_remove_node(farm, "n1");
    ASSERT_PLACES(farm, "s0: " ONLY "2 out of 3 slice(s)", {5, 1, .layers = {{HOST, 2}}});
    farm_destroy(farm);
}

TEST(slices_that_contradict_the_topology_are_refused_with_the_reason)
{
    struct farm *farm = create_usual();
    ASSERT_PLACES(farm, "s0: podset slice topology block is above the podset topology rack",
                  {2, 1, .required = "rack", .layers = {{"block", 2}}});
    ASSERT_PLACES(farm,
                  "s0: additional slice layer topology block must be at a lower level than rack",
                  {2, 1, .layers = {{"rack", 2}, {"block", 1}}});
    ASSERT_PLACES(farm, "s0: additional slice layer size 3 must evenly divide parent layer size 4",
                  {4, 1, .layers = {{"rack", 4}, {HOST, 3}}});
    ASSERT_PLACES(farm, "s0: slice topology requested, but slice size not provided",
                  {4, 1, .layers = {{"rack", 0}}});
    ASSERT_PLACES(farm, "s1: slice size 2 must evenly divide the count 3 of a grouped pod set",
                  {1, 1, .required = "rack", .group = "g"},
                  {3, 1, .required = "rack", .group = "g", .layers = {{HOST, 2}}});
    farm_destroy(farm);
}

TEST(a_group_shares_one_domain)
{
    struct farm *farm = create_usual();
    ASSERT_PLACES(farm, "n1:1 | n1:3 n2:1", {1, 1, .required = "rack", .group = "g"},
                  {4, 1, .required = "rack", .group = "g"});
    ASSERT_PLACES(farm, "s1: " ONLY "7 out of 8 pod(s)", {1, 1, .required = "rack", .group = "g"},
                  {8, 1, .required = "rack", .group = "g"});
    farm_destroy(farm);
}

TEST(a_leader_goes_where_its_own_selector_allows)
{
    struct farm *farm = farm_create(LEVELS);
    FARM_NODE(farm, "b1/r1/g1", .gpus = 4, .cpus = 8, .pool = "gpu");
    FARM_NODE(farm, "b1/r2/g2", .gpus = 8, .cpus = 8, .pool = "gpu");
    FARM_NODE(farm, "b1/r2/c1", .cpus = 8, .pool = "cpu");
    struct farm_set workers = {4, 1, .required = "rack", .group = "g", .pool = "gpu"};
    struct farm_set leader = {1, .cpus = 1, .required = "rack", .group = "g", .pool = "cpu"};
    ASSERT_PLACES(farm, "c1:1 | g2:4", leader, workers);

    leader.pool = "tpu";
    ASSERT_PLACES(farm, "s0: " NONE "1 pod(s). Total nodes: 3; excluded: nodeSelector: 3", leader,
                  workers);
    farm_destroy(farm);
}

TEST(a_leader_that_can_bind_beside_its_workers_goes_where_kueue_puts_it)
{
    /* Were the leader to go to c1, rack r1 would be the tighter. */
    struct farm *farm = farm_create(LEVELS);
    FARM_NODE(farm, "b1/r1/g1", .gpus = 4, .pool = "gpu");
    FARM_NODE(farm, "b1/r1/c1", .cpus = 8, .pool = "cpu");
    FARM_NODE(farm, "b1/r2/g2", .gpus = 8, .cpus = 8, .pool = "gpu");
    ASSERT_PLACES(farm, "g2:1 | g2:4", {1, .cpus = 1, .required = "rack", .group = "g"},
                  {4, 1, .required = "rack", .group = "g", .pool = "gpu"});
    farm_destroy(farm);
}

TEST(pods_without_requests_take_only_a_pod_slot)
{
    struct farm *farm = farm_create(LEVELS);
    FARM_NODE(farm, "b1/r1/n1", .pods = 3);
    assert_string_equal(farm_admit(farm, FARM_JOB(farm, {2, .required = HOST})), "n1:2");
    assert_string_equal(farm_admit(farm, FARM_JOB(farm, {1, .required = HOST})), "n1:1");
    ASSERT_PLACES(farm, "s0: " NONE "1 pod(s). Total nodes: 1; excluded: resource \"pods\": 1",
                  {1});
    farm_destroy(farm);
}

TEST(a_pod_set_of_no_pods_is_left_out)
{
    struct farm *farm = create_usual();
    ASSERT_PLACES(farm, "n3:3 |", {3, 1}, {0, 100});
    farm_destroy(farm);
}

TEST(pod_sets_are_placed_in_order_while_that_works)
{
    struct farm *farm = create_with(LEVELS, "b1/r1/n1=4 b1/r2/n2=3");
    ASSERT_PLACES(farm, "n2:2 | n1:2", {2, 1, .required = "rack"}, {2, 1, .required = "rack"});
    ASSERT_PLACES(farm, "s2: " ONLY "2 out of 4 pod(s)", {2, 1, .required = "rack"},
                  {2, 1, .required = "rack"}, {4, 1, .required = "rack"});
    farm_destroy(farm);
}

TEST(search_finds_what_the_order_of_the_pod_sets_hides)
{
    struct farm *farm = create_with(LEVELS, "b1/r1/n1=4 b1/r2/n2=3");
    ASSERT_PLACES(farm, "n1:2 | n1:2 | n2:3", {2, 1, .required = "rack"},
                  {2, 1, .required = "rack"}, {3, 1, .required = "rack"});
    farm_destroy(farm);
}

TEST(search_shares_pods_out_where_no_greedy_order_works)
{
    struct farm *farm = create_with(LEVELS, "b1/r1/n1=7 b1/r1/n2=7");
    ASSERT_PLACES(farm, "n1:1 n2:1 | n1:2 n2:2", {2, 3}, {4, 2});
    farm_destroy(farm);
}

TEST(search_works_on_a_large_cluster)
{
    struct farm *farm = farm_create(LEVELS);
    for (int i = 0; i < 2000; i++) {
        int rack = i / 10;
        FARM_NODE(farm, rc_printf(farm->kept, "b1/r%03d/n%04d", rack, i),
                  .gpus = rack == 77    ? 4
                          : rack == 150 ? 3
                                        : 1);
    }
    struct farm_job *job = FARM_JOB(farm, {20, 1, .required = "rack"}, {20, 1, .required = "rack"},
                                    {30, 1, .required = "rack"});
    assert_true(topo_place(farm->topo, &job->request, NULL));
    farm_destroy(farm);
}

TEST(a_hopeless_search_ends)
{
    /* 18 pod sets that each need more than half a rack, and 17 racks. */
    struct farm *farm = farm_create(LEVELS);
    for (int i = 0; i < 17 * 4; i++) {
        FARM_NODE(farm, rc_printf(farm->kept, "b1/r%02d/n%02d", i / 4, i), .gpus = 8);
    }
    struct farm_set sets[MAX_POD_SETS];
    for (size_t i = 0; i < MAX_POD_SETS; i++) {
        sets[i] = (struct farm_set){17, 1, .required = "rack"};
    }
    assert_false(topo_place(farm->topo, &farm_job(farm, sets, MAX_POD_SETS)->request, NULL));
    farm_destroy(farm);
}

TEST(the_message_counts_each_excluded_node_once)
{
    struct farm *farm = create_with(LEVELS, "b1/r1/n1=2 b1/r1/n2=1");
    FARM_NODE(farm, "b1/r1/n3", 8, .cordoned = true, .taint = "repair");
    FARM_NODE(farm, "b1/r1/n4", 8, .not_ready = true);
    FARM_NODE(farm, "b1/r1/n5", 8, .taint = "repair", .pool = "old");
    FARM_NODE(farm, "b1/r1/n6", 8, .pool = "old");
    ASSERT_PLACES(farm,
                  "s0: " ONLY
                  "1 out of 2 pod(s). Total nodes: 6; excluded: affinity: 1, cordoned: 1, "
                  "notReady: 1, resource \"gpu\": 1, taint \"repair:NoSchedule\": 1",
                  {2, 2, .avoids = "old"});
    ASSERT_PLACES(farm,
                  "s0: " NONE "1 pod(s). Total nodes: 6; excluded: cordoned: 1, nodeSelector: 2, "
                  "notReady: 1, resource \"cpu\": 2",
                  {1, 9, 1, .pool = "old", .tolerates = "repair"});
    farm_destroy(farm);
}

TEST(a_flavor_without_nodes_says_so)
{
    struct farm *farm = farm_create(LEVELS);
    ASSERT_PLACES(farm, "s0: no topology domains at level: rack", {1, 1, .required = "rack"});
    ASSERT_PLACES(farm, "s0: Flavor \"x\" information missing in TAS cache", {1, 1, .flavor = "x"});
    farm_destroy(farm);
}

TEST(the_flavor_tolerates_for_its_pods)
{
    struct farm *farm = farm_create(LEVELS);
    FARM_NODE(farm, "b1/r1/n1", 8, .taint = "spot");
    assert_false(topo_place(farm->topo, &FARM_JOB(farm, {1, 1})->request, NULL));
    farm_flavor(
        farm, "gpu",
        "'nodeLabels': {'site': 'here'}, 'tolerations': [{'key': 'spot', 'operator': 'Exists'}]");
    ASSERT_PLACES(farm, "n1:1", {1, 1});
    farm_destroy(farm);
}

TEST(racks_of_one_name_in_two_blocks_are_two_domains)
{
    struct farm *farm = create_with(LEVELS, "b1/r1/n1=2 b2/r1/n2=2");
    ASSERT_PLACES(farm, "s0: " ONLY "2 out of 3 pod(s)", {3, 1, .required = "rack"});
    farm_destroy(farm);
}

TEST(a_pool_promises_only_what_single_nodes_hold)
{
    struct farm *farm = create_with("block rack", "b1/r1/n1=3 b1/r1/n2=3");
    ASSERT_PLACES(farm, "s0: " NONE "1 pod(s). Total nodes: 2; excluded: resource \"gpu\": 2",
                  {1, 5, .required = "rack"});
    FARM_NODE(farm, "b1/r2/n3", 5, .taint = "repair");
    FARM_NODE(farm, "b1/r3/n4", 16);
    ASSERT_PLACES(farm, "b1/r3:1", {1, 5, .required = "rack"});
    farm_destroy(farm);
}

TEST(a_pool_that_can_keep_its_promise_is_chosen_as_kueue_would)
{
    /* Both really hold two pods, but summed up the first looks roomier. */
    struct farm *farm = create_with("block rack", "b1/r1/n1=3 b1/r1/n2=3 b1/r2/n3=4");
    ASSERT_PLACES(farm, "b1/r2:2", {2, 2, .required = "rack"});
    farm_destroy(farm);
}

static const char *
objection(struct farm *farm, const struct flavor *flavor, struct topology_request request,
          bool implied)
{
    struct buf reason = {0};
    bool accepted = topo_accepts(farm->topo, flavor, &request, implied, &reason);
    assert_int_equal(accepted, !reason.length);
    const char *text = farm_atom(farm, buf_string(&reason));
    buf_destroy(&reason);
    return text;
}

TEST(a_flavor_serves_only_the_requests_that_it_can_meet)
{
    struct farm *farm = farm_create(LEVELS);
    const struct flavor *gpu = farm->flavor;
    struct flavor plain = {.meta.name = "plain"};
    struct topology_request silent = {0};
    struct topology_request rack = {TOPOLOGY_REQUIRED, farm_atom(farm, "rack")};
    struct topology_request row = {.n_layers = 1, .layers = {{farm_atom(farm, "row"), 2}}};
    const char *no_level = "Flavor \"gpu\" does not contain the requested level";

    assert_string_equal(objection(farm, gpu, rack, false), "");
    assert_string_equal(objection(farm, gpu, silent, true), "");
    assert_string_equal(objection(farm, &plain, silent, false), "");
    assert_string_equal(objection(farm, gpu, silent, false),
                        "Flavor \"gpu\" supports only TopologyAwareScheduling");
    assert_string_equal(objection(farm, &plain, rack, false),
                        "Flavor \"plain\" does not support TopologyAwareScheduling");
    assert_string_equal(objection(farm, gpu, row, false), no_level);
    assert_string_equal(
        objection(farm, gpu, (struct topology_request){TOPOLOGY_NOT_UNCONSTRAINED}, true),
        no_level);

    topo_set_topology(farm->topo, farm_atom(farm, "net"), NULL);
    assert_string_equal(objection(farm, gpu, rack, false),
                        "Flavor \"gpu\" information missing in TAS cache");
    farm_destroy(farm);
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
        cmocka_unit_test(a_pool_promises_only_what_single_nodes_hold),
        cmocka_unit_test(a_pool_that_can_keep_its_promise_is_chosen_as_kueue_would),
        cmocka_unit_test(a_flavor_serves_only_the_requests_that_it_can_meet),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
