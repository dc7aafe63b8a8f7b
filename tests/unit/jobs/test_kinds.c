/* The kinds in kinds.yaml, AppWrapper, and the definitions that an admin writes. */
#include <stdio.h>
#include <unistd.h>

#include "sample_jobs.h"
#include "usher/jobs/catalog.h"
#include "usher/jobs/job_patch.h"
#include "usher/jobs/validate_job.h"
#include "usher/model/field_path.h"
#include "usher/model/queues.h"

#define POD "template: {spec: {" SAMPLE_CONTAINERS "}}"
#define HEAD "headGroupSpec: {" POD "}"
#define RAY_JOB "shutdownAfterJobFinishes: true, rayClusterSpec: {" HEAD "}"
#define WRAPPED_JOB "template: {apiVersion: batch/v1, kind: Job, spec: {parallelism: 3, " POD "}}"
#define ROW "apiVersion: example.com/v1, kind: Sim, resource: sims, suspend: spec.run.paused"
#define IS(type, status) "{type: " type ", status: '" status "'}"
#define ONE_SET "podSets: [{name: main, template: spec.template}]"

static cJSON *
make(const char *api_version, const char *kind, const char *spec)
{
    return sample("{apiVersion: %s, kind: %s, spec: {%s}, status: {},"
                  " metadata: {name: sample, namespace: team, uid: u, generation: 1}}",
                  api_version, kind, spec);
}

static cJSON *
ray(const char *kind, const char *spec)
{
    return make("ray.io/v1", kind, spec);
}

static cJSON *
wrapper(const char *components)
{
    return make("workload.codeflare.dev/v1beta2", "AppWrapper",
                sample_keep_text(xasprintf("suspend: true, components: [%s]", components)));
}

static const struct job *
with_status(cJSON *job, const char *status)
{
    sample_set(job, "", "status", status);
    return sample_decode(job);
}

/* Like "head:1 workers:4", or the job's error. */
static const char *
shape_of(const struct job *job)
{
    struct buf text = {0};
    VEC_FOR_EACH (set, job->pod_sets) {
        buf_separate(&text, " ");
        buf_printf(&text, "%s:%d", set->name, set->count);
    }
    return str_or(job->meta.error, sample_keep_text(buf_steal(&text)));
}

static void
expect_shape(const cJSON *job, const char *shape)
{
    assert_string_equal(shape_of(sample_decode(job)), shape);
}

static const char *
webhook_verdict(const cJSON *job)
{
    struct field_errors errors = {0};
    struct buf text = {0};
    job_validate(sample_decode(job)->kind, job, NULL, &(struct job_context){true}, &errors);
    field_errors_format(&errors, &text);
    field_errors_destroy(&errors);
    return sample_keep_text(buf_steal(&text));
}

/* Expects a refusal from the webhook, and from job_decode() for a cluster without webhooks. */
static void
expect_refused(const cJSON *job, const char *field)
{
    sample_expect_part(webhook_verdict(job), field);
    sample_expect_part(str_or(sample_decode(job)->meta.error, ""), field);
}

/* Starts 'job' on the flavor "spot", with a topology, and returns its Workload. */
static const struct workload *
start(cJSON *job)
{
    cJSON *json = sample_compose(job);
    sample_set(json, "status", "admission", "{clusterQueue: cq, podSetAssignments: []}");
    JSON_FOR_EACH (set, json_get(json, "spec.podSets")) {
        json_add(json_edit(json, "status.admission.podSetAssignments"), NULL,
                 json_copy(sample("{name: %s, flavors: {cpu: spot},"
                                  " topologyAssignment: {levels: [rack], slices: []}}",
                                  json_string(set, "name"))));
    }
    const struct workload *workload = sample_keep(workload_decode(json));
    const struct flavor *flavor = sample_keep(
        flavor_decode(sample("{metadata: {name: spot}, spec: {nodeLabels: {pool: spot}}}")));
    struct table flavors = {0};
    table_put(&flavors, NULL, flavor->meta.name, flavor);
    struct job_patch patch;
    assert_null(job_start_patch(sample_decode(job), workload, &flavors, &patch));
    table_destroy(&flavors);
    assert_true(sample_apply(job, sample_keep_json(patch.body)));
    assert_true(sample_decode(job)->started && !sample_decode(job)->suspended);
    assert_true(job_matches(sample_decode(job), workload));
    return workload;
}

