/* A QueuePolicy's perUser, and usher/sweep-limit. */
#include "sched/limits/limit_table.h"
#include "unit/model/sample.h"
#include "unit/sched/script.h"

static void
set_policy(const char *name, const char *kind, const char *target, const char *spec)
{
    script_apply(
        "{kind: QueuePolicy, metadata: {name: %s}, spec: {target: {kind: %s, name: %s}, %s}}", name,
        kind, target, spec);
}

/* A job's user is the first letter of its name. */
static void
run(const char *name, const char *queue, int priority, const char *requests, const char *more)
{
    char *user = xasprintf("user: %c, %s", name[0], more);
    script_submit(name, queue, priority, requests, sample_keep_text(user));
    script_settle();
}

TEST(a_limit_counts_over_the_whole_cohort_and_blocks_nobody)
{
    script_queue("q", "f cpu=10", "cohortName: c, queueingStrategy: StrictFIFO");
    script_queue("r", "f cpu=10", "cohortName: c");
    script_queue("outside", "f cpu=10", "");
    set_policy("p", "Cohort", "c", "perUser: {running: 2}");
    run("a1", "q", 0, "cpu: 1", "");
    run("a2", "r", 0, "cpu: 1", "");
    run("a3", "q", 0, "cpu: 1", "");
    run("a4", "outside", 0, "cpu: 1", "");
    run("b1", "q", 0, "cpu: 1", "");
    EXPECT_RUNNING("a1 a2 a4 b1");
    EXPECT_WHY("a3", "Pending: QueuePolicy p limits user a to 2 running job(s), and they have 2");
    script_finish("a2");
    EXPECT_RUNNING("a1 a3 a4 b1");
}

TEST(a_new_policy_counts_what_runs_and_splits_what_waits)
{
    script_queue("q", "f cpu=2", "");
    const char *names[] = {"a1", "a2", "a3", "b1"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        run(names[i], "q", 0, "cpu: 1", "");
    }
    set_policy("p", "ClusterQueue", "q", "perUser: {running: 1}");
    script_settle();
    EXPECT_RUNNING("a1 a2");
    script_finish("a1");
    EXPECT_RUNNING("a2 b1");
    script_finish("b1");
    EXPECT_RUNNING("a2");
    harness_delete(the_harness, "QueuePolicy", "p");
    script_settle();
    EXPECT_RUNNING("a2 a3");
}

TEST(an_exception_overrides_only_what_it_sets)
{
    script_queue("q", "f cpu=99 gpu=99", "");
    set_policy("p", "ClusterQueue", "q",
               "perUser: {running: 1, resources: {cpu: 2, gpu: 2}},"
               " exceptions: [{users: [c], perUser: {running: 9, resources: {cpu: 50}}}]");
    run("c1", "q", 0, "cpu: 9, gpu: 2", "");
    run("c2", "q", 0, "cpu: 9", "");
    run("c3", "q", 0, "gpu: 1", "");
    run("a1", "q", 0, "cpu: 3", "");
    EXPECT_RUNNING("c1 c2");
    EXPECT_WHY("c3", "limits user c to 2 of gpu. The job needs 1, and they hold 2");
    EXPECT_WHY("a1", "limits user a to 2 of cpu, and the job alone needs 3");
}

TEST(jobs_without_a_user_count_as_one_users)
{
    script_queue("q", "f cpu=9", "");
    set_policy("p", "ClusterQueue", "q",
               "perUser: {running: 1}, exceptions: [{users: [(unknown)], perUser: {running: 2}}]");
    script_run("x1", "q", 0, "cpu: 1");
    script_run("x2", "q", 0, "cpu: 1");
    script_run("x3", "q", 0, "cpu: 1");
    EXPECT_RUNNING("x1 x2");
    EXPECT_WHY("x3", "limits user (unknown) to 2");
}

TEST(a_job_that_may_shrink_is_shrunk_to_the_limit)
{
    script_queue("q", "f cpu=99", "");
    set_policy("p", "ClusterQueue", "q", "perUser: {resources: {cpu: 7}}");
    run("a1", "q", 0, "cpu: 2", "");
    run("a2", "q", 0, "cpu: 1", "pods: 9, minPods: 2");
    EXPECT_RUNNING("a1 a2");
    const struct admission *admission = harness_job(the_harness, "a2")->workload.admission;
    assert_int_equal(admission->assignments.items[0].count, 5);
}

