/* Queued pods from creation to their end, through the whole controller. */
#include <stdio.h>

#include "control/pods/owners.h"
#include "simulated_api.h"
#include "usher/base/log.h"

#define QUOTA 4
#define MAX_STEPS 100000

static struct control *control;
static struct config config;
static const struct config *defaults;
static int64_t quota;

/* The daemon. */

static void
boot(void)
{
    control = control_create(NULL, &config);
    control_lead(control);
}

/* What is in flight lands now or never. */
static void
crash(void)
{
    control_destroy(control);
    informers.n = 0;
    while (flights.n) {
        if (!flights.items[0]->landed && sample_random(2)) {
            advance(0);
        }
        answer(0, true);
    }
    assert_true(list_is_empty(&queue));
}

static void
do_nothing(struct timer *timer)
{
}

static void
turn(void)
{
    struct timer nudge = {.fire = do_nothing};
    timer_start(loop, &nudge, 0);
    loop_turn(loop);
}

/* The rest of the cluster. */

#define FOR_EACH(entry, kind)                                                                      \
    VEC_FOR_EACH (entry, &objects)                                                                 \
        if (!(entry)->deleted && str_equal((entry)->plural, kind))

static bool
can_run(const cJSON *pod)
{
    return !pod_has_gate(pod, GATE_ADMISSION) && !has_ended(pod) &&
           (!is_deleting(pod) || json_get(pod, "spec.nodeName"));
}

static void
set_phase(struct change *pod, const char *phase)
{
    set_text(pod->object, "status", "phase", xstrdup(phase));
    commit(pod);
}

static bool
has_owner_left(const cJSON *workload)
{
    JSON_FOR_EACH (owner, json_get(workload, "metadata.ownerReferences")) {
        if (!str_equal(json_string(owner, "kind"), "Pod") ||
            str_equal(json_string(get("pods", json_string(owner, "name")), "metadata.uid"),
                      json_string(owner, "uid"))) {
            return true;
        }
    }
    return !json_first(json_get(workload, "metadata.ownerReferences"));
}

/* Does what the scheduler, the kubelet or the garbage collector would next, if anything. */
static bool
tend(struct change *entry)
{
    cJSON *object = entry->object;
    bool is_pod = str_equal(entry->plural, "pods");
    if (entry->deleted) {
        return false;
    }
    if (!is_pod && !is_deleting(object) && !has_owner_left(object)) {
        delete_object(entry);
    } else if (is_pod && can_run(object) && is_deleting(object)) {
        set_phase(entry, "Failed");
    } else if (is_pod && can_run(object) && !json_get(object, "spec.nodeName")) {
        set_text(object, "spec", "nodeName", xstrdup("node"));
        set_phase(entry, "Running");
    } else if (is_pod && json_int(object, "metadata.deletionGracePeriodSeconds", 0)) {
        set_grace(entry, 0);
    } else {
        return false;
    }
    return true;
}

static bool
has_condition(const cJSON *object, const char *type)
{
    JSON_FOR_EACH (condition, json_get(object, "status.conditions")) {
        if (str_equal(json_string(condition, "type"), type)) {
            return str_equal(json_string(condition, "status"), "True");
        }
    }
    return false;
}

/* Every pod asks for one CPU. */
static int64_t
charge_of(const cJSON *workload)
{
    int64_t pods = 0;
    if (json_get(workload, "status.admission") && !has_condition(workload, "Finished")) {
        JSON_FOR_EACH (set, json_get(workload, "spec.podSets")) {
            pods += json_int(set, "count", 0);
        }
        JSON_FOR_EACH (set, json_get(workload, "status.reclaimablePods")) {
            pods -= json_int(set, "count", 0);
        }
    }
    return pods;
}

static int64_t
count_running(const char *workload)
{
    int64_t n = 0;
    FOR_EACH(pod, "pods")
    {
        n += can_run(pod->object) &&
             (!workload || str_equal(meta_annotation(pod->object, ANNOTATION_WORKLOAD), workload));
    }
    return n;
}

static int64_t
total_charge(void)
{
    int64_t charged = 0;
    FOR_EACH(workload, "workloads")
    {
        charged += charge_of(workload->object);
    }
    return charged;
}

static void
check_laws(void)
{
    int64_t covered = 0;
    FOR_EACH(workload, "workloads")
    {
        if (has_condition(workload->object, "Finished")) {
            continue;
        }
        int64_t running = count_running(json_string(workload->object, "metadata.name"));
        assert_in_range(running, 0, charge_of(workload->object));
        covered += running;
    }
    assert_int_equal(covered, count_running(NULL));
    assert_in_range(total_charge(), 0, quota);
}

