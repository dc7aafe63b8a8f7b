/* Feeds damaged objects to every decoder, and what they make of them to whatever comes next. */
#include "unit/jobs/sample_jobs.h"
#include "usher/base/yaml.h"
#include "usher/jobs/job_patch.h"
#include "usher/model/demand.h"
#include "usher/model/queues.h"

#define ROUNDS 2000

#define POD_SPEC                                                                                   \
    "{containers: [{name: c, env: [{name: A, value: a}, {name: A}], args: [a],"                    \
    "   resources: {requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 2}}}],"                         \
    " initContainers: [{restartPolicy: Always, resources: {limits: {gpu: 1}}}],"                   \
    " resources: {limits: {cpu: 4}}, overhead: {}, nodeSelector: {a: b},"                          \
    " schedulingGates: [{name: g}], tolerations: [{key: k, operator: Exists}],"                    \
    " affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:"                   \
    "   {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Gt, values: ['1']}],"          \
    "     matchFields: [{key: metadata.name, operator: In, values: [a]}]}]}}}}"

/* Replaces or removes one value, anywhere below 'json'. */
static void
damage_once(cJSON *json)
{
    static const char *const values[] = {
        "null",       "true",
        "0",          "-1",
        "0.5",        "1e300",
        "2147483648", "-99999999999999999999999",
        "\"\"",       "\"x\"",
        "\"9Ei\"",    "\"-1\"",
        "\"1e999\"",  "\"\\u0000\"",
        "[]",         "{}",
        "[null]",     "[[]]",
        "[{},{}]",    "[\"x\",\"x\"]",
        "{\"\":1}",   "{\"a\":[],\"a\":{}}",
    };
    VEC(cJSON *) parents = {0};
    VEC_PUSH(&parents, json);
    for (size_t i = 0; i < parents.n; i++) {
        JSON_FOR_EACH (child, parents.items[i]) {
            if (json_first(child)) {
                VEC_PUSH(&parents, (cJSON *) child);
            }
        }
    }
    cJSON *parent = parents.items[sample_random(parents.n)];
    VEC_DESTROY(&parents);

    cJSON *victim = cJSON_GetArrayItem(parent, (int) sample_random(json_count(parent)));
    cJSON *value = json_parse_string(values[sample_random(ARRAY_SIZE(values))]);
    cJSON_DetachItemViaPointer(parent, victim);
    json_add(parent, json_is_array(parent) ? NULL : victim->string, value);
    json_free(victim);
}

/* Returns how many of the damaged copies 'use' found to be in error. */
static int
feed(const cJSON *object, bool (*use)(const cJSON *damaged))
{
    assert_false(use(object));
    int n_errors = 0;
    for (int i = 0; i < ROUNDS; i++) {
        cJSON *copy = json_copy(object);
        for (uint64_t n = 1 + sample_random(3); n; n--) {
            damage_once(copy);
        }
        n_errors += use(copy);
        json_free(copy);
    }
    return n_errors;
}

static void
check_member(const struct tree_member *member)
{
    assert_true(member->weight >= 0);
    VEC_FOR_EACH (group, &member->groups) {
        VEC_FOR_EACH (flavor, &group->flavors) {
            for (size_t i = 0; i < group->resources.n; i++) {
                assert_true(flavor->flavor && group->resources.items[i]);
                assert_true(flavor->quotas[i].nominal >= 0);
                assert_true(flavor->quotas[i].borrowing_limit >= LIMIT_UNSET);
            }
        }
    }
}

static bool
use_as_every_plain_kind(const cJSON *json)
{
    const struct cluster_queue *queue = cluster_queue_decode(json);
    const struct cohort *cohort = cohort_decode(json);
    const struct node *node = node_decode(json);
    check_member(&queue->member);
    check_member(&cohort->member);
    assert_true(node_equal(node, node));
    selector_matches(&queue->namespaces, &node->labels);

    const void *objects[] = {
        queue,
        cohort,
        node,
        flavor_decode(json),
        topology_decode(json),
        admission_check_decode(json),
        local_queue_decode(json),
        priority_class_decode(json),
        namespace_decode(json),
        limit_range_decode(json),
        runtime_class_decode(json),
    };
    bool failed = false;
    for (size_t i = 0; i < ARRAY_SIZE(objects); i++) {
        failed |= ((const struct meta *) objects[i])->error != NULL;
        rc_unref(objects[i]);
    }
    return failed;
}

