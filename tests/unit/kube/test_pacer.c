/* Who gets to send, and when, on a simulated clock. */
#include "kube/pacer.h"
#include "unit/test.h"

static const bool everyone[KUBE_N_CLASSES] = {false, true, true, true, true};

/* Sends as many as the pacer allows, and returns their number. */
static unsigned
fill(struct pacer *pacer, const bool waiting[KUBE_N_CLASSES])
{
    unsigned n = 0;
    for (enum kube_class class; (class = pacer_choose(pacer, waiting)) != KUBE_N_CLASSES; n++) {
        pacer_sent(pacer, class, 0);
    }
    return n;
}

TEST(a_bucket_gives_its_burst_and_then_its_rate)
{
    struct bucket bucket = bucket_make(50, 10);
    usec_t now = USEC_HOUR;
    for (int i = 0; i < 110; i++) {
        usec_t wait = bucket_wait(&bucket, now);
        assert_int_equal(wait == 0, i < 10);
        now += wait;
        bucket_wait(&bucket, now);
        bucket_take(&bucket);
    }
    assert_in_range(now - USEC_HOUR, 2 * USEC_SECOND, 2 * USEC_SECOND + USEC_MS);
}

TEST(every_class_leaves_room_for_those_above_it)
{
    struct pacer pacer;
    pacer_init(&pacer, -1, 0);
    unsigned total = 0;
    for (enum kube_class class = KUBE_EVENT; class >= KUBE_URGENT; class --) {
        bool waiting[KUBE_N_CLASSES] = {0};
        waiting[class] = true;
        unsigned sent = fill(&pacer, waiting);
        assert_true(sent > 0);
        total += sent;
    }
    assert_int_equal(total, PACER_MAX_WINDOW);
}

TEST(under_contention_classes_share_by_weight)
{
    struct pacer pacer;
    pacer_init(&pacer, -1, 0);
    unsigned turns[KUBE_N_CLASSES] = {0};
    for (int i = 0; i < 1500; i++) {
        enum kube_class class = pacer_choose(&pacer, everyone);
        pacer_sent(&pacer, class, 0);
        pacer_ended(&pacer, class, 0);
        turns[class]++;
    }
    assert_memory_equal(turns, ((unsigned[]){0, 800, 400, 200, 100}), sizeof turns);
}

TEST(a_new_urgent_write_goes_next)
{
    struct pacer pacer;
    pacer_init(&pacer, -1, 0);
    for (int i = 0; i < 100; i++) {
        enum kube_class class = pacer_choose(&pacer, (bool[]){false, false, true, true, true});
        pacer_sent(&pacer, class, 0);
        pacer_ended(&pacer, class, 0);
        assert_int_equal(pacer_choose(&pacer, everyone), KUBE_URGENT);
    }
}

TEST(a_few_urgent_writes_in_a_row_have_the_right_of_way)
{
    struct pacer pacer;
    pacer_init(&pacer, -1, 0);
    usec_t now = USEC_HOUR;
    assert_int_equal(pacer_right_of_way(&pacer, now), 0);
    for (int i = 0; i < 3; i++) {
        pacer_sent(&pacer, KUBE_URGENT, now);
        now += 10 * USEC_MS;
        assert_true(pacer_right_of_way(&pacer, now) > 0);
        pacer_ended(&pacer, KUBE_URGENT, now);
        now += USEC_MS;
        assert_in_range(pacer_right_of_way(&pacer, now), 1, 5 * USEC_MS);
    }
    assert_int_equal(pacer_right_of_way(&pacer, now + 5 * USEC_MS), 0);
}

TEST(endless_urgent_writes_lose_the_right_of_way_until_they_pause)
{
    struct pacer pacer;
    pacer_init(&pacer, -1, 0);
    usec_t now = USEC_HOUR;
    for (int i = 0; i < 100; i++) {
        pacer_sent(&pacer, KUBE_URGENT, now);
        assert_int_equal(pacer_right_of_way(&pacer, now) > 0, i < 10);
        now += 10 * USEC_MS;
        pacer_ended(&pacer, KUBE_URGENT, now);
    }
    now += USEC_SECOND;
    pacer_sent(&pacer, KUBE_URGENT, now);
    assert_true(pacer_right_of_way(&pacer, now) > 0);
}

TEST(setbacks_slow_everything_down_until_the_server_copes)
{
    struct pacer pacer;
    pacer_init(&pacer, -1, 0);
    usec_t now = USEC_HOUR;
    for (int i = 0; i < PACER_MAX_WINDOW; i++) {
        pacer_set_back(&pacer, now - 1, now);
    }
    assert_int_equal(pacer.window, PACER_MAX_WINDOW / 2);

    for (usec_t last = 0, pause; (pause = pacer_pause(&pacer, now)) < USEC_SECOND; last = pause) {
        assert_true(pause > last);
        now += pause;
        pacer_set_back(&pacer, now, now);
    }
    assert_int_equal(pacer_pause(&pacer, now), USEC_SECOND);
    assert_in_range(fill(&pacer, everyone), 2, 4);

    for (int i = 0; i < 2 * PACER_MAX_WINDOW; i++) {
        pacer_answered(&pacer);
    }
    assert_int_equal(pacer.window, PACER_MAX_WINDOW);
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
        cmocka_unit_test(a_few_urgent_writes_in_a_row_have_the_right_of_way),
        cmocka_unit_test(endless_urgent_writes_lose_the_right_of_way_until_they_pause),
        cmocka_unit_test(setbacks_slow_everything_down_until_the_server_copes),
        cmocka_unit_test(backoff_doubles_to_a_limit_and_honours_the_server),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
