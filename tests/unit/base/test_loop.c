#include "unit/test.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "usher/base/clock.h"
#include "usher/base/loop.h"

#define N_TIMERS 200

static struct {
    struct loop *loop;
    struct timer timers[N_TIMERS];
    bool armed[N_TIMERS];
    usec_t not_before[N_TIMERS];
    int changes_left, fired;
    unsigned seed;
} run;

static void
change_a_timer(void)
{
    size_t i = (size_t) rand_r(&run.seed) % N_TIMERS;
    int choice = rand_r(&run.seed) % 8;
    usec_t delay = choice == 0 ? USEC_NEVER : choice == 1 ? 0 : rand_r(&run.seed) % 3000;
    run.armed[i] = choice != 0 && choice != 2;
    if (choice == 2) {
        timer_cancel(run.loop, &run.timers[i]);
    } else {
        run.not_before[i] = run.armed[i] ? clock_monotonic() + delay : 0;
        timer_start(run.loop, &run.timers[i], delay);
    }
}

static void
check_and_meddle(struct timer *timer)
{
    size_t index = (size_t) (timer - run.timers);
    assert_true(run.armed[index]);
    assert_true(clock_monotonic() >= run.not_before[index]);
    run.armed[index] = false;
    run.fired++;
    for (size_t i = 0; i < N_TIMERS; i++) {
        assert_int_equal(timer_is_armed(&run.timers[i]), run.armed[i]);
        assert_true(!run.armed[i] || run.timers[i].due >= timer->due);
    }
    for (int i = 0; i < 3 && run.changes_left; i++, run.changes_left--) {
        change_a_timer();
    }
}

static bool
any_is_armed(void)
{
    bool any = false;
    for (size_t i = 0; i < N_TIMERS; i++) {
        any |= run.armed[i];
    }
    return any;
}

TEST(timers_fire_once_in_order_and_never_early_while_callbacks_move_them)
{
    for (unsigned seed = 1; seed <= 10; seed++) {
        run = (__typeof__(run)){.loop = loop_create(), .changes_left = 3000, .seed = seed};
        for (size_t i = 0; i < N_TIMERS; i++) {
            run.timers[i].fire = check_and_meddle;
        }
        for (size_t i = 0; i < N_TIMERS; i++) {
            change_a_timer();
        }
        while (any_is_armed()) {
            loop_turn(run.loop);
        }
        assert_true(run.fired >= 1000);
        loop_destroy(run.loop);
    }
}

static void
yield(struct timer *timer)
{
    run.fired++;
    timer_start(run.loop, timer, 0);
}

static void
count_call(void *calls, int fd UNUSED, uint32_t events)
{
    assert_int_equal(events, EPOLLIN);
    ++*(int *) calls;
}

TEST(a_timer_that_yields_lets_descriptors_be_served)
{
    run = (__typeof__(run)){.loop = loop_create()};
    struct timer timer = {.fire = yield};
    int fd = eventfd(1, 0), calls = 0;
    loop_watch(run.loop, fd, EPOLLIN, count_call, &calls);
    timer_start(run.loop, &timer, 0);
    while (run.fired < 100) {
        loop_turn(run.loop);
    }
    assert_true(calls >= run.fired);
    timer_cancel(run.loop, &timer);
    loop_forget(run.loop, fd);
    close(fd);
    loop_destroy(run.loop);
}

struct pair {
    struct loop *loop;
    int fds[2];
    int calls, stale_calls;
};

/* Puts a descriptor that is not ready in the place of the other one. */
static void
replace_the_other(void *pair_, int fd, uint32_t events UNUSED)
{
    struct pair *pair = pair_;
    int other = pair->fds[fd == pair->fds[0]], idle = eventfd(0, 0);
    pair->calls++;
    loop_forget(pair->loop, other);
    dup2(idle, other);
    close(idle);
    loop_watch(pair->loop, other, EPOLLIN, count_call, &pair->stale_calls);
}

TEST(a_reused_descriptor_gets_no_events_of_the_old_one)
{
    struct pair pair = {.loop = loop_create(), .fds = {eventfd(1, 0), eventfd(1, 0)}};
    for (size_t i = 0; i < 2; i++) {
        loop_watch(pair.loop, pair.fds[i], EPOLLIN, replace_the_other, &pair);
    }
    loop_turn(pair.loop);
    assert_int_equal(pair.calls, 1);
    assert_int_equal(pair.stale_calls, 0);
    loop_destroy(pair.loop);
    close(pair.fds[0]);
    close(pair.fds[1]);
}

TEST(a_number_that_was_closed_unannounced_can_be_watched_again)
{
    struct loop *loop = loop_create();
    int fd = eventfd(0, 0), successor = eventfd(1, 0), calls = 0;
    loop_watch(loop, fd, EPOLLIN, count_call, &calls);
    dup2(successor, fd);
    loop_watch(loop, fd, EPOLLIN, count_call, &calls);
    run = (__typeof__(run)){.loop = loop};
    struct timer timer = {.fire = yield};
    timer_start(loop, &timer, 0);
    loop_turn(loop);
    assert_int_equal(calls, 1);
    loop_destroy(loop);
    close(fd);
    close(successor);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timers_fire_once_in_order_and_never_early_while_callbacks_move_them),
        cmocka_unit_test(a_timer_that_yields_lets_descriptors_be_served),
        cmocka_unit_test(a_reused_descriptor_gets_no_events_of_the_old_one),
        cmocka_unit_test(a_number_that_was_closed_unannounced_can_be_watched_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
