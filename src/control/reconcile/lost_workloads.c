#include "lost_workloads.h"

#include "control/podgroup/group.h"
#include "control/pods/workload_pods.h"
#include "pairing.h"

static bool
selects(const struct pod *pod, const struct flavor *flavor)
{
    VEC_FOR_EACH (label, &flavor->node_labels) {
        if (labels_get(pod->node_selector, label->key) != label->value) {
            return false;
        }
    }
    return true;
}

/* The flavor of 'group' that has the most node labels, all of which the pod selects; or NULL. */
static const struct flavor *
find_flavor(const struct control *control, const struct resource_group *group,
            const struct pod *pod)
{
    const struct flavor *best = NULL;
    VEC_FOR_EACH (quotas, &group->flavors) {
        const struct flavor *flavor = control_get(control, STORE_FLAVORS, NULL, quotas->flavor);
        if (flavor && selects(pod, flavor) &&
            (!best || flavor->node_labels.n > best->node_labels.n)) {
            best = flavor;
        }
    }
    return best;
}

/* The amounts are 0, so that all that the pods ask is charged as their excess. */
static void
add_assignment(const struct control *control, const struct cluster_queue *queue,
               const struct pod *pod, cJSON *assignments)
{
    cJSON *assignment = json_add_object(assignments, NULL);
    json_add_string(assignment, "name", pod->pod_set);
    cJSON *flavors = json_add_object(assignment, "flavors");
    cJSON *usage = json_add_object(assignment, "resourceUsage");
    VEC_FOR_EACH (group, &queue->member.groups) {
        const struct flavor *flavor = find_flavor(control, group, pod);
        for (size_t i = 0; flavor && i < group->resources.n; i++) {
            json_add_string(flavors, group->resources.items[i], flavor->meta.name);
            json_add_string(usage, group->resources.items[i], "0");
        }
    }
}

static const struct workload *
make_stand_in(struct workload_pods *pods, const struct cluster_queue *queue)
{
    cJSON *json = json_new_object(), *metadata = json_add_object(json, "metadata");
    json_add_string(metadata, "namespace", pods->namespace);
    json_add_string(metadata, "name", pods->name);
    json_add_string(metadata, "uid", pods->name);
    cJSON *spec = json_add_object(json, "spec"), *sets = json_add_array(spec, "podSets");
    json_add_string(spec, "queueName", pods->local_queue);
    cJSON *admission = json_ensure(json, "status.admission");
    json_add_string(admission, "clusterQueue", queue->meta.name);
    cJSON *assignments = json_add_array(admission, "podSetAssignments");

    struct table seen = {0};
    WORKLOAD_PODS_FOR_EACH (tracked, pods) {
        const struct pod *pod = &tracked->pod;
        if (tracked_pod_holds_node(tracked) && pod->pod_set && table_count(&seen) < MAX_POD_SETS &&
            !table_put(&seen, NULL, pod->pod_set, pod)) {
            cJSON *set = json_add(sets, NULL, json_parse_string("{\"template\":{\"spec\":{}}}"));
            json_add_string(set, "name", pod->pod_set);
            json_add_int(set, "count", workload_pods_count_set(pods, pod->pod_set).holding);
            add_assignment(pods->control, queue, pod, assignments);
        }
    }
    table_destroy(&seen);
    const struct workload *workload = workload_decode(json);
    json_free(json);
    return workload;
}

/* Anybody can write the labels, so they count only for a queue that serves the namespace. */
static const struct cluster_queue *
find_queue(const struct workload_pods *pods)
{
    const struct control *control = pods->control;
    const struct local_queue *local =
        control_get(control, STORE_LOCAL_QUEUES, pods->namespace, pods->local_queue);
    const struct cluster_queue *queue =
        control_get(control, STORE_CLUSTER_QUEUES, NULL,
                    str_or(pods->cluster_queue, local ? local->cluster_queue : NULL));
    const struct namespace_info *namespace =
        control_get(control, STORE_NAMESPACES, NULL, pods->namespace);
    return queue && namespace && selector_matches(&queue->namespaces, &namespace->labels) ? queue
                                                                                          : NULL;
}

/* Pods that run on with no queued job behind them may be copies that only carry the marks. */
static bool
is_lost(const struct workload_pods *pods, const struct workload_record *record)
{
    struct pod_counts counts = workload_pods_count(pods);
    const struct control *control = pods->control;
    if (!counts.holding || (record && record->workload)) {
        return false;
    }
    if (group_find(control, pods->namespace, pods->name)) {
        return namespace_is_managed(control,
                                    control_get(control, STORE_NAMESPACES, NULL, pods->namespace));
    }
    return record ? record->managed : counts.terminating == counts.holding;
}

void
lost_workloads_recover(struct control *control)
{
    TABLE_FOR_EACH (struct workload_pods, pods, &control->pod_index.by_workload) {
        struct workload_record *record = records_find(control, pods->namespace, pods->name);
        const struct cluster_queue *queue = is_lost(pods, record) ? find_queue(pods) : NULL;
        if (queue) {
            record = record ? record : record_create(control, pods->namespace, pods->name);
            record->workload = make_stand_in(pods, queue);
            record->workload_gone = true;
            record->job_gone |= !record->job;
            pod_groups_enqueue(control, pods->namespace, pods->name);
        }
    }
}
