/* Fair usage over time.  The four teams are those of config/examples. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "forecast/copy.h"
#include "unit/model/sample.h"
#include "unit/sched/harness.h"
#include "usher/base/yaml.h"
#include "usher/sched/history.h"

#define QUEUES "config/examples/fair-usage-queues.yaml"
#define NAMESPACES "config/examples/fair-usage-namespaces.yaml"
#define WEEK (168 * USEC_HOUR)
#define MONDAY (INT64_C(1772409600) * USEC_SECOND) /* 2026-03-02. */
#define N_TEAMS 4

static const char *const teams[N_TEAMS] = {"team-a", "team-b", "team-c", "team-d"};

typedef VEC(char *) text_vec;

static struct harness *
set_up(const char *path, usec_t half_life)
{
    struct harness *harness = harness_create(true);
    harness->policy.history = (struct history_policy){WEEK, half_life, 5 * USEC_MINUTE, 0.5};
    harness->now = MONDAY;
    harness_restart(harness, 0);
    char *error = NULL;
    JSON_FOR_EACH (object, sample_keep_json(yaml_load_file(path, &error))) {
        cJSON *copy = sample_keep_json(json_copy(object));
        if (str_equal(json_string(object, "kind"), "Namespace")) {
            json_add_string(json_ensure(copy, "metadata.labels"), "kubernetes.io/metadata.name",
                            json_string(object, "metadata.name"));
        }
        harness_apply(harness, copy);
    }
    assert_null(error);
    return harness;
}

static void
submit(struct harness *harness, int team, int n_jobs, int cores)
{
    static int serial;
    cJSON *job = sample("{namespace: %s, queue: main, requests: {cpu: %d}}", teams[team], cores);
    for (int i = 0; i < n_jobs; i++) {
        char name[16];
        snprintf(name, sizeof name, "job%d", ++serial);
        json_set(job, "name", json_add_string(NULL, NULL, name));
        harness_submit(harness, job);
    }
}

static int
count(const struct harness *harness, int team, bool running)
{
    int n = 0;
    VEC_FOR_EACH (job, &harness->jobs) {
        const struct sched_workload *workload = &(*job)->workload;
        n +=
            str_equal(workload->namespace, teams[team]) && (workload->admission != NULL) == running;
    }
    return n;
}

static void
settle(struct harness *harness)
{
    assert_true(harness_settle(harness, STOP_TOGETHER));
}

/* Lets time pass, with the passes that the scheduler asks for. */
static void
run_until(struct harness *harness, usec_t end)
{
    for (settle(harness); sched_next_deadline(harness->sched) < end; settle(harness)) {
        harness->now = sched_next_deadline(harness->sched);
    }
    harness->now = end;
}

static void
finish_running(struct harness *harness)
{
    for (size_t i = harness->jobs.n; i--;) {
        if (harness->jobs.items[i]->workload.admission) {
            harness_finish(harness, harness->jobs.items[i]);
        }
    }
}

static struct history_figures
standing_of(struct sched *sched, enum history_kind kind, const char *name)
{
    struct history_subject subject = {kind, NULL, atom_find(name)};
    if (kind == HISTORY_LOCAL_QUEUE) {
        subject = (struct history_subject){kind, subject.name, atom_find("main")};
    }
    struct history_figures figures;
    assert_true(sched_history_figures(sched, &subject, &figures));
    return figures;
}

static struct history_figures
team_standing(struct harness *harness, int team)
{
    return standing_of(harness->sched, HISTORY_CLUSTER_QUEUE, teams[team]);
}

static void
add_hours(void *sum, const struct history_total *total)
{
    *(double *) sum += total->hours;
}

static double
total_hours(struct sched *sched, usec_t from, usec_t to)
{
    double sum = 0;
    sched_history_totals(sched, from, to, add_hours, &sum);
    return sum;
}

