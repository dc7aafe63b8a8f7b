/* Times the views of one ClusterQueue in which 50,000 Workloads wait, in 50 namespaces.
 *
 * Each view is rendered as the daemon does it, on a copy of the process. */
#include "usher/query/views.h"
#include "offline.h"
#include "usher/base/offload.h"

#define N_WAITING 50000
#define N_RUNNING 1000
#define N_NAMESPACES 50
#define N_RUNS 3

static void
populate(void)
{
    put(control->cache.flavors, "{\"metadata\":{\"name\":\"f\"}}");
    put(control->cache.cluster_queues,
        "{\"metadata\":{\"name\":\"q\"},\"spec\":{\"namespaceSelector\":{},\"resourceGroups\":[{"
        "\"coveredResources\":[\"cpu\"],\"flavors\":[{\"name\":\"f\",\"resources\":[{\"name\":"
        "\"cpu\",\"nominalQuota\":%d}]}]}]}}",
        N_RUNNING * 9);
    for (int i = 0; i < N_NAMESPACES; i++) {
        put(control->cache.namespaces, "{\"metadata\":{\"name\":\"ns%d\"}}", i);
        put(control->cache.local_queues,
            "{\"metadata\":{\"name\":\"main\",\"namespace\":\"ns%d\"},"
            "\"spec\":{\"clusterQueue\":\"q\"}}",
            i);
    }
    for (int i = 0; i < N_RUNNING + N_WAITING; i++) {
        put(control->cache.workloads,
            "{\"metadata\":{\"name\":\"w%d\",\"namespace\":\"ns%d\",\"uid\":\"u%d\","
            "\"creationTimestamp\":\"%s\"},\"spec\":{\"queueName\":\"main\",\"podSets\":[{"
            "\"name\":\"main\",\"count\":%d,\"template\":{\"spec\":{\"containers\":[{"
            "\"resources\":{\"requests\":{\"cpu\":2}}}]}}}]}}",
            i, i % N_NAMESPACES, i, usec_format((1700000000 + i) * USEC_SECOND).text, 1 + i % 8);
    }
    sync_all();
}

struct question {
    const char *view, *parameters, *scope;
};

static void
render(void *question_, struct buf *output)
{
    const struct question *question = question_;
    const struct view_type *type = views_find(question->view);
    if (views_render(control, type ? type : &view_pending_workloads,
                     json_parse_string(question->parameters), json_parse_string(question->scope),
                     output) != 200) {
        fprintf(stderr, "%s\n", buf_string(output));
        _exit(EXIT_FAILURE);
    }
}

static void
finish(void *question_, struct buf *output UNUSED, const char *problem)
{
    if (problem) {
        exit(EXIT_FAILURE);
    }
    ((struct question *) question_)->view = NULL;
}

static void
measure(const struct question *question)
{
    struct loop *loop = loop_create();
    usec_t copying = USEC_NEVER, answering = USEC_NEVER;
    for (int i = 0; i < N_RUNS; i++) {
        struct question open = *question;
        usec_t own = processor_time(RUSAGE_SELF), others = processor_time(RUSAGE_CHILDREN);
        offload_start(loop, USEC_MINUTE, render, finish, &open);
        while (open.view) {
            loop_turn(loop);
        }
        own = processor_time(RUSAGE_SELF) - own;
        others = processor_time(RUSAGE_CHILDREN) - others;
        copying = MIN(copying, own);
        answering = MIN(answering, others);
    }
    printf("%7.1f %7.1f  %s %s %s\n", (double) copying / USEC_MS, (double) answering / USEC_MS,
           question->view, question->parameters, str_or(question->scope, ""));
    loop_destroy(loop);
}

int
main(void)
{
    static const struct question questions[] = {
        {"tree", "{}"},
        {"pending", "{}"},
        {"pending", "{\"offset\":\"49900\"}"},
        {"pending", "{}", "[\"ns7\"]"},
        {"running", "{}"},
        {"workload", "{\"name\":\"w40007\"}", "[\"ns7\"]"},
        {"explain", "{\"name\":\"w1007\"}", "[\"ns7\"]"},
        {"explain", "{\"name\":\"w40007\"}", "[\"ns7\"]"},
        {"pendingworkloads", "{\"apiVersion\":\"v\",\"limit\":\"100000\"}"},
    };
    char *error;
    create_control(loop_create(), config_load(NULL, NULL, &error));
    populate();
    printf("Processor time in ms, the best of %d runs.\n   loop    copy\n", N_RUNS);
    for (size_t i = 0; i < ARRAY_SIZE(questions); i++) {
        measure(&questions[i]);
    }
    return 0;
}
