/* Queued pods from creation to their end, through the whole controller. */
#include <stdio.h>

#include "control/modules.h"
#include "control/podgroup/workload_owners.h"
#include "unit/control/simulated_cluster.h"
#include "usher/base/log.h"

/* 'group' is NULL for a plain Pod. */
static void
launch(const char *name, const char *group, int total, const char *class)
{
    cJSON *pod = sample("{apiVersion: v1, kind: Pod, status: {phase: Pending},"
                        " metadata: {namespace: ns, name: %s, labels: {" LABEL_QUEUE_NAME ": q}},"
                        " spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}",
                        name);
    set_text(pod, "metadata.labels", LABEL_PRIORITY_CLASS, xstrdup(class));
    if (group) {
        set_text(pod, "metadata.labels", LABEL_POD_GROUP, xstrdup(group));
        set_text(pod, "metadata.annotations", ANNOTATION_POD_GROUP_TOTAL, xasprintf("%d", total));
    }
    pod_make_managed(pod, true);
    create("pods", pod);
}

static void
launch_group(const char *group, const char *prefix, int n, const char *class)
{
    for (int i = 0; i < n; i++) {
        launch(sample_keep_text(xasprintf("%s%d", prefix, i)), group, n, class);
    }
}

TEST(a_pod_that_runs_to_its_end_costs_six_writes)
{
    open_cluster(QUOTA);
    settle();
    n_writes = 0;
    launch("p", NULL, 1, "low");
    settle();
    set_phase(find("pods", "p"), "Succeeded");
    settle();
    assert_int_equal(n_writes, 6);
    assert_null(json_first(json_get(get("pods", "p"), "metadata.finalizers")));
    close_cluster();
}

TEST(evicted_pods_that_nobody_replaces_go_in_the_end_with_their_workload)
{
    open_cluster(QUOTA);
    launch_group("victim", "v", QUOTA, "low");
    settle();
    launch("urgent", NULL, 1, "high");
    settle();
    assert_int_equal(count_running(NULL), 1);
    assert_int_equal(count("pods"), QUOTA + 1);
    assert_true(has_condition(get("workloads", "victim"), "WaitingForReplacementPods"));
    now += 5 * USEC_MINUTE;
    settle();
    assert_int_equal(count("pods"), 1);
    assert_int_equal(count("workloads"), 1);
    close_cluster();
}

TEST(a_large_group_outlives_the_pods_that_first_owned_its_workload)
{
    enum {
        N = 2 * MAX_OWNERS + 1
    };
    open_cluster(N);
    launch_group("large", "p", N, "low");
    settle();
    assert_int_equal(count_running("large"), N);
    const cJSON *owners = sample_keep_json(
        json_copy(json_get(get("workloads", "large"), "metadata.ownerReferences")));
    assert_int_equal(json_count(owners), MAX_OWNERS);
    JSON_FOR_EACH (owner, owners) {
        delete_object(find("pods", json_string(owner, "name")));
    }
    settle();
    assert_int_equal(count("pods"), N - MAX_OWNERS);
    assert_int_equal(count_running("large"), N - MAX_OWNERS);
    close_cluster();
}

TEST(a_parents_workload_is_admitted_without_pods_and_outlasts_them)
{
    open_cluster(QUOTA);
    create("workloads",
           sample("{metadata: {namespace: ns, name: set, finalizers: [" FINALIZER_IN_USE "],"
                  " annotations: {" ANNOTATION_GROUP_WORKLOAD ": 'true'}, ownerReferences:"
                  " [{apiVersion: example.com/v1, kind: Parent, name: set, uid: u}]},"
                  " spec: {queueName: q, podSets: [{name: main, count: 4, template: {spec:"
                  " {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}}]}}"));
    settle();
    assert_int_equal(total_charge(), QUOTA);
    launch("member", "set", QUOTA, "low");
    set_text(get("pods", "member"), "metadata.annotations", ANNOTATION_ROLE, xstrdup("main"));
    commit(find("pods", "member"));
    settle();
    assert_int_equal(count_running("set"), 1);

    launch("urgent", NULL, 1, "high");
    settle();
    assert_int_equal(total_charge(), 1);
    delete_all("pods");
    now += 5 * USEC_MINUTE;
    settle();
    assert_int_equal(count("pods"), 0);
    assert_int_equal(charge_of(get("workloads", "set")), QUOTA);
    close_cluster();
}

static void
edit(const char *plural, const char *name, const char *patch)
{
    merge(get(plural, name), sample("%s", patch));
    commit(find(plural, name));
}

TEST(a_pod_that_outgrows_its_charge_is_stopped)
{
    open_cluster(QUOTA);
    launch("p", NULL, 1, "low");
    settle();
    edit("pods", "p", "{spec: {overhead: {cpu: 1}}}");
    settle();
    assert_int_equal(count("pods") + count("workloads"), 0);
    close_cluster();
}

