#include "sample_jobs.h"
#include "usher/jobs/catalog.h"
#include "usher/jobs/job_patch.h"
#include "usher/jobs/job_update.h"
#include "usher/model/queues.h"

#define PARTIAL "annotations: {" ANNOTATION_MIN_PARALLELISM ": '2'}"
#define POD "spec.template.spec"

/* A copy of 'job' as it runs on the flavor "spot".  'extra' is more members of each assignment. */
static cJSON *
started(const cJSON *job, const char *extra)
{
    cJSON *workload = sample_compose(job);
    sample_set(workload, "status", "admission", "{clusterQueue: cq, podSetAssignments: []}");
    JSON_FOR_EACH (set, json_get(workload, "spec.podSets")) {
        json_add(json_edit(workload, "status.admission.podSetAssignments"), NULL,
                 json_copy(sample("{name: %s, flavors: {cpu: spot}, %s}", json_string(set, "name"),
                                  extra)));
    }
    const struct flavor *flavor =
        sample_keep(flavor_decode(sample("{metadata: {name: spot}, spec: {nodeLabels: {pool: spot},"
                                         " tolerations: [{key: spot, operator: Exists}]}}")));
    struct table flavors = {0};
    table_put(&flavors, NULL, flavor->meta.name, flavor);
    struct job_patch patch;
    assert_null(job_start_patch(sample_decode(job), sample_keep(workload_decode(workload)),
                                &flavors, &patch));
    table_destroy(&flavors);
    cJSON *copy = sample_keep_json(json_copy(job));
    assert_true(sample_apply(copy, sample_keep_json(patch.body)));
    return copy;
}

/* Edits 'job' as the webhook would, if it were written over 'old'. */
static void
keep_start(cJSON *job, const cJSON *old)
{
    cJSON *patch = sample_keep_json(json_new_array());
    job_update_keep_start(sample_decode(job), sample_decode(old), old, patch);
    assert_true(sample_apply(job, patch));
    sample_set(job, "spec", "suspend", "false");
}

static bool
changes_pods(const cJSON *job, const cJSON *old)
{
    return job_update_changes_pods(sample_decode(job), sample_decode(old));
}

TEST(the_original_manifest_gets_back_all_that_the_start_changed)
{
    cJSON *jobs[] = {sample_job("", "parallelism: 4"), sample_job(PARTIAL, "parallelism: 8"),
                     sample_jobset()};
    const char *extras[] = {"topologyAssignment: {levels: [rack], slices: []}", "count: 3", ""};
    sample_set(jobs[0], POD, "tolerations", "[{key: own, operator: Exists}]");
    for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
        const cJSON *old = started(jobs[i], extras[i]);
        assert_false(changes_pods(jobs[i], old));
        keep_start(jobs[i], old);
        sample_expect_json(json_get(jobs[i], "spec"), json_get(old, "spec"));
    }
}

TEST(what_its_user_takes_off_a_template_stays_off)
{
    cJSON *job = sample_job("", "");
    sample_set(job, POD, "nodeSelector", "{own: label}");
    const cJSON *old = started(job, "");
    sample_set(job, POD, "nodeSelector", "{pool: other}");
    keep_start(job, old);
    sample_expect_json(json_get(job, POD ".nodeSelector"), sample("{pool: spot}"));
}

TEST(a_job_that_kueue_started_keeps_its_whole_overlay)
{
    cJSON *job = sample_job("", ""), *old = started(job, "");
    json_remove(json_edit(old, "spec.template.metadata.annotations"), ANNOTATION_ADDED);
    keep_start(job, old);
    sample_expect_json(json_get(job, "spec"), json_get(old, "spec"));
}

TEST(another_count_or_container_changes_the_pods_and_only_more_is_growth)
{
    static const struct {
        const char *path, *key, *value;
        bool grows;
    } edits[] = {
        {"spec", "parallelism", "5", true},
        {"spec", "parallelism", "3", false},
        {POD, "containers", "[{name: c, image: i, resources: {limits: {cpu: 2}}}]", true},
        {POD, "containers", "[{name: c, image: j, resources: {requests: {cpu: 1}}}]", false},
        {POD, "runtimeClassName", "sandbox", true},
    };
    for (size_t i = 0; i < ARRAY_SIZE(edits); i++) {
        const cJSON *old = started(sample_job("", "parallelism: 4"), "");
        cJSON *job = sample_keep_json(json_copy(old));
        sample_set(job, edits[i].path, edits[i].key, edits[i].value);
        assert_true(changes_pods(job, old));
        assert_int_equal(job_update_grows(sample_decode(job), sample_decode(old), 0),
                         edits[i].grows);
    }
}

static bool
jobset_calls_for(const char *replicated, const char *spec)
{
    cJSON *child = sample_job("", spec);
    sample_set(child, "metadata.labels", "jobset.sigs.k8s.io/replicatedjob-name", replicated);
    return job_declares_child_pod_set(sample_decode(sample_jobset()), sample_decode(child), child,
                                      0);
}

TEST(a_child_of_a_jobset_gets_its_share_of_the_pod_set)
{
    assert_true(jobset_calls_for("workers", "parallelism: 2"));
    assert_false(jobset_calls_for("workers", "parallelism: 3"));
    assert_false(jobset_calls_for("others", "parallelism: 1"));
}

TEST(a_wrapped_deployment_is_found_by_its_given_or_generated_name)
{
    const char *spec = "{replicas: 2, template: {spec: {containers: [{name: c}]}}}";
    const struct job *wrapper = sample_decode(sample(
        "{apiVersion: workload.codeflare.dev/v1beta2, kind: AppWrapper, metadata: {name: w},"
        " spec: {components: ["
        "  {template: {apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: %s}},"
        "  {template: {apiVersion: apps/v1, kind: Deployment, spec: %s}}]},"
        " status: {componentStatus: [{name: a}, {name: b-x7k2p}]}}",
        spec, spec));
    assert_ptr_equal(job_find_wrapped(wrapper, "deployments", "a"), &wrapper->pod_sets->items[0]);
    assert_ptr_equal(job_find_wrapped(wrapper, "deployments", "b-x7k2p"),
                     &wrapper->pod_sets->items[1]);
    assert_null(job_find_wrapped(wrapper, "statefulsets", "a"));
}

TEST(the_catalog_has_a_built_in_kind_in_one_version)
{
    struct job_catalog *catalog = job_catalog_create(NULL);
    assert_non_null(job_catalog_find(catalog, "kubeflow.org/v2beta1", "MPIJob"));
    assert_null(job_catalog_find(catalog, "kubeflow.org/v1", "MPIJob"));
    job_catalog_destroy(catalog);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(the_original_manifest_gets_back_all_that_the_start_changed),
        SAMPLE_TEST(what_its_user_takes_off_a_template_stays_off),
        SAMPLE_TEST(a_job_that_kueue_started_keeps_its_whole_overlay),
        SAMPLE_TEST(another_count_or_container_changes_the_pods_and_only_more_is_growth),
        SAMPLE_TEST(a_child_of_a_jobset_gets_its_share_of_the_pod_set),
        SAMPLE_TEST(a_wrapped_deployment_is_found_by_its_given_or_generated_name),
        SAMPLE_TEST(the_catalog_has_a_built_in_kind_in_one_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
