/* The catalog's answers: cases, and random changes against a rebuild and a recount. */
#include "sample.h"
#include "usher/base/table.h"
#include "usher/model/device_catalog.h"

#define IS_BIG "device.attributes['d'].big"

static struct device_catalog *catalog;
static struct table announced; /* The slices that 'on_slice' was last given, by name. */
static struct device_source counter, capacity;

static void
on_slice(void *aux, atom_t name, const struct resource_slice *slice)
{
    if (slice) {
        assert_ptr_not_equal(table_put(aux, NULL, name, slice), slice);
    } else {
        assert_non_null(table_remove(aux, NULL, name));
    }
}

static atom_t
kept_atom(const char *text)
{
    return rc_atom((void *) sample_keep(rc_new(1)), text);
}

static int
set_up(void **state UNUSED)
{
    catalog = device_catalog_create(on_slice, &announced);
    counter = (struct device_source){.name = kept_atom("memory")};
    capacity = (struct device_source){.name = counter.name, .is_capacity = true};
    return 0;
}

static int
tear_down(void **state)
{
    device_catalog_destroy(catalog);
    table_destroy(&announced);
    return sample_teardown(state);
}

static const struct device_filter *
filter_of(const char *text)
{
    return sample_keep(device_filter_create(NULL, &(atom_span){&text, 1}, NULL));
}

/* Adds or replaces the slice 'name'.  A device of 'memory' 0 has no attributes and no figures. */
static const struct resource_slice *
put(const char *name, const char *pool, int generation, int n_pool_slices, const char *reach,
    const int *memory, size_t n_devices)
{
    struct buf devices = {0};
    bool is_per_device = !reach;
    for (size_t i = 0; i < n_devices; i++) {
        buf_printf(&devices, "{name: %s-%zu, allowMultipleAllocations: true,", name, i);
        if (is_per_device) {
            buf_printf(&devices, "nodeName: n%d,", memory[i] % 3);
        }
        if (memory[i]) {
            buf_printf(&devices,
                       "attributes: {big: {bool: %s}}, capacity: {memory: {value: %d}},"
                       "consumesCounters: [{counterSet: a, counters: {memory: {value: %d}}},"
                       "  {counterSet: b, counters: {memory: {value: 1}, cores: {value: 99}}}]",
                       memory[i] >= 20 ? "true" : "false", memory[i], memory[i]);
        }
        buf_add_string(&devices, "},");
    }
    const struct resource_slice *slice = sample_keep(
        resource_slice_decode(sample("{metadata: {name: %s}, spec: {driver: d, %s, devices: [%s],"
                                     " pool: {name: %s, generation: %d, resourceSliceCount: %d}}}",
                                     name, str_or(reach, "perDeviceNodeSelection: true"),
                                     buf_string(&devices), pool, generation, n_pool_slices)));
    buf_destroy(&devices);
    assert_null(slice->meta.error);
    device_catalog_set_slice(catalog, slice->meta.name, slice);
    return slice;
}

#define PUT(name, pool, generation, n_pool_slices, reach, ...)                                     \
    put(name, pool, generation, n_pool_slices, reach, (int[]){__VA_ARGS__},                        \
        ARRAY_SIZE(((int[]){__VA_ARGS__})))

#define LABEL(key, value)                                                                          \
    "nodeSelector: {nodeSelectorTerms: [{matchExpressions: "                                       \
    "[{key: " key ", operator: In, values: [" value "]}]}]}"

static void
drop(const char *name)
{
    device_catalog_set_slice(catalog, kept_atom(name), NULL);
}

/* "<devices> <most on a node> <largest>", and any error. */
static const char *
describe(struct device_catalog *asked, const struct device_question *question)
{
    struct device_summary summary = device_catalog_ask(asked, question);
    return sample_keep_text(xasprintf("%d %d %d%s%s", (int) summary.n_devices,
                                      (int) summary.most_on_node, (int) summary.largest,
                                      summary.error ? " " : "", str_or(summary.error, "")));
}

static const char *
ask(const char *selector, const struct device_source *source)
{
    return describe(catalog, &(struct device_question){filter_of(selector), 100, source});
}

