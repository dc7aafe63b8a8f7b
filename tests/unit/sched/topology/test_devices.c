/* How many pods the devices of nodes serve, and what a workload is told when they are too few. */
#include "sched/topology/topo_state.h"
#include "testbed_devices.h"
#include "unit/test.h"
#include "usher/base/json.h"

#define LEVELS "block rack " HOST

/* One GPU's partitions, with the slots of an A100: 7 of kind s, 3 of m, 2 of l and the whole w.
 * Their attribute "numa" names the GPU. */
#define PART(kind, set, rest) " " kind set "/" set rest
/* clang-format off */
#define MIG(set)                                                                                   \
    PART("s", set, ".5.1") PART("s", set, ".5.2") PART("s", set, ".5.4") PART("s", set, ".5.8")    \
    PART("s", set, ".5.10") PART("s", set, ".5.20") PART("s", set, ".5.40")                        \
    PART("m", set, ".10.3") PART("m", set, ".10.c") PART("m", set, ".10.30")                       \
    PART("l", set, ".20.f") PART("l", set, ".20.f0") PART("w", set, ".40.ff")
/* clang-format on */
#define BY_MEMORY(set) " s/" set ".5*8 l/" set ".20*2 w/" set ".40"

static struct testbed *
one_node(const char *devices)
{
    struct testbed *testbed = testbed_create(LEVELS);
    testbed_nodes(testbed, "b1/r1/n1=0");
    testbed_slice(testbed, "n1", "n1", devices);
    return testbed;
}

static int
count_room(struct testbed *testbed, const char *needs)
{
    struct topo_request request = TESTBED_JOB(testbed, {1, .devices = needs})->request;
    while (topo_place(testbed->topo, &request, NULL)) {
        request.sets[0].count++;
    }
    return request.sets[0].count - 1;
}

