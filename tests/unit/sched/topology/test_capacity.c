/* What counts against a node, and who is woken when that changes. */
#include "sched/topology/topo_state.h"
#include "testbed.h"
#include "unit/test.h"

#define LEVELS "block rack " HOST

/* The most pods of one GPU that fit. */
static int
count_free(struct testbed *testbed, const char *flavor, bool assume_empty)
{
    struct topo_request request = TESTBED_JOB(testbed, {1, 1, .flavor = flavor})->request;
    request.assume_empty = assume_empty;
    while (topo_place(testbed->topo, &request, NULL)) {
        request.sets[0].count++;
    }
    return request.sets[0].count - 1;
}

static const char *
list_grown(struct testbed *testbed)
{
    const char *names = "";
    for (atom_t name = topo_next_grown(testbed->topo); name;
         name = topo_next_grown(testbed->topo)) {
        names = rc_printf(testbed->kept, "%s%s%s", names, *names ? " " : "", name);
    }
    return names;
}

TEST(assume_empty_ignores_charges_but_not_other_pods)
{
    struct testbed *testbed = testbed_create(LEVELS);
    testbed_nodes(testbed, "b1/r1/n1=8");
    testbed_other_pod(testbed, "n1", 3, 1);
    testbed_admit(testbed, TESTBED_JOB(testbed, {2, 2}));
    assert_int_equal(count_free(testbed, "gpu", false), 1);
    assert_int_equal(count_free(testbed, "gpu", true), 5);
    testbed_other_pod(testbed, "n1", 3, -1);
    assert_int_equal(count_free(testbed, "gpu", false), 4);
    testbed_destroy(testbed);
}

TEST(two_flavors_never_promise_one_node_twice)
{
    struct testbed *testbed = testbed_create(LEVELS);
    testbed_flavor(testbed, "spot", "'nodeLabels': {'pool': 'main'}");
    testbed_flavor(testbed, "old", "'nodeLabels': {'pool': 'old'}");
    testbed_nodes(testbed, "b1/r1/n1=8");

    struct testbed_job *both = TESTBED_JOB(testbed, {1, 5}, {1, 5, .flavor = "spot"});
    assert_false(topo_place(testbed->topo, &both->request, NULL));

    struct testbed_job *first = TESTBED_JOB(testbed, {1, 5});
    assert_string_equal(testbed_admit(testbed, first), "n1:1");
    assert_int_equal(count_free(testbed, "spot", false), 3);

    assert_true(topo_competes(testbed->topo, first->charge,
                              &TESTBED_JOB(testbed, {1, 5, .flavor = "spot"})->request));
    assert_false(topo_competes(testbed->topo, first->charge,
                               &TESTBED_JOB(testbed, {1, 5, .flavor = "old"})->request));
    testbed_destroy(testbed);
}

TEST(usage_waits_for_its_node_and_follows_the_hostname_label)
{
    struct testbed *testbed = testbed_create(LEVELS);
    testbed_other_pod(testbed, "n1.example.com", 1, 1);
    TESTBED_NODE(testbed, "b1/r1/n1.example.com", 8, .hostname = "n1");
    assert_string_equal(testbed_admit(testbed, TESTBED_JOB(testbed, {1, 2})), "n1:1");

    testbed_remove_node(testbed, "n1.example.com");
    assert_int_equal(count_free(testbed, "gpu", false), 0);
    TESTBED_NODE(testbed, "b2/r2/n1.example.com", 8, .hostname = "n1");
    assert_int_equal(count_free(testbed, "gpu", false), 5);
    TESTBED_NODE(testbed, "b2/r2/n1.example.com", 8, .hostname = "other");
    assert_int_equal(count_free(testbed, "gpu", false), 7);
    testbed_destroy(testbed);
}

TEST(a_lifted_charge_takes_no_room_and_wakes_nobody)
{
    struct testbed *testbed = testbed_create(LEVELS);
    testbed_nodes(testbed, "b1/r1/n1=8");
    struct testbed_job *job = TESTBED_JOB(testbed, {3, 2});
    testbed_admit(testbed, job);
    list_grown(testbed);

    topo_lift(testbed->topo, job->charge);
    topo_lift(testbed->topo, job->charge);
    assert_int_equal(count_free(testbed, "gpu", false), 8);
    topo_restore(testbed->topo, job->charge);
    assert_int_equal(count_free(testbed, "gpu", false), 2);
    topo_lift(testbed->topo, job->charge);
    testbed_finish(testbed, job);
    assert_string_equal(list_grown(testbed), "");
    testbed_destroy(testbed);
}

