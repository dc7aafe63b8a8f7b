/* The table of limits, with a row of the test's own.  A job's user is the first letter of its name.
 * Each user but "x" may run one job, and none before 'opens_at'. */
#include "sched/limits/limit_table.h"
#include "sched/state/marks.h"
#include "unit/model/sample.h"
#include "unit/sched/script.h"

static int n_running[128];
static usec_t opens_at;

static uint64_t
user_key(const struct sched *sched UNUSED, const struct queue *queue UNUSED,
         const struct sched_entry *entry)
{
    return entry->workload.name[0] == 'x' ? 0 : entry->workload.name[0];
}

static bool
check(struct sched *sched, const struct sched_entry *entry, struct wait_reason *reason)
{
    int user = (unsigned char) entry->workload.name[0];
    bool allowed = n_running[user] == (entry_claim(entry) != NULL) && sched->now >= opens_at;
    if (!allowed) {
        WAIT_ADD(reason, WAIT_INVALID, .error = "the user is at the limit");
    }
    return allowed;
}

static void
count(struct sched *sched, const struct allocation *allocation, int sign)
{
    n_running[(unsigned char) allocation->entry->workload.name[0]] += sign;
    if (sign < 0) {
        trees_wake(sched);
    }
}

static usec_t
next_deadline(const struct sched *sched UNUSED, usec_t refused_at)
{
    return refused_at < opens_at ? opens_at : USEC_NEVER;
}

static void
add_limit(void)
{
    static const struct limit limit = {user_key, check, .count = count,
                                       .next_deadline = next_deadline};
    opens_at = 0;
    limits_add(the_harness->sched, &limit);
}

static void
play_like_jobs(const char *spec)
{
    add_limit();
    script_queue("q", "f cpu=10", spec);
    const char *names[] = {"a1", "a2", "a3", "b1", "b2", "x1", "x2"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        script_submit(names[i], "q", 0, "cpu: 1", "");
    }
    assert_int_equal(table_count(&the_harness->sched->shapes), 3);
    script_settle();
    EXPECT_RUNNING("a1 b1 x1 x2");
    EXPECT_WHY("a2", "Pending: the user is at the limit");
    EXPECT_WHY("a3", "Pending: the user is at the limit");
    assert_int_equal(harness_job(the_harness, "a2")->n_waits, 1);

    script_finish("a1");
    EXPECT_RUNNING("a2 b1 x1 x2");
}

TEST(one_user_at_the_limit_parks_no_like_job_of_another)
{
    play_like_jobs("");
}

TEST(nor_blocks_one_under_strict_fifo)
{
    play_like_jobs("queueingStrategy: StrictFIFO");
}

TEST(a_refused_head_that_lacks_quota_too_blocks_nobody)
{
    add_limit();
    script_queue("q", "f cpu=4", "queueingStrategy: StrictFIFO");
    script_run("a1", "q", 0, "cpu: 3");
    script_run("a2", "q", 0, "cpu: 3");
    script_run("b1", "q", 0, "cpu: 1");
    EXPECT_RUNNING("a1 b1");
}

TEST(two_heads_of_one_cycle_do_not_both_take_the_last_place)
{
    add_limit();
    script_queue("q", "f cpu=10", "queueingStrategy: StrictFIFO");
    script_queue("r", "f cpu=10", "queueingStrategy: StrictFIFO");
    script_submit("a1", "q", 0, "cpu: 1", "");
    script_submit("a2", "r", 0, "cpu: 1", "");
    script_submit("b1", "r", 0, "cpu: 1", "");
    script_settle();
    EXPECT_RUNNING("a1 b1");
}

TEST(a_refused_workload_preempts_nobody)
{
    add_limit();
    script_queue("q", "f cpu=2", "preemption: {withinClusterQueue: LowerPriority}");
    script_run("a1", "q", 5, "cpu: 1");
    script_run("x1", "q", 0, "cpu: 1");
    script_run("a2", "q", 5, "cpu: 1");
    assert_int_equal(the_harness->n_evictions, 0);
    script_run("b1", "q", 5, "cpu: 1");
    EXPECT_RUNNING("a1 b1");
}

TEST(a_limit_that_ends_with_time_sets_the_next_deadline)
{
    add_limit();
    opens_at = the_harness->now + USEC_HOUR;
    script_queue("q", "f cpu=2", "");
    script_run("a1", "q", 0, "cpu: 1");
    EXPECT_RUNNING("");
    assert_int_equal(sched_next_deadline(the_harness->sched), opens_at);

    the_harness->now = opens_at;
    script_settle();
    EXPECT_RUNNING("a1");
    assert_int_equal(sched_next_deadline(the_harness->sched), USEC_NEVER);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(one_user_at_the_limit_parks_no_like_job_of_another),
        HARNESS_TEST(nor_blocks_one_under_strict_fifo),
        HARNESS_TEST(a_refused_head_that_lacks_quota_too_blocks_nobody),
        HARNESS_TEST(two_heads_of_one_cycle_do_not_both_take_the_last_place),
        HARNESS_TEST(a_refused_workload_preempts_nobody),
        HARNESS_TEST(a_limit_that_ends_with_time_sets_the_next_deadline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
