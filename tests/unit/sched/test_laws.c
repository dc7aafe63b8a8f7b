/* The scheduler's laws, on random trees, policies and orders of events.
 *
 * SEED is the first seed, and STEPS the number of events in all.  Each seed is one tree. */
#include <stdio.h>

#include "oracle.h"
#include "random_tree.h"
#include "sched/cycle/second_pass.h"
#include "unit/test.h"

static struct oracle oracle;
static long n_admissions, n_claims, n_rests, n_placements, n_on_failed_flavors;
static bool looping; /* The scheduler is keeping some preemption from recurring. */

static bool
is_named(const struct claim *claim, const struct test_job *job)
{
    for (size_t i = 0; claim && i < claim->victims.n; i++) {
        if (str_equal(claim->victims.items[i] + sizeof "ns", job->workload.name)) {
            return true;
        }
    }
    return false;
}

static usage_vec
held_usage(void)
{
    usage_vec usage = {0};
    VEC_FOR_EACH (job, &random_tree.harness->jobs) {
        if ((*job)->workload.admission) {
            VEC_PUSH(&usage, (*job)->workload.admission);
        }
    }
    return usage;
}

/* Usage once every claim but that of 'except' is met, and every evicted job has stopped. */
static usage_vec
final_usage(const struct test_job *except)
{
    usage_vec usage = {0};
    VEC_FOR_EACH (job, &random_tree.harness->jobs) {
        const struct sched_workload *workload = &(*job)->workload;
        if (workload->admission && !workload->evicted) {
            VEC_PUSH(&usage, workload->admission);
        } else if (workload->claim && *job != except) {
            VEC_PUSH(&usage, workload->claim->admission);
        }
    }
    return usage;
}

static bool
may_preempt(const struct test_job *preemptor, const struct test_job *victim)
{
    return oracle_may_preempt(&oracle, &preemptor->workload, &victim->workload,
                              random_tree.harness->now);
}

static bool
is_ahead(const struct sched_workload *a, const struct sched_workload *b)
{
    return a->priority != b->priority ? a->priority > b->priority : a->queued_at < b->queued_at;
}

/* Whether the victim of some claim is still stopping, and will then be ahead of 'job' in a
 * StrictFIFO queue. */
static bool
is_behind_a_victim(const struct test_job *job)
{
    const struct harness *harness = random_tree.harness;
    if (!oracle_queue(&oracle, job->workload.local_queue)->queue->strict_fifo) {
        return false;
    }
    VEC_FOR_EACH (victim, &harness->jobs) {
        const struct sched_workload *workload = &(*victim)->workload;
        if (!workload->evicted || workload->local_queue != job->workload.local_queue ||
            !is_ahead(workload, &job->workload)) {
            continue;
        }
        VEC_FOR_EACH (preemptor, &harness->jobs) {
            const struct claim *claim = (*preemptor)->workload.claim;
            if (is_named(claim, *victim) && harness->now < claim->expires) {
                return true;
            }
        }
    }
    return false;
}

/* Each victim is one that policy allows, and with it spared the preemptor would not fit. Reclaiming
 * also evicts for the sake of not borrowing. */
static void
judge_claim(struct harness *harness, struct test_job *job, const struct claim *claim,
            const struct sched_victim *victims, size_t n_victims)
{
    /* However long victims take, nobody preempts who would not lead its queue had they stopped. */
    LAW(!claim || job->workload.claim || !is_behind_a_victim(job));

    for (size_t spared = 0; spared < n_victims; spared++) {
        const struct test_job *victim = victims[spared].owner;
        LAW(victim->workload.admission && !victim->workload.evicted && is_named(claim, victim));
        LAW(may_preempt(job, victim));

        bool others_claim = false;
        usage_vec usage = {0};
        VEC_FOR_EACH (other, &harness->jobs) {
            others_claim |= (*other)->workload.claim && *other != job;
            if ((*other)->workload.admission && (*other == victim || !is_named(claim, *other))) {
                VEC_PUSH(&usage, (*other)->workload.admission);
            }
        }
        LAW(others_claim ||
            !oracle_fits(&oracle, &usage, claim->admission, !harness->policy.fair_sharing));
        VEC_DESTROY(&usage);
    }
    n_claims += claim != NULL;
}

