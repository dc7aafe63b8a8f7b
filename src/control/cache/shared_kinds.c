#include "shared_kinds.h"

#include "usher/jobs/queued_pod.h"
#include "usher/model/names.h"
#include "usher/model/queues.h"
#include "usher/model/workload.h"

#define KUEUE KUEUE_GROUP, KUEUE_VERSION

static const void *
decode_if_queued(const cJSON *pod)
{
    return str_equal(meta_label(pod, LABEL_MANAGED), "true") ? queued_pod_decode(pod) : NULL;
}

static const void *
decode_nothing(const cJSON *object UNUSED)
{
    return NULL;
}

STORE_TYPE(namespace, namespace_decode, "", "v1", "namespaces", "Namespace");
STORE_TYPE(flavor, flavor_decode, KUEUE, "resourceflavors", "ResourceFlavor");
STORE_TYPE(topology, topology_decode, KUEUE, "topologies", "Topology");
STORE_TYPE(check, admission_check_decode, KUEUE, "admissionchecks", "AdmissionCheck");
STORE_TYPE(cohort, cohort_decode, KUEUE, "cohorts", "Cohort");
STORE_TYPE(cluster_queue, cluster_queue_decode, KUEUE, "clusterqueues", "ClusterQueue");
STORE_TYPE(local_queue, local_queue_decode, KUEUE, "localqueues", "LocalQueue");
STORE_TYPE(workload, workload_decode, KUEUE, "workloads", "Workload");
STORE_TYPE(queued_pod, decode_if_queued, "", "v1", "pods", "Pod");
STORE_TYPE(no_pod, decode_nothing, "", "v1", "pods", "Pod");
STORE_TYPE(node, node_decode, "", "v1", "nodes", "Node");

static struct store *
require(struct cache *cache, const struct store_type *type)
{
    return cache_add_watch(cache, type, WATCH_REQUIRED, STAGE_FIRST);
}

void
shared_kinds_register(struct cache *cache)
{
    cache->namespaces = require(cache, &namespace_type);
    cache->flavors = require(cache, &flavor_type);
    cache->topologies = require(cache, &topology_type);
    cache->checks = require(cache, &check_type);
    cache->cohorts = require(cache, &cohort_type);
    cache->cluster_queues = require(cache, &cluster_queue_type);
    cache->local_queues = require(cache, &local_queue_type);
    cache->workloads = require(cache, &workload_type);
    const struct store_type *pods =
        pods_are_queued(cache->runtime->config) ? &queued_pod_type : &no_pod_type;
    cache->pods = cache_add_watch(cache, pods, WATCH_REQUIRED, STAGE_PODS);

    /* Decisions need nodes only once a flavor has a topology, or takes its quota from them. */
    cache->nodes = cache_add_watch(cache, &node_type, WATCH_FOR_VIEWS, STAGE_FIRST);
}

static bool
is_managed(const struct cache *cache, const struct namespace_info *namespace)
{
    return namespace &&
           selector_matches(&cache->runtime->config->managed_namespaces, &namespace->labels);
}

bool
namespace_is_managed(const struct cache *cache, atom_t name)
{
    return is_managed(cache, store_get(cache->namespaces, NULL, name));
}

bool
namespace_change_toggles_management(const struct cache *cache, const struct store_change *change)
{
    return is_managed(cache, change->old) != is_managed(cache, change->new);
}

bool
node_is_ready(const struct cache *cache, atom_t name)
{
    const struct node *node = store_get(cache->nodes, NULL, name);
    return node && node->ready;
}

bool
node_is_lost(const struct cache *cache, atom_t name)
{
    bool known = !store_is_listing(cache->nodes) || store_get(cache->nodes, NULL, name);
    return known && !node_is_ready(cache, name);
}
