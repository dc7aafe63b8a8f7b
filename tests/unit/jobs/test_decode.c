#include <string.h>

#include "sample_jobs.h"

static cJSON *
first_at(cJSON *json, const char *path)
{
    return (cJSON *) json_first(json_get(json, path));
}

static bool
matches(const cJSON *job, const cJSON *workload)
{
    return job_matches(sample_decode(job), sample_keep(workload_decode(workload)));
}

static const struct job *
with_status(cJSON *job, const char *status)
{
    sample_set(job, "", "status", status);
    return sample_decode(job);
}

static int32_t
reclaimable(const struct job *job, const char *pod_set)
{
    return reclaimable_get(&job->reclaimable, atom_find(pod_set));
}

TEST(a_kind_is_found_by_its_group)
{
    assert_string_equal(job_kind_find("jobset.x-k8s.io/v9", "JobSet")->plural, "jobsets");
    assert_null(job_kind_find("batch.volcano.sh/v1alpha1", "Job"));
    assert_null(job_kind_find("batch", "Job"));
    assert_null(job_kind_find(NULL, NULL));
}

TEST(a_job_gets_the_workload_that_kueue_would_give_it)
{
    cJSON *job = sample_job("annotations: {" ANNOTATION_MIN_PARALLELISM ": '2', note: mine,"
                            " provreq.kueue.x-k8s.io/ttl: '9'}",
                            "parallelism: 5, completions: 3");
    sample_set(job, "metadata.labels", LABEL_MAX_EXEC_TIME, "'60'");
    sample_expect_json(
        sample_compose(job),
        sample("{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {"
               "  name: job-sample-5b05d, namespace: team, finalizers: [" FINALIZER_IN_USE "],"
               "  labels: {" LABEL_JOB_UID ": &uid 11111111-2222-3333-4444-555555555555},"
               "  annotations: {provreq.kueue.x-k8s.io/ttl: '9'},"
               "  ownerReferences: [{apiVersion: batch/v1, kind: Job, name: sample, uid: *uid,"
               "    controller: true, blockOwnerDeletion: true}]},"
               " spec: {queueName: lq, active: true, maximumExecutionTimeSeconds: 60, podSets: [{"
               "  name: main, count: 3, minCount: 2,"
               "  topologyRequest: {podIndexLabel: batch.kubernetes.io/job-completion-index},"
               "  template: {metadata: {labels: {batch.kubernetes.io/job-name: sample}},"
               "    spec: {" SAMPLE_CONTAINERS "}}}]}}"));
}

TEST(a_long_name_is_cut_to_a_legal_one)
{
    char name[254] = "";
    memset(name, 'a', sizeof name - 1);
    name[52] = '.';
    cJSON *job = sample_job("", "");
    sample_set(job, "metadata", "name", name);
    const struct config short_names = {.short_workload_names = true};
    const char *full = sample_keep_text(job_workload_name(sample_decode(job), sample_config()));
    const char *cut = sample_keep_text(job_workload_name(sample_decode(job), &short_names));
    assert_int_equal(strlen(full), 253);
    assert_int_equal(strlen(cut), 62);
    assert_null(strchr(cut, '.'));
}

TEST(a_jobset_has_a_pod_set_for_each_replicated_job)
{
    const cJSON *leader = first_at(sample_compose(sample_jobset()), "spec.podSets");
    assert_string_equal(json_string(leader, "name"), "leader");
    assert_int_equal(json_int(leader, "count", 0), 1);
    assert_int_equal(json_int(leader->next, "count", 0), 6);
    sample_expect_json(json_get(leader->next, "topologyRequest"),
                       sample("{required: block, podSetSliceRequiredTopology: rack,"
                              " podSetSliceSize: 2, subGroupCount: 3,"
                              " podIndexLabel: batch.kubernetes.io/job-completion-index,"
                              " subGroupIndexLabel: jobset.sigs.k8s.io/job-index}"));
}

TEST(nested_slices_reach_the_workload)
{
    cJSON *job = sample_job("", "parallelism: 8");
    sample_set(job, "spec.template.metadata.annotations", ANNOTATION_SLICE_CONSTRAINTS,
               "'[{\"topology\":\"block\",\"size\":4},{\"topology\":\"rack\",\"size\":2}]'");
    const struct workload *workload = sample_keep(workload_decode(sample_compose(job)));
    const struct topology_request *request = workload->pod_sets->items[0].topology;
    assert_int_equal(request->n_layers, 2);
    assert_string_equal(request->layers[1].level, "rack");
    assert_ptr_equal(workload->pod_sets, sample_decode(job)->pod_sets);
}

