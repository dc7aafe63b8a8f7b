#include "sample_jobs.h"
#include "usher/jobs/job_patch.h"
#include "usher/model/queues.h"

#define PARTIAL "annotations: {" ANNOTATION_MIN_PARALLELISM ": '2'}"
#define PLACED "topologyAssignment: {levels: [rack], slices: []}"
#define TEMPLATE "spec.template"

/* Admits the pod sets to the flavor "spot".  'extra' is more members of each assignment. */
static cJSON *
admit(const cJSON *job, const char *extra)
{
    cJSON *workload = sample_compose(job);
    sample_set(workload, "status", "admission", "{clusterQueue: cq, podSetAssignments: []}");
    JSON_FOR_EACH (set, json_get(workload, "spec.podSets")) {
        json_add(json_edit(workload, "status.admission.podSetAssignments"), NULL,
                 json_copy(sample("{name: %s, flavors: {cpu: spot, memory: spot}, %s}",
                                  json_string(set, "name"), extra)));
    }
    return workload;
}

static const struct workload *
stored(const cJSON *workload)
{
    return sample_keep(workload_decode(workload));
}

/* Applies a patch under the API server's rules for a batch Job's template and for generations. */
static void
send_patch(cJSON *job, struct job_patch patch)
{
    const cJSON *before = sample_keep_json(json_copy(job));
    assert_true(sample_apply(job, sample_keep_json(patch.body)));
    const char *other = patch.subresource ? "spec" : "status";
    sample_expect_json(json_get(job, other), json_get(before, other));
    if (!json_equal(json_get(job, TEMPLATE), json_get(before, TEMPLATE))) {
        assert_true(json_bool(before, "spec.suspend", false));
        assert_null(json_get(before, "status.startTime"));
    }
    if (!json_equal(json_get(job, "spec"), json_get(before, "spec"))) {
        json_set(json_edit(job, "metadata"), "generation",
                 json_add_int(NULL, NULL, json_int(job, "metadata.generation", 0) + 1));
    }
}

static const char *
compose_start(const cJSON *job, const cJSON *workload, struct job_patch *patch)
{
    const struct flavor *flavor = sample_keep(flavor_decode(
        sample("{metadata: {name: spot}, spec: {nodeLabels: {example.com/pool: spot, zone: a},"
               " tolerations: [{key: spot, operator: Exists}, {key: gpu, value: big}]}}")));
    struct table flavors = {0};
    table_put(&flavors, NULL, flavor->meta.name, flavor);
    char *conflict = job_start_patch(sample_decode(job), stored(workload), &flavors, patch);
    table_destroy(&flavors);
    return sample_keep_text(conflict);
}

static void
set_start_time(cJSON *job)
{
    if (sample_decode(job)->kind->frozen_by_start_time) {
        sample_set(job, "status", "startTime", "'2030-01-01T00:00:00Z'");
    }
}

/* These two return how many writes it took.  Each write is worked out afresh from what is stored,
 * as after a crash. */
static int
start(cJSON *job, const cJSON *workload)
{
    int n_writes = 0;
    while (sample_decode(job)->suspended) {
        struct job_patch patch;
        assert_null(compose_start(job, workload, &patch));
        send_patch(job, patch);
        assert_in_range(++n_writes, 1, 2);
    }
    assert_true(job_matches(sample_decode(job), stored(workload)));
    set_start_time(job);
    return n_writes;
}

static void
stop_step(cJSON *job, const cJSON *workload)
{
    struct job_patch patch;
    job_stop_patch(sample_decode(job), workload ? stored(workload)->pod_sets : NULL, &patch);
    send_patch(job, patch);
}

static int
stop(cJSON *job, const cJSON *workload)
{
    int n_writes = 0;
    while (!job_is_stopped(sample_decode(job))) {
        stop_step(job, workload);
        assert_in_range(++n_writes, 1, 3);
    }
    return n_writes;
}

static cJSON *
copy_of(const cJSON *json, const char *path)
{
    return sample_keep_json(json_copy(json_get(json, path)));
}

TEST(a_start_adds_what_the_admission_calls_for_in_one_write)
{
    cJSON *job = sample_job("", "");
    sample_set(job, TEMPLATE ".spec", "tolerations", "[{key: gpu, value: big}]");
    cJSON *workload = admit(job, PLACED);
    sample_set(workload, "status", "admissionChecks",
               "[{name: k, podSetUpdates: [{name: main, nodeSelector: {booking: b}},"
               " {name: other, labels: {wrong: set}}]}]");
    assert_int_equal(start(job, workload), 1);

    cJSON *template = json_edit(job, TEMPLATE);
    json_remove(json_edit(template, "metadata.annotations"), ANNOTATION_ADDED);
    sample_expect_json(
        template,
        sample("{metadata: {labels: {job-name: sample, batch.kubernetes.io/job-name: sample,"
               "    controller-uid: u, batch.kubernetes.io/controller-uid: u,"
               "    %s: main, %s: lq, %s: cq}, annotations: {%s: job-sample-5b05d, %s: 'true'}},"
               " spec: {%s, schedulingGates: [{name: %s}],"
               "  nodeSelector: {example.com/pool: spot, zone: a, booking: b},"
               "  tolerations: [{key: gpu, value: big}, {key: spot, operator: Exists}]}}",
               LABEL_POD_SET, LABEL_LOCAL_QUEUE, LABEL_CLUSTER_QUEUE, ANNOTATION_WORKLOAD,
               ANNOTATION_UNCONSTRAINED_TOPOLOGY, SAMPLE_CONTAINERS, GATE_TOPOLOGY));
}

