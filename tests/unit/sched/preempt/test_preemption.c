/* Who is preempted, and what becomes of the quota that they free. */
#include "unit/model/sample.h"
#include "unit/sched/script.h"
#include "usher/model/names.h"

#define WITHIN "preemption: {withinClusterQueue: LowerPriority}"
#define RECLAIM "preemption: {reclaimWithinCohort: Any}"

/* "big" needs the whole pool, and has evicted "v1" and "v2", which are slow to stop. */
static void
start_claim(const char *quotas)
{
    script_queue("q", quotas, "cohortName: c, " WITHIN);
    script_queue("other", "f cpu=0", "cohortName: c");
    script_run("v1", "q", 1, "cpu: 2")->stops_late = true;
    script_run("v2", "q", 1, "cpu: 2")->stops_late = true;
    script_run("big", "q", 50, "cpu: 4");
    EXPECT_RUNNING("v1! v2!");
}

TEST(the_gap_is_kept_for_the_preemptor)
{
    start_claim("f cpu=4");
    script_stop("v1");
    script_run("taker", "other", 99, "cpu: 2");
    EXPECT_RUNNING("v2!");
    EXPECT_WHY("taker", "Freed quota is kept for ns/big");
    script_stop("v2");
    EXPECT_RUNNING("big");
    assert_int_equal(the_harness->n_evictions, 2);
}

TEST(nobody_passes_a_victim_that_is_about_to_return_to_the_head_of_its_queue)
{
    script_queue("owner", "f cpu=4", "cohortName: c, " RECLAIM);
    script_queue("q", "f cpu=1", "cohortName: c, queueingStrategy: StrictFIFO");
    script_run("victim", "q", 20, "cpu: 3")->stops_late = true;
    script_run("big", "owner", 0, "cpu: 4");
    script_run("small", "q", 1, "cpu: 1");
    EXPECT_RUNNING("victim!");
    EXPECT_WHY("small", "Waiting a moment for preempted workloads");
    script_stop("victim");
    EXPECT_RUNNING("big");
}

/* "urgent" borrows, and has evicted "victim" for that.  "behind" could reclaim from "urgent", but
 * "victim" will return ahead of it. */
static void
queue_behind_a_slow_victim(bool backfill)
{
    script_queue("q", "f cpu=3; g gpu=1", "cohortName: c, queueingStrategy: StrictFIFO, " RECLAIM);
    script_annotate("ClusterQueue", "q", ANNOTATION_BACKFILL, backfill ? "true" : "false");
    script_queue("idle", "f cpu=3", "cohortName: c");
    script_queue("borrower", "f cpu=0",
                 "cohortName: c, preemption: {reclaimWithinCohort: Any,"
                 " borrowWithinCohort: {policy: LowerPriority}}");
    script_run("victim", "q", 20, "cpu: 6")->stops_late = true;
    script_run("urgent", "borrower", 50, "cpu: 6");
    script_run("behind", "q", 10, "cpu: 1");
    the_harness->now += USEC_MINUTE;
    script_settle();
}

TEST(a_job_that_leads_only_while_a_victim_stops_does_not_preempt)
{
    queue_behind_a_slow_victim(false);
    EXPECT_WHY("behind", "Waiting behind ns/victim, which was preempted and keeps its place");
    harness_restart(the_harness, 1);
    script_settle();
    assert_non_null(harness_job(the_harness, "urgent")->workload.claim);
    script_stop("victim");
    EXPECT_RUNNING("urgent");
    assert_int_equal(the_harness->n_evictions, 1);
}

TEST(a_slow_victim_holds_up_no_job_that_fits_in_free_quota)
{
    queue_behind_a_slow_victim(false);
    script_run("free", "q", 15, "gpu: 1");
    EXPECT_RUNNING("victim! free");
}

TEST(jobs_backfill_past_a_head_that_awaits_a_victim)
{
    queue_behind_a_slow_victim(true);
    script_run("free", "q", 1, "gpu: 1");
    EXPECT_RUNNING("victim! free");
    assert_non_null(harness_job(the_harness, "urgent")->workload.claim);
}

