/* The scheduler's laws, on random trees, policies and orders of events.
 *
 * SEED is the first seed, and STEPS the number of events in all.  Each seed is one tree. */
#include <stdio.h>

#include "oracle.h"
#include "sched/state.h"
#include "unit/test.h"
#include "world.h"

#define LAW(holds)                                                                                 \
    do {                                                                                           \
        if (!(holds)) {                                                                            \
            fail_msg("SEED=%u, step %d: %s", world.seed, world.step, #holds);                      \
        }                                                                                          \
    } while (0)

static struct oracle oracle;
static long n_admissions, n_claims, n_rests;
static bool looping; /* The scheduler is keeping some preemption from recurring. */

static bool
is_named(const struct claim *claim, const struct actor *actor)
{
    for (size_t i = 0; claim && i < claim->victims.n; i++) {
        if (str_equal(claim->victims.items[i] + sizeof "ns", actor->facts.name)) {
            return true;
        }
    }
    return false;
}

static usage_vec
held_usage(void)
{
    usage_vec usage = {0};
    VEC_FOR_EACH (actor, &world.stage->actors) {
        if ((*actor)->facts.admission) {
            VEC_PUSH(&usage, (*actor)->facts.admission);
        }
    }
    return usage;
}

/* Usage once every claim but that of 'except' is met, and every evicted job has stopped. */
static usage_vec
final_usage(const struct actor *except)
{
    usage_vec usage = {0};
    VEC_FOR_EACH (actor, &world.stage->actors) {
        const struct sched_workload *facts = &(*actor)->facts;
        if (facts->admission && !facts->evicted) {
            VEC_PUSH(&usage, facts->admission);
        } else if (facts->claim && *actor != except) {
            VEC_PUSH(&usage, facts->claim->admission);
        }
    }
    return usage;
}

static void
judge_admission(struct stage *stage UNUSED, struct actor *actor, const struct admission *admission)
{
    usage_vec usage = held_usage();
    LAW(oracle_fits(&oracle, &usage, admission, false));
    LAW(!actor->facts.admission && !actor->facts.held);
    LAW(!oracle_queue(&oracle, admission->cluster_queue)->queue->stop_policy);
    VEC_DESTROY(&usage);
    n_admissions++;
}

static bool
may_preempt(const struct actor *preemptor, const struct actor *victim)
{
    const struct sched_workload *p = &preemptor->facts, *v = &victim->facts;
    const struct oracle_member *own = oracle_queue(&oracle, p->local_queue);
    const struct oracle_member *other = oracle_queue(&oracle, v->admission->cluster_queue);
    const struct oracle_member *fence = own;
    while (fence->parent && !(fence->cohort && fence->cohort->preemption_fence)) {
        fence = fence->parent;
    }
    enum preemption_policy policy = own == other ? own->queue->within_queue : own->queue->reclaim;
    return oracle_is_under(other, fence) && !other->queue->stop_policy &&
           world.stage->now >= v->admitted_at + oracle_min_runtime(other) &&
           (policy == PREEMPT_ANY || (policy && v->priority < p->priority) ||
            (policy == PREEMPT_LOWER_OR_NEWER_EQUAL && v->priority == p->priority &&
             v->queued_at > p->queued_at));
}

/* Each victim is one that policy allows, and with it spared the preemptor would not fit. Reclaiming
 * also evicts for the sake of not borrowing. */
static void
judge_claim(struct stage *stage, struct actor *actor, const struct claim *claim,
            const struct sched_victim *victims, size_t n_victims)
{
    for (size_t spared = 0; spared < n_victims; spared++) {
        const struct actor *victim = victims[spared].owner;
        LAW(victim->facts.admission && !victim->facts.evicted && is_named(claim, victim));
        LAW(may_preempt(actor, victim));

        bool others_claim = false;
        usage_vec usage = {0};
        VEC_FOR_EACH (other, &stage->actors) {
            others_claim |= (*other)->facts.claim && *other != actor;
            if ((*other)->facts.admission && (*other == victim || !is_named(claim, *other))) {
                VEC_PUSH(&usage, (*other)->facts.admission);
            }
        }
        LAW(others_claim ||
            !oracle_fits(&oracle, &usage, claim->admission, !stage->policy.fair_sharing));
        VEC_DESTROY(&usage);
    }
    n_claims += claim != NULL;
}

static bool
fits_some_flavor(const struct actor *actor, const usage_vec *usage)
{
    const struct oracle_member *queue = oracle_queue(&oracle, actor->facts.local_queue);
    const struct pod_demand *pods = &actor->facts.demand->items[0];
    VEC_FOR_EACH (flavor, &queue->spec->groups.items[0].flavors) {
        bool fits = true;
        VEC_FOR_EACH (amount, &pods->quota) {
            fits &= amount->value * (pods->min_count ? pods->min_count : pods->count) <=
                    oracle_available(&oracle, queue, usage, flavor->flavor, amount->resource);
        }
        if (fits) {
            return true;
        }
    }
    return false;
}

/* Whether a job is behind the head of a StrictFIFO queue, or another such head may be keeping
 * capacity from it. */
static bool
may_yield_to_a_strict_head(const struct actor *actor)
{
    VEC_FOR_EACH (item, &world.stage->actors) {
        const struct sched_workload *other = &(*item)->facts;
        const struct cluster_queue *queue = oracle_queue(&oracle, other->local_queue)->queue;
        if (*item == actor || other->admission || other->held || !queue->strict_fifo ||
            queue->stop_policy) {
            continue;
        }
        if (other->local_queue != actor->facts.local_queue
                ? queue->reclaim != PREEMPT_ANY
                : other->priority > actor->facts.priority ||
                      (other->priority == actor->facts.priority &&
                       other->queued_at < actor->facts.queued_at)) {
            return true;
        }
    }
    return false;
}

/* Whether a job would fit within its queue's own limits if it evicted all that it may there. */
static bool
could_preempt_in_its_queue(const struct actor *actor)
{
    const struct oracle_member *queue = oracle_queue(&oracle, actor->facts.local_queue);
    usage_vec usage = {0};
    VEC_FOR_EACH (other, &world.stage->actors) {
        if ((*other)->facts.admission && !may_preempt(actor, *other)) {
            VEC_PUSH(&usage, (*other)->facts.admission);
        }
    }
    bool could = !queue->parent && queue->spec->groups.items[0].flavors.n == 1 &&
                 fits_some_flavor(actor, &usage);
    VEC_DESTROY(&usage);
    return could;
}

static void
judge_waiting(const struct actor *actor, bool at_rest)
{
    struct buf message = {0};
    LAW(sched_explain(world.stage->sched, actor->entry, world.stage->now, &message));
    LAW(message.length && actor->n_waits);
    buf_destroy(&message);

    usage_vec usage = actor->facts.claim ? final_usage(actor) : held_usage();
    if (actor->facts.claim) {
        LAW(oracle_fits(&oracle, &usage, actor->facts.claim->admission, false));
        LAW(actor->facts.claim->expires > world.stage->now && !at_rest);
    } else if (at_rest && !may_yield_to_a_strict_head(actor) &&
               !oracle_queue(&oracle, actor->facts.local_queue)->queue->stop_policy) {
        LAW(!fits_some_flavor(actor, &usage));
        LAW(!could_preempt_in_its_queue(actor) || looping);
    }
    VEC_DESTROY(&usage);
}

static void
judge_statuses(void)
{
    usage_vec usage = held_usage();
    for (size_t i = 0; i < oracle.n; i++) {
        const struct oracle_member *member = &oracle.members[i];
        struct sched_queue_status status = {0};
        sched_cluster_queue_status(world.stage->sched, member->name, &status);
        VEC_FOR_EACH (pair, &status.usage) {
            LAW(pair->reserved ==
                oracle_used(&oracle, member, &usage, pair->flavor, pair->resource));
        }
        sched_queue_status_destroy(&status);
    }
    VEC_DESTROY(&usage);
    LAW(!sched_recount(world.stage->sched));
}

/* Loops that were found and victims that outlasted a claim are all that a restart forgets. */
static bool
remembers_anything(void)
{
    const struct sched *sched = world.stage->sched;
    bool remembers = false;
    VEC_FOR_EACH (realm, &sched->realms) {
        remembers |= (*realm)->loops.found_at != 0;
    }
    looping = remembers;
    LIST_FOR_EACH (link, &sched->leaving) {
        remembers |= CONTAINER_OF(link, struct holding, leaving_link)->stuck;
    }
    return remembers;
}

static void
judge_state(void)
{
    struct stage *stage = world.stage;
    bool at_rest = true, remembers = remembers_anything();
    VEC_FOR_EACH (actor, &stage->actors) {
        at_rest &= !(*actor)->facts.evicted;
    }
    VEC_FOR_EACH (actor, &stage->actors) {
        if (!(*actor)->facts.admission && !(*actor)->facts.held) {
            judge_waiting(*actor, at_rest);
        }
    }
    judge_statuses();
    n_rests += at_rest;

    /* The stage stores no usage history, so with it a new scheduler is not told the same. */
    if (at_rest && !remembers && !stage->policy.history.window && !world_below(4)) {
        int n_decisions = stage->n_decisions;
        stage_restart(stage, (unsigned) world_below(1000));
        LAW(stage_pass(stage) && stage->n_decisions == n_decisions);
    }
}

static void
play_tree(unsigned seed)
{
    world_create(seed, false);
    struct stage *stage = world.stage;
    stage->before_admit = judge_admission;
    stage->before_claim = judge_claim;
    oracle_load(&oracle, stage);

    for (world.step = 0; world.step < STEPS_PER_TREE; world.step++) {
        world_let_time_pass();
        if (world_change()) {
            oracle_load(&oracle, stage);
        }
        if (world_below(5)) {
            LAW(world_below(3) ? stage_settle(stage, world_below(STOP_WITH_RESTARTS))
                               : stage_pass(stage));
            judge_state();
        }
    }
    oracle_clear(&oracle);
    stage_destroy(stage);
}

TEST(the_laws_hold_after_every_step)
{
    world_play_seeds(play_tree, 10000);
    printf("%ld admissions, %ld claims, %ld states at rest\n", n_admissions, n_claims, n_rests);
    assert_true(n_admissions > 0 && n_rests > 0);
    assert_int_equal(atom_count(), 0);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_laws_hold_after_every_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
