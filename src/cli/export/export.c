/* usher export: writes a cluster's queues, policies and past jobs as input for usher simulate. */
#include <stdlib.h>

#include "cli/command/remote.h"
#include "past_jobs.h"
#include "usher/base/clock.h"
#include "usher/base/yaml.h"
#include "usher/model/names.h"

enum {
    FLAG_QUEUES = N_REMOTE_FLAGS,
    FLAG_TRACE,
    FLAG_SINCE,
};

static const struct flag flags[] = {
    REMOTE_FLAGS_WITH("Only its LocalQueues and jobs. Default: all"),
    [FLAG_QUEUES] = {"queues", "FILE", "Where to write queues and policies, as YAML (required)",
                     false},
    [FLAG_TRACE] = {"trace", "FILE", "Where to write the jobs that have run, as CSV (required)",
                    false},
    [FLAG_SINCE] = {"since", "DURATION", "Only jobs that were queued since then, like 7d", false},
};

struct exported_kind {
    struct kube_resource resource;
    bool namespaced;
    bool for_queues; /* Its objects go into the queues' file. */
    void (*for_trace)(struct trace_writer *writer, const cJSON *object); /* Or NULL. */
};

#define KUEUE_KIND(plural, kind)                                                                   \
    {                                                                                              \
        KUEUE_GROUP, KUEUE_VERSION, plural, kind                                                   \
    }

#define POLICY_KIND(plural, kind)                                                                  \
    {                                                                                              \
        POLICY_GROUP, POLICY_VERSION, plural, kind                                                 \
    }

static const struct exported_kind kinds[] = {
    {KUEUE_KIND("topologies", "Topology"), false, true, NULL},
    {KUEUE_KIND("resourceflavors", "ResourceFlavor"), false, true, NULL},
    {KUEUE_KIND("cohorts", "Cohort"), false, true, NULL},
    {KUEUE_KIND("clusterqueues", "ClusterQueue"), false, true, trace_writer_add_cluster_queue},
    {KUEUE_KIND("admissionchecks", "AdmissionCheck"), false, true, NULL},
    {KUEUE_KIND("localqueues", "LocalQueue"), true, true, trace_writer_add_local_queue},
    {KUEUE_KIND("workloadpriorityclasses", "WorkloadPriorityClass"), false, true, NULL},
    {POLICY_KIND("queuepolicies", "QueuePolicy"), false, true, NULL},
    {POLICY_KIND("budgets", "Budget"), false, true, NULL},
    {POLICY_KIND("reservations", "Reservation"), false, true, NULL},
    {{"", "v1", "namespaces", "Namespace"}, false, true, NULL},
    {{"", "v1", "nodes", "Node"}, false, true, NULL},
    {{"", "v1", "limitranges", "LimitRange"}, true, false, trace_writer_add_limit_range},
    {{"node.k8s.io", "v1", "runtimeclasses", "RuntimeClass"},
     false,
     false,
     trace_writer_add_runtime_class},
    {{"batch", "v1", "jobs", "Job"}, true, false, trace_writer_add_job},
};

/* Read last, for the finished Workloads that job history has no record of. */
static const struct exported_kind workloads = {KUEUE_KIND("workloads", "Workload"), true, false,
                                               trace_writer_add_workload};

struct exporter {
    struct remote *remote;
    const char *namespace; /* NULL for all. */
    const struct exported_kind *kind;
    char *error;

    struct buf queues;
    struct trace_writer *writer;
    cJSON *namespaces; /* The namespaces with a LocalQueue, as keys. */
    bool needs_nodes;  /* A flavor has a topology, or its quota follows its nodes. */
    bool needs_checks; /* A ClusterQueue has admission checks. */
};

static void
copy_node_status(cJSON *to, const cJSON *from)
{
    json_copy_member(to, "allocatable", from);
    cJSON *conditions = json_add_array(to, "conditions");
    JSON_FOR_EACH (condition, json_member(from, "conditions")) {
        if (str_equal(json_string(condition, "type"), "Ready")) {
            cJSON *ready = json_add_object(conditions, NULL);
            json_copy_member(ready, "type", condition);
            json_copy_member(ready, "status", condition);
        }
    }
}

/* Copies 'object' without other tools' annotations, and without the fields that the server adds,
 * except for the time at which a policy was made. */
static cJSON *
trim(const struct kube_resource *resource, const cJSON *object)
{
    cJSON *copy = json_new_object();
    json_adopt_string(
        copy, "apiVersion",
        xasprintf("%s%s%s", resource->group, *resource->group ? "/" : "", resource->version));
    json_add_string(copy, "kind", resource->kind);
    cJSON *metadata = json_add_object(copy, "metadata");
    json_copy_member(metadata, "name", json_member(object, "metadata"));
    json_copy_member(metadata, "namespace", json_member(object, "metadata"));
    json_copy_member(metadata, "labels", json_member(object, "metadata"));
    if (str_equal(resource->group, POLICY_GROUP)) {
        json_copy_member(metadata, "creationTimestamp", json_member(object, "metadata"));
    }
    JSON_FOR_EACH (annotation, json_get(object, "metadata.annotations")) {
        if (str_has_prefix(annotation->string, "usher/")) {
            json_add(json_ensure(metadata, "annotations"), annotation->string,
                     json_copy(annotation));
        }
    }
    json_copy_member(copy, "value", object);
    if (!str_equal(resource->kind, "Namespace")) {
        json_copy_member(copy, "spec", object);
    }
    if (str_equal(resource->kind, "Node")) {
        copy_node_status(json_add_object(copy, "status"), json_member(object, "status"));
    }
    return copy;
}

