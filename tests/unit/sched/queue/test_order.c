/* The order of waiting workloads under QueuePolicies.  A job's user is the first letter of its
 * name.
 */
#include "unit/model/sample.h"
#include "unit/sched/script.h"
#include "usher/forecast/forecast.h"
#include "usher/model/names.h"
#include "usher/sched/order.h"

#define STRICT "queueingStrategy: StrictFIFO"
#define PREEMPTS "preemption: {withinClusterQueue: LowerPriority}"
#define AGING "aging: {add: 10, every: 1h, upTo: 50}"
#define FAIR "fairBetweenUsers: true"

#define EXPECT_ORDER(names) assert_string_equal(order_of("q"), names)

static void
policy(const char *name, const char *kind, const char *target, const char *spec)
{
    script_apply(
        "{kind: QueuePolicy, metadata: {name: %s}, spec: {target: {kind: %s, name: %s}, %s}}", name,
        kind, target, spec);
}

static void
queue_under(const char *policy_spec, const char *quotas, const char *queue_spec)
{
    script_queue("q", quotas, queue_spec);
    policy("p", "ClusterQueue", "q", policy_spec);
}

static void
backfill(void)
{
    script_annotate("ClusterQueue", "q", ANNOTATION_BACKFILL, "true");
}

static struct test_job *
submit_to(const char *queue, const char *name, int priority, const char *requests, int minutes)
{
    struct test_job *job = script_submit(name, queue, priority, requests,
                                         sample_keep_text(xasprintf("user: %c", name[0])));
    job->workload.time_limit = minutes * USEC_MINUTE;
    harness_update(the_harness, job);
    return job;
}

static struct test_job *
run_for(const char *name, int priority, int cpus, int minutes)
{
    struct test_job *job =
        submit_to("q", name, priority, sample_keep_text(xasprintf("cpu: %d", cpus)), minutes);
    script_settle();
    return job;
}

static struct test_job *
run(const char *name, int priority, int cpus)
{
    return run_for(name, priority, cpus, 0);
}

/* Runs a pass at each deadline, as the controller does, and at no other time.  Returns how many. */
static int
wait_minutes(int minutes)
{
    usec_t end = the_harness->now + minutes * USEC_MINUTE;
    int n = 0;
    for (usec_t due; (due = sched_next_deadline(the_harness->sched)) <= end; n++) {
        the_harness->now = MAX(the_harness->now, due);
        script_settle();
    }
    the_harness->now = MAX(the_harness->now, end);
    return n;
}

static void
hold(const char *name, bool held)
{
    struct test_job *job = harness_job(the_harness, name);
    job->workload.held = held;
    harness_update(the_harness, job);
}

static void
put_before(const char *name, const char *other, bool pinned)
{
    struct test_job *job = harness_job(the_harness, name);
    job->workload.place = harness_job(the_harness, other)->workload.queued_at - 1;
    job->workload.pinned = pinned;
    harness_update(the_harness, job);
    script_settle();
}

static const char *
order_of(const char *queue)
{
    void *jobs[16];
    struct buf names = {0};
    sched_advance_order(the_harness->sched, the_harness->now);
    size_t n = sched_pending(the_harness->sched, atom_find(queue), jobs, ARRAY_SIZE(jobs));
    for (size_t i = 0; i < n; i++) {
        buf_separate(&names, " ");
        buf_add_string(&names, ((struct test_job *) jobs[i])->workload.name);
    }
    return n ? sample_keep_text(buf_steal(&names)) : "";
}

static struct sched_priority
priority_of(const char *name)
{
    return sched_priority(the_harness->sched, harness_job(the_harness, name)->entry,
                          the_harness->now);
}

struct wanted_estimate {
    const struct sched_entry *entry;
    usec_t start;
};

static void
keep_start(void *wanted_, const struct sched_entry *entry, const struct estimate *estimate)
{
    struct wanted_estimate *wanted = wanted_;
    if (entry == wanted->entry && estimate->state == ESTIMATE_KNOWN) {
        wanted->start = estimate->start;
    }
}

