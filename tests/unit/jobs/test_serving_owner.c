/* Deployments, StatefulSets and LeaderWorkerSets: their marks, their rules and their pods. */
#include "unit/model/sample.h"
#include "usher/jobs/serving_owner.h"

#define LWS "leaderworkerset.sigs.k8s.io/"
#define CPU(n) "{spec: {containers: [{name: c, resources: {limits: {cpu: " #n "}}}]}}"
#define LABEL(key, value) "{metadata: {labels: {" key ": " value "}}}"
#define TEMPLATE(text) "{spec: {template: " text "}}"
#define GROUP(text) "{spec: {leaderWorkerTemplate: {" text "}}}"
#define UNQUEUED LABEL(LABEL_QUEUE_NAME, "null")
#define READY "{status: {replicas: 2, readyReplicas: 1}}"
#define AT_ZERO "{spec: {replicas: 0}}"

static const struct job_kind *const deployment = &serving_kinds[SERVING_DEPLOYMENT];
static const struct job_kind *const set = &serving_kinds[SERVING_STATEFUL_SET];
static const struct job_kind *const lws = &serving_kinds[SERVING_LEADER_WORKER_SET];
static const struct job_context context = {.topology_aware = true};
static const struct config config = {.topology_aware = true};

static cJSON *
overlay(cJSON *object, const cJSON *patch)
{
    JSON_FOR_EACH (member, patch) {
        cJSON *part = (cJSON *) json_member(object, member->string);
        if (json_is_null(member)) {
            json_remove(object, member->string);
        } else if (json_is_object(member) && part) {
            overlay(part, member);
        } else {
            json_set(object, member->string, json_copy(member));
        }
    }
    return object;
}

/* As the mutating webhook passes it on.  Without 'old' the patch is to a plain one of the kind. */
static cJSON *
submit(const struct job_kind *kind, const cJSON *old, const char *patch)
{
    cJSON *object =
        old ? sample_keep_json(json_copy(old))
            : sample("{metadata: {name: x, namespace: ns, uid: u, labels: {" LABEL_QUEUE_NAME
                     ": q}}, spec: {replicas: 2, %s}}",
                     kind == lws ? "leaderWorkerTemplate: {size: 3, leaderTemplate: " CPU(
                                       2) ", workerTemplate: " CPU(1) "}"
                                 : "template: " CPU(1));
    if (meta_label(overlay(object, sample("%s", patch)), LABEL_QUEUE_NAME)) {
        serving_owner_mark(kind, object, old, &context);
    }
    return object;
}

static const struct serving_owner *
decode(const struct job_kind *kind, const cJSON *object)
{
    return sample_keep(serving_owner_decode(kind, object, &config));
}

TEST(workloads_have_the_names_and_pod_sets_that_kueue_gives_them)
{
    const struct serving_owner *one = decode(set, submit(set, NULL, "{}"));
    const struct serving_owner *many = decode(lws, submit(lws, NULL, "{status: {replicas: 4}}"));
    assert_string_equal(sample_keep_text(serving_owner_workload_name(one, 0, &config)),
                        "statefulset-x-6e5fe");
    assert_string_equal(sample_keep_text(serving_owner_old_workload_name(one, &config)),
                        "statefulset-x-01822");
    assert_string_equal(sample_keep_text(serving_owner_workload_name(many, 3, &config)),
                        "leaderworkerset-x-3-6d67c");
    assert_int_equal(many->n_groups, 4);

    const cJSON *workload = sample_keep_json(serving_owner_compose_workload(many, 3));
    sample_expect_json(json_get(workload, "metadata.ownerReferences"),
                       sample("[{apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet,"
                              " name: x, uid: u}]"));
    const struct workload *stored = sample_keep(workload_decode(workload));
    assert_string_equal(stored->pod_sets->items[1].name, "worker");
    assert_int_equal(stored->pod_sets->items[1].count, 2);
    assert_string_equal(stored->pod_sets->items[1].topology->index_label, LWS "worker-index");
    assert_true(serving_owner_fits(many, stored));
    assert_false(serving_owner_fits(decode(lws, submit(lws, NULL, GROUP("size: 4"))), stored));
    assert_false(serving_owner_fits(
        decode(lws, submit(lws, NULL, GROUP("workerTemplate: " CPU(3)))), stored));
}

