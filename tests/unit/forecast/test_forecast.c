#include "unit/model/sample.h"
#include "unit/sched/harness.h"

#include <string.h>

#include "finished_runs.h"
#include "usher/forecast/forecast.h"
#include "usher/forecast/simulator.h"

#define MAX_JOBS 40

struct scene {
    struct harness *harness;
    struct runtimes *runtimes;
    struct estimate estimates[MAX_JOBS]; /* Jobs are named like "job-3", by their index here. */
    int n_jobs;
    usec_t budget;
    forecast_awaits_nodes_fn *awaits_nodes;
};

static struct scene
scene_create(bool fair_sharing)
{
    struct scene scene = {.harness = harness_create(fair_sharing), .runtimes = runtimes_create()};
    harness_apply(scene.harness, sample("{kind: Namespace, metadata: {name: ns}}"));
    harness_apply(scene.harness, sample("{kind: ResourceFlavor, metadata: {name: f}}"));
    return scene;
}

static void
scene_destroy(struct scene *scene)
{
    harness_destroy(scene->harness);
    runtimes_destroy(scene->runtimes);
}

static void
add_queue(struct scene *scene, const char *name, int cpus, bool backfill, const char *spec)
{
    harness_apply(
        scene->harness,
        sample("{kind: ClusterQueue, metadata: {name: %s, annotations: {usher/backfill: "
               "'%s'}}, spec: {namespaceSelector: {}, resourceGroups: [{coveredResources: "
               "[cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: %d}]}]}], "
               "%s}}",
               name, backfill ? "true" : "false", cpus, spec));
    harness_apply(scene->harness, sample("{kind: LocalQueue, metadata: {name: %s, namespace: ns}, "
                                         "spec: {clusterQueue: %s}}",
                                         name, name));
}

/* Like harness_settle(), but no time passes. */
static void
settle(struct harness *harness)
{
    for (int before = -1; before != harness->n_decisions;) {
        before = harness->n_decisions;
        while (sched_pass(harness->sched, harness->now, SIZE_MAX)) {
        }
        VEC_FOR_EACH (job, &harness->jobs) {
            if ((*job)->workload.evicted) {
                harness_stop(harness, *job);
            } else if ((*job)->unconfirmed) {
                harness_update(harness, *job);
            }
        }
    }
}

static struct test_job *
submit(struct scene *scene, const char *queue, int cpus, usec_t limit, usec_t expected)
{
    struct test_job *job =
        harness_submit(scene->harness, sample("{name: job-%d, queue: %s, requests: {cpu: %d}}",
                                              scene->n_jobs++, queue, cpus));
    job->workload.time_limit = limit;
    job->workload.expected_runtime = expected;
    harness_update(scene->harness, job);
    settle(scene->harness);
    return job;
}

static int
index_of(const struct sched_workload *workload)
{
    return atoi(workload->name + strlen("job-"));
}

static void
keep_estimate(void *scene_, const struct sched_entry *entry, const struct estimate *estimate)
{
    struct estimate *kept = &((struct scene *) scene_)->estimates[index_of(sched_workload(entry))];
    *kept = *estimate;
    kept->message = estimate->message ? sample_keep_text(xstrdup(estimate->message)) : NULL;
}

static void
forecast(struct scene *scene)
{
    memset(scene->estimates, 0, sizeof scene->estimates);
    forecast_run(scene->harness->sched,
                 &(struct forecast_request){scene->harness->now, 0, scene->runtimes, keep_estimate,
                                            scene, scene->budget, scene->awaits_nodes});
}

/* Plays on by hand until nothing runs, and returns how many starts it compared. */
static int
compare_with_what_happens(struct scene *scene)
{
    struct harness *harness = scene->harness;
    int n = 0;
    while (harness->jobs.n) {
        usec_t next = USEC_NEVER;
        VEC_FOR_EACH (job, &harness->jobs) {
            const struct sched_workload *workload = &(*job)->workload;
            next = workload->admission
                       ? MIN(next, workload->admitted_at + workload->expected_runtime)
                       : next;
        }
        assert_true(next != USEC_NEVER);
        harness->now = next;
        for (size_t i = harness->jobs.n; i--;) {
            const struct sched_workload *workload = &harness->jobs.items[i]->workload;
            if (workload->admission && workload->admitted_at + workload->expected_runtime == next) {
                harness_finish(harness, harness->jobs.items[i]);
            }
        }
        settle(harness);
        VEC_FOR_EACH (job, &harness->jobs) {
            struct estimate *estimate = &scene->estimates[index_of(&(*job)->workload)];
            if (estimate->state && ((*job)->workload.admission || estimate->start <= next)) {
                assert_true((*job)->workload.admission || (*job)->n_evictions);
                assert_int_equal(estimate->start, next);
                assert_true(estimate->earliest <= next && next <= estimate->latest);
                estimate->state = ESTIMATE_UNKNOWN;
                n++;
            }
        }
    }
    return n;
}

