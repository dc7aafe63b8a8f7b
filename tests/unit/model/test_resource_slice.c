/* What is read from a ResourceSlice, and which of its devices a filter matches. */
#include "sample.h"
#include "usher/model/resource_slice.h"

#define DRIVER "gpu.example.com"
#define ATTRIBUTE "device.attributes['" DRIVER "']"
#define POOL "driver: " DRIVER ", pool: {name: p, generation: 3, resourceSliceCount: 2}"
#define IN_RACK                                                                                    \
    "nodeSelector: {nodeSelectorTerms: [{matchExpressions: "                                       \
    "[{key: rack, operator: In, values: [r1]}]}]}"

static const struct resource_slice *
slice_of(const char *spec)
{
    return sample_keep(resource_slice_decode(sample("{metadata: {name: s}, spec: {%s}}", spec)));
}

static const struct device_filter *
filter_of(const char *first, const char *second)
{
    atom_t texts[] = {atom_new(first), atom_new(second)};
    const struct device_filter *filter =
        device_filter_create(NULL, &(atom_span){texts, second ? 2 : 1}, NULL);
    atom_unref(texts[0]);
    atom_unref(texts[1]);
    return sample_keep(filter);
}

TEST(a_slice_gives_its_pool_counters_and_taints)
{
    const struct resource_slice *slice = slice_of(
        POOL ", nodeName: n1, sharedCounters: [{name: gpu-0, counters: {memory: {value: 40Gi}}}],"
             "devices: [{name: a, allowMultipleAllocations: true, taints: ["
             "  {key: hot, effect: None}, {key: broken, value: fan, effect: NoExecute}]},"
             "{name: b, consumesCounters: [{counterSet: gpu-0, counters: "
             "  {memory: {value: 5Gi}, debt: {value: '-1'}}}]}]");
    assert_null(slice->meta.error);
    assert_string_equal(slice->driver, DRIVER);
    assert_string_equal(slice->pool, "p");
    assert_int_equal(slice->generation, 3);
    assert_int_equal(slice->n_pool_slices, 2);
    assert_int_equal(slice->n_devices, 2);
    assert_int_equal(slice->shared_counters.n, 1);
    assert_string_equal(slice->shared_counters.items[0].set, "gpu-0");
    assert_int_equal(slice->shared_counters.items[0].value, 40LL << 30);

    assert_string_equal(slice_device_name(slice, 1), "b");
    assert_true(slice_device_allows_multiple(slice, 0));
    assert_false(slice_device_allows_multiple(slice, 1));
    assert_int_equal(slice_device_taints(slice, 0).n, 1);
    assert_string_equal(slice_device_taints(slice, 0).items[0].value, "fan");
    counter_span counters = slice_device_counters(slice, 1);
    assert_int_equal(counters.n, 2);
    assert_int_equal(counters.items[0].value, 0);
    assert_string_equal(counters.items[1].name, "memory");
    assert_int_equal(counters.items[1].value, 5LL << 30);
}

TEST(each_way_to_select_nodes_is_read)
{
    static const struct {
        const char *spec;
        bool on_n1, on_n2; /* Of the last device.  Only n2 is in the rack r1. */
    } cases[] = {
        {"nodeName: n1, devices: [{name: a}]", true, false},
        {"allNodes: true, devices: [{name: a}]", true, true},
        {IN_RACK ", devices: [{name: a}]", false, true},
        {"nodeSelector: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In,"
         " values: [n1]}]}]}, devices: [{name: a}]",
         true, false},
        {"perDeviceNodeSelection: true, devices: [{name: a, nodeName: n1}, {name: b, nodeName: n2}]",
         false, true},
        {"perDeviceNodeSelection: true, devices: [{name: a, allNodes: true}]", true, true},
        {"perDeviceNodeSelection: true, devices: [{name: a, " IN_RACK "}]", false, true},
        {"perDeviceNodeSelection: true, devices: [{name: a}]", false, false},
        {"devices: [{name: a}]", false, false},
    };
    label_span rack;
    labels_decode((void *) sample_keep(rc_new(1)), sample("rack: r1"), &rack);
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const struct resource_slice *slice =
            slice_of(sample_keep_text(xasprintf(POOL ", %s", cases[i].spec)));
        const struct device_reach *reach = slice_device_reach(slice, slice->n_devices - 1);
        if (device_reach_matches(reach, "n1", &(label_span){0}) != cases[i].on_n1 ||
            device_reach_matches(reach, "n2", &rack) != cases[i].on_n2) {
            fail_msg("%s", cases[i].spec);
        }
    }
}

