/* Pods: what the webhooks add and refuse, their roles, their Workloads and their starts. */
#include "jobs/pod_role.h"
#include "sample_jobs.h"
#include "unit/model/validation.h"
#include "usher/jobs/queued_pod.h"
#include "usher/model/queues.h"

#define GATES "schedulingGates: [{name: " GATE_ADMISSION "}]"
#define POD(labels, annotations, spec)                                                             \
    "{metadata: {name: p, namespace: ns, uid: u, resourceVersion: '7', labels: {" labels "},"      \
    " annotations: {" annotations "}}, spec: {" SAMPLE_CONTAINERS ", " spec "}}"
#define QUEUED LABEL_QUEUE_NAME ": q, " LABEL_MANAGED ": 'true'"
#define IN_GROUP QUEUED ", " LABEL_POD_GROUP ": g"
#define OF_TWO ANNOTATION_POD_GROUP_TOTAL ": '2'"

static const char *
role_of(const char *yaml)
{
    return sample_keep_text(pod_role_name(sample("%s", yaml)));
}

TEST(a_role_is_the_hash_of_the_shape_unless_it_is_preset)
{
    /* The first digits of the SHA-256 of the shape, written out as JSON with sorted keys. */
    assert_string_equal(role_of("{spec: {priority: 0, containers: [{name: a, image: b,"
                                " resources: {requests: {cpu: '1'}, limits: {cpu: '2'}}}]}}"),
                        "4576969b");
    assert_string_equal(role_of(POD("a: b", "", "hostname: h")), role_of(POD("", "", "")));
    assert_string_not_equal(role_of(POD("", "", "nodeSelector: {a: b}")), role_of(POD("", "", "")));
    assert_string_equal(role_of(POD("", ANNOTATION_ROLE ": worker", "")), "worker");
}

TEST(making_a_pod_managed_keeps_what_it_has_and_can_be_repeated)
{
    cJSON *pod = sample(POD("rank: '3', " LABEL_POD_SET ": old",
                            ANNOTATION_WORKLOAD ": old, " ANNOTATION_ROLE
                                                ": r, " ANNOTATION_POD_GROUP_INDEX_LABEL ": rank",
                            "schedulingGates: [{name: own}]"));
    pod_make_managed(pod, true);
    pod_make_managed(pod, true);
    sample_expect_json(json_get(pod, "metadata.finalizers"), sample("[" FINALIZER_MANAGED "]"));
    sample_expect_json(
        json_get(pod, "metadata.labels"),
        sample("{rank: '3', " LABEL_MANAGED ": 'true', " LABEL_POD_GROUP_INDEX ": '3'}"));
    sample_expect_json(
        json_get(pod, "spec.schedulingGates"),
        sample("[{name: own}, {name: " GATE_ADMISSION "}, {name: " GATE_TOPOLOGY "}]"));
    assert_null(meta_annotation(pod, ANNOTATION_WORKLOAD));
}

TEST(a_pod_of_a_serving_owner_is_gated_without_a_finalizer)
{
    cJSON *pod = sample(POD("", ANNOTATION_SUSPENDING_PARENT ": deployment", ""));
    pod_make_managed(pod, false);
    assert_null(json_get(pod, "metadata.finalizers"));
    sample_expect_json(json_get(pod, "spec.schedulingGates"),
                       sample("[{name: " GATE_ADMISSION "}]"));
}

static const struct queued_pod *
decode(const cJSON *object)
{
    return sample_keep(queued_pod_decode(object));
}

TEST(a_pod_that_merely_inherits_the_managed_label_is_not_ours)
{
    assert_false(decode(sample(POD(QUEUED, "", "")))->managed);
    assert_true(decode(sample(POD(QUEUED, "", GATES)))->managed);
    assert_true(decode(sample(POD(QUEUED, ANNOTATION_ROLE ": r", "")))->managed);
}