TEST(a_victim_keeps_its_place_until_the_claims_timeout_even_if_the_claim_is_met)
{
    script_queue("owner", "f cpu=4", "cohortName: c, " RECLAIM);
    script_queue("q", "f cpu=0; g gpu=1", "cohortName: c, queueingStrategy: StrictFIFO, " WITHIN);
    script_run("low", "q", 1, "gpu: 1");
    script_run("victim", "q", 20, "cpu: 4")->stops_late = true;
    script_run("big", "owner", 0, "cpu: 4");
    script_run("behind", "q", 10, "gpu: 1");
    script_queue("lender", "f cpu=4", "cohortName: c");
    the_harness->now += USEC_MINUTE;
    script_settle();
    EXPECT_RUNNING("low victim! big");
    the_harness->now = sched_next_deadline(the_harness->sched);
    script_settle();
    EXPECT_RUNNING("victim! big behind");
}

TEST(a_victim_learns_who_took_its_place)
{
    start_claim("f cpu=4");
    const struct test_job *victim = harness_job(the_harness, "v1");
    assert_string_equal(victim->eviction_reason, "InClusterQueue");
    assert_string_equal(
        victim->eviction_message,
        "prioritization in the ClusterQueue; preemptor path: /c/q; preemptee path: /c/q; preemptor: ns/big");
}

TEST(a_stuck_victim_is_named_and_holds_up_nobody_else)
{
    script_queue("q", "f cpu=10", WITHIN);
    script_run("steady", "q", 99, "cpu: 3");
    script_run("stuck", "q", 1, "cpu: 4")->stops_late = true;
    script_run("big", "q", 50, "cpu: 5");
    EXPECT_WHY("big", "2 more needed. Pending the preemption of 1 workload(s): ns/stuck");
    script_run("needs-gap", "q", 1, "cpu: 3");
    script_run("needs-neither", "q", 1, "cpu: 2");
    EXPECT_RUNNING("steady stuck! needs-neither");
    script_stop("stuck");
    EXPECT_RUNNING("steady big needs-neither");
}

TEST(a_claim_survives_a_restart)
{
    start_claim("f cpu=4");
    script_stop("v1");
    script_run("taker", "other", 99, "cpu: 2");
    harness_restart(the_harness, 1);
    the_harness->n_decisions = 0;
    script_settle();
    assert_int_equal(the_harness->n_decisions, 0);
    script_stop("v2");
    EXPECT_RUNNING("big");
}

TEST(a_claim_stored_before_any_eviction_is_carried_out_after_a_restart)
{
    start_claim("f cpu=4");
    harness_job(the_harness, "v1")->workload.evicted = false;
    harness_job(the_harness, "v2")->workload.evicted = false;
    harness_restart(the_harness, 1);
    script_settle();
    EXPECT_RUNNING("v1! v2!");
    script_stop("v2");
    script_stop("v1");
    EXPECT_RUNNING("big");
}

TEST(a_workload_that_could_preempt_the_preemptor_inherits_its_claim)
{
    start_claim("f cpu=4");
    script_stop("v1");
    struct test_job *heir = script_run("heir", "q", 60, "cpu: 3");
    assert_null(harness_job(the_harness, "big")->workload.claim);
    assert_string_equal(heir->workload.claim->victims.items[0], "ns/v2");
    script_stop("v2");
    EXPECT_RUNNING("heir");
    assert_int_equal(the_harness->n_evictions, 2);
}

TEST(a_claim_lapses_when_its_workload_is_held)
{
    start_claim("f cpu=4");
    script_stop("v1");
    struct test_job *big = harness_job(the_harness, "big");
    big->workload.held = true;
    harness_update(the_harness, big);
    script_settle();
    assert_null(big->workload.claim);
    EXPECT_RUNNING("v1 v2!");
}

TEST(a_claim_lapses_when_it_can_no_longer_be_met)
{
    start_claim("f cpu=4");
    script_queue("q", "f cpu=3", "cohortName: c, " WITHIN);
    script_settle();
    assert_null(harness_job(the_harness, "big")->workload.claim);
}

TEST(a_claim_lapses_after_its_timeout_and_frees_the_gap)
{
    start_claim("f cpu=4");
    script_stop("v1");
    the_harness->now = sched_next_deadline(the_harness->sched);
    script_settle();
    EXPECT_RUNNING("v1 v2!");
    EXPECT_WHY("big", "Evicted but not yet stopped: ns/v2");
    harness_job(the_harness, "v1")->stops_late = false;
    script_stop("v2");
    EXPECT_RUNNING("big");
}

TEST(a_cut_list_of_victims_says_how_many_more_there_are)
{
    script_queue("q", "f cpu=13", WITHIN);
    for (char name[] = "a"; *name <= 'm'; ++*name) {
        script_run(name, "q", 0, "cpu: 1")->stops_late = true;
    }
    script_run("big", "q", 9, "cpu: 13");
    EXPECT_WHY("big", "Pending the preemption of 13 workload(s): ns/");
    EXPECT_WHY("big", " and 3 more, whose pods");
}

