/* What counts against a node, and who is woken when that changes. */
#include "farm.h"
#include "sched/topology/state.h"
#include "unit/test.h"

#define LEVELS "block rack " HOST

/* The most pods of one GPU that fit. */
static int
count_free(struct farm *farm, const char *flavor, bool assume_empty)
{
    struct topo_request request = FARM_JOB(farm, {1, 1, .flavor = flavor})->request;
    request.assume_empty = assume_empty;
    while (topo_place(farm->topo, &request, NULL)) {
        request.sets[0].count++;
    }
    return request.sets[0].count - 1;
}

static const char *
list_grown(struct farm *farm)
{
    const char *names = "";
    for (atom_t name = topo_next_grown(farm->topo); name; name = topo_next_grown(farm->topo)) {
        names = rc_printf(farm->kept, "%s%s%s", names, *names ? " " : "", name);
    }
    return names;
}

TEST(an_emptied_topology_is_without_bookings_but_not_without_other_pods)
{
    struct farm *farm = farm_create(LEVELS);
    farm_nodes(farm, "b1/r1/n1=8");
    farm_other_pod(farm, "n1", 3, 1);
    farm_admit(farm, FARM_JOB(farm, {2, 2}));
    assert_int_equal(count_free(farm, "gpu", false), 1);
    assert_int_equal(count_free(farm, "gpu", true), 5);
    farm_other_pod(farm, "n1", 3, -1);
    assert_int_equal(count_free(farm, "gpu", false), 4);
    farm_destroy(farm);
}

TEST(two_flavors_never_book_one_node_twice)
{
    struct farm *farm = farm_create(LEVELS);
    farm_flavor(farm, "spot", "'nodeLabels': {'pool': 'main'}");
    farm_flavor(farm, "old", "'nodeLabels': {'pool': 'old'}");
    farm_nodes(farm, "b1/r1/n1=8");

    struct farm_job *both = FARM_JOB(farm, {1, 5}, {1, 5, .flavor = "spot"});
    assert_false(topo_place(farm->topo, &both->request, NULL));

    struct farm_job *first = FARM_JOB(farm, {1, 5});
    assert_string_equal(farm_admit(farm, first), "n1:1");
    assert_int_equal(count_free(farm, "spot", false), 3);

    assert_true(topo_competes(farm->topo, first->charge,
                              &FARM_JOB(farm, {1, 5, .flavor = "spot"})->request));
    assert_false(topo_competes(farm->topo, first->charge,
                               &FARM_JOB(farm, {1, 5, .flavor = "old"})->request));
    farm_destroy(farm);
}

TEST(usage_waits_for_its_node_and_follows_the_hostname_label)
{
    struct farm *farm = farm_create(LEVELS);
    farm_other_pod(farm, "n1.example.com", 1, 1);
    FARM_NODE(farm, "b1/r1/n1.example.com", 8, .hostname = "n1");
    assert_string_equal(farm_admit(farm, FARM_JOB(farm, {1, 2})), "n1:1");

    farm_remove_node(farm, "n1.example.com");
    assert_int_equal(count_free(farm, "gpu", false), 0);
    FARM_NODE(farm, "b2/r2/n1.example.com", 8, .hostname = "n1");
    assert_int_equal(count_free(farm, "gpu", false), 5);
    FARM_NODE(farm, "b2/r2/n1.example.com", 8, .hostname = "other");
    assert_int_equal(count_free(farm, "gpu", false), 7);
    farm_destroy(farm);
}

TEST(a_lifted_booking_takes_no_room_and_wakes_nobody)
{
    struct farm *farm = farm_create(LEVELS);
    farm_nodes(farm, "b1/r1/n1=8");
    struct farm_job *job = FARM_JOB(farm, {3, 2});
    farm_admit(farm, job);
    list_grown(farm);

    topo_lift(farm->topo, job->charge);
    topo_lift(farm->topo, job->charge);
    assert_int_equal(count_free(farm, "gpu", false), 8);
    topo_restore(farm->topo, job->charge);
    assert_int_equal(count_free(farm, "gpu", false), 2);
    topo_lift(farm->topo, job->charge);
    farm_finish(farm, job);
    assert_string_equal(list_grown(farm), "");
    farm_destroy(farm);
}

