/* Plays scenario files against the scheduler alone, with victims stopping in several orders.
 *
 *   test_scenarios                       plays tests/scenarios/
 *   test_scenarios [-s SKIPS] FILE...    plays those, but for the scenarios named in SKIPS
 *   test_scenarios -r NAME FILE          prints one scenario with the outcomes that it gets
 *
 * With -t TIMED, each scenario is also played with victims that take seconds to stop, as they can
 * on a cluster.  That must change the outcome of the scenarios named in TIMED, and of no other.
 *
 * A file whose name starts with "fair" is played with fair sharing on. */
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "harness.h"
#include "unit/test.h"

#define MAX_FILE_MIB 64
#define N_SLOW_SEEDS 20
#define MAX_SLOW_STOPS 1000

/* Longer than the scheduler waits for the victims of one preemption to stop together. */
#define SLOW_STOP (3 * USEC_SECOND)

static const char *const order_names[] = {"together", "oldest first", "newest first",
                                          "with restarts"};

struct options {
    struct buf skips, timed; /* Each line starts with a scenario's name. */
    const char *record;
};

static void
describe_domains(const struct placement *placement, cJSON *domains)
{
    for (size_t i = 0; i < placement->n_domains; i++) {
        struct buf path = {0};
        for (size_t level = 0; level < placement->levels.n; level++) {
            buf_separate(&path, "/");
            buf_add_string(&path, placement->values[i * placement->levels.n + level]);
        }
        json_add_int(domains, buf_string(&path), placement->counts[i]);
        buf_destroy(&path);
    }
}

static cJSON *
describe_running(const struct harness *harness)
{
    cJSON *running = json_new_object();
    VEC_FOR_EACH (job, &harness->jobs) {
        const struct admission *admission = (*job)->workload.admission;
        if (!admission) {
            continue;
        }
        const struct assignment *assignment = &admission->assignments.items[0];
        cJSON *json = json_add_object(running, (*job)->workload.name);
        json_add_int(json, "pods", assignment->count);
        cJSON *flavors = json_add_object(json, "flavors");
        VEC_FOR_EACH (grant, &assignment->grants) {
            json_add_string(flavors, grant->resource, grant->flavor);
        }
        if (assignment->placement) {
            describe_domains(assignment->placement, json_add_object(json, "domains"));
        }
    }
    return running;
}

/* 'expected' is an object like 'running', a list of names, or NULL for anything. */
static bool
is_expected(const cJSON *running, const cJSON *expected)
{
    if (!json_is_array(expected)) {
        return !expected || json_equal(running, expected);
    }
    JSON_FOR_EACH (name, expected) {
        if (!json_member(running, json_string(name, ""))) {
            return false;
        }
    }
    return json_count(running) == json_count(expected);
}

/* Prints the jobs of 'a' that 'b' lacks or has otherwise. */
static void
print_difference(const char *label, const cJSON *a, const cJSON *b)
{
    JSON_FOR_EACH (job, a) {
        if (!job->string || !json_equal(job, json_member(b, job->string))) {
            char *text = json_to_string(job);
            printf("    %s %s %s\n", label, str_or(job->string, ""), text);
            free(text);
        }
    }
}

static void
take_step(struct harness *harness, const cJSON *step)
{
    const char *patched = json_string(step, "patch");
    harness->now += 3 * USEC_SECOND;
    if (json_get(step, "submit")) {
        harness_submit(harness, json_get(step, "submit"));
    } else if (patched) {
        const char *kind = str_has_prefix(patched, "cohorts/") ? "Cohort" : "ClusterQueue";
        harness_patch(harness, kind, strchr(patched, '/') + 1, json_get(step, "with"));
    } else {
        struct test_job *job = harness_job(harness, json_string(step, "finish"));
        if (job && job->workload.admission) {
            harness_finish(harness, job);
        }
    }
}

static struct harness *
set_up(const cJSON *scenario, bool fair_sharing)
{
    struct harness *harness = harness_create(fair_sharing);
    atom_set(&harness->namespace, json_string(scenario, "name"));
    JSON_FOR_EACH (object, json_get(scenario, "objects")) {
        harness_apply(harness, object);
    }
    return harness;
}

/* With 'record', stores each outcome in its step instead of comparing them. */
static bool
play(cJSON *scenario, bool fair_sharing, enum stop_order order, bool record)
{
    struct harness *harness = set_up(scenario, fair_sharing);
    bool passed = true;
    int n = 0;
    for (const cJSON *step = json_first(json_get(scenario, "steps")); step && passed;
         step = step->next, n++) {
        take_step(harness, step);
        bool settled = harness_settle(harness, order);
        cJSON *running = describe_running(harness);
        const cJSON *expected = json_get(step, "running");
        passed =
            settled && !sched_recount(harness->sched) && (record || is_expected(running, expected));
        if (!passed) {
            printf("%s step %d, victims stopping %s%s\n", harness->namespace, n, order_names[order],
                   settled ? "" : ": never settled");
            print_difference("expected", expected, running);
            print_difference("got", running, expected);
        }
        if (record) {
            json_set((cJSON *) step, "running", json_copy(running));
        }
        json_free(running);
    }
    harness_destroy(harness);
    return passed;
}

