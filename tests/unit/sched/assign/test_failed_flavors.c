/* A flavor for which provisioning has failed serves only if no other can. */
#include "unit/model/sample.h"
#include "unit/sched/script.h"

#define THREE_FLAVORS "a cpu=4, b cpu=4, c cpu=4"
#define PREEMPTS "preemption: {withinClusterQueue: LowerPriority}"

/* Returns the flavor that a new job gets, or "". */
static const char *
run(const char *name, int priority, const char *requests, const char *failed)
{
    struct test_job *job = script_submit(
        name, "q", priority, requests, sample_keep_text(xasprintf("failedFlavors: [%s]", failed)));
    script_settle();
    const struct admission *admission = job->workload.admission;
    return admission ? admission->assignments.items[0].grants.items[0].flavor : "";
}

TEST(retries_go_round_all_flavors)
{
    script_queue("q", THREE_FLAVORS, "");
    static const char *const rounds[][2] = {
        {"", "a"},        {"a", "b"}, {"a, b", "c"},    {"a, b, c", "a"},
        {"b, c, a", "b"}, {"b", "a"}, {"gone, a", "b"}, {"c, c, a, b, c", "c"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(rounds); i++) {
        assert_string_equal(run("j", 0, "cpu: 4", rounds[i][0]), rounds[i][1]);
        script_finish("j");
    }
}

TEST(failed_flavors_serve_when_the_others_are_full_and_the_longest_ago_first)
{
    script_queue("q", THREE_FLAVORS, "");
    assert_string_equal(run("first", 0, "cpu: 4", "b, a"), "c");
    assert_string_equal(run("second", 0, "cpu: 4", "b, a"), "b");
    assert_string_equal(run("third", 0, "cpu: 4", "b, a"), "a");
    assert_string_equal(run("fourth", 0, "cpu: 4", "b, a"), "");
    EXPECT_WHY("fourth", "insufficient unused quota for cpu in flavor a");
}

TEST(a_failure_does_not_move_other_jobs)
{
    script_queue("q", THREE_FLAVORS, "");
    assert_string_equal(run("failed", 0, "cpu: 1", "a"), "b");
    assert_string_equal(run("fresh", 0, "cpu: 1", ""), "a");
}

TEST(a_job_borrows_rather_than_return_to_a_failed_flavor)
{
    script_queue("lender", "a cpu=0, b cpu=4", "cohortName: all");
    script_queue("q", "a cpu=8, b cpu=0",
                 "cohortName: all, flavorFungibility: {whenCanBorrow: TryNextFlavor}");
    assert_string_equal(run("fresh", 0, "cpu: 4", ""), "a");
    assert_string_equal(run("failed", 0, "cpu: 4", "a"), "b");
}

TEST(a_job_preempts_rather_than_return_and_keeps_its_claim_over_a_restart)
{
    script_queue("q", "a cpu=4, b cpu=4", PREEMPTS);
    assert_string_equal(run("low", 0, "cpu: 4", "a"), "b");
    harness_job(the_harness, "low")->stops_late = true;
    assert_string_equal(run("high", 1, "cpu: 4", "a"), "");
    harness_restart(the_harness, 1);
    script_settle();
    EXPECT_RUNNING("low!");

    script_stop("low");
    const struct admission *admission = harness_job(the_harness, "high")->workload.admission;
    assert_string_equal(admission->assignments.items[0].grants.items[0].flavor, "b");
}

TEST(a_failed_flavor_serves_if_another_has_too_few_victims)
{
    script_queue("q", "a cpu=4 gpu=4, b cpu=4 gpu=4", PREEMPTS);
    assert_string_equal(run("low", 0, "cpu: 4", "a"), "b");
    assert_string_equal(run("equal", 1, "gpu: 4", "a"), "b");
    assert_string_equal(run("high", 1, "cpu: 4, gpu: 4", "a"), "a");
    assert_int_equal(the_harness->n_evictions, 0);
}

TEST(a_job_preempts_in_a_failed_flavor_if_nothing_else_serves)
{
    script_queue("q", "a cpu=4, b cpu=4", PREEMPTS);
    run("low", 0, "cpu: 4", "");
    run("equal", 1, "cpu: 4", "");
    assert_string_equal(run("high", 1, "cpu: 4", "a"), "a");
    EXPECT_RUNNING("equal high");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(retries_go_round_all_flavors),
        HARNESS_TEST(failed_flavors_serve_when_the_others_are_full_and_the_longest_ago_first),
        HARNESS_TEST(a_failure_does_not_move_other_jobs),
        HARNESS_TEST(a_job_borrows_rather_than_return_to_a_failed_flavor),
        HARNESS_TEST(a_job_preempts_rather_than_return_and_keeps_its_claim_over_a_restart),
        HARNESS_TEST(a_failed_flavor_serves_if_another_has_too_few_victims),
        HARNESS_TEST(a_job_preempts_in_a_failed_flavor_if_nothing_else_serves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