/* In how many minutes a forecast has the job start, or -1. */
static int
forecast_minutes(const char *name)
{
    struct wanted_estimate wanted = {harness_job(the_harness, name)->entry, 0};
    struct runtimes *runtimes = runtimes_create();
    forecast_run(the_harness->sched, &(struct forecast_request){the_harness->now, 0, runtimes,
                                                                keep_start, .aux = &wanted});
    runtimes_destroy(runtimes);
    return wanted.start ? (int) ((wanted.start - the_harness->now + USEC_SECOND) / USEC_MINUTE)
                        : -1;
}

/* priority.max. */

TEST(the_lowest_cap_counts_with_its_exceptions_and_follows_edits)
{
    queue_under("priority: {max: 10}, exceptions: [{users: [c], priority: {max: 90}}]", "f cpu=1",
                "cohortName: all");
    policy("wide", "Cohort", "all", "priority: {max: 50}");
    run("x", 0, 1);
    run("a", 10, 1);
    run("b", 100, 1);
    run("c", 100, 1);
    EXPECT_ORDER("c a b");
    assert_int_equal(priority_of("c").capped, 50);
    assert_string_equal(priority_of("c").capped_by, "wide");
    assert_string_equal(priority_of("b").capped_by, "p");
    assert_null(priority_of("a").capped_by);

    harness_delete(the_harness, "QueuePolicy", "p");
    EXPECT_ORDER("b c a");
}

TEST(a_capped_priority_neither_preempts_nor_protects)
{
    queue_under("priority: {max: 10}, exceptions: [{users: [c], priority: {max: 20}}]", "f cpu=1",
                PREEMPTS);
    run("a", 100, 1);
    run("b", 1000, 1);
    EXPECT_RUNNING("a");
    run("c", 20, 1);
    EXPECT_RUNNING("c");

    policy("p", "ClusterQueue", "q", "priority: {max: 500}");
    script_settle();
    EXPECT_RUNNING("b");
}

/* Aging. */

TEST(aging_counts_whole_periods_up_to_its_limit_and_lowers_nothing)
{
    queue_under(AGING, "f cpu=1", "");
    run("x", 0, 1);
    run("low", 0, 1);
    run("top", 60, 1);
    wait_minutes(179);
    run("mid", 25, 1);
    EXPECT_ORDER("top mid low");
    assert_int_equal(wait_minutes(1), 0); /* In this queue, the order alone starts nothing. */
    EXPECT_ORDER("top low mid");
    wait_minutes(6000);
    assert_int_equal(priority_of("low").aged, 50);
    assert_string_equal(priority_of("low").aged_by, "p");
    assert_int_equal(priority_of("top").aged, 60);
    assert_null(priority_of("top").aged_by);

    policy("fast", "ClusterQueue", "q", "aging: {add: 2000000000, every: 1s}");
    EXPECT_ORDER("low top mid");
    assert_int_equal(priority_of("low").aged, INT32_MAX);
}

TEST(aging_breaks_ties_between_queues)
{
    script_cohort("all", "f cpu=1", "");
    script_queue("q", "f cpu=0", "cohortName: all");
    script_queue("r", "f cpu=0", "cohortName: all");
    policy("p", "Cohort", "all", AGING);
    run("x", 0, 1);
    run("low", 0, 1);
    wait_minutes(180);
    submit_to("r", "high", 25, "cpu: 1", 0);
    script_finish("x");
    EXPECT_RUNNING("low");
}

TEST(an_aged_job_preempts_nobody_and_does_not_undo_its_preemption)
{
    queue_under(AGING, "f cpu=2", STRICT ", " PREEMPTS);
    run("low1", 0, 1);
    run("low2", 0, 1)->stops_late = true;
    run("low3", 0, 1);
    wait_minutes(600);
    run("high", 20, 2);
    EXPECT_RUNNING("low2!");
    script_stop("low2");
    EXPECT_RUNNING("high");
    wait_minutes(600);
    script_settle();
    assert_int_equal(the_harness->n_evictions, 2);
}

static void
play_aged_head_and_preemptor(void)
{
    run("x", 0, 2);
    run("large", 0, 3);
    run("small", 0, 1);
    wait_minutes(600);
    run("high", 20, 2);
}

