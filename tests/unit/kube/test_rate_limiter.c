/* Which class may send, and when, on a simulated clock. */
#include "kube/rate_limiter.h"
#include "unit/test.h"

static const bool everyone[KUBE_N_CLASSES] = {false, true, true, true, true};

/* Sends as many requests as the rate limiter allows, and returns their number. */
static unsigned
fill(struct rate_limiter *limiter, const bool waiting[KUBE_N_CLASSES])
{
    unsigned n = 0;
    for (enum kube_class class; (class = rate_limiter_choose(limiter, waiting)) != KUBE_N_CLASSES;
         n++) {
        rate_limiter_sent(limiter, class, 0);
    }
    return n;
}

TEST(a_bucket_gives_its_burst_and_then_its_rate)
{
    struct token_bucket bucket = token_bucket_make(50, 10);
    usec_t now = USEC_HOUR;
    for (int i = 0; i < 110; i++) {
        usec_t wait = token_bucket_wait(&bucket, now);
        assert_int_equal(wait == 0, i < 10);
        now += wait;
        token_bucket_wait(&bucket, now);
        token_bucket_take(&bucket);
    }
    assert_in_range(now - USEC_HOUR, 2 * USEC_SECOND, 2 * USEC_SECOND + USEC_MS);
}

TEST(every_class_leaves_room_for_those_above_it)
{
    struct rate_limiter limiter;
    rate_limiter_init(&limiter, -1, 0);
    unsigned total = 0;
    for (enum kube_class class = KUBE_EVENT; class >= KUBE_URGENT; class --) {
        bool waiting[KUBE_N_CLASSES] = {0};
        waiting[class] = true;
        unsigned sent = fill(&limiter, waiting);
        assert_true(sent > 0);
        total += sent;
    }
    assert_int_equal(total, RATE_LIMITER_MAX_WINDOW);
}

TEST(under_contention_classes_share_by_weight)
{
    struct rate_limiter limiter;
    rate_limiter_init(&limiter, -1, 0);
    unsigned turns[KUBE_N_CLASSES] = {0};
    for (int i = 0; i < 1500; i++) {
        enum kube_class class = rate_limiter_choose(&limiter, everyone);
        rate_limiter_sent(&limiter, class, 0);
        rate_limiter_ended(&limiter, class, 0);
        turns[class]++;
    }
    assert_memory_equal(turns, ((unsigned[]){0, 800, 400, 200, 100}), sizeof turns);
}

TEST(a_new_urgent_write_goes_next)
{
    struct rate_limiter limiter;
    rate_limiter_init(&limiter, -1, 0);
    for (int i = 0; i < 100; i++) {
        enum kube_class class =
            rate_limiter_choose(&limiter, (bool[]){false, false, true, true, true});
        rate_limiter_sent(&limiter, class, 0);
        rate_limiter_ended(&limiter, class, 0);
        assert_int_equal(rate_limiter_choose(&limiter, everyone), KUBE_URGENT);
    }
}

TEST(statuses_and_events_wait_for_a_short_run_of_urgent_writes)
{
    struct rate_limiter limiter;
    rate_limiter_init(&limiter, -1, 0);
    usec_t now = USEC_HOUR;
    assert_int_equal(rate_limiter_low_priority_wait(&limiter, now), 0);
    for (int i = 0; i < 3; i++) {
        rate_limiter_sent(&limiter, KUBE_URGENT, now);
        now += 10 * USEC_MS;
        assert_true(rate_limiter_low_priority_wait(&limiter, now) > 0);
        rate_limiter_ended(&limiter, KUBE_URGENT, now);
        now += USEC_MS;
        assert_in_range(rate_limiter_low_priority_wait(&limiter, now), 1, 5 * USEC_MS);
    }
    assert_int_equal(rate_limiter_low_priority_wait(&limiter, now + 5 * USEC_MS), 0);
}

TEST(statuses_and_events_do_not_wait_for_an_endless_run_of_urgent_writes)
{
    struct rate_limiter limiter;
    rate_limiter_init(&limiter, -1, 0);
    usec_t now = USEC_HOUR;
    for (int i = 0; i < 100; i++) {
        rate_limiter_sent(&limiter, KUBE_URGENT, now);
        assert_int_equal(rate_limiter_low_priority_wait(&limiter, now) > 0, i < 10);
        now += 10 * USEC_MS;
        rate_limiter_ended(&limiter, KUBE_URGENT, now);
    }
    now += USEC_SECOND;
    rate_limiter_sent(&limiter, KUBE_URGENT, now);
    assert_true(rate_limiter_low_priority_wait(&limiter, now) > 0);
}

TEST(overload_slows_everything_down_until_the_server_copes)
{
    struct rate_limiter limiter;
    rate_limiter_init(&limiter, -1, 0);
    usec_t now = USEC_HOUR;
    for (int i = 0; i < RATE_LIMITER_MAX_WINDOW; i++) {
        rate_limiter_slow_down(&limiter, now - 1, now);
    }
    assert_int_equal(limiter.window, RATE_LIMITER_MAX_WINDOW / 2);

    for (usec_t last = 0, pause; (pause = rate_limiter_pause(&limiter, now)) < USEC_SECOND;
         last = pause) {
        assert_true(pause > last);
        now += pause;
        rate_limiter_slow_down(&limiter, now, now);
    }
    assert_int_equal(rate_limiter_pause(&limiter, now), USEC_SECOND);
    assert_in_range(fill(&limiter, everyone), 2, 4);

    for (int i = 0; i < 2 * RATE_LIMITER_MAX_WINDOW; i++) {
        rate_limiter_speed_up(&limiter);
    }
    assert_int_equal(limiter.window, RATE_LIMITER_MAX_WINDOW);
}

TEST(backoff_doubles_to_a_limit_and_honours_the_server)
{
    struct retry retry = {0};
    assert_in_range(kube_retry_later(&retry, NULL), 50000, 62500);
    assert_in_range(kube_retry_later(&retry, NULL), 100000, 125000);
    struct kube_reply reply = {.retry_after = 5 * USEC_SECOND};
    assert_in_range(kube_retry_later(&retry, &reply), 5000 * USEC_MS, 6250 * USEC_MS);
    retry.failures = 1000;
    assert_in_range(kube_retry_later(&retry, NULL), 30000 * USEC_MS, 37500 * USEC_MS);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bucket_gives_its_burst_and_then_its_rate),
        cmocka_unit_test(every_class_leaves_room_for_those_above_it),
        cmocka_unit_test(under_contention_classes_share_by_weight),
        cmocka_unit_test(a_new_urgent_write_goes_next),
        cmocka_unit_test(statuses_and_events_wait_for_a_short_run_of_urgent_writes),
        cmocka_unit_test(statuses_and_events_do_not_wait_for_an_endless_run_of_urgent_writes),
        cmocka_unit_test(overload_slows_everything_down_until_the_server_copes),
        cmocka_unit_test(backoff_doubles_to_a_limit_and_honours_the_server),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