static void
add_some_of_the_users(cJSON *template)
{
    static const char *const fields[][3] = {
        {"metadata.labels", "app", "mine"},
        {"metadata.annotations", "a~b/c", "''"},
        {"spec.nodeSelector", "zone", "a"},
        {"spec.nodeSelector", "disk", "ssd"},
        {"spec", "tolerations",
         "[{key: own, value: ''}, {key: spot, operator: Exists}, {key: own}]"},
        {"spec", "schedulingGates", "[{name: example.com/own}]"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
        if (sample_random(2)) {
            sample_set(template, fields[i][0], fields[i][1], fields[i][2]);
        }
    }
}

TEST(a_stop_restores_any_job_exactly_with_or_without_its_workload)
{
    for (int i = 0; i < 200; i++) {
        bool is_set = sample_random(2);
        cJSON *job =
            is_set ? sample_jobset() : sample_job(PARTIAL, "parallelism: 9, completions: 6");
        const cJSON *leader = json_first(json_get(job, "spec.replicatedJobs"));
        add_some_of_the_users(is_set ? json_edit((cJSON *) leader, "template." TEMPLATE)
                                     : json_edit(job, TEMPLATE));
        const cJSON *spec = copy_of(job, "spec");
        const char *extra[] = {"", PLACED, "count: 3"};
        cJSON *workload = admit(job, extra[sample_random(3)]);
        start(job, workload);
        assert_int_equal(stop(job, sample_random(2) ? workload : NULL), is_set ? 2 : 3);
        sample_expect_json(json_get(job, "spec"), spec);
        json_remove(workload, "status");
        assert_true(job_matches(sample_decode(job), stored(workload)));
    }
}

TEST(a_template_without_metadata_gets_some)
{
    cJSON *job = sample_job("", "");
    json_remove(json_edit(job, TEMPLATE), "metadata");
    start(job, admit(job, ""));
    assert_true(sample_decode(job)->started);
}

TEST(a_conflict_is_reported_and_nothing_is_written)
{
    cJSON *job = sample_job("", "");
    sample_set(job, TEMPLATE ".spec.nodeSelector", "zone", "b");
    struct job_patch patch;
    sample_expect_part(compose_start(job, admit(job, ""), &patch),
                       "zone is \"b\", but ResourceFlavor spot needs \"a\"");
    assert_null(patch.body);
}

TEST(a_patch_fails_on_a_job_that_has_changed)
{
    static const char *const changes[][2] = {
        {"generation", "9"}, {"uid", "u"}, {"annotations", "{note: new}"}};
    for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
        cJSON *job = sample_job("", "");
        start(job, admit(job, ""));
        struct job_patch patch;
        job_stop_patch(sample_decode(job), NULL, &patch);
        sample_set(job, "metadata", changes[i][0], changes[i][1]);
        assert_false(sample_apply(job, sample_keep_json(patch.body)));
    }
}

TEST(partial_admission_moves_completions_only_on_request)
{
    for (int follow = 0; follow < 2; follow++) {
        cJSON *job = sample_job(PARTIAL, "parallelism: 6, completions: 6, completionMode: Indexed");
        sample_set(job, "metadata.annotations", ANNOTATION_COMPLETIONS_EQUAL,
                   follow ? "'1'" : "'0'");
        const cJSON *spec = copy_of(job, "spec");
        cJSON *workload = admit(job, "count: 2");
        start(job, workload);
        assert_null(sample_decode(job)->meta.error);
        assert_int_equal(json_int(job, "spec.parallelism", 0), 2);
        assert_int_equal(json_int(job, "spec.completions", 0), follow ? 2 : 6);
        stop(job, workload);
        sample_expect_json(json_get(job, "spec"), spec);
    }
}

TEST(a_job_cannot_grow_back_under_a_partial_admission)
{
    cJSON *job = sample_job(PARTIAL, "parallelism: 6"), *workload = admit(job, "count: 2");
    start(job, workload);
    sample_set(job, "spec", "parallelism", "6");
    assert_false(job_matches(sample_decode(job), stored(workload)));
}

TEST(an_admission_that_lacks_only_finished_pods_resizes_nothing)
{
    cJSON *job = sample_job(PARTIAL, "parallelism: 6"), *workload = admit(job, "count: 2");
    sample_set(workload, "status", "reclaimablePods", "[{name: main, count: 4}]");
    start(job, workload);
    assert_int_equal(json_int(job, "spec.parallelism", 0), 6);
}