TEST(a_victim_whose_queue_leaves_the_cohort_still_holds_its_quota)
{
    script_queue("owner", "f cpu=4", "cohortName: c, " RECLAIM);
    script_queue("guest", "f cpu=0", "cohortName: c");
    script_run("victim", "guest", 0, "cpu: 4")->stops_late = true;
    script_run("rightful", "owner", 0, "cpu: 4");
    script_queue("guest", "f cpu=4", "");
    script_submit("eager", "guest", 0, "cpu: 4", "");
    script_settle();
    EXPECT_RUNNING("victim! rightful");
}

TEST(a_large_preemptor_is_not_skipped_for_sharing_a_victim)
{
    script_queue("small", "f cpu=1", "cohortName: c, " RECLAIM);
    script_queue("large", "f cpu=9", "cohortName: c, " RECLAIM);
    script_queue("guest", "f cpu=0", "cohortName: c");
    for (int i = 0; i < 10; i++) {
        script_run(sample_keep_text(xasprintf("v%d", i)), "guest", 0, "cpu: 1")->stops_late = true;
    }
    struct test_job *one = script_submit("one", "small", 9, "cpu: 1", "");
    struct test_job *nine = script_run("nine", "large", 0, "cpu: 9");
    assert_int_equal(one->workload.claim->victims.n, 1);
    assert_int_equal(nine->workload.claim->victims.n, 9);
    assert_int_equal(the_harness->n_evictions, 10);
}

TEST(the_pods_quota_is_freed_too)
{
    script_queue("q", "f cpu=100 pods=3", WITHIN);
    script_run("a", "q", 1, "cpu: 1");
    script_run("b", "q", 1, "cpu: 1");
    script_run("c", "q", 1, "cpu: 1");
    script_submit("gang", "q", 9, "cpu: 1", "pods: 3");
    script_settle();
    EXPECT_RUNNING("gang");
}

TEST(a_workload_that_loses_a_flavor_to_a_rival_can_still_preempt_in_it)
{
    script_queue("q", "f1 cpu=4, f2 cpu=2", "cohortName: c, " WITHIN);
    script_queue("rival", "f1 cpu=0", "cohortName: c");
    script_run("low", "q", 1, "cpu: 4");
    script_run("top", "q", 99, "cpu: 2");
    script_cohort("c", "f1 cpu=2", "");
    script_submit("first", "rival", 60, "cpu: 2", "");
    script_run("w", "q", 50, "cpu: 2");
    EXPECT_RUNNING("top first w");
}

/* "parent" may use 10Gi and uses 9Gi; the cheapest victim is outside it. */
static void
fill_capped_tree(void)
{
    script_cohort("parent", "f memory=0/0", "parentName: root");
    script_queue("child1", "f memory=5Gi", "cohortName: parent, " RECLAIM);
    script_queue("child2", "f memory=5Gi", "cohortName: parent");
    script_queue("cousin", "f memory=0", "cohortName: root");
    script_run("mine", "child1", 20, "memory: 2Gi");
    script_run("big", "child2", 13, "memory: 5Gi");
    script_run("second", "child2", 12, "memory: 1Gi");
    script_run("least", "child2", 11, "memory: 1Gi");
    script_run("outside", "cousin", 1, "memory: 1Gi");
}

TEST(victims_come_from_under_the_maximum_that_blocks)
{
    fill_capped_tree();
    script_run("ask", "child1", 21, "memory: 2Gi");
    EXPECT_RUNNING("mine big outside ask");
}

TEST(victims_come_from_under_the_maximum_with_fair_sharing_too)
{
    the_harness->policy.fair_sharing = true;
    fill_capped_tree();
    script_patch("ClusterQueue", "cousin", "spec: {fairSharing: {weight: 0.01}}");
    script_run("ask", "child1", 21, "memory: 2Gi");
    EXPECT_RUNNING("mine big outside ask");
}

TEST(nobody_is_evicted_if_the_maximum_cannot_be_cleared)
{
    fill_capped_tree();
    script_patch("ClusterQueue", "child1",
                 "spec: {preemption: {reclaimWithinCohort: LowerPriority}}");
    script_run("ask", "child1", 5, "memory: 2Gi");
    assert_int_equal(the_harness->n_evictions, 0);
    EXPECT_WHY("ask", "Cohort parent may use at most 10Gi of memory in flavor f, and uses 9Gi");
}

