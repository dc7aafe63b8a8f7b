/* simulated_cluster.h: the controller, with one queue, among the other actors of a cluster.
 *
 * It builds on simulated_api.h, so only the one file of a test program may include it. */
#pragma once

#include "simulated_api.h"
#include "usher/control/control.h"
#include "usher/jobs/queued_pod.h"
#include "usher/jobs/serving_owner.h"
#include "usher/model/names.h"
#include "usher/model/workload.h"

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

/* Each request in flight either lands now or is lost. */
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
        const struct job_kind *kind =
            str_equal(json_string(owner, "kind"), "Pod") ? &pod_kind : serving_kind_of(owner);
        if (!kind ||
            str_equal(json_string(get(kind->plural, json_string(owner, "name")), "metadata.uid"),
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
    FOR_EACH (pod, "pods") {
        n += can_run(pod->object) &&
             (!workload || str_equal(meta_annotation(pod->object, ANNOTATION_WORKLOAD), workload));
    }
    return n;
}

static int64_t
total_charge(void)
{
    int64_t charged = 0;
    FOR_EACH (workload, "workloads") {
        charged += charge_of(workload->object);
    }
    return charged;
}

static void
check_laws(void)
{
    int64_t covered = 0;
    FOR_EACH (workload, "workloads") {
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

/* Runs the controller and the other actors until all have been idle for a few seconds. */
static UNUSED void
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

static UNUSED size_t
count(const char *plural)
{
    size_t n = 0;
    FOR_EACH (entry, plural) {
        n++;
    }
    return n;
}

static void
open_cluster(int64_t cpus)
{
    static const atom_t frameworks[] = {"pod", "statefulset",
                                        "leaderworkerset.x-k8s.io/leaderworkerset"};
    char *error;
    defaults = config_load(NULL, NULL, &error);
    config = *defaults;
    config.frameworks = (atom_span){frameworks, ARRAY_SIZE(frameworks)};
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

static UNUSED void
delete_all(const char *plural)
{
    FOR_EACH (entry, plural) {
        delete_object(entry);
    }
}

static UNUSED void
act_at_random(void (*act_as_user)(size_t serial), size_t serial)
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