/* Lets everyone act until nobody has for a few seconds. */
static void
settle(void)
{
    for (size_t idle = 0, steps = 0; idle < 40; steps++) {
        assert_in_range(steps, 0, MAX_STEPS);
        size_t before = journal.n;
        for (size_t i = 0; i < informers.n; i++) {
            informers.items[i]->synced ? watch_until(informers.items[i], journal.n)
                                       : list(informers.items[i]);
        }
        turn();
        bool busy = !list_is_empty(&queue) || flights.n;
        while (!list_is_empty(&queue)) {
            send_next();
        }
        while (flights.n) {
            advance(0);
        }
        if (busy) {
            check_laws();
        }
        VEC_FOR_EACH (entry, &objects) {
            tend(entry);
        }
        idle = busy || journal.n != before ? 0 : idle + 1;
        now += idle > 3 ? 300 * USEC_MS : USEC_MS;
    }
}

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
    pod_enlist(pod, true);
    create("pods", pod);
}

static void
launch_group(const char *group, const char *prefix, int n, const char *class)
{
    for (int i = 0; i < n; i++) {
        launch(sample_keep_text(xasprintf("%s%d", prefix, i)), group, n, class);
    }
}

static size_t
count(const char *plural)
{
    size_t n = 0;
    FOR_EACH(entry, plural)
    {
        n++;
    }
    return n;
}

static void
open_cluster(int64_t cpus)
{
    static const atom_t frameworks[] = {"pod"};
    char *error;
    defaults = config_load(NULL, NULL, &error);
    config = *defaults;
    config.frameworks = (atom_span){frameworks, 1};
    quota = cpus;
    now = 1700000000 * USEC_SECOND;
    loop = loop_create();
    list_init(&queue);
    create("namespaces", sample("{metadata: {name: ns}}"));
    create("resourceflavors", sample("{metadata: {name: f}}"));
    create("workloadpriorityclasses", sample("{metadata: {name: low}, value: 1}"));
    create("workloadpriorityclasses", sample("{metadata: {name: high}, value: 2}"));
    create("localqueues", sample("{metadata: {name: q, namespace: ns}, spec: {clusterQueue: q}}"));
    create("clusterqueues",
           sample("{metadata: {name: q}, spec: {namespaceSelector: {},"
                  " preemption: {withinClusterQueue: LowerPriority}, resourceGroups:"
                  " [{coveredResources: [cpu], flavors: [{name: f, resources:"
                  " [{name: cpu, nominalQuota: %d}]}]}]}}",
                  (int) cpus));
    boot();
}

static void
close_cluster(void)
{
    crash();
    loop_destroy(loop);
    rc_unref(defaults);
    VEC_FOR_EACH (entry, &journal) {
        json_free(entry->object);
    }
    VEC_FOR_EACH (entry, &objects) {
        json_free(entry->object);
    }
    VEC_DESTROY(&journal);
    VEC_DESTROY(&objects);
    VEC_DESTROY(&informers);
    VEC_DESTROY(&flights);
}

static void
delete_all(const char *plural)
{
    FOR_EACH(entry, plural)
    {
        delete_object(entry);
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

static void
act_at_random(size_t serial)
{
    uint64_t choice = sample_random(200);
    if (choice < 1) {
        crash();
        boot();
    } else if (choice < 12) {
        act_as_user(serial);
    } else if (choice < 15 && flights.n) {
        answer(sample_random(flights.n), true);
    } else if (choice < 40) {
        for (int i = 0; i < 8; i++) {
            tend(&objects.items[sample_random(objects.n)]);
        }
    } else if (choice < 90) {
        for (size_t i = 0; i < informers.n; i++) {
            struct informer *informer = informers.items[i];
            informer->synced ? watch_until(informer, informer->cursor + sample_random(6))
                             : list(informer);
        }
    } else if (choice < 130) {
        now += (usec_t) sample_random(100) * USEC_MS;
        turn();
    } else if (choice < 160 && !list_is_empty(&queue)) {
        send_next();
    } else if (flights.n) {
        advance(sample_random(flights.n));
    }
}

TEST(whatever_happens_no_pod_runs_outside_quota_and_nothing_is_left_behind)
{
    const char *rounds = getenv("USHER_ROUNDS");
    size_t n_started = 0;
    for (int round = 0; round < (rounds ? atoi(rounds) : 20); round++) {
        open_cluster(QUOTA);
        for (size_t step = 0; step < 2000; step++) {
            size_t before = journal.n;
            act_at_random(step);
            if (journal.n != before) {
                check_laws();
            }
        }
        settle();
        FOR_EACH(workload, "workloads")
        {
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
        assert_int_equal(table_count(&control->groups), 0);
        assert_true(list_is_empty(&control->units));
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
        SAMPLE_TEST(whatever_happens_no_pod_runs_outside_quota_and_nothing_is_left_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