TEST(a_bad_field_is_named)
{
#define DEVICE(fields) POOL ", nodeName: n1, devices: [{name: a}, {" fields "}]"
    static const char *const cases[][2] = {
        {"nodeName: n1, pool: {name: p}", "spec.driver: must be a name"},
        {"nodeName: n1, driver: d", "spec.pool.name: must be a name"},
        {POOL, "spec: must have nodeName, nodeSelector or allNodes"},
        {POOL ", nodeSelector: {nodeSelectorTerms: [{matchExpressions: 1}]}",
         "spec.nodeSelector.nodeSelectorTerms[0].matchExpressions: must be a list"},
        {POOL ", nodeName: n1, sharedCounters: [{name: s, counters: {m: {value: x}}}]",
         "spec.sharedCounters[0].counters[m].value: must be a quantity"},
        {DEVICE(""), "spec.devices[1].name: must be a name"},
        {DEVICE("name: b, attributes: {index: {int: x}}"),
         "spec.devices[1].attributes[index]: int: must be an integer"},
        {DEVICE("name: b, capacity: {memory: {value: lots}}"),
         "spec.devices[1].capacity[memory]: value: must be a quantity"},
        {DEVICE("name: b, capacity: {memory: {value: 1, requestPolicy: {default: x}}}"),
         "spec.devices[1].capacity[memory].requestPolicy: its amounts must be quantities"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_string_equal(str_or(slice_of(cases[i][0])->meta.error, ""), cases[i][1]);
    }
}

TEST(a_slice_holds_128_devices)
{
    struct buf spec = {0};
    buf_add_string(&spec, POOL ", nodeName: n1, devices: [");
    for (int i = 0; i <= MAX_SLICE_DEVICES; i++) {
        buf_printf(&spec, "{name: d%d, attributes: {index: {int: %d}}},", i, i);
    }
    buf_add_char(&spec, ']');
    const struct resource_slice *slice = slice_of(sample_keep_text(buf_steal(&spec)));
    assert_string_equal(slice->meta.error, "spec.devices: must have at most 128 items");
    assert_int_equal(slice->n_devices, MAX_SLICE_DEVICES);
    const struct device_filter *last = filter_of(ATTRIBUTE ".index > 126", NULL);
    assert_true(resource_slice_match(slice, last, NULL).certain == (device_bits) 1 << 127);
}

#define OUTSIDE_SUBSET "[1].all(x, x > 0)"

TEST(a_filter_sees_each_devices_own_values)
{
    const struct resource_slice *slice = slice_of(
        POOL
        ", nodeName: n1, devices: ["
        "{name: a, attributes: {model: {string: big}, index: {int: 0}, ecc: {bool: true},"
        "  memory: {string: hbm}, cuda: {version: 12.1.0}}, capacity: {memory: {value: 80Gi}}},"
        "{name: b, attributes: {index: {int: -1}, model: {string: big}, ecc: {bool: false},"
        "  k8s.io/root: {string: ''}}, capacity: {memory: {value: 80Gi}}},"
        "{name: c, attributes: {model: {string: bi}, index: {int: 9223372036854775807},"
        "  links: {ints: [1]}}, capacity: {memory: {value: 1000}}},"
        "{name: d, allowMultipleAllocations: true}]");
    assert_null(slice->meta.error);
    static const struct {
        const char *first, *second;
        const char *results; /* For each device: yes, no, ? for unknown, or ! for a failure. */
    } cases[] = {
        {"device.driver == '" DRIVER "'", NULL, "yyyy"},
        {"device.allowMultipleAllocations", NULL, "nnny"},
        {ATTRIBUTE ".model == 'big'", NULL, "yyn!"},
        {ATTRIBUTE ".index < 0", NULL, "nyn!"},
        {ATTRIBUTE ".index == 9223372036854775807", NULL, "nny!"},
        {ATTRIBUTE ".ecc", NULL, "yn!!"},
        {ATTRIBUTE ".cuda.isGreaterThan(semver('12.0.0'))", NULL, "y!!!"},
        {ATTRIBUTE ".memory == 'hbm'", NULL, "y!!!"},
        {"device.capacity['" DRIVER "'].memory.isGreaterThan(quantity('1k'))", NULL, "yyn!"},
        {"device.attributes['k8s.io'].root == ''", NULL, "!y!!"},
        {"has(" ATTRIBUTE ".ecc)", ATTRIBUTE ".ecc", "ynnn"},
        {"'ecc' in " ATTRIBUTE, NULL, "yy?n"},
        {"'k8s.io' in device.attributes", NULL, "ny?n"},
        {ATTRIBUTE "[true ? 'model' : ''] == 'big'", NULL, "yy?!"},
        {"cel.bind(a, " ATTRIBUTE ", a.?model.orValue('') in ['bi', ''])", NULL, "nnyy"},
        {"has(" ATTRIBUTE ".links)", NULL, "nn?n"},
        {OUTSIDE_SUBSET, ATTRIBUTE ".model == 'big'", "??nn"},
        {ATTRIBUTE ".model == 'big'", OUTSIDE_SUBSET, "??n!"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct slice_match match =
            resource_slice_match(slice, filter_of(cases[i].first, cases[i].second), NULL);
        char results[5] = "";
        for (int d = 0; d < 4; d++) {
            int rank = (int) (match.possible >> d & 1) + (int) (match.certain >> d & 1);
            results[d] = "n?y!"[match.failed >> d & 1 ? 3 : rank];
        }
        assert_true(!(match.certain & ~match.possible) && !(match.failed & match.possible));
        if (!str_equal(results, cases[i].results)) {
            fail_msg("%s gives %s", cases[i].first, results);
        }
    }
    struct buf error = {0};
    resource_slice_match(slice, filter_of(ATTRIBUTE ".ecc", NULL), &error);
    assert_string_equal(sample_keep_text(buf_steal(&error)), "no such key: ecc");
}

TEST(a_filter_has_the_conditions_of_its_base)
{
    const struct resource_slice *slice = slice_of(POOL ", nodeName: n1, devices: [{name: a}]");
    const struct device_filter *base = filter_of("true", NULL);
    assert_ptr_equal(
        sample_keep(device_filter_create(base, &(atom_span){&(atom_t){"false"}, 1}, NULL)),
        filter_of("true", "false"));

    const struct device_filter *ours = sample_keep(device_filter_create(base, NULL, slice->driver));
    const struct device_filter *theirs = sample_keep(device_filter_create(base, NULL, slice->pool));
    const struct device_filter *both =
        sample_keep(device_filter_create(theirs, NULL, slice->driver));
    assert_true(resource_slice_match(slice, ours, NULL).certain == 1);
    assert_false(resource_slice_match(slice, theirs, NULL).possible);
    assert_false(resource_slice_match(slice, both, NULL).possible);

    assert_non_null(filter_of("true", "(")->error);
    assert_non_null(filter_of(OUTSIDE_SUBSET, "true")->unsupported);
}

TEST(capacity_is_rounded_as_its_policy_says)
{
#define VALUES "default: 2, validValues: [2, 8, 16]"
#define RANGE "default: 10, validRange: {min: 10, max: 32, step: 5}"
    static const struct {
        bool allows_multiple;
        const char *policy, *request, *given; /* The device has 40.  NULL is none. */
    } cases[] = {
        {true, "", NULL, "40"},
        {true, "", "1500m", "1500m"},
        {true, "", "41", NULL},
        {true, VALUES, NULL, "2"},
        {true, VALUES, "8", "8"},
        {true, VALUES, "9", "16"},
        {true, VALUES, "17", NULL},
        {true, RANGE, "1", "10"},
        {true, RANGE, "15", "15"},
        {true, RANGE, "15001m", "20"},
        {true, RANGE, "31", NULL},
        {true, "validRange: {min: 10}", "11", "11"},
        {true, "validRange: {min: 10, step: 25}", "36", NULL},
        {false, "", "1", "40"},
        {false, "", "41", NULL},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const struct resource_slice *slice = slice_of(sample_keep_text(xasprintf(
            POOL ", nodeName: n1, devices: [{name: a}, {name: b, allowMultipleAllocations: %s, "
                 "attributes: {memory: {int: 1}},"
                 "capacity: {memory: {value: 40, requestPolicy: {%s}}}}]",
            cases[i].allows_multiple ? "true" : "false", cases[i].policy)));
        quantity_t amount, given;
        const quantity_t *request = quantity_parse(cases[i].request, &amount) ? &amount : NULL;
        bool serves = slice_device_capacity(slice, 1, "memory", request, &given);
        if (!str_equal(serves ? quantity_format(given).text : NULL, cases[i].given)) {
            fail_msg("case %zu", i);
        }
        assert_int_equal(slice_device_capacity(slice, 1, DRIVER "/memory", request, &given),
                         serves);
        assert_false(slice_device_capacity(slice, 1, "other.io/memory", request, &given));
        assert_false(slice_device_capacity(slice, 0, "memory", request, &given));
    }
}

TEST(like_nodes_share_all_but_what_identifies_their_devices)
{
    size_t added = 0;
    for (int node = 0; node < 2; node++) {
        size_t before = atom_count();
        slice_of(sample_keep_text(
            xasprintf(POOL ", nodeName: n%d, devices: ["
                           "{name: a, attributes: {model: {string: big}, uuid: {string: %d-a}}},"
                           "{name: b, attributes: {model: {string: big}, uuid: {string: %d-b}}}]",
                      node, node, node)));
        added = atom_count() - before;
    }
    assert_int_equal(added, 2); /* The node's name, and the UUIDs. */
}

TEST(slices_are_alike_in_all_that_a_filter_reads)
{
#define NODE(name, device) POOL ", nodeName: " name ", devices: [{name: a, " device "}]"
#define GPU(model, uuid) "attributes: {model: {string: " model "}, uuid: {string: " uuid "}}"
    static const struct {
        const char *spec;
        bool is_alike;
    } cases[] = {
        {NODE("n2", GPU("big", "b")), true},
        {NODE("n1", GPU("small", "a")), false},
        {NODE("n1", GPU("big", "a") ", allowMultipleAllocations: true"), false},
        {NODE("n1", "attributes: {kind: {string: big}, uuid: {string: a}}"), false},
        {NODE("n1", "attributes: {model: {string: big}}"), false},
        {"driver: other, nodeName: n1, devices: [{name: a, " GPU("big", "a") "}]", false},
    };
    const struct resource_slice *first = slice_of(NODE("n1", GPU("big", "a")));
    const struct device_filter *filter = filter_of("true", ATTRIBUTE ".model == 'big'");
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        if (resource_slices_are_alike(first, slice_of(cases[i].spec), filter) !=
            cases[i].is_alike) {
            fail_msg("%s", cases[i].spec);
        }
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(a_slice_gives_its_pool_counters_and_taints),
        SAMPLE_TEST(each_way_to_select_nodes_is_read),
        SAMPLE_TEST(a_bad_field_is_named),
        SAMPLE_TEST(a_slice_holds_128_devices),
        SAMPLE_TEST(a_filter_sees_each_devices_own_values),
        SAMPLE_TEST(a_filter_has_the_conditions_of_its_base),
        SAMPLE_TEST(capacity_is_rounded_as_its_policy_says),
        SAMPLE_TEST(like_nodes_share_all_but_what_identifies_their_devices),
        SAMPLE_TEST(slices_are_alike_in_all_that_a_filter_reads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