TEST(the_largest_figure_follows_the_devices_that_match)
{
    assert_string_equal(ask("true", &counter), "0 0 -1");
    PUT("a", "p", 1, 1, "nodeName: n1", 5, 5, 10);
    PUT("b", "q", 1, 1, "nodeName: n2", 5, 40);
    assert_string_equal(ask("true", NULL), "5 3 -1");
    assert_string_equal(ask("true", &counter), "5 3 40");
    assert_string_equal(ask("!" IS_BIG, &counter), "4 3 10");
    assert_string_equal(ask("[1].all(x, x < 0)", &counter), "5 3 40");
    drop("b");
    assert_string_equal(ask("true", &counter), "3 3 10");
    PUT("a", "p", 1, 1, "nodeName: n1", 0);
    assert_string_equal(ask("true", &counter), "1 1 -1");
}

TEST(a_device_that_cannot_hold_the_request_has_no_figure)
{
    PUT("a", "p", 1, 1, "nodeName: n1", 10, 40);
    assert_string_equal(ask("true", &capacity), "2 2 40");
    quantity_t request = 20 * QUANTITY_ONE;
    struct device_question question = {filter_of("true"), 100, &capacity, &request};
    assert_string_equal(describe(catalog, &question), "2 2 20");
    request = 41 * QUANTITY_ONE;
    assert_string_equal(describe(catalog, &question), "2 2 -1");
}

TEST(only_a_pools_newest_generation_counts)
{
    PUT("old", "p", 1, 1, "nodeName: n1", 40);
    const struct resource_slice *new = PUT("new", "p", 2, 1, "nodeName: n1", 5, 5);
    assert_string_equal(ask("true", &counter), "2 2 5");
    assert_int_equal(table_count(&announced), 1);
    assert_ptr_equal(table_find(&announced, NULL, new->meta.name), new);
    drop("new");
    assert_string_equal(ask("true", &counter), "1 1 40");
    assert_non_null(table_find(&announced, NULL, kept_atom("old")));
}

TEST(an_incomplete_pool_raises_a_sources_figure_but_does_not_serve_it)
{
    PUT("a", "p", 1, 2, "nodeName: n1", 40);
    assert_string_equal(ask("true", NULL), "1 1 -1");
    assert_string_equal(ask("true", &counter), "0 1 40");
    PUT("other", "q", 1, 1, "nodeName: n2", 5);
    assert_string_equal(ask("true", &counter), "1 1 40");
    PUT("b", "p", 1, 2, "nodeName: n1", 5);
    assert_string_equal(ask("true", &counter), "3 2 40");
    PUT("c", "p", 1, 2, "nodeName: n1", 5);
    assert_string_equal(ask("true", &counter), "1 3 40");
}

TEST(a_node_has_its_own_devices_and_those_that_select_it)
{
    PUT("a", "a", 1, 1, "nodeName: n1", 1, 1);
    PUT("b", "b", 1, 1, "nodeName: n2", 1, 1, 1);
    assert_string_equal(ask("true", NULL), "5 3 -1");
    PUT("c", "c", 1, 1, NULL, 1, 1, 3); /* Two for n1, and one for n0. */
    assert_string_equal(ask("true", NULL), "8 4 -1");
    PUT("d", "d", 1, 1, "allNodes: true", 1);
    assert_string_equal(ask("true", NULL), "9 5 -1");
    PUT("e", "e", 1, 1, LABEL("rack", "r1"), 1, 1);
    PUT("f", "f", 1, 1, LABEL("rack", "r2"), 1, 1);
    assert_string_equal(ask("true", NULL), "13 7 -1");
    PUT("g", "g", 1, 1, LABEL("zone", "z"), 1);
    assert_string_equal(ask("true", NULL), "14 8 -1");
    put("h", "h", 1, 1, "nodeName: n1", (int[MAX_SLICE_DEVICES]){0}, MAX_SLICE_DEVICES);
    assert_string_equal(ask("true", NULL), "100 32 -1");
    drop("h");
    assert_string_equal(ask("true", NULL), "14 8 -1");
}

