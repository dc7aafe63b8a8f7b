#include "unit/test.h"
#include "usher/base/retry.h"

static const struct retry_policy exact = {.first = 10, .limit = 500, .factor = 4};

TEST(the_delay_grows_by_the_factor_up_to_the_limit)
{
    const usec_t expected[] = {10, 10, 40, 160, 500, 500};
    for (uint32_t failures = 0; failures < ARRAY_SIZE(expected); failures++) {
        assert_int_equal(retry_delay(&exact, failures, 0), expected[failures]);
    }
    assert_int_equal(retry_delay(&exact, UINT32_MAX, 0), 500);
    assert_int_equal(retry_delay(&(struct retry_policy){.limit = 500, .factor = 2}, UINT32_MAX, 0),
                     0);
}

TEST(a_minimum_overrides_a_shorter_delay_and_the_limit)
{
    assert_int_equal(retry_delay(&exact, 2, 30), 40);
    assert_int_equal(retry_delay(&exact, 2, 900), 900);
}

TEST(jitter_only_lengthens_the_delay_and_covers_its_range)
{
    const struct retry_policy policy = {8, 8, .factor = 2, .jitter_percent = 25};
    unsigned seen = 0;
    for (int i = 0; i < 1000; i++) {
        seen |= 1U << retry_delay(&policy, 1, 0);
    }
    assert_int_equal(seen, 1U << 8 | 1U << 9 | 1U << 10);
}

TEST(failures_add_up_until_a_reset)
{
    struct retry retry = {0};
    assert_int_equal(retry_wait(&retry, 1000), 0);
    assert_int_equal(retry_fail(&retry, &exact, 1000, 0), 10);
    assert_int_equal(retry_fail(&retry, &exact, 1010, 0), 40);
    assert_int_equal(retry_wait(&retry, 1020), 30);
    assert_int_equal(retry_wait(&retry, 1051), 0);
    retry_reset(&retry);
    assert_int_equal(retry_wait(&retry, 1020), 0);
    assert_int_equal(retry_fail(&retry, &exact, 1020, 0), 10);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_delay_grows_by_the_factor_up_to_the_limit),
        cmocka_unit_test(a_minimum_overrides_a_shorter_delay_and_the_limit),
        cmocka_unit_test(jitter_only_lengthens_the_delay_and_covers_its_range),
        cmocka_unit_test(failures_add_up_until_a_reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
