/* Times the views of one ClusterQueue in which 50,000 Workloads wait, in 50 namespaces.
 *
 * The controller is handed its objects directly, and its loop never turns, so it sends nothing.
 * Each view is rendered as the daemon does it, on a copy of the process. */
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "control/facts.h"
#include "serve/listener.h"
#include "usher/base/clock.h"
#include "usher/base/offload.h"
#include "usher/control/views.h"

#define N_WAITING 50000
#define N_RUNNING 1000
#define N_NAMESPACES 50
#define N_RUNS 3

static struct control *control;

static void PRINTF_LIKE(2, 3) put(enum store_id id, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    cJSON *json = json_parse_string(text);
    struct store *store = &control->stores[id];
    const struct meta *meta = store->type->decode(store, json);
    table_put(&store->objects, meta->namespace, meta->name, meta);
    store->type->changed(control, &(struct store_change){store, meta, NULL, meta, json});
    json_free(json);
    free(text);
}

static void
create_control(struct loop *loop)
{
    char *error, path[] = "/tmp/usher-bench-XXXXXX";
    int fd = mkstemp(path);
    dprintf(fd,
            "{current-context: c, contexts: [{name: c, context: {cluster: c, user: c}}],"
            " users: [{name: c, user: {token: t}}],"
            " clusters: [{name: c, cluster: {server: 'https://127.0.0.1:%u'}}]}",
            listener_port(listener_open("127.0.0.1", 0, &error)));
    close(fd);
    struct kube_client *client =
        kube_client_create(loop, &(struct kube_options){.kubeconfig = path, .qps = -1}, &error);
    unlink(path);
    control = control_create(client, config_load(NULL, NULL, &error));
}

static void
populate(void)
{
    put(STORE_FLAVORS, "{\"metadata\":{\"name\":\"f\"}}");
    put(STORE_CLUSTER_QUEUES,
        "{\"metadata\":{\"name\":\"q\"},\"spec\":{\"namespaceSelector\":{},\"resourceGroups\":[{"
        "\"coveredResources\":[\"cpu\"],\"flavors\":[{\"name\":\"f\",\"resources\":[{\"name\":"
        "\"cpu\",\"nominalQuota\":%d}]}]}]}}",
        N_RUNNING * 9);
    for (int i = 0; i < N_NAMESPACES; i++) {
        put(STORE_NAMESPACES, "{\"metadata\":{\"name\":\"ns%d\"}}", i);
        put(STORE_LOCAL_QUEUES,
            "{\"metadata\":{\"name\":\"main\",\"namespace\":\"ns%d\"},"
            "\"spec\":{\"clusterQueue\":\"q\"}}",
            i);
    }
    for (int i = 0; i < N_RUNNING + N_WAITING; i++) {
        put(STORE_WORKLOADS,
            "{\"metadata\":{\"name\":\"w%d\",\"namespace\":\"ns%d\",\"uid\":\"u%d\","
            "\"creationTimestamp\":\"%s\"},\"spec\":{\"queueName\":\"main\",\"podSets\":[{"
            "\"name\":\"main\",\"count\":%d,\"template\":{\"spec\":{\"containers\":[{"
            "\"resources\":{\"requests\":{\"cpu\":2}}}]}}}]}}",
            i, i % N_NAMESPACES, i, usec_format((1700000000 + i) * USEC_SECOND).text, 1 + i % 8);
    }
    LIST_FOR_EACH (link, &control->units) {
        facts_report(CONTAINER_OF(link, struct unit, link), clock_wall());
    }
    while (sched_pass(control->sched, clock_wall(), SIZE_MAX)) {
    }
    control->briefed = true;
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

static usec_t
processor_time(int who)
{
    struct rusage usage;
    getrusage(who, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * USEC_SECOND + usage.ru_utime.tv_usec +
           usage.ru_stime.tv_usec;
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
    create_control(loop_create());
    populate();
    printf("Processor time in ms, the best of %d runs.\n   loop    copy\n", N_RUNS);
    for (size_t i = 0; i < ARRAY_SIZE(questions); i++) {
        measure(&questions[i]);
    }
    return 0;
}
