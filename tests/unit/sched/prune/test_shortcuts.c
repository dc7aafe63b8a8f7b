/* The scheduler's shortcuts change nothing: each random tree is played with them and without.
 *
 * SEED is the first seed, and STEPS the number of events in all. */
#include <stdio.h>

#include "sched/assign/nomination.h"
#include "sched/limits/limit_table.h"
#include "sched/state/marks.h"
#include "unit/model/sample.h"
#include "unit/sched/random_tree.h"
#include "unit/test.h"
#include "usher/sched/inventory.h"

#define FULL_COHORTS 7
#define FULL_QUEUES 16
#define FULL_JOBS 64

static struct buf trace; /* All that was decided and said in the present step. */
static long n_left_out, n_parked_untried;
static bool in_full_tree, with_order_policies, with_provisioning;

static void
trace_admission(struct harness *harness UNUSED, struct test_job *job,
                const struct admission *admission)
{
    buf_printf(&trace, "%s starts:", job->workload.name);
    VEC_FOR_EACH (assignment, &admission->assignments) {
        buf_printf(&trace, " %d on %s %s", assignment->count, assignment->grants.items[0].flavor,
                   assignment->placement ? assignment->placement->values[0] : "");
    }
    buf_add_string(&trace, "\n");
}

static void
trace_claim(struct harness *harness UNUSED, struct test_job *job, const struct claim *claim,
            const struct sched_victim *victims, size_t n_victims)
{
    buf_printf(&trace, "%s %s", job->workload.name, claim ? "claims:" : "lapses");
    for (size_t i = 0; i < n_victims; i++) {
        const struct test_job *victim = victims[i].owner;
        buf_printf(&trace, " %s %s", victim->workload.name, victims[i].reason);
    }
    buf_add_string(&trace, "\n");
}

/* Where there is one need and one flavor, a shape that a retry pass left out must have the cause
 * that trying it would give it. */
static void
check_cause(const struct shape *shape)
{
    const struct queue *queue = shape_queue(shape);
    if (shape->state != SHAPE_READY || shape->request->inadmissible ||
        !shape_is_parked(shape, queue) || shape->parked == queue->node.tree->retry.id ||
        (shape->group && shape->group->parked == queue->node.tree->retry.id)) {
        return;
    }
    struct wait_reason refusal = {0};
    bool passed_over = limits_refuse(random_tree.harness->sched, shape_front(shape), &refusal);
    wait_reason_destroy(&refusal);
    if (passed_over) {
        return;
    }
    struct nomination nomination = {0};
    nomination_make(random_tree.harness->sched, shape_front(shape),
                    &(struct nomination_options){.now = random_tree.harness->now}, &nomination);
    bool plain = shape->request->needs.n == 1 && shape->request->needs.items[0].n_flavors == 1;
    if (nomination.outcome > OUTCOME_BLOCKED ||
        (plain && shape_park_code(shape) != park_code(PARK_SHORT, nomination.shortage))) {
        fail_msg("SEED=%u, step %d: %s was left out", random_tree.seed, random_tree.step,
                 shape_front(shape)->workload.name);
    }
    nomination_destroy(&nomination);
    n_left_out++;
}