/* Jobs of 100 cores and four hours.  A team that has work always has 100 of them waiting. */
static void
play_four_weeks(const char *path)
{
    struct harness *harness = set_up(path, 0);
    double fourth_week[N_TEAMS] = {0};
    for (usec_t time = 0; time < 4 * WEEK; time += 4 * USEC_HOUR) {
        run_until(harness, MONDAY + time);
        finish_running(harness);
        for (int team = 0; team < (time < WEEK ? 1 : N_TEAMS); team++) {
            submit(harness, team, 100 - count(harness, team, false), 100);
        }
        settle(harness);
        int busy = 0;
        for (int team = 0; team < N_TEAMS; team++) {
            int percent = count(harness, team, true);
            if (time == WEEK) {
                assert_in_range(percent, team ? 29 : 9, team ? 31 : 11);
            }
            fourth_week[team] += time >= 3 * WEEK ? percent / 42.0 : 0;
            busy += percent;
        }
        assert_int_equal(busy, 100);
    }
    for (int team = 0; team < N_TEAMS; team++) {
        assert_float_equal(fourth_week[team], 25, 2);
    }
    assert_int_equal(harness->n_evictions, 0);
    assert_int_equal(sched_recount(harness->sched), 0);
    harness_destroy(harness);
}

TEST(four_queues_get_10_30_30_30_and_return_to_their_weights)
{
    play_four_weeks(QUEUES);
}

TEST(four_namespaces_get_10_30_30_30_and_return_to_their_weights)
{
    play_four_weeks(NAMESPACES);
}

/* Team A has had everything for a week, in 100 jobs that still run, when the others come. */
static struct harness *
second_week(void)
{
    struct harness *harness = set_up(QUEUES, 0);
    submit(harness, 0, 100, 100);
    run_until(harness, MONDAY + WEEK);
    for (int team = 1; team < N_TEAMS; team++) {
        submit(harness, team, 40, 100);
    }
    settle(harness);
    return harness;
}

TEST(newcomers_preempt_by_the_effective_weights)
{
    struct harness *harness = second_week();
    assert_float_equal(team_standing(harness, 0).effective_weight, 1.0 / 3, 1e-4);
    assert_float_equal(team_standing(harness, 0).target, 0.25, 1e-6);
    for (int team = 0; team < N_TEAMS; team++) {
        assert_int_equal(count(harness, team, true), team ? 30 : 10);
    }
    harness_destroy(harness);
}

static void
save(struct sched *sched, text_vec *texts)
{
    for (enum history_track track = 0; track < HISTORY_N_TRACKS; track++) {
        struct history_span span = {0};
        struct buf text = {0};
        while (!span.open && sched_history_record(sched, track, span.end, &span, &text)) {
            VEC_PUSH(texts, (char *) sample_keep_text(buf_steal(&text)));
        }
    }
}

static enum history_verdict
load(struct sched *sched, const char *text)
{
    struct history_span span;
    const char *problem = NULL;
    enum history_verdict verdict = sched_history_load(sched, text, &span, &problem);
    assert_true((verdict == HISTORY_SOUND) == !problem);
    return verdict;
}

/* The records come in any order, and some of them twice. */
static void
restart_from(struct harness *harness, text_vec *texts)
{
    harness_restart(harness, 1);
    for (size_t left = texts->n; left; left--) {
        size_t i = sample_random(left);
        assert_int_equal(load(harness->sched, texts->items[i]), HISTORY_SOUND);
        assert_int_equal(load(harness->sched, texts->items[sample_random(left)]), HISTORY_SOUND);
        texts->items[i] = texts->items[left - 1];
    }
    VEC_DESTROY(texts);
}

static void
restart(struct harness *harness)
{
    text_vec texts = {0};
    save(harness->sched, &texts);
    restart_from(harness, &texts);
}

static double
greatest_excess(struct harness *harness)
{
    double total = 0, greatest = 0;
    for (int team = 0; team < N_TEAMS; team++) {
        total += team_standing(harness, team).effective_weight;
    }
    for (int team = 0; team < N_TEAMS; team++) {
        double share = 100 * team_standing(harness, team).effective_weight / total;
        greatest = fmax(greatest, count(harness, team, true) - share);
    }
    return greatest;
}

TEST(drift_evicts_only_at_five_percent_over_even_across_restarts)
{
    struct harness *harness = second_week();
    double excess = 0;
    int n_evictions = harness->n_evictions;
    for (int hour = 1; harness->n_evictions == n_evictions; hour++) {
        assert_true(excess < 5 && hour < 336);
        excess = greatest_excess(harness);
        if (hour % 10 == 0) {
            restart(harness);
        }
        run_until(harness, MONDAY + WEEK + hour * USEC_HOUR);
    }
    assert_true(excess > 4.8);
    assert_true(greatest_excess(harness) < 1);
    harness_destroy(harness);
}

