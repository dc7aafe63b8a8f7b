/* usher export: writes a cluster's queues and finished Workloads as input for usher simulate. */
#include <stdlib.h>

#include "command.h"
#include "export/rows.h"
#include "usher/base/clock.h"
#include "usher/base/yaml.h"
#include "usher/kube/client.h"
#include "usher/model/names.h"

#define PAGE_SIZE "500"

enum {
    FLAG_QUEUES,
    FLAG_TRACE,
    FLAG_SINCE,
    FLAG_KUBECONFIG,
    FLAG_CONTEXT,
};

static const struct flag flags[] = {
    [FLAG_QUEUES] = {"queues", "FILE", "Where to write the queues, as YAML (required)", false},
    [FLAG_TRACE] = {"trace", "FILE", "Where to write the finished jobs, as CSV (required)", false},
    [FLAG_SINCE] = {"since", "DURATION", "Only jobs that were queued since then, like 7d", false},
    [FLAG_KUBECONFIG] = {"kubeconfig", "FILE", "Default: $KUBECONFIG, or ~/.kube/config", false},
    [FLAG_CONTEXT] = {"context", "NAME", "Default: the kubeconfig's current one", false},
};

struct source {
    struct kube_resource resource;
    void (*add_row)(struct rows *rows, const cJSON *object); /* NULL if it goes with the queues. */
};

#define KUEUE_KIND(plural, kind)                                                                   \
    {                                                                                              \
        KUEUE_GROUP, KUEUE_VERSION, plural, kind                                                   \
    }

static const struct source sources[] = {
    {KUEUE_KIND("topologies", "Topology"), NULL},
    {KUEUE_KIND("resourceflavors", "ResourceFlavor"), NULL},
    {KUEUE_KIND("cohorts", "Cohort"), NULL},
    {KUEUE_KIND("clusterqueues", "ClusterQueue"), NULL},
    {KUEUE_KIND("localqueues", "LocalQueue"), NULL},
    {KUEUE_KIND("workloadpriorityclasses", "WorkloadPriorityClass"), NULL},
    {{"", "v1", "namespaces", "Namespace"}, NULL},
    {{"", "v1", "nodes", "Node"}, NULL},
    {{"", "v1", "limitranges", "LimitRange"}, rows_add_limit_range},
    {{"node.k8s.io", "v1", "runtimeclasses", "RuntimeClass"}, rows_add_runtime_class},
    {{"batch", "v1", "jobs", "Job"}, rows_add_job},
    {KUEUE_KIND("workloads", "Workload"), rows_add_workload},
};

struct exporter {
    struct kube_writer writer;
    const struct source *source;
    char *next_page; /* The token that continues the list, or NULL. */
    bool replied;
    char *error;

    struct buf queues;
    struct rows *rows;
    cJSON *namespaces; /* Those with a LocalQueue, as keys. */
    bool has_topology;
};

static void
copy_member(cJSON *to, const cJSON *from, const char *key)
{
    json_add(to, key, json_copy(json_member(from, key)));
}

static void
copy_node_status(cJSON *to, const cJSON *from)
{
    copy_member(to, from, "allocatable");
    cJSON *conditions = json_add_array(to, "conditions");
    JSON_FOR_EACH (condition, json_member(from, "conditions")) {
        if (str_equal(json_string(condition, "type"), "Ready")) {
            cJSON *ready = json_add_object(conditions, NULL);
            copy_member(ready, condition, "type");
            copy_member(ready, condition, "status");
        }
    }
}

/* Leaves out what the server adds, and other tools' annotations. */
static cJSON *
trim(const struct kube_resource *resource, const cJSON *object)
{
    cJSON *copy = json_new_object();
    json_add_string(copy, "apiVersion", *resource->group ? KUEUE_API_VERSION : "v1");
    json_add_string(copy, "kind", resource->kind);
    cJSON *metadata = json_add_object(copy, "metadata");
    copy_member(metadata, json_member(object, "metadata"), "name");
    copy_member(metadata, json_member(object, "metadata"), "namespace");
    copy_member(metadata, json_member(object, "metadata"), "labels");
    JSON_FOR_EACH (annotation, json_get(object, "metadata.annotations")) {
        if (str_has_prefix(annotation->string, "usher/")) {
            json_add(json_ensure(metadata, "annotations"), annotation->string,
                     json_copy(annotation));
        }
    }
    copy_member(copy, object, "value");
    if (!str_equal(resource->kind, "Namespace")) {
        copy_member(copy, object, "spec");
    }
    if (str_equal(resource->kind, "Node")) {
        copy_node_status(json_add_object(copy, "status"), json_member(object, "status"));
    }
    return copy;
}

