/* Under fair sharing two jobs do not preempt each other unless something changes in between, on
 * random trees whose victims stop slowly, in any order, and change their size meanwhile.
 *
 * SEED is the first seed, and STEPS the number of events in all. */
#include <stdio.h>

#include "unit/sched/random_tree.h"
#include "unit/test.h"
#include "usher/base/table.h"

#define MAX_TURNS 2000

static struct table evictions;    /* By (preemptor, victim), since the last change. */
static struct table full_demands; /* By (NULL, job), while it stops; owns references. */
static long n_evictions, n_reclaimed_back;

/* The one exception is a job that takes back its queue's own quota. */
static void
judge_claim(struct harness *harness UNUSED, struct test_job *job, const struct claim *claim UNUSED,
            const struct sched_victim *victims, size_t n_victims)
{
    for (size_t i = 0; i < n_victims; i++) {
        const struct test_job *victim = victims[i].owner;
        bool back = table_find(&evictions, victim, job);
        if (back && !str_equal(victims[i].reason, "InCohortReclamation")) {
            fail_msg("SEED=%u, step %d: %s and %s preempt each other", random_tree.seed,
                     random_tree.step, victim->workload.name, job->workload.name);
        }
        table_put(&evictions, job, victim, job);
        n_reclaimed_back += back;
        n_evictions++;
    }
}

/* Has a victim charged for any number of its pods, as when they end or are replaced one by one. */
static void
resize(struct test_job *job)
{
    const struct demand *full = table_find(&full_demands, NULL, job);
    if (!full) {
        full = rc_ref(job->workload.demand);
        table_put(&full_demands, NULL, job, full);
    }
    struct demand *demand = rc_new(sizeof *demand);
    *demand = *(const struct demand *) rc_adopt(demand, rc_ref(full));
    struct pod_demand *pods = rc_copy(demand, full->items, full->n, sizeof *pods);
    pods->count = random_below(pods->count + 1);
    pods->min_count = MIN(pods->min_count, pods->count);
    demand->items = pods;
    RC_MOVE(job->workload.demand, demand);
    harness_update(random_tree.harness, job);
}

static void
stop(struct test_job *job)
{
    const struct demand *full = table_remove(&full_demands, NULL, job);
    if (full) {
        RC_MOVE(job->workload.demand, full);
    }
    harness_stop(random_tree.harness, job);
}

static struct test_job *
any_victim(void)
{
    struct test_job *chosen = NULL;
    int n = 0;
    VEC_FOR_EACH (job, &random_tree.harness->jobs) {
        if ((*job)->workload.evicted && !random_below(++n)) {
            chosen = *job;
        }
    }
    return chosen;
}

static void
settle_slowly(void)
{
    for (int turn = 0; turn < MAX_TURNS; turn++) {
        assert_true(harness_pass(random_tree.harness));
        struct test_job *victim = any_victim();
        if (!victim) {
            return;
        }
        random_tree.harness->now += random_below(3) * USEC_SECOND;
        (random_below(2) ? resize : stop)(victim);
    }
    fail_msg("SEED=%u, step %d: it does not settle", random_tree.seed, random_tree.step);
}

static void
play_tree(unsigned seed)
{
    random_tree_create(seed, seed % 4 == 0);
    struct harness *harness = random_tree.harness;
    harness->before_claim = judge_claim;
    for (random_tree.step = 0; harness->policy.fair_sharing && random_tree.step < STEPS_PER_TREE;
         random_tree.step++) {
        random_tree_advance_time();
        random_tree_change();
        settle_slowly();
        table_destroy(&evictions);
    }
    table_destroy(&full_demands);
    harness_destroy(harness);
}

TEST(no_two_jobs_preempt_each_other)
{
    random_tree_play_seeds(play_tree, 20000);
    printf("%ld evictions, %ld by an owner of the job that had evicted it\n", n_evictions,
           n_reclaimed_back);
    assert_true(n_evictions > 0);
    assert_true(n_reclaimed_back <= 1 + n_evictions / 500);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_two_jobs_preempt_each_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