static void
stop(cJSON *job, const struct workload *workload)
{
    for (int write = 0; write < 2 && !job_is_stopped(sample_decode(job)); write++) {
        struct job_patch patch;
        job_stop_patch(sample_decode(job), workload->pod_sets, &patch);
        assert_true(sample_apply(job, sample_keep_json(patch.body)));
    }
    assert_true(job_is_stopped(sample_decode(job)) && job_matches(sample_decode(job), workload));
}

static const char *
text_at(const cJSON *json, const char *path)
{
    return str_or(json_string(field_path_get(json, path), ""), "(none)");
}

/* Returns NULL and sets '*error' as config_load() does.  'definitions' start on line 5. */
static const struct config *
load(const char *definitions, const char **error)
{
    char path[] = "/tmp/usher-kinds-XXXXXX", *message = NULL;
    int file = mkstemp(path);
    dprintf(file,
            "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n"
            "integrations:\n  kinds:\n  - {%s}\n",
            definitions);
    close(file);
    const struct config *config = sample_keep(config_load(path, NULL, &message));
    unlink(path);
    *error = sample_keep_text(message);
    return config;
}

TEST(a_path_has_keys_indexes_and_brackets)
{
    const cJSON *json = sample("{a: [{b: x}, {c.d/e: z}], nothing: null}");
    assert_string_equal(text_at(json, "a[0].b"), "x");
    assert_string_equal(text_at(json, "a[1][c.d/e]"), "z");
    assert_true(!field_path_get(json, "a[2]") && !field_path_get(json, "a.b"));
    assert_true(!field_path_get(json, "nothing") && !field_path_get(json, "a[0"));

    static const char *const flawed[] = {"",    ".a",    "a.",  "a..b", "a[",
                                         "a[]", "a[0]b", "a b", "a.*"};
    for (size_t i = 0; i < ARRAY_SIZE(flawed); i++) {
        assert_false(field_path_is_valid(flawed[i], false));
    }

    struct buf pointer = {0}, path = {0};
    field_path_to_pointer("a[1][c.d/e~].f", &pointer);
    field_path_from_pointer(buf_string(&pointer), &path);
    assert_string_equal(sample_keep_text(buf_steal(&pointer)), "/a/1/c.d~1e~0/f");
    assert_string_equal(sample_keep_text(buf_steal(&path)), "a[1][c.d/e~].f");
}

TEST(the_built_in_definitions_are_a_configuration_that_an_admin_could_write)
{
    char *error = NULL;
    const struct config *config = sample_keep(config_load("src/jobs/kinds.yaml", NULL, &error));
    assert_string_equal(str_or(error, ""), "");
    assert_int_equal(config->kinds.n, 8);
    assert_true(config_has_framework(config, job_kind_find("ray.io/v1", "RayJob")->framework));
}

TEST(ray_workers_are_counted_as_kuberay_makes_them)
{
    cJSON *job = ray("RayCluster", HEAD ", workerGroupSpecs: ["
                                        "{groupName: Plain, " POD "},"
                                        "{groupName: tpu, replicas: 2, numOfHosts: 4, " POD "},"
                                        "{groupName: low, replicas: 0, minReplicas: 3, " POD "},"
                                        "{groupName: high, replicas: 9, maxReplicas: 5, " POD "},"
                                        "{groupName: none, replicas: 0, " POD "}]");
    expect_shape(job, "head:1 plain:1 tpu:8 low:3 high:5 none:0");
    const struct pod_set *sets = sample_decode(job)->pod_sets->items;
    assert_string_equal(sets[1].topology->index_label, "ray.io/worker-group-replica-index");
    assert_string_equal(sets[2].topology->index_label, "ray.io/replica-host-index");
    assert_int_equal(sets[2].topology->subgroup_count, 2);
}

TEST(a_suspended_worker_group_has_no_pods)
{
#define GROUPS                                                                                     \
    "workerGroupSpecs: [{groupName: a, minReplicas: 2, suspend: true, " POD "},"                   \
    "{groupName: b, replicas: 3, suspend: false, " POD "}]"
    expect_shape(ray("RayCluster", HEAD ", " GROUPS), "head:1 a:0 b:3");
    expect_shape(
        ray("RayJob", "shutdownAfterJobFinishes: true, rayClusterSpec: {" HEAD ", " GROUPS "}"),
        "head:1 a:0 b:3 submitter:1");
}

