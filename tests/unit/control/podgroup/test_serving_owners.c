/* StatefulSets and LeaderWorkerSets from creation to deletion, through the whole controller. */
#include "control/modules.h"
#include "unit/control/simulated_cluster.h"
#include "usher/base/log.h"

#define LWS "leaderworkerset.sigs.k8s.io/"
#define TEMPLATE "{spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}"
#define GROUP_SIZE 2
#define MOST_PODS 4

static const struct job_kind *const sets = &serving_kinds[SERVING_STATEFUL_SET];
static const struct job_kind *const serving = &serving_kinds[SERVING_LEADER_WORKER_SET];

static void
declare(const struct job_kind *kind, const char *name, int replicas, const char *class)
{
    cJSON *object =
        sample("{apiVersion: %s/v1, kind: %s, metadata: {namespace: ns, name: %s,"
               " labels: {" LABEL_QUEUE_NAME ": q, " LABEL_PRIORITY_CLASS ": %s}},"
               " spec: {replicas: %d, %s}}",
               kind->group, kind->kind, name, class, replicas,
               kind == sets ? "template: " TEMPLATE
                            : "leaderWorkerTemplate: {size: 2, leaderTemplate: " TEMPLATE
                              ", workerTemplate: " TEMPLATE "}");
    serving_owner_mark(kind, object, NULL, &(struct job_context){0});
    create(kind->plural, object);
}

static void
edit(const struct job_kind *kind, const char *name, const cJSON *patch)
{
    patch_object(find(kind->plural, name), KUBE_MERGE_PATCH, patch);
}

static void
scale(const struct job_kind *kind, const char *name, int replicas)
{
    edit(kind, name, sample("{spec: {replicas: %d}}", replicas));
}

/* Creates a pod as its controller and the webhook would. */
static void
make_pod(const struct job_kind *kind, const char *owner_name, const char *name, int ordinal)
{
    const struct serving_owner *owner = control_serving_owner(control, kind, "ns", owner_name);
    if (!owner) {
        return;
    }
    cJSON *pod = sample(TEMPLATE);
    merge(pod,
          sample("{status: {phase: Pending}, metadata: {namespace: ns, name: %s,"
                 " annotations: {" ANNOTATION_SUSPENDING_PARENT ": %s, maker: %s%s}}}",
                 name, kind->framework, json_string(get(kind->plural, owner_name), "metadata.uid"),
                 kind == serving && ordinal % GROUP_SIZE ? ", " LWS "leader-name: x" : ""));
    char *workload =
        control_serving_workload_name(control, owner, ordinal / GROUP_SIZE * (kind != sets));
    serving_owner_adopt_pod(owner, workload, pod);
    pod_make_managed(pod, true);
    create("pods", pod);
    free(workload);
}

static void
keep_pods(const struct job_kind *kind, const char *owner_name)
{
    const cJSON *owner = get(kind->plural, owner_name);
    int64_t wanted = owner ? json_int(owner, "spec.replicas", 0) : 0;
    for (int i = 0; i < MOST_PODS; i++) {
        char *name = xasprintf("%s-%d", owner_name, i);
        struct change *pod = find("pods", name);
        bool is_wanted = i < wanted * (kind == sets ? 1 : GROUP_SIZE);
        if (!pod && is_wanted) {
            make_pod(kind, owner_name, name, i);
        } else if (pod && (!is_wanted || has_ended(pod->object) ||
                           !str_equal(meta_annotation(pod->object, "maker"),
                                      json_string(owner, "metadata.uid")))) {
            delete_object(pod);
        }
        free(name);
    }
}

static void
keep_all_pods(void)
{
    keep_pods(sets, "a");
    keep_pods(sets, "b");
    keep_pods(serving, "c");
}

static void
converge(void)
{
    for (size_t before = 0, rounds = 0; before != journal.n; rounds++) {
        assert_in_range(rounds, 0, 20);
        before = journal.n;
        settle();
        keep_all_pods();
    }
}

static const cJSON *
only_workload(void)
{
    const cJSON *found = NULL;
    assert_int_equal(count("workloads"), 1);
    FOR_EACH (workload, "workloads") {
        found = workload->object;
    }
    return found;
}

static const char *
reservation_reason(void)
{
    JSON_FOR_EACH (condition, json_get(only_workload(), "status.conditions")) {
        if (str_equal(json_string(condition, "type"), WORKLOAD_QUOTA_RESERVED)) {
            return json_string(condition, "reason");
        }
    }
    return "";
}

