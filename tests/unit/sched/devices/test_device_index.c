/* Which sites hear of a change to a pool that spans nodes. */
#include "sched/devices/device_index.h"
#include "unit/sched/topology/testbed.h"
#include "unit/test.h"
#include "usher/base/json.h"

static void
count_site(void *n, struct device_site *site UNUSED)
{
    ++*(int *) n;
}

/* Gives a node one device with a counter, and returns the number of sites that hear of it. */
static int
publish(struct device_index *index, int node, int n_pool_slices)
{
    cJSON *json = testbed_json(
        "{'metadata': {'name': 's%d'}, 'spec': {'driver': 'd.io', 'nodeName': 'n%d',"
        " 'pool': {'name': 'p', 'resourceSliceCount': %d}, 'devices': [{'name': 'd%d',"
        " 'consumesCounters': [{'counterSet': 'g', 'counters': {'c': {'value': '1'}}}]}]}}",
        node, node, n_pool_slices, node);
    const struct resource_slice *slice = resource_slice_decode(json);
    assert_null(slice->meta.error);
    int n = 0;
    device_index_set_slice(index, slice->meta.name, slice, count_site, &n);
    rc_unref(slice);
    json_free(json);
    return n;
}

TEST(the_other_sites_of_a_pool_hear_nothing_until_it_is_complete)
{
    enum {
        N_NODES = 50
    };
    struct device_index index = {0};
    for (int i = 1; i < N_NODES; i++) {
        assert_int_equal(publish(&index, i, N_NODES), 1);
    }
    assert_int_equal(publish(&index, 0, N_NODES), N_NODES);
    assert_int_equal(publish(&index, 0, N_NODES), N_NODES);
    device_index_destroy(&index);
}

TEST(slices_that_disagree_on_their_number_are_complete_together)
{
    struct device_index index = {0};
    publish(&index, 0, 2);
    publish(&index, 1, 3);
    TABLE_FOR_EACH (const struct indexed_slice, slice, &index.slices) {
        assert_false(device_pool_is_complete(slice->pool));
    }
    assert_int_equal(publish(&index, 2, 3), 3);
    device_index_destroy(&index);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_other_sites_of_a_pool_hear_nothing_until_it_is_complete),
        cmocka_unit_test(slices_that_disagree_on_their_number_are_complete_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
