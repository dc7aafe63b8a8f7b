/* How real starts correct the ranges of later estimates. */
#include "unit/model/sample.h"

#include "usher/forecast/accuracy.h"

#define HOUR USEC_HOUR

/* Every start is foretold for exactly an hour on, and comes within 'spread' of that. */
static struct accuracy_figures
score(usec_t spread, struct estimate *last)
{
    struct accuracy *accuracy = accuracy_create();
    for (int i = 0; i < 2 * ACCURACY_WINDOW; i++) {
        *last = (struct estimate){ESTIMATE_KNOWN, 2 * HOUR, 2 * HOUR, 2 * HOUR,
                                  .footing = FOOTING_USUAL};
        struct issued_estimate issued = accuracy_issue(accuracy, HOUR, last);
        accuracy_score(accuracy, &issued,
                       2 * HOUR - spread + (usec_t) sample_random(2 * (uint64_t) spread + 1));
    }
    struct accuracy_figures figures = accuracy_figures(accuracy);
    accuracy_destroy(accuracy);
    return figures;
}

TEST(ranges_grow_until_they_hold_four_starts_in_five)
{
    struct estimate last;
    struct accuracy_figures figures = score(20 * USEC_MINUTE, &last);
    assert_in_range((int) (100 * figures.coverage), 76, 84);
    assert_in_range(figures.median_error, 9 * USEC_MINUTE, 11 * USEC_MINUTE);
    assert_int_equal(last.start, 2 * HOUR);

    figures = score(0, &last);
    assert_int_equal(figures.n_in_range, figures.n_scored);
    assert_int_equal(last.earliest, last.latest);
}

TEST(starts_that_come_true_narrow_only_their_own_footing_and_never_a_guess)
{
    for (enum estimate_footing scored = 0; scored < N_FOOTINGS; scored++) {
        struct accuracy *accuracy = accuracy_create();
        struct estimate wide = {ESTIMATE_KNOWN, 3 * HOUR, 2 * HOUR, 9 * HOUR, .footing = scored};
        for (int i = 0; i < 100; i++) {
            struct estimate estimate = wide;
            struct issued_estimate issued = accuracy_issue(accuracy, HOUR, &estimate);
            accuracy_score(accuracy, &issued, wide.start);
        }
        for (wide.footing = 0; wide.footing < N_FOOTINGS; wide.footing++) {
            struct estimate estimate = wide;
            accuracy_issue(accuracy, HOUR, &estimate);
            assert_int_equal(estimate.latest < wide.latest,
                             wide.footing == scored && scored != FOOTING_GUESS);
        }
        accuracy_destroy(accuracy);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(ranges_grow_until_they_hold_four_starts_in_five),
        SAMPLE_TEST(starts_that_come_true_narrow_only_their_own_footing_and_never_a_guess),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
