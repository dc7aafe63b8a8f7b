#include "lost_workloads.h"

/* The flavor of 'group' that has the most node labels, all of which the pod selects; or NULL. */
static const struct flavor *
find_flavor(const struct cache *cache, const struct resource_group *group, const struct pod *pod)
{
    const struct flavor *best = NULL;
    VEC_FOR_EACH (quotas, &group->flavors) {
        const struct flavor *flavor = store_get(cache->flavors, NULL, quotas->flavor);
        if (flavor && labels_contain(pod->node_selector, &flavor->node_labels) &&
            (!best || flavor->node_labels.n > best->node_labels.n)) {
            best = flavor;
        }
    }
    return best;
}

/* The amounts are 0, so that charge_excess() charges all that the pods request. */
static void
add_assignment(const struct cache *cache, const struct cluster_queue *queue, const struct pod *pod,
               cJSON *assignments)
{
    cJSON *assignment = json_add_object(assignments, NULL);
    json_add_string(assignment, "name", pod->pod_set);
    cJSON *flavors = json_add_object(assignment, "flavors");
    cJSON *usage = json_add_object(assignment, "resourceUsage");
    VEC_FOR_EACH (group, &queue->member.groups) {
        const struct flavor *flavor = find_flavor(cache, group, pod);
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
            add_assignment(pods->index->records->cache, queue, pod, assignments);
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
    const struct cache *cache = pods->index->records->cache;
    const struct local_queue *local =
        store_get(cache->local_queues, pods->namespace, pods->local_queue);
    const struct cluster_queue *queue =
        store_get(cache->cluster_queues, NULL,
                  str_or(pods->cluster_queue, local ? local->cluster_queue : NULL));
    const struct namespace_info *namespace = store_get(cache->namespaces, NULL, pods->namespace);
    return queue && namespace && selector_matches(&queue->namespaces, &namespace->labels) ? queue
                                                                                          : NULL;
}

/* Whether pods have lost their Workload.  With no queued job, they count only if all are being
 * deleted, because running pods may be copies that only carry the labels. */
static bool
is_lost(const struct pod_groups *groups, const struct workload_pods *pods)
{
    struct pod_counts counts = workload_pods_count(pods);
    const struct workload_record *record =
        records_find(groups->records, pods->namespace, pods->name);
    if (!counts.holding || (record && record->workload)) {
        return false;
    }
    if (group_find(groups, pods->namespace, pods->name)) {
        return namespace_is_managed(groups->records->cache, pods->namespace);
    }
    return record ? record->owner->managed : counts.terminating == counts.holding;
}

void
lost_workloads_recover(struct pairing *pairing)
{
    struct pod_groups *groups = pairing->groups;
    TABLE_FOR_EACH (struct workload_pods, pods, &groups->pod_index->by_workload) {
        const struct cluster_queue *queue = is_lost(groups, pods) ? find_queue(pods) : NULL;
        if (queue) {
            struct workload_record *record = pairing_ensure(pairing, pods->namespace, pods->name);
            record->workload = make_stand_in(pods, queue);
            record->workload_gone = true;
            record->owner->gone |= !record->owner->job;
            pod_groups_enqueue(groups, pods->namespace, pods->name);
        }
    }
}