TEST(exact_run_times_and_no_arrivals_give_exact_estimates)
{
    static const char *const policies[] = {
        "cohortName: all",
        "cohortName: all, queueingStrategy: StrictFIFO",
        "cohortName: all, preemption: {reclaimWithinCohort: Any}",
        "cohortName: all, preemption: {withinClusterQueue: LowerPriority}",
    };
    static const char *const queues[] = {"a", "b", "c"};
    int n_compared = 0, n_evictions = 0;
    for (int round = 0; round < 60; round++) {
        struct scene scene = scene_create(sample_random(2));
        for (size_t i = 0; i < ARRAY_SIZE(queues); i++) {
            add_queue(&scene, queues[i], 8, !sample_random(3), policies[sample_random(4)]);
        }
        while (scene.n_jobs < MAX_JOBS) {
            usec_t runtime = HOUR + (usec_t) sample_random(20) * 15 * USEC_MINUTE;
            const char *queue = queues[sample_random(3)];
            struct test_job *job =
                submit(&scene, queue, 1 + (int) sample_random(8), 2 * runtime, runtime);
            job->workload.priority = (int32_t) sample_random(3);
            harness_update(scene.harness, job);
            scene.harness->now += (usec_t) sample_random(60) * USEC_SECOND;
            settle(scene.harness);
        }
        forecast(&scene);
        int n_waiting = (int) forecast_backlog(scene.harness->sched);
        n_evictions -= scene.harness->n_evictions;
        assert_int_equal(compare_with_what_happens(&scene), n_waiting);
        n_evictions += scene.harness->n_evictions;
        n_compared += n_waiting;
        scene_destroy(&scene);
    }
    assert_true(n_compared > 1000 && n_evictions > 10);
}

TEST(a_bare_limit_is_the_estimate_and_the_range_reaches_earlier)
{
    struct scene scene = scene_create(false);
    add_queue(&scene, "q", 4, false, "");
    usec_t began = submit(&scene, "q", 4, 4 * HOUR, 0)->workload.admitted_at;
    submit(&scene, "q", 4, 0, 0);
    forecast(&scene);
    assert_int_equal(scene.estimates[1].start, began + 4 * HOUR);
    assert_int_equal(scene.estimates[1].latest, began + 4 * HOUR);
    assert_in_range(scene.estimates[1].earliest, began + HOUR / 2, began + HOUR / 2 + USEC_SECOND);
    assert_string_equal(scene.estimates[1].message,
                        "the time limits of the jobs that it waits for");
    scene_destroy(&scene);
}

TEST(a_job_that_is_being_evicted_queues_again_unless_its_time_is_up)
{
    for (int hours = 1; hours <= 2; hours++) {
        struct scene scene = scene_create(false);
        add_queue(&scene, "q", 4, false, "");
        struct test_job *leaving = submit(&scene, "q", 4, 2 * HOUR, 0);
        submit(&scene, "q", 4, 0, 0);
        scene.harness->now += hours * HOUR;
        leaving->workload.evicted = true;
        harness_update(scene.harness, leaving);
        forecast(&scene);
        assert_int_equal(scene.estimates[1].start, scene.harness->now + (hours < 2 ? 2 * HOUR : 0));
        scene_destroy(&scene);
    }
}