static bool
fits_flavor(const struct test_job *job, const usage_vec *usage, atom_t flavor, int32_t count)
{
    const struct oracle_member *queue = oracle_queue(&oracle, job->workload.local_queue);
    bool fits = true;
    VEC_FOR_EACH (amount, &job->workload.demand->items[0].quota) {
        fits &= amount->value * count <=
                oracle_available(&oracle, queue, usage, flavor, amount->resource);
    }
    return fits;
}

static bool
fits_some_flavor(const struct test_job *job, const usage_vec *usage)
{
    const struct oracle_member *queue = oracle_queue(&oracle, job->workload.local_queue);
    const struct pod_demand *pods = &job->workload.demand->items[0];
    VEC_FOR_EACH (flavor, &queue->spec->groups.items[0].flavors) {
        if (fits_flavor(job, usage, flavor->flavor,
                        pods->min_count ? pods->min_count : pods->count)) {
            return true;
        }
    }
    return false;
}

/* Whether a job is behind the head of a StrictFIFO queue, or another such head may be keeping
 * capacity from it. */
static bool
may_yield_to_a_strict_head(const struct test_job *job)
{
    VEC_FOR_EACH (item, &random_tree.harness->jobs) {
        const struct sched_workload *other = &(*item)->workload;
        const struct cluster_queue *queue = oracle_queue(&oracle, other->local_queue)->queue;
        if (*item == job || other->admission || other->held || !queue->strict_fifo ||
            queue->stop_policy) {
            continue;
        }
        if (other->local_queue != job->workload.local_queue ? queue->reclaim != PREEMPT_ANY
                                                            : is_ahead(other, &job->workload)) {
            return true;
        }
    }
    return false;
}

/* 0 for a flavor that has not failed, and more for one that has failed later. */
static size_t
failure_rank(const struct test_job *job, atom_t flavor)
{
    const atom_span *failed = &job->workload.demand->failed_flavors;
    size_t i = VEC_INDEX(failed, flavor);
    return i < failed->n ? i + 1 : 0;
}

/* A job gets a failed flavor only if none that goes before it is free. */
static void
judge_failed_flavor(const struct test_job *job, const struct assignment *assignment,
                    const usage_vec *usage)
{
    size_t rank = failure_rank(job, assignment->grants.items[0].flavor);
    bool all_is_known = !may_yield_to_a_strict_head(job);
    VEC_FOR_EACH (other, &random_tree.harness->jobs) {
        all_is_known &= !(*other)->workload.claim;
    }
    const struct oracle_member *queue = oracle_queue(&oracle, job->workload.local_queue);
    VEC_FOR_EACH (flavor, &queue->spec->groups.items[0].flavors) {
        if (all_is_known && failure_rank(job, flavor->flavor) < rank) {
            LAW(!fits_flavor(job, usage, flavor->flavor, assignment->count));
            n_on_failed_flavors++;
        }
    }
}

static void
judge_admission(struct harness *harness UNUSED, struct test_job *job,
                const struct admission *admission)
{
    usage_vec usage = held_usage();
    LAW(oracle_fits(&oracle, &usage, admission, false));
    LAW(!job->workload.admission && !job->workload.held);
    LAW(!oracle_queue(&oracle, admission->cluster_queue)->queue->stop_policy);
    LAW(admission_awaits_nodes(admission) == random_tree.provisioned);
    judge_failed_flavor(job, &admission->assignments.items[0], &usage);
    VEC_DESTROY(&usage);
    n_admissions++;
}

static int32_t
pods_on_node(const struct admission *admission, const cJSON *node)
{
    const struct placement *placement =
        admission ? admission->assignments.items[0].placement : NULL;
    for (size_t i = 0; placement && i < placement->n_domains; i++) {
        if (str_equal(placement->values[i], json_string(node, "metadata.name"))) {
            return placement->counts[i];
        }
    }
    return 0;
}

/* How many more of the job's pods a node could take. */
static int64_t
room_on_node(const struct test_job *job, const cJSON *node)
{
    int64_t room = INT32_MAX;
    VEC_FOR_EACH (amount, &job->workload.demand->items[0].node) {
        int64_t free = json_int(json_get(node, "status.allocatable"), amount->resource, 0) *
                       quantity_to_amount(amount->resource, QUANTITY_ONE);
        VEC_FOR_EACH (other, &random_tree.harness->jobs) {
            const struct amount *taken =
                VEC_FIND(&(*other)->workload.demand->items[0].node, resource, amount->resource);
            free -= taken ? taken->value * pods_on_node((*other)->workload.admission, node) : 0;
        }
        room = MIN(room, MAX(free, 0) / amount->value);
    }
    return room;
}