TEST(an_aged_head_gives_way_only_to_jobs_that_could_preempt_it)
{
    queue_under(AGING, "f cpu=3", STRICT ", " PREEMPTS);
    play_aged_head_and_preemptor();
    EXPECT_RUNNING("high");
}

TEST(with_backfill_too)
{
    queue_under(AGING, "f cpu=3", PREEMPTS);
    backfill();
    play_aged_head_and_preemptor();
    EXPECT_RUNNING("high");
}

TEST(but_not_if_a_minimum_runtime_protects_it)
{
    queue_under(AGING, "f cpu=3", STRICT ", " PREEMPTS);
    script_annotate("ClusterQueue", "q", ANNOTATION_MIN_RUNTIME, "1h");
    play_aged_head_and_preemptor();
    EXPECT_RUNNING("x");
    script_finish("x");
    EXPECT_RUNNING("large");
}

TEST(a_strict_head_changes_on_time_in_a_forecast_too)
{
    queue_under(AGING, "f cpu=2", STRICT);
    run("x", 0, 1);
    submit_to("q", "small", 0, "cpu: 1", 0);
    run("large", 50, 2);
    assert_int_equal(forecast_minutes("small"), 300);
    assert_int_equal(wait_minutes(299), 0);
    EXPECT_RUNNING("x");
    assert_int_equal(wait_minutes(2), 1);
    EXPECT_RUNNING("x small");
}

TEST(aging_ends_a_set_aside_on_time)
{
    script_cohort("all", "f cpu=2", "");
    script_queue("q", "f cpu=0", "cohortName: all");
    script_queue(
        "r", "f cpu=0",
        "cohortName: all, " STRICT
        ", preemption: {reclaimWithinCohort: LowerPriority, borrowWithinCohort: {policy: LowerPriority}}");
    policy("p", "ClusterQueue", "q", AGING);
    run("x", 100, 1);
    submit_to("r", "large", 15, "cpu: 2", 0);
    run("small", 0, 1);
    wait_minutes(119);
    EXPECT_RUNNING("x");
    wait_minutes(2);
    EXPECT_RUNNING("x small");
}

/* "a" and "b" pass each other twice an hour, and so do "b" and "small", but "small" is never first.
 */
TEST(heads_that_change_places_for_ever_report_nothing_and_end_a_forecast)
{
    queue_under("aging: {add: 10, every: 1h}", "f cpu=2", STRICT);
    run("x", 0, 1);
    run("a", 2, 2);
    wait_minutes(20);
    run("small", 1, 1);
    wait_minutes(20);
    run("b", 13, 2);
    int n_waits = the_harness->n_waits, n_status_changes = the_harness->n_status_changes;
    uint64_t version = forecast_version(the_harness->sched);
    for (int i = 0; i < 10; i++) {
        wait_minutes(30);
        script_settle();
    }
    EXPECT_RUNNING("x");
    assert_int_equal(the_harness->n_waits, n_waits);
    assert_int_equal(the_harness->n_status_changes, n_status_changes);
    assert_int_equal(forecast_version(the_harness->sched), version);
    assert_int_equal(forecast_minutes("small"), -1);
}

/* fairBetweenUsers. */

static void
submit_several(const char *queue, char user, int n)
{
    for (int i = 1; i <= n; i++) {
        submit_to(queue, sample_keep_text(xasprintf("%c%d", user, i)), 0, "cpu: 1", 0);
    }
}

TEST(users_take_turns_when_much_comes_free_but_priority_comes_first)
{
    queue_under(FAIR, "f cpu=7", "");
    run("x", 0, 7);
    submit_several("q", 'a', 9);
    submit_several("q", 'b', 9);
    submit_several("q", 'c', 1);
    run("x1", 1, 2);
    script_finish("x");
    EXPECT_RUNNING("a1 a2 b1 b2 c1 x1");
}