TEST(no_basis_is_unknown_and_no_fit_is_never)
{
    struct scene scene = scene_create(false);
    add_queue(&scene, "q", 4, false, "");
    add_queue(&scene, "stopped", 4, false, "stopPolicy: Hold");
    add_queue(&scene, "slow", 4, false, "");
    submit(&scene, "q", 4, 0, 0);
    submit(&scene, "q", 1, HOUR, 0);
    submit(&scene, "q", 5, HOUR, 0);
    submit(&scene, "missing", 1, HOUR, 0);
    submit(&scene, "stopped", 1, HOUR, 0);
    submit(&scene, "slow", 4, 0, HOUR * 24 * (FORECAST_HORIZON_DAYS + 1));
    submit(&scene, "slow", 4, HOUR, 0);
    forecast(&scene);

    static const struct {
        int job;
        enum estimate_state state;
        const char *part;
    } cases[] = {
        {1, ESTIMATE_UNKNOWN, "no time limit"},
        {2, ESTIMATE_NEVER, "maximum capacity (4)"},
        {3, ESTIMATE_NEVER, "LocalQueue missing doesn't exist"},
        {4, ESTIMATE_UNKNOWN, "ClusterQueue is inactive"},
        {6, ESTIMATE_UNKNOWN, "later than the forecast reaches"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_int_equal(scene.estimates[cases[i].job].state, cases[i].state);
        sample_expect_part(scene.estimates[cases[i].job].message, cases[i].part);
    }
    scene_destroy(&scene);
}

TEST(a_small_budget_shortens_the_reach_and_still_finds_never)
{
    struct scene scene = scene_create(false);
    add_queue(&scene, "q", 4, false, "");
    while (scene.n_jobs < MAX_JOBS - 1) {
        submit(&scene, "q", 4, HOUR, 0);
    }
    submit(&scene, "q", 5, HOUR, 0);
    scene.budget = USEC_SECOND;
    forecast(&scene);
    assert_int_equal(scene.estimates[MAX_JOBS - 2].state, ESTIMATE_KNOWN);

    scene.budget = 1;
    forecast(&scene);
    sample_expect_part(scene.estimates[MAX_JOBS - 2].message, "later than the forecast reaches");
    assert_int_equal(scene.estimates[MAX_JOBS - 1].state, ESTIMATE_NEVER);
    scene_destroy(&scene);
}

TEST(the_version_follows_changes_and_not_forecasts)
{
    struct scene scene = scene_create(false);
    struct sched *sched = scene.harness->sched;
    add_queue(&scene, "q", 4, false, "");
    struct test_job *running = submit(&scene, "q", 4, 0, HOUR);
    submit(&scene, "q", 4, 0, HOUR);
    uint64_t version = forecast_version(sched);
    forecast(&scene);
    harness_update(scene.harness, running);
    assert_true(harness_pass(scene.harness));
    assert_int_equal(forecast_version(sched), version);

    running->workload.expected_runtime = 2 * HOUR;
    harness_update(scene.harness, running);
    assert_int_not_equal(forecast_version(sched), version);
    version = forecast_version(sched);
    submit(&scene, "q", 4, 0, HOUR);
    assert_int_not_equal(forecast_version(sched), version);
    scene_destroy(&scene);
}

TEST(a_range_narrows_as_like_jobs_finish_and_names_their_number)
{
    struct scene scene = scene_create(false);
    add_queue(&scene, "q", 4, false, "");
    struct sched_workload running = submit(&scene, "q", 4, 0, 0)->workload, other = running;
    submit(&scene, "q", 4, 0, 0);
    const struct estimate *estimate = &scene.estimates[1];
    other.job_name = "hello";
    learn(scene.runtimes, other, 5 * USEC_SECOND, scene.harness->now);
    forecast(&scene);
    assert_int_equal(estimate->state, ESTIMATE_UNKNOWN);

    learn(scene.runtimes, running, MINUTE, scene.harness->now);
    forecast(&scene);
    assert_true(estimate->rough);
    assert_true(estimate->latest > running.admitted_at + 20 * MINUTE);
    assert_string_equal(estimate->message, "1 finished job like those that it waits for");

    for (int n = 2; n <= 9; n++) {
        usec_t width = estimate->latest - estimate->earliest;
        learn(scene.runtimes, running, MINUTE, scene.harness->now);
        forecast(&scene);
        assert_int_equal(estimate->start, running.admitted_at + MINUTE);
        assert_true(estimate->latest - estimate->earliest < width);
    }
    assert_false(estimate->rough);
    assert_string_equal(estimate->message, "9 finished jobs like those that it waits for");
    scene_destroy(&scene);
}

TEST(a_preemptor_waits_for_the_slowest_of_its_victims)
{
    struct scene scene = scene_create(false);
    struct harness *harness = scene.harness;
    add_queue(&scene, "q", 4, false, "preemption: {withinClusterQueue: LowerPriority}");
    struct test_job *victims[] = {submit(&scene, "q", 2, 0, 0), submit(&scene, "q", 2, 0, 0)};
    struct test_job *preemptor = submit(&scene, "q", 4, 0, HOUR);
    for (int i = 0; i < 2; i++) {
        victims[i]->workload.grace_period = i ? 8 * MINUTE : MINUTE;
        harness_update(harness, victims[i]);
    }
    preemptor->workload.priority = 1;
    harness_update(harness, preemptor);
    const struct estimate *estimate = &scene.estimates[2];

    /* Before the victims are chosen, and after. */
    for (int n_evictions = 0; n_evictions <= 2; n_evictions += 2) {
        assert_int_equal(harness->n_evictions, n_evictions);
        forecast(&scene);
        assert_int_equal(estimate->start, harness->now + 8 * MINUTE);
        assert_int_equal(estimate->earliest, harness->now);
        assert_int_equal(estimate->footing, FOOTING_BOUNDED);
        sample_expect_part(estimate->message, "termination grace periods");
        assert_true(harness_pass(harness));
    }

    victims[1]->workload.stops_by = harness->now + 3 * MINUTE;
    harness_update(harness, victims[1]);
    forecast(&scene);
    assert_int_equal(estimate->start, harness->now + 3 * MINUTE);

    victims[1]->workload.stops_by = USEC_NEVER;
    harness_update(harness, victims[1]);
    forecast(&scene);
    assert_int_equal(estimate->state, ESTIMATE_UNKNOWN);
    sample_expect_part(estimate->message, "pods that should have ended");
    scene_destroy(&scene);
}

TEST(a_job_that_is_over_holds_its_quota_until_its_pods_have_ended)
{
    struct scene scene = scene_create(false);
    add_queue(&scene, "q", 4, false, "");
    struct test_job *first = submit(&scene, "q", 4, HOUR, 0);
    submit(&scene, "q", 4, 0, 0);
    first->workload.grace_period = 10 * MINUTE;
    harness_update(scene.harness, first);
    forecast(&scene);
    assert_int_equal(scene.estimates[1].latest, first->workload.admitted_at + HOUR + 10 * MINUTE);

    first->workload.ending = true;
    first->workload.stops_by = scene.harness->now + 4 * MINUTE;
    harness_update(scene.harness, first);
    forecast(&scene);
    assert_int_equal(scene.estimates[1].start, first->workload.stops_by);
    scene_destroy(&scene);
}

TEST(a_job_whose_pods_are_in_trouble_ends_only_at_its_limit)
{
    struct scene scene = scene_create(false);
    add_queue(&scene, "q", 4, false, "");
    struct test_job *first = submit(&scene, "q", 4, 0, 10 * MINUTE);
    submit(&scene, "q", 4, 0, 0);
    const struct estimate *estimate = &scene.estimates[1];
    uint64_t version = forecast_version(scene.harness->sched);
    first->workload.pods_troubled = true;
    harness_update(scene.harness, first);
    assert_true(forecast_version(scene.harness->sched) != version);
    forecast(&scene);
    assert_int_equal(estimate->state, ESTIMATE_UNKNOWN);
    sample_expect_part(estimate->message, "pods that cannot run");

    first->workload.time_limit = HOUR;
    harness_update(scene.harness, first);
    forecast(&scene);
    assert_int_equal(estimate->start, first->workload.admitted_at + HOUR);
    assert_true(estimate->earliest < scene.harness->now + MINUTE);
    scene_destroy(&scene);
}

TEST(pods_in_trouble_leave_no_start_known_where_they_block_admission)
{
    struct scene scene = scene_create(false);
    scene.harness->policy.block_admission = true;
    add_queue(&scene, "q", 4, false, "");
    add_queue(&scene, "other", 4, false, "");
    struct test_job *first = submit(&scene, "q", 4, 0, 10 * MINUTE);
    first->workload.pods_ready = false;
    harness_update(scene.harness, first);
    submit(&scene, "other", 4, 0, 0);
    forecast(&scene);
    assert_int_equal(scene.estimates[1].start, scene.harness->now);

    first->workload.pods_troubled = true;
    harness_update(scene.harness, first);
    forecast(&scene);
    assert_int_equal(scene.estimates[1].state, ESTIMATE_UNKNOWN);
    sample_expect_part(scene.estimates[1].message, "pods that cannot run");
    scene_destroy(&scene);
}

static struct scene
scene_with_check(void)
{
    struct scene scene = scene_create(false);
    harness_apply(
        scene.harness,
        sample("{kind: AdmissionCheck, metadata: {name: c}, spec: {controllerName: a.io/b}, "
               "status: {conditions: [{type: Active, status: 'True'}]}}"));
    add_queue(&scene, "q", 4, false, "admissionChecksStrategy: {admissionChecks: [{name: c}]}");
    return scene;
}

TEST(admission_checks_rule_out_a_start_now)
{
    struct scene scene = scene_with_check();
    struct test_job *first = submit(&scene, "q", 4, 0, 0);
    submit(&scene, "q", 4, HOUR, 0);
    submit(&scene, "q", 4, HOUR, 0);
    harness_finish(scene.harness, first);
    forecast(&scene);
    assert_int_equal(scene.estimates[1].state, ESTIMATE_UNKNOWN);
    sample_expect_part(scene.estimates[1].message, "waits for admission checks");
    assert_int_equal(scene.estimates[2].start, scene.harness->now + HOUR);
    assert_true(scene.estimates[2].latest > scene.estimates[2].start);
    sample_expect_part(scene.estimates[2].message, "admission checks add an unknown time");
    scene_destroy(&scene);
}

static bool
second_job_awaits_nodes(void *job, const struct admission *admission UNUSED, bool is_new)
{
    return is_new && index_of(&((const struct test_job *) job)->workload) == 1;
}

TEST(a_job_that_needs_a_providers_nodes_has_a_time_for_its_quota_and_none_for_its_start)
{
    struct scene scene = scene_with_check();
    scene.awaits_nodes = second_job_awaits_nodes;
    usec_t began = submit(&scene, "q", 4, HOUR, 0)->workload.admitted_at;
    submit(&scene, "q", 4, HOUR, 0);
    submit(&scene, "q", 4, HOUR, 0);
    forecast(&scene);
    assert_int_equal(scene.estimates[1].state, ESTIMATE_UNKNOWN);
    assert_int_equal(scene.estimates[1].start, 0);
    assert_int_equal(scene.estimates[1].quota_at, began + HOUR);
    sample_expect_part(scene.estimates[1].message, "it waits for a provider's nodes");
    assert_int_equal(scene.estimates[2].state, ESTIMATE_UNKNOWN);
    assert_int_equal(scene.estimates[2].quota_at, 0);
    sample_expect_part(scene.estimates[2].message, "must first get nodes from a provider");
    scene_destroy(&scene);
}

TEST(a_start_rests_on_no_job_that_needs_nodes_but_its_range_allows_for_them)
{
    struct scene scene = scene_with_check();
    scene.awaits_nodes = second_job_awaits_nodes;
    usec_t began = submit(&scene, "q", 4, HOUR, 0)->workload.admitted_at;
    submit(&scene, "q", 2, MINUTE, 0);
    submit(&scene, "q", 2, 80 * HOUR, 0);
    submit(&scene, "q", 2, HOUR, 0);
    forecast(&scene);
    assert_int_equal(scene.estimates[3].state, ESTIMATE_KNOWN);
    assert_int_equal(scene.estimates[3].start, began + 81 * HOUR);
    assert_true(scene.estimates[3].earliest <= began + HOUR + MINUTE);
    scene_destroy(&scene);
}

TEST(equal_input_gives_equal_estimates)
{
    struct scene scene = scene_create(false);
    add_queue(&scene, "q", 8, false, "");
    while (scene.n_jobs < MAX_JOBS) {
        struct test_job *job = submit(&scene, "q", 1 + (int) sample_random(8), 2 * HOUR, 0);
        learn(scene.runtimes, job->workload, (usec_t) sample_random(120) * MINUTE,
              scene.harness->now);
    }
    scene.budget = 10 * USEC_MS;
    forecast(&scene);
    struct scene before = scene;
    forecast(&scene);
    assert_int_equal(scene.estimates[MAX_JOBS - 1].state, ESTIMATE_KNOWN);
    for (size_t i = 0; i < MAX_JOBS; i++) {
        assert_int_equal(scene.estimates[i].start, before.estimates[i].start);
        assert_int_equal(scene.estimates[i].earliest, before.estimates[i].earliest);
        assert_int_equal(scene.estimates[i].latest, before.estimates[i].latest);
    }
    scene_destroy(&scene);
}

/* Submits a job of one CPU and one hour. */
static void
submit_after(struct scene *scene, const char *after)
{
    struct job_rules_error error;
    struct test_job *job = harness_submit(
        scene->harness, sample("{name: job-%d, queue: q, requests: {cpu: 1}}", scene->n_jobs++));
    job->workload.time_limit = HOUR;
    job->workload.rules = job_rules_parse((struct job_rules_text){.after = after}, NULL, &error);
    harness_update(scene->harness, job);
    settle(scene->harness);
}

TEST(a_job_starts_when_those_that_it_waits_for_have_ended)
{
    struct scene scene = scene_create(false);
    add_queue(&scene, "q", 4, false, "");
    usec_t began = submit(&scene, "q", 1, 2 * HOUR, 0)->workload.admitted_at;
    submit_after(&scene, "job-0");
    submit_after(&scene, "job-0,job-1:ended");
    submit_after(&scene, "job-0:failed");
    submit_after(&scene, "job-3");
    submit_after(&scene, "gone");
    struct test_job *stuck = harness_job(scene.harness, "job-5");
    struct dependency lost = {stuck->workload.rules->after.items[0].job,
                              .state = DEPENDENCY_IMPOSSIBLE};
    RC_MOVE(stuck->workload.rules, job_rules_make(&(struct job_rules){.after = {&lost, 1}}));
    harness_update(scene.harness, stuck);
    forecast(&scene);
    assert_int_equal(scene.estimates[1].start, began + 2 * HOUR);
    assert_int_equal(scene.estimates[2].start, began + 3 * HOUR);
    assert_int_equal(scene.estimates[3].state, ESTIMATE_UNKNOWN);
    assert_string_equal(scene.estimates[3].message, "It starts only if another job fails");
    sample_expect_part(scene.estimates[1].message, "are taken to succeed");
    sample_expect_part(scene.estimates[4].message, "whose end the forecast cannot tell");
    assert_int_equal(scene.estimates[5].state, ESTIMATE_NEVER);
    scene_destroy(&scene);
}

/* The work of playing 'n' jobs, of which each waits for the one before. */
static uint64_t
play_chain(int n)
{
    static const struct simulator_listener no_listener;
    struct scene scene = scene_create(false);
    add_queue(&scene, "q", 4, false, "");
    struct sched_workload workload = submit(&scene, "q", 1, 0, 0)->workload;
    workload.admission = NULL;
    workload.admitted_at = workload.reserved_at = 0;
    struct simulator *simulator =
        simulator_create(scene.harness->sched, scene.harness->now, &no_listener, NULL);
    void *owner = rc_new(0);
    struct simulator_job *jobs = rc_array(owner, (size_t) n, sizeof *jobs);
    for (int i = 0; i < n; i++) {
        struct job_rules_error error;
        struct job_rules_text text = {i ? workload.name : NULL, "sweep", "2"};
        workload.rules = rc_adopt(owner, job_rules_parse(text, NULL, &error));
        workload.name = workload.job_name = rc_printf(owner, "link-%d", i);
        jobs[i] = (struct simulator_job){.runtime = HOUR};
        simulator_submit(simulator, &jobs[i], &workload);
    }
    usec_t now = scene.harness->now;
    for (simulator_decide(simulator); !simulator_is_idle(simulator); simulator_decide(simulator)) {
        simulator_advance(simulator, now = simulator_next_event(simulator));
    }
    assert_int_equal(now, scene.harness->now + n * HOUR);
    uint64_t work = simulator_work(simulator);
    simulator_destroy(simulator);
    rc_unref(owner);
    scene_destroy(&scene);
    return work;
}

TEST(the_work_of_a_chain_grows_with_its_length)
{
    assert_in_range(play_chain(10000), 0, 11 * play_chain(1000));
}

/* Adds a policy named "p" over the ClusterQueue q. */
static void
add_policy(struct scene *scene, const char *kind, const char *spec)
{
    harness_apply(scene->harness, sample("{kind: %s, metadata: {name: p}, spec: {target: {kind: "
                                         "ClusterQueue, name: q}, %s}}",
                                         kind, spec));
    settle(scene->harness);
}

/* 'more' is the inside of a YAML map, like "user: ana". */
static struct test_job *
submit_with(struct scene *scene, int cpus, usec_t limit, const char *more)
{
    struct test_job *job =
        harness_submit(scene->harness, sample("{name: job-%d, queue: q, requests: {cpu: %d}, %s}",
                                              scene->n_jobs++, cpus, more));
    job->workload.time_limit = limit;
    harness_update(scene->harness, job);
    settle(scene->harness);
    return job;
}

static void
expect_estimate(const struct scene *scene, int job, enum estimate_state state, const char *part)
{
    sample_expect_part(scene->estimates[job].message, part);
    assert_int_equal(scene->estimates[job].state, state);
}

TEST(a_job_at_its_users_limit_starts_when_their_own_job_ends)
{
    struct scene scene = scene_create(false);
    add_queue(&scene, "q", 16, false, "");
    add_policy(&scene, "QueuePolicy",
               "perUser: {running: 1, resources: {cpu: 4}}, exceptions: [{users: [ci], perUser: "
               "{resources: {cpu: 8}}}, {users: [banned], perUser: {running: 0}}]");
    usec_t began = submit_with(&scene, 1, 3 * HOUR, "user: ana")->workload.admitted_at;
    submit_with(&scene, 1, 0, "user: ci");
    submit_with(&scene, 1, HOUR, "user: ana");
    submit_with(&scene, 5, HOUR, "user: ana");
    submit_with(&scene, 5, HOUR, "user: ci");
    submit_with(&scene, 1, HOUR, "user: banned");
    forecast(&scene);
    assert_int_equal(scene.estimates[2].start, began + 3 * HOUR);
    expect_estimate(&scene, 3, ESTIMATE_NEVER, "limits user ana to 4 of cpu");
    expect_estimate(&scene, 4, ESTIMATE_UNKNOWN,
                    "Under QueuePolicy p, it waits for jobs of its user");
    expect_estimate(&scene, 5, ESTIMATE_NEVER, "to 0 running");
    scene_destroy(&scene);
}

TEST(a_job_of_a_full_sweep_starts_when_another_of_it_ends)
{
    for (usec_t limit = 0; limit <= HOUR; limit += HOUR) {
        struct scene scene = scene_create(false);
        add_queue(&scene, "q", 16, false, "");
        usec_t began =
            submit_with(&scene, 1, limit, "sweep: s, sweepLimit: 1")->workload.admitted_at;
        submit_with(&scene, 1, limit, "sweep: s, sweepLimit: 1");
        forecast(&scene);
        expect_estimate(&scene, 1, limit ? ESTIMATE_KNOWN : ESTIMATE_UNKNOWN,
                        limit ? "time limits" : "jobs of its sweep");
        assert_int_equal(scene.estimates[1].start, limit ? began + limit : 0);
        scene_destroy(&scene);
    }
}

TEST(a_spent_budget_gives_its_reset_as_the_start_or_the_earliest_start)
{
    static const struct {
        const char *spec;
        enum estimate_state state;
        const char *part, *start, *earliest;
    } cases[] = {
        {"hours: {cpu: 1}, period: Month", ESTIMATE_KNOWN, "the time at which a Budget resets",
         "2040-02-01T00:00:00Z", "2040-02-01T00:00:00Z"},
        {"hours: {cpu: 1}, period: Year", ESTIMATE_UNKNOWN, "Budget p to reset", NULL,
         "2041-01-01T00:00:00Z"},
        {"hours: {cpu: 1}, period: None", ESTIMATE_UNKNOWN, "to be raised", NULL, NULL},
        {"hours: {cpu: 0}, period: Month", ESTIMATE_NEVER, "0 of its 0 hours", NULL, NULL},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct scene scene = scene_create(false);
        scene.harness->now = usec_parse("2040-01-10T00:00:00Z");
        add_queue(&scene, "q", 4, false, "");
        struct test_job *spender = submit(&scene, "q", 1, 0, 0);
        add_policy(&scene, "Budget", cases[i].spec);
        scene.harness->now += 2 * HOUR;
        settle(scene.harness);
        harness_finish(scene.harness, spender);
        submit(&scene, "q", 1, HOUR, 0);
        forecast(&scene);
        expect_estimate(&scene, 1, cases[i].state, cases[i].part);
        assert_int_equal(scene.estimates[1].start, usec_parse(cases[i].start));
        assert_int_equal(scene.estimates[1].earliest, usec_parse(cases[i].earliest));
        scene_destroy(&scene);
    }
}

TEST(a_spent_budget_gives_the_earliest_start_behind_a_job_with_no_known_end)
{
    struct scene scene = scene_create(false);
    scene.harness->now = usec_parse("2040-01-10T00:00:00Z");
    add_queue(&scene, "q", 4, false, "");
    submit(&scene, "q", 4, 0, 0);
    add_policy(&scene, "Budget", "hours: {cpu: 1}, period: Month");
    scene.harness->now += 2 * HOUR;
    settle(scene.harness);
    submit(&scene, "q", 1, HOUR, 0);
    forecast(&scene);
    expect_estimate(&scene, 1, ESTIMATE_UNKNOWN, "no time limit");
    assert_int_equal(scene.estimates[1].earliest, usec_parse("2040-02-01T00:00:00Z"));
    scene_destroy(&scene);
}

TEST(a_budget_that_others_will_spend_first_is_no_reason_for_never)
{
    struct scene scene = scene_create(false);
    add_queue(&scene, "q", 4, false, "");
    add_policy(&scene, "Budget", "hours: {cpu: 6}, period: None");
    usec_t began = submit(&scene, "q", 4, HOUR, 0)->workload.admitted_at;
    submit(&scene, "q", 4, HOUR, 0);
    submit(&scene, "q", 4, HOUR, 0);
    forecast(&scene);
    assert_int_equal(scene.estimates[1].start, began + HOUR);
    expect_estimate(&scene, 2, ESTIMATE_UNKNOWN, "likely to be spent before its turn");
    scene_destroy(&scene);
}

TEST(a_job_that_would_reach_maintenance_starts_at_its_end)
{
    for (int days = 1; days <= 100; days += 99) {
        struct scene scene = scene_create(false);
        scene.harness->now = usec_parse("2040-01-10T00:00:00Z");
        usec_t end = scene.harness->now + HOUR + days * USEC_DAY;
        add_queue(&scene, "q", 4, false, "");
        add_policy(
            &scene, "Reservation",
            sample_keep_text(xasprintf("start: '2040-01-10T01:00:00Z', duration: %dd", days)));
        submit(&scene, "q", 1, 2 * HOUR, 0);
        forecast(&scene);
        expect_estimate(&scene, 0, days == 1 ? ESTIMATE_KNOWN : ESTIMATE_UNKNOWN,
                        days == 1 ? "the times of a Reservation" : "Reservation p to end");
        assert_int_equal(scene.estimates[0].earliest, end);
        assert_int_equal(scene.estimates[0].start, days == 1 ? end : 0);
        scene_destroy(&scene);
    }
}

TEST(a_job_that_fits_only_within_its_reservation_starts_with_that)
{
    static const char *const starts[] = {"2040-01-11T00:00:00Z", "2040-12-01T00:00:00Z"};
    for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
        struct scene scene = scene_create(false);
        scene.harness->now = usec_parse("2040-01-10T00:00:00Z");
        add_queue(&scene, "lender", 8, false, "cohortName: all");
        harness_patch(
            scene.harness, "ClusterQueue", "lender",
            sample("{spec: {resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, "
                   "resources: [{name: cpu, nominalQuota: 8, lendingLimit: 0}]}]}]}}"));
        add_queue(&scene, "q", 1, false, "cohortName: all");
        harness_apply(
            scene.harness,
            sample("{kind: Reservation, metadata: {name: p}, spec: {target: {kind: Cohort, "
                   "name: all}, start: '%s', duration: 1d, resources: {cpu: 4}, for: [q]}}",
                   starts[i]));
        submit(&scene, "q", 4, HOUR, 0);
        submit(&scene, "q", 5, HOUR, 0);
        forecast(&scene);
        expect_estimate(&scene, 0, i ? ESTIMATE_UNKNOWN : ESTIMATE_KNOWN, "Reservation");
        assert_int_equal(scene.estimates[0].earliest, usec_parse(starts[i]));
        expect_estimate(&scene, 1, ESTIMATE_NEVER, "maximum capacity");
        scene_destroy(&scene);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(exact_run_times_and_no_arrivals_give_exact_estimates),
        SAMPLE_TEST(a_bare_limit_is_the_estimate_and_the_range_reaches_earlier),
        SAMPLE_TEST(a_job_that_is_being_evicted_queues_again_unless_its_time_is_up),
        SAMPLE_TEST(no_basis_is_unknown_and_no_fit_is_never),
        SAMPLE_TEST(a_small_budget_shortens_the_reach_and_still_finds_never),
        SAMPLE_TEST(the_version_follows_changes_and_not_forecasts),
        SAMPLE_TEST(a_range_narrows_as_like_jobs_finish_and_names_their_number),
        SAMPLE_TEST(a_preemptor_waits_for_the_slowest_of_its_victims),
        SAMPLE_TEST(a_job_that_is_over_holds_its_quota_until_its_pods_have_ended),
        SAMPLE_TEST(a_job_whose_pods_are_in_trouble_ends_only_at_its_limit),
        SAMPLE_TEST(pods_in_trouble_leave_no_start_known_where_they_block_admission),
        SAMPLE_TEST(admission_checks_rule_out_a_start_now),
        SAMPLE_TEST(a_job_starts_when_those_that_it_waits_for_have_ended),
        SAMPLE_TEST(the_work_of_a_chain_grows_with_its_length),
        SAMPLE_TEST(equal_input_gives_equal_estimates),
        SAMPLE_TEST(a_job_at_its_users_limit_starts_when_their_own_job_ends),
        SAMPLE_TEST(a_job_of_a_full_sweep_starts_when_another_of_it_ends),
        SAMPLE_TEST(a_spent_budget_gives_its_reset_as_the_start_or_the_earliest_start),
        SAMPLE_TEST(a_spent_budget_gives_the_earliest_start_behind_a_job_with_no_known_end),
        SAMPLE_TEST(a_budget_that_others_will_spend_first_is_no_reason_for_never),
        SAMPLE_TEST(a_job_that_would_reach_maintenance_starts_at_its_end),
        SAMPLE_TEST(a_job_that_fits_only_within_its_reservation_starts_with_that),
        SAMPLE_TEST(
            a_job_that_needs_a_providers_nodes_has_a_time_for_its_quota_and_none_for_its_start),
        SAMPLE_TEST(a_start_rests_on_no_job_that_needs_nodes_but_its_range_allows_for_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
