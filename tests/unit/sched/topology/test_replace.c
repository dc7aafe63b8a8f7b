/* Moving the pods of failed nodes. */
#include "testbed.h"
#include "unit/test.h"

static struct testbed *
create_with(const char *nodes)
{
    struct testbed *testbed = testbed_create("block rack " HOST);
    testbed_nodes(testbed, nodes);
    return testbed;
}

TEST(the_nearest_spare_takes_the_lost_ranks)
{
    struct testbed *testbed = create_with("b1/r1/n1=8 b1/r1/n2=8");
    struct testbed_job *job = TESTBED_JOB(testbed, {2, 8, .preferred = "rack"});
    assert_string_equal(testbed_admit(testbed, job), "n1:1 n2:1");

    /* The farthest is the tightest, and sorts first. */
    testbed_nodes(testbed, "b1/r1/n9=32 b1/r2/n8=16 b0/r0/n0=8");
    assert_string_equal(testbed_replace(testbed, job, "n1"), "n9:1 n2:1");
    assert_string_equal(testbed_replace(testbed, job, "n1 n9"), "n8:1 n2:1");
    assert_string_equal(testbed_replace(testbed, job, "n1 n9 n8"), "n0:1 n2:1");
    assert_string_equal(testbed_replace(testbed, job, "n1 n9 n8 n0"), "no room");
    testbed_destroy(testbed);
}

TEST(a_deleted_node_is_replaced_near_its_neighbours_in_rank)
{
    struct testbed *testbed = create_with("b1/r1/n1=8 b1/r1/n2=8");
    struct testbed_job *job = TESTBED_JOB(testbed, {2, 8});
    testbed_admit(testbed, job);
    testbed_nodes(testbed, "b1/r1/n9=32 b0/r0/n0=8");
    testbed_remove_node(testbed, "n1");
    assert_string_equal(testbed_replace(testbed, job, "n1"), "n9:1 n2:1");
    testbed_destroy(testbed);
}

TEST(a_required_domain_is_never_left)
{
    struct testbed *testbed = create_with("b1/r1/n1=8 b1/r1/n2=8 b1/r2/n3=8");
    struct testbed_job *job = TESTBED_JOB(testbed, {2, 8, .required = "rack"});
    testbed_admit(testbed, job);
    testbed_remove_node(testbed, "n2");
    assert_string_equal(testbed_replace(testbed, job, "n2"), "no room");
    testbed_destroy(testbed);
}

TEST(a_pod_set_with_no_survivor_may_move_as_a_whole)
{
    struct testbed *testbed = create_with("b1/r1/n1=8 b1/r1/n2=8");
    struct testbed_job *job = TESTBED_JOB(testbed, {2, 8, .required = "rack"});
    testbed_admit(testbed, job);
    testbed_nodes(testbed, "b1/r1/n3=8 b2/r2/n4=8 b2/r2/n5=8");
    assert_string_equal(testbed_replace(testbed, job, "n1 n2"), "n4:1 n5:1");
    testbed_destroy(testbed);
}

TEST(several_nodes_are_replaced_at_once_though_another_is_cordoned)
{
    struct testbed *testbed = create_with("b1/r1/n1=8 b1/r1/n2=8 b1/r1/n3=8");
    struct testbed_job *job = TESTBED_JOB(testbed, {3, 8, .required = "rack"});
    testbed_admit(testbed, job);
    testbed_nodes(testbed, "b1/r1/n4=8 b1/r1/n5=8");
    TESTBED_NODE(testbed, "b1/r1/n2", 8, .cordoned = true);
    TESTBED_NODE(testbed, "b1/r1/n3", 8, .not_ready = true);
    testbed_remove_node(testbed, "n1");
    assert_string_equal(testbed_replace(testbed, job, "n1 n3"), "n4:1 n2:1 n5:1");
    testbed_destroy(testbed);
}

TEST(a_broken_slice_is_mended_in_its_own_domain)
{
    struct testbed *testbed = create_with("b1/r1/n1=8 b1/r1/n2=8 b1/r2/n3=8 b1/r2/n4=8");
    struct testbed_job *job =
        TESTBED_JOB(testbed, {4, 8, .required = "block", .layers = {{"rack", 2}}});
    testbed_admit(testbed, job);
    testbed_remove_node(testbed, "n3");
    testbed_nodes(testbed, "b1/r1/n5=8");
    assert_string_equal(testbed_replace(testbed, job, "n3"), "no room");
    testbed_nodes(testbed, "b1/r2/n6=8");
    assert_string_equal(testbed_replace(testbed, job, "n3"), "n1:1 n2:1 n6:1 n4:1");
    testbed_destroy(testbed);
}

