#include <stdlib.h>

#include "cli/output/figures.h"
#include "unit/test.h"

#define GIB (1024.0 * 1024 * 1024)

static void
only_all_is_a_hundred_percent_and_only_nothing_is_none(void **state UNUSED)
{
    static const struct {
        double part;
        int decimals;
        const char *text;
    } cases[] = {
        {0, 0, "0%"},      {4, 0, "<1%"},     {6, 0, "1%"},         {994, 0, "99%"},
        {996, 0, ">99%"},  {1000, 0, "100%"}, {1004, 0, ">100%"},   {1250, 0, "125%"},
        {0.4, 1, "<0.1%"}, {996, 1, "99.6%"}, {999.6, 1, ">99.9%"}, {1000, 1, "100.0%"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_string_equal(figure_percent(cases[i].part, 1000, cases[i].decimals).text,
                            cases[i].text);
    }
}

static void
a_small_figure_is_not_zero(void **state UNUSED)
{
    assert_string_equal(figure_fixed(0, 4).text, "0.0000");
    assert_string_equal(figure_fixed(0.00003, 4).text, "0.00003");
    assert_string_equal(figure_amount(NULL, 0.0002, NULL, 0).text, "0.0002");
}

static void
an_amount_is_short_while_it_is_far_from_those_beside_it(void **state UNUSED)
{
    assert_string_equal(figure_amount("memory", 1.54 * GIB, &(double){4 * GIB}, 1).text, "1.5Gi");
    assert_string_equal(figure_amount("memory", 4 * GIB, &(double){4 * GIB}, 1).text, "4Gi");
    assert_string_equal(figure_amount("memory", 99.96 * GIB, &(double){100 * GIB}, 1).text,
                        "99.96Gi");
}

/* In bytes. */
static double
read_back(struct figure figure)
{
    char *suffix;
    double number = strtod(figure.text, &suffix);
    for (const char *unit = "KMGTPE"; *suffix; unit++) {
        number *= 1024;
        if (*unit == *suffix) {
            break;
        }
    }
    return number;
}

static void
amounts_that_differ_by_a_byte_keep_their_order(void **state UNUSED)
{
    static const double sizes[] = {
        1023, 1024, 1536, GIB, 1.05 * GIB - 0.2, 100 * GIB, 4096 * GIB, 1000 * 1024 * GIB};
    for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
        for (int64_t gap = 1; gap < (int64_t) sizes[i]; gap *= 3) {
            double pair[] = {sizes[i] - (double) gap, sizes[i]};
            assert_true(read_back(figure_amount("memory", pair[0], pair, 2)) <
                        read_back(figure_amount("memory", pair[1], pair, 2)));
        }
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_all_is_a_hundred_percent_and_only_nothing_is_none),
        cmocka_unit_test(a_small_figure_is_not_zero),
        cmocka_unit_test(an_amount_is_short_while_it_is_far_from_those_beside_it),
        cmocka_unit_test(amounts_that_differ_by_a_byte_keep_their_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