TEST(a_fence_keeps_preemption_inside)
{
    script_cohort("team", "", "parentName: root");
    script_annotate("Cohort", "team", "usher/preemption-fence", "true");
    script_queue("owner", "f cpu=4", "cohortName: team, " RECLAIM);
    script_queue("mate", "f cpu=0", "cohortName: team");
    script_queue("stranger", "f cpu=0", "cohortName: root");
    script_run("far", "stranger", 1, "cpu: 2");
    script_run("near", "mate", 9, "cpu: 2");
    script_run("one", "owner", 0, "cpu: 2");
    script_run("two", "owner", 0, "cpu: 2");
    EXPECT_RUNNING("far one");
    script_annotate("Cohort", "team", "usher/preemption-fence", "false");
    script_settle();
    EXPECT_RUNNING("one two");
}

TEST(a_minimum_runtime_delays_preemption_and_then_lets_it_happen)
{
    script_cohort("root", "", "");
    script_annotate("Cohort", "root", "usher/min-runtime", "10m");
    script_queue("q", "f cpu=4", "cohortName: root, " WITHIN);
    usec_t until = script_run("low", "q", 1, "cpu: 4")->workload.admitted_at + 10 * USEC_MINUTE;
    script_run("high", "q", 9, "cpu: 4");
    EXPECT_WHY("high",
               "Preemption waits until 2027-01-15T08:10:01Z, for the minimum runtime of ns/low");
    assert_int_equal(sched_next_deadline(the_harness->sched), until);
    the_harness->now = until - USEC_SECOND;
    script_settle();
    EXPECT_RUNNING("low");
    the_harness->now = until;
    script_settle();
    EXPECT_RUNNING("high");
}

TEST(fair_sharing_evicts_once_and_comes_to_rest)
{
    the_harness->policy.fair_sharing = true;
    script_cohort("c", "f cpu=8", "");
    script_queue("p", "f cpu=0", "cohortName: c, " RECLAIM);
    script_queue("q", "f cpu=0", "cohortName: c, " RECLAIM);
    for (int i = 0; i < 4; i++) {
        script_run(sample_keep_text(xasprintf("p%d", i)), "p", 0, "cpu: 2");
    }
    script_run("q6", "q", 0, "cpu: 6");
    script_run("q5", "q", 0, "cpu: 5");
    script_run("q4", "q", 0, "cpu: 4");
    script_run("q3", "q", 0, "cpu: 3");
    EXPECT_RUNNING("p0 p1 q4");
    assert_int_equal(the_harness->n_evictions, 2);
    assert_string_equal(harness_job(the_harness, "p3")->eviction_reason, "InCohortFairSharing");
}

TEST(fair_sharing_evicts_nobody_over_less_than_a_percent)
{
    the_harness->policy.fair_sharing = true;
    script_cohort("c", "f cpu=2000", "");
    script_queue("p", "f cpu=0", "cohortName: c, " RECLAIM);
    script_queue("q", "f cpu=0", "cohortName: c, " RECLAIM);
    script_run("p1", "p", 0, "cpu: 1000");
    script_run("p2", "p", 0, "cpu: 3");
    script_run("q1", "q", 0, "cpu: 997");
    script_run("q2", "q", 0, "cpu: 3");
    EXPECT_RUNNING("p1 p2 q1");
}

/* Cohorts "a" and "b" each borrow 2 of 12 for one job, and then "owner" takes its quota back. */
static void
reclaim_from_equal_cohorts(int priority_a, int priority_b, const char *parent_of_b)
{
    the_harness->policy.fair_sharing = true;
    script_cohort("a", "f gpu=2", "parentName: root");
    script_cohort("b", "f gpu=2", parent_of_b);
    script_cohort("c", "", "parentName: root");
    script_queue("qa", "f gpu=0", "cohortName: a");
    script_queue("qb", "f gpu=0", "cohortName: b");
    script_queue("qc", "f gpu=0", "cohortName: c");
    script_queue("owner", "f gpu=8", "cohortName: c, " RECLAIM);
    script_run("ja", "qa", priority_a, "gpu: 4");
    script_run("jb", "qb", priority_b, "gpu: 4");
    script_run("jc", "qc", 1, "gpu: 4");
    script_run("own", "owner", 0, "gpu: 4");
}