/* The second pass places every pod on a node that has room for it, and changes nothing else. */
static void
judge_placement(struct harness *harness, struct test_job *job, const struct admission *admission)
{
    const struct assignment *before = &job->workload.admission->assignments.items[0];
    const struct assignment *after = &admission->assignments.items[0];
    LAW(job->workload.placeable && !job->workload.evicted && after->delayed == DELAYED_READY);
    LAW(after->count == before->count &&
        after->grants.items[0].flavor == before->grants.items[0].flavor);
    int32_t n_placed = 0;
    VEC_FOR_EACH (node, &harness->objects) {
        if (str_equal(json_string(*node, "kind"), "Node")) {
            LAW(pods_on_node(admission, *node) <= room_on_node(job, *node));
            n_placed += pods_on_node(admission, *node);
        }
    }
    LAW(n_placed == after->count);
    n_placements++;
}

static bool
is_unplaced(const struct test_job *job)
{
    return job->workload.placeable && !job->workload.evicted;
}

/* Once its timers have gone off, the second pass has left only jobs that do not fit, and each of
 * those can say why. */
static void
judge_unplaced(void)
{
    struct harness *harness = random_tree.harness;
    for (usec_t next; (next = second_pass_deadline(harness->sched)) != USEC_NEVER;) {
        LAW(next < harness->now + 2 * USEC_MINUTE);
        harness->now = MAX(harness->now, next);
        LAW(harness_pass(harness));
    }
    VEC_FOR_EACH (job, &harness->jobs) {
        int64_t room = 0;
        VEC_FOR_EACH (node, &harness->objects) {
            if (is_unplaced(*job) && str_equal(json_string(*node, "kind"), "Node")) {
                room += room_on_node(*job, *node);
            }
        }
        LAW(!is_unplaced(*job) || (room < (*job)->workload.admission->assignments.items[0].count &&
                                   sched_placement_failure(harness->sched, (*job)->entry)));
    }
}

/* Whether a job would fit within its queue's own limits if it evicted all that it may there. */
static bool
could_preempt_in_its_queue(const struct test_job *job)
{
    const struct oracle_member *queue = oracle_queue(&oracle, job->workload.local_queue);
    usage_vec usage = {0};
    VEC_FOR_EACH (other, &random_tree.harness->jobs) {
        if ((*other)->workload.admission && !may_preempt(job, *other)) {
            VEC_PUSH(&usage, (*other)->workload.admission);
        }
    }
    bool could = !queue->parent && queue->spec->groups.items[0].flavors.n == 1 &&
                 fits_some_flavor(job, &usage);
    VEC_DESTROY(&usage);
    return could;
}

static void
judge_waiting(const struct test_job *job, bool at_rest)
{
    struct buf message = {0};
    LAW(sched_explain(random_tree.harness->sched, job->entry, random_tree.harness->now, &message));
    LAW(message.length && job->n_waits);
    buf_destroy(&message);

    usage_vec usage = job->workload.claim ? final_usage(job) : held_usage();
    if (job->workload.claim) {
        LAW(oracle_fits(&oracle, &usage, job->workload.claim->admission, false));
        LAW(job->workload.claim->expires > random_tree.harness->now && !at_rest);
    } else if (at_rest && !may_yield_to_a_strict_head(job) &&
               !oracle_queue(&oracle, job->workload.local_queue)->queue->stop_policy) {
        LAW(!fits_some_flavor(job, &usage));
        LAW(!could_preempt_in_its_queue(job) || looping);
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
        sched_cluster_queue_status(random_tree.harness->sched, member->name, &status);
        VEC_FOR_EACH (pair, &status.usage) {
            LAW(pair->reserved ==
                oracle_used(&oracle, member, &usage, pair->flavor, pair->resource));
        }
        sched_queue_status_destroy(&status);
    }
    VEC_DESTROY(&usage);
    LAW(!sched_recount(random_tree.harness->sched));
}