TEST(each_kind_says_whether_it_has_stopped)
{
    static const struct {
        const char *api_version, *kind, *status;
        bool stopped;
    } cases[] = {
        {"ray.io/v1", "RayCluster", "{conditions: [" IS("RayClusterSuspending", "True") "]}", true},
        {"ray.io/v1", "RayCluster", "{conditions: [" IS("RayClusterSuspended", "True") "]}", true},
        {"ray.io/v1", "RayCluster",
         "{state: suspended, conditions: [" IS("RayClusterSuspended", "False") "]}", false},
        {"ray.io/v1", "RayCluster", "{state: suspended}", true},
        {"ray.io/v1", "RayCluster", "{state: ready}", false},
        {"ray.io/v1", "RayJob", "{jobDeploymentStatus: Suspended}", true},
        {"ray.io/v1", "RayJob", "{jobDeploymentStatus: Suspending}", false},
        {"ray.io/v1", "RayJob", "{jobDeploymentStatus: Waiting}", false},
        {"kubeflow.org/v1", "TFJob", "{conditions: [" IS("Suspended", "True") "]}", true},
        {"kubeflow.org/v1", "TFJob", "{conditions: [" IS("Created", "True") "]}", false},
        {"kubeflow.org/v2beta1", "MPIJob", "{conditions: [" IS("Suspended", "False") "]}", false},
        {"workload.codeflare.dev/v1beta2", "AppWrapper", "{phase: Suspended}", true},
        {"workload.codeflare.dev/v1beta2", "AppWrapper", "{phase: Suspending}", false},
        {"jobset.x-k8s.io/v1alpha2", "JobSet",
         "{replicatedJobsStatus: [{active: 0}], conditions: [" IS("Suspended", "True") "]}", true},
        {"jobset.x-k8s.io/v1alpha2", "JobSet",
         "{replicatedJobsStatus: [{active: 1}], conditions: [" IS("Suspended", "True") "]}", false},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        cJSON *job = make(cases[i].api_version, cases[i].kind, "");
        assert_int_equal(sample_decode(job)->stopped, JOB_SAYS_YES);
        assert_int_equal(with_status(job, cases[i].status)->stopped, job_says(cases[i].stopped));
    }
}

TEST(an_mpi_job_with_an_evicted_worker_has_not_ended_before_its_launcher)
{
    cJSON *job = make("kubeflow.org/v2beta1", "MPIJob", "mpiReplicaSpecs: {Worker: {" POD "}}");
    assert_int_equal(with_status(job, "{conditions: [" IS("Failed", "True") "]}")->outcome,
                     JOB_UNFINISHED);
    sample_set(job, "status", "completionTime", "'2030-01-01T00:00:00Z'");
    assert_int_equal(sample_decode(job)->outcome, JOB_FAILED);
}

TEST(a_ray_jobs_submitter_is_charged_wherever_it_runs)
{
    expect_shape(ray("RayJob", RAY_JOB ", submissionMode: HTTPMode"), "head:1");
    cJSON *job = ray("RayJob", RAY_JOB ", submissionMode: SidecarMode, suspend: true");
    expect_shape(job, "head:1");
    assert_string_equal(
        text_at(sample_compose(job),
                "spec.podSets[0].template.spec.containers[1].resources.requests.cpu"),
        "500m");
    stop(job, start(job));
    assert_null(
        field_path_get(job, "spec.rayClusterSpec.headGroupSpec.template.spec.containers[1]"));

    job = ray("RayJob", RAY_JOB ", suspend: true");
    expect_shape(job, "head:1 submitter:1");
    const struct workload *workload = start(job);
    assert_string_equal(text_at(job, "spec.submitterPodTemplate.spec.nodeSelector.pool"), "spot");
    assert_string_equal(text_at(job, "spec.submitterPodTemplate.spec.containers[0].image"), "i");
    stop(job, workload);
}

TEST(a_ray_job_ends_when_its_deployment_does)
{
    cJSON *job = ray("RayJob", RAY_JOB);
    assert_int_equal(
        with_status(job, "{jobDeploymentStatus: Running, jobStatus: SUCCEEDED}")->outcome,
        JOB_UNFINISHED);
    assert_int_equal(
        with_status(job, "{jobDeploymentStatus: Complete, jobStatus: SUCCEEDED}")->outcome,
        JOB_SUCCEEDED);
    assert_int_equal(with_status(job, "{jobDeploymentStatus: ValidationFailed}")->outcome,
                     JOB_FAILED);
    const struct job *failed =
        with_status(job, "{jobDeploymentStatus: Complete, jobStatus: FAILED, message: oops}");
    assert_int_equal(failed->outcome, JOB_FAILED);
    assert_string_equal(failed->outcome_message, "oops");
}

