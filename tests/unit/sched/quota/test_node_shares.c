/* usher/quota-from-nodes. */
#include "unit/model/sample.h"
#include "unit/sched/script.h"
#include "usher/model/names.h"
#include "usher/sched/devices.h"
#include "usher/sched/inventory.h"

static void
set_node(const char *name, const char *pool, int gpus, const char *ready, const char *spec)
{
    script_apply("{kind: Node, metadata: {name: %s, labels: {pool: %s}}, spec: {%s}, status:"
                 " {allocatable: {gpu: %d}, conditions: [{type: Ready, status: '%s'}]}}",
                 name, pool, spec, gpus, ready);
}

static void
follow_nodes(const char *value)
{
    script_apply("{kind: ResourceFlavor, spec: {nodeLabels: {pool: big}}, metadata: {name: f,"
                 " annotations: {" ANNOTATION_QUOTA_FROM_NODES ": '%s'}}}",
                 value);
}

/* The quotas in force, written as for script_queue(). */
static const char *
in_force(void)
{
    struct buf text = {0};
    inventory_quota_node_vec nodes = {0};
    inventory_quota_nodes(the_harness->sched, &nodes);
    VEC_FOR_EACH (node, &nodes) {
        VEC_FOR_EACH (pair, &node->pairs) {
            const struct quota *own = &pair->own;
            buf_separate(&text, " ");
            buf_printf(&text, "%s=%d", node->name, (int) own->nominal);
            if (own->borrowing_limit != LIMIT_UNSET) {
                buf_printf(&text, "/%d/%d", (int) own->borrowing_limit, (int) own->lending_limit);
            }
        }
    }
    inventory_quota_nodes_destroy(&nodes);
    return sample_keep_text(buf_steal(&text));
}

TEST(every_team_loses_its_part_of_a_node_that_is_down_or_cordoned)
{
    follow_nodes("true");
    script_cohort("c", "f gpu=8", "");
    script_queue("a", "f gpu=16/8/4", "cohortName: c");
    script_queue("b", "f gpu=8", "");
    set_node("other", "small", 100, "True", "");
    assert_string_equal(in_force(), "c=0 a=0/0/0 b=0");

    set_node("n1", "big", 16, "True", "");
    set_node("n2", "big", 16, "True", "");
    assert_string_equal(in_force(), "c=8 a=16/8/4 b=8");
    set_node("n2", "big", 16, "False", "");
    assert_string_equal(in_force(), "c=4 a=8/4/2 b=4");
    set_node("n2", "big", 16, "True", "unschedulable: true");
    assert_string_equal(in_force(), "c=4 a=8/4/2 b=4");
    set_node("n2", "big", 48, "True", "");
    assert_string_equal(in_force(), "c=16 a=32/16/8 b=16");

    follow_nodes("false");
    assert_string_equal(in_force(), "c=8 a=16/8/4 b=8");
}

TEST(rounding_leaves_no_device_out_and_makes_none)
{
    follow_nodes("true");
    script_queue("a", "f gpu=3/3/3", "cohortName: c");
    script_queue("b", "f gpu=3/0/0", "cohortName: c");
    script_queue("d", "f gpu=4", "cohortName: c");
    set_node("n1", "big", 8, "True", "");
    assert_string_equal(in_force(), "c=0 a=3/3/3 b=2/0/0 d=3");
}

TEST(a_job_waits_for_its_nodes_and_a_running_one_is_not_stopped)
{
    follow_nodes("true");
    script_queue("a", "f gpu=16", "");
    set_node("n1", "big", 8, "True", "");
    script_run("first", "a", 0, "gpu: 8");
    script_run("second", "a", 0, "gpu: 8");
    EXPECT_RUNNING("first");

    set_node("n2", "big", 8, "True", "");
    script_settle();
    EXPECT_RUNNING("first second");
    harness_delete(the_harness, "Node", "n2");
    script_settle();
    EXPECT_RUNNING("first second");
}

TEST(a_resource_that_no_node_has_is_zero_unless_a_transformation_makes_it)
{
    follow_nodes("true");
    script_queue("a", "f credits=5", "");
    set_node("n1", "big", 8, "True", "");
    assert_string_equal(in_force(), "a=0");

    const struct quantity_entry output = {atom_find("credits"), QUANTITY_ONE};
    const struct transformation transformation = {.outputs = {&output, 1}};
    the_harness->policy.resources.transformations.items = &transformation;
    the_harness->policy.resources.transformations.n = 1;
    set_node("n2", "big", 8, "True", "");
    assert_string_equal(in_force(), "a=5");
    the_harness->policy.resources.transformations.n = 0;
}

TEST(a_mapped_resource_keeps_its_quota)
{
    follow_nodes("true");
    script_queue("a", "f accelerators=5 gpu=5", "");
    const struct device_mapping mapping = {atom_find("accelerators")};
    the_harness->policy.resources.device_mappings.items = &mapping;
    the_harness->policy.resources.device_mappings.n = 1;
    set_node("n1", "big", 8, "True", "");
    assert_string_equal(in_force(), "a=5 a=8");
    the_harness->policy.resources.device_mappings.n = 0;
}

TEST(a_resource_that_a_class_backs_follows_the_nodes_only_if_all_have_it)
{
    the_harness->policy.resources.extended_devices = true;
    follow_nodes("true");
    script_queue("a", "f gpu=20", "");
    set_node("n1", "big", 8, "True", "");
    set_node("n2", "big", 0, "True", "");
    assert_string_equal(in_force(), "a=8");

    const struct device_class *class = sample_keep(
        device_class_decode(sample("{metadata: {name: c}, spec: {extendedResourceName: gpu}}")));
    sched_set_device_class(the_harness->sched, class->meta.name, class);
    assert_string_equal(in_force(), "a=20");
    set_node("n2", "big", 4, "True", "");
    assert_string_equal(in_force(), "a=12");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(every_team_loses_its_part_of_a_node_that_is_down_or_cordoned),
        HARNESS_TEST(rounding_leaves_no_device_out_and_makes_none),
        HARNESS_TEST(a_job_waits_for_its_nodes_and_a_running_one_is_not_stopped),
        HARNESS_TEST(a_resource_that_no_node_has_is_zero_unless_a_transformation_makes_it),
        HARNESS_TEST(a_mapped_resource_keeps_its_quota),
        HARNESS_TEST(a_resource_that_a_class_backs_follows_the_nodes_only_if_all_have_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
