/* Admission within and between ClusterQueues, and what waiting workloads and queues are told. */
#include "script.h"
#include "unit/model/sample.h"

#define STRICT "queueingStrategy: StrictFIFO"

static struct sched_queue_status
queue_status(const char *name)
{
    struct sched_queue_status status = {0};
    sched_cluster_queue_status(the_harness->sched, atom_find(name), &status);
    return status;
}

static void
expect_activity(const char *name, const char *reason, const char *message)
{
    struct sched_queue_status status = queue_status(name);
    assert_string_equal(str_or(status.inactive_reason, "Ready"), reason);
    assert_string_equal(buf_string(&status.message), message);
    sched_queue_status_destroy(&status);
}

static void
submit_many(int n, const char *queue, const char *requests)
{
    for (int i = 0; i < n; i++) {
        script_submit(sample_keep_text(xasprintf("%s%d", queue, i)), queue, 0, requests, "");
    }
    script_settle();
}

TEST(a_newcomer_does_not_overtake_a_parked_workload_of_higher_priority)
{
    script_queue("q", "f cpu=4", "");
    struct test_job *first = script_run("first", "q", 0, "cpu: 4");
    script_run("urgent", "q", 100, "cpu: 4");
    harness_finish(the_harness, first);
    script_run("late", "q", 1, "cpu: 3");
    EXPECT_RUNNING("urgent");
}

TEST(every_one_of_fifty_equal_workloads_is_told_why_it_waits)
{
    script_queue("q", "f cpu=4", "");
    submit_many(50, "q", "cpu: 3");
    for (size_t i = 1; i < 50; i++) {
        assert_int_equal(the_harness->jobs.items[i]->n_waits, 1);
    }
    assert_string_equal(
        script_why("q49"),
        "Pending: couldn't assign flavors to pod set main: insufficient unused quota for cpu in flavor f, 2 more needed");
}

TEST(those_behind_a_strict_head_name_it)
{
    script_queue("q", "f cpu=4", STRICT);
    script_run("large", "q", 0, "cpu: 5");
    assert_int_equal(script_run("small", "q", 0, "cpu: 1")->n_waits, 1);
    EXPECT_WHY("large", "current podset request (5) > maximum capacity (4)");
    EXPECT_WHY("small", "Waiting behind ns/large, the head of StrictFIFO ClusterQueue q");
    assert_true(sched_next_deadline(the_harness->sched) == USEC_NEVER);
    script_finish("large");
    EXPECT_RUNNING("small");
}

TEST(a_backlog_is_not_told_again_as_its_cause_flaps)
{
    the_harness->policy.block_admission = true;
    script_queue("q", "f cpu=2", "");
    submit_many(200, "q", "cpu: 1");
    EXPECT_RUNNING("q0");
    EXPECT_WHY("q1", "Waiting: waiting for all admitted workloads to be in PodsReady condition");
    the_harness->n_waits = 0;
    for (int i = 0; i < 10; i++) {
        for (size_t j = 0; j < 2; j++) {
            the_harness->jobs.items[j]->workload.pods_ready = true;
            harness_update(the_harness, the_harness->jobs.items[j]);
            script_settle();
        }
        script_finish(the_harness->jobs.items[0]->workload.name);
    }
    EXPECT_RUNNING("q10 q11");
    assert_in_range(the_harness->n_waits, 1, 20);
}

TEST(a_lasting_cause_is_told_to_all_and_follows_the_queues)
{
    submit_many(3, "q", "cpu: 1");
    assert_string_equal(script_why("q2"), "Inadmissible: LocalQueue q doesn't exist");
    script_queue("q", "f cpu=4", "stopPolicy: Hold");
    script_settle();
    assert_int_equal(harness_job(the_harness, "q2")->n_waits, 2);
    assert_string_equal(script_why("q2"), "Inadmissible: ClusterQueue q is inactive");
    harness_delete(the_harness, "ResourceFlavor", "f");
    expect_activity(
        "q", "Stopped",
        "Can't admit new workloads: is stopped, references missing ResourceFlavor(s): f.");
    harness_delete(the_harness, "ClusterQueue", "q");
    assert_string_equal(script_why("q2"), "Inadmissible: ClusterQueue q doesn't exist");

    script_queue("q", "f cpu=4", "");
    script_patch("ClusterQueue", "q", "spec: {namespaceSelector: {matchLabels: {team: a}}}");
    script_settle();
    EXPECT_WHY("q2", "Pending: workload namespace doesn't match ClusterQueue selector");
    script_apply("{kind: Namespace, metadata: {name: ns, labels: {team: a}}}");
    script_settle();
    EXPECT_RUNNING("q0 q1 q2");
}