TEST(a_pod_waits_for_its_prebuilt_workload_and_adopts_it)
{
    open_cluster(QUOTA);
    launch("p", NULL, 1, "low");
    set_text(get("pods", "p"), "metadata.labels", LABEL_PREBUILT_WORKLOAD, xstrdup("w"));
    commit(find("pods", "p"));
    settle();
    assert_int_equal(count("workloads"), 0);
    create("workloads", sample("{metadata: {namespace: ns, name: w}, spec: {queueName: q, podSets:"
                               " [{name: main, count: 1, template: {spec: {containers:"
                               " [{name: c, resources: {requests: {cpu: 1}}}]}}}]}}"));
    settle();
    assert_int_equal(count_running("w"), 1);
    delete_all("pods");
    settle();
    assert_int_equal(count("pods") + count("workloads"), 0);
    close_cluster();
}

TEST(what_another_manager_left_is_finalized)
{
    open_cluster(QUOTA);
    launch("deleted", NULL, 1, "low");
    delete_object(find("pods", "deleted"));
    launch("ended", NULL, 1, "low");
    set_phase(find("pods", "ended"), "Succeeded");
    launch("member", "gone", 2, "low");
    set_phase(find("pods", "member"), "Failed");
    settle();
    assert_int_equal(count("pods"), 2);
    assert_int_equal(count("workloads"), 0);
    FOR_EACH (pod, "pods") {
        assert_null(json_first(json_get(pod->object, "metadata.finalizers")));
    }
    close_cluster();
}

TEST(a_hold_on_a_running_group_outlasts_the_replacement_of_its_pods)
{
    open_cluster(QUOTA);
    launch_group("g", "old", 2, "low");
    settle();
    set_text(get("pods", "old0"), "metadata.annotations", ANNOTATION_HOLD, xstrdup("true"));
    commit(find("pods", "old0"));
    settle();
    launch_group("g", "new", 2, "low");
    now += USEC_HOUR;
    settle();
    assert_int_equal(total_charge(), 0);
    json_remove(json_edit(get("pods", "old0"), "metadata.annotations"), ANNOTATION_HOLD);
    commit(find("pods", "old0"));
    settle();
    assert_int_equal(count_running("g"), 2);
    assert_int_equal(count("pods"), 2);
    close_cluster();
}

TEST(a_group_starts_no_pod_if_one_contradicts_its_flavor)
{
    open_cluster(QUOTA);
    edit("resourceflavors", "f", "{spec: {nodeLabels: {pool: a}}}");
    settle();
    launch_group("g", "p", 3, "low");
    edit("pods", "p2", "{spec: {nodeSelector: {pool: b}}}");
    settle();
    assert_true(has_condition(get("workloads", "g"), "Finished"));
    FOR_EACH (pod, "pods") {
        assert_true(pod_has_gate(pod->object, GATE_ADMISSION));
    }
    assert_int_equal(count("pods"), 3);
    close_cluster();
}

TEST(a_waiting_group_whose_pods_differ_in_queue_gets_no_quota)
{
    open_cluster(QUOTA);
    launch_group("first", "f", QUOTA, "low");
    settle();
    launch_group("g", "p", 2, "low");
    settle();
    edit("pods", "p1", "{metadata: {labels: {" LABEL_QUEUE_NAME ": other}}}");
    delete_object(find("workloads", "first"));
    settle();
    assert_int_equal(total_charge(), 0);
    edit("pods", "p1", "{metadata: {labels: {" LABEL_QUEUE_NAME ": q}}}");
    settle();
    assert_int_equal(count_running("g"), 2);
    close_cluster();
}

TEST(a_pod_that_changes_its_queue_too_late_starts_on_the_quota_that_it_has)
{
    open_cluster(QUOTA);
    create("admissionchecks", sample("{metadata: {name: c}, spec: {controllerName: c}, status:"
                                     " {conditions: [{type: Active, status: 'True'}]}}"));
    edit("clusterqueues", "q", "{spec: {admissionChecksStrategy: {admissionChecks: [{name: c}]}}}");
    launch_group("g", "p", 2, "low");
    settle();
    assert_int_equal(total_charge() - count_running(NULL), 2);
    edit("pods", "p1", "{metadata: {labels: {" LABEL_QUEUE_NAME ": other}}}");
    edit("workloads", "g", "{status: {admissionChecks: [{name: c, state: Ready}]}}");
    settle();
    assert_int_equal(count_running("g"), 2);
    close_cluster();
}