TEST(what_makes_no_sense_is_an_error_that_names_it)
{
    static const char *const cases[][4] = {
        {"metadata.annotations", ANNOTATION_ELASTIC, "'true'", "does not support elastic jobs"},
        {"metadata.annotations", ANNOTATION_HOLD, "please", "[usher/hold]: must be"},
        {"metadata.annotations", ANNOTATION_MIN_PARALLELISM, "'2'", "number of pods, 1"},
        {"metadata.labels", LABEL_MAX_EXEC_TIME, "'4294967297'", "max-exec-time-seconds]: must"},
        {"spec.template.metadata.annotations", ANNOTATION_SLICE_SIZE, "'2'",
         "spec.template.metadata.annotations: " ANNOTATION_SLICE_SIZE ": must"},
        {"spec.template.metadata.annotations", ANNOTATION_SLICE_CONSTRAINTS, "'[{'", "1 to 3"},
        {"spec.template.spec", "overhead", "{cpu: -1}", "spec.template.spec.overhead: cpu: must"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        cJSON *job = sample_job("", "");
        sample_set(job, cases[i][0], cases[i][1], cases[i][2]);
        sample_expect_part(sample_decode(job)->meta.error, cases[i][3]);
    }
    cJSON *jobset = sample_jobset();
    json_remove(first_at(jobset, "spec.replicatedJobs")->next, "template");
    assert_string_equal(sample_decode(jobset)->meta.error,
                        "spec.replicatedJobs[1].template.spec.template.spec: is required");
}

TEST(a_stamp_copied_from_an_older_job_gives_no_head_start)
{
    cJSON *job = sample_job("creationTimestamp: '2030-01-01T00:00:00Z',"
                            " annotations: {usher/queued-at: '2029-12-31T23:59:59.900000Z'}",
                            "");
    assert_int_not_equal(sample_decode(job)->queued_at, 0);
    sample_set(job, "metadata", "creationTimestamp", "'2030-01-02T00:00:00Z'");
    assert_int_equal(sample_decode(job)->queued_at, 0);
}

TEST(a_job_is_active_until_its_pods_have_ended)
{
    cJSON *job = sample_job("", "");
    assert_true(with_status(job, "{active: 0, terminating: 1}")->active);
    assert_false(with_status(job, "{terminating: 0}")->active);
}

TEST(only_a_true_final_condition_ends_a_job)
{
    cJSON *job = sample_job("", "");
    const struct job *failed =
        with_status(job, "{conditions: [{type: Failed, status: 'True', message: why}]}");
    assert_int_equal(failed->outcome, JOB_FAILED);
    assert_string_equal(failed->outcome_message, "why");
    assert_int_equal(with_status(job, "{conditions: [{type: FailureTarget, status: 'True'},"
                                      " {type: Complete, status: 'False'}]}")
                         ->outcome,
                     JOB_UNFINISHED);
    assert_int_equal(
        with_status(sample_jobset(), "{conditions: [{type: Completed, status: 'True'}]}")->outcome,
        JOB_SUCCEEDED);
}

TEST(only_pods_that_will_not_be_replaced_are_reclaimable)
{
    static const struct {
        const char *spec, *status;
        int32_t count;
    } cases[] = {
        {"parallelism: 4, completions: 10", "{succeeded: 6}", 0},
        {"parallelism: 4, completions: 10", "{succeeded: 7, failed: 2}", 1},
        {"parallelism: 10, completions: 6", "{succeeded: 1}", 1},
        {"parallelism: 4", "{succeeded: 9}", 4},
        {"parallelism: 1", "{succeeded: 1}", 0},
        {"parallelism: 3, completions: 3, completionMode: Indexed",
         "{succeeded: 1, completedIndexes: '0', failedIndexes: '2'}", 2},
        {"parallelism: 9, completions: 9, completionMode: Indexed",
         "{completedIndexes: '0,2-4,7-99999999999999999999'}", 6},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const struct job *job = with_status(sample_job("", cases[i].spec), cases[i].status);
        assert_int_equal(reclaimable(job, "main"), cases[i].count);
    }
}

TEST(a_job_is_ready_when_no_pod_is_missing)
{
    cJSON *job = sample_job("", "parallelism: 3, completions: 3, completionMode: Indexed");
    assert_int_equal(with_status(job, "{ready: 1, succeeded: 1}")->ready, JOB_SAYS_NO);
    assert_int_equal(with_status(job, "{ready: 1, succeeded: 1, failedIndexes: '2'}")->ready,
                     JOB_SAYS_YES);
    assert_int_equal(
        with_status(job, "{ready: 2, uncountedTerminatedPods: {succeeded: [u]}}")->ready,
        JOB_SAYS_YES);
}

TEST(a_restart_takes_back_a_jobsets_reclaimable_pods)
{
    const struct job *job =
        with_status(sample_jobset(), "{replicatedJobsStatus: [{name: Leader, ready: 1},"
                                     " {name: workers, succeeded: 2, ready: 1, active: 1}]}");
    assert_true(job->ready == JOB_SAYS_YES && job->active);
    assert_int_equal(reclaimable(job, "workers"), 4);
    job = with_status(sample_jobset(), "{restarts: 1, replicatedJobsStatus: [{name: workers}]}");
    assert_false(job->ready == JOB_SAYS_YES || job->active || job->reclaimable.n);
}

TEST(a_workload_matches_however_a_schema_or_kueue_spelled_it)
{
    cJSON *job = sample_job("", "");
    sample_set(job, "spec.template", "spec",
               "{tolerations: [{key: k, value: '', operator: Exists}], nodeSelector: {b: v, a: v},"
               " containers: [{name: c, newField: 1, ports: [{containerPort: 80}], args: [],"
               "   env: [{name: A, value: old}, {name: B, value: ''}, {name: A, value: new}],"
               "   resources: {requests: {cpu: 0.5}}}]}");
    cJSON *workload = sample_compose(job);
    cJSON *set = first_at(workload, "spec.podSets");
    sample_expect_json(json_get(first_at(set, "template.spec.containers"), "env"),
                       sample("[{name: B, value: ''}, {name: A, value: new}]"));
    sample_set(set, "template", "spec",
               "{nodeSelector: {a: v, b: v}, tolerations: [{operator: Exists, key: k}],"
               " containers: [{ports: [{containerPort: 80, protocol: TCP}], name: c,"
               "   env: [{name: A, value: new}, {name: B}], resources: {requests: {cpu: 500m}}}]}");
    assert_true(matches(job, workload));
    json_remove(set, "topologyRequest");
    assert_true(matches(job, workload));
}

TEST(an_edit_is_a_mismatch_for_as_long_as_it_matters)
{
    static const struct {
        const char *path, *key, *value;
        bool when_reserved, when_running;
    } edits[] = {
        {"spec", "parallelism", "2", true, true},
        {"metadata", "uid", "another", true, true},
        {"metadata.labels", LABEL_MAX_EXEC_TIME, "'5'", true, true},
        {"spec.template.spec", "containers", "[{name: c, image: i}]", true, true},
        {"spec.template.spec", "resources", "{requests: {cpu: 9}}", true, true},
        {"spec.template.spec", "nodeSelector", "{zone: a}", true, false},
        {"spec.template.metadata.annotations", ANNOTATION_REQUIRED_TOPOLOGY, "rack", true, false},
        {"spec.template.metadata.labels", "app", "mine", false, false},
        {"metadata.annotations", ANNOTATION_MIN_PARALLELISM, "'1'", false, false},
    };
    for (size_t i = 0; i < ARRAY_SIZE(edits); i++) {
        cJSON *job = sample_job("", ""), *workload = sample_compose(job);
        sample_set(job, edits[i].path, edits[i].key, edits[i].value);
        assert_false(matches(job, workload));
        sample_set(workload, "status", "admission", "{clusterQueue: q}");
        assert_int_equal(!matches(job, workload), edits[i].when_reserved);
        sample_set(job, "spec", "suspend", "false");
        assert_int_equal(!matches(job, workload), edits[i].when_running);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(a_kind_is_found_by_its_group),
        SAMPLE_TEST(a_job_gets_the_workload_that_kueue_would_give_it),
        SAMPLE_TEST(a_long_name_is_cut_to_a_legal_one),
        SAMPLE_TEST(a_jobset_has_a_pod_set_for_each_replicated_job),
        SAMPLE_TEST(nested_slices_reach_the_workload),
        SAMPLE_TEST(what_makes_no_sense_is_an_error_that_names_it),
        SAMPLE_TEST(a_stamp_copied_from_an_older_job_gives_no_head_start),
        SAMPLE_TEST(a_job_is_active_until_its_pods_have_ended),
        SAMPLE_TEST(only_a_true_final_condition_ends_a_job),
        SAMPLE_TEST(only_pods_that_will_not_be_replaced_are_reclaimable),
        SAMPLE_TEST(a_job_is_ready_when_no_pod_is_missing),
        SAMPLE_TEST(a_restart_takes_back_a_jobsets_reclaimable_pods),
        SAMPLE_TEST(a_workload_matches_however_a_schema_or_kueue_spelled_it),
        SAMPLE_TEST(an_edit_is_a_mismatch_for_as_long_as_it_matters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