TEST(a_node_takes_as_many_pods_as_its_devices_are_sure_to_serve)
{
    static const struct {
        const char *devices, *needs;
        int64_t room;
        const char *placed; /* The needs of pods that were placed first. */
        int n_placed;
    } cases[] = {
        {"a*8", "a:1", 8},
        {"a*8", "a:3", 2},
        {"a*8", "a:2 a:1", 2},
        {"a*8", "a:1", 2, "a:3", 2},
        {"a*8", "b:1", 0},
        {"a*8 b*2", "a:2 b:1", 2},
        {"a*8 b*2", "b:1", 2, "a:8", 1},
        {"a*64", "a:33", 0},

        /* A pod that accepts either kind may take the one that another depends on. */
        {"a*4 b*4", "a:1", 1, "ab:1", 3},
        {"a*4 b*4", "ab:1", 1, "a:1", 3},
        {"a*4 b*4", "ab:1", 5, "ab:3", 1},
        {"a b", "ab:1 a:1", 1},
        {"a*2 b*2 c*2", "bc:1", 2, "ab:1", 2},

        {"a*8", "b:1|a:2", 4},
        {"a*4 b*4", "a:1|b:1", 8},
        {"a*4 b*4", "a:1|ab:1", 8},
        {"a*8", "a:2|a:1", 4},
        {"a*4 b*4", "b:1", 2, "a:1|b:1", 2},

        {"a*8 b", "a:0", 1},
        {"a*8 b", "a:0", 0, "a:1", 1},
        {"a*8 b", "a:1", 0, "a:0", 1},
        {"a*8 b", "b:1", 1, "a:0", 1},
        {"a*7 a!", "a:0", 0},
        {"a*7 a!", "a:0!", 1},

        {"a*6 a!*2", "a:1", 6},
        {"a*6 a!*2", "a:1!", 8},
        {"a*6 a!*2", "a:1", 4, "a:1!", 2},

        {"a0*4 a1*4", "=a:2", 4},
        {"a0*4 a1*4", "=a:3", 2},
        {"a0*4 a1*4", "=a:5", 0},
        {"a*8", "=a:1", 0},
        {"a0*2 b0*2 a1*2 b1*2", "=a:1 =b:1", 4},
        {"a0*2 b1*2", "=a:1 =b:1", 0},
        {"a0*8", "=a:4", 1, "a:2", 2},
        {"a0*4 a1*4 c*4", "=a:2 c:1", 4},

        {MIG("0") MIG("1"), "s:1", 14},
        {MIG("0") MIG("1"), "m:1", 6},
        {MIG("0") MIG("1"), "l:1", 4},
        {MIG("0") MIG("1"), "w:1", 2},
        {MIG("0") MIG("1"), "w:1", 1, "s:1", 1},
        {MIG("0") MIG("1"), "w:1", 0, "s:1", 2},
        {MIG("0") MIG("1"), "s:1", 1, "w:1", 1},
        {MIG("0"), "smlw:1", 1},
        {MIG("0") MIG("1"), "=s:2 =m:1 =l:1", 2},
        {MIG("0") MIG("1"), "=s:2 =m:1 =l:1", 1, "s:1", 1},
        {MIG("0") MIG("1"), "=s:3 =m:1 =l:1", 0},
        {BY_MEMORY("0") BY_MEMORY("1"), "s:1", 16},
        {BY_MEMORY("0") BY_MEMORY("1"), "l:1", 4},
        {BY_MEMORY("0"), "s:1", 4, "l:1", 1},
        {"a/0.20 a/0.10 a/0.5*2", "a:1", 4},

        {"a*4 b*4", "a?:1", 4},
        {"a*4 b*4", "b:1", 2, "a?:1", 2},
        {"a*4", "?:1", 0},
        {"a*4 b", "a#:1", 0},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct testbed *testbed = one_node(cases[i].devices);
        if (cases[i].placed) {
            struct testbed_job *job =
                TESTBED_JOB(testbed, {cases[i].n_placed, .devices = cases[i].placed});
            testbed_admit(testbed, job);
            assert_non_null(job->charge);
        }
        int room = count_room(testbed, cases[i].needs);
        if (room != cases[i].room) {
            fail_msg("case %zu: room for %d of \"%s\", not %d", i, room, cases[i].needs,
                     (int) cases[i].room);
        }
        testbed_destroy(testbed);
    }
}

TEST(a_shortfall_names_the_class_and_the_obstacle)
{
#define NONE(text)                                                                                 \
    "s0: topology \"net\" doesn't allow to fit any of 3 pod(s). Total nodes: 1; excluded: " text
    static const char *const cases[][3] = {
        {"a*2", "a:1",
         "s0: topology \"net\" allows to fit only 2 out of 3 pod(s), for lack of devices of class "
         "\"a\""},
        {"a*8", "a:1 b:1", NONE("devices of class \"b\": 1")},
        {"a*8", "?:1", NONE("devices of class \"?\" (Usher cannot evaluate a selector): 1")},
        {"a*8", "#:1", NONE("devices of class \"#\" (a selector fails on a device): 1")},
        {"a0 a1", "=a:2", NONE("devices of class \"a\" that are sure to meet matchAttribute: 1")},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct testbed *testbed = one_node(cases[i][0]);
        assert_string_equal(
            testbed_place(testbed, TESTBED_JOB(testbed, {3, .devices = cases[i][1]})), cases[i][2]);
        testbed_destroy(testbed);
    }

    struct testbed *testbed = one_node("a b*4");
    testbed_admit(testbed, TESTBED_JOB(testbed, {1, .devices = "a:1"}));
    assert_string_equal(testbed_place(testbed, TESTBED_JOB(testbed, {3, .devices = "ab:1"})),
                        NONE("devices of class \"ab\" that no other pod depends on: 1"));
    testbed_slice(testbed, "n1#1", "n1", "c*4");
    testbed_slice(testbed, "n1", NULL, NULL);
    assert_string_equal(testbed_place(testbed, TESTBED_JOB(testbed, {3, .devices = "c:1"})),
                        NONE("devices of class \"c\" (their pool lacks a ResourceSlice): 1"));
    testbed_slice(testbed, "n1#2", "n1", "d");
    assert_int_equal(count_room(testbed, "c:1"), 4);
    testbed_destroy(testbed);
}