TEST(only_what_is_queued_and_gated_calls_for_a_workload)
{
    assert_true(decode(set, submit(set, NULL, UNQUEUED))->job.ignored);
    cJSON *part = submit(set, NULL, LABEL(LWS "name", "whole"));
    assert_false(decode(set, part)->job.ignored);
    overlay(part, sample("{metadata: {ownerReferences: [{kind: Pod, uid: p, controller: true}]}}"));
    assert_true(decode(set, part)->job.ignored);
    cJSON *unseen = overlay(submit(set, NULL, UNQUEUED), sample(LABEL(LABEL_QUEUE_NAME, "q")));
    assert_null(decode(set, unseen)->workload_text);
    sample_expect_part(decode(set, unseen)->job.meta.error, "without Usher's webhook");
    assert_int_equal(decode(lws, submit(lws, NULL, "{spec: {replicas: 2000000000}}"))->n_groups,
                     MAX_SERVING_GROUPS);
}

TEST(a_template_that_was_copied_from_a_started_job_loses_its_pass)
{
    const cJSON *copy =
        submit(set, NULL, TEMPLATE("{metadata: {annotations: {" ANNOTATION_WORKLOAD ": w}}}"));
    assert_null(meta_annotation(json_get(copy, "spec.template"), ANNOTATION_WORKLOAD));
}

TEST(a_deployment_hands_its_labels_down_and_keeps_its_marks)
{
    const cJSON *first = submit(deployment, NULL, LABEL(LABEL_PRIORITY_CLASS, "low"));
    const cJSON *second = submit(deployment, first, LABEL(LABEL_PRIORITY_CLASS, "high"));
    const cJSON *third = submit(deployment, second, TEMPLATE("{metadata: null}"));
    const cJSON *marks = sample("{annotations: {" ANNOTATION_SUSPENDING_PARENT ": deployment},"
                                " labels: {" LABEL_QUEUE_NAME ": q, " LABEL_MANAGED
                                ": 'true', " LABEL_PRIORITY_CLASS ": high}}");
    sample_expect_json(json_get(second, "spec.template.metadata"), marks);
    sample_expect_json(json_get(third, "spec.template.metadata"), marks);
}

TEST(a_template_that_kueue_marked_is_not_rolled_out_by_a_hold)
{
    cJSON *old = submit(set, NULL, "{}");
    json_remove(json_edit(old, "spec.template.metadata"), "labels");
    const cJSON *held =
        submit(set, old, "{metadata: {annotations: {" ANNOTATION_HOLD ": 'true'}}}");
    sample_expect_json(json_get(held, "spec"), json_get(old, "spec"));
}

TEST(a_pod_finds_its_replica_and_its_role)
{
    static const struct {
        const char *name, *labels, *annotations, *role;
        int32_t index;
    } cases[] = {
        {"x-7", "", "", "leader", 7},
        {"x-7-1", LWS "group-index: '7'", LWS "leader-name: x-7", "worker", 7},
        {"x-7-1", "", LWS "leader-name: x-7", "worker", -1},
        {"x-10000", "", "", "leader", -1},
    };
    const struct serving_owner *owner = decode(lws, submit(lws, NULL, "{}"));
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        cJSON *pod = sample("{metadata: {name: %s, labels: {" LWS "name: x, %s},"
                            " annotations: {" ANNOTATION_SUSPENDING_PARENT ": %s, %s}}}",
                            cases[i].name, cases[i].labels, lws->framework, cases[i].annotations);
        struct serving_owner_link link;
        assert_true(serving_owner_link_read(pod, &link));
        assert_string_equal(link.name, "x");
        assert_int_equal(link.index, cases[i].index);
        serving_owner_adopt_pod(owner, "w", pod);
        assert_string_equal(pod_group_name(pod), "w");
        assert_string_equal(meta_annotation(pod, ANNOTATION_ROLE), cases[i].role);
        assert_string_equal(meta_annotation(pod, ANNOTATION_POD_GROUP_TOTAL), "3");
    }
}

