/* Limits per user at the sizes at which the scheduler's shortcuts begin: a queue that has 16 times
 * as many shapes as groups, and a user who waits in more than MAX_ASKING queues.
 *
 * SEED is the first seed, and STEPS the number of events in all. */
#include "sched/limits/user_limits.h"
#include "unit/model/sample.h"
#include "unit/sched/random_tree.h"
#include "unit/sched/script.h"
#include "usher/sched/inventory.h"

#define N_QUEUES (MAX_ASKING + 4)
#define N_USERS 48
#define COHORT_CPUS 12

static int most_running, most_cpus, n_submitted;

static int
cpus_of(const struct test_job *job)
{
    return job->workload.demand->items[0].count;
}

static bool
may_start(const struct test_job *job)
{
    int all_cpus = cpus_of(job), user_cpus = cpus_of(job), n_running = 1;
    VEC_FOR_EACH (other, &the_harness->jobs) {
        if ((*other)->workload.admission) {
            bool same_user = (*other)->workload.user == job->workload.user;
            all_cpus += cpus_of(*other);
            user_cpus += same_user ? cpus_of(*other) : 0;
            n_running += same_user;
        }
    }
    return all_cpus <= COHORT_CPUS && user_cpus <= most_cpus && n_running <= most_running;
}

static void
judge_admission(struct harness *harness UNUSED, struct test_job *job,
                const struct admission *admission UNUSED)
{
    LAW(may_start(job));
}

static void
submit(int user, int queue, int cpus)
{
    harness_submit(the_harness,
                   sample("{name: j%d, queue: q%d, user: u%d, pods: %d, requests: {cpu: 1}}",
                          n_submitted++, queue, user, cpus));
}

static void
set_limits(void)
{
    most_running = 1 + random_below(3);
    most_cpus = 2 + random_below(4);
    script_apply("{kind: QueuePolicy, metadata: {name: p}, spec: {target: {kind: Cohort, name: c},"
                 " perUser: {running: %d, resources: {cpu: %d}}}}",
                 most_running, most_cpus);
}

/* Everybody waits in the first queue, and the first user in all. */
static void
fill_queues(void)
{
    script_apply("{kind: ResourceFlavor, metadata: {name: f}}");
    script_cohort("c", sample_keep_text(xasprintf("f cpu=%d", COHORT_CPUS)), "");
    set_limits();
    for (int queue = 0; queue < N_QUEUES; queue++) {
        script_queue(sample_keep_text(xasprintf("q%d", queue)), "f cpu=0", "cohortName: c");
        submit(0, queue, 1 + random_below(2));
    }
    for (int user = 0; user < N_USERS; user++) {
        submit(user, 0, 2);
        submit(user, 0, 1 + random_below(2));
    }
}

static void
change(void)
{
    int choice = random_below(40);
    if (!choice) {
        set_limits();
    } else if (choice < 4) {
        submit(0, random_below(N_QUEUES), 1 + random_below(2));
    } else if (choice < 8) {
        submit(random_below(N_USERS), 0, 1 + random_below(2));
    } else {
        /* Mostly a running job ends, and now and then a waiting one is deleted. */
        size_t n = the_harness->jobs.n, first = n ? (size_t) random_below((int) n) : 0;
        for (size_t i = 0; i < n; i++) {
            struct test_job *job = the_harness->jobs.items[(first + i) % n];
            if (job->workload.admission || choice < 12) {
                harness_finish(the_harness, job);
                return;
            }
        }
    }
}

static void
play(unsigned seed)
{
    random_tree = (struct random_tree){.seed = seed, .random = seed};
    the_harness = harness_create(seed % 2);
    the_harness->before_admit = judge_admission;
    fill_queues();
    for (; random_tree.step < STEPS_PER_TREE; random_tree.step++) {
        script_settle();
        VEC_FOR_EACH (job, &the_harness->jobs) {
            if (!(*job)->workload.admission) {
                LAW(!may_start(*job));
                LAW((*job)->n_waits && inventory_is_inadmissible((*job)->entry));
            }
        }
        LAW(!sched_recount(the_harness->sched));
        for (int n = 1 + random_below(3); n; n--) {
            change();
        }
    }
    harness_destroy(the_harness);
}

TEST(no_limit_is_passed_and_nothing_waits_that_could_start)
{
    random_tree_play_seeds(play, 1200);
}

TEST(every_queue_in_which_a_user_waits_learns_of_a_release)
{
    script_apply("{kind: QueuePolicy, metadata: {name: p}, spec: {target: {kind: Cohort, name: c},"
                 " perUser: {running: 1}}}");
    const char *queues[N_QUEUES];
    for (int i = 0; i < N_QUEUES; i++) {
        queues[i] = sample_keep_text(xasprintf("q%d", i));
        script_queue(queues[i], "f cpu=1/0", "cohortName: c");
    }
    script_run("first", "q0", 0, "cpu: 1");
    for (int i = 0; i < N_QUEUES - 1; i++) {
        script_run(queues[i], queues[i], 0, "cpu: 2");
    }
    script_run("fits", queues[N_QUEUES - 1], 0, "cpu: 1");
    EXPECT_RUNNING("first");
    script_finish("first");
    EXPECT_RUNNING("fits");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(no_limit_is_passed_and_nothing_waits_that_could_start),
        HARNESS_TEST(every_queue_in_which_a_user_waits_learns_of_a_release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