TEST(an_error_lasts_as_long_as_its_devices)
{
    PUT("a", "a", 1, 1, "nodeName: n1", 0, 40);
    PUT("b", "b", 1, 1, "nodeName: n2", 0);
    assert_string_equal(ask(IS_BIG, NULL), "1 1 -1 no such key: big");
    drop("b");
    assert_string_equal(ask(IS_BIG, NULL), "1 1 -1 no such key: big");
    PUT("a", "a", 1, 1, "nodeName: n1", 40);
    assert_string_equal(ask(IS_BIG, NULL), "1 1 -1");
}

TEST(devices_beyond_what_was_asked_are_no_change)
{
    struct device_question question = {filter_of("true"), .enough = 1};
    PUT("a", "a", 1, 1, "nodeName: n1", 1);
    assert_false(device_catalog_take_change(catalog));
    assert_string_equal(describe(catalog, &question), "1 1 -1");
    PUT("b", "b", 1, 1, "nodeName: n2", 1);
    assert_false(device_catalog_take_change(catalog));
    question.enough = 3;
    assert_string_equal(describe(catalog, &question), "2 1 -1");
    PUT("c", "c", 1, 1, "nodeName: n3", 1);
    assert_true(device_catalog_take_change(catalog));
    assert_false(device_catalog_take_change(catalog));
}

TEST(a_forgotten_question_is_reported_once_and_then_costs_nothing)
{
    assert_string_equal(ask("true", NULL), "0 0 -1");
    device_catalog_trim(catalog);
    device_catalog_trim(catalog);
    assert_false(device_catalog_take_change(catalog));
    PUT("a", "a", 1, 1, "nodeName: n1", 1);
    assert_true(device_catalog_take_change(catalog));
    PUT("b", "b", 1, 1, "nodeName: n2", 1);
    assert_false(device_catalog_take_change(catalog));
    assert_string_equal(ask("true", NULL), "2 1 -1");
}

#define N_NAMES 9

/* How many of 'slices' have the pool of 'slice' and, compared with it, a generation of 'order'. */
static int
count_in_pool(const struct resource_slice *const *slices, const struct resource_slice *slice,
              int order)
{
    int n = 0;
    for (size_t i = 0; i < N_NAMES; i++) {
        n += slices[i] && slices[i]->pool == slice->pool &&
             COMPARE(slices[i]->generation, slice->generation) == order;
    }
    return n;
}

/* Counts the devices of 'slices' one by one, for the nodes n0 to n2, of which n0 is in rack r1. */
static void
check_against_recount(const struct resource_slice *const *slices,
                      const struct device_question *question)
{
    const label_span rack = {&(struct label){atom_find("rack"), atom_find("r1")}, 1}, none = {0};
    int64_t n_devices = 0, largest = -1, on_node[3] = {0};
    bool has_selectors = false, fails = false;
    for (size_t s = 0; s < N_NAMES; s++) {
        const struct resource_slice *slice = slices[s];
        if (!slice || count_in_pool(slices, slice, 1)) {
            continue;
        }
        bool is_complete = count_in_pool(slices, slice, 0) == slice->n_pool_slices;
        struct slice_match match = resource_slice_match(slice, question->filter, NULL);
        fails |= match.failed != 0;
        for (int32_t i = 0; i < slice->n_devices; i++) {
            if (!(match.possible >> i & 1)) {
                continue;
            }
            n_devices += is_complete || !question->source;
            if (question->source && slice_device_counters(slice, i).n) {
                largest = MAX(largest, slice_device_counters(slice, i).items[0].value);
            }
            const struct device_reach *reach = slice_device_reach(slice, i);
            has_selectors |= reach->terms.n != 0;
            for (int node = 0; node < 3; node++) {
                char name[] = {'n', (char) ('0' + node), '\0'};
                on_node[node] += device_reach_matches(reach, name, node ? &none : &rack);
            }
        }
    }
    struct device_summary summary = device_catalog_ask(catalog, question);
    int64_t most = MIN(MAX(on_node[0], MAX(on_node[1], on_node[2])), MAX_CLAIM_DEVICES);
    assert_int_equal(summary.n_devices, MIN(n_devices, question->enough));
    assert_int_equal(summary.largest, largest);
    assert_int_equal(summary.error != NULL, fails);
    assert_in_range(summary.most_on_node, most, has_selectors ? MAX_CLAIM_DEVICES : most);
}