TEST(devices_that_other_pods_hold_are_not_free)
{
    struct testbed *testbed = one_node(MIG("0") MIG("1"));
    const struct device_hold *hold = testbed_hold(testbed, NULL, NULL, "n1/0 n1/1");
    assert_int_equal(count_room(testbed, "s:1"), 12);
    assert_int_equal(count_room(testbed, "w:1"), 1);

    testbed_slice(testbed, "n1", NULL, NULL);
    assert_int_equal(count_room(testbed, "s:1"), 0);
    testbed_slice(testbed, "n1", "n1", MIG("0"));
    assert_int_equal(count_room(testbed, "s:1"), 5);

    while (topo_next_grown(testbed->topo)) {
    }
    topo_count_hold(testbed->topo, hold, -1);
    assert_non_null(topo_next_grown(testbed->topo));
    assert_int_equal(count_room(testbed, "s:1"), 7);
    testbed_destroy(testbed);
}

TEST(placed_pods_count_by_what_they_hold_until_their_charge_is_lifted)
{
    struct testbed *testbed = one_node(MIG("0") MIG("1"));
    struct testbed_job *job = TESTBED_JOB(testbed, {2, .devices = "s:1"});
    testbed_admit(testbed, job);
    testbed_hold(testbed, job, "n1", "n1/0");
    assert_int_equal(count_room(testbed, "w:1"), 0);
    const struct device_hold *second = testbed_hold(testbed, job, "n1", "n1/1");
    assert_int_equal(count_room(testbed, "w:1"), 1);
    assert_int_equal(count_room(testbed, "s:1"), 12);

    struct topo_request both = TESTBED_JOB(testbed, {2, .devices = "w:1"})->request;
    assert_false(topo_place(testbed->topo, &both, NULL));
    topo_lift(testbed->topo, job->charge);
    assert_true(topo_place(testbed->topo, &both, NULL));
    topo_restore(testbed->topo, job->charge);
    both.assume_empty = true;
    assert_true(topo_place(testbed->topo, &both, NULL));

    /* The place of a pod that has ended is kept for its replacement. */
    topo_count_hold(testbed->topo, second, -1);
    assert_int_equal(count_room(testbed, "s:1"), 12);
    assert_int_equal(count_room(testbed, "w:1"), 0);
    testbed_destroy(testbed);
}

TEST(a_node_serves_an_extended_resource_by_its_plugin_or_else_by_devices)
{
    struct testbed *testbed = testbed_create(LEVELS);
    testbed_nodes(testbed, "b1/r1/n1=4 b1/r1/n2=0 b1/r1/n3=0");
    testbed_slice(testbed, "n1", "n1", "a*8");
    testbed_slice(testbed, "n2", "n2", "a*6");
    assert_string_equal(testbed_admit(testbed, TESTBED_JOB(testbed, {5, 2, .devices = "@a:2"})),
                        "n1:2 n2:3");
    assert_false(topo_is_overcommitted(testbed->topo, testbed_atom(testbed, "n2")));
    assert_int_equal(count_room(testbed, "a:1"), 8);

    testbed_nodes(testbed, "b1/r1/n1=0");
    assert_int_equal(count_room(testbed, "a:1"), 4);
    testbed_destroy(testbed);
}

static struct testbed *
two_racks(const char *levels)
{
    struct testbed *testbed = testbed_create(levels);
    testbed_nodes(testbed, "b1/r1/n1=0 b1/r1/n2=0 b1/r2/n3=0 b1/r2/n4=0 b1/r2/n5=0");
    atom_span names = testbed_split(testbed, "n1 n2 n3 n4 n5", " ");
    VEC_FOR_EACH (name, &names) {
        testbed_slice(testbed, *name, *name, "a*4");
    }
    return testbed;
}

