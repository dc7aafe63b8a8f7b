/* The scheduler's laws, on random trees, policies and orders of events.
 *
 * SEED is the first seed, and STEPS the number of events in all.  Each seed is one tree. */
#include <stdio.h>

#include "oracle.h"
#include "sched/state.h"
#include "test.h"
#include "usher/base/yaml.h"

#define STEPS_PER_TREE 100
#define MAX_JOBS 24
#define N_FLAVORS 2

#define LAW(holds)                                                                                 \
    do {                                                                                           \
        if (!(holds)) {                                                                            \
            fail_msg("SEED=%u, step %d: %s", world.seed, world.step, #holds);                      \
        }                                                                                          \
    } while (0)

static struct {
    unsigned seed, random;
    int step, n_cohorts, n_queues;
    struct stage *stage;
    struct oracle oracle;
    long n_admissions, n_claims, n_rests;
    bool looping; /* The scheduler is keeping some preemption from recurring. */
} world;

static int
below(int limit)
{
    return rand_r(&world.random) / 8 % limit;
}

#define PICK(...)                                                                                  \
    ((const char *[]){__VA_ARGS__})[below(ARRAY_SIZE(((const char *[]){__VA_ARGS__})))]

/* Parses and empties 'text'.  The caller frees the array of documents. */
static cJSON *
parse(struct buf *text)
{
    char *error = NULL;
    cJSON *documents = yaml_load_text("random", text->data, text->length, &error);
    assert_non_null(documents);
    buf_destroy(text);
    return documents;
}

static void
apply(struct buf *text)
{
    cJSON *documents = parse(text);
    JSON_FOR_EACH (object, documents) {
        stage_apply(world.stage, object);
    }
    json_free(documents);
}

static void
add_quotas(struct buf *text, int most, bool has_parent)
{
    buf_add_string(text, "resourceGroups: [{coveredResources: [cpu, gpu], flavors: [");
    for (int flavor = 0, n = 1 + below(N_FLAVORS); flavor < n; flavor++) {
        buf_printf(text, "{name: f%d, resources: [", flavor);
        for (int resource = 0; resource < 2; resource++) {
            int nominal = below(most + 1);
            buf_printf(text, "{name: %s, nominalQuota: %d", resource ? "gpu" : "cpu", nominal);
            if (has_parent && !below(4)) {
                buf_printf(text, ", borrowingLimit: %d", below(5));
            }
            if (has_parent && !below(4)) {
                buf_printf(text, ", lendingLimit: %d", below(nominal + 1));
            }
            buf_add_string(text, "},");
        }
        buf_add_string(text, "]},");
    }
    buf_printf(text, "]}], fairSharing: {weight: %s}", PICK("1", "1", "2", "0.5", "0"));
}

static void
make_cohort(int index)
{
    struct buf text = {0};
    buf_printf(&text, "{kind: Cohort, metadata: {name: c%d, annotations: {%s}}, spec: {", index,
               PICK("", "", "", "", "usher/preemption-fence: 'true'", "usher/min-runtime: 30s"));
    if (index) {
        buf_printf(&text, "parentName: c%d, ", below(index));
    }
    add_quotas(&text, 2, index);
    buf_add_string(&text, "}}");
    apply(&text);
}

static void
make_queue(int index)
{
    struct buf text = {0};
    buf_printf(&text, "{kind: ClusterQueue, metadata: {name: q%d}, spec: {namespaceSelector: {}, ",
               index);
    buf_printf(&text, "queueingStrategy: %s, ", below(5) ? "BestEffortFIFO" : "StrictFIFO");
    buf_printf(&text, "stopPolicy: %s, ", below(20) ? "None" : "Hold");
    buf_printf(&text, "flavorFungibility: {whenCanBorrow: %s, ",
               PICK("MayStopSearch", "TryNextFlavor"));
    buf_printf(&text, "whenCanPreempt: %s}, ", PICK("MayStopSearch", "TryNextFlavor"));
    buf_printf(&text, "preemption: {withinClusterQueue: %s, ",
               PICK("Never", "LowerPriority", "LowerOrNewerEqualPriority"));
    buf_printf(&text, "%s}, ",
               PICK("", "reclaimWithinCohort: LowerPriority", "reclaimWithinCohort: Any",
                    "reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority}"));
    if (!below(4)) {
        buf_add_string(&text, "admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}, ");
    }
    bool has_parent = below(10);
    if (has_parent) {
        buf_printf(&text, "cohortName: c%d, ", below(world.n_cohorts));
    }
    add_quotas(&text, 6, has_parent);
    buf_printf(&text,
               "}}\n---\n{kind: LocalQueue, metadata: {name: q%d, namespace: ns},"
               " spec: {clusterQueue: q%d}}",
               index, index);
    apply(&text);
}

static void
submit(void)
{
    struct buf text = {0};
    int pods = 1 + below(3);
    buf_printf(&text, "{name: j%d, queue: q%d, ", world.step, below(world.n_queues));
    buf_printf(&text, "priority: %d, pods: %d, ", below(4), pods);
    buf_printf(&text, "requests: {cpu: %d", 1 + below(3));
    buf_printf(&text, "%s}, ", PICK("", "", ", gpu: 1", ", gpu: 2"));
    buf_printf(&text, "%s}", below(6) ? "" : "minPods: 1");
    cJSON *documents = parse(&text);
    stage_submit(world.stage, json_first(documents))->lingers = !below(3);
    json_free(documents);
}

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
    LAW(oracle_fits(&world.oracle, &usage, admission, false));
    LAW(!actor->facts.admission && !actor->facts.held);
    LAW(!oracle_queue(&world.oracle, admission->cluster_queue)->queue->stop_policy);
    VEC_DESTROY(&usage);
    world.n_admissions++;
}

