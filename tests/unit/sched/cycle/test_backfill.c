/* Backfill: who may pass a blocked head, and that none of them delays it. */
#include <stdlib.h>

#include "sched/state/state.h"
#include "unit/model/sample.h"
#include "unit/sched/script.h"
#include "usher/model/names.h"

#define REQUIRE_RACK "annotations: {" ANNOTATION_REQUIRED_TOPOLOGY ": rack}"

static void
backfill_queue(const char *quotas, const char *spec)
{
    script_queue("q", quotas, spec);
    script_annotate("ClusterQueue", "q", ANNOTATION_BACKFILL, "true");
}

static struct test_job *
submit(const char *name, const char *requests, const char *more, int minutes)
{
    struct test_job *job = script_submit(name, "q", 0, requests, more);
    job->workload.time_limit = minutes * USEC_MINUTE;
    harness_update(the_harness, job);
    return job;
}

static void
run(const char *name, const char *requests, int minutes)
{
    submit(name, requests, "", minutes);
    script_settle();
}

static void
add_nodes(int n_racks, int nodes_per_rack, int gpus)
{
    script_apply("{kind: Topology, metadata: {name: net}, spec: {levels: "
                 "[{nodeLabel: rack}, {nodeLabel: " LABEL_HOSTNAME "}]}}");
    script_apply("{kind: ResourceFlavor, metadata: {name: f},"
                 " spec: {nodeLabels: {site: here}, topologyName: net}}");
    for (int i = 0; i < n_racks * nodes_per_rack; i++) {
        script_apply("{kind: Node, metadata: {name: n%d, labels:"
                     "  {site: here, rack: r%d, " LABEL_HOSTNAME ": n%d}},"
                     " status: {allocatable: {gpu: %d, pods: 110},"
                     "  conditions: [{type: Ready, status: 'True'}]}}",
                     i, i / nodes_per_rack, i, gpus);
    }
}

TEST(a_job_that_ends_in_time_passes_and_a_longer_one_does_not)
{
    backfill_queue("f cpu=10", "");
    run("first", "cpu: 6", 60);
    run("large", "cpu: 10", 60);
    run("long", "cpu: 2", 90);
    run("unlimited", "cpu: 2", 0);
    run("short", "cpu: 2", 30);
    EXPECT_RUNNING("first short");
    EXPECT_WHY("large", "It holds the backfill reservation, for 20");
    EXPECT_WHY("long", "large, which holds the backfill reservation of ClusterQueue q, for 20");
    script_finish("short");
    script_finish("first");
    EXPECT_RUNNING("large");
}

TEST(long_jobs_share_only_what_the_reservation_leaves_over)
{
    backfill_queue("f cpu=10", "queueingStrategy: StrictFIFO");
    run("first", "cpu: 6", 60);
    run("large", "cpu: 7", 60);
    run("a", "cpu: 2", 0);
    run("b", "cpu: 2", 0);
    run("c", "cpu: 1", 0);
    EXPECT_RUNNING("first a c");
}

TEST(the_shortest_job_passes_first)
{
    backfill_queue("f cpu=10", "");
    run("first", "cpu: 6", 60);
    submit("large", "cpu: 10", "", 60);
    submit("longer", "cpu: 4", "", 40);
    submit("shorter", "cpu: 4", "", 20);
    script_settle();
    EXPECT_RUNNING("first shorter");
}

TEST(without_limits_nothing_takes_what_the_head_needs)
{
    backfill_queue("f cpu=10; g gpu=4", "");
    run("first", "gpu: 3", 0);
    run("large", "cpu: 4, gpu: 4", 0);
    run("brief", "gpu: 1", 1);
    run("spare", "cpu: 6", 0);
    run("greedy", "cpu: 1", 0);
    EXPECT_RUNNING("first spare");
    EXPECT_WHY("large", "with no date");
}

TEST(a_long_job_is_steered_to_a_flavor_that_the_head_does_not_need)
{
    backfill_queue("f cpu=10, small cpu=2", "");
    run("first", "cpu: 6", 60);
    run("large", "cpu: 10", 60);
    run("long", "cpu: 2", 0);
    EXPECT_RUNNING("first long");
    assert_true(admission_has_flavor(harness_job(the_harness, "long")->workload.admission,
                                     atom_find("small")));
}

TEST(a_job_that_can_never_fit_holds_no_reservation)
{
    backfill_queue("f cpu=10", "queueingStrategy: StrictFIFO");
    run("first", "cpu: 6", 0);
    run("absurd", "cpu: 11", 0);
    run("next", "cpu: 4", 0);
    EXPECT_RUNNING("first next");
    EXPECT_WHY("absurd", "maximum capacity (10)");
}

TEST(the_queues_default_runtime_stands_in_for_a_missing_limit)
{
    backfill_queue("f cpu=10", "");
    run("first", "cpu: 6", 60);
    run("large", "cpu: 10", 60);
    run("silent", "cpu: 2", 0);
    EXPECT_RUNNING("first");
    script_annotate("ClusterQueue", "q", ANNOTATION_DEFAULT_RUNTIME, "10m");
    script_settle();
    EXPECT_RUNNING("first silent");
}

