/* Under fair sharing two jobs do not preempt each other unless something changes in between, on
 * random trees whose victims stop slowly, in any order, and change their size meanwhile.
 *
 * SEED is the first seed, and STEPS the number of events in all. */
#include <stdio.h>

#include "unit/test.h"
#include "usher/base/table.h"
#include "world.h"

#define MAX_TURNS 2000

static struct table evictions;    /* By (preemptor, victim), since the last change. */
static struct table full_demands; /* By (NULL, actor), while it stops; owns references. */
static long n_evictions, n_reclaimed_back;

/* The one exception is a job that takes back its queue's own quota. */
static void
judge_claim(struct stage *stage UNUSED, struct actor *actor, const struct claim *claim UNUSED,
            const struct sched_victim *victims, size_t n_victims)
{
    for (size_t i = 0; i < n_victims; i++) {
        const struct actor *victim = victims[i].owner;
        bool back = table_find(&evictions, victim, actor);
        if (back && !str_equal(victims[i].reason, "InCohortReclamation")) {
            fail_msg("SEED=%u, step %d: %s and %s preempt each other", world.seed, world.step,
                     victim->facts.name, actor->facts.name);
        }
        table_put(&evictions, actor, victim, actor);
        n_reclaimed_back += back;
        n_evictions++;
    }
}

/* Has a victim charged for any number of its pods, as when they end or are replaced one by one. */
static void
resize(struct actor *actor)
{
    const struct demand *full = table_find(&full_demands, NULL, actor);
    if (!full) {
        full = rc_ref(actor->facts.demand);
        table_put(&full_demands, NULL, actor, full);
    }
    struct demand *demand = rc_new(sizeof *demand);
    *demand = *(const struct demand *) rc_adopt(demand, rc_ref(full));
    struct pod_demand *pods = rc_copy(demand, full->items, full->n, sizeof *pods);
    pods->count = world_below(pods->count + 1);
    pods->min_count = MIN(pods->min_count, pods->count);
    demand->items = pods;
    RC_MOVE(actor->facts.demand, demand);
    stage_update(world.stage, actor);
}

static void
stop(struct actor *actor)
{
    const struct demand *full = table_remove(&full_demands, NULL, actor);
    if (full) {
        RC_MOVE(actor->facts.demand, full);
    }
    stage_stop(world.stage, actor);
}

static struct actor *
any_victim(void)
{
    struct actor *chosen = NULL;
    int n = 0;
    VEC_FOR_EACH (actor, &world.stage->actors) {
        if ((*actor)->facts.evicted && !world_below(++n)) {
            chosen = *actor;
        }
    }
    return chosen;
}

static void
settle_slowly(void)
{
    for (int turn = 0; turn < MAX_TURNS; turn++) {
        assert_true(stage_pass(world.stage));
        struct actor *victim = any_victim();
        if (!victim) {
            return;
        }
        world.stage->now += world_below(3) * USEC_SECOND;
        (world_below(2) ? resize : stop)(victim);
    }
    fail_msg("SEED=%u, step %d: it does not settle", world.seed, world.step);
}

static void
play_tree(unsigned seed)
{
    world_create(seed, seed % 4 == 0);
    struct stage *stage = world.stage;
    stage->before_claim = judge_claim;
    for (world.step = 0; stage->policy.fair_sharing && world.step < STEPS_PER_TREE; world.step++) {
        world_let_time_pass();
        world_change();
        settle_slowly();
        table_destroy(&evictions);
    }
    table_destroy(&full_demands);
    stage_destroy(stage);
}

TEST(no_two_jobs_preempt_each_other)
{
    world_play_seeds(play_tree, 20000);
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
