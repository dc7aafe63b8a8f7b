/* What finished jobs tell of another job's run time. */
#include "unit/model/sample.h"

#include "finished_runs.h"

static struct sched_workload
job_like(const char *queue, const char *name, usec_t limit)
{
    static const struct demand nothing;
    return (struct sched_workload){.namespace = "ns",
                                   .name = name,
                                   .local_queue = queue,
                                   .demand = &nothing,
                                   .time_limit = limit};
}

/* In minutes, or -1 for unknown. */
static int64_t
predict(const struct runtimes *runtimes, struct sched_workload job, usec_t elapsed)
{
    struct runtime_spread spread;
    job.admitted_at = elapsed ? HOUR : 0;
    return runtimes_predict(runtimes, &job, HOUR + elapsed, &spread)
               ? (runtime_median(&spread) + USEC_MINUTE / 2) / USEC_MINUTE
               : -1;
}

TEST(like_jobs_of_the_same_queue_tell_the_run_time)
{
    struct runtimes *runtimes = runtimes_create();
    learn(runtimes, job_like("q", "train-1", 0), 3 * HOUR, 100 * HOUR);
    learn(runtimes, job_like("q", "test-x7k2p", 0), 5 * USEC_MINUTE, 101 * HOUR);
    learn(runtimes, job_like("q", "tune", 4 * HOUR), HOUR, 102 * HOUR);
    assert_int_equal(predict(runtimes, job_like("q", "train-22", 0), 0), 180);
    assert_int_equal(predict(runtimes, job_like("q", "test-bcdfg", 0), 0), 5);
    assert_int_equal(predict(runtimes, job_like("q", "tune", 8 * HOUR), 0), 120);
    assert_int_equal(predict(runtimes, job_like("other", "train-1", 0), 0), -1);
    assert_int_equal(predict(runtimes, job_like("other", "tune", 4 * HOUR), 0), 240);
    runtimes_destroy(runtimes);
}

TEST(a_run_that_comes_from_two_sources_counts_once)
{
    struct runtimes *runtimes = runtimes_create();
    struct sched_workload job = job_like("q", "train", 0);
    for (uint64_t i = 0; i < 6; i++) {
        runtimes_learn_run(
            runtimes,
            &(struct finished_run){&job, .end = HOUR + (usec_t) i * USEC_SECOND, .id = 1 + i % 2});
    }
    struct runtime_spread spread;
    assert_true(runtimes_predict(runtimes, &job, 0, &spread));
    assert_int_equal(spread.n_like, 2);
    runtimes_destroy(runtimes);
}

TEST(a_running_job_is_judged_by_the_runs_that_lasted_longer)
{
    struct runtimes *runtimes = runtimes_create();
    struct sched_workload job = job_like("q", "train", 10 * HOUR);
    for (int i = 0; i < 12; i++) {
        learn(runtimes, job, i % 4 ? USEC_MINUTE : 2 * HOUR, (100 + i) * HOUR);
    }
    assert_int_equal(predict(runtimes, job, 0), 1);
    assert_int_equal(predict(runtimes, job, 10 * USEC_MINUTE), 120);
    assert_int_equal(predict(runtimes, job, 3 * HOUR), 600);

    job = job_like("q", "late", 0);
    job.expected_runtime = HOUR;
    assert_int_equal(predict(runtimes, job, 70 * USEC_MINUTE), 80);
    runtimes_destroy(runtimes);
}

TEST(the_latest_runs_count_in_whatever_order_they_are_learnt)
{
    for (int stride = 1; stride < 100; stride += 49) {
        struct runtimes *runtimes = runtimes_create();
        for (int i = 0; i < 101; i++) {
            int day = i * stride % 101;
            learn(runtimes, job_like("q", "train", 0), day > 90 ? HOUR : 5 * HOUR,
                  HOUR * 24 * (day + 1));
        }
        assert_int_equal(predict(runtimes, job_like("q", "train", 0), 0), 60);
        runtimes_destroy(runtimes);
    }
}

TEST(the_classes_that_were_heard_of_first_are_forgotten)
{
    struct runtimes *runtimes = runtimes_create();
    for (int i = 0; i < 2000; i++) {
        char *queue = xasprintf("q%d", i);
        learn(runtimes, job_like(queue, "train", 0), HOUR, 100 * HOUR);
        free(queue);
    }
    assert_int_equal(predict(runtimes, job_like("q0", "train", 0), 0), -1);
    assert_int_equal(predict(runtimes, job_like("q1999", "train", 0), 0), 60);
    runtimes_destroy(runtimes);
}

TEST(other_names_are_evidence_only_if_they_are_many_and_varied)
{
    struct runtimes *runtimes = runtimes_create();
    struct sched_workload train = job_like("q", "train", 0);
    for (int i = 0; i < 20; i++) {
        learn(runtimes, job_like("q", "hello", 0), MINUTE, (100 + i) * HOUR);
        learn(runtimes, job_like("q", "hello", HOUR), MINUTE, (100 + i) * HOUR);
    }
    assert_int_equal(predict(runtimes, train, 0), -1);
    assert_int_equal(predict(runtimes, job_like("q", "train", HOUR), 0), 60);

    for (const char *const *name = STRINGS("lint", "build", "test", "pack", "ship"); *name;
         name++) {
        learn(runtimes, job_like("q", *name, 0), MINUTE, 200 * HOUR);
    }
    struct runtime_spread spread;
    assert_true(runtimes_predict(runtimes, &train, 0, &spread));
    assert_int_equal(spread.basis, RUNTIME_BY_OTHER_JOBS);
    assert_true(spread.rough && spread.pessimistic >= HOUR);
    runtimes_destroy(runtimes);
}

TEST(a_job_that_outlasts_a_few_like_runs_is_unknown)
{
    struct runtimes *runtimes = runtimes_create();
    learn(runtimes, job_like("q", "job-1", 0), MINUTE, 100 * HOUR);
    assert_int_equal(predict(runtimes, job_like("q", "job-2", 0), MINUTE / 2), 1);
    assert_int_equal(predict(runtimes, job_like("q", "job-2", 0), 2 * MINUTE), -1);
    runtimes_destroy(runtimes);
}

TEST(a_job_past_its_limit_has_no_time_left)
{
    struct runtimes *runtimes = runtimes_create();
    struct sched_workload job = job_like("q", "train", HOUR);
    struct runtime_spread spread;
    job.admitted_at = HOUR;
    assert_true(runtimes_predict(runtimes, &job, 3 * HOUR, &spread));
    assert_in_range(spread.optimistic, HOUR, 2 * HOUR);
    assert_int_equal(spread.pessimistic, HOUR);
    runtimes_destroy(runtimes);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(like_jobs_of_the_same_queue_tell_the_run_time),
        SAMPLE_TEST(a_run_that_comes_from_two_sources_counts_once),
        SAMPLE_TEST(a_running_job_is_judged_by_the_runs_that_lasted_longer),
        SAMPLE_TEST(the_latest_runs_count_in_whatever_order_they_are_learnt),
        SAMPLE_TEST(the_classes_that_were_heard_of_first_are_forgotten),
        SAMPLE_TEST(other_names_are_evidence_only_if_they_are_many_and_varied),
        SAMPLE_TEST(a_job_that_outlasts_a_few_like_runs_is_unknown),
        SAMPLE_TEST(a_job_past_its_limit_has_no_time_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