/* Returns the new slice of that name, or NULL. */
static const struct resource_slice *
change_at_random(const char *name)
{
    static const char *const reaches[] = {
        "nodeName: n0",   "nodeName: n1",      "nodeName: n1",      NULL,
        "allNodes: true", LABEL("rack", "r1"), LABEL("rack", "r2"),
    };
    if (!sample_random(3)) {
        drop(name);
        return NULL;
    }
    int memory[20], pool = (int) sample_random(3), generation = (int) sample_random(3);
    size_t n = sample_random(sample_random(4) ? 4 : ARRAY_SIZE(memory));
    for (size_t i = 0; i < n; i++) {
        memory[i] = (int) sample_random(40);
    }
    return put(name, STRINGS("p", "q", "r")[pool], generation, 1 + (pool + generation) % 2,
               reaches[sample_random(ARRAY_SIZE(reaches))], memory, n);
}

TEST(incremental_sums_equal_a_rebuild)
{
    kept_atom("rack");
    kept_atom("r1");
    const struct device_question questions[] = {
        {filter_of("true"), 1000},
        {filter_of(IS_BIG), 2},
        {filter_of("true"), 4, &counter},
        {filter_of("!" IS_BIG), 1000, &capacity},
    };
    const char *answers[ARRAY_SIZE(questions)];
    for (size_t q = 0; q < ARRAY_SIZE(questions); q++) {
        answers[q] = describe(catalog, &questions[q]);
    }
    const struct resource_slice *slices[N_NAMES] = {0};
    for (int step = 0; step < 2000; step++) {
        size_t index = sample_random(N_NAMES);
        slices[index] = change_at_random((char[]){'s', (char) ('0' + index), '\0'});

        struct device_catalog *rebuilt = device_catalog_create(NULL, NULL);
        struct table visited = {0};
        device_catalog_visit(catalog, on_slice, &visited);
        size_t n_counting = 0;
        for (size_t s = 0; s < N_NAMES; s++) {
            if (slices[s]) {
                device_catalog_set_slice(rebuilt, slices[s]->meta.name, slices[s]);
                const void *expected = count_in_pool(slices, slices[s], 1) ? NULL : slices[s];
                assert_ptr_equal(table_find(&announced, NULL, slices[s]->meta.name), expected);
                assert_ptr_equal(table_find(&visited, NULL, slices[s]->meta.name), expected);
                n_counting += expected != NULL;
            }
        }
        assert_int_equal(table_count(&announced), n_counting);
        assert_int_equal(table_count(&visited), n_counting);
        table_destroy(&visited);

        bool has_changed = false;
        for (size_t q = 0; q < ARRAY_SIZE(questions); q++) {
            const char *answer = describe(catalog, &questions[q]);
            assert_string_equal(answer, describe(rebuilt, &questions[q]));
            check_against_recount(slices, &questions[q]);
            has_changed |= !str_equal(answer, answers[q]);
            answers[q] = answer;
        }
        assert_int_equal(device_catalog_take_change(catalog), has_changed);
        device_catalog_destroy(rebuilt);
        if (step % 100 == 0) {
            device_catalog_trim(catalog);
        }
    }
}

#define CATALOG_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        CATALOG_TEST(the_largest_figure_follows_the_devices_that_match),
        CATALOG_TEST(a_device_that_cannot_hold_the_request_has_no_figure),
        CATALOG_TEST(only_a_pools_newest_generation_counts),
        CATALOG_TEST(an_incomplete_pool_raises_a_sources_figure_but_does_not_serve_it),
        CATALOG_TEST(a_node_has_its_own_devices_and_those_that_select_it),
        CATALOG_TEST(an_error_lasts_as_long_as_its_devices),
        CATALOG_TEST(devices_beyond_what_was_asked_are_no_change),
        CATALOG_TEST(a_forgotten_question_is_reported_once_and_then_costs_nothing),
        CATALOG_TEST(incremental_sums_equal_a_rebuild),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
