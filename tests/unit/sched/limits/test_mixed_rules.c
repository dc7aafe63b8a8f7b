/* Small cases in which a policy meets another rule.  test_policy_laws.c plays random ones. */
#include "unit/model/sample.h"
#include "unit/sched/script.h"

#define STRICT "queueingStrategy: StrictFIFO, "

#define TWO_POD_SETS(first, second)                                                                \
    "podSets: ["                                                                                   \
    " {name: a, count: 1, template: {spec: {containers: [{resources: {requests: {" first           \
    "}}}]}}},"                                                                                     \
    " {name: b, count: 1, template: {spec: {containers: [{resources: {requests: {" second          \
    "}}}]}}}]"

static void
submit(const char *name, const char *queue, const char *requests, const char *more)
{
    script_submit(name, queue, 0, requests, more);
    script_settle();
}

static void
demote_ann(void)
{
    script_apply("{kind: Budget, metadata: {name: b},"
                 " spec: {target: {kind: User, name: ann}, hours: {gpu: 0}, whenSpent: Demote}}");
}

TEST(a_demoted_head_that_is_short_of_another_resource_blocks_nobody)
{
    script_queue("q", "f cpu=4 gpu=4", STRICT);
    demote_ann();
    submit("first", "q", "cpu: 2", "user: bob");
    submit("demoted", "q", "cpu: 3, gpu: 1", "user: ann");
    submit("small", "q", "cpu: 1", "user: bob");
    EXPECT_RUNNING("first small");
    EXPECT_WHY("demoted", "Budget b is spent");
    script_finish("first");
    EXPECT_RUNNING("demoted small");
}

TEST(a_job_wants_a_pair_although_its_first_pod_set_asks_for_none_of_it)
{
    script_queue("q", "f cpu=4 gpu=4", "");
    demote_ann();
    submit("first", "q", "gpu: 2", "user: bob");
    submit("large", "q", "", "user: bob, " TWO_POD_SETS("gpu: 0", "gpu: 3"));
    submit("demoted", "q", "gpu: 1", "user: ann");
    EXPECT_RUNNING("first");
}

TEST(a_blocked_head_blocks_no_longer_once_its_sweep_fills_in_another_tree)
{
    script_queue("q", "f cpu=4", STRICT);
    script_queue("apart", "f cpu=4", "");
    submit("first", "q", "cpu: 2", "");
    submit("head", "q", "cpu: 3", "sweep: s, sweepLimit: 1");
    submit("behind", "q", "cpu: 1", "");
    EXPECT_RUNNING("first");
    submit("sibling", "apart", "cpu: 1", "sweep: s, sweepLimit: 1");
    EXPECT_RUNNING("first behind sibling");
}

TEST(nor_does_one_whose_user_reaches_a_limit_in_another_queue)
{
    script_queue("q", "f cpu=4/0", STRICT "cohortName: c");
    script_queue("other", "g cpu=4", "cohortName: c");
    script_apply("{kind: QueuePolicy, metadata: {name: p},"
                 " spec: {target: {kind: Cohort, name: c}, perUser: {running: 1}}}");
    submit("head", "q", "cpu: 5", "user: ann");
    submit("behind", "q", "cpu: 1", "user: bob");
    EXPECT_RUNNING("");
    submit("elsewhere", "other", "cpu: 1", "user: ann");
    EXPECT_RUNNING("behind elsewhere");
}

TEST(a_head_whose_pod_sets_never_fit_together_in_the_flavor_left_blocks_nobody)
{
    script_queue("q", "large cpu=8, small cpu=3", STRICT);
    script_apply(
        "{kind: Budget, metadata: {name: b},"
        " spec: {target: {kind: ClusterQueue, name: q}, hours: {cpu: 0}, flavors: [large]}}");
    submit("head", "q", "", TWO_POD_SETS("cpu: 2", "cpu: 2"));
    submit("behind", "q", "cpu: 1", "");
    EXPECT_RUNNING("behind");
    EXPECT_WHY("head", "Budget b is spent");
}