TEST(each_flavor_gives_its_reason)
{
    script_apply("{kind: ResourceFlavor, metadata: {name: spot}, spec: {nodeTaints: "
                 "[{key: spot, value: 'true', effect: NoSchedule}]}}");
    script_apply("{kind: ResourceFlavor, metadata: {name: arm}, spec: {nodeLabels: {arch: arm}}}");
    script_queue("q", "spot cpu=4, arm cpu=4", "");
    script_submit("picky", "q", 0, "cpu: 1", "nodeSelector: {arch: x86}");
    script_run("odd", "q", 0, "example.com/x: 1");
    assert_string_equal(
        script_why("picky"),
        "Pending: couldn't assign flavors to pod set main: flavor arm doesn't match node affinity, untolerated taint {spot true NoSchedule <nil>} in flavor spot");
    EXPECT_WHY("odd", "resource example.com/x unavailable in ClusterQueue");
}

TEST(a_bad_workload_does_not_block_a_strict_queue)
{
    script_queue("q", "f cpu=4", STRICT);
    script_run("bad", "q", 9, "cpu: -1");
    script_run("good", "q", 0, "cpu: 1");
    EXPECT_RUNNING("good");
    EXPECT_WHY("bad", "Pending: ");
}

TEST(a_pod_set_with_only_ignored_requests_does_not_end_the_assignment)
{
    script_queue("q", "f cpu=4", "");
    struct test_job *job = script_submit(
        "job", "q", 0, "",
        "podSets: [{name: a, count: 1, template: {spec: {containers: [{resources: {requests: {example.com/x: 0}}}]}}},"
        " {name: b, count: 2, template: {spec: {containers: [{resources: {requests: {cpu: 2}}}]}}}]");
    script_settle();
    const struct admission *admission = job->workload.admission;
    assert_int_equal(admission->assignments.n, 2);
    assert_int_equal(admission->assignments.items[0].grants.n, 0);
    assert_int_equal(admission->assignments.items[1].grants.items[0].amount, 4000);
}

TEST(huge_amounts_do_not_wrap)
{
    script_queue("a", "f cpu=1E memory=7Ei", "cohortName: c");
    script_queue("b", "f cpu=1E memory=7Ei", "cohortName: c");
    script_submit("beyond", "a", 0, "memory: 5Ei", "pods: 1000");
    script_run("one", "a", 0, "cpu: 3, memory: 6Ei");
    script_run("two", "a", 0, "cpu: 3, memory: 6Ei");
    script_run("three", "a", 0, "memory: 6Ei");
    EXPECT_RUNNING("one two");
    script_finish("one");
    EXPECT_RUNNING("two three");
}

TEST(queues_under_a_cycle_say_so_and_recover)
{
    script_cohort("x", "", "parentName: z");
    script_cohort("z", "", "parentName: x");
    script_queue("q", "f cpu=1", "cohortName: x");
    script_queue("apart", "f cpu=1", "");
    script_run("caught", "q", 0, "cpu: 1");
    script_run("free", "apart", 0, "cpu: 1");
    EXPECT_RUNNING("free");
    expect_activity("q", "CohortCycle",
                    "Can't admit new workloads: is under a cycle of Cohorts: x -> z -> x.");
    EXPECT_WHY("caught", "x -> z -> x");
    script_cohort("z", "", "");
    script_settle();
    EXPECT_RUNNING("caught free");
}

TEST(limits_hold_at_every_level_and_shares_are_published)
{
    the_harness->policy.fair_sharing = true;
    script_cohort("r", "f gpu=2", "");
    script_cohort("c", "f gpu=0/3", "parentName: r");
    script_queue("z", "f gpu=8", "cohortName: r");
    script_queue("x", "f gpu=6//2", "cohortName: c");
    script_queue("w", "f gpu=4/5", "cohortName: c");
    script_run("x3", "x", 0, "gpu: 3");
    script_run("w5", "w", 0, "gpu: 5");
    script_run("z2", "z", 0, "gpu: 2");
    script_run("x6", "x", 0, "gpu: 6");
    EXPECT_WHY("x6", "1 more needed. Cohort c may use at most 9 of gpu in flavor f, and uses 5");
    script_run("x14", "x", 0, "gpu: 14");
    EXPECT_WHY("x14", "maximum capacity (13)");

    struct sched_queue_status status = queue_status("w");
    assert_int_equal(status.weighted_share, 112);
    assert_int_equal(status.usage.items[0].reserved, 5);
    sched_queue_status_destroy(&status);
}

TEST(finished_pods_free_quota_and_come_back_only_if_they_fit)
{
    script_queue("q", "f cpu=48", "");
    struct test_job *set = script_submit("set", "q", 0, "cpu: 16", "pods: 3");
    const struct demand *whole = sample_keep(rc_ref(set->workload.demand));
    struct test_job *next = script_run("next", "q", 0, "cpu: 16");
    RC_SET(set->workload.demand, next->workload.demand);
    harness_update(the_harness, set);
    script_settle();
    EXPECT_RUNNING("set next");
    assert_false(sched_can_regrow(the_harness->sched, set->entry, whole));
    script_finish("next");
    assert_true(sched_can_regrow(the_harness->sched, set->entry, whole));
}