TEST(a_whole_slice_yields_to_a_broken_one)
{
    struct testbed *testbed = create_with("b1/r1/n1=2 b1/r1/n2=1 b1/r1/n3=1");
    struct testbed_job *job = TESTBED_JOB(testbed, {4, 1, .layers = {{"rack", 2}}});
    assert_string_equal(testbed_admit(testbed, job), "n1:2 n2:1 n3:1");
    testbed_nodes(testbed, "b1/r1/n4=2 b1/r2/n5=2");
    assert_string_equal(testbed_replace(testbed, job, "n1 n2"), "n5:2 n4:1 n3:1");
    testbed_destroy(testbed);
}

TEST(pods_join_their_fellows_only_if_nothing_else_is_as_near)
{
    struct testbed *testbed = create_with("b1/r1/n1=1 b1/r1/n2=1 b1/r1/n3=1");
    struct testbed_job *job = TESTBED_JOB(testbed, {3, 1, .required = "rack"});
    testbed_admit(testbed, job);
    testbed_nodes(testbed, "b1/r1/n3=2 b1/r1/n4=8");
    assert_string_equal(testbed_replace(testbed, job, "n1"), "n4:1 n2:1 n3:1");
    assert_string_equal(testbed_replace(testbed, job, "n1 n4"), "n2:1 n3:2");
    testbed_destroy(testbed);
}

TEST(a_leader_stays_with_its_workers)
{
    struct testbed *testbed = create_with("b1/r1/n1=8");
    TESTBED_NODE(testbed, "b1/r1/c1", .pool = "cpu");
    struct testbed_job *job =
        TESTBED_JOB(testbed, {1, .required = "rack", .group = "g", .pool = "cpu"},
                    {2, 4, .required = "rack", .group = "g"});
    assert_string_equal(testbed_admit(testbed, job), "c1:1 | n1:2");

    testbed_remove_node(testbed, "c1");
    TESTBED_NODE(testbed, "b1/r2/c2", 8, .pool = "cpu");
    assert_string_equal(testbed_replace(testbed, job, "c1"), "no room");
    TESTBED_NODE(testbed, "b1/r1/c3", .pool = "cpu");
    assert_string_equal(testbed_replace(testbed, job, "c1"), "c3:1 | n1:2");
    assert_string_equal(testbed_replace(testbed, job, "c3 n1"), "c2:1 | c2:2");
    testbed_destroy(testbed);
}

TEST(two_pod_sets_do_not_get_the_same_spare)
{
    struct testbed *testbed = create_with("b1/r1/n1=8");
    struct testbed_job *job = TESTBED_JOB(testbed, {1, 4}, {1, 4});
    testbed_admit(testbed, job);
    testbed_nodes(testbed, "b1/r1/n2=4");
    assert_string_equal(testbed_replace(testbed, job, "n1"), "no room");
    testbed_nodes(testbed, "b1/r1/n3=4");
    assert_string_equal(testbed_replace(testbed, job, "n1"), "n2:1 | n3:1");
    testbed_destroy(testbed);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_nearest_spare_takes_the_lost_ranks),
        cmocka_unit_test(a_deleted_node_is_replaced_near_its_neighbours_in_rank),
        cmocka_unit_test(a_required_domain_is_never_left),
        cmocka_unit_test(a_pod_set_with_no_survivor_may_move_as_a_whole),
        cmocka_unit_test(several_nodes_are_replaced_at_once_though_another_is_cordoned),
        cmocka_unit_test(a_broken_slice_is_mended_in_its_own_domain),
        cmocka_unit_test(a_whole_slice_yields_to_a_broken_one),
        cmocka_unit_test(pods_join_their_fellows_only_if_nothing_else_is_as_near),
        cmocka_unit_test(a_leader_stays_with_its_workers),
        cmocka_unit_test(two_pod_sets_do_not_get_the_same_spare),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