static cJSON *
compose(const cJSON *object, int32_t count)
{
    const struct queued_pod *pod = decode(object);
    struct job job = pod->job;
    if (pod->group) {
        job.kind = &pod_group_kind;
        job.meta.name = pod->group;
    }
    struct pod_role role = {pod, object, count};
    return sample_keep_json(pods_compose_workload(&job, &role, 1, sample_config()));
}

TEST(a_plain_pod_controls_its_workload_and_a_groups_bears_its_name)
{
    const cJSON *plain = compose(sample(POD(QUEUED, "", GATES)), 1);
    assert_string_equal(json_string(plain, "metadata.name"), "pod-p-916b0");
    sample_expect_json(json_get(plain, "metadata.ownerReferences"),
                       sample("[{apiVersion: v1, kind: Pod, name: p, uid: u, controller: true,"
                              " blockOwnerDeletion: true}]"));

    const cJSON *group =
        compose(sample(POD(IN_GROUP, OF_TWO ", " ANNOTATION_ROLE ": r", GATES)), 2);
    assert_string_equal(json_string(group, "metadata.name"), "g");
    assert_string_equal(meta_annotation(group, ANNOTATION_GROUP_WORKLOAD), "true");
    sample_expect_json(json_get(group, "spec.podSets"),
                       sample("[{name: r, count: 2, template: {spec: {" SAMPLE_CONTAINERS "}},"
                              " topologyRequest: {podIndexLabel: " LABEL_POD_GROUP_INDEX "}}]"));
}

/* Returns the conflict, or else starts 'object'. */
static const char *
start(cJSON *object, const char *assignment)
{
    cJSON *json = compose(object, 1);
    json_add(json, "status",
             json_copy(sample("{admission: {clusterQueue: c, podSetAssignments:"
                              " [{name: main, flavors: {cpu: f}, resourceUsage: {cpu: 1}, %s}]}}",
                              assignment)));
    const struct flavor *flavor =
        sample_keep(flavor_decode(sample("{metadata: {name: f}, spec: {nodeLabels: {pool: a}}}")));
    struct table flavors = {0};
    table_put(&flavors, NULL, flavor->meta.name, flavor);
    cJSON *patch;
    char *conflict = queued_pod_start_patch(decode(object), sample_keep(workload_decode(json)),
                                            &flavors, &patch);
    table_destroy(&flavors);
    if (conflict) {
        return sample_keep_text(conflict);
    }
    sample_keep_json(patch);
    sample_expect_json(json_first(patch),
                       sample("{op: replace, path: /metadata/resourceVersion, value: '7'}"));
    json_set((cJSON *) json_first(patch), "op", json_add_string(NULL, NULL, "test"));
    assert_true(sample_apply(object, patch));
    return NULL;
}

#define ALL_GATES                                                                                  \
    "schedulingGates: [{name: " GATE_ADMISSION "}, {name: " GATE_TOPOLOGY "}, {name: own}]"
#define PLACED                                                                                     \
    "topologyAssignment: {levels: [h], slices: [{domainCount: 1, valuesPerLevel:"                  \
    " [{universal: node}], podCounts: {universal: 1}}]}"

TEST(a_start_lifts_the_topology_gate_only_without_a_placement)
{
    cJSON *pod = sample(POD(QUEUED, "", ALL_GATES));
    assert_null(start(pod, ""));
    sample_expect_json(json_get(pod, "spec.schedulingGates"), sample("[{name: own}]"));
    sample_expect_json(json_get(pod, "spec.nodeSelector"), sample("{pool: a}"));
    assert_string_equal(meta_label(pod, LABEL_POD_SET), "main");

    pod = sample(POD(QUEUED, "", ALL_GATES));
    assert_null(start(pod, PLACED));
    assert_true(pod_has_gate(pod, GATE_TOPOLOGY) && !pod_has_gate(pod, GATE_ADMISSION));
}

TEST(a_pod_that_cannot_follow_its_admission_is_not_started)
{
    sample_expect_part(start(sample(POD(QUEUED, "", GATES ", nodeSelector: {pool: b}")), ""),
                       "pool is \"b\", but ResourceFlavor f needs \"a\"");
    sample_expect_part(start(sample(POD(QUEUED, "", GATES)), PLACED), "lacks the scheduling gate");
}

