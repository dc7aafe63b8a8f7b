#include <inttypes.h>
#include <string.h>

#include "sample.h"
#include "usher/model/resources.h"

static quantity_t
parse(const char *text)
{
    quantity_t value = 0;
    if (!quantity_parse(text, &value)) {
        fail_msg("cannot parse %.40s", text);
    }
    return value;
}

TEST(every_spelling_is_exact_and_rounds_up_to_a_billionth)
{
    static const char *const cases[][2] = {
        {"1.5", "1500m"},
        {".5", "500m"},
        {"1.", "1"},
        {"+2", "2"},
        {"-1.5k", "-1500"},
        {"1E", "1E"},
        {"1E3", "1k"},
        {"1e-3", "1m"},
        {"1.5Gi", "1610612736"},
        {"0.1n", "1n"},
        {"-0.1n", "-1n"},
        {"000.000", "0"},
        {"0.0009765625Ki", "1"},
        {"1e-400", "1n"},
        {"0.00097656250000000000000000000000000000000001Ki", "1000000001n"},
        {"9007199254740993", "9007199254740993"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_string_equal(quantity_format(parse(cases[i][0])).text, cases[i][1]);
    }
}

TEST(what_is_not_a_quantity_is_refused)
{
    static const char *const cases[] = {
        NULL, "",    ".",     "-",     "1K",   "Gi",   "1 Gi",
        "1e", "1e+", "1e1.5", "1.2.3", "0x10", "1GiB", "--1",
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        quantity_t value;
        assert_false(quantity_parse(cases[i], &value));
    }
}

TEST(absurd_figures_saturate)
{
    assert_true(parse("1e99999999999999999999999") == QUANTITY_MAX);
    assert_true(parse("0e99999999999999999999999") == 0);
    assert_true(parse("7e-99999999999999999999999") == 1);
    assert_true(parse("-99999999999999999999999999999999999999999999Ei") == -QUANTITY_MAX);
    assert_int_equal(quantity_to_amount("cpu", parse("1E")), AMOUNT_MAX);
    assert_int_equal(quantity_to_amount("memory", parse("9Ei")), AMOUNT_MAX);
    assert_true(quantity_add(QUANTITY_MAX, QUANTITY_MAX) == QUANTITY_MAX);
    assert_true(quantity_multiply(QUANTITY_MAX - 1, -QUANTITY_MAX) == -QUANTITY_MAX);
}

TEST(amounts_round_up_and_print_canonically)
{
    assert_int_equal(quantity_to_amount("cpu", parse("100u")), 1);
    assert_int_equal(quantity_to_amount("memory", parse("1100m")), 2);
    assert_string_equal(amount_format("cpu", 1500).text, "1500m");
    assert_string_equal(amount_format("cpu", 2048000).text, "2048");
    assert_string_equal(amount_format("memory", 1536 << 20).text, "1536Mi");
    assert_string_equal(amount_format("memory", 1000000).text, "1M");
    assert_string_equal(amount_format("hugepages-2Mi", 0).text, "0");
}

TEST(json_numbers_are_quantities)
{
    amount_span amounts;
    void *owner = (void *) sample_keep(rc_new(0));
    assert_null(amounts_decode(owner, sample("{memory: 9007199254740993, cpu: 0.1}"), &amounts));
    assert_int_equal(amounts.items[0].value, 100);
    assert_int_equal(amounts.items[1].value, 9007199254740993);
    assert_string_equal(amounts_decode(owner, sample("{cpu: -1}"), &amounts),
                        "cpu: must not be negative");
}

TEST(any_amount_survives_printing)
{
    for (int i = 0; i < 100000; i++) {
        const char *resource = i % 2 ? "cpu" : "memory";
        uint64_t bits = sample_random(UINT64_MAX) >> sample_random(64) << sample_random(64);
        int64_t amount = (int64_t) (bits >> 1);
        quantity_t value = parse(amount_format(resource, amount).text);
        assert_int_equal(quantity_to_amount(resource, value), amount);
    }
}

TEST(binary_fractions_agree_with_wide_arithmetic)
{
    static const char *const suffixes[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
    for (int i = 0; i < 20000; i++) {
        uint64_t fraction = sample_random(1000000000000000), scale = sample_random(7);
        char *text = xasprintf("0.%015" PRIu64 "%s", fraction, suffixes[scale]);
        assert_true(parse(text) == (((quantity_t) fraction << 10 * scale) + 999999) / 1000000);
        free(text);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(every_spelling_is_exact_and_rounds_up_to_a_billionth),
        SAMPLE_TEST(what_is_not_a_quantity_is_refused),
        SAMPLE_TEST(absurd_figures_saturate),
        SAMPLE_TEST(amounts_round_up_and_print_canonically),
        SAMPLE_TEST(json_numbers_are_quantities),
        SAMPLE_TEST(any_amount_survives_printing),
        SAMPLE_TEST(binary_fractions_agree_with_wide_arithmetic),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