/* Loops that were found and victims that outlasted a claim are all that a restart forgets. */
static bool
remembers_anything(void)
{
    const struct sched *sched = random_tree.harness->sched;
    bool remembers = false;
    VEC_FOR_EACH (tree, &sched->trees) {
        remembers |= (*tree)->loops.found_at != 0;
    }
    looping = remembers;
    LIST_FOR_EACH (link, &sched->evicted) {
        remembers |= CONTAINER_OF(link, struct allocation, evicted_link)->stuck;
    }
    return remembers;
}

static void
judge_state(void)
{
    struct harness *harness = random_tree.harness;
    judge_unplaced();
    bool at_rest = true, remembers = remembers_anything();
    VEC_FOR_EACH (job, &harness->jobs) {
        at_rest &= !(*job)->workload.evicted;
    }
    VEC_FOR_EACH (job, &harness->jobs) {
        if (!(*job)->workload.admission && !(*job)->workload.held) {
            judge_waiting(*job, at_rest);
        }
    }
    judge_statuses();
    n_rests += at_rest;

    /* The harness stores no usage history, so with it a new scheduler is not told the same. */
    if (at_rest && !remembers && !harness->policy.history.window && !random_below(4)) {
        int n_decisions = harness->n_decisions;
        harness_restart(harness, (unsigned) random_below(1000));
        LAW(harness_pass(harness) && harness->n_decisions == n_decisions);
    }
}

static void
make_queues_strict(struct harness *harness)
{
    cJSON *patch = json_parse_string("{\"spec\": {\"queueingStrategy\": \"StrictFIFO\"}}");
    VEC_FOR_EACH (object, &harness->objects) {
        if (str_equal(json_string(*object, "kind"), "ClusterQueue")) {
            harness_patch(harness, "ClusterQueue", json_string(*object, "metadata.name"), patch);
        }
    }
    json_free(patch);
}

/* With 'slow', the queues start as StrictFIFO, and every victim takes several steps to stop. */
static void
play(unsigned seed, bool slow, bool provisioned)
{
    random_tree_create(seed, false);
    struct harness *harness = random_tree.harness;
    harness->before_admit = judge_admission;
    harness->before_claim = judge_claim;
    harness->before_place = judge_placement;
    if (provisioned) {
        random_tree_add_provisioning();
    }
    if (slow) {
        make_queues_strict(harness);
    }
    oracle_load(&oracle, harness);

    for (random_tree.step = 0; random_tree.step < STEPS_PER_TREE; random_tree.step++) {
        random_tree_advance_time();
        if (random_tree_change()) {
            oracle_load(&oracle, harness);
        }
        VEC_FOR_EACH (job, &harness->jobs) {
            (*job)->stops_late |= slow;
        }
        if (random_below(5)) {
            LAW(random_below(3) ? harness_settle(harness, random_below(STOP_WITH_RESTARTS))
                                : harness_pass(harness));
            judge_state();
        }
    }
    oracle_clear(&oracle);
    harness_destroy(harness);
}

static void
play_tree(unsigned seed)
{
    play(seed, false, false);
}

static void
play_tree_with_provisioning(unsigned seed)
{
    play(seed, false, true);
}

static void
play_tree_slowly(unsigned seed)
{
    play(seed, true, false);
}

TEST(the_laws_hold_after_every_step)
{
    random_tree_play_seeds(play_tree, 10000);
    printf("%ld admissions, %ld claims, %ld states at rest\n", n_admissions, n_claims, n_rests);
    assert_true(n_admissions > 0 && n_rests > 0);
    assert_int_equal(atom_count(), 0);
}

TEST(they_hold_with_slow_victims_in_strict_queues)
{
    random_tree_play_seeds(play_tree_slowly, 5000);
}

TEST(they_hold_with_failed_flavors_and_late_nodes)
{
    random_tree_play_seeds(play_tree_with_provisioning, 5000);
    printf("%ld placements, %ld admissions to a failed flavor\n", n_placements,
           n_on_failed_flavors);
    assert_true(n_placements > 0 && n_on_failed_flavors > 0);
    assert_int_equal(atom_count(), 0);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_laws_hold_after_every_step),
        cmocka_unit_test(they_hold_with_slow_victims_in_strict_queues),
        cmocka_unit_test(they_hold_with_failed_flavors_and_late_nodes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