TEST(idle_queues_change_nothing_and_weight_0_stays_0)
{
    struct harness *harness = set_up(QUEUES, 0);
    harness_patch(harness, "ClusterQueue", "team-b", sample("spec: {fairSharing: {weight: 0}}"));
    submit(harness, 0, 1, 5000);
    submit(harness, 1, 1, 5000);
    run_until(harness, MONDAY + WEEK);
    settle(harness);
    assert_float_equal(team_standing(harness, 0).effective_weight, 1 / (1 + 0.5 * 0.5), 1e-4);
    assert_true(team_standing(harness, 1).effective_weight == 0);
    assert_true(team_standing(harness, 2).effective_weight == 1);

    finish_running(harness);
    run_until(harness, MONDAY + 2 * WEEK + 4 * USEC_HOUR);
    assert_true(team_standing(harness, 0).effective_weight == 1);
    harness_destroy(harness);
}

static void
set_quota(struct harness *harness, const char *kind, const char *name, int cores)
{
    harness_patch(harness, kind, name,
                  sample("spec: {resourceGroups: [{coveredResources: [cpu], flavors: [{name: "
                         "standard, resources: [{name: cpu, nominalQuota: %d}]}]}]}",
                         cores));
}

TEST(nominal_quota_is_neither_counted_nor_taken_away)
{
    struct harness *harness = set_up(QUEUES, 0);
    set_quota(harness, "Cohort", "teams", 0);
    for (int team = 0; team < N_TEAMS; team++) {
        set_quota(harness, "ClusterQueue", teams[team], 2500);
    }
    submit(harness, 0, 20, 500);
    run_until(harness, MONDAY + WEEK);
    for (int team = 1; team < N_TEAMS; team++) {
        submit(harness, team, 10, 500);
    }
    settle(harness);
    assert_float_equal(team_standing(harness, 0).used, 0.75, 1e-4);
    assert_int_equal(count(harness, 0, true), 5);
    assert_string_equal(team_standing(harness, 0).root_without_quota, "teams");
    set_quota(harness, "Cohort", "teams", 1);
    assert_null(team_standing(harness, 0).root_without_quota);
    harness_destroy(harness);
}

/* Team B used nothing, but shares a cohort with A. */
TEST(a_cohort_answers_for_its_members)
{
    struct harness *harness = set_up(QUEUES, 0);
    harness_apply(harness,
                  sample("{kind: Cohort, metadata: {name: ab}, spec: {parentName: teams}}"));
    for (int team = 0; team < 2; team++) {
        harness_patch(harness, "ClusterQueue", teams[team], sample("spec: {cohortName: ab}"));
    }
    submit(harness, 0, 1, 10000);
    run_until(harness, MONDAY + WEEK);
    finish_running(harness);
    for (int team = 0; team < 3; team++) {
        submit(harness, team, 90, 111);
    }
    settle(harness);
    assert_float_equal(standing_of(harness->sched, HISTORY_COHORT, "ab").effective_weight, 0.5,
                       1e-4);
    assert_int_equal(count(harness, 0, true), 10);
    assert_int_equal(count(harness, 1, true), 20);
    assert_int_equal(count(harness, 2, true), 60);

    history_series series = {0};
    sched_history_series(harness->sched,
                         &(struct history_subject){HISTORY_COHORT, NULL, atom_find("ab")},
                         MONDAY + WEEK - 6 * USEC_HOUR, &series);
    assert_int_equal(series.n, 3);
    assert_float_equal(series.items[1].usage.items[0].used, 10000, 0.01);
    assert_float_equal(series.items[1].effective_weight, 1 / 1.495, 0.005);
    history_series_destroy(&series);
    harness_destroy(harness);
}

TEST(older_use_counts_less_with_a_half_life)
{
    struct harness *harness = set_up(QUEUES, WEEK / 2);
    submit(harness, 0, 1, 10000);
    run_until(harness, MONDAY + WEEK / 2);
    finish_running(harness);
    submit(harness, 1, 1, 10000);
    run_until(harness, MONDAY + WEEK);
    settle(harness);
    assert_float_equal(team_standing(harness, 0).used, 1.0 / 3, 1e-4);
    assert_float_equal(team_standing(harness, 1).used, 2.0 / 3, 1e-4);
    harness_destroy(harness);
}