TEST(only_the_flavors_of_a_node_grow_with_it)
{
    struct farm *farm = farm_create(LEVELS);
    farm_flavor(farm, "old", "'nodeLabels': {'pool': 'old'}");
    assert_string_equal(list_grown(farm), "gpu old");

    FARM_NODE(farm, "b1/r1/n1", 8);
    assert_string_equal(list_grown(farm), "gpu");
    FARM_NODE(farm, "b1/r1/n1", 8);
    farm_flavor(farm, "old", "'nodeLabels': {'pool': 'old'}");
    assert_string_equal(list_grown(farm), "");
    FARM_NODE(farm, "b1/r1/n2", 8, .pool = "old");
    assert_string_equal(list_grown(farm), "gpu old");

    struct farm_job *job = FARM_JOB(farm, {1, 1, .pool = "old"});
    farm_admit(farm, job);
    farm_other_pod(farm, "n1", 1, 1);
    assert_string_equal(list_grown(farm), "");
    farm_other_pod(farm, "n1", 1, -1);
    assert_string_equal(list_grown(farm), "gpu");
    farm_finish(farm, job);
    assert_string_equal(list_grown(farm), "gpu old");
    farm_destroy(farm);
}

TEST(a_pod_that_binds_later_can_overbook_a_node)
{
    struct farm *farm = farm_create(LEVELS);
    farm_nodes(farm, "b1/r1/n1=8 b1/r1/n2=8");
    struct farm_job *job = FARM_JOB(farm, {1, 7});
    assert_string_equal(farm_admit(farm, job), "n1:1");

    farm_other_pod(farm, "n1", 1, 1);
    assert_false(topo_is_overcommitted(farm->topo, farm_atom(farm, "n1")));
    farm_other_pod(farm, "n1", 1, 1);
    assert_true(topo_is_overcommitted(farm->topo, farm_atom(farm, "n1")));
    assert_string_equal(farm_replace(farm, job, "n1"), "n2:1");
    assert_false(topo_is_overcommitted(farm->topo, farm_atom(farm, "n1")));
    farm_destroy(farm);
}

TEST(pods_on_a_pool_take_room_on_its_nodes)
{
    struct farm *farm = farm_create("block rack");
    farm_nodes(farm, "b1/r1/n1=8 b1/r1/n2=8");
    struct farm_job *job = FARM_JOB(farm, {2, 5});
    assert_string_equal(farm_admit(farm, job), "b1/r1:2");

    struct farm_job *next = FARM_JOB(farm, {1, 4});
    assert_false(topo_place(farm->topo, &next->request, NULL));
    assert_int_equal(count_free(farm, "gpu", false), 6);
    farm_finish(farm, job);
    assert_int_equal(count_free(farm, "gpu", false), 16);
    farm_destroy(farm);
}

TEST(pods_that_a_shrunken_pool_cannot_hold_still_count)
{
    struct farm *farm = farm_create("block rack");
    farm_nodes(farm, "b1/r1/n1=8 b1/r1/n2=8");
    farm_admit(farm, FARM_JOB(farm, {2, 5}));
    farm_nodes(farm, "b1/r1/n2=4");
    assert_int_equal(count_free(farm, "gpu", false), 2);
    farm_destroy(farm);
}

TEST(more_kinds_of_pod_than_are_cached_are_all_counted_right)
{
    struct farm *farm = farm_create(LEVELS);
    farm_nodes(farm, "b1/r1/n1=100 b1/r1/n2=100");
    for (int used = 1; used <= 2; used++) {
        farm_other_pod(farm, "n1", 1, 1);
        for (int gpus = 1; gpus <= 100; gpus++) {
            struct topo_request request = FARM_JOB(farm, {0, gpus})->request;
            request.sets[0].count = (100 - used) / gpus + 100 / gpus;
            assert_true(topo_place(farm->topo, &request, NULL));
            request.sets[0].count++;
            assert_false(topo_place(farm->topo, &request, NULL));
        }
    }
    farm_destroy(farm);
}

