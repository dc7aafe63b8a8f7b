/* Annotations and conditions that a release has stored open in every later one.
 * sched/history/test_history.c does the same for the usage history. */
#include "unit/jobs/sample_jobs.h"
#include "usher/base/yaml.h"
#include "usher/jobs/job_patch.h"
#include "usher/model/convert.h"

static const char *
stored(const char *annotation)
{
    char *error = NULL;
    const cJSON *file =
        sample_keep_json(yaml_load_file("tests/samples/annotations-v1.yaml", &error));
    assert_null(error);
    return json_member_string(json_first(file), annotation);
}

static void
annotate(cJSON *object, const char *path, const char *annotation)
{
    json_add_string(json_ensure(object, path), annotation, stored(annotation));
}

TEST(a_claim_of_version_1_opens_whole)
{
    const struct claim *claim = sample_keep(claim_decode(stored(ANNOTATION_CLAIM)));
    assert_non_null(claim);
    assert_string_equal(usec_format_micro(claim->expires).text, "2030-01-01T00:00:00.250000Z");
    assert_int_equal(claim->victims.n, 2);
    assert_string_equal(claim->victims.items[1], "speech/job-b-4d5c6");
    sample_expect_json(sample_keep_json(admission_encode(claim->admission)),
                       sample("{clusterQueue: gpus, podSetAssignments: [{name: main, count: 4,"
                              " flavors: {cpu: spot}, resourceUsage: {cpu: '8'}}]}"));
}

TEST(a_start_of_version_1_is_undone)
{
    cJSON *job = sample_job("annotations: {" ANNOTATION_MIN_PARALLELISM ": '2'}", "parallelism: 4");
    annotate(job, "spec.template.metadata.annotations", ANNOTATION_ADDED);
    sample_set(job, "spec.template.spec", "nodeSelector", "{zone: a, disk: ssd}");
    sample_set(job, "spec.template.spec", "tolerations",
               "[{key: own}, {key: spot, operator: Exists}]");

    struct job_patch patch;
    job_stop_patch(sample_decode(job), NULL, &patch);
    assert_true(sample_apply(job, sample_keep_json(patch.body)));
    assert_true(job_is_stopped(sample_decode(job)));
    assert_int_equal(json_int(job, "spec.parallelism", 0), 9);
    sample_expect_json(json_get(job, "spec.template.spec.nodeSelector"), sample("{disk: ssd}"));
    sample_expect_json(json_get(job, "spec.template.spec.tolerations"), sample("[{key: own}]"));
}

TEST(older_spellings_of_version_1_read_back)
{
    cJSON *queue = sample("{apiVersion: " KUEUE_API_VERSION ", kind: ClusterQueue, spec:"
                          " {admissionChecksStrategy: {admissionChecks: [{name: budget}]},"
                          " flavorFungibility: {whenCanPreempt: MayStopSearch}}}");
    annotate(queue, "metadata.annotations", "usher/v1beta1");
    assert_null(convert_object(queue, KUEUE_OLD_API_VERSION));
    sample_expect_json(
        json_get(queue, "spec"),
        sample("{admissionChecks: [budget], flavorFungibility: {whenCanPreempt: Preempt}}"));
}

TEST(failed_flavors_of_version_1_are_read_and_those_of_another_are_none)
{
    char *error = NULL;
    const cJSON *object = json_first(
        sample_keep_json(yaml_load_file("tests/samples/failed-flavors-v1.yaml", &error)));
    const struct workload *workload = sample_keep(workload_decode(object));
    assert_int_equal(workload->extras->failed_flavors.n, 2);
    assert_string_equal(workload->extras->failed_flavors.items[1], "on-demand");

    cJSON *condition = (cJSON *) json_first(json_get(object, "status.conditions"));
    json_set_string(condition, "message", "{\"v\":2,\"flavors\":[\"spot\"]}");
    workload = sample_keep(workload_decode(object));
    assert_int_equal(workload->extras->failed_flavors.n, 0);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(a_claim_of_version_1_opens_whole),
        SAMPLE_TEST(a_start_of_version_1_is_undone),
        SAMPLE_TEST(older_spellings_of_version_1_read_back),
        SAMPLE_TEST(failed_flavors_of_version_1_are_read_and_those_of_another_are_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