TEST(the_pending_list_is_the_order_of_admission)
{
    script_queue("q", "f cpu=0", "");
    for (int i = 0; i < 40; i++) {
        script_submit(sample_keep_text(xasprintf("j%d", i)), "q", (int) sample_random(3),
                      sample_random(2) ? "cpu: 2" : "cpu: 3", "");
    }
    void *order[50];
    assert_int_equal(sched_pending(the_harness->sched, atom_find("q"), order, 7), 7);
    assert_int_equal(sched_pending(the_harness->sched, atom_find("q"), order, 50), 40);
    script_queue("q", "f cpu=3", "");
    script_settle();
    for (size_t i = 0; i < 40; i++) {
        const struct test_job *next = order[i];
        EXPECT_RUNNING(next->workload.name);
        script_finish(next->workload.name);
    }
}

static void
share_by_usage(const char *quotas, const char *spec)
{
    the_harness->policy.admission_fair_sharing = true;
    the_harness->policy.usage_half_life = 168 * USEC_HOUR;
    the_harness->policy.usage_interval = 5 * USEC_MINUTE;
    script_queue("q", quotas, spec);
    script_patch("ClusterQueue", "q",
                 "spec: {admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}}");
    script_apply(
        "{kind: LocalQueue, metadata: {name: other, namespace: ns}, spec: {clusterQueue: q}}");
}

TEST(local_queues_take_turns_by_usage)
{
    share_by_usage("f cpu=4", "");
    for (int i = 0; i < 4; i++) {
        script_submit(sample_keep_text(xasprintf("a%d", i)), "q", 9, "cpu: 1", "");
    }
    submit_many(4, "other", "cpu: 1");
    EXPECT_RUNNING("a0 a1 other0 other1");
}

TEST(slow_usage_is_counted_even_on_hold)
{
    share_by_usage("f gpu=1", "");
    script_run("job", "q", 0, "gpu: 1");
    script_patch("LocalQueue", "q", "spec: {stopPolicy: Hold}");
    for (usec_t end = the_harness->now + 168 * USEC_HOUR; the_harness->now < end; script_settle()) {
        the_harness->now = sched_next_deadline(the_harness->sched);
    }
    struct sched_queue_status status = {0};
    sched_local_queue_status(the_harness->sched, the_harness->namespace, atom_find("q"), &status);
    assert_in_range(status.consumed.items[0].value * 1000 / QUANTITY_ONE, 499, 501);
    sched_queue_status_destroy(&status);
}

TEST(memory_does_not_outweigh_gpus_by_default)
{
    share_by_usage("f gpu=8 memory=8Gi", "");
    script_run("gpus", "q", 0, "gpu: 8");
    script_run("bytes", "other", 0, "memory: 1Gi");
    script_run("heavy", "q", 0, "gpu: 8");
    script_run("light", "other", 0, "gpu: 8");
    script_finish("gpus");
    EXPECT_RUNNING("bytes light");
}

TEST(a_victim_of_a_lighter_user_does_not_return_ahead_of_its_preemptor)
{
    share_by_usage("f cpu=4", "preemption: {withinClusterQueue: LowerPriority}");
    script_run("past", "q", 0, "cpu: 4");
    script_finish("past");
    script_run("low1", "other", 0, "cpu: 1");
    script_run("low2", "other", 0, "cpu: 1");
    script_run("high", "q", 9, "cpu: 4");
    EXPECT_RUNNING("high");
    assert_int_equal(the_harness->n_evictions, 2);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(a_newcomer_does_not_overtake_a_parked_workload_of_higher_priority),
        HARNESS_TEST(every_one_of_fifty_equal_workloads_is_told_why_it_waits),
        HARNESS_TEST(those_behind_a_strict_head_name_it),
        HARNESS_TEST(a_backlog_is_not_told_again_as_its_cause_flaps),
        HARNESS_TEST(a_lasting_cause_is_told_to_all_and_follows_the_queues),
        HARNESS_TEST(each_flavor_gives_its_reason),
        HARNESS_TEST(a_bad_workload_does_not_block_a_strict_queue),
        HARNESS_TEST(a_pod_set_with_only_ignored_requests_does_not_end_the_assignment),
        HARNESS_TEST(huge_amounts_do_not_wrap),
        HARNESS_TEST(queues_under_a_cycle_say_so_and_recover),
        HARNESS_TEST(limits_hold_at_every_level_and_shares_are_published),
        HARNESS_TEST(finished_pods_free_quota_and_come_back_only_if_they_fit),
        HARNESS_TEST(the_pending_list_is_the_order_of_admission),
        HARNESS_TEST(local_queues_take_turns_by_usage),
        HARNESS_TEST(slow_usage_is_counted_even_on_hold),
        HARNESS_TEST(memory_does_not_outweigh_gpus_by_default),
        HARNESS_TEST(a_victim_of_a_lighter_user_does_not_return_ahead_of_its_preemptor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