TEST(the_smallest_use_counts_even_on_hold_and_outlives_its_queue)
{
    struct harness *harness = set_up(NAMESPACES, WEEK);
    submit(harness, 0, 1, 1);
    settle(harness);
    atom_set(&harness->namespace, teams[0]);
    harness_patch(harness, "LocalQueue", "main", sample("spec: {stopPolicy: Hold}"));
    run_until(harness, MONDAY + 10 * USEC_HOUR);
    assert_true(standing_of(harness->sched, HISTORY_LOCAL_QUEUE, teams[0]).effective_weight < 1);
    harness_delete(harness, "LocalQueue", "main");
    run_until(harness, MONDAY + 30 * USEC_HOUR);
    finish_running(harness);
    run_until(harness, MONDAY + 50 * USEC_HOUR);
    assert_float_equal(total_hours(harness->sched, MONDAY, MONDAY), 24, 1e-3);
    assert_float_equal(total_hours(harness->sched, MONDAY + USEC_DAY, USEC_NEVER), 6, 1e-3);
    harness_destroy(harness);
}

TEST(daily_totals_last_400_days)
{
    struct harness *harness = set_up(QUEUES, 0);
    submit(harness, 0, 1, 1);
    settle(harness);
    harness->now = MONDAY + 500 * USEC_DAY;
    settle(harness);
    assert_float_equal(total_hours(harness->sched, 0, USEC_NEVER), 400 * 24, 0.01);
    harness_destroy(harness);
}

/* A's two jobs start after the last record was saved, and one ends while nothing runs. */
TEST(the_time_after_the_last_record_is_charged_once)
{
    struct harness *harness = set_up(QUEUES, 0);
    set_quota(harness, "ClusterQueue", "team-a", 1000);
    submit(harness, 1, 1, 100);
    run_until(harness, MONDAY + 10 * USEC_HOUR);
    text_vec texts = {0};
    save(harness->sched, &texts);
    submit(harness, 0, 2, 1000);
    run_until(harness, MONDAY + 20 * USEC_HOUR);

    restart_from(harness, &texts);
    harness->now = MONDAY + 50 * USEC_HOUR;
    sched_history_add_end(harness->sched, harness->jobs.items[1]->entry, NULL,
                          MONDAY + 30 * USEC_HOUR);
    struct sched_workload finished = harness->jobs.items[0]->workload;
    finished.reserved_at = MONDAY + 5 * USEC_HOUR;
    sched_history_add_end(harness->sched, NULL, &finished, MONDAY + 12 * USEC_HOUR);
    settle(harness);

    double b_hours = 100 * (50 + 2 + 5.0 / 60);
    assert_float_equal(total_hours(harness->sched, 0, USEC_NEVER), 1000 * (20 + 40) + b_hours, 0.1);
    assert_float_equal(team_standing(harness, 0).used, 1000.0 * 20 / 168 / 11000, 1e-6);
    assert_int_equal(sched_recount(harness->sched), 0);
    harness_destroy(harness);
}

TEST(records_and_copies_give_the_same_figures)
{
    struct harness *harness = second_week();
    run_until(harness, MONDAY + WEEK + 31 * USEC_HOUR);
    settle(harness);
    double weight = team_standing(harness, 0).effective_weight;
    double hours = total_hours(harness->sched, 0, USEC_NEVER);

    struct sched *copy =
        sched_copy_without_workloads(harness->sched, &(struct sched_listener){0}, NULL);
    sched_pass(copy, harness->now + 5 * USEC_MINUTE, 1);
    assert_float_equal(standing_of(copy, HISTORY_CLUSTER_QUEUE, "team-a").effective_weight, weight,
                       1e-3);
    sched_destroy(copy);

    /* Before any pass, as on a standby. */
    restart(harness);
    assert_float_equal(team_standing(harness, 0).effective_weight, weight, 1e-6);
    assert_float_equal(total_hours(harness->sched, 0, USEC_NEVER) / hours, 1, 1e-6);
    harness_destroy(harness);
}