TEST(edits_that_could_put_pods_on_a_wrong_charge_are_refused)
{
    const struct {
        const struct job_kind *kind;
        const char *stored, *edit; /* No 'stored' for a creation. */
        const char *refusal;       /* "" if there is none. */
    } cases[] = {
        {set, NULL, "{}", ""},
        {lws, NULL, GROUP("size: 1"), ""},
        {set, NULL, LABEL(LABEL_QUEUE_NAME, "A_"), "queue-name"},
        {set, NULL, LABEL(LABEL_PREBUILT_WORKLOAD, "w"), "cannot take a prebuilt"},
        {deployment, NULL, TEMPLATE("{spec: {nodeName: n1}}"), "spec.template.spec.nodeName"},
        {lws, NULL, GROUP("workerTemplate: 1"), "must be a pod template"},
        {lws, NULL, "{spec: {replicas: 10001}}", "at most 10000"},
        {deployment, "{}", LABEL(LABEL_QUEUE_NAME, "other"), ""},
        {deployment, READY, LABEL(LABEL_QUEUE_NAME, "other"), "while a replica is ready"},
        {deployment, READY, LABEL(LABEL_PRIORITY_CLASS, "high"), "cannot be added"},
        {lws, "{}", UNQUEUED, "cannot be removed"},
        {deployment, UNQUEUED, LABEL(LABEL_QUEUE_NAME, "q"), "outside quota"},
        {set, "{metadata: {labels: null}, spec: {replicas: 0}}", LABEL(LABEL_QUEUE_NAME, "q"), ""},
        {set, "{metadata: {labels: null}, spec: {replicas: 0}}",
         "{metadata: {labels: {" LABEL_QUEUE_NAME ": q}}, spec: {replicas: 1}}", "outside quota"},
        {deployment, READY, TEMPLATE(CPU(2)), ""},
        {set, "{}", TEMPLATE(CPU(2)), "spec.template.spec: Forbidden"},
        {set, "{}", TEMPLATE("{spec: {nodeSelector: {a: b}}}"), "immutable"},
        {set, "{}", TEMPLATE("{metadata: {annotations: {" ANNOTATION_REQUIRED_TOPOLOGY ": rack}}}"),
         "topology request"},
        {set, READY, TEMPLATE("{spec: {hostname: h}}"), ""},
        {set, "{}", "{spec: {replicas: 3}}", "except to or from 0"},
        {set, READY, AT_ZERO, ""},
        {set, AT_ZERO, "{spec: {replicas: 3}}", ""},
        {set, "{spec: {replicas: 0}, status: {replicas: 1}}", "{spec: {replicas: 3}}",
         "in progress"},
        {lws, READY, "{spec: {replicas: 3}}", ""},
        {lws, "{}", GROUP("size: 4"), "size"},
        {lws, "{}", GROUP("leaderTemplate: null"), "added or removed"},
        {lws, "{}", GROUP("workerTemplate: " CPU(2)), "workerTemplate.spec"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const struct job_kind *kind = cases[i].kind;
        const cJSON *old = cases[i].stored ? submit(kind, NULL, cases[i].stored) : NULL;
        struct field_errors errors = {0};
        struct buf text = {0};
        serving_owner_validate(kind, submit(kind, old, cases[i].edit), old, &context, &errors);
        field_errors_format(&errors, &text);
        if (*cases[i].refusal) {
            sample_expect_part(buf_string(&text), cases[i].refusal);
        } else {
            assert_string_equal(buf_string(&text), "");
        }
        field_errors_destroy(&errors);
        buf_destroy(&text);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(workloads_have_the_names_and_pod_sets_that_kueue_gives_them),
        SAMPLE_TEST(only_what_is_queued_and_gated_calls_for_a_workload),
        SAMPLE_TEST(a_template_that_was_copied_from_a_started_job_loses_its_pass),
        SAMPLE_TEST(a_deployment_hands_its_labels_down_and_keeps_its_marks),
        SAMPLE_TEST(a_template_that_kueue_marked_is_not_rolled_out_by_a_hold),
        SAMPLE_TEST(a_pod_finds_its_replica_and_its_role),
        SAMPLE_TEST(edits_that_could_put_pods_on_a_wrong_charge_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