TEST(a_ray_job_on_anothers_cluster_is_no_job)
{
    cJSON *job = ray("RayJob", "clusterSelector: {ray.io/cluster: shared}");
    assert_true(sample_decode(job)->ignored && !sample_decode(job)->meta.error);
    assert_string_equal(webhook_verdict(job), "");
    expect_refused(ray("RayJob", RAY_JOB ", clusterSelector: {a: b}"), "spec.clusterSelector");
}

TEST(what_cannot_be_charged_rightly_is_refused_by_field)
{
    expect_refused(ray("RayJob", "rayClusterSpec: {" HEAD "}"), "spec.shutdownAfterJobFinishes");
    expect_refused(ray("RayCluster", HEAD ", enableInTreeAutoscaling: true"),
                   "spec.enableInTreeAutoscaling");
    expect_refused(ray("RayCluster", ""), "spec.headGroupSpec.template");
    expect_refused(ray("RayCluster", HEAD ", workerGroupSpecs: 3"), "spec.workerGroupSpecs");
    expect_refused(ray("RayCluster", HEAD ", workerGroupSpecs: [{replicas: '8', " POD "}]"),
                   "spec.workerGroupSpecs[0].replicas");
    expect_refused(ray("RayCluster", HEAD ", workerGroupSpecs: [{groupName: head, " POD "}]"),
                   "head");
    expect_refused(sample_job("", "managedBy: " CONTROLLER_MULTIKUEUE), "spec.managedBy");
    expect_refused(
        make("kubeflow.org/v1", "JAXJob", "runPolicy: {managedBy: " CONTROLLER_MULTIKUEUE "}"),
        "spec.runPolicy.managedBy");
    expect_refused(make("kubeflow.org/v1", "JAXJob", ""), "pod template");
}

TEST(kubeflow_roles_come_in_kueues_order_however_they_are_spelt)
{
    cJSON *job = make("kubeflow.org/v1", "TFJob",
                      "runPolicy: {schedulingPolicy: {priorityClass: high}}, tfReplicaSpecs: {"
                      "Other: {" POD "}, Evaluator: {" POD "}, worker: {replicas: 4, " POD "},"
                      "PS: {replicas: 2, " POD "}, Chief: {" POD "}}");
    expect_shape(job, "chief:1 ps:2 worker:4 evaluator:1 other:1");
    assert_string_equal(sample_decode(job)->pod_class, "high");

    const struct job *failed =
        with_status(job, "{conditions: [{type: Succeeded, status: 'False'}, {type: Failed, status: "
                         "'True', message: oops, lastTransitionTime: '2030-01-01T00:00:00Z'}]}");
    assert_true(failed->outcome == JOB_FAILED && failed->finished_at);
    assert_string_equal(failed->outcome_message, "oops");
}

TEST(a_job_without_the_object_around_suspend_can_be_stopped)
{
    cJSON *job = make("kubeflow.org/v1", "JAXJob", "jaxReplicaSpecs: {Worker: {" POD "}}");
    stop(job, sample_keep(workload_decode(sample_compose(job))));
}

TEST(workers_rank_after_a_launcher_that_works)
{
    cJSON *job = make("kubeflow.org/v2beta1", "MPIJob",
                      "runPolicy: {suspend: true}, runLauncherAsWorker: true,"
                      "mpiReplicaSpecs: {Launcher: {" POD "}, Worker: {" POD "}}");
    const cJSON *roles = json_get(job, "spec.mpiReplicaSpecs");
    const struct workload *workload = start(job);
    assert_string_equal(
        meta_annotation(json_get(roles, "Worker.template"), ANNOTATION_POD_INDEX_OFFSET), "1");
    assert_null(meta_annotation(json_get(roles, "Launcher.template"), ANNOTATION_POD_INDEX_OFFSET));
    stop(job, workload);
}