TEST(devices_that_nodes_share_count_once)
{
    struct testbed *testbed = two_racks(LEVELS);
    testbed_slice(testbed, "net", "all", "c*6");
    assert_int_equal(count_room(testbed, "a:1 c:1"), 6);
    assert_int_equal(count_room(testbed, "c:4"), 1);
    assert_string_equal(testbed_admit(testbed, TESTBED_JOB(testbed, {4, .devices = "a:4 c:1"})),
                        "n1:1 n2:1 n3:1 n4:1");
    testbed_hold(testbed, NULL, NULL, "net/0");
    assert_string_equal(
        testbed_place(testbed, TESTBED_JOB(testbed, {2, .devices = "a:1 c:1"})),
        "s0: topology \"net\" allows to fit only 1 out of 2 pod(s), for lack of devices of class "
        "\"c\". Total nodes: 5; excluded: devices of class \"a\": 4");
    assert_false(topo_place(
        testbed->topo, &TESTBED_JOB(testbed, {1, .devices = "c:1"}, {1, .devices = "c:1"})->request,
        NULL));
    testbed_destroy(testbed);
}

TEST(a_gang_goes_to_the_rack_that_has_shared_devices_for_it)
{
    struct testbed *testbed = two_racks(LEVELS);
    testbed_slice(testbed, "r1", "rack=r1", "c*3");
    testbed_slice(testbed, "r2", "rack=r2", "c*4");
    assert_string_equal(
        testbed_place(testbed, TESTBED_JOB(testbed, {4, .required = "rack", .devices = "a:2 c:1"})),
        "n3:2 n4:2");
    assert_int_equal(count_room(testbed, "a:1 c:1"), 7);

    testbed_nodes(testbed, "b1/r3/n3=0 b1/r3/n4=0");
    assert_int_equal(count_room(testbed, "a:2 c:1"), 5);
    testbed_slice(testbed, "r2", NULL, NULL);
    assert_int_equal(count_room(testbed, "a:2 c:1"), 3);
    testbed_destroy(testbed);
}

TEST(devices_that_share_counters_with_another_node_give_no_room)
{
    struct testbed *testbed = two_racks(LEVELS);
    testbed_slice(testbed, "pool#1", "n1", "t/0.30");
    testbed_slice(testbed, "pool#2", "rack=r1", "u/0.40");
    assert_int_equal(count_room(testbed, "t:1"), 1);
    assert_int_equal(count_room(testbed, "u:1"), 0);

    testbed_slice(testbed, "pool#2", "n2", "t/0.30");
    assert_non_null(strstr(testbed_place(testbed, TESTBED_JOB(testbed, {1, .devices = "t:1"})),
                           "devices of class \"t\" (they share counters with other nodes): 2"));
    testbed_destroy(testbed);
}

TEST(a_placed_pod_that_uses_up_shared_counters_changes_the_room_of_other_nodes)
{
    struct testbed *testbed = two_racks(LEVELS);
    testbed_slice(testbed, "pool#1", "n1", "u t/0.30");
    testbed_slice(testbed, "pool#2", "n2", "v");
    struct testbed_job *job = TESTBED_JOB(testbed, {1, .devices = "t:1"});
    assert_string_equal(testbed_admit(testbed, job), "n1:1");
    testbed_slice(testbed, "pool#2", "n2", "t t t/0.30");
    assert_int_equal(count_room(testbed, "t:1"), 0);

    testbed_hold(testbed, job, "n1", "pool/1");
    assert_string_equal(testbed_place(testbed, TESTBED_JOB(testbed, {1, .devices = "t:1"})),
                        "n2:1");
    testbed_destroy(testbed);
}

