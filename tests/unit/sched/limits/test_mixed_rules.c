/* Small cases in which a policy meets another rule.  test_policy_laws.c plays random ones. */
#include "unit/model/sample.h"
#include "unit/sched/script.h"

#define STRICT "queueingStrategy: StrictFIFO, "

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
    submit(
        "large", "q", "",
        "user: bob, podSets: ["
        " {name: a, count: 1, template: {spec: {containers: [{resources: {requests: {gpu: 0}}}]}}},"
        " {name: b, count: 1, template: {spec: {containers: [{resources: {requests: {gpu: 3}}}]}}}]");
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

int
main(void)
{
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(a_demoted_head_that_is_short_of_another_resource_blocks_nobody),
        HARNESS_TEST(a_job_wants_a_pair_although_its_first_pod_set_asks_for_none_of_it),
        HARNESS_TEST(a_blocked_head_blocks_no_longer_once_its_sweep_fills_in_another_tree),
        HARNESS_TEST(nor_does_one_whose_user_reaches_a_limit_in_another_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