TEST(a_stop_goes_back_a_step_if_the_start_time_returns)
{
    cJSON *job = sample_job("", ""), *workload = admit(job, "");
    start(job, workload);
    stop_step(job, workload);
    stop_step(job, workload);
    assert_true(sample_decode(job)->stopping);
    set_start_time(job);
    assert_int_equal(stop(job, workload), 2);
}

TEST(a_job_that_its_user_suspended_can_be_resumed_or_stopped)
{
    cJSON *job = sample_job(PARTIAL, "parallelism: 6"), *workload = admit(job, "count: 2, " PLACED);
    cJSON *spec = copy_of(job, "spec");
    start(job, workload);
    const cJSON *running = copy_of(job, "spec");
    sample_set(job, "spec", "suspend", "true");
    assert_int_equal(start(job, workload), 2);
    sample_expect_json(json_get(job, "spec"), running);

    sample_set(job, "spec", "suspend", "true");
    sample_set(job, TEMPLATE ".spec.nodeSelector", "disk", "ssd");
    sample_set(spec, "template.spec.nodeSelector", "disk", "ssd");
    assert_int_equal(stop(job, workload), 2);
    sample_expect_json(json_get(job, "spec"), spec);
}

TEST(a_job_that_never_started_is_stopped_in_one_write)
{
    cJSON *job = sample_job("", "");
    sample_set(job, "spec", "suspend", "false");
    assert_int_equal(stop(job, NULL), 1);
}

TEST(a_job_that_kueue_started_is_restored_from_its_workload)
{
    cJSON *job = sample_job(PARTIAL, "parallelism: 6");
    sample_set(job, TEMPLATE ".spec.nodeSelector", "disk", "ssd");
    const cJSON *spec = copy_of(job, "spec");
    cJSON *workload = admit(job, "count: 3, " PLACED);
    start(job, workload);
    json_remove(json_edit(job, TEMPLATE ".metadata.annotations"), ANNOTATION_ADDED);
    assert_true(job_matches(sample_decode(job), stored(workload)));
    assert_int_equal(stop(job, workload), 3);
    sample_expect_json(json_get(job, "spec"), spec);
}

TEST(the_marks_in_a_copy_of_a_running_job_are_removed_or_overwritten)
{
    cJSON *job = sample_job("", "");
    const cJSON *spec = copy_of(job, "spec");
    start(job, admit(job, PLACED));
    sample_set(job, "metadata", "name", "copy");
    sample_set(job, "metadata.annotations", ANNOTATION_STOPPING, "'true'");
    sample_set(job, "spec", "suspend", "true");
    sample_set(job, "", "status", "{}");

    cJSON *cleaned = copy_of(job, "");
    assert_int_equal(stop(cleaned, NULL), 1);
    sample_expect_json(json_get(cleaned, "spec"), spec);

    assert_int_equal(start(job, admit(job, "")), 1);
    sample_expect_part(meta_annotation(json_get(job, TEMPLATE), ANNOTATION_WORKLOAD), "job-copy-");
    assert_null(json_get(job, TEMPLATE ".spec.schedulingGates"));
    assert_false(sample_decode(job)->stopping);
}

TEST(a_name_too_long_for_a_label_is_left_out)
{
    cJSON *job = sample_job("", ""), *workload = admit(job, "");
    const char *name = sample_keep_text(xasprintf("q%063d", 0));
    sample_set(workload, "spec", "queueName", name);
    sample_set(workload, "status.admission", "clusterQueue", name);
    start(job, workload);
    assert_null(meta_label(json_get(job, TEMPLATE), LABEL_LOCAL_QUEUE));
    assert_null(meta_label(json_get(job, TEMPLATE), LABEL_CLUSTER_QUEUE));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(a_start_adds_what_the_admission_calls_for_in_one_write),
        SAMPLE_TEST(a_stop_restores_any_job_exactly_with_or_without_its_workload),
        SAMPLE_TEST(a_template_without_metadata_gets_some),
        SAMPLE_TEST(a_conflict_is_reported_and_nothing_is_written),
        SAMPLE_TEST(a_patch_fails_on_a_job_that_has_changed),
        SAMPLE_TEST(partial_admission_moves_completions_only_on_request),
        SAMPLE_TEST(a_job_cannot_grow_back_under_a_partial_admission),
        SAMPLE_TEST(an_admission_that_lacks_only_finished_pods_resizes_nothing),
        SAMPLE_TEST(a_stop_goes_back_a_step_if_the_start_time_returns),
        SAMPLE_TEST(a_job_that_its_user_suspended_can_be_resumed_or_stopped),
        SAMPLE_TEST(a_job_that_never_started_is_stopped_in_one_write),
        SAMPLE_TEST(a_job_that_kueue_started_is_restored_from_its_workload),
        SAMPLE_TEST(the_marks_in_a_copy_of_a_running_job_are_removed_or_overwritten),
        SAMPLE_TEST(a_name_too_long_for_a_label_is_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