static void
add_queue_object(struct exporter *exporter, const cJSON *object)
{
    const struct kube_resource *resource = &exporter->kind->resource;
    const char *namespace = json_string(object, "metadata.namespace");
    if (str_equal(resource->kind, "Namespace") &&
        !json_member(exporter->namespaces, str_or(json_string(object, "metadata.name"), ""))) {
        return;
    }
    if (namespace) {
        json_set(exporter->namespaces, namespace, json_add_bool(NULL, NULL, true));
    }
    const cJSON *annotations = json_get(object, "metadata.annotations");
    exporter->needs_nodes |=
        json_string(object, "spec.topologyName") ||
        str_equal(json_member_string(annotations, ANNOTATION_QUOTA_FROM_NODES), "true");
    exporter->needs_checks |= json_get(object, "spec.admissionChecksStrategy") != NULL;
    cJSON *copy = trim(resource, object);
    buf_separate(&exporter->queues, "---\n");
    yaml_print(copy, &exporter->queues);
    json_free(copy);
}

static void
add_object(void *exporter_, const cJSON *object)
{
    struct exporter *exporter = exporter_;
    if (exporter->kind->for_trace) {
        exporter->kind->for_trace(exporter->writer, object);
    }
    if (exporter->kind->for_queues) {
        add_queue_object(exporter, object);
    }
}

static void
read_kind(struct exporter *exporter, const struct exported_kind *kind)
{
    exporter->kind = kind;
    struct remote *remote = exporter->remote;
    if (exporter->error ||
        remote_list(remote, &kind->resource, kind->namespaced ? exporter->namespace : NULL,
                    add_object, exporter)) {
        return;
    }
    /* The policies' CRDs may be absent.  The right to read queues need not include them, or checks.
     */
    bool is_optional = str_equal(kind->resource.group, POLICY_GROUP) ||
                       str_equal(kind->resource.kind, "AdmissionCheck");
    if (is_optional && remote->status == 403) {
        fprintf(stderr, "Warning: you may not list %s, so any that exist are left out.\n",
                kind->resource.plural);
    } else if (!is_optional || remote->status != 404) {
        exporter->error = xasprintf("cannot list %s: %s", kind->resource.plural, remote->error);
    }
}

static void
read_cluster(struct exporter *exporter, usec_t since)
{
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        const char *name = kinds[i].resource.kind;
        if ((exporter->needs_nodes || !str_equal(name, "Node")) &&
            (exporter->needs_checks || !str_equal(name, "AdmissionCheck"))) {
            read_kind(exporter, &kinds[i]);
        }
    }
    if (!exporter->error && !past_jobs_export(exporter->remote, !str_nonempty(exporter->namespace),
                                              since, exporter->writer)) {
        exporter->error = xasprintf("cannot read job history: %s", exporter->remote->error);
    }
    read_kind(exporter, &workloads);
}

static void
write_files(struct exporter *exporter, const char *const *values)
{
    struct buf trace = {0};
    size_t n = trace_writer_print(exporter->writer, &trace);
    size_t n_strays = trace_writer_count_strays(exporter->writer);
    if (n_strays) {
        fprintf(stderr,
                "Warning: %zu job(s) ran in LocalQueues that are gone; give usher simulate "
                "--route '*=NAMESPACE/NAME' for them.\n",
                n_strays);
    }
    size_t n_without_devices = trace_writer_count_without_devices(exporter->writer);
    if (n_without_devices) {
        fprintf(stderr,
                "Warning: the trace lacks the devices of %zu job(s), which only job history has.\n",
                n_without_devices);
    }
    if (buf_write_file(&exporter->queues, values[FLAG_QUEUES], &exporter->error) &&
        buf_write_file(&trace, values[FLAG_TRACE], &exporter->error)) {
        fprintf(stderr, "Wrote the queues to %s, and %zu job(s) to %s.\n", values[FLAG_QUEUES], n,
                values[FLAG_TRACE]);
    }
    buf_destroy(&trace);
}

static int
export_cluster(struct remote *remote, const char *const *values)
{
    if (str_nonempty(values[FLAG_NAMESPACE]) && !remote_check_namespace(remote)) {
        return remote_fail(remote);
    }
    usec_t period;
    usec_t since = usec_parse_duration(values[FLAG_SINCE], &period) ? clock_wall() - period : 0;
    struct exporter exporter = {
        .remote = remote,
        .namespace = values[FLAG_NAMESPACE],
        .writer = trace_writer_create(since),
        .namespaces = json_new_object(),
    };
    read_cluster(&exporter, since);
    if (!exporter.error) {
        write_files(&exporter, values);
    }
    trace_writer_destroy(exporter.writer);
    json_free(exporter.namespaces);
    buf_destroy(&exporter.queues);
    return exporter.error ? command_fail(exporter.error) : EXIT_SUCCESS;
}

static int
run(const struct command *command, const char *const *values)
{
    usec_t period = 0;
    if (!values[FLAG_QUEUES] || !values[FLAG_TRACE]) {
        return command_misused(command, "missing the flag",
                               values[FLAG_QUEUES] ? "--trace" : "--queues", NULL);
    }
    if (values[FLAG_SINCE] && (!usec_parse_duration(values[FLAG_SINCE], &period) || period <= 0)) {
        return command_misused(command, "--since is a duration like 7d, not", values[FLAG_SINCE],
                               NULL);
    }
    return remote_run(command, values);
}

const struct command export_command = {
    .name = "export",
    .summary = "Save a cluster's queues, policies and past jobs, for usher simulate",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = run,
    .run_remote = export_cluster,
};