TEST(an_app_wrapper_is_charged_for_all_that_it_wraps)
{
    expect_shape(wrapper("{template: {apiVersion: v1, kind: Service}}, {" WRAPPED_JOB "},"
                         "{template: {apiVersion: v1, kind: Pod, spec: {" SAMPLE_CONTAINERS "}}},"
                         "{template: {apiVersion: apps/v1, kind: Deployment,"
                         "            spec: {replicas: 2, " POD "}}},"
                         "{podSets: [{path: 'template.parts[0].template', replicas: 7}],"
                         " template: {apiVersion: example.com/v1, kind: Sim, parts: [{" POD "}]}}"),
                 "sample-0:3 sample-1:1 sample-2:2 sample-3:7");
    expect_shape(wrapper("{podSets: [{path: template.spec.template}], " WRAPPED_JOB "}"),
                 "sample-0:3");
    expect_refused(wrapper("{template: {apiVersion: apps/v1, kind: DaemonSet, spec: {" POD "}}}"),
                   "spec.components[0].podSets");
    expect_refused(wrapper("{podSets: [{path: template.spec.tfReplicaSpecs.PS.template}],"
                           " template: {apiVersion: kubeflow.org/v1, kind: TFJob,"
                           " spec: {tfReplicaSpecs: {PS: {" POD "}, Worker: {" POD "}}}}}"),
                   "spec.components[0].podSets");
    expect_refused(wrapper("{podSets: [{path: template.typo}], " WRAPPED_JOB "}"),
                   "spec.components[0].template.typo");
    expect_refused(wrapper("{template: {apiVersion: ray.io/v1, kind: RayCluster,"
                           " spec: {enableInTreeAutoscaling: true, " HEAD "}}}"),
                   "spec.components[0].template.spec.enableInTreeAutoscaling");
}

TEST(an_app_wrapper_starts_through_its_pod_set_infos_alone)
{
    cJSON *job = wrapper("{template: {apiVersion: v1, kind: Service}}, {" WRAPPED_JOB "},"
                         "{template: {apiVersion: ray.io/v1, kind: RayJob, spec: {"
                         " shutdownAfterJobFinishes: true, rayClusterSpec: {" HEAD ","
                         " workerGroupSpecs: [{replicas: 2, numOfHosts: 2, " POD "}]}}}}");
    expect_shape(job, "sample-0:3 sample-1:1 sample-2:4 sample-3:1");
    const cJSON *before = sample_keep_json(json_copy(job));
    const struct workload *workload = start(job);
    assert_null(field_path_get(job, "spec.components[0].podSetInfos"));
    assert_string_equal(text_at(job, "spec.components[1].podSetInfos[0].nodeSelector.pool"),
                        "spot");
    const cJSON *infos = field_path_get(job, "spec.components[2].podSetInfos");
    assert_int_equal(json_count(infos), 2); /* Its controller knows of no submitter. */
    assert_string_equal(text_at(infos, "[1].labels[" LABEL_POD_SET "]"), "sample-2");
    assert_string_equal(text_at(infos, "[1].schedulingGates[0].name"), GATE_TOPOLOGY);
    stop(job, workload);
    sample_expect_json(job, before);
}

TEST(a_failed_app_wrapper_keeps_its_quota_until_its_objects_are_gone)
{
    cJSON *job = wrapper("{" WRAPPED_JOB "}");
    const struct job *failing = with_status(
        job, "{phase: Failed, conditions: [{type: ResourcesDeployed, status: 'True'}]}");
    assert_int_equal(failing->outcome, JOB_UNFINISHED);
    assert_int_equal(with_status(job, "{phase: Failed}")->outcome, JOB_FAILED);
}