static const char *
read_sample(const char *path)
{
    struct buf text = {0};
    char *error = NULL;
    assert_true(buf_add_file(&text, path, 1, &error));
    return sample_keep_text(buf_steal(&text));
}

/* These files stand for what clusters have stored.  They must never be edited. */
TEST(version_1_loads_and_is_written_back_alike)
{
    struct harness *harness = set_up(QUEUES, 0);
    const char *period = read_sample("tests/samples/usage-v1-period.txt");
    const char *day = read_sample("tests/samples/usage-v1-day.txt");
    assert_int_equal(load(harness->sched, period), HISTORY_SOUND);
    assert_int_equal(load(harness->sched, day), HISTORY_SOUND);
    text_vec texts = {0};
    save(harness->sched, &texts);
    assert_int_equal(texts.n, 2);
    assert_true(texts.n == 2 && str_equal(texts.items[0], period));
    assert_true(texts.n == 2 && str_equal(texts.items[1], day));
    assert_float_equal(team_standing(harness, 0).used, 3.0 / 168, 1e-6);
    assert_float_equal(total_hours(harness->sched, MONDAY, MONDAY), 2500 * 12, 1e-3);
    VEC_DESTROY(&texts);
    harness_destroy(harness);
}

/* Gives a text the checksum that it should have. */
static void
reseal(char *text)
{
    char *trailer = text + strlen(text) - strlen("sum 0123456789abcdef\n");
    uint64_t sum = 0xcbf29ce484222325;
    for (const char *c = text; c < trailer; c++) {
        sum = (sum ^ (unsigned char) *c) * 0x100000001b3;
    }
    sprintf(trailer, "sum %016lx\n", (unsigned long) sum);
}

TEST(any_damage_is_found_and_none_of_the_record_counts)
{
    struct harness *harness = set_up(QUEUES, 0);
    const char *sound = read_sample("tests/samples/usage-v1-period.txt");
    for (size_t i = 0; sound[i]; i++) {
        char *text = xstrdup(sound);
        text[i] ^= 1;
        assert_int_equal(load(harness->sched, text), HISTORY_DAMAGED);
        text[i] = '\0';
        assert_int_equal(load(harness->sched, text), HISTORY_DAMAGED);
        free(text);
    }
    char *text = xstrdup(sound);
    strstr(text, "h1=0.5")[1] = '7';
    reseal(text);
    assert_int_equal(load(harness->sched, text), HISTORY_DAMAGED);
    assert_int_equal(load(harness->sched, "usher-usage 2\nanything"), HISTORY_NEWER);
    assert_true(team_standing(harness, 0).used == 0);

    /* Nonsense under a right checksum may be taken or refused, but does no harm. */
    for (int i = 0; i < 3000; i++) {
        memcpy(text, sound, strlen(sound) + 1);
        for (int j = 0; j < 3; j++) {
            text[sample_random(strlen(sound))] = " \n%=09-ehLP"[sample_random(11)];
        }
        reseal(text);
        load(harness->sched, text);
    }
    settle(harness);
    assert_true(team_standing(harness, 0).effective_weight <= 1);
    free(text);
    harness_destroy(harness);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(four_queues_get_10_30_30_30_and_return_to_their_weights),
        SAMPLE_TEST(four_namespaces_get_10_30_30_30_and_return_to_their_weights),
        SAMPLE_TEST(newcomers_preempt_by_the_effective_weights),
        SAMPLE_TEST(drift_evicts_only_at_five_percent_over_even_across_restarts),
        SAMPLE_TEST(idle_queues_change_nothing_and_weight_0_stays_0),
        SAMPLE_TEST(nominal_quota_is_neither_counted_nor_taken_away),
        SAMPLE_TEST(a_cohort_answers_for_its_members),
        SAMPLE_TEST(older_use_counts_less_with_a_half_life),
        SAMPLE_TEST(the_smallest_use_counts_even_on_hold_and_outlives_its_queue),
        SAMPLE_TEST(daily_totals_last_400_days),
        SAMPLE_TEST(the_time_after_the_last_record_is_charged_once),
        SAMPLE_TEST(records_and_copies_give_the_same_figures),
        SAMPLE_TEST(version_1_loads_and_is_written_back_alike),
        SAMPLE_TEST(any_damage_is_found_and_none_of_the_record_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