TEST(at_zero_a_statefulset_keeps_its_workload_and_no_quota)
{
    open_cluster(QUOTA);
    declare(sets, "a", 0, "low");
    converge();
    assert_int_equal(count("workloads"), 0);
    scale(sets, "a", 3);
    converge();
    assert_int_equal(count_running(NULL), 3);
    const char *uid = sample_keep_text(xstrdup(json_string(only_workload(), "metadata.uid")));

    scale(sets, "a", 0);
    settle();
    assert_int_equal(total_charge(), 3);
    converge();
    assert_int_equal(total_charge(), 0);
    assert_string_equal(reservation_reason(), "OnHold");

    scale(sets, "a", 4);
    converge();
    assert_int_equal(count_running(NULL), 4);
    assert_string_equal(json_string(only_workload(), "metadata.uid"), uid);
    close_cluster();
}

TEST(a_new_image_and_a_restart_cost_no_write)
{
    open_cluster(QUOTA);
    declare(sets, "a", 2, "low");
    declare(serving, "c", 1, "low");
    converge();
    n_writes = 0;
    edit(sets, "a",
         sample("{spec: {template: {spec: {containers:"
                " [{name: c, image: v2, resources: {requests: {cpu: 1000m}}}]}}}}"));
    converge();
    crash();
    boot();
    converge();
    assert_int_equal(n_writes, 0);
    assert_int_equal(count_running(NULL), 4);
    close_cluster();
}

TEST(a_kind_that_cannot_be_listed_loses_no_pod_and_stops_no_other)
{
    open_cluster(QUOTA);
    declare(sets, "a", 2, "low");
    converge();
    make_pod(sets, "a", "early", 0);
    patch_object(find("pods", "early"), KUBE_MERGE_PATCH,
                 sample("{metadata: {annotations: {" LABEL_POD_GROUP ": of-an-unseen-set}}}"));
    crash();
    unlistable = sets->plural;
    boot();
    declare(serving, "c", 1, "low");
    converge();
    now += 10 * USEC_MINUTE;
    converge();
    assert_int_equal(count_running(NULL), 4);
    assert_int_equal(total_charge(), 4);
    assert_false(is_deleting(get("pods", "early")));

    unlistable = NULL;
    converge();
    assert_int_equal(count_running(NULL), 4);
    assert_null(find("pods", "early"));
    close_cluster();
}

TEST(a_set_at_zero_gets_no_quota_while_its_kind_cannot_be_listed)
{
    open_cluster(QUOTA);
    declare(sets, "a", 2, "low");
    converge();
    scale(sets, "a", 0);
    converge();
    crash();
    unlistable = sets->plural;
    boot();
    settle();
    unlistable = NULL;
    assert_int_equal(total_charge(), 0);
    assert_string_equal(reservation_reason(), "Inadmissible");
    close_cluster();
}

TEST(a_workload_under_the_older_name_is_kept)
{
    open_cluster(QUOTA);
    declare(sets, "a", 2, "low");
    const struct serving_owner *owner = serving_owner_decode(sets, get(sets->plural, "a"), &config);
    const char *name = sample_keep_text(serving_owner_old_workload_name(owner, &config));
    cJSON *workload = sample_keep_json(serving_owner_compose_workload(owner, 0));
    rc_unref(owner);
    set_text(workload, "metadata", "name", xstrdup(name));
    create("workloads", workload);
    converge();
    assert_string_equal(json_string(only_workload(), "metadata.name"), name);
    assert_int_equal(count_running(name), 2);
    close_cluster();
}

TEST(a_workload_outlasts_a_switch_to_short_names)
{
    open_cluster(QUOTA);
    declare(sets, "a-name-that-is-long-enough-to-be-cut-once-names-are-short", 2, "low");
    settle();
    crash();
    n_writes = 0;
    config.short_workload_names = true;
    boot();
    settle();
    assert_int_equal(n_writes, 0);
    assert_int_equal(charge_of(only_workload()), 2);
    close_cluster();
}

TEST(a_surge_has_a_workload_while_it_lasts)
{
    open_cluster(QUOTA);
    declare(serving, "c", 1, "low");
    edit(serving, "c", sample("{status: {replicas: 2}}"));
    converge();
    assert_int_equal(total_charge(), 2 * GROUP_SIZE);
    crash();
    edit(serving, "c", sample("{status: {replicas: 1}}"));
    boot();
    converge();
    assert_int_equal(charge_of(only_workload()), GROUP_SIZE);
    assert_int_equal(count_running(NULL), GROUP_SIZE);
    close_cluster();
}

