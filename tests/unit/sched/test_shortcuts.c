/* The scheduler's shortcuts change nothing: each random tree is played with them and without.
 *
 * SEED is the first seed, and STEPS the number of events in all. */
#include <stdio.h>

#include "sched/notify.h"
#include "sched/plan.h"
#include "sched/tree.h"
#include "unit/model/sample.h"
#include "unit/test.h"
#include "usher/sched/inventory.h"
#include "world.h"

#define FULL_COHORTS 7
#define FULL_QUEUES 16
#define FULL_JOBS 64

static struct buf story; /* All that was decided and said in the present step. */
static long n_left_out, n_unseen;
static bool in_full_tree;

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

static const char *
plain_flavor(int index, int amount)
{
    return sample_keep_text(xasprintf("{name: f%d, resources: [{name: cpu, nominalQuota: %d},"
                                      " {name: gpu, nominalQuota: %d}]}",
                                      index, amount, amount));
}

/* Now and then the tree is in two parts, which are one realm if they share nodes. */
static void
add_plain_cohort(int index)
{
    bool root = !index || (index == 2 && !world_below(3));
    stage_apply(world.stage,
                sample("{kind: Cohort, metadata: {name: c%d}, spec: {%s resourceGroups:"
                       " [{coveredResources: [cpu, gpu], flavors: [%s]}]}}",
                       index,
                       root ? "" : sample_keep_text(xasprintf("parentName: c%d,", (index - 1) / 2)),
                       plain_flavor(0, root ? 8 + world_below(32) : 0)));
}

static void
add_plain_queue(int index)
{
    int cohort = FULL_COHORTS / 2 + world_below(FULL_COHORTS / 2 + 1);
    const char *reclaim = world_below(8) ? "Any" : "LowerPriority";
    const char *first = plain_flavor(0, world_below(3));
    const char *second = world_below(5) ? "" : plain_flavor(1, world_below(4));
    stage_apply(world.stage,
                sample("{kind: ClusterQueue, metadata: {name: q%d}, spec: {cohortName: c%d,"
                       " namespaceSelector: {}, flavorFungibility: {whenCanPreempt: MayStopSearch},"
                       " preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: %s},"
                       " resourceGroups: [{coveredResources: [cpu, gpu], flavors: [%s, %s]}]}}",
                       index, cohort, reclaim, first, second));
    stage_apply(world.stage, sample("{kind: LocalQueue, metadata: {name: q%d, namespace: ns},"
                                    " spec: {clusterQueue: q%d}}",
                                    index, index));
}

static void
submit_plain_job(int serial)
{
    int queue = world_below(FULL_QUEUES), priority = world_below(3), cpus = 1 << world_below(3);
    stage_submit(world.stage,
                 sample("{name: k%d, queue: q%d, priority: %d, pods: 1, requests: {cpu: %d}}",
                        serial, queue, priority, cpus));
}

/* Onlookers need what random trees seldom have: depth, and a backlog in many queues that reclaim.
 * A few queues stay as they are, and the world's changes make more of them random. */
static void
fill_tree(void)
{
    world.stage->policy.fair_sharing = true;
    stage_restart(world.stage, world.seed);
    for (int i = 0; i < FULL_COHORTS; i++) {
        add_plain_cohort(i);
    }
    for (int i = world_below(MIN(world.n_queues, 3) + 1); i < FULL_QUEUES; i++) {
        add_plain_queue(i);
    }
    world.n_cohorts = FULL_COHORTS;
    world.n_queues = FULL_QUEUES;
    for (int i = 0; i < FULL_JOBS; i++) {
        submit_plain_job(i);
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
    if (in_full_tree) {
        fill_tree();
    }
    bool passed = false;
    for (world.step = 0; world.step < STEPS_PER_TREE; world.step++) {
        /* Only a search that was made sets a timer for a minimum runtime.  Timers go off first, so
         * that one which can help nobody does not reorder what the next change brings about.  For
         * the same reason time stands still while a change awaits its pass. */
        if (passed) {
            world_let_time_pass();
        }
        if (passed && world.exotic) {
            realms_wake(stage->sched); /* Such a timer also moves an overdue reservation. */
        }
        assert_true(!passed || stage_pass(stage));
        if (in_full_tree && stage->actors.n < FULL_JOBS) {
            submit_plain_job(FULL_JOBS + world.step);
        }
        world_change();
        passed = world_below(5);
        if (passed) {
            assert_true(world_below(3) ? stage_settle(stage, world_below(STOP_WITH_RESTARTS))
                                       : stage_pass(stage));
            tell_waiting(stage);
        }
        stories[world.step] = buf_steal(&story);
        n_unseen += (long) stage->sched->n_unseen;
        stage->sched->n_unseen = 0;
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

TEST(nor_do_they_in_a_deep_tree_that_is_full)
{
    in_full_tree = true;
    n_unseen = 0;
    world_play_seeds(play_both_ways, 2400);
    printf("%ld heads were parked unseen\n", n_unseen);
    assert_true(n_unseen > 0);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shortcuts_change_no_decision_and_no_explanation),
        SAMPLE_TEST(nor_do_they_in_a_deep_tree_that_is_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