TEST(the_next_run_of_a_group_may_come_before_the_last_is_seen_to_finish)
{
    open_cluster(QUOTA);
    launch_group("g", "old", 2, "low");
    settle();
    set_phase(find("pods", "old0"), "Succeeded");
    set_phase(find("pods", "old1"), "Succeeded");
    launch_group("g", "new", 2, "low");
    settle();
    assert_int_equal(count_running("g"), 2);
    close_cluster();
}

TEST(a_pod_keeps_its_workload_when_short_names_are_switched_on)
{
    static const char name[] =
        "a-pod-whose-name-is-too-long-for-a-label-once-it-has-a-hash-after-it";
    open_cluster(QUOTA);
    launch(name, NULL, 1, "low");
    settle();
    crash();
    config.short_workload_names = true;
    boot();
    settle();
    assert_int_equal(count_running(NULL), 1);
    delete_all("pods");
    settle();
    assert_int_equal(count("pods") + count("workloads"), 0);
    close_cluster();
}

TEST(a_new_leader_does_not_free_the_quota_of_a_pod_that_it_last_saw_gated)
{
    open_cluster(QUOTA);
    launch_group("g", "p", 1, "low");
    const cJSON *gated = sample_keep_json(json_copy(get("pods", "p0")));
    settle();
    crash();
    edit("workloads", "g", "{spec: {active: false}}");
    control = control_create(NULL, &config);
    settle();
    struct informer *pods = control->cache.pods->informer;
    pods->ops->changed(pods->aux, gated);
    control_lead(control);
    settle();
    assert_int_equal(total_charge() + count_running(NULL), 0);
    close_cluster();
}

/* Plays until a request about a pod has been sent, and keeps it from the API server. */
static struct flight *
intercept_pod_request(void)
{
    for (size_t steps = 0;; steps++) {
        assert_in_range(steps, 0, MAX_STEPS);
        VEC_FOR_EACH (informer, &informers) {
            watch_until(*informer, journal.n);
        }
        turn();
        if (!list_is_empty(&queue)) {
            send_next();
        }
        if (flights.n && strstr(flights.items[0]->request.path.data, "/pods/")) {
            return flights.items[--flights.n];
        }
        while (flights.n) {
            advance(0);
        }
    }
}

/* Opens a cluster in which the plain Pod "p" runs, and returns the name of its Workload. */
static const char *
run_one_pod(void)
{
    open_cluster(QUOTA);
    launch("p", NULL, 1, "low");
    settle();
    struct change *workload = NULL;
    FOR_EACH (each, "workloads") {
        workload = each;
    }
    return sample_keep_text(xstrdup(json_string(workload->object, "metadata.name")));
}

static const char *
finish_reason(const char *workload)
{
    const cJSON *conditions = json_get(get("workloads", workload), "status.conditions");
    return str_or(json_string(json_find(conditions, "type", "Finished"), "reason"), "");
}

static void
succeed_during_eviction(bool is_marked)
{
    const char *name = run_one_pod();
    edit("workloads", name, "{spec: {active: false}}");
    struct flight *mark = intercept_pod_request();
    VEC_PUSH(&flights, mark);
    if (is_marked) {
        advance(flights.n - 1);
    }
    set_phase(find("pods", "p"), "Succeeded");
    settle();
    assert_string_equal(finish_reason(name), "Succeeded");
    close_cluster();
}

TEST(a_pod_that_succeeds_just_before_its_eviction_keeps_its_result)
{
    succeed_during_eviction(false);
    succeed_during_eviction(true);
}

TEST(a_pod_that_ends_and_then_orphans_its_workload_keeps_its_result)
{
    const char *name = run_one_pod();
    set_phase(find("pods", "p"), "Succeeded");
    delete_object(find("pods", "p"));
    edit("workloads", name, "{metadata: {ownerReferences: null}}");
    /* The watch of pods lags behind that of Workloads. */
    watch_until(control->cache.workloads->informer, journal.n);
    turn();
    settle();
    assert_string_equal(finish_reason(name), "Succeeded");
    assert_int_equal(count("pods"), 0);
    close_cluster();
}

TEST(a_success_frees_no_quota_under_the_pod_that_replaced_it)
{
    open_cluster(QUOTA);
    launch_group("g", "p", 2, "low");
    settle();
    set_phase(find("pods", "p1"), "Succeeded");
    set_phase(find("pods", "p0"), "Failed");
    launch("spare", "g", 2, "low");
    settle();
    assert_int_equal(count_running("g"), 1);

    /* As when a lost node comes back, and reports a pod that had been given up. */
    launch("late", "g", 2, "low");
    set_phase(find("pods", "late"), "Succeeded");
    for (int i = 0; i < 20; i++) {
        VEC_FOR_EACH (informer, &informers) {
            watch_until(*informer, journal.n);
        }
        turn();
        while (!list_is_empty(&queue)) {
            send_next();
        }
        while (flights.n) {
            advance(0);
        }
        assert_true(total_charge() >= count_running("g"));
    }
    settle();
    assert_int_equal(total_charge() + count_running("g"), 0);
    close_cluster();
}