TEST(past_use_counts_and_halves_in_a_day)
{
    queue_under(FAIR, "f cpu=1", "");
    run("a", 0, 1);
    wait_minutes(100);
    script_finish("a");
    wait_minutes(24 * 60);
    run("b", 0, 1);
    wait_minutes(45);
    script_finish("b");
    run("c", 0, 1);
    wait_minutes(55);
    run("x", 1, 1);
    script_finish("c");
    run("c1", 0, 1);
    run("a1", 0, 1);
    run("b1", 0, 1);
    run("d1", 0, 1);
    EXPECT_ORDER("d1 b1 a1 c1");

    policy("p", "ClusterQueue", "q", FAIR ", priority: {max: 9}");
    EXPECT_ORDER("d1 b1 a1 c1");
    policy("p", "ClusterQueue", "q", "priority: {max: 9}");
    EXPECT_ORDER("c1 a1 b1 d1");
}

TEST(use_is_the_dominant_share)
{
    queue_under(FAIR, "f cpu=100 gpu=4", "");
    submit_to("q", "a", 0, "cpu: 1, gpu: 2", 0);
    submit_to("q", "b", 0, "cpu: 40", 0);
    script_settle();
    run("a1", 0, 90);
    run("b1", 0, 90);
    EXPECT_ORDER("b1 a1");
}

static void
play_two_queues(const char *kind, const char *target)
{
    script_cohort("all", "f cpu=2", "");
    script_queue("q", "f cpu=0", "cohortName: all");
    script_queue("r", "f cpu=0", "cohortName: all");
    policy("p", kind, target, FAIR);
    run("a1", 0, 2);
    run("a2", 0, 2);
    submit_to("r", "b", 0, "cpu: 2", 0);
    wait_minutes(1);
    script_finish("a1");
}

TEST(use_breaks_ties_between_the_queues_of_a_cohort)
{
    play_two_queues("Cohort", "all");
    EXPECT_RUNNING("b");
}

TEST(under_fair_sharing_too)
{
    the_harness->policy.fair_sharing = true;
    play_two_queues("Cohort", "all");
    EXPECT_RUNNING("b");
}

TEST(but_not_against_a_queue_outside_the_target)
{
    play_two_queues("ClusterQueue", "q");
    EXPECT_RUNNING("a2");
}

TEST(a_forecast_knows_past_use_and_so_does_a_scheduler_that_is_told)
{
    queue_under(FAIR, "f cpu=1", "");
    usec_t start = the_harness->now;
    run("a", 0, 1);
    wait_minutes(60);
    run_for("x", 1, 1, 10);
    script_finish("a");
    run_for("a1", 0, 1, 10);
    run_for("b1", 0, 1, 10);
    assert_true(forecast_minutes("b1") < forecast_minutes("a1"));

    harness_restart(the_harness, 1);
    EXPECT_ORDER("a1 b1");
    assert_true(sched_begin_past_use(the_harness->sched) <= start);
    sched_add_past_use(the_harness->sched,
                       &(struct past_use){"q", "cpu", "a", 1, start, start + USEC_HOUR});
    sched_end_past_use(the_harness->sched);
    EXPECT_ORDER("b1 a1");
}

TEST(growing_use_changes_a_strict_head_on_time)
{
    queue_under(FAIR, "f cpu=10", STRICT);
    run("b", 0, 10);
    wait_minutes(24 * 60);
    script_finish("b");
    run("a", 0, 2);
    run("a-large", 0, 10);
    run("b-small", 0, 1);

    /* In days: 0.5 / 2^t = 0.2 + 0.2 * (1 - 1 / 2^t), so t is 19 hours and 23 minutes. */
    assert_in_range(forecast_minutes("b-small"), 1162, 1169);
    wait_minutes(1161);
    EXPECT_RUNNING("a");
    wait_minutes(9);
    EXPECT_RUNNING("a b-small");
}

/* Places. */

TEST(a_placed_job_goes_first_and_a_pinned_one_whatever_its_users_use)
{
    queue_under(FAIR, "f cpu=1", "");
    run("a", 0, 1);
    run("b1", 0, 1);
    run("a1", 0, 1);
    run("a2", 0, 1);
    run("c", 1, 1);
    put_before("a2", "b1", false);
    EXPECT_ORDER("c b1 a2 a1");
    put_before("a2", "b1", true);
    EXPECT_ORDER("c a2 b1 a1");
}