TEST(no_damage_to_a_queue_or_a_node_does_harm)
{
    const cJSON *object = sample(
        "{metadata: {name: a, resourceVersion: '1', finalizers: [f], labels: {a: b},"
        "   annotations: {usher/min-runtime: 1m, usher/preemption-fence: 'true'}},"
        " value: 1, overhead: {podFixed: {cpu: 1}},"
        " spec: {cohortName: c, clusterQueue: q, controllerName: k, stopPolicy: Hold,"
        "   fairSharing: {weight: 2}, nodeLabels: {a: b}, levels: [{nodeLabel: a}, {nodeLabel: b}],"
        "   nodeTaints: &t [{key: k, effect: NoSchedule}], taints: *t, tolerations: *t,"
        "   limits: [{type: Container, min: {cpu: 1}, default: {cpu: 2}}],"
        "   namespaceSelector: {matchLabels: {a: b},"
        "     matchExpressions: [{key: a, operator: In, values: [b]}]},"
        "   admissionChecksStrategy: {admissionChecks: [{name: k, onFlavors: [f]}]},"
        "   resourceGroups: [{coveredResources: [cpu, gpu], flavors: [{name: f, resources: &r ["
        "     {name: cpu, nominalQuota: 1, borrowingLimit: 1}, {name: gpu, nominalQuota: 1}]},"
        "     {name: g, resources: *r}]}]},"
        " status: {allocatable: {cpu: 1}, conditions: [{type: Ready, status: 'True'}]}}");
    assert_in_range(feed(object, use_as_every_plain_kind), ROUNDS / 4, ROUNDS - 1);
}

static bool
check_demand(const struct pod_sets *sets, const reclaimable_span *reclaimable)
{
    const struct demand *demand = demand_compute(sets, reclaimable, &(struct demand_context){0});
    VEC_FOR_EACH (item, demand) {
        assert_in_range(item->min_count, 0, item->count);
        assert_in_range(item->count, 0, INT32_MAX);
        VEC_FOR_EACH (amount, &item->quota) {
            assert_true(amount->value >= 0);
        }
        pod_spec_affinity_matches(item->spec, "a", &item->spec->node_selector);
        rc_unref(pod_usage_compute(item->spec));
    }
    bool failed = demand->error;
    assert_true(failed || !sets->error);
    rc_unref(demand);
    return failed;
}

static bool
use_workload(const cJSON *json)
{
    const struct workload *workload = workload_decode(json);
    bool failed =
        check_demand(workload->pod_sets, &workload->extras->reclaimable) || workload->meta.error;
    if (workload->admission) {
        cJSON *encoded = admission_encode(workload->admission);
        const struct admission *again = admission_decode(encoded);
        assert_true(admission_equal(workload->admission, again));
        rc_unref(again);
        json_free(encoded);
    }
    char *claim = json_to_string(json_member(json, "status"));
    rc_unref(claim_decode(claim));
    free(claim);
    rc_unref(workload);
    return failed;
}

TEST(no_damage_to_a_workload_does_harm)
{
    const cJSON *object = sample(
        "{metadata: {ownerReferences: [{controller: true, uid: u}]},"
        " spec: {podSets: [{name: a, count: 4, minCount: 2, template: {spec: " POD_SPEC "},"
        "   topologyRequest: {required: a,"
        "     podsetSliceRequiredTopologyConstraints: [{topology: b, size: 2}]}}]},"
        " status: {v: 1, expires: '2030-01-01T00:00:00Z', victims: [a/b],"
        "   conditions: [{type: A, status: 'True'}], unhealthyNodes: [{name: a}],"
        "   reclaimablePods: [{name: a, count: 1}], admissionChecks: [{name: k, state: Ready}],"
        "   schedulingStats: {evictions: [{reason: r, count: 1}]},"
        "   admission: {clusterQueue: q, podSetAssignments: [{name: a, count: 4, flavors: {cpu: f},"
        "     resourceUsage: {cpu: 4}, topologyAssignment: {levels: [a, b], slices: [{"
        "       domainCount: 2, podCounts: {individual: [1, 3]}, valuesPerLevel:"
        "       [{universal: a}, {individual: {prefix: p, roots: [a, b]}}]}]}}]}}}");
    assert_in_range(feed(object, use_workload), ROUNDS / 4, ROUNDS - 1);
}