static void
validate(const cJSON *object, const cJSON *old, struct field_errors *errors)
{
    pod_validate(object, old, &(struct job_context){.topology_aware = true}, errors);
}

TEST(a_new_pod_must_make_sense)
{
    VALIDATION_EXPECT(
        validate, {POD(IN_GROUP, OF_TWO, "")},
        {POD(QUEUED, ANNOTATION_SLICE_TOPOLOGY ": rack, " ANNOTATION_SLICE_SIZE ": '8'", "")},
        {POD(LABEL_MANAGED ": 'no'", "", ""), "can only be 'true'"},
        {POD(IN_GROUP, "", ""), "total-count]: Required"},
        {POD(QUEUED, OF_TWO, ""), "pod-group-name]: Required"},
        {POD(IN_GROUP, ANNOTATION_POD_GROUP_TOTAL ": '0'", ""), "at least 1"},
        {POD(QUEUED, OF_TWO ", " LABEL_POD_GROUP ": Big_Group", ""),
         "annotations[" LABEL_POD_GROUP},
        {POD(IN_GROUP, OF_TWO ", " ANNOTATION_ROLE ": a.b", ""), "must be a DNS label"},
        {POD(IN_GROUP ", " LABEL_PREBUILT_WORKLOAD ": w", OF_TWO, ""), "should be equal"},
        {POD(QUEUED, ANNOTATION_SLICE_SIZE ": '2'", ""),
         "metadata.annotations[" ANNOTATION_SLICE_SIZE "]: Forbidden"},
        {POD(QUEUED, ANNOTATION_ELASTIC ": 'true'", ""), "elastic"},
        {POD(QUEUED, "", "nodeName: n"), "spec.nodeName: Forbidden"});
}

TEST(an_update_cannot_take_a_pod_out_of_its_terms)
{
    VALIDATION_EXPECT(
        validate,
        {POD(LABEL_QUEUE_NAME ": r, " LABEL_MANAGED ": 'true'", "", GATES), NULL,
         POD(QUEUED, "", GATES)},
        {POD(QUEUED, ANNOTATION_WORKLOAD ": w", ""), NULL, POD(QUEUED, "", GATES)},
        {POD(QUEUED, "", ""), "once the pod has quota", POD(QUEUED, "", GATES)},
        {POD(LABEL_QUEUE_NAME ": r, " LABEL_MANAGED ": 'true'", "", ""), "has started",
         POD(QUEUED, "", "")},
        {POD(LABEL_QUEUE_NAME ": q", "", ""), "is queued", POD(QUEUED, "", "")},
        {POD(QUEUED, "", "overhead: {cpu: 1}"), "outgrow its quota", POD(QUEUED, "", "")},
        {POD(QUEUED, "", ""), NULL, POD(QUEUED, "", "overhead: {cpu: 1}")},
        {POD(IN_GROUP, OF_TWO, GATES), "is queued", POD(QUEUED, "", GATES)},
        {POD(IN_GROUP, OF_TWO, GATES), "can't be converted",
         POD(IN_GROUP, OF_TWO ", " ANNOTATION_RETRIABLE ": 'false'", GATES)});
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(a_role_is_the_hash_of_the_shape_unless_it_is_preset),
        SAMPLE_TEST(making_a_pod_managed_keeps_what_it_has_and_can_be_repeated),
        SAMPLE_TEST(a_pod_of_a_serving_owner_is_gated_without_a_finalizer),
        SAMPLE_TEST(a_pod_that_merely_inherits_the_managed_label_is_not_ours),
        SAMPLE_TEST(a_plain_pod_controls_its_workload_and_a_groups_bears_its_name),
        SAMPLE_TEST(a_start_lifts_the_topology_gate_only_without_a_placement),
        SAMPLE_TEST(a_pod_that_cannot_follow_its_admission_is_not_started),
        SAMPLE_TEST(a_new_pod_must_make_sense),
        SAMPLE_TEST(an_update_cannot_take_a_pod_out_of_its_terms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