static void
add_queue_object(struct exporter *exporter, const cJSON *object)
{
    const struct kube_resource *resource = &exporter->source->resource;
    const char *namespace = json_string(object, "metadata.namespace");
    if (str_equal(resource->kind, "Namespace") &&
        !json_member(exporter->namespaces, str_or(json_string(object, "metadata.name"), ""))) {
        return;
    }
    if (namespace) {
        json_set(exporter->namespaces, namespace, json_add_bool(NULL, NULL, true));
    }
    exporter->has_topology |= json_string(object, "spec.topologyName") != NULL;
    cJSON *copy = trim(resource, object);
    buf_separate(&exporter->queues, "---\n");
    yaml_print(copy, &exporter->queues);
    json_free(copy);
}

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    const struct exporter *exporter = CONTAINER_OF(writer, struct exporter, writer);
    request->verb = KUBE_GET;
    kube_path(&exporter->source->resource, NULL, NULL, NULL, &request->path);
    kube_query(&request->path, "limit", PAGE_SIZE);
    kube_query(&request->path, "continue", exporter->next_page);
    return true;
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct exporter *exporter = CONTAINER_OF(writer, struct exporter, writer);
    exporter->replied = true;
    free(exporter->next_page);
    exporter->next_page = NULL;
    if (reply->outcome != KUBE_OK) {
        exporter->error =
            xasprintf("cannot list %s: %s", exporter->source->resource.plural, reply->message);
        return;
    }
    JSON_FOR_EACH (object, json_member(reply->body, "items")) {
        if (exporter->source->add_row) {
            exporter->source->add_row(exporter->rows, object);
        } else {
            add_queue_object(exporter, object);
        }
    }
    const char *token = json_string(reply->body, "metadata.continue");
    exporter->next_page = token && *token ? xstrdup(token) : NULL;
}

static void
read_cluster(struct exporter *exporter, struct kube_client *client)
{
    static const struct kube_writer_ops ops = {compose, finish};
    exporter->writer.ops = &ops;
    for (size_t i = 0; i < ARRAY_SIZE(sources) && !exporter->error; i++) {
        exporter->source = &sources[i];
        bool wanted = exporter->has_topology || !str_equal(sources[i].resource.kind, "Node");
        for (bool more = wanted; more; more = exporter->next_page) {
            kube_writer_queue(client, &exporter->writer, KUBE_URGENT);
            for (exporter->replied = false; !exporter->replied;) {
                loop_turn(kube_client_loop(client));
            }
        }
    }
}

static void
write_files(struct exporter *exporter, const char *const *values)
{
    struct buf trace = {0};
    size_t n = rows_print(exporter->rows, &trace);
    if (buf_write_file(&exporter->queues, values[FLAG_QUEUES], &exporter->error) &&
        buf_write_file(&trace, values[FLAG_TRACE], &exporter->error)) {
        fprintf(stderr, "Wrote the queues to %s, and %zu finished job(s) to %s.\n",
                values[FLAG_QUEUES], n, values[FLAG_TRACE]);
    }
    buf_destroy(&trace);
}

static int
run(const char *const *values)
{
    usec_t period = 0;
    if (!values[FLAG_QUEUES] || !values[FLAG_TRACE]) {
        return command_misused(&export_command, "missing the flag",
                               values[FLAG_QUEUES] ? "--trace" : "--queues", NULL);
    }
    if (values[FLAG_SINCE] && (!usec_parse_duration(values[FLAG_SINCE], &period) || period <= 0)) {
        return command_misused(&export_command, "--since is a duration like 7d, not",
                               values[FLAG_SINCE], NULL);
    }
    struct kube_options options = {
        .kubeconfig = values[FLAG_KUBECONFIG],
        .context = values[FLAG_CONTEXT],
        .qps = -1,
    };
    struct exporter exporter = {
        .rows = rows_create(period ? clock_wall() - period : 0),
        .namespaces = json_new_object(),
    };
    struct loop *loop = loop_create();
    struct kube_client *client = kube_client_create(loop, &options, &exporter.error);
    if (client) {
        read_cluster(&exporter, client);
    }
    if (!exporter.error) {
        write_files(&exporter, values);
    }
    kube_client_destroy(client);
    loop_destroy(loop);
    rows_destroy(exporter.rows);
    json_free(exporter.namespaces);
    buf_destroy(&exporter.queues);
    return exporter.error ? command_fail(exporter.error) : EXIT_SUCCESS;
}

const struct command export_command = {
    .name = "export",
    .summary = "Save a cluster's queues and finished jobs, for usher simulate",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = run,
};
