/* Times the metrics of 2,000 ClusterQueues, each with a LocalQueue, in which 50,000 Workloads wait.
 * Every queue has had jobs run to their end, so that it has its histograms. */
#include <string.h>

#include "control/report/counters.h"
#include "offline.h"
#include "usher/base/gzip.h"
#include "usher/base/offload.h"
#include "usher/query/metrics.h"

#define N_QUEUES 2000
#define N_COHORTS 100
#define N_WAITING 50000
#define N_JOBS_EACH 10

#define CONDITION(type) "{\"type\":\"" type "\",\"status\":\"True\"}"
#define ADMITTED CONDITION("QuotaReserved") "," CONDITION("Admitted")

static void
populate(void)
{
    put(control->cache.flavors, "{\"metadata\":{\"name\":\"f\"}}");
    for (int i = 0; i < N_QUEUES; i++) {
        put(control->cache.cluster_queues,
            "{\"metadata\":{\"name\":\"q%d\"},\"spec\":{\"cohortName\":\"c%d\","
            "\"namespaceSelector\":{},\"resourceGroups\":[{\"coveredResources\":[\"cpu\"],"
            "\"flavors\":[{\"name\":\"f\",\"resources\":[{\"name\":\"cpu\",\"nominalQuota\":0}]}]}]}}",
            i, i % N_COHORTS);
        put(control->cache.namespaces, "{\"metadata\":{\"name\":\"ns%d\"}}", i);
        put(control->cache.local_queues,
            "{\"metadata\":{\"name\":\"main\",\"namespace\":\"ns%d\"},"
            "\"spec\":{\"clusterQueue\":\"q%d\"}}",
            i, i);
    }
    for (int i = 0; i < N_WAITING; i++) {
        put(control->cache.workloads,
            "{\"metadata\":{\"name\":\"w%d\",\"namespace\":\"ns%d\",\"uid\":\"u%d\"},"
            "\"spec\":{\"queueName\":\"main\",\"podSets\":[{\"name\":\"main\",\"count\":1,"
            "\"template\":{\"spec\":{\"containers\":[{\"resources\":{\"requests\":{\"cpu\":2}}}]}}}]}}",
            i, i % N_QUEUES, i);
    }
    sync_all();
}

static const struct workload *
stage_of(int queue, const char *conditions)
{
    char *text = xasprintf("{\"metadata\":{\"name\":\"w\",\"namespace\":\"ns%d\"},"
                           "\"spec\":{\"queueName\":\"main\"},\"status\":{\"conditions\":[%s],"
                           "\"%s\":{\"clusterQueue\":\"q%d\"}}}",
                           queue, conditions, *conditions ? "admission" : "unused", queue);
    cJSON *json = json_parse_string(text);
    const struct workload *workload = workload_decode(json);
    json_free(json);
    free(text);
    return workload;
}

static void
measure_jobs(void)
{
    static const char *const stages[] = {"", ADMITTED, ADMITTED "," CONDITION("PodsReady"),
                                         ADMITTED "," CONDITION("Finished")};
    static const struct workload *lives[N_QUEUES][ARRAY_SIZE(stages)];
    for (int i = 0; i < N_QUEUES; i++) {
        for (size_t s = 0; s < ARRAY_SIZE(stages); s++) {
            lives[i][s] = stage_of(i, stages[s]);
        }
    }
    control->runtime.role = ROLE_LEADER;
    usec_t began = processor_time(RUSAGE_SELF);
    for (int job = 0; job < N_QUEUES * N_JOBS_EACH; job++) {
        const struct workload **life = lives[job % N_QUEUES];
        for (size_t s = 1; s < ARRAY_SIZE(stages); s++) {
            counters_workload_changed(&control->counters,
                                      &(struct store_change){.old = life[s - 1], .new = life[s]});
        }
    }
    printf("Counting one job: %.1f us\n",
           (double) (processor_time(RUSAGE_SELF) - began) / (N_QUEUES * N_JOBS_EACH));
}

static size_t n_lines, n_bytes;

static void
drain(void *gzip, struct buf *text)
{
    for (const char *end = buf_string(text); (end = strchr(end, '\n')); end++) {
        n_lines++;
    }
    n_bytes += text->length;
    gzip_drain(gzip, text);
}

static void
render(void *aux UNUSED, struct buf *output)
{
    struct buf text = {0};
    struct gzip *gzip = gzip_start(output);
    metrics_render(control, &(struct exposition){.text = &text, .drain = drain, .aux = gzip});
    drain(gzip, &text);
    gzip_finish(gzip);
    fprintf(stderr, "A scrape: %zu lines, %.1f MB, %.1f MB compressed\n", n_lines,
            (double) n_bytes / 1e6, (double) output->length / 1e6);
}

static void
finish(void *done, struct buf *output UNUSED, const char *problem)
{
    if (problem) {
        fprintf(stderr, "%s\n", problem);
        exit(EXIT_FAILURE);
    }
    *(bool *) done = true;
}

static void
measure_scrape(void)
{
    struct loop *loop = loop_create();
    bool done = false;
    usec_t began = processor_time(RUSAGE_SELF);
    offload_start(loop, USEC_MINUTE, render, finish, &done);
    while (!done) {
        loop_turn(loop);
    }
    printf("Its processor time: %.1f ms on the loop, %.1f ms on the copy\n",
           (double) (processor_time(RUSAGE_SELF) - began) / USEC_MS,
           (double) processor_time(RUSAGE_CHILDREN) / USEC_MS);
    loop_destroy(loop);
}

int
main(void)
{
    char *error;
    const struct config *config = config_load("config/default.yaml", NULL, &error);
    if (!config) {
        fprintf(stderr, "%s\n", error);
        return EXIT_FAILURE;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    create_control(loop_create(), config);
    populate();
    measure_jobs();
    measure_scrape();
    return 0;
}