TEST(only_the_flavors_of_a_node_grow_with_it)
{
    struct testbed *testbed = testbed_create(LEVELS);
    testbed_flavor(testbed, "old", "'nodeLabels': {'pool': 'old'}");
    assert_string_equal(list_grown(testbed), "gpu old");

    TESTBED_NODE(testbed, "b1/r1/n1", 8);
    assert_string_equal(list_grown(testbed), "gpu");
    TESTBED_NODE(testbed, "b1/r1/n1", 8);
    testbed_flavor(testbed, "old", "'nodeLabels': {'pool': 'old'}");
    assert_string_equal(list_grown(testbed), "");
    TESTBED_NODE(testbed, "b1/r1/n2", 8, .pool = "old");
    assert_string_equal(list_grown(testbed), "gpu old");

    struct testbed_job *job = TESTBED_JOB(testbed, {1, 1, .pool = "old"});
    testbed_admit(testbed, job);
    testbed_other_pod(testbed, "n1", 1, 1);
    assert_string_equal(list_grown(testbed), "");
    testbed_other_pod(testbed, "n1", 1, -1);
    assert_string_equal(list_grown(testbed), "gpu");
    testbed_finish(testbed, job);
    assert_string_equal(list_grown(testbed), "gpu old");
    testbed_destroy(testbed);
}

TEST(a_pod_that_binds_later_can_overcommit_a_node)
{
    struct testbed *testbed = testbed_create(LEVELS);
    testbed_nodes(testbed, "b1/r1/n1=8 b1/r1/n2=8");
    struct testbed_job *job = TESTBED_JOB(testbed, {1, 7});
    assert_string_equal(testbed_admit(testbed, job), "n1:1");

    testbed_other_pod(testbed, "n1", 1, 1);
    assert_false(topo_is_overcommitted(testbed->topo, testbed_atom(testbed, "n1")));
    testbed_other_pod(testbed, "n1", 1, 1);
    assert_true(topo_is_overcommitted(testbed->topo, testbed_atom(testbed, "n1")));
    assert_string_equal(testbed_replace(testbed, job, "n1"), "n2:1");
    assert_false(topo_is_overcommitted(testbed->topo, testbed_atom(testbed, "n1")));
    testbed_destroy(testbed);
}

TEST(pods_on_a_wide_domain_take_room_on_its_nodes)
{
    struct testbed *testbed = testbed_create("block rack");
    testbed_nodes(testbed, "b1/r1/n1=8 b1/r1/n2=8");
    struct testbed_job *job = TESTBED_JOB(testbed, {2, 5});
    assert_string_equal(testbed_admit(testbed, job), "b1/r1:2");

    struct testbed_job *next = TESTBED_JOB(testbed, {1, 4});
    assert_false(topo_place(testbed->topo, &next->request, NULL));
    assert_int_equal(count_free(testbed, "gpu", false), 6);
    testbed_finish(testbed, job);
    assert_int_equal(count_free(testbed, "gpu", false), 16);
    testbed_destroy(testbed);
}

TEST(pods_that_a_shrunken_wide_domain_cannot_hold_still_count)
{
    struct testbed *testbed = testbed_create("block rack");
    testbed_nodes(testbed, "b1/r1/n1=8 b1/r1/n2=8");
    testbed_admit(testbed, TESTBED_JOB(testbed, {2, 5}));
    testbed_nodes(testbed, "b1/r1/n2=4");
    assert_int_equal(count_free(testbed, "gpu", false), 2);
    testbed_destroy(testbed);
}

TEST(more_kinds_of_pod_than_are_cached_are_all_counted_right)
{
    struct testbed *testbed = testbed_create(LEVELS);
    testbed_nodes(testbed, "b1/r1/n1=100 b1/r1/n2=100");
    for (int used = 1; used <= 2; used++) {
        testbed_other_pod(testbed, "n1", 1, 1);
        for (int gpus = 1; gpus <= 100; gpus++) {
            struct topo_request request = TESTBED_JOB(testbed, {0, gpus})->request;
            request.sets[0].count = (100 - used) / gpus + 100 / gpus;
            assert_true(topo_place(testbed->topo, &request, NULL));
            request.sets[0].count++;
            assert_false(topo_place(testbed->topo, &request, NULL));
        }
    }
    testbed_destroy(testbed);
}

