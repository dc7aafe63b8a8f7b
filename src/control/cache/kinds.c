/* Each kind's place in the API, and what follows from a change of the queue objects. */
#include "kinds.h"

#include "control/podgroup/pod_groups.h"
#include "control/queues/queue_reconciler.h"
#include "control/reconcile/pairing.h"
#include "control/report/counters.h"
#include "control/topology/failed_nodes.h"
#include "control/workload/defaults.h"
#include "control/workload/workload_record.h"
#include "usher/model/names.h"

static bool
has_unwritten_admission(const struct workload_record *record, const void *aux UNUSED)
{
    return record->assumed->admission != NULL;
}

/* Admissions that were decided under the old quota, and are not on their way yet, are redone. */
static void
queue_object_changed(struct control *control, const struct store_change *change)
{
    queue_reconciler_observe(control, change);
    counters_queue_changed(control, change);
    if (change->old && store_change_is_material(change)) {
        control->quota_epoch++;
        records_enqueue_if(control, has_unwritten_admission, NULL);
    }
}

static void
flavor_changed(struct control *control, const struct store_change *change)
{
    const struct flavor *flavor = change->new;
    sched_set_flavor(control->sched, change->meta->name, flavor);
    queue_object_changed(control, change);
    if (flavor && flavor->topology && control->config->topology_aware) {
        store_start(&control->stores[STORE_NODES]);
        pod_index_count_other_pods(control);
    }
}

static void
topology_changed(struct control *control, const struct store_change *change)
{
    sched_set_topology(control->sched, change->meta->name, change->new);
    queue_object_changed(control, change);
}

static void
check_changed(struct control *control, const struct store_change *change)
{
    const struct admission_check *check = change->new;
    sched_set_check(control->sched, change->meta->name, check);
    queue_object_changed(control, change);
    if (check && check->unsupported && !change->old) {
        records_enqueue_if(control, NULL, NULL);
    }
}

static void
cohort_changed(struct control *control, const struct store_change *change)
{
    sched_set_cohort(control->sched, change->meta->name, change->new);
    queue_object_changed(control, change);
}

static bool
is_in_cluster_queue(const struct workload_record *record, const void *name)
{
    return record_cluster_queue_name(record) == name;
}

/* Whether the queue does anything to its workloads besides admitting them. */
static bool
acts_on_workloads(const struct cluster_queue *queue)
{
    return queue && (queue->checks.n || queue->stop_policy != STOP_NONE || queue->default_runtime ||
                     queue->max_runtime);
}

static void
cluster_queue_changed(struct control *control, const struct store_change *change)
{
    sched_set_cluster_queue(control->sched, change->meta->name, change->new);
    queue_object_changed(control, change);
    const struct cluster_queue *old = change->old, *new = change->new;
    bool edited = store_change_is_material(change) ||
                  old->default_runtime != new->default_runtime ||
                  old->max_runtime != new->max_runtime;
    if (edited && (acts_on_workloads(old) || acts_on_workloads(new))) {
        records_enqueue_if(control, is_in_cluster_queue, change->meta->name);
    }
}

static bool
is_in_local_queue(const struct workload_record *record, const void *aux)
{
    const struct meta *queue = aux;
    return record->namespace == queue->namespace && record_queue_name(record) == queue->name;
}

static void
local_queue_changed(struct control *control, const struct store_change *change)
{
    sched_set_local_queue(control->sched, change->meta->namespace, change->meta->name, change->new);
    queue_object_changed(control, change);
    if (store_change_is_material(change)) {
        records_enqueue_if(control, is_in_local_queue, change->meta);
    }
}

static void
namespace_changed(struct control *control, const struct store_change *change)
{
    sched_set_namespace(control->sched, change->meta->name, change->new);
    pairing_namespace_changed(control, change);
}

static void
workload_changed(struct control *control, const struct store_change *change)
{
    pairing_workload_changed(control, change);
    counters_workload_changed(control, change);
}

#define DECODER(type)                                                                              \
    static const void *decode_##type(const struct store *store UNUSED, const cJSON *object)        \
    {                                                                                              \
        return type##_decode(object);                                                              \
    }

DECODER(namespace)
DECODER(limit_range)
DECODER(runtime_class)
DECODER(priority_class)
DECODER(flavor)
DECODER(topology)
DECODER(admission_check)
DECODER(cohort)
DECODER(cluster_queue)
DECODER(local_queue)
DECODER(workload)
DECODER(queued_pod)
DECODER(node)

static bool
is_queued_pod(const struct control *control, const cJSON *object)
{
    return str_equal(meta_label(object, LABEL_MANAGED), "true") && pods_are_queued(control->config);
}

#define KIND(group, version, plural, kind, type, on_change)                                        \
    .resource = {group, version, plural, kind}, .decode = decode_##type, .changed = (on_change)
#define CORE_KIND(...) KIND("", "v1", __VA_ARGS__)
#define KUEUE_KIND(...) KIND(KUEUE_GROUP, KUEUE_VERSION, __VA_ARGS__)

const struct store_type store_types[N_STORES] = {
    [STORE_NAMESPACES] = {CORE_KIND("namespaces", "Namespace", namespace, namespace_changed)},
    [STORE_LIMIT_RANGES] = {CORE_KIND("limitranges", "LimitRange", limit_range,
                                      defaults_limit_range_changed)},
    [STORE_RUNTIME_CLASSES] = {KIND("node.k8s.io", "v1", "runtimeclasses", "RuntimeClass",
                                    runtime_class, defaults_runtime_class_changed)},
    [STORE_POD_CLASSES] = {KIND("scheduling.k8s.io", "v1", "priorityclasses", "PriorityClass",
                                priority_class, defaults_pod_class_changed)},
    [STORE_WORKLOAD_CLASSES] = {KUEUE_KIND("workloadpriorityclasses", "WorkloadPriorityClass",
                                           priority_class, defaults_workload_class_changed)},
    [STORE_FLAVORS] = {KUEUE_KIND("resourceflavors", "ResourceFlavor", flavor, flavor_changed)},
    [STORE_TOPOLOGIES] = {KUEUE_KIND("topologies", "Topology", topology, topology_changed)},
    [STORE_CHECKS] = {KUEUE_KIND("admissionchecks", "AdmissionCheck", admission_check,
                                 check_changed)},
    [STORE_COHORTS] = {KUEUE_KIND("cohorts", "Cohort", cohort, cohort_changed)},
    [STORE_CLUSTER_QUEUES] = {KUEUE_KIND("clusterqueues", "ClusterQueue", cluster_queue,
                                         cluster_queue_changed)},
    [STORE_LOCAL_QUEUES] = {KUEUE_KIND("localqueues", "LocalQueue", local_queue,
                                       local_queue_changed)},
    [STORE_WORKLOADS] = {KUEUE_KIND("workloads", "Workload", workload, workload_changed)},
    [STORE_QUEUED_PODS] = {CORE_KIND("pods", "Pod", queued_pod, pod_groups_changed),
                           .observer = &pod_index_ops, .keeps = is_queued_pod},
    [STORE_NODES] = {CORE_KIND("nodes", "Node", node, nodes_changed)},
};