static void
trace_waiting(const struct harness *harness)
{
    VEC_FOR_EACH (item, &harness->jobs) {
        const struct test_job *job = *item;
        if (!job->workload.admission) {
            buf_printf(&trace, "%s waits, %s, %s: ", job->workload.name,
                       job->n_waits ? "told" : "untold",
                       inventory_is_inadmissible(job->entry) ? "parked" : "active");
            sched_explain(harness->sched, job->entry, harness->now, &trace);
            buf_add_string(&trace, "\n");
            check_cause(job->entry->shape);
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

/* Now and then the tree is in two parts, which are one cohort_tree if they share nodes. */
static void
add_plain_cohort(int index)
{
    bool root = !index || (index == 2 && !random_below(3));
    harness_apply(
        random_tree.harness,
        sample("{kind: Cohort, metadata: {name: c%d}, spec: {%s resourceGroups:"
               " [{coveredResources: [cpu, gpu], flavors: [%s]}]}}",
               index, root ? "" : sample_keep_text(xasprintf("parentName: c%d,", (index - 1) / 2)),
               plain_flavor(0, root ? 8 + random_below(32) : 0)));
}

static void
add_plain_queue(int index)
{
    int cohort = FULL_COHORTS / 2 + random_below(FULL_COHORTS / 2 + 1);
    const char *reclaim = random_below(8) ? "Any" : "LowerPriority";
    const char *first = plain_flavor(0, random_below(3));
    const char *second = random_below(5) ? "" : plain_flavor(1, random_below(4));
    harness_apply(
        random_tree.harness,
        sample("{kind: ClusterQueue, metadata: {name: q%d}, spec: {cohortName: c%d,"
               " namespaceSelector: {}, flavorFungibility: {whenCanPreempt: MayStopSearch},"
               " preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: %s},"
               " resourceGroups: [{coveredResources: [cpu, gpu], flavors: [%s, %s]}]}}",
               index, cohort, reclaim, first, second));
    harness_apply(random_tree.harness,
                  sample("{kind: LocalQueue, metadata: {name: q%d, namespace: ns},"
                         " spec: {clusterQueue: q%d}}",
                         index, index));
}

static void
submit_plain_job(int serial)
{
    int queue = random_below(FULL_QUEUES), priority = random_below(3), cpus = 1 << random_below(3);
    harness_submit(random_tree.harness,
                   sample("{name: k%d, queue: q%d, priority: %d, pods: 1, requests: {cpu: %d}}",
                          serial, queue, priority, cpus));
}

/* Skipped heads need what random trees seldom have: depth, and a backlog in many queues that
 * reclaim. A few queues stay as they are, and random changes make more of them random. */
static void
fill_tree(void)
{
    random_tree.harness->policy.fair_sharing = true;
    harness_restart(random_tree.harness, random_tree.seed);
    for (int i = 0; i < FULL_COHORTS; i++) {
        add_plain_cohort(i);
    }
    for (int i = random_below(MIN(random_tree.n_queues, 3) + 1); i < FULL_QUEUES; i++) {
        add_plain_queue(i);
    }
    random_tree.n_cohorts = FULL_COHORTS;
    random_tree.n_queues = FULL_QUEUES;
    for (int i = 0; i < FULL_JOBS; i++) {
        submit_plain_job(i);
    }
}

/* Aging is quick, so that the order changes from one step to the next. */
static void
apply_order_policy(int index)
{
    bool cohort = random_below(3);
    int target = random_below(cohort ? random_tree.n_cohorts : random_tree.n_queues);
    int max = 1 + random_below(4), every = 5 + random_below(60), up_to = 2 + random_below(8);
    const char *aging =
        sample_keep_text(xasprintf("aging: {add: 1, every: %ds, upTo: %d},", every, up_to));
    aging = random_below(3) ? aging : "";
    int running = 1 + random_below(12), cpus = 2 + random_below(30);
    const char *limits =
        sample_keep_text(xasprintf("running: %d, resources: {cpu: %d}", running, cpus));
    limits = random_below(2) ? limits : "";
    harness_apply(random_tree.harness,
                  sample("{kind: QueuePolicy, metadata: {name: p%d}, spec: {target: {kind: %s,"
                         " name: %c%d}, priority: {max: %d}, perUser: {%s},"
                         " %s fairBetweenUsers: %s}}",
                         index, cohort ? "Cohort" : "ClusterQueue", cohort ? 'c' : 'q', target, max,
                         limits, aging, random_below(3) ? "true" : "false"));
}

/* Gives new jobs a user, and now and then puts a job first or edits a policy. */
static void
change_order(struct harness *harness)
{
    static const char *const users[] = {"ana", "bob", "eve"};
    if (random_tree.step < 2 || !random_below(30)) {
        apply_order_policy(random_tree.step % 2);
    }
    VEC_FOR_EACH (job, &harness->jobs) {
        struct sched_workload *workload = &(*job)->workload;
        if (!workload->user) {
            atom_set(&workload->user, users[random_below(ARRAY_SIZE(users))]);
            workload->place = random_below(8) ? 0 : workload->queued_at - USEC_MINUTE;
            workload->pinned = workload->place && random_below(2);
            harness_update(harness, *job);
        }
    }
}

/* Returns the trace of each step in 'stories'. */
static void
play(unsigned seed, bool exhaustive, char **traces)
{
    random_tree_create(seed, seed / 6 % 2);
    struct harness *harness = random_tree.harness;
    harness->exhaustive = exhaustive;
    harness->no_yield = true;
    harness->before_admit = harness->before_place = trace_admission;
    harness->before_claim = trace_claim;
    if (with_provisioning) {
        random_tree_add_provisioning();
    }
    if (in_full_tree) {
        fill_tree();
    }
    bool passed = false;
    for (random_tree.step = 0; random_tree.step < STEPS_PER_TREE; random_tree.step++) {
        /* Only a search that was made sets a timer for a minimum runtime.  Timers go off first, so
         * that one which can help nobody does not reorder what the next change brings about.  For
         * the same reason time stands still while a change awaits its pass. */
        if (passed) {
            random_tree_advance_time();
        }
        if (passed && random_tree.exotic) {
            trees_wake(harness->sched); /* Such a timer also moves an overdue reservation. */
        }
        assert_true(!passed || harness_pass(harness));
        if (in_full_tree && harness->jobs.n < FULL_JOBS) {
            submit_plain_job(FULL_JOBS + random_tree.step);
        }
        random_tree_change();
        if (with_order_policies) {
            change_order(harness);
        }
        passed = random_below(5);
        if (passed) {
            assert_true(random_below(3) ? harness_settle(harness, random_below(STOP_WITH_RESTARTS))
                                        : harness_pass(harness));
            trace_waiting(harness);
        }
        traces[random_tree.step] = buf_steal(&trace);
        n_parked_untried += (long) harness->sched->testing.n_parked_untried;
        harness->sched->testing.n_parked_untried = 0;
    }
    harness_destroy(harness);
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
    random_tree_play_seeds(play_both_ways, 4800);
    printf("%ld waiting workloads were left out of a retry pass\n", n_left_out);
    assert_true(n_left_out > 0);
}

TEST(nor_do_they_in_a_deep_tree_that_is_full)
{
    in_full_tree = true;
    n_parked_untried = 0;
    random_tree_play_seeds(play_both_ways, 2400);
    printf("%ld heads were parked untried\n", n_parked_untried);
    assert_true(n_parked_untried > 0);
}

TEST(nor_do_they_while_policies_change_the_order)
{
    with_order_policies = true;
    in_full_tree = false;
    random_tree_play_seeds(play_both_ways, 2400);
    in_full_tree = true;
    random_tree_play_seeds(play_both_ways, 600);
    play_both_ways(510); /* Here a head is parked untried, with only its group's cause to go by. */
}

TEST(nor_do_they_with_failed_flavors_and_late_nodes)
{
    with_provisioning = true;
    with_order_policies = in_full_tree = false;
    random_tree_play_seeds(play_both_ways, 2400);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shortcuts_change_no_decision_and_no_explanation),
        SAMPLE_TEST(nor_do_they_in_a_deep_tree_that_is_full),
        SAMPLE_TEST(nor_do_they_while_policies_change_the_order),
        SAMPLE_TEST(nor_do_they_with_failed_flavors_and_late_nodes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