static bool
may_preempt(const struct actor *preemptor, const struct actor *victim)
{
    const struct sched_workload *p = &preemptor->facts, *v = &victim->facts;
    const struct oracle_member *own = oracle_queue(&world.oracle, p->local_queue);
    const struct oracle_member *other = oracle_queue(&world.oracle, v->admission->cluster_queue);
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
            !oracle_fits(&world.oracle, &usage, claim->admission, !stage->policy.fair_sharing));
        VEC_DESTROY(&usage);
    }
    world.n_claims += claim != NULL;
}

static bool
fits_some_flavor(const struct actor *actor, const usage_vec *usage)
{
    const struct oracle_member *queue = oracle_queue(&world.oracle, actor->facts.local_queue);
    const struct pod_demand *pods = &actor->facts.demand->items[0];
    VEC_FOR_EACH (flavor, &queue->spec->groups.items[0].flavors) {
        bool fits = true;
        VEC_FOR_EACH (amount, &pods->quota) {
            fits &= amount->value * (pods->min_count ? pods->min_count : pods->count) <=
                    oracle_available(&world.oracle, queue, usage, flavor->flavor, amount->resource);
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
        const struct cluster_queue *queue = oracle_queue(&world.oracle, other->local_queue)->queue;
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
    const struct oracle_member *queue = oracle_queue(&world.oracle, actor->facts.local_queue);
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
        LAW(oracle_fits(&world.oracle, &usage, actor->facts.claim->admission, false));
        LAW(actor->facts.claim->expires > world.stage->now && !at_rest);
    } else if (at_rest && !may_yield_to_a_strict_head(actor) &&
               !oracle_queue(&world.oracle, actor->facts.local_queue)->queue->stop_policy) {
        LAW(!fits_some_flavor(actor, &usage));
        LAW(!could_preempt_in_its_queue(actor) || world.looping);
    }
    VEC_DESTROY(&usage);
}

static void
judge_statuses(void)
{
    usage_vec usage = held_usage();
    for (size_t i = 0; i < world.oracle.n; i++) {
        const struct oracle_member *member = &world.oracle.members[i];
        struct sched_queue_status status = {0};
        sched_cluster_queue_status(world.stage->sched, member->name, &status);
        VEC_FOR_EACH (pair, &status.usage) {
            LAW(pair->reserved ==
                oracle_used(&world.oracle, member, &usage, pair->flavor, pair->resource));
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
    world.looping = remembers;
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
    world.n_rests += at_rest;

    /* The stage stores no usage history, so with it a new scheduler is not told the same. */
    if (at_rest && !remembers && !stage->policy.history.window && !below(4)) {
        int n_decisions = stage->n_decisions;
        stage_restart(stage, (unsigned) below(1000));
        LAW(stage_pass(stage) && stage->n_decisions == n_decisions);
    }
}

static void
change_job(struct actor *actor)
{
    struct sched_workload *facts = &actor->facts;
    int what = below(10);
    if (facts->evicted && what < 9) {
        stage_stop(world.stage, actor);
    } else if (what < 7) {
        stage_finish(world.stage, actor);
    } else {
        if (what == 7) {
            facts->priority = below(4);
        } else if (facts->admission) {
            facts->evicted = !facts->evicted;
        } else {
            facts->held = !facts->held;
        }
        stage_update(world.stage, actor);
    }
}

static void
change_something(void)
{
    struct stage *stage = world.stage;
    int what = below(100);
    stage->now += below(20) ? below(10) * USEC_SECOND : 6 * USEC_MINUTE;
    if (!stage->actors.n || (what < 55 && stage->actors.n < MAX_JOBS)) {
        submit();
    } else if (what < 93) {
        change_job(stage->actors.items[below((int) stage->actors.n)]);
    } else if (what < 95) {
        stage_restart(stage, (unsigned) below(1000));
    } else {
        what < 98 ? make_queue(below(world.n_queues)) : make_cohort(below(world.n_cohorts));
        oracle_load(&world.oracle, stage);
    }
}

static void
play_tree(unsigned seed)
{
    world.seed = seed;
    world.random = (unsigned) hash_add(seed, 0);
    struct stage *stage = world.stage = stage_create(below(2));
    stage->policy.admission_fair_sharing = true;
    stage->policy.usage_half_life = stage->policy.usage_interval = USEC_MINUTE;
    if (stage->policy.fair_sharing && seed % 2) {
        stage->policy.history = (struct history_policy){USEC_HOUR, 0, USEC_MINUTE, 0.5};
        stage_restart(stage, seed);
    }
    stage->before_admit = judge_admission;
    stage->before_claim = judge_claim;
    for (int i = 0; i < N_FLAVORS; i++) {
        struct buf text = {0};
        buf_printf(&text, "{kind: ResourceFlavor, metadata: {name: f%d}}", i);
        apply(&text);
    }
    world.n_cohorts = 1 + below(4);
    world.n_queues = 1 + below(6);
    for (int i = 0; i < world.n_cohorts; i++) {
        make_cohort(i);
    }
    for (int i = 0; i < world.n_queues; i++) {
        make_queue(i);
    }
    oracle_load(&world.oracle, stage);

    for (world.step = 0; world.step < STEPS_PER_TREE; world.step++) {
        change_something();
        if (below(5)) {
            LAW(below(3) ? stage_settle(stage, below(STOP_WITH_RESTARTS)) : stage_pass(stage));
            judge_state();
        }
    }
    oracle_clear(&world.oracle);
    stage_destroy(stage);
}

TEST(the_laws_hold_after_every_step)
{
    int64_t seed, steps;
    seed = str_to_int64(getenv("SEED"), &seed) ? seed : 1;
    steps = str_to_int64(getenv("STEPS"), &steps) ? steps : 10000;
    for (int64_t done = 0; done < steps; done += STEPS_PER_TREE) {
        play_tree((unsigned) seed++);
    }
    printf("%ld admissions, %ld claims, %ld states at rest\n", world.n_admissions, world.n_claims,
           world.n_rests);
    assert_true(world.n_admissions > 0 && world.n_rests > 0);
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