/* A job that did not match its own Workload would have it rewritten for ever. */
static bool
use_job(const struct job_kind *kind, const cJSON *json)
{
    const struct job *job = job_decode(kind, json);
    check_demand(job->pod_sets, &job->reclaimable);
    cJSON *composed = job_compose_workload(job, json, sample_config());
    const char *status = "{\"admission\":{\"clusterQueue\":\"q\",\"podSetAssignments\":"
                         "[{\"count\":2},{\"name\":\"leader\"},{\"name\":\"workers\"}]}}";
    const struct workload *pending = workload_decode(composed);
    json_add(composed, "status", json_parse_string(status));
    const struct workload *admitted = workload_decode(composed);
    assert_true(job_matches(job, pending));

    struct job_patch start, stop;
    free(job_start_patch(job, admitted, &(struct table){0}, &start));
    job_stop_patch(job, pending->pod_sets, &stop);
    bool failed = job->meta.error;
    json_free(start.body);
    json_free(stop.body);
    json_free(composed);
    rc_unref(pending);
    rc_unref(admitted);
    rc_unref(job);
    return failed;
}

static bool
use_batch_job(const cJSON *json)
{
    return use_job(job_kind_find("batch/v1", "Job"), json);
}

static bool
use_jobset(const cJSON *json)
{
    return use_job(job_kind_find("jobset.x-k8s.io/v1alpha2", "JobSet"), json);
}

TEST(no_damage_to_a_job_does_harm)
{
    cJSON *job = sample_job("annotations: {" ANNOTATION_MIN_PARALLELISM ": '2'}",
                            "parallelism: 4, completions: 4, completionMode: Indexed");
    sample_set(job, "spec.template", "spec", POD_SPEC);
    sample_set(
        job, "spec.template.metadata.annotations", ANNOTATION_ADDED,
        "'{\"v\":1,\"labels\":[1],\"tolerations\":{\"a\":1},\"size\":{\"from\":9,\"to\":4}}'");
    sample_set(job, "", "status",
               "{succeeded: 1, ready: 1, completedIndexes: '0-1', conditions: [{type: Failed}]}");
    assert_in_range(feed(job, use_batch_job), ROUNDS / 4, ROUNDS - 1);

    cJSON *jobset = sample_jobset();
    sample_set(jobset, "status", "replicatedJobsStatus", "[{name: workers, succeeded: 2}]");
    assert_in_range(feed(jobset, use_jobset), ROUNDS / 4, ROUNDS - 1);
}

static const struct job_kind *damaged_kind;

static bool
use_damaged_kind(const cJSON *json)
{
    return use_job(damaged_kind, json);
}

TEST(no_damage_to_another_projects_job_does_harm)
{
    static const char *const examples[] = {"rayjob", "mpijob", "appwrapper"};
    for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
        char *error = NULL;
        const char *path =
            sample_keep_text(xasprintf("config/examples/kinds/%s.yaml", examples[i]));
        cJSON *job = (cJSON *) json_first(sample_keep_json(yaml_load_file(path, &error)));
        assert_null(error);
        damaged_kind = job_kind_find(json_string(job, "apiVersion"), json_string(job, "kind"));
        assert_in_range(feed(job, use_damaged_kind), ROUNDS / 4, ROUNDS - 1);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(no_damage_to_a_queue_or_a_node_does_harm),
        SAMPLE_TEST(no_damage_to_a_workload_does_harm),
        SAMPLE_TEST(no_damage_to_a_job_does_harm),
        SAMPLE_TEST(no_damage_to_another_projects_job_does_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