TEST(a_claim_outlasts_a_later_one_of_its_sweep_that_has_a_higher_limit)
{
    script_queue("q", "f cpu=4", "preemption: {withinClusterQueue: LowerPriority}");
    script_run("v1", "q", -1, "cpu: 2")->stops_late = true;
    script_run("v2", "q", -1, "cpu: 2")->stops_late = true;
    submit("one", "q", "cpu: 2", "sweep: s, sweepLimit: 1");
    submit("two", "q", "cpu: 2", "sweep: s, sweepLimit: 2");
    script_queue("q", "f cpu=5", "preemption: {withinClusterQueue: LowerPriority}");
    script_settle();
    assert_non_null(harness_job(the_harness, "two")->workload.claim);
    assert_non_null(harness_job(the_harness, "one")->workload.claim);
    assert_int_equal(harness_job(the_harness, "one")->n_claims, 1);
    script_stop("v2");
    script_stop("v1");
    EXPECT_RUNNING("one two");
}

static void
reserve_now(const char *name, const char *spec)
{
    script_apply("{kind: Reservation, metadata: {name: %s}, spec: {target: {kind: ClusterQueue,"
                 " name: q}, start: '%s', duration: 9h, %s}}",
                 name, usec_format(the_harness->now - USEC_HOUR).text, spec);
}

TEST(no_reservation_evicts_a_job_that_would_start_again_at_once)
{
    script_queue("q", "f gpu=2", "");
    reserve_now("a", "resources: {gpu: 1}, evict: true");
    reserve_now("b", "resources: {gpu: 2}, for: [q]");
    reserve_now("c", "resources: {gpu: 2}, for: [q], evict: true");
    submit("job", "q", "gpu: 1", "");
    EXPECT_RUNNING("job");
    assert_int_equal(the_harness->n_evictions, 0);
}

TEST(a_job_says_that_it_is_behind_a_head_which_aging_has_put_first)
{
    script_queue("q", "f cpu=4", STRICT);
    script_apply(
        "{kind: QueuePolicy, metadata: {name: p},"
        " spec: {target: {kind: ClusterQueue, name: q}, aging: {add: 1, every: 1h, upTo: 2}}}");
    script_run("first", "q", 0, "cpu: 2");
    script_submit("old", "q", 0, "cpu: 3", "");
    script_submit("urgent", "q", 2, "cpu: 4", "");
    script_run("small", "q", 0, "cpu: 1");
    the_harness->now += 3 * USEC_HOUR;
    script_settle();
    EXPECT_WHY("small", "Waiting behind ns/old");
}

TEST(a_late_admission_past_the_limit_of_a_user_or_a_sweep_is_overdrawn)
{
    script_queue("q", "f cpu=9", "");
    script_apply(
        "{kind: QueuePolicy, metadata: {name: p}, spec: {target: {kind: ClusterQueue, name: q},"
        " exceptions: [{users: [ann], perUser: {running: 1}}, {users: [bob], perUser: {resources: {cpu: 1}}}]}}");
    const char *const owners[] = {"user: ann", "user: bob", "sweep: s, sweepLimit: 1", "user: cy"};
    for (size_t i = 0; i < ARRAY_SIZE(owners); i++) {
        struct test_job *first = script_submit("first", "q", 0, "cpu: 1", owners[i]);
        script_settle();
        assert_false(sched_is_overdrawn(the_harness->sched, first->entry));

        struct test_job *late = script_submit("late", "q", 0, "cpu: 1", owners[i]);
        RC_SET(late->workload.admission, first->workload.admission);
        harness_update(the_harness, late);
        assert_int_equal(sched_is_overdrawn(the_harness->sched, late->entry), i < 3);
        script_finish("late");
        script_finish("first");
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(a_demoted_head_that_is_short_of_another_resource_blocks_nobody),
        HARNESS_TEST(a_job_wants_a_pair_although_its_first_pod_set_asks_for_none_of_it),
        HARNESS_TEST(a_blocked_head_blocks_no_longer_once_its_sweep_fills_in_another_tree),
        HARNESS_TEST(nor_does_one_whose_user_reaches_a_limit_in_another_queue),
        HARNESS_TEST(a_head_whose_pod_sets_never_fit_together_in_the_flavor_left_blocks_nobody),
        HARNESS_TEST(a_claim_outlasts_a_later_one_of_its_sweep_that_has_a_higher_limit),
        HARNESS_TEST(no_reservation_evicts_a_job_that_would_start_again_at_once),
        HARNESS_TEST(a_job_says_that_it_is_behind_a_head_which_aging_has_put_first),
        HARNESS_TEST(a_late_admission_past_the_limit_of_a_user_or_a_sweep_is_overdrawn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