TEST(two_jobs_do_not_both_preempt_for_a_users_last_place)
{
    script_queue("q", "f cpu=2", "preemption: {withinClusterQueue: LowerPriority}");
    set_policy("p", "ClusterQueue", "q", "perUser: {running: 1}");
    run("b1", "q", 0, "cpu: 1", "");
    run("c1", "q", 0, "cpu: 1", "");
    harness_job(the_harness, "b1")->stops_late = harness_job(the_harness, "c1")->stops_late = true;
    run("a1", "q", 5, "cpu: 1", "");
    run("a2", "q", 5, "cpu: 1", "");
    EXPECT_RUNNING("b1 c1!");
    script_stop("c1");
    EXPECT_RUNNING("b1 a1");
}

TEST(a_policy_without_its_target_says_so_and_does_nothing)
{
    script_queue("q", "f cpu=2", "");
    set_policy("p", "Cohort", "c", "perUser: {running: 0}");
    run("a1", "q", 0, "cpu: 1", "");
    EXPECT_RUNNING("a1");

    struct buf message = {0};
    const struct policy *policy =
        sched_policy(the_harness->sched, POLICY_QUEUE_POLICY, atom_find("p"));
    assert_string_equal(sched_policy_problem(the_harness->sched, policy, &message),
                        "TargetNotFound");
    assert_string_equal(sample_keep_text(buf_steal(&message)), "Cohort c doesn't exist");

    script_queue("q", "f cpu=2", "cohortName: c");
    run("a2", "q", 0, "cpu: 1", "");
    EXPECT_RUNNING("a1");
}

TEST(a_sweep_is_limited_across_unrelated_queues)
{
    script_queue("q", "f cpu=9", "");
    script_queue("r", "f cpu=9", "");
    run("a1", "q", 0, "cpu: 1", "sweep: s, sweepLimit: 2");
    run("b1", "q", 0, "cpu: 1", "sweep: s, sweepLimit: 2");
    run("a2", "r", 0, "cpu: 1", "sweep: s, sweepLimit: 2");
    run("a3", "r", 0, "cpu: 1", "sweep: other, sweepLimit: 2");
    EXPECT_RUNNING("a1 b1 a3");
    EXPECT_WHY("a2", "sweep s has usher/sweep-limit 2, and 2 of its jobs hold quota");
    script_finish("b1");
    EXPECT_RUNNING("a1 a2 a3");
}

/* The job is released from the limits as a bug might do it, while it still holds its quota. */
TEST(a_recount_repairs_users_sweeps_and_budgets)
{
    script_queue("q", "f cpu=9", "");
    set_policy("p", "ClusterQueue", "q", "perUser: {running: 1, resources: {cpu: 5}}");
    script_apply("{kind: Budget, metadata: {name: b},"
                 " spec: {target: {kind: User, name: a}, hours: {cpu: 10}}}");
    run("a1", "q", 0, "cpu: 1", "sweep: s, sweepLimit: 1");
    limits_count(the_harness->sched, harness_job(the_harness, "a1")->entry->allocation, -1);

    /* The user's jobs and CPUs, the sweep, the Budget, and the jobs that are not ready. */
    assert_int_equal(sched_recount(the_harness->sched), 5);
    run("a2", "q", 0, "cpu: 1", "");
    run("b1", "q", 0, "cpu: 1", "sweep: s, sweepLimit: 1");
    EXPECT_RUNNING("a1");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(a_limit_counts_over_the_whole_cohort_and_blocks_nobody),
        HARNESS_TEST(a_new_policy_counts_what_runs_and_splits_what_waits),
        HARNESS_TEST(an_exception_overrides_only_what_it_sets),
        HARNESS_TEST(jobs_without_a_user_count_as_one_users),
        HARNESS_TEST(a_job_that_may_shrink_is_shrunk_to_the_limit),
        HARNESS_TEST(two_jobs_do_not_both_preempt_for_a_users_last_place),
        HARNESS_TEST(a_policy_without_its_target_says_so_and_does_nothing),
        HARNESS_TEST(a_sweep_is_limited_across_unrelated_queues),
        HARNESS_TEST(a_recount_repairs_users_sweeps_and_budgets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