TEST(a_definition_in_the_configuration_makes_a_kind_or_replaces_one)
{
    const char *error;
    const struct config *config =
        load(ROW ", podSets: [{name: db, template: spec.db, optional: true},"
                 " {name: pair, template: spec.template, count: {default: 2}},"
                 " {name: part, forEach: spec.parts}], failed: {path: status.errors},"
                 " active: {path: status.roles.*.pods}}\n"
                 "  - {apiVersion: ray.io/v2, kind: RayCluster, resource: rayclusters,"
                 " suspend: spec.off, " ONE_SET,
             &error);
    assert_string_equal(str_or(error, ""), "");
    assert_true(config_has_framework(config, "example.com/sim"));
    assert_true(config_has_framework(config, "batch/job"));

    struct job_catalog *catalog = job_catalog_create(config);
    assert_string_equal(job_catalog_find(catalog, "ray.io/v1", "RayCluster")->version, "v2");
    const struct job_kind *kind = job_catalog_find(catalog, "example.com/v1", "Sim");
    cJSON *json = make("example.com/v1", "Sim", POD ", parts: [{spec: {" SAMPLE_CONTAINERS "}}]");
    const struct job *job = sample_keep(job_decode(kind, json));
    assert_string_equal(shape_of(job), "pair:2 part-0:1");
    assert_true(job->ready == JOB_SILENT && !job->active && job->outcome == JOB_UNFINISHED);
    sample_set(json, "status", "errors", "[lost]");
    sample_set(json, "status", "roles", "{a: {pods: 0}, b: {pods: 1}}");
    job = sample_keep(job_decode(kind, json));
    assert_true(job->outcome == JOB_FAILED && job->active && job->stopped == JOB_SILENT);
    job_catalog_destroy(catalog);
}

TEST(a_flaw_in_a_definition_is_named_by_line_and_key)
{
    static const char *const cases[][2] = {
        {ROW, ":5: integrations.kinds[0]: the key podSets is required"},
        {ROW ", podSets: []", "kinds[0].podSets: must have 1 to 18"},
        {ROW ",\n      podSets: [{name: a}]", ":6: integrations.kinds[0].podSets[0]: needs a name"},
        {ROW ", podSets: [{foreach: a}]", "did you mean forEach?"},
        {ROW ", podSets: [{forEach: a.*}]", "forEach: must be a path"},
        {ROW ", podSets: [{forEach: a, template: ''}]", "template: must not be empty"},
        {ROW ", podSets: [{name: a, template: b, order: [c]}]", "order: has no effect without"},
        {ROW ", " ONE_SET ", ready: Running", "ready: must be a test like"},
        {ROW ", " ONE_SET ", ready: {not: {}}", "ready: needs exactly one of"},
        {ROW ", " ONE_SET ", ready: {any: [{path: a, condition: B}]}", "any[0]: needs exactly one"},
        {ROW ", " ONE_SET ", ready: {condition: A, in: [b]}", "in: needs a path"},
        {ROW ", " ONE_SET ", refuse: [{when: {path: a}, field: a}]", "message is required"},
        {ROW ", " ONE_SET "}\n  - {" ROW ", " ONE_SET, ":6: integrations.kinds[1].kind: example"},
        {"apiVersion: batch/v1", "apiVersion: must be a CRD's group and version"},
        {"suspend: suspend", "suspend: must be a path like"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const char *error;
        assert_null(load(cases[i][0], &error));
        sample_expect_part(error, cases[i][1]);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(a_path_has_keys_indexes_and_brackets),
        SAMPLE_TEST(the_built_in_definitions_are_a_configuration_that_an_admin_could_write),
        SAMPLE_TEST(ray_workers_are_counted_as_kuberay_makes_them),
        SAMPLE_TEST(a_suspended_worker_group_has_no_pods),
        SAMPLE_TEST(each_kind_says_whether_it_has_stopped),
        SAMPLE_TEST(an_mpi_job_with_an_evicted_worker_has_not_ended_before_its_launcher),
        SAMPLE_TEST(a_ray_jobs_submitter_is_charged_wherever_it_runs),
        SAMPLE_TEST(a_ray_job_ends_when_its_deployment_does),
        SAMPLE_TEST(a_ray_job_on_anothers_cluster_is_no_job),
        SAMPLE_TEST(what_cannot_be_charged_rightly_is_refused_by_field),
        SAMPLE_TEST(kubeflow_roles_come_in_kueues_order_however_they_are_spelt),
        SAMPLE_TEST(a_job_without_the_object_around_suspend_can_be_stopped),
        SAMPLE_TEST(workers_rank_after_a_launcher_that_works),
        SAMPLE_TEST(an_app_wrapper_is_charged_for_all_that_it_wraps),
        SAMPLE_TEST(an_app_wrapper_starts_through_its_pod_set_infos_alone),
        SAMPLE_TEST(a_failed_app_wrapper_keeps_its_quota_until_its_objects_are_gone),
        SAMPLE_TEST(a_definition_in_the_configuration_makes_a_kind_or_replaces_one),
        SAMPLE_TEST(a_flaw_in_a_definition_is_named_by_line_and_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
