/* With policies too, a scheduler without shortcuts, a restarted one and a forecast's copy decide as
 * the first does: each random run is played in every way.
 *
 * SEED is the first seed, and STEPS the number of events in all. */
#include <stdio.h>

#include "holdings.h"
#include "policy_run.h"
#include "spending_oracle.h"
#include "unit/test.h"
#include "usher/sched/order.h"

enum way {
    WAY_PLAIN,
    WAY_EXHAUSTIVE,
    WAY_COPIED,
    WAY_RESTARTED,
    N_WAYS,
};

static const char *const way_names[N_WAYS] = {"plain", "exhaustive", "copied", "restarted"};

static enum way way;
static struct buf traces[N_WAYS][STEPS_PER_TREE]; /* All that was decided and said in each step. */
static long n_replaced[N_WAYS];

static struct buf *
trace_job(const struct test_job *job, const char *deed)
{
    struct buf *trace = &traces[way][random_tree.step];
    buf_printf(trace, "\n%.16s %s %s", usec_format(random_tree.harness->now).text,
               job->workload.name, deed);
    return trace;
}

static void
trace_admission(struct harness *harness UNUSED, struct test_job *job,
                const struct admission *admission)
{
    struct holding holding = holding_of(&job->workload, admission);
    struct buf *trace = trace_job(job, "starts on");
    PAIRS_FOR_EACH (flavor, resource) {
        buf_printf(trace, " %d", holding.amounts[flavor][resource]);
    }
}

static void
trace_claim(struct harness *harness UNUSED, struct test_job *job, const struct claim *claim,
            const struct sched_victim *victims, size_t n_victims)
{
    struct buf *trace = trace_job(job, claim ? "claims" : "lapses");
    for (size_t i = 0; i < n_victims; i++) {
        buf_printf(trace, " %s", ((struct test_job *) victims[i].owner)->workload.name);
    }
}

/* A new scheduler tries every workload and knows of no earlier preemptions.  The edit of a flavor
 * brings the old one to the same point. */
static void
edit_a_flavor(void)
{
    struct buf text = {0};
    buf_printf(&text, "{kind: ResourceFlavor, metadata: {name: f1}, spec: {nodeLabels: {at: t%s}}}",
               random_tree.step % 2 ? "1" : "2");
    random_tree_apply(&text);
}

/* The harness stores no usage of queues, which a new leader would read back.  And a new leader
 * counts users' past use by where the queues are now. */
static bool
can_restart(const struct harness *harness)
{
    return !harness->policy.admission_fair_sharing &&
           !(sched_past_use_coverage(harness->sched) && any_run_has_moved());
}

static void
replace_scheduler(struct harness *harness)
{
    if (random_tree.step % 3 != 2 || !run_is_at_rest()) {
        return;
    }
    edit_a_flavor();
    spending_oracle_tell_runs(); /* Renews every user's recent use, as a restart does. */
    if (way == WAY_COPIED) {
        harness_copy(harness);
        n_replaced[way]++;
    } else if (way == WAY_RESTARTED && can_restart(harness)) {
        harness_restart(harness, (unsigned) random_tree.step);
        spending_oracle_tell_runs();
        n_replaced[way]++;
    }
}

static void
begin_tracing(struct harness *harness)
{
    harness->exhaustive = way == WAY_EXHAUSTIVE;
    harness->no_yield = true;
    harness->before_admit = trace_admission;
    harness->before_claim = trace_claim;
}

static void
play_every_way(unsigned seed)
{
    for (way = 0; way < N_WAYS; way++) {
        policy_run_play(seed,
                        &(struct run_hooks){begin_tracing, .before_event = replace_scheduler});
        for (int step = 0; step < STEPS_PER_TREE; step++) {
            const char *plain = buf_string(&traces[WAY_PLAIN][step]);
            if (!str_equal(plain, buf_string(&traces[way][step]))) {
                fprintf(stderr, "plain:%s\n%s:%s\n", plain, way_names[way],
                        buf_string(&traces[way][step]));
                fail_msg("SEED=%u, step %d: %s decides otherwise", seed, step, way_names[way]);
            }
        }
    }
    for (way = 0; way < N_WAYS; way++) {
        for (int step = 0; step < STEPS_PER_TREE; step++) {
            buf_destroy(&traces[way][step]);
        }
    }
}

TEST(every_way_decides_the_same)
{
    random_tree_play_seeds(play_every_way, 2000);
    printf("%ld copies, %ld restarts\n", n_replaced[WAY_COPIED], n_replaced[WAY_RESTARTED]);
    assert_true(n_replaced[WAY_COPIED] > 0 && n_replaced[WAY_RESTARTED] > 0);
    assert_int_equal(atom_count(), 0);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_decides_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