TEST(at_equal_shares_the_lower_priority_goes)
{
    reclaim_from_equal_cohorts(9, 5, "parentName: root");
    EXPECT_RUNNING("ja jc own");
}

TEST(at_equal_shares_the_lower_priority_goes_though_it_is_older)
{
    reclaim_from_equal_cohorts(5, 9, "parentName: root");
    EXPECT_RUNNING("jb jc own");
}

TEST(at_equal_shares_the_lower_priority_goes_however_deep_it_is)
{
    script_cohort("outer", "", "parentName: root");
    reclaim_from_equal_cohorts(9, 5, "parentName: outer");
    EXPECT_RUNNING("ja jc own");
}

TEST(at_equal_shares_a_queue_and_a_cohort_are_alike)
{
    the_harness->policy.fair_sharing = true;
    script_cohort("team", "", "parentName: root");
    script_queue("inner", "f gpu=0", "cohortName: team");
    script_queue("lone", "f gpu=0", "cohortName: root, fairSharing: {weight: 7}");
    script_queue("owner", "f gpu=9", "cohortName: root, " RECLAIM);
    script_run("low", "lone", 1, "gpu: 7");
    script_run("high", "inner", 9, "gpu: 1");
    script_run("own", "owner", 0, "gpu: 2");
    EXPECT_RUNNING("high own");
}

/* "large" has the lowest priority, but its queue would be left with too small a share. */
TEST(a_candidate_that_is_spared_does_not_settle_a_tie)
{
    the_harness->policy.fair_sharing = true;
    script_cohort("root", "f gpu=12", "");
    script_queue("a", "f gpu=0", "cohortName: root");
    script_queue("b", "f gpu=0", "cohortName: root");
    script_queue("late", "f gpu=0", "cohortName: root, " RECLAIM);
    script_run("large", "a", 1, "gpu: 5");
    script_run("high", "a", 9, "gpu: 1");
    script_run("steady", "b", 9, "gpu: 4");
    script_run("normal", "b", 5, "gpu: 2");
    script_queue("idle", "f gpu=1", "cohortName: root");
    script_run("new", "late", 0, "gpu: 2");
    EXPECT_RUNNING("large high steady new");
}

/* GPUs keep the share of "p" high even without the jobs that "big" would evict. */
TEST(fair_sharing_evicts_no_job_that_could_reclaim_its_place)
{
    the_harness->policy.fair_sharing = true;
    script_cohort("c", "f cpu=6 gpu=1", "");
    script_queue("p", "f cpu=3 gpu=0", "cohortName: c, fairSharing: {weight: 0.1}, " RECLAIM);
    script_queue("q", "f cpu=0 gpu=0", "cohortName: c, " RECLAIM);
    script_run("gpu", "p", 9, "gpu: 1");
    script_run("own", "p", 5, "cpu: 3");
    script_run("extra", "p", 1, "cpu: 6");
    script_run("big", "q", 0, "cpu: 9");
    assert_int_equal(the_harness->n_evictions, 0);
    script_run("modest", "q", 0, "cpu: 6");
    EXPECT_RUNNING("gpu own modest");
    assert_int_equal(the_harness->n_evictions, 1);
}

/* GPUs set both shares, so neither would change if a job of CPUs went. */
TEST(level_shares_do_not_trade_a_resource_that_sets_neither)
{
    the_harness->policy.fair_sharing = true;
    script_cohort("c", "f cpu=10 gpu=8", "");
    script_queue("p", "f cpu=0 gpu=0", "cohortName: c, " RECLAIM);
    script_queue("q", "f cpu=0 gpu=0", "cohortName: c, " RECLAIM);
    script_queue("filler", "f cpu=10 gpu=0", "cohortName: c");
    script_run("pg", "p", 0, "gpu: 4");
    script_run("qg", "q", 0, "gpu: 4");
    script_run("fill", "filler", 0, "cpu: 16");
    script_run("pc", "p", 0, "cpu: 4");
    script_run("qc", "q", 0, "cpu: 4");
    EXPECT_RUNNING("pg qg fill pc");
    assert_int_equal(the_harness->n_evictions, 0);
}

TEST(a_preemptor_that_was_stopped_from_outside_may_evict_the_same_victim_again)
{
    script_queue("q", "f cpu=4", WITHIN);
    script_run("low", "q", 1, "cpu: 4");
    struct test_job *high = script_run("high", "q", 9, "cpu: 4");
    high->workload.evicted = high->workload.held = true;
    harness_update(the_harness, high);
    script_settle();
    EXPECT_RUNNING("low");
    high->workload.held = false;
    harness_update(the_harness, high);
    script_settle();
    EXPECT_RUNNING("high");
}

