/* The memory and time that pods take: those of started jobs, those of no queue, and groups. */
#include "bench.h"
#include "control/podgroup/pod_groups.h"
#include "control/pods/pod_index.h"
#include "control/pods/workload_pods.h"
#include "offline.h"

#define N_PODS 100000
#define N_UPDATES 20000
#define N_NODES 5000
#define N_SHAPES 200
#define N_REVIEWS 50

#define SPEC(more)                                                                                 \
    "\"spec\":{" more ",\"containers\":[{\"name\":\"main\",\"image\":\"example.com/image\","       \
    "\"resources\":{\"requests\":{\"cpu\":\"%dm\",\"memory\":\"1Gi\"}}}]}"

/* A running pod of a started Job, with what the API server and the kubelet add to it. */
static char *
job_pod(int i, int job, int version)
{
    return xasprintf(
        "{\"metadata\":{\"name\":\"training-%06d-%05d\",\"namespace\":\"ns\",\"uid\":\"%036d\","
        "\"resourceVersion\":\"%d\",\"labels\":{\"" LABEL_POD_SET "\":\"main\","
        "\"batch.kubernetes.io/job-name\":\"training-%06d\"},"
        "\"annotations\":{\"" ANNOTATION_WORKLOAD "\":\"job-training-%06d-abcde\"},"
        "\"ownerReferences\":[{\"apiVersion\":\"batch/v1\",\"kind\":\"Job\","
        "\"name\":\"training-%06d\",\"uid\":\"j%035d\",\"controller\":true}]}," SPEC(
            "\"nodeName\":\"node-%d\",\"nodeSelector\":{\"pool\":\"gpu\"}") ","
                                                                            "\"status\":{\"phase\":\"Running\",\"podIP\":\"10.0.0.1\",\"conditions\":["
                                                                            "{\"type\":\"Initialized\",\"status\":\"True\"},{\"type\":\"Ready\",\"status\":\"True\"},"
                                                                            "{\"type\":\"PodScheduled\",\"status\":\"True\"}],"
                                                                            "\"containerStatuses\":[{\"name\":\"main\",\"ready\":true,\"restartCount\":%d}]}}",
        job, i % 100000, i, version, job, job, job, job, i % N_NODES, 100 + job % N_SHAPES,
        version);
}

/* Gives the pod to the index, which is the last observer of the store of pods. */
static void
observe(const cJSON *pod)
{
    const struct store *pods = control->cache.pods;
    pods->observers.items[pods->observers.n - 1].ops->changed(&control->pod_index, pod);
}

static void
deliver(char *text)
{
    cJSON *pod = json_parse_string(text);
    observe(pod);
    json_free(pod);
    free(text);
}

static size_t
count_reconciles_due(void)
{
    size_t n = 0;
    TABLE_FOR_EACH (struct workload_pods, pods, &control->pod_index.by_workload) {
        n += timer_is_armed(&pods->timer);
        timer_cancel(control->runtime.loop, &pods->timer);
    }
    return n;
}

static void
measure_updates(int job_size)
{
    double parsing = 0, following = 0;
    count_reconciles_due();
    for (int i = 0; i < N_UPDATES; i++) {
        char *text = job_pod(i, i / job_size, 2);
        usec_t began = clock_monotonic();
        cJSON *pod = json_parse_string(text);
        usec_t parsed = clock_monotonic();
        observe(pod);
        following += (double) (clock_monotonic() - parsed);
        parsing += (double) (parsed - began);
        json_free(pod);
        free(text);
    }
    check(!count_reconciles_due(), "an update of no interest had its Workload reviewed");
    report(following / N_UPDATES, "us", "A pod update of no interest");
    report(parsing / N_UPDATES, "us", "Parsing that update");
}

static void
measure_started(int job_size)
{
    double before = heap_bytes();
    for (int i = 0; i < N_PODS; i++) {
        deliver(job_pod(i, i / job_size, 1));
    }
    check(table_count(&control->pod_index.pods) == N_PODS, "not every pod is followed");
    report((heap_bytes() - before) / 1e6, "MB", "Following 100,000 pods, in jobs of %d", job_size);
    if (job_size == 100) {
        measure_updates(job_size);
    }
    TABLE_FOR_EACH (struct workload_pods, pods, &control->pod_index.by_workload) {
        workload_pods_destroy(pods);
    }
}

static void
measure_other_pods(void)
{
    pod_index_count_other_pods(&control->pod_index);
    double before = heap_bytes();
    for (int i = 0; i < N_PODS; i++) {
        deliver(xasprintf("{\"metadata\":{\"name\":\"web-%d\",\"namespace\":\"ns\","
                          "\"uid\":\"%036d\"}," SPEC("\"nodeName\":\"node-%d\"") "}",
                          i, i, i % N_NODES, 100 + i % N_SHAPES));
    }
    report((heap_bytes() - before) / 1e6, "MB", "100,000 pods of no queue, under a topology");
}

static void
measure_group(int size)
{
    double before = heap_bytes();
    for (int i = 0; i < size; i++) {
        put(control->cache.pods,
            "{\"metadata\":{\"name\":\"p%d-%d\",\"namespace\":\"ns\",\"uid\":\"%d-%030d\","
            "\"resourceVersion\":\"1\",\"labels\":{\"" LABEL_MANAGED
            "\":\"true\",\"" LABEL_QUEUE_NAME "\":\"main\","
            "\"" LABEL_POD_GROUP "\":\"g%d\",\"" LABEL_POD_GROUP_INDEX "\":\"%d\"},"
            "\"annotations\":{\"" ANNOTATION_POD_GROUP_TOTAL
            "\":\"%d\"}}," SPEC("\"schedulingGates\":[{\"name\":\"" GATE_ADMISSION "\"}]") "}",
            size, i, size, i, size, i, size, 1000);
    }
    pod_groups_reconcile(&control->groups);
    double bytes = heap_bytes() - before;

    char name[16];
    snprintf(name, sizeof name, "g%d", size);
    usec_t began = processor_time(RUSAGE_SELF);
    for (int i = 0; i < N_REVIEWS; i++) {
        pod_groups_enqueue(&control->groups, atom_find("ns"), atom_find(name));
        pod_groups_reconcile(&control->groups);
    }
    double spent = (double) (processor_time(RUSAGE_SELF) - began);
    report(bytes / size, "bytes", "A waiting group of %d pods, each", size);
    report(spent / N_REVIEWS / USEC_MS, "ms", "A waiting group of %d pods, one review", size);
}

int
main(void)
{
    char *error;
    struct config config = *config_load(NULL, NULL, &error);
    config.frameworks = (atom_span){(atom_t[]){"batch/job", "pod"}, 2};
    create_control(loop_create(), &config);
    put(control->cache.namespaces, "{\"metadata\":{\"name\":\"ns\"}}");
    measure_started(100);
    measure_started(10);
    measure_started(1);
    measure_other_pods();
    for (int size = 100; size <= 10000; size *= 10) {
        measure_group(size);
    }
    return 0;
}
