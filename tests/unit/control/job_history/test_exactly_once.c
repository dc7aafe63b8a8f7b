/* With crashes, lost replies and lagging watches at random, each Workload that ends has one record,
 * and each hour is in the sums once.  The judge is the API server's journal. */
#include "control/job_history/segment.h"
#include "unit/control/simulated_cluster.h"
#include "usher/base/log.h"
#include "usher/query/views.h"

#define N_ROUNDS 20
#define N_STEPS 6000

static void
launch(size_t serial)
{
    cJSON *pod = sample("{apiVersion: v1, kind: Pod, status: {phase: Pending}, metadata:"
                        " {namespace: ns, name: p%zu, labels: {" LABEL_QUEUE_NAME ": q}},"
                        " spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}",
                        serial);
    set_text(pod, "metadata.labels", LABEL_PRIORITY_CLASS, xstrdup(serial % 3 ? "low" : "high"));
    pod_make_managed(pod, true);
    create("pods", pod);
}

static struct change *
pick(const char *plural)
{
    size_t skip = sample_random(count(plural) + 1);
    FOR_EACH (entry, plural) {
        if (!skip--) {
            return entry;
        }
    }
    return NULL;
}

static void
act_as_user(size_t serial)
{
    uint64_t choice = sample_random(10);
    struct change *pod = pick("pods"), *workload = pick("workloads");
    if (choice < 3 && count("pods") < 12) {
        launch(serial);
    } else if (choice < 5 && pod && can_run(pod->object)) {
        set_phase(pod, "Succeeded");
    } else if (choice < 7 && pod) {
        delete_object(pod);
    } else if (choice < 9 && workload) {
        bool active = json_bool(workload->object, "spec.active", true);
        patch_object(workload, KUBE_MERGE_PATCH,
                     sample("{spec: {active: %s}}", active ? "false" : "true"));
    } else if (workload) {
        delete_object(workload);
    }
}

/* What the journal says of one Workload. */
struct tally {
    bool holds_quota;
    size_t n_admissions;

    /* Of its latest record. */
    uint32_t revision;
    uint64_t segment;
    size_t n_runs;
    double cpu_seconds;
};

struct judge {
    struct table tallies; /* By (NULL, UID). */
    struct table n_read;  /* By (NULL, segment number): how many of its records, plus 1. */
    void *owner;
    size_t n_replaced;
};

static struct tally *
tally_of(struct judge *judge, const char *uid)
{
    atom_t key = rc_atom(judge->owner, uid);
    if (!table_find(&judge->tallies, NULL, key)) {
        table_put(&judge->tallies, NULL, key, rc_array(judge->owner, 1, sizeof(struct tally)));
    }
    return table_find(&judge->tallies, NULL, key);
}

static void
judge_record(void *judge_, const struct past_job *job)
{
    struct judge *judge = judge_;
    struct tally *tally = tally_of(judge, job->workload_uid);
    assert_int_equal(tally->revision % 2, tally->revision != 0); /* Nothing follows a final one. */
    assert_true(past_job_revision(job) > tally->revision);
    judge->n_replaced += tally->revision != 0;
    tally->revision = past_job_revision(job);
    tally->n_runs = job->runs.n;
    tally->cpu_seconds = 0;
    VEC_FOR_EACH (run, &job->runs) {
        tally->cpu_seconds += run->held.items[0].amount * (double) (run->end - run->start) / 1e6;
    }
}

static void
judge_config_map(struct judge *judge, const cJSON *object)
{
    struct segment segment = {0};
    assert_true(log_map_parse_name(json_string(object, "metadata.name"), &segment.map.kind,
                                   &segment.map.number));
    if (segment.map.kind == LOG_SEGMENT) {
        const void *key = table_number(segment.map.number);
        size_t n_read = MAX((uintptr_t) table_find(&judge->n_read, NULL, key), 1) - 1;
        struct buf text = {0};
        assert_null(
            log_map_decode(&segment.map, sample_keep(rc_new(sizeof(struct meta))), object, &text));
        assert_null(segment_decode(&segment, text.data, n_read, judge_record, judge));
        table_put(&judge->n_read, NULL, key, table_number(segment.n_jobs + 1));
        buf_destroy(&text);
        segment_destroy(&segment);
    }
}

static double
used_cpu_seconds(void)
{
    struct buf text = {0};
    assert_int_equal(views_render(control, views_find("usage"), NULL, NULL, &text), 200);
    const cJSON *view = sample_keep_json(json_parse_string(text.data));
    buf_destroy(&text);
    return json_double(json_first(json_get(view, "items")), "hours", 0) * 3600;
}

/* Returns how many records replaced an earlier one. */
static size_t
judge_journal(void)
{
    struct judge judge = {.owner = rc_new(0)};
    VEC_FOR_EACH (change, &journal) {
        const cJSON *object = change->object;
        if (str_equal(change->plural, "configmaps")) {
            judge_config_map(&judge, object);
        } else if (str_equal(change->plural, "workloads") &&
                   json_get(object, "metadata.finalizers")) {
            struct tally *tally = tally_of(&judge, json_string(object, "metadata.uid"));
            bool holds_quota = json_get(object, "status.admission");
            tally->n_admissions += holds_quota && !tally->holds_quota;
            tally->holds_quota = holds_quota;
        }
    }
    double cpu_seconds = 0;
    TABLE_FOR_EACH (const struct tally, tally, &judge.tallies) {
        assert_int_not_equal(tally->revision, 0);
        assert_int_equal(tally->n_runs, tally->n_admissions);
        cpu_seconds += tally->cpu_seconds;
    }
    assert_true(cpu_seconds > 0);
    assert_float_equal(used_cpu_seconds(), cpu_seconds, 0.01);
    table_destroy(&judge.tallies);
    table_destroy(&judge.n_read);
    rc_unref(judge.owner);
    return judge.n_replaced;
}

TEST(whatever_happens_each_workload_is_recorded_once)
{
    size_t n_replaced = 0, n_receipts = 0;
    const char *rounds = getenv("USHER_ROUNDS");
    for (int round = 0; round < (rounds ? atoi(rounds) : N_ROUNDS); round++) {
        open_cluster(QUOTA);
        config.job_history.max_records = round % 2 ? 4 : 1000;
        create("namespaces", sample("{metadata: {name: kueue-system}}"));
        for (size_t step = 0; step < N_STEPS; step++) {
            act_at_random(act_as_user, step);
        }
        settle();
        delete_all("pods");
        settle();
        now += 5 * USEC_MINUTE;
        settle();
        assert_int_equal(count("workloads"), 0);
        assert_in_range(count("configmaps"), 2, round % 2 ? 3 : 2);
        n_replaced += judge_journal();
        VEC_FOR_EACH (change, &journal) {
            n_receipts += meta_annotation(change->object, ANNOTATION_RECORDED) != NULL;
        }
        close_cluster();
    }
    assert_true(n_replaced > 0 && n_receipts > 0);
}

int
main(void)
{
    if (!log_set_level("error")) {
        return EXIT_FAILURE;
    }
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(whatever_happens_each_workload_is_recorded_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