/* "large" evicts both of the owner's jobs, of which the first can take its quota back. */
TEST(a_loop_is_gone_round_once_and_not_again_at_every_finish)
{
    script_queue("owner", "f cpu=2", "cohortName: c, " RECLAIM);
    script_queue("guest", "f cpu=0",
                 "cohortName: c, preemption: {reclaimWithinCohort: Any,"
                 " borrowWithinCohort: {policy: LowerPriority}}");
    script_queue("lender", "f cpu=2; g gpu=9", "cohortName: c");
    script_run("o1", "owner", 1, "cpu: 1");
    script_run("o3", "owner", 2, "cpu: 3");
    script_run("large", "guest", 9, "cpu: 4");
    int n_evictions = the_harness->n_evictions;
    assert_in_range(n_evictions, 0, 3);
    script_run("passing", "lender", 0, "gpu: 1");
    script_finish("passing");
    EXPECT_RUNNING("o1 o3");
    assert_int_equal(the_harness->n_evictions, n_evictions);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(the_gap_is_kept_for_the_preemptor),
        HARNESS_TEST(nobody_passes_a_victim_that_is_about_to_return_to_the_head_of_its_queue),
        HARNESS_TEST(a_job_that_leads_only_while_a_victim_stops_does_not_preempt),
        HARNESS_TEST(a_slow_victim_holds_up_no_job_that_fits_in_free_quota),
        HARNESS_TEST(jobs_backfill_past_a_head_that_awaits_a_victim),
        HARNESS_TEST(a_victim_keeps_its_place_until_the_claims_timeout_even_if_the_claim_is_met),
        HARNESS_TEST(a_victim_learns_who_took_its_place),
        HARNESS_TEST(a_stuck_victim_is_named_and_holds_up_nobody_else),
        HARNESS_TEST(a_claim_survives_a_restart),
        HARNESS_TEST(a_claim_stored_before_any_eviction_is_carried_out_after_a_restart),
        HARNESS_TEST(a_workload_that_could_preempt_the_preemptor_inherits_its_claim),
        HARNESS_TEST(a_claim_lapses_when_its_workload_is_held),
        HARNESS_TEST(a_claim_lapses_when_it_can_no_longer_be_met),
        HARNESS_TEST(a_claim_lapses_after_its_timeout_and_frees_the_gap),
        HARNESS_TEST(a_cut_list_of_victims_says_how_many_more_there_are),
        HARNESS_TEST(a_victim_whose_queue_leaves_the_cohort_still_holds_its_quota),
        HARNESS_TEST(a_large_preemptor_is_not_skipped_for_sharing_a_victim),
        HARNESS_TEST(the_pods_quota_is_freed_too),
        HARNESS_TEST(a_workload_that_loses_a_flavor_to_a_rival_can_still_preempt_in_it),
        HARNESS_TEST(victims_come_from_under_the_maximum_that_blocks),
        HARNESS_TEST(victims_come_from_under_the_maximum_with_fair_sharing_too),
        HARNESS_TEST(nobody_is_evicted_if_the_maximum_cannot_be_cleared),
        HARNESS_TEST(a_fence_keeps_preemption_inside),
        HARNESS_TEST(a_minimum_runtime_delays_preemption_and_then_lets_it_happen),
        HARNESS_TEST(fair_sharing_evicts_once_and_comes_to_rest),
        HARNESS_TEST(fair_sharing_evicts_nobody_over_less_than_a_percent),
        HARNESS_TEST(at_equal_shares_the_lower_priority_goes),
        HARNESS_TEST(at_equal_shares_the_lower_priority_goes_though_it_is_older),
        HARNESS_TEST(at_equal_shares_the_lower_priority_goes_however_deep_it_is),
        HARNESS_TEST(at_equal_shares_a_queue_and_a_cohort_are_alike),
        HARNESS_TEST(a_candidate_that_is_spared_does_not_settle_a_tie),
        HARNESS_TEST(fair_sharing_evicts_no_job_that_could_reclaim_its_place),
        HARNESS_TEST(level_shares_do_not_trade_a_resource_that_sets_neither),
        HARNESS_TEST(a_preemptor_that_was_stopped_from_outside_may_evict_the_same_victim_again),
        HARNESS_TEST(a_loop_is_gone_round_once_and_not_again_at_every_finish),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