TEST(a_place_neither_gives_a_right_to_preempt_nor_takes_one_away)
{
    script_queue("q", "f cpu=1", "preemption: {withinClusterQueue: LowerOrNewerEqualPriority}");
    submit_to("q", "old", 0, "cpu: 1", 0);
    hold("old", true);
    run("x", 0, 1);
    run("young", 0, 1);
    put_before("young", "old", true);
    assert_int_equal(the_harness->n_evictions, 0);

    hold("old", false);
    script_settle();
    EXPECT_RUNNING("old");
}

TEST(in_backfill_a_placed_job_takes_only_its_own_users_turn)
{
    script_queue("q", "f cpu=10", "");
    backfill();
    run_for("x", 0, 9, 100);
    run_for("y1", 0, 1, 100);
    run("large", 0, 10);
    run_for("b", 0, 1, 5);
    run_for("a-short", 0, 1, 10);
    run_for("a-long", 0, 1, 20);
    put_before("a-long", "b", false);
    script_finish("y1");
    EXPECT_RUNNING("x b");
    script_finish("b");
    EXPECT_RUNNING("x a-long");
}

TEST(in_backfill_an_aged_job_that_is_too_long_hides_no_shorter_one)
{
    queue_under(AGING, "f cpu=10", "");
    backfill();
    run_for("x", 0, 9, 200);
    run("large", 0, 10);
    run_for("a-long", 0, 1, 500);
    wait_minutes(90);
    run_for("a-short", 0, 1, 10);
    EXPECT_RUNNING("x a-short");
}

/* The backfill reservation. */

/* "a-large" gets the reservation.  Then "a-short" passes it, which puts "b-next" first in the
 * order.
 */
static void
play_shifting_order(const char *other_queue)
{
    backfill();
    run_for("x", 0, 6, 60);
    run_for("a-large", 0, 10, 60);
    submit_to(other_queue, "b-next", 0, "cpu: 3", 600);
    run_for("a-short", 0, 1, 30);
    wait_minutes(5);
    EXPECT_RUNNING("x a-short");
    EXPECT_WHY("a-large", "It holds the backfill reservation");
    EXPECT_WHY("b-next", "a-large, which holds the backfill reservation");
    EXPECT_ORDER("a-large b-next");
}

TEST(a_reservation_stays_while_local_queues_change_rank)
{
    the_harness->policy.admission_fair_sharing = true;
    the_harness->policy.usage_half_life = the_harness->policy.usage_interval = USEC_MINUTE;
    script_queue("q", "f cpu=10",
                 "admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}");
    script_apply("{kind: LocalQueue, metadata: {name: r, namespace: ns}, spec: {clusterQueue: q}}");
    play_shifting_order("r");
    script_finish("a-short");
    script_finish("x");
    EXPECT_RUNNING("a-large");
}

TEST(and_while_users_use_shifts_in_a_forecast_too)
{
    queue_under(FAIR, "f cpu=10", "");
    play_shifting_order("q");
    assert_true(forecast_minutes("a-large") < forecast_minutes("b-next"));

    struct test_job *holder = harness_job(the_harness, "a-large");
    holder->workload.time_limit += USEC_MINUTE;
    harness_update(the_harness, holder);
    script_settle();
    EXPECT_RUNNING("x a-short");

    harness_restart(the_harness, 1);
    assert_true(sched_holds_reservation(holder->entry));
    script_settle();
    EXPECT_RUNNING("x a-short");
}

TEST(it_passes_on_when_its_job_leaves)
{
    queue_under(FAIR, "f cpu=10", "");
    play_shifting_order("q");
    script_finish("a-large");
    EXPECT_RUNNING("x b-next a-short");
}

TEST(or_is_refused_by_a_limit)
{
    queue_under(FAIR, "f cpu=10", "");
    play_shifting_order("q");
    policy("p", "ClusterQueue", "q", FAIR ", perUser: {running: 1}");
    script_settle();
    EXPECT_RUNNING("x b-next a-short");
    assert_false(sched_holds_reservation(harness_job(the_harness, "a-large")->entry));
}