TEST(huge_amounts_neither_wrap_nor_stick)
{
    struct testbed *testbed = testbed_create(LEVELS);
    testbed_nodes(testbed, "b1/r1/n1=8");
    struct amount huge = {testbed_atom(testbed, "gpu"), AMOUNT_MAX};
    struct pod_usage usage = {.amounts = {&huge, 1}};
    for (int i = 0; i < 4; i++) {
        topo_count_pod(testbed->topo, testbed_atom(testbed, "n1"), &usage, i < 2 ? 1 : -1);
        assert_int_equal(count_free(testbed, "gpu", false), i < 3 ? 0 : 8);
    }
    assert_false(
        topo_place(testbed->topo, &TESTBED_JOB(testbed, {INT32_MAX, INT32_MAX})->request, NULL));
    testbed_destroy(testbed);
}

TEST(a_recount_repairs_what_is_wrong)
{
    struct testbed *testbed = testbed_create(LEVELS);
    testbed_nodes(testbed, "b1/r1/n1=8");
    testbed_admit(testbed, TESTBED_JOB(testbed, {1, 2}));

    struct topo_node *node = table_find(&testbed->topo->nodes, NULL, testbed_atom(testbed, "n1"));
    topo_node_use(node, USE_CHARGED, testbed_atom(testbed, "gpu"), 3);
    assert_int_equal(topo_recount(testbed->topo), 1);
    assert_int_equal(count_free(testbed, "gpu", false), 6);
    testbed_destroy(testbed);
}

TEST(a_tree_that_followed_nodes_as_they_moved_is_as_if_built_afresh)
{
    struct testbed *testbed = testbed_create("block rack " HOST);
    unsigned seed = 1;
    for (int step = 0; step < 2000; step++) {
        const char *name = rc_printf(testbed->kept, "n%d", rand_r(&seed) % (2 + step / 100));
        int rack = rand_r(&seed) % 6;
        if (rack < 4) {
            const char *path = rc_printf(testbed->kept, "b%d/r%d/%s", rack % 2, rack, name);
            testbed_set_node(testbed, &(struct testbed_node){path, .gpus = 1});
        } else {
            testbed_remove_node(testbed, name);
        }
        if (rand_r(&seed) % 4) {
            continue;
        }
        const struct domain_tree *tree = topo_tree(testbed->topo, testbed->flavor->meta.name);
        struct domain_tree *fresh = domain_tree_create(tree->flavor);
        fresh->topology = rc_ref(tree->topology);
        domain_tree_build(fresh, &testbed->topo->nodes);
        assert_int_equal(tree->domains.n, fresh->domains.n);
        assert_int_equal(tree->slots.n, fresh->slots.n);
        for (size_t slot = 0; slot < tree->slots.n; slot++) {
            assert_ptr_equal(tree->slots.items[slot], fresh->slots.items[slot]);
        }
        domain_tree_destroy(fresh);
    }
    testbed_destroy(testbed);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(assume_empty_ignores_charges_but_not_other_pods),
        cmocka_unit_test(two_flavors_never_promise_one_node_twice),
        cmocka_unit_test(usage_waits_for_its_node_and_follows_the_hostname_label),
        cmocka_unit_test(a_lifted_charge_takes_no_room_and_wakes_nobody),
        cmocka_unit_test(only_the_flavors_of_a_node_grow_with_it),
        cmocka_unit_test(a_pod_that_binds_later_can_overcommit_a_node),
        cmocka_unit_test(pods_on_a_wide_domain_take_room_on_its_nodes),
        cmocka_unit_test(pods_that_a_shrunken_wide_domain_cannot_hold_still_count),
        cmocka_unit_test(more_kinds_of_pod_than_are_cached_are_all_counted_right),
        cmocka_unit_test(huge_amounts_neither_wrap_nor_stick),
        cmocka_unit_test(a_tree_that_followed_nodes_as_they_moved_is_as_if_built_afresh),
        cmocka_unit_test(a_recount_repairs_what_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
