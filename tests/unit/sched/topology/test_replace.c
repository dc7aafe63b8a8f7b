/* Moving the pods of failed nodes. */
#include "farm.h"
#include "unit/test.h"

static struct farm *
create_with(const char *nodes)
{
    struct farm *farm = farm_create("block rack " HOST);
    farm_nodes(farm, nodes);
    return farm;
}

TEST(the_nearest_spare_takes_the_lost_ranks)
{
    struct farm *farm = create_with("b1/r1/n1=8 b1/r1/n2=8");
    struct farm_job *job = FARM_JOB(farm, {2, 8, .preferred = "rack"});
    assert_string_equal(farm_admit(farm, job), "n1:1 n2:1");

    /* The farthest is the tightest, and sorts first. */
    farm_nodes(farm, "b1/r1/n9=32 b1/r2/n8=16 b0/r0/n0=8");
    assert_string_equal(farm_replace(farm, job, "n1"), "n9:1 n2:1");
    assert_string_equal(farm_replace(farm, job, "n1 n9"), "n8:1 n2:1");
    assert_string_equal(farm_replace(farm, job, "n1 n9 n8"), "n0:1 n2:1");
    assert_string_equal(farm_replace(farm, job, "n1 n9 n8 n0"), "no room");
    farm_destroy(farm);
}

TEST(a_deleted_node_is_replaced_near_its_neighbours_in_rank)
{
    struct farm *farm = create_with("b1/r1/n1=8 b1/r1/n2=8");
    struct farm_job *job = FARM_JOB(farm, {2, 8});
    farm_admit(farm, job);
    farm_nodes(farm, "b1/r1/n9=32 b0/r0/n0=8");
    farm_remove_node(farm, "n1");
    assert_string_equal(farm_replace(farm, job, "n1"), "n9:1 n2:1");
    farm_destroy(farm);
}

TEST(a_required_domain_is_never_left)
{
    struct farm *farm = create_with("b1/r1/n1=8 b1/r1/n2=8 b1/r2/n3=8");
    struct farm_job *job = FARM_JOB(farm, {2, 8, .required = "rack"});
    farm_admit(farm, job);
    farm_remove_node(farm, "n2");
    assert_string_equal(farm_replace(farm, job, "n2"), "no room");
    farm_destroy(farm);
}

TEST(a_pod_set_with_no_survivor_may_move_as_a_whole)
{
    struct farm *farm = create_with("b1/r1/n1=8 b1/r1/n2=8");
    struct farm_job *job = FARM_JOB(farm, {2, 8, .required = "rack"});
    farm_admit(farm, job);
    farm_nodes(farm, "b1/r1/n3=8 b2/r2/n4=8 b2/r2/n5=8");
    assert_string_equal(farm_replace(farm, job, "n1 n2"), "n4:1 n5:1");
    farm_destroy(farm);
}

TEST(several_nodes_are_replaced_at_once_though_another_is_cordoned)
{
    struct farm *farm = create_with("b1/r1/n1=8 b1/r1/n2=8 b1/r1/n3=8");
    struct farm_job *job = FARM_JOB(farm, {3, 8, .required = "rack"});
    farm_admit(farm, job);
    farm_nodes(farm, "b1/r1/n4=8 b1/r1/n5=8");
    FARM_NODE(farm, "b1/r1/n2", 8, .cordoned = true);
    FARM_NODE(farm, "b1/r1/n3", 8, .not_ready = true);
    farm_remove_node(farm, "n1");
    assert_string_equal(farm_replace(farm, job, "n1 n3"), "n4:1 n2:1 n5:1");
    farm_destroy(farm);
}

TEST(a_broken_slice_is_mended_in_its_own_domain)
{
    struct farm *farm = create_with("b1/r1/n1=8 b1/r1/n2=8 b1/r2/n3=8 b1/r2/n4=8");
    struct farm_job *job = FARM_JOB(farm, {4, 8, .required = "block", .layers = {{"rack", 2}}});
    farm_admit(farm, job);
    farm_remove_node(farm, "n3");
    farm_nodes(farm, "b1/r1/n5=8");
    assert_string_equal(farm_replace(farm, job, "n3"), "no room");
    farm_nodes(farm, "b1/r2/n6=8");
    assert_string_equal(farm_replace(farm, job, "n3"), "n1:1 n2:1 n6:1 n4:1");
    farm_destroy(farm);
}

TEST(a_whole_slice_yields_to_a_broken_one)
{
    struct farm *farm = create_with("b1/r1/n1=2 b1/r1/n2=1 b1/r1/n3=1");
    struct farm_job *job = FARM_JOB(farm, {4, 1, .layers = {{"rack", 2}}});
    assert_string_equal(farm_admit(farm, job), "n1:2 n2:1 n3:1");
    farm_nodes(farm, "b1/r1/n4=2 b1/r2/n5=2");
    assert_string_equal(farm_replace(farm, job, "n1 n2"), "n5:2 n4:1 n3:1");
    farm_destroy(farm);
}

TEST(pods_join_their_fellows_only_if_nothing_else_is_as_near)
{
    struct farm *farm = create_with("b1/r1/n1=1 b1/r1/n2=1 b1/r1/n3=1");
    struct farm_job *job = FARM_JOB(farm, {3, 1, .required = "rack"});
    farm_admit(farm, job);
    farm_nodes(farm, "b1/r1/n3=2 b1/r1/n4=8");
    assert_string_equal(farm_replace(farm, job, "n1"), "n4:1 n2:1 n3:1");
    assert_string_equal(farm_replace(farm, job, "n1 n4"), "n2:1 n3:2");
    farm_destroy(farm);
}

TEST(a_leader_stays_with_its_workers)
{
    struct farm *farm = create_with("b1/r1/n1=8");
    FARM_NODE(farm, "b1/r1/c1", .pool = "cpu");
    struct farm_job *job = FARM_JOB(farm, {1, .required = "rack", .group = "g", .pool = "cpu"},
                                    {2, 4, .required = "rack", .group = "g"});
    assert_string_equal(farm_admit(farm, job), "c1:1 | n1:2");

    farm_remove_node(farm, "c1");
    FARM_NODE(farm, "b1/r2/c2", 8, .pool = "cpu");
    assert_string_equal(farm_replace(farm, job, "c1"), "no room");
    FARM_NODE(farm, "b1/r1/c3", .pool = "cpu");
    assert_string_equal(farm_replace(farm, job, "c1"), "c3:1 | n1:2");
    assert_string_equal(farm_replace(farm, job, "c3 n1"), "c2:1 | c2:2");
    farm_destroy(farm);
}

TEST(two_pod_sets_do_not_get_the_same_spare)
{
    struct farm *farm = create_with("b1/r1/n1=8");
    struct farm_job *job = FARM_JOB(farm, {1, 4}, {1, 4});
    farm_admit(farm, job);
    farm_nodes(farm, "b1/r1/n2=4");
    assert_string_equal(farm_replace(farm, job, "n1"), "no room");
    farm_nodes(farm, "b1/r1/n3=4");
    assert_string_equal(farm_replace(farm, job, "n1"), "n2:1 | n3:1");
    farm_destroy(farm);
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