TEST(a_start_that_may_still_land_keeps_its_quota)
{
    open_cluster(QUOTA);
    settle();
    launch_group("g", "p", 1, "low");
    struct flight *start = intercept_pod_request();
    edit("workloads", "g", "{spec: {active: false}}");
    settle();
    assert_int_equal(total_charge(), 1);
    VEC_PUSH(&flights, start);
    settle();
    assert_true(is_deleting(get("pods", "p0")));
    assert_int_equal(total_charge(), 0);
    close_cluster();
}

/* Each of four groups has a size and a priority of its own. */
static void
act_as_user(size_t serial)
{
    char name[32], group[8];
    int which = (int) sample_random(5);
    snprintf(name, sizeof name, "p%zu", serial);
    snprintf(group, sizeof group, "g%d", which);
    struct change *entry = &objects.items[objects.n - 1 - sample_random(MIN(objects.n, 12))];
    bool is_pod = !entry->deleted && str_equal(entry->plural, "pods");
    uint64_t choice = sample_random(10);
    if (choice < 5) {
        launch(name, which ? group : NULL, which,
               sample_random(4) % 3 == which % 3 ? "high" : "low");
    } else if (choice < 8 && is_pod && can_run(entry->object)) {
        set_phase(entry, choice == 5 ? "Failed" : "Succeeded");
    } else if (choice >= 8 && !entry->deleted &&
               (is_pod || str_equal(entry->plural, "workloads"))) {
        delete_object(entry);
    }
}

TEST(whatever_happens_no_pod_runs_outside_quota_and_nothing_is_left_behind)
{
    const char *rounds = getenv("USHER_ROUNDS");
    size_t n_started = 0;
    for (int attempt = 0; attempt < (rounds ? atoi(rounds) : 20); attempt++) {
        open_cluster(QUOTA);
        for (size_t step = 0; step < 2000; step++) {
            size_t before = journal.n;
            act_at_random(act_as_user, step);
            if (journal.n != before) {
                check_laws();
            }
        }
        settle();
        FOR_EACH (workload, "workloads") {
            const cJSON *object = workload->object;
            if (!has_condition(object, "WaitingForReplacementPods")) {
                assert_int_equal(count_running(json_string(object, "metadata.name")),
                                 charge_of(object));
            }
        }
        n_started += (size_t) count_running(NULL);

        delete_all("pods");
        settle();
        now += 5 * USEC_MINUTE;
        settle();
        assert_int_equal(count("pods") + count("workloads"), 0);
        assert_int_equal(table_count(&control->groups.by_name), 0);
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
        SAMPLE_TEST(a_pod_that_runs_to_its_end_costs_six_writes),
        SAMPLE_TEST(evicted_pods_that_nobody_replaces_go_in_the_end_with_their_workload),
        SAMPLE_TEST(a_large_group_outlives_the_pods_that_first_owned_its_workload),
        SAMPLE_TEST(a_parents_workload_is_admitted_without_pods_and_outlasts_them),
        SAMPLE_TEST(a_pod_that_outgrows_its_charge_is_stopped),
        SAMPLE_TEST(a_pod_waits_for_its_prebuilt_workload_and_adopts_it),
        SAMPLE_TEST(what_another_manager_left_is_finalized),
        SAMPLE_TEST(a_hold_on_a_running_group_outlasts_the_replacement_of_its_pods),
        SAMPLE_TEST(a_group_starts_no_pod_if_one_contradicts_its_flavor),
        SAMPLE_TEST(a_waiting_group_whose_pods_differ_in_queue_gets_no_quota),
        SAMPLE_TEST(a_pod_that_changes_its_queue_too_late_starts_on_the_quota_that_it_has),
        SAMPLE_TEST(the_next_run_of_a_group_may_come_before_the_last_is_seen_to_finish),
        SAMPLE_TEST(a_pod_keeps_its_workload_when_short_names_are_switched_on),
        SAMPLE_TEST(a_new_leader_does_not_free_the_quota_of_a_pod_that_it_last_saw_gated),
        SAMPLE_TEST(a_pod_that_succeeds_just_before_its_eviction_keeps_its_result),
        SAMPLE_TEST(a_pod_that_ends_and_then_orphans_its_workload_keeps_its_result),
        SAMPLE_TEST(a_success_frees_no_quota_under_the_pod_that_replaced_it),
        SAMPLE_TEST(a_start_that_may_still_land_keeps_its_quota),
        SAMPLE_TEST(whatever_happens_no_pod_runs_outside_quota_and_nothing_is_left_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