TEST(a_long_job_keeps_off_the_rack_that_is_reserved)
{
    add_nodes(2, 1, 8);
    backfill_queue("f gpu=100", "");
    run("soon", "gpu: 6", 60);
    run("late", "gpu: 5", 600);
    submit("large", "gpu: 4", "pods: 2, " REQUIRE_RACK, 60);
    run("beside", "gpu: 2", 300);
    run("excess", "gpu: 2", 300);
    EXPECT_RUNNING("soon late beside");
    run("short", "gpu: 2", 30);
    EXPECT_RUNNING("soon late beside short");
    script_finish("short");
    script_finish("soon");
    EXPECT_RUNNING("late large beside");
}

/* A random stream of jobs, which end at or before their limits. */
struct stream {
    unsigned seed;
    bool has_topology;
    int n_jobs, n_passed, n_promises;
    usec_t ends[200]; /* By the number in a job's name.  0 until it starts. */
    int head;         /* The job with the reservation, or -1. */
    usec_t promised;
    usec_t tick; /* Whole minutes.  The harness's own clock creeps on within one. */
};

static int
draw(struct stream *stream, int low, int high)
{
    return low + rand_r(&stream->seed) % (high - low + 1);
}

static int
number_of(const struct test_job *job)
{
    return (int) strtol(job->workload.name + 1, NULL, 10);
}

static void
arrive(struct stream *stream)
{
    const char *name = sample_keep_text(xasprintf("j%d", stream->n_jobs++));
    char *requests = xasprintf("gpu: %d", draw(stream, 1, 4));
    char *more = xasprintf("pods: %d%s", draw(stream, 0, 3) ? 1 : draw(stream, 2, 3),
                           stream->has_topology ? ", " REQUIRE_RACK : "");
    submit(name, requests, more, draw(stream, 0, 19) ? draw(stream, 2, 60) : 0);
    free(requests);
    free(more);
}

/* The oldest waiting job must have the reservation, which may only move earlier and is kept. */
static void
observe(struct stream *stream)
{
    int head = -1;
    VEC_FOR_EACH (item, &the_harness->jobs) {
        const struct test_job *job = *item;
        usec_t *end = &stream->ends[number_of(job)];
        if (!job->workload.admission) {
            head = head < 0 ? number_of(job) : head;
        } else if (!*end) {
            int limit =
                job->workload.time_limit ? (int) (job->workload.time_limit / USEC_MINUTE) : 90;
            int minutes = draw(stream, 0, 1) ? limit : draw(stream, 1, limit);
            *end = stream->tick + minutes * USEC_MINUTE;
            stream->n_passed += head >= 0;
        }
    }
    const struct queue *queue = table_find(&the_harness->sched->queues, NULL, atom_find("q"));
    if (head >= 0 && head == stream->head) {
        assert_true(the_harness->now < stream->promised);
        assert_true(queue->cycle.reserved_until <= stream->promised);
    }
    stream->n_promises +=
        head >= 0 && head != stream->head && queue->cycle.reserved_until != USEC_NEVER;
    stream->head = head;
    stream->promised = queue->cycle.reserved_until;
}

static void
end_due_jobs(const struct stream *stream)
{
    for (size_t i = the_harness->jobs.n; i--;) {
        struct test_job *job = the_harness->jobs.items[i];
        usec_t end = stream->ends[number_of(job)];
        if (end && end <= the_harness->now) {
            harness_finish(the_harness, job);
        }
    }
}

static void
play(struct stream *stream)
{
    if (stream->has_topology) {
        add_nodes(2, 3, 4);
    }
    backfill_queue(stream->has_topology ? "f gpu=22" : "f gpu=16", "");
    for (stream->tick = the_harness->now; stream->n_jobs < 200 || the_harness->jobs.n;) {
        the_harness->now = stream->tick += USEC_MINUTE;
        end_due_jobs(stream);
        if (stream->n_jobs < 200 && !draw(stream, 0, 3)) {
            arrive(stream);
        }
        assert_true(harness_pass(the_harness));
        observe(stream);
    }
}

TEST(no_backfilled_job_delays_a_reservation)
{
    for (unsigned seed = 1; seed <= 16; seed++) {
        struct stream stream = {.seed = seed, .has_topology = seed % 2, .head = -1};
        script_setup(NULL);
        play(&stream);
        assert_int_equal(script_teardown(NULL), 0);
        assert_true(stream.n_passed > 20 && stream.n_promises > 10);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        HARNESS_TEST(a_job_that_ends_in_time_passes_and_a_longer_one_does_not),
        HARNESS_TEST(long_jobs_share_only_what_the_reservation_leaves_over),
        HARNESS_TEST(the_shortest_job_passes_first),
        HARNESS_TEST(without_limits_nothing_takes_what_the_head_needs),
        HARNESS_TEST(a_long_job_is_steered_to_a_flavor_that_the_head_does_not_need),
        HARNESS_TEST(a_job_that_can_never_fit_holds_no_reservation),
        HARNESS_TEST(the_queues_default_runtime_stands_in_for_a_missing_limit),
        HARNESS_TEST(a_long_job_keeps_off_the_rack_that_is_reserved),
        cmocka_unit_test(no_backfilled_job_delays_a_reservation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
