/* Budgets.  The harness starts at 2027-01-15T08:00:00Z, a Friday. */
#include "unit/model/sample.h"
#include "unit/sched/script.h"

#define ON_Q "target: {kind: ClusterQueue, name: q}, "

static void
set_budget(const char *spec)
{
    script_apply("{kind: Budget, metadata: {name: b}, spec: {%s}}", spec);
}

/* Lets time pass, with a pass at each deadline. */
static void
wait_until(const char *text)
{
    for (usec_t end = usec_parse(text); the_harness->now < end; script_settle()) {
        the_harness->now = MIN(end, sched_next_deadline(the_harness->sched));
    }
}

static double
spent(void)
{
    struct budget_status status = {0};
    sched_budget_status(the_harness->sched, atom_find("b"), the_harness->now, &status);
    double hours = status.resources.items[0].spent;
    VEC_DESTROY(&status.resources);
    return hours;
}

#define EXPECT_SPENT(hours) assert_float_equal(spent(), hours, 1e-3)

TEST(a_spent_budget_holds_new_jobs_until_its_period_turns)
{
    script_queue("q", "f gpu=8 cpu=8", "queueingStrategy: StrictFIFO");
    set_budget(ON_Q "hours: {gpu: 10}");
    script_run("first", "q", 0, "gpu: 4");
    wait_until("2027-01-15T10:00:00Z");
    script_run("second", "q", 0, "gpu: 1");
    wait_until("2027-01-15T11:00:00Z");
    script_run("held", "q", 0, "gpu: 1");
    script_run("cpus", "q", 0, "cpu: 1");
    EXPECT_RUNNING("first second cpus");
    EXPECT_WHY("held", "Pending: Budget b is spent: 13 of its 10 hours of gpu. "
                       "The Budget resets at 2027-02-01T00:00:00Z");

    script_finish("first");
    harness_restart(the_harness, 1);
    wait_until("2027-01-31T23:59:59Z");
    EXPECT_RUNNING("second cpus");
    wait_until("2027-02-01T01:00:00Z");
    EXPECT_RUNNING("second held cpus");
    EXPECT_SPENT(2);
}

TEST(raising_a_budget_keeps_what_was_spent)
{
    script_queue("q", "f gpu=8", "");
    set_budget(ON_Q "hours: {gpu: 1}, period: None");
    script_run("first", "q", 0, "gpu: 1");
    wait_until("2027-01-15T10:00:00Z");
    script_run("held", "q", 0, "gpu: 1");
    EXPECT_WHY("held", "stays spent until it is raised");
    set_budget(ON_Q "hours: {gpu: 3}, period: None");
    script_settle();
    EXPECT_RUNNING("first held");
    EXPECT_SPENT(2);
}

TEST(a_job_takes_a_flavor_that_the_budget_does_not_count)
{
    script_queue("q", "new gpu=8, old gpu=1", "");
    set_budget(ON_Q "hours: {gpu: 0}, flavors: [new]");
    script_run("first", "q", 0, "gpu: 1");
    script_run("second", "q", 0, "gpu: 1");
    EXPECT_RUNNING("first");
    EXPECT_WHY("second", "Budget b is spent");
    EXPECT_WHY("second", "insufficient unused quota for gpu in flavor old");
}

TEST(a_users_budget_follows_them_to_every_queue)
{
    script_queue("q", "f gpu=8", "");
    script_queue("r", "f gpu=8", "");
    set_budget("target: {kind: User, name: ana}, hours: {gpu: 1}, period: Week");
    script_submit("a1", "q", 0, "gpu: 1", "user: ana");
    script_submit("b1", "q", 0, "gpu: 1", "user: bo");
    script_settle();
    wait_until("2027-01-15T09:30:00Z");
    EXPECT_SPENT(1.5);
    script_submit("a2", "r", 0, "gpu: 1", "user: ana");
    script_submit("b2", "r", 0, "gpu: 1", "user: bo");
    script_settle();
    EXPECT_RUNNING("a1 b1 b2");
    EXPECT_WHY("a2", "resets at 2027-01-18T00:00:00Z");
}

TEST(a_demoted_job_leaves_what_another_waits_for)
{
    script_queue("q", "f gpu=4", "cohortName: c");
    script_queue("r", "f gpu=4", "cohortName: c");
    set_budget(ON_Q "hours: {gpu: 0}, whenSpent: Demote");
    script_run("small", "r", 0, "gpu: 2");
    script_run("large", "r", 0, "gpu: 8");
    script_run("demoted", "q", 9, "gpu: 1");
    EXPECT_RUNNING("small");
    EXPECT_WHY("demoted", "starts only on quota that nobody else wants");
    script_finish("large");
    EXPECT_RUNNING("small demoted");
}

TEST(a_demoted_job_is_the_first_victim_and_preempts_nobody)
{
    script_queue("q", "f gpu=3", "preemption: {withinClusterQueue: LowerPriority}");
    set_budget("target: {kind: User, name: ana}, hours: {gpu: 1}, whenSpent: Demote");
    script_submit("earlier", "q", 5, "gpu: 1", "user: ana");
    script_run("low", "q", 0, "gpu: 1");
    wait_until("2027-01-15T10:00:00Z");
    script_submit("demoted", "q", 9, "gpu: 1", "user: ana");
    script_submit("behind", "q", 9, "gpu: 1", "user: ana");
    script_settle();
    EXPECT_RUNNING("earlier low demoted");

    harness_restart(the_harness, 1);
    script_run("other", "q", 0, "gpu: 1");
    EXPECT_RUNNING("earlier low other");
    wait_until("2027-02-01T00:00:00Z");
    EXPECT_RUNNING("earlier demoted behind");
}

TEST(an_edit_of_a_users_budget_is_reported_for_all_jobs_that_it_holds)
{
    script_queue("q", "f gpu=1", "");
    set_budget("target: {kind: User, name: ana}, hours: {gpu: 1}");
    script_submit("first", "q", 0, "gpu: 1", "user: ana");
    script_submit("second", "q", 0, "gpu: 1", "user: ana");
    struct test_job *last = script_submit("last", "q", 0, "gpu: 1", "user: ana");
    script_settle();
    wait_until("2027-01-15T10:00:00Z");
    int n_waits = last->n_waits;
    set_budget("target: {kind: User, name: ana}, hours: {gpu: 1}, whenSpent: Demote");
    script_settle();
    EXPECT_WHY("last", "only on quota that nobody else wants");
    assert_int_equal(last->n_waits, n_waits + 1);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(a_spent_budget_holds_new_jobs_until_its_period_turns),
        HARNESS_TEST(raising_a_budget_keeps_what_was_spent),
        HARNESS_TEST(a_job_takes_a_flavor_that_the_budget_does_not_count),
        HARNESS_TEST(a_users_budget_follows_them_to_every_queue),
        HARNESS_TEST(a_demoted_job_leaves_what_another_waits_for),
        HARNESS_TEST(a_demoted_job_is_the_first_victim_and_preempts_nobody),
        HARNESS_TEST(an_edit_of_a_users_budget_is_reported_for_all_jobs_that_it_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