TEST(a_replica_that_runs_outlasts_a_dip_in_the_count)
{
    open_cluster(QUOTA);
    declare(serving, "c", 2, "low");
    converge();
    edit(serving, "c", sample("{spec: {replicas: 1}, status: {replicas: 1}}"));
    settle();
    assert_int_equal(count_running(NULL), 2 * GROUP_SIZE);
    assert_int_equal(total_charge(), 2 * GROUP_SIZE);
    converge();
    assert_int_equal(charge_of(only_workload()), GROUP_SIZE);
    close_cluster();
}

TEST(a_pod_that_was_given_to_a_namesake_of_its_parent_is_made_anew)
{
    open_cluster(QUOTA);
    declare(serving, "c", 1, "low");
    settle();
    delete_all(serving->plural);
    declare(serving, "c", 1, "low");
    keep_all_pods();
    crash();
    delete_all("workloads");
    FOR_EACH (workload, "workloads") {
        json_remove(json_edit(workload->object, "metadata"), "finalizers");
        commit(workload);
    }
    boot();
    converge();
    now += USEC_MINUTE;
    converge();
    assert_int_equal(count_running(NULL), GROUP_SIZE);
    close_cluster();
}

static void
act_as_user(size_t serial)
{
    static const char *const names[] = {"a", "b", "c"};
    uint64_t which = sample_random(3), choice = sample_random(12);
    const struct job_kind *kind = which == 2 ? serving : sets;
    const char *name = names[which], *class = sample_random(2) ? "low" : "high";
    int replicas = (int) sample_random(kind == sets ? MOST_PODS : MOST_PODS / GROUP_SIZE + 1);
    struct change *recent = &objects.items[objects.n - 1 - sample_random(MIN(objects.n, 6))];
    if (!find(kind->plural, name)) {
        declare(kind, name, replicas, class);
    } else if (choice < 2) {
        scale(kind, name, replicas);
    } else if (choice == 2) {
        edit(kind, name, sample("{metadata: {labels: {" LABEL_PRIORITY_CLASS ": %s}}}", class));
    } else if (choice == 3) {
        edit(kind, name,
             sample("{metadata: {annotations: {" ANNOTATION_HOLD ": '%s'}}}",
                    serial % 3 ? "false" : "true"));
    } else if (choice == 4 && serial % 2) {
        delete_object(find(kind->plural, name));
    } else if (choice == 5 && !recent->deleted &&
               (str_equal(recent->plural, "pods") || str_equal(recent->plural, "workloads"))) {
        delete_object(recent);
    } else {
        keep_all_pods();
    }
}

TEST(whatever_happens_no_pod_runs_outside_quota_and_nothing_is_left_behind)
{
    const char *rounds = getenv("USHER_ROUNDS");
    int64_t n_started = 0;
    for (int attempt = 0; attempt < (rounds ? atoi(rounds) : 15); attempt++) {
        open_cluster(QUOTA);
        for (size_t step = 0; step < 2000; step++) {
            act_at_random(act_as_user, step);
            check_laws();
        }
        converge();
        now += USEC_MINUTE;
        converge();
        assert_int_equal(count_running(NULL), total_charge());
        n_started += count_running(NULL);

        delete_all(sets->plural);
        delete_all(serving->plural);
        converge();
        assert_int_equal(count("pods") + count("workloads"), 0);
        assert_int_equal(table_count(&control->groups.by_name) +
                             table_count(&control->groups.owners_with_groups),
                         0);
        assert_true(list_is_empty(&control->records.all));
        close_cluster();
    }
    assert_true(n_started > 0);
}

int
main(void)
{
    if (!log_set_level("error")) {
        return EXIT_FAILURE;
    }
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(at_zero_a_statefulset_keeps_its_workload_and_no_quota),
        SAMPLE_TEST(a_new_image_and_a_restart_cost_no_write),
        SAMPLE_TEST(a_kind_that_cannot_be_listed_loses_no_pod_and_stops_no_other),
        SAMPLE_TEST(a_set_at_zero_gets_no_quota_while_its_kind_cannot_be_listed),
        SAMPLE_TEST(a_workload_under_the_older_name_is_kept),
        SAMPLE_TEST(a_workload_outlasts_a_switch_to_short_names),
        SAMPLE_TEST(a_surge_has_a_workload_while_it_lasts),
        SAMPLE_TEST(a_replica_that_runs_outlasts_a_dip_in_the_count),
        SAMPLE_TEST(a_pod_that_was_given_to_a_namesake_of_its_parent_is_made_anew),
        SAMPLE_TEST(whatever_happens_no_pod_runs_outside_quota_and_nothing_is_left_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
