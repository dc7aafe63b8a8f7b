/* A rotation puts one job first, keeps the others' order, and gains their user nothing. */
#include "unit/model/sample.h"

#include "control/top/rotation.h"
#include "usher/base/vec.h"

#define N 12

static int
compare_times(const void *a, const void *b)
{
    return COMPARE(*(const usec_t *) a, *(const usec_t *) b);
}

static void
draw_sorted(usec_t *times, uint64_t range, usec_t step)
{
    for (size_t i = 0; i < N; i++) {
        times[i] = USEC_DAY + (usec_t) sample_random(range) * step;
    }
    qsort(times, N, sizeof *times, compare_times);
}

static size_t
count_before(const usec_t *times, usec_t limit)
{
    size_t n = 0;
    for (size_t i = 0; i < N; i++) {
        n += times[i] < limit;
    }
    return n;
}

TEST(no_series_of_requests_passes_another_users_job)
{
    static const usec_t steps[] = {1, USEC_SECOND, 7 * USEC_MINUTE};
    for (int round = 0; round < 1000; round++) {
        usec_t own[N], others[N], original[N], before[N];
        draw_sorted(own, 60, steps[round % 3]);
        draw_sorted(others, 60, steps[round % 3]);
        memcpy(original, own, sizeof own);
        for (int request = 0; request < 30; request++) {
            size_t first = 1 + sample_random(N - 1);
            memcpy(before, own, sizeof own);
            rotation_apply(own, N, first, others, N);
            for (size_t i = 0, previous = first; i < N; i++) {
                if (i != first) {
                    bool is_same_tie = previous != first && own[previous] == before[previous];
                    assert_true(own[previous] < own[i] || (is_same_tie && own[i] == before[i]));
                    previous = i;
                }
            }
            qsort(own, N, sizeof *own, compare_times);
            for (size_t i = 0; i < N; i++) {
                assert_true(count_before(own, others[i]) <= count_before(original, others[i]));
                assert_true(count_before(own, others[i] + 1) <=
                            count_before(original, others[i] + 1));
                assert_true(own[i] > original[i] - MAX_RUN_SPAN);
            }
        }
    }
}

TEST(only_the_last_job_of_each_run_moves)
{
    usec_t own[] = {10, 20, 30, 50, 60, 80, 90, 110};
    const usec_t others[] = {5, 40, 70, 100};
    const usec_t expected[] = {10, 20, 49, 50, 79, 80, 9, 110};
    rotation_apply(own, ARRAY_SIZE(own), 6, others, ARRAY_SIZE(others));
    assert_memory_equal(own, expected, sizeof own);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(no_series_of_requests_passes_another_users_job),
        SAMPLE_TEST(only_the_last_job_of_each_run_moves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