static struct test_job *
pick_victim(const struct harness *harness, unsigned *seed)
{
    struct test_job *victim = NULL;
    int n = 0;
    VEC_FOR_EACH (job, &harness->jobs) {
        if ((*job)->workload.evicted && rand_r(seed) % ++n == 0) {
            victim = *job;
        }
    }
    return victim;
}

/* As harness_settle(), but victims stop in a random order, and half of them after SLOW_STOP. */
static bool
settle_slowly(struct harness *harness, unsigned *seed)
{
    for (int i = 0; i < MAX_SLOW_STOPS && harness_pass(harness); i++) {
        if (rand_r(seed) % 2) {
            harness->now += SLOW_STOP;
            if (!harness_pass(harness)) {
                return false;
            }
        }
        struct test_job *victim = pick_victim(harness, seed);
        if (!victim) {
            return true;
        }
        harness_stop(harness, victim);
    }
    return false;
}

/* Returns the first step whose outcome differs if victims stop slowly, or -1 if there is none. */
static int
find_timed_step(const cJSON *scenario, bool fair_sharing, unsigned seed)
{
    struct harness *harness = set_up(scenario, fair_sharing);
    int n = 0;
    const cJSON *step = json_first(json_get(scenario, "steps"));
    for (; step; step = step->next, n++) {
        take_step(harness, step);
        bool settled = settle_slowly(harness, &seed);
        cJSON *running = describe_running(harness);
        bool differs = !settled || !is_expected(running, json_get(step, "running"));
        json_free(running);
        if (differs) {
            break;
        }
    }
    harness_destroy(harness);
    return step ? n : -1;
}

static bool
is_listed(const struct buf *list, const char *name)
{
    char *line = xasprintf("\n%s ", name);
    bool listed = strstr(buf_string(list), line);
    free(line);
    return listed;
}

/* Whether the scenario is in the list 'timed' exactly if slow victims can change its outcome. */
static bool
check_timing(const cJSON *scenario, bool fair_sharing, const struct buf *timed)
{
    const char *name = json_string(scenario, "name");
    int step = -1;
    for (unsigned seed = 1; seed <= N_SLOW_SEEDS && step < 0; seed++) {
        step = find_timed_step(scenario, fair_sharing, seed);
    }
    if ((step >= 0) == is_listed(timed, name)) {
        return true;
    }
    if (step >= 0) {
        printf("%s step %d differs if victims stop slowly\n", name, step);
    } else {
        printf("%s is listed, but does not depend on how soon victims stop\n", name);
    }
    return false;
}

static bool
play_every_way(cJSON *scenario, bool fair_sharing, const struct options *options)
{
    const char *name = json_string(scenario, "name");
    if (options->record) {
        if (str_equal(name, options->record) && play(scenario, fair_sharing, STOP_TOGETHER, true)) {
            char *text = json_to_string(scenario);
            puts(text);
            free(text);
        }
        return true;
    }
    if (is_listed(&options->skips, name)) {
        return true;
    }
    for (enum stop_order order = 0; order < N_STOP_ORDERS; order++) {
        if (!play(scenario, fair_sharing, order, false)) {
            return false;
        }
    }
    return !options->timed.length || check_timing(scenario, fair_sharing, &options->timed);
}

static void
read_or_exit(struct buf *text, const char *path)
{
    char *error = NULL;
    if (!buf_add_file(text, path, MAX_FILE_MIB, &error)) {
        fprintf(stderr, "%s\n", error);
        exit(2);
    }
}

/* Returns how many scenarios failed. */
static int
play_file(const char *path, const struct options *options)
{
    struct buf text = {0};
    read_or_exit(&text, path);
    bool fair_sharing = str_has_prefix(basename(path), "fair");
    int n = 0, n_failed = 0;
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n")) && *line; n++) {
        cJSON *scenario = json_parse_string(line);
        n_failed += !scenario || !play_every_way(scenario, fair_sharing, options);
        json_free(scenario);
    }
    if (!options->record) {
        printf("%s: %d of %d failed\n", path, n_failed, n);
    }
    buf_destroy(&text);
    return n_failed;
}

TEST(each_scenario_has_its_outcome_however_victims_stop)
{
    glob_t files;
    assert_int_equal(glob("tests/scenarios/*.jsonl", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        assert_int_equal(play_file(files.gl_pathv[i], &(struct options){0}), 0);
    }
    globfree(&files);
}

int
main(int argc, char **argv)
{
    if (argc == 1) {
        const struct CMUnitTest tests[] = {
            cmocka_unit_test(each_scenario_has_its_outcome_however_victims_stop),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
    }

    struct options options = {0};
    setlinebuf(stdout);
    for (int option; (option = getopt(argc, argv, "s:t:r:")) != -1;) {
        if (option == 's' || option == 't') {
            struct buf *list = option == 's' ? &options.skips : &options.timed;
            buf_add_char(list, '\n');
            read_or_exit(list, optarg);
        } else if (option == 'r') {
            options.record = optarg;
        } else {
            return 2;
        }
    }
    int n_failed = 0;
    for (int i = optind; i < argc; i++) {
        n_failed += play_file(argv[i], &options);
    }
    buf_destroy(&options.skips);
    buf_destroy(&options.timed);
    return n_failed != 0;
}