TEST(shared_devices_that_a_job_frees_are_room_on_other_flavors)
{
    struct testbed *testbed = two_racks(LEVELS);
    testbed_flavor(testbed, "old", "'nodeLabels': {'pool': 'old'}");
    TESTBED_NODE(testbed, "b1/r3/n6", .pool = "old");
    testbed_slice(testbed, "net", "all", "c");
    struct testbed_job *job = TESTBED_JOB(testbed, {1, .devices = "a:1 c:1"});
    assert_string_equal(testbed_admit(testbed, job), "n1:1");
    while (topo_next_grown(testbed->topo)) {
    }

    testbed_finish(testbed, job);
    assert_string_equal(topo_next_grown(testbed->topo), "gpu");
    assert_non_null(topo_next_grown(testbed->topo));
    testbed_destroy(testbed);
}

TEST(a_leader_and_other_pod_sets_take_devices_from_the_workers)
{
    struct testbed *testbed = two_racks(LEVELS);
    assert_string_equal(
        testbed_place(testbed,
                      TESTBED_JOB(testbed, {1, .required = "rack", .group = "g", .devices = "a:1"},
                                  {4, .required = "rack", .group = "g", .devices = "a:2"})),
        "n3:1 | n3:1 n4:2 n5:1");

    /* In the order of the spec, the first pod set would leave too few whole nodes. */
    testbed_slice(testbed, "n5", "n5", "a*3 b*2");
    struct testbed_job *job = TESTBED_JOB(testbed, {1, .devices = "ab:3"}, {4, .devices = "a:4"});
    assert_string_equal(testbed_place(testbed, job), "n5:1 | n1:1 n2:1 n3:1 n4:1");
    testbed_destroy(testbed);
}

TEST(pods_on_a_rack_are_packed_by_their_devices)
{
    struct testbed *testbed = two_racks("block rack");
    struct testbed_job *job = TESTBED_JOB(testbed, {3, .required = "rack", .devices = "a:3"});
    assert_string_equal(testbed_admit(testbed, job), "b1/r2:3");
    assert_int_equal(count_room(testbed, "a:2"), 4);
    assert_int_equal(count_room(testbed, "a:1"), 11);

    /* A pod for which no node has devices may get any that are left. */
    testbed_slice(testbed, "n5", "n5", "a*2");
    assert_int_equal(count_room(testbed, "a:1"), 8);
    testbed_finish(testbed, job);
    assert_int_equal(count_room(testbed, "a:1"), 18);
    testbed_destroy(testbed);
}

TEST(a_node_that_lost_its_devices_is_overcommitted_and_can_be_replaced)
{
    struct testbed *testbed = two_racks(LEVELS);
    atom_t n1 = testbed_atom(testbed, "n1");
    struct testbed_job *job = TESTBED_JOB(testbed, {2, .devices = "a:2"});
    assert_string_equal(testbed_admit(testbed, job), "n1:2");
    testbed_hold(testbed, job, "n1", "n1/0 n1/1");
    assert_false(topo_is_overcommitted(testbed->topo, n1));

    const struct device_hold *hold = testbed_hold(testbed, NULL, NULL, "n1/2");
    assert_true(topo_is_overcommitted(testbed->topo, n1));
    topo_count_hold(testbed->topo, hold, -1);
    assert_false(topo_is_overcommitted(testbed->topo, n1));
    testbed_slice(testbed, "n1", NULL, NULL);
    assert_true(topo_is_overcommitted(testbed->topo, n1));

    testbed_hold(testbed, NULL, NULL, "n2/0");
    assert_string_equal(testbed_replace(testbed, job, "n1"), "n3:2");
    testbed_destroy(testbed);
}

static void
print_stocks(void *text, const struct inventory_domain *domain)
{
    VEC_FOR_EACH (stock, &domain->stocks) {
        if (!str_equal(stock->resource, "pods")) {
            buf_printf(text, " %s %s=%d/%d", domain->path.items[1], stock->resource,
                       (int) stock->free, (int) stock->capacity);
        }
    }
}

