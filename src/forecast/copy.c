#include "copy.h"

#include "sched/history/accounting.h"
#include "sched/limits/budgets.h"
#include "sched/objects.h"
#include "sched/policy_objects.h"
#include "sched/queue/local_queue.h"
#include "sched/queue/recent_use.h"

#define OBJECT_WORK 20

static void
copy_queues(struct sched *copy, const struct sched *sched)
{
    TABLE_FOR_EACH (const struct quota_node, cohort, &sched->cohorts) {
        if (cohort->cohort) {
            sched_set_cohort(copy, cohort->name, cohort->cohort);
        }
    }
    TABLE_FOR_EACH (const struct queue, queue, &sched->queues) {
        if (queue->spec) {
            sched_set_cluster_queue(copy, queue->node.name, queue->spec);
        }
    }
    TABLE_FOR_EACH (const struct local_queue_state, local_queue, &sched->local_queues) {
        if (local_queue->spec) {
            sched_set_local_queue(copy, local_queue->namespace, local_queue->name,
                                  local_queue->spec);
            local_queue_copy_consumption(copy, local_queue);
        }
    }
}

struct sched *
sched_copy_without_workloads(struct sched *sched, const struct sched_listener *listener, void *aux)
{
    sched_refresh(sched);
    struct sched *copy = sched_create(sched->policy, listener, aux);
    copy->now = sched->now;
    copy->testing = sched->testing;
    history_copy(copy, sched);
    size_t n_objects = topo_copy_nodes(copy->topo, sched->topo);
    n_objects += topo_copy_devices(copy->topo, sched->topo);
    TABLE_FOR_EACH (const struct topology, topology, &sched->topologies) {
        sched_set_topology(copy, topology->meta.name, topology);
    }
    TABLE_FOR_EACH (const struct flavor, flavor, &sched->flavors) {
        sched_set_flavor(copy, flavor->meta.name, flavor);
    }
    TABLE_FOR_EACH (const struct admission_check, check, &sched->checks) {
        sched_set_check(copy, check->meta.name, check);
    }
    TABLE_FOR_EACH (const struct namespace_info, namespace, &sched->namespaces) {
        sched_set_namespace(copy, namespace->meta.name, namespace);
    }
    copy_queues(copy, sched);
    policy_objects_copy(copy, sched);
    sched_refresh(copy);
    budgets_copy(copy, sched);
    sched_refresh(copy);
    recent_use_copy(copy, sched);
    copy->next_sample = MIN(copy->next_sample, sched->next_sample);
    copy->work =
        OBJECT_WORK * (n_objects + table_count(&copy->queues) + table_count(&copy->local_queues));
    return copy;
}
