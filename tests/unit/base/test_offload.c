#include "unit/test.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "usher/base/offload.h"

struct result {
    int value;
    bool done;
    struct buf output;
    char *problem;
};

static void
keep(void *result_, struct buf *output, const char *problem)
{
    struct result *result = result_;
    result->done = true;
    result->problem = problem ? xstrdup(problem) : NULL;
    buf_add(&result->output, buf_string(output), output->length);
}

static struct result
run(offload_work_fn *work, usec_t time_limit, int value)
{
    struct result result = {.value = value};
    struct loop *loop = loop_create();
    offload_start(loop, time_limit, work, keep, &result);
    assert_false(result.done);
    while (!result.done) {
        loop_turn(loop);
    }
    loop_destroy(loop);
    assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    return result;
}

static void
count_up(void *result_, struct buf *output)
{
    struct result *result = result_;
    for (int i = 0; i < 1000000; i++) {
        buf_add_char(output, (char) result->value++);
    }
}

TEST(only_the_output_comes_back)
{
    struct result result = run(count_up, USEC_MINUTE, 7);
    assert_null(result.problem);
    assert_int_equal(result.value, 7);
    assert_int_equal(result.output.length, 1000000);
    assert_int_equal(result.output.data[999999], (char) (7 + 999999));
    buf_destroy(&result.output);
}

static void
look_around(void *result_, struct buf *output)
{
    const struct result *result = result_;
    buf_printf(output, "%s, %s", fcntl(result->value, F_GETFD) < 0 ? "closed" : "open",
               getpriority(PRIO_PROCESS, 0) >= 10 ? "nice" : "eager");
}

TEST(the_child_holds_no_descriptors_and_yields_the_processor)
{
    int fd = fcntl(STDERR_FILENO, F_DUPFD, 100);
    struct result result = run(look_around, USEC_MINUTE, fd);
    assert_string_equal(buf_string(&result.output), "closed, nice");
    buf_destroy(&result.output);
    close(fd);
}

static void
hang(void *aux UNUSED, struct buf *output UNUSED)
{
    for (;;) {
        pause();
    }
}

static void
crash(void *aux UNUSED, struct buf *output UNUSED)
{
    raise(SIGKILL);
}

TEST(a_child_that_hangs_or_crashes_is_reported)
{
    struct result hung = run(hang, 20 * USEC_MS, 0), crashed = run(crash, USEC_MINUTE, 0);
    assert_string_equal(hung.problem, "it ran out of time");
    assert_string_equal(crashed.problem, "it was ended by signal 9");
    free(hung.problem);
    free(crashed.problem);
    buf_destroy(&hung.output);
    buf_destroy(&crashed.output);
}

TEST(results_are_the_same_when_sigchld_is_ignored)
{
    signal(SIGCHLD, SIG_IGN);
    struct result crashed = run(crash, USEC_MINUTE, 0);
    assert_string_equal(str_or(crashed.problem, "none"), "it was ended by signal 9");
    signal(SIGCHLD, SIG_IGN);
    struct result counted = run(count_up, USEC_MINUTE, 0);
    assert_null(counted.problem);
    assert_int_equal(counted.output.length, 1000000);
    free(crashed.problem);
    buf_destroy(&crashed.output);
    buf_destroy(&counted.output);
}

TEST(a_child_that_cannot_be_waited_for_has_failed)
{
    struct result result = {0};
    struct loop *loop = loop_create();
    offload_start(loop, USEC_MINUTE, crash, keep, &result);
    assert_true(wait(NULL) > 0);
    while (!result.done) {
        loop_turn(loop);
    }
    assert_string_equal(str_or(result.problem, "none"),
                        "its exit status is unknown: No child processes");
    free(result.problem);
    buf_destroy(&result.output);
    loop_destroy(loop);
}

TEST(cancelling_leaves_no_child)
{
    struct loop *loop = loop_create();
    offload_cancel(offload_start(loop, USEC_MINUTE, hang, keep, NULL));
    assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    loop_destroy(loop);
}

static void
step(void *value_, struct buf *output)
{
    int *value = value_;
    buf_printf(output, "%d", ++*value);
}

static void
step_twice(void *aux UNUSED, struct buf *output)
{
    int value = 0;
    for (int i = 0; i < 2; i++) {
        buf_add_char(output, offload_call(USEC_MINUTE, step, &value, output) ? '+' : '-');
    }
}

TEST(each_call_from_a_child_gets_a_fresh_copy)
{
    struct result result = run(step_twice, USEC_MINUTE, 0);
    assert_string_equal(buf_string(&result.output), "1+1+");
    buf_destroy(&result.output);
}

static void
kill_parent(void *aux, struct buf *output)
{
    kill(getppid(), SIGKILL);
    hang(aux, output);
}

static void
call_killer(void *aux, struct buf *output)
{
    buf_add_char(output, offload_call(USEC_MINUTE, kill_parent, aux, output) ? '+' : '-');
}

TEST(a_child_dies_with_its_parent)
{
    struct buf output = {0};
    int status;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    assert_false(offload_call(USEC_MINUTE, call_killer, NULL, &output));
    assert_true(wait(&status) > 0);
    assert_int_equal(WTERMSIG(status), SIGKILL);
    buf_destroy(&output);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_output_comes_back),
        cmocka_unit_test(the_child_holds_no_descriptors_and_yields_the_processor),
        cmocka_unit_test(a_child_that_hangs_or_crashes_is_reported),
        cmocka_unit_test(a_child_that_cannot_be_waited_for_has_failed),
        cmocka_unit_test(results_are_the_same_when_sigchld_is_ignored),
        cmocka_unit_test(cancelling_leaves_no_child),
        cmocka_unit_test(each_call_from_a_child_gets_a_fresh_copy),
        cmocka_unit_test(a_child_dies_with_its_parent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