TEST(an_inventory_counts_devices_under_their_resource)
{
    struct testbed *testbed = two_racks(LEVELS);
    testbed_nodes(testbed, "b1/r1/n1=6");
    testbed_admit(testbed, TESTBED_JOB(testbed, {3, .required = "rack", .devices = "a:3"}));
    testbed_hold(testbed, NULL, NULL, "n2/0");
    cJSON *json =
        testbed_json("{'metadata': {'name': 'c'}, 'spec': {'extendedResourceName': 'gpu'}}");
    const struct device_class *class = rc_adopt(testbed->kept, device_class_decode(json));
    topo_set_device_class(testbed->topo, class->meta.name, class);
    json_free(json);

    struct resource_rules rules = {.extended_devices = true};
    struct buf text = {0};
    topo_visit_domains(testbed->topo, &rules, testbed->flavor->meta.name, 1, print_stocks, &text);
    struct device_mapping mapping = {testbed_atom(testbed, "mapped"), {&class->meta.name, 1}};
    rules.device_mappings.items = &mapping;
    rules.device_mappings.n = 1;
    topo_visit_domains(testbed->topo, &rules, testbed->flavor->meta.name, 1, print_stocks, &text);
    assert_string_equal(buf_string(&text), " r1 gpu=9/10 r2 gpu=3/12"
                                           " r1 gpu=6/6 r1 mapped=7/8 r2 mapped=3/12");
    buf_destroy(&text);
    testbed_destroy(testbed);
}

TEST(a_copy_has_the_devices_and_their_holders)
{
    struct testbed *testbed = one_node("a*8");
    testbed_hold(testbed, NULL, NULL, "n1/7");
    assert_int_equal(count_room(testbed, "a:1"), 7);

    struct testbed *copy = testbed_create(LEVELS);
    topo_copy_nodes(copy->topo, testbed->topo);
    topo_copy_devices(copy->topo, testbed->topo);
    assert_int_equal(count_room(copy, "a:1"), 7);
    topo_release_devices(copy->topo);
    assert_int_equal(count_room(copy, "a:1"), 8);
    testbed_destroy(copy);
    testbed_destroy(testbed);
}

TEST(a_recount_repairs_the_count_of_pods_with_devices)
{
    struct testbed *testbed = one_node("a*8");
    struct testbed_job *job = TESTBED_JOB(testbed, {2, .devices = "a:1"});
    testbed_admit(testbed, job);
    topo_node_use_pods(topo_ensure_node(testbed->topo, testbed_atom(testbed, "n1")), USE_CHARGED,
                       job->demand->items, 3);
    assert_int_equal(topo_recount(testbed->topo), 2); /* The pods, and their devices. */
    assert_int_equal(count_room(testbed, "a:1"), 6);
    testbed_destroy(testbed);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_takes_as_many_pods_as_its_devices_are_sure_to_serve),
        cmocka_unit_test(a_shortfall_names_the_class_and_the_obstacle),
        cmocka_unit_test(devices_that_other_pods_hold_are_not_free),
        cmocka_unit_test(placed_pods_count_by_what_they_hold_until_their_charge_is_lifted),
        cmocka_unit_test(a_node_serves_an_extended_resource_by_its_plugin_or_else_by_devices),
        cmocka_unit_test(devices_that_nodes_share_count_once),
        cmocka_unit_test(a_gang_goes_to_the_rack_that_has_shared_devices_for_it),
        cmocka_unit_test(devices_that_share_counters_with_another_node_give_no_room),
        cmocka_unit_test(a_placed_pod_that_uses_up_shared_counters_changes_the_room_of_other_nodes),
        cmocka_unit_test(shared_devices_that_a_job_frees_are_room_on_other_flavors),
        cmocka_unit_test(a_leader_and_other_pod_sets_take_devices_from_the_workers),
        cmocka_unit_test(pods_on_a_rack_are_packed_by_their_devices),
        cmocka_unit_test(a_node_that_lost_its_devices_is_overcommitted_and_can_be_replaced),
        cmocka_unit_test(an_inventory_counts_devices_under_their_resource),
        cmocka_unit_test(a_copy_has_the_devices_and_their_holders),
        cmocka_unit_test(a_recount_repairs_the_count_of_pods_with_devices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