TEST(huge_amounts_neither_wrap_nor_stick)
{
    struct farm *farm = farm_create(LEVELS);
    farm_nodes(farm, "b1/r1/n1=8");
    struct amount huge = {farm_atom(farm, "gpu"), AMOUNT_MAX};
    struct pod_usage usage = {.amounts = {&huge, 1}};
    for (int i = 0; i < 4; i++) {
        topo_count_pod(farm->topo, farm_atom(farm, "n1"), &usage, i < 2 ? 1 : -1);
        assert_int_equal(count_free(farm, "gpu", false), i < 3 ? 0 : 8);
    }
    assert_false(topo_place(farm->topo, &FARM_JOB(farm, {INT32_MAX, INT32_MAX})->request, NULL));
    farm_destroy(farm);
}

TEST(a_recount_repairs_what_is_wrong)
{
    struct farm *farm = farm_create(LEVELS);
    farm_nodes(farm, "b1/r1/n1=8");
    farm_admit(farm, FARM_JOB(farm, {1, 2}));

    struct machine *machine = table_find(&farm->topo->machines, NULL, farm_atom(farm, "n1"));
    machine_charge(machine, USE_BOOKED, farm_atom(farm, "gpu"), 3);
    assert_int_equal(topo_recount(farm->topo), 1);
    assert_int_equal(count_free(farm, "gpu", false), 6);
    farm_destroy(farm);
}

TEST(a_tree_that_followed_nodes_as_they_moved_is_as_if_built_afresh)
{
    struct farm *farm = farm_create("block rack " HOST);
    unsigned seed = 1;
    for (int step = 0; step < 2000; step++) {
        const char *name = rc_printf(farm->kept, "n%d", rand_r(&seed) % (2 + step / 100));
        int rack = rand_r(&seed) % 6;
        if (rack < 4) {
            const char *path = rc_printf(farm->kept, "b%d/r%d/%s", rack % 2, rack, name);
            farm_set_node(farm, &(struct farm_node){path, .gpus = 1});
        } else {
            farm_remove_node(farm, name);
        }
        if (rand_r(&seed) % 4) {
            continue;
        }
        const struct domain_tree *tree = topo_tree(farm->topo, farm->flavor->meta.name);
        struct domain_tree *fresh = domain_tree_create(tree->flavor);
        fresh->topology = rc_ref(tree->topology);
        domain_tree_build(fresh, &farm->topo->machines);
        assert_int_equal(tree->domains.n, fresh->domains.n);
        assert_int_equal(tree->slots.n, fresh->slots.n);
        for (size_t slot = 0; slot < tree->slots.n; slot++) {
            assert_ptr_equal(tree->slots.items[slot], fresh->slots.items[slot]);
        }
        domain_tree_destroy(fresh);
    }
    farm_destroy(farm);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_emptied_topology_is_without_bookings_but_not_without_other_pods),
        cmocka_unit_test(two_flavors_never_book_one_node_twice),
        cmocka_unit_test(usage_waits_for_its_node_and_follows_the_hostname_label),
        cmocka_unit_test(a_lifted_booking_takes_no_room_and_wakes_nobody),
        cmocka_unit_test(only_the_flavors_of_a_node_grow_with_it),
        cmocka_unit_test(a_pod_that_binds_later_can_overbook_a_node),
        cmocka_unit_test(pods_on_a_pool_take_room_on_its_nodes),
        cmocka_unit_test(pods_that_a_shrunken_pool_cannot_hold_still_count),
        cmocka_unit_test(more_kinds_of_pod_than_are_cached_are_all_counted_right),
        cmocka_unit_test(huge_amounts_neither_wrap_nor_stick),
        cmocka_unit_test(a_tree_that_followed_nodes_as_they_moved_is_as_if_built_afresh),
        cmocka_unit_test(a_recount_repairs_what_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
