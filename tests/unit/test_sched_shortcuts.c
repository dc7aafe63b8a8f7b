/* The scheduler's shortcuts change nothing: each random tree is played with them and without.
 *
 * SEED is the first seed, and STEPS the number of events in all. */
#include <stdio.h>

#include "sched/notify.h"
#include "sched/plan.h"
#include "sched/tree.h"
#include "test.h"
#include "usher/sched/inventory.h"
#include "world.h"

static struct buf story; /* All that was decided and said in the present step. */
static long n_left_out;

static void
tell_admission(struct stage *stage UNUSED, struct actor *actor, const struct admission *admission)
{
    buf_printf(&story, "%s starts:", actor->facts.name);
    VEC_FOR_EACH (assignment, &admission->assignments) {
        buf_printf(&story, " %d on %s %s", assignment->count, assignment->grants.items[0].flavor,
                   assignment->placement ? assignment->placement->values[0] : "");
    }
    buf_add_string(&story, "\n");
}

static void
tell_claim(struct stage *stage UNUSED, struct actor *actor, const struct claim *claim,
           const struct sched_victim *victims, size_t n_victims)
{
    buf_printf(&story, "%s %s", actor->facts.name, claim ? "claims:" : "lapses");
    for (size_t i = 0; i < n_victims; i++) {
        const struct actor *victim = victims[i].owner;
        buf_printf(&story, " %s %s", victim->facts.name, victims[i].reason);
    }
    buf_add_string(&story, "\n");
}

/* Where there is one need and one flavor, a shape that a sweep left out must have the cause
 * that trying it would give it. */
static void
check_cause(const struct shape *shape)
{
    const struct queue *queue = shape->plan->local->queue;
    if (shape->state != SHAPE_READY || shape->plan->bar || !shape_is_parked(shape, queue) ||
        shape->parked == queue->member.realm->sweep) {
        return;
    }
    struct proposal proposal = {0};
    proposal_make(world.stage->sched, shape_front(shape),
                  &(struct attempt){.now = world.stage->now}, &proposal);
    bool plain = shape->plan->needs.n == 1 && shape->plan->needs.items[0].n_flavors == 1;
    if (proposal.outcome > OUTCOME_BLOCKED ||
        (plain && shape->cause != cause_make(CAUSE_SHORT, proposal.shortage))) {
        fail_msg("SEED=%u, step %d: %s was left out", world.seed, world.step,
                 shape_front(shape)->workload.name);
    }
    proposal_destroy(&proposal);
    n_left_out++;
}

static void
tell_waiting(const struct stage *stage)
{
    VEC_FOR_EACH (item, &stage->actors) {
        const struct actor *actor = *item;
        if (!actor->facts.admission) {
            buf_printf(&story, "%s waits, %s, %s: ", actor->facts.name,
                       actor->n_waits ? "told" : "untold",
                       inventory_is_inadmissible(actor->entry) ? "parked" : "active");
            sched_explain(stage->sched, actor->entry, stage->now, &story);
            buf_add_string(&story, "\n");
            check_cause(actor->entry->shape);
        }
    }
}

/* Returns the story of each step in 'stories'. */
static void
play(unsigned seed, bool exhaustive, char **stories)
{
    world_create(seed, seed / 6 % 2);
    struct stage *stage = world.stage;
    stage->exhaustive = exhaustive;
    stage->tireless = true;
    stage->before_admit = tell_admission;
    stage->before_claim = tell_claim;
    bool passed = false;
    for (world.step = 0; world.step < STEPS_PER_TREE; world.step++) {
        /* Only a search that was made sets a timer for a minimum runtime.  Timers go off first, so
         * that one which can help nobody does not reorder what the next change brings about. */
        world_let_time_pass();
        if (passed && world.exotic) {
            realms_wake(stage->sched); /* Such a timer also moves an overdue reservation. */
        }
        assert_true(!passed || stage_pass(stage));
        world_change();
        passed = world_below(5);
        if (passed) {
            assert_true(world_below(3) ? stage_settle(stage, world_below(STOP_WITH_RESTARTS))
                                       : stage_pass(stage));
            tell_waiting(stage);
        }
        stories[world.step] = buf_steal(&story);
    }
    stage_destroy(stage);
}

static void
play_both_ways(unsigned seed)
{
    char *quick[STEPS_PER_TREE], *thorough[STEPS_PER_TREE];
    play(seed, false, quick);
    play(seed, true, thorough);
    for (int step = 0; step < STEPS_PER_TREE; step++) {
        if (!str_equal(quick[step], thorough[step])) {
            fprintf(stderr, "With shortcuts:\n%s\nWithout:\n%s\n", quick[step], thorough[step]);
            fail_msg("SEED=%u, step %d", seed, step);
        }
        free(quick[step]);
        free(thorough[step]);
    }
}

TEST(shortcuts_change_no_decision_and_no_explanation)
{
    world_play_seeds(play_both_ways, 4800);
    printf("%ld waiting workloads were left out of a sweep\n", n_left_out);
    assert_true(n_left_out > 0);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shortcuts_change_no_decision_and_no_explanation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
