/* Times the webhook's review of a new Job, from the request's text to the reply's: first in a small
 * cluster, and then with 5,000 nodes, 1,000 ClusterQueues in one cohort and 50,000 waiting. */
#include "bench.h"
#include "offline.h"
#include "serve/webhook/job_warnings.h"
#include "serve/webhook/policy_webhook.h"
#include "usher/model/names.h"

#define N_NODES 5000
#define N_QUEUES 1000
#define N_WAITING 50000
#define N_REVIEWS 200

#define TOPOLOGY(mode, level) "\"kueue.x-k8s.io/podset-" mode "-topology\":\"" level "\""

static void
add_queue(const char *name, const char *flavor, const char *cohort, int cpus)
{
    put(control->cache.cluster_queues,
        "{\"metadata\":{\"name\":\"%s\"},\"spec\":{\"namespaceSelector\":{},\"cohortName\":\"%s\","
        "\"resourceGroups\":[{\"coveredResources\":[\"cpu\"],\"flavors\":[{\"name\":\"%s\","
        "\"resources\":[{\"name\":\"cpu\",\"nominalQuota\":%d}]}]}]}}",
        name, cohort, flavor, cpus);
    put(control->cache.local_queues,
        "{\"metadata\":{\"name\":\"%s\",\"namespace\":\"ns\"},\"spec\":{\"clusterQueue\":\"%s\"}}",
        name, name);
}

static void
add_node(int i)
{
    put(control->cache.nodes,
        "{\"metadata\":{\"name\":\"n%d\",\"labels\":{\"pool\":\"a\",\"rack\":\"r%d\",\"" LABEL_HOSTNAME
        "\":\"n%d\"}},\"status\":{\"allocatable\":{\"cpu\":64,\"pods\":110},"
        "\"conditions\":[{\"type\":\"Ready\",\"status\":\"True\"}]}}",
        i, i / 20, i);
}

static void
grow(void)
{
    put(control->cache.topologies,
        "{\"metadata\":{\"name\":\"t\"},\"spec\":{\"levels\":["
        "{\"nodeLabel\":\"rack\"},{\"nodeLabel\":\"" LABEL_HOSTNAME "\"}]}}");
    put(control->cache.flavors, "{\"metadata\":{\"name\":\"racks\"},\"spec\":{\"topologyName\":"
                                "\"t\",\"nodeLabels\":{\"pool\":\"a\"}}}");
    control->cache.nodes->informer = NULL; /* The flavor began a list, which would never end. */
    add_queue("racks", "racks", "apart", N_NODES * 64);
    for (int i = 0; i < N_NODES; i++) {
        add_node(i);
    }
    for (int i = 1; i < N_QUEUES; i++) {
        char name[16];
        snprintf(name, sizeof name, "q%d", i);
        add_queue(name, "plain", "all", 8);
    }
    for (int i = 0; i < N_WAITING + N_QUEUES; i++) {
        put(control->cache.workloads,
            "{\"metadata\":{\"name\":\"w%d\",\"namespace\":\"ns\",\"uid\":\"u%d\"},\"spec\":{"
            "\"queueName\":\"q%d\",\"podSets\":[{\"name\":\"main\",\"count\":1,\"template\":{"
            "\"spec\":{\"containers\":[{\"resources\":{\"requests\":{\"cpu\":8}}}]}}}]}}",
            i, i, i % N_QUEUES);
    }
    sync_all();
}

static void
handle(void *hook, struct review *review)
{
    job_webhook_mutate(hook, review);
    policy_webhook_limit_pending(hook, review);
    job_warnings_add_for_queue(hook, review);
    job_warnings_add_for_keys(hook, review);
}

/* Each job asks for another amount, so that nothing is answered from a cache.  'between' is NULL,
 * or changes the cluster before each review. */
static void
measure(const char *title, const char *queue, int pods, const char *annotation, bool fits,
        void (*between)(int))
{
    struct job_webhook hook = {control->runtime.config, control};
    double times[N_REVIEWS];
    for (int i = 0; i < N_REVIEWS; i++) {
        char *body = xasprintf(
            "{\"request\":{\"uid\":\"u\",\"namespace\":\"ns\",\"object\":{\"apiVersion\":"
            "\"batch/v1\",\"kind\":\"Job\",\"metadata\":{\"name\":\"j\",\"labels\":{\"app\":\"a\","
            "\"" LABEL_QUEUE_NAME "\":\"%s\"}},\"spec\":{\"parallelism\":%d,\"template\":{"
            "\"metadata\":{\"annotations\":{%s}},\"spec\":{\"containers\":[{\"name\":\"c\","
            "\"image\":\"i\",\"resources\":{\"requests\":{\"cpu\":\"%dm\"}}}]}}}}}}",
            queue, pods, annotation, 7800 + i);
        if (between) {
            between(i);
        }
        struct httpd_response response = {0};
        double began = cpu_ms();
        bool deferred =
            review_serve(&(struct httpd_request){.body = body, .body_size = strlen(body)}, handle,
                         &hook, &response);
        times[i] = cpu_ms() - began;
        check(!deferred, "a review was put off");
        check(fits == !strstr(buf_string(&response.body), "can never fit"), title);
        buf_destroy(&response.body);
        free(body);
    }
    report(percentile(times, N_REVIEWS, 50), "ms", "%s", title);
}

static void
edit_queue(int i)
{
    add_queue("q1", "plain", "all", 9 + i);
}

static void
join_node(int i)
{
    add_node(N_NODES + i);
}

int
main(void)
{
    char *error;
    create_control(loop_create(), config_load(NULL, NULL, &error));
    control->has_listed = true;
    put(control->cache.namespaces, "{\"metadata\":{\"name\":\"ns\"}}");
    put(control->cache.flavors, "{\"metadata\":{\"name\":\"plain\"}}");
    add_queue("q0", "plain", "all", 8);
    sync_all();
    measure("One queue: a job that fits", "q0", 1, "", true, NULL);
    measure("One queue: a job that never fits", "q0", 2, "", false, NULL);

    grow();
    const char *required = TOPOLOGY("required", "rack"), *preferred = TOPOLOGY("preferred", "rack");
    measure("Large: a job that fits by borrowing", "q0", 2, "", true, NULL);
    measure("Large: a job that never fits", "q0", 2 * N_QUEUES, "", false, NULL);
    measure("Large: 16 pods in one rack", "racks", 16, required, true, NULL);
    measure("Large: too many pods for one rack", "racks", 200, required, false, NULL);
    measure("Large: 8,000 pods on 1,000 nodes", "racks", 8000, preferred, true, NULL);
    measure("Large: the first job after a queue is edited", "q0", 2, "", true, edit_queue);
    measure("Large: the first job after a node joins", "racks", 16, required, true, join_node);
    return 0;
}
