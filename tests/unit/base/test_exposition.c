#include "unit/test.h"

#include <math.h>

#include "usher/base/exposition.h"

TEST(label_values_stay_text_and_keys_are_sorted)
{
    struct buf text = {0};
    struct exposition out = {.text = &text, .common = {"m", NULL}};
    exposition_begin(&out, "x", "gauge", "Help.");
    exposition_add(&out, LABELS({"z", "a\"} 1\nb\\"}, {NULL, "left out"}, {"a", "é"}), 1);
    assert_string_equal(text.data, "# HELP x Help.\n# TYPE x gauge\n"
                                   "x{a=\"é\",m=\"\",z=\"a\\\"} 1\\nb\\\\\"} 1\n");
    buf_destroy(&text);
}

TEST(a_metric_without_samples_leaves_no_trace)
{
    struct buf text = {0};
    struct exposition out = {.text = &text};
    exposition_begin(&out, "empty", "gauge", "Help.");
    out.subject[0] = (struct exposition_label){"queue", "q"};
    exposition_single(&out, "x", "counter", "More.", 0);
    assert_string_equal(text.data, "# HELP x More.\n# TYPE x counter\nx 0\n");
    buf_destroy(&text);
}

TEST(values_are_spelt_as_prometheus_reads_them)
{
    struct buf text = {0};
    struct exposition out = {.text = &text, .name = "x"};
    const double values[] = {0.1, -2, 0x1p60, 1e30, INFINITY, -INFINITY, NAN};
    for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
        exposition_add(&out, NULL, values[i]);
    }
    assert_string_equal(text.data,
                        "x 0.1\nx -2\nx 1152921504606846976\nx 1e+30\nx +Inf\nx -Inf\nx NaN\n");
    buf_destroy(&text);
}

TEST(buckets_are_cumulative_and_include_their_bound)
{
    static histogram_bounds bounds = {1, 2.5};
    struct histogram histogram = {0};
    const double values[] = {0, 1, 2, 7};
    for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
        histogram_observe(&histogram, bounds, values[i]);
    }
    struct buf text = {0};
    struct exposition out = {.text = &text, .name = "x"};
    exposition_add_histogram(&out, LABELS({"q", "a"}), bounds, &histogram);
    assert_string_equal(text.data, "x_bucket{q=\"a\",le=\"1\"} 2\n"
                                   "x_bucket{q=\"a\",le=\"2.5\"} 3\n"
                                   "x_bucket{q=\"a\",le=\"+Inf\"} 4\n"
                                   "x_sum{q=\"a\"} 10\n"
                                   "x_count{q=\"a\"} 4\n");
    buf_destroy(&text);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(label_values_stay_text_and_keys_are_sorted),
        cmocka_unit_test(a_metric_without_samples_leaves_no_trace),
        cmocka_unit_test(values_are_spelt_as_prometheus_reads_them),
        cmocka_unit_test(buckets_are_cumulative_and_include_their_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