TEST(or_an_admin_puts_another_first)
{
    queue_under(FAIR, "f cpu=10", "");
    play_shifting_order("q");
    put_before("b-next", "a-large", false);
    EXPECT_RUNNING("x a-short");
    put_before("b-next", "a-large", true);
    EXPECT_RUNNING("x b-next a-short");
}

TEST(a_higher_priority_takes_it_only_once_it_has_aged_as_far)
{
    queue_under(AGING, "f cpu=10", "");
    backfill();
    run_for("x", 0, 6, 600);
    run("large", 0, 10);
    wait_minutes(70);
    submit_to("q", "high", 15, "cpu: 8", 0);
    hold("high", true);
    wait_minutes(55);
    hold("high", false);
    script_settle();
    EXPECT_WHY("large", "It holds the backfill reservation"); /* At 20 against 15. */
    assert_int_equal(wait_minutes(6), 1);
    EXPECT_WHY("high", "It holds the backfill reservation"); /* At 25 against 20. */
    wait_minutes(50);
    script_settle();
    EXPECT_WHY("high", "It holds the backfill reservation"); /* At 25 against 30. */
}

TEST(an_older_job_of_the_same_shape_does_not_take_it)
{
    script_queue("q", "f cpu=10", "");
    backfill();
    run_for("x", 0, 6, 60);
    submit_to("q", "old", 0, "cpu: 10", 0);
    hold("old", true);
    run("new", 0, 10);
    hold("old", false);
    script_finish("x");
    EXPECT_RUNNING("new");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(the_lowest_cap_counts_with_its_exceptions_and_follows_edits),
        HARNESS_TEST(a_capped_priority_neither_preempts_nor_protects),
        HARNESS_TEST(aging_counts_whole_periods_up_to_its_limit_and_lowers_nothing),
        HARNESS_TEST(aging_breaks_ties_between_queues),
        HARNESS_TEST(an_aged_job_preempts_nobody_and_does_not_undo_its_preemption),
        HARNESS_TEST(an_aged_head_gives_way_only_to_jobs_that_could_preempt_it),
        HARNESS_TEST(with_backfill_too),
        HARNESS_TEST(but_not_if_a_minimum_runtime_protects_it),
        HARNESS_TEST(a_strict_head_changes_on_time_in_a_forecast_too),
        HARNESS_TEST(aging_ends_a_set_aside_on_time),
        HARNESS_TEST(heads_that_change_places_for_ever_report_nothing_and_end_a_forecast),
        HARNESS_TEST(users_take_turns_when_much_comes_free_but_priority_comes_first),
        HARNESS_TEST(past_use_counts_and_halves_in_a_day),
        HARNESS_TEST(use_is_the_dominant_share),
        HARNESS_TEST(use_breaks_ties_between_the_queues_of_a_cohort),
        HARNESS_TEST(under_fair_sharing_too),
        HARNESS_TEST(but_not_against_a_queue_outside_the_target),
        HARNESS_TEST(a_forecast_knows_past_use_and_so_does_a_scheduler_that_is_told),
        HARNESS_TEST(growing_use_changes_a_strict_head_on_time),
        HARNESS_TEST(a_placed_job_goes_first_and_a_pinned_one_whatever_its_users_use),
        HARNESS_TEST(a_place_neither_gives_a_right_to_preempt_nor_takes_one_away),
        HARNESS_TEST(in_backfill_a_placed_job_takes_only_its_own_users_turn),
        HARNESS_TEST(in_backfill_an_aged_job_that_is_too_long_hides_no_shorter_one),
        HARNESS_TEST(a_reservation_stays_while_local_queues_change_rank),
        HARNESS_TEST(and_while_users_use_shifts_in_a_forecast_too),
        HARNESS_TEST(it_passes_on_when_its_job_leaves),
        HARNESS_TEST(or_is_refused_by_a_limit),
        HARNESS_TEST(or_an_admin_puts_another_first),
        HARNESS_TEST(a_higher_priority_takes_it_only_once_it_has_aged_as_far),
        HARNESS_TEST(an_older_job_of_the_same_shape_does_not_take_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
