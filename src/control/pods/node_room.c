#include "node_room.h"

#include "device_room.h"
#include "pod_writes.h"

const struct placement *
node_room_placement(const struct workload_pods *pods, atom_t pod_set)
{
    const struct assignment *assignment =
        pods->admission ? admission_find(pods->admission, pod_set) : NULL;
    return assignment ? assignment->placement : NULL;
}

static void
index_domains(struct workload_pods *pods, const struct assignment *assignment)
{
    const struct placement *placement = assignment->placement;
    for (size_t domain = 0; placement && domain < placement->n_domains; domain++) {
        uint64_t hash = 0;
        for (size_t level = 0; level < placement->levels.n; level++) {
            hash = hash_string(placement->values[domain * placement->levels.n + level], hash);
        }
        table_put(&pods->domains, assignment->pod_set, table_number(hash),
                  &placement->counts[domain]);
    }
}

bool
node_room_locate(const struct tracked_pod *tracked, size_t *domain)
{
    const struct pod *pod = &tracked->pod;
    const struct placement *placement = node_room_placement(tracked->pods, pod->pod_set);
    if (!placement || !pod->node_selector) {
        return false;
    }
    uint64_t hash = 0;
    VEC_FOR_EACH (level, &placement->levels) {
        hash = hash_string(labels_get(pod->node_selector, *level), hash);
    }
    const int32_t *count = table_find(&tracked->pods->domains, pod->pod_set, table_number(hash));
    if (count) {
        *domain = (size_t) (count - placement->counts);
    }
    return count != NULL;
}

void
node_room_recount(struct tracked_pod *tracked, const struct pod *old)
{
    struct pod_index *index = tracked->pods->index;
    const struct pod *new = &tracked->pod;
    device_room_follow_pod(tracked, old);
    size_t domain;
    bool was_counted = tracked->on_node;
    tracked->on_node =
        index->other_pods && pod_node_usage(new) && !node_room_locate(tracked, &domain);
    /* Most changes of a pod are to its status, and must not wake the scheduler. */
    if (was_counted && tracked->on_node && old->node == new->node && old->usage == new->usage) {
        return;
    }
    if (tracked->on_node) {
        sched_count_pod(index->records->sched, new->node, new->usage, 1);
    }
    if (was_counted) {
        sched_count_pod(index->records->sched, old->node, old->usage, -1);
    }
}

void
node_room_follow_charge(struct workload_pods *pods, const struct workload_record *record)
{
    const struct admission *admission =
        record && record->entry ? sched_workload(record->entry)->admission : NULL;
    if (admission_equal(pods->admission, admission)) {
        return;
    }
    table_destroy(&pods->domains);
    RC_SET(pods->admission, admission);
    if (admission) {
        VEC_FOR_EACH (assignment, &admission->assignments) {
            index_domains(pods, assignment);
        }
    }
    WORKLOAD_PODS_FOR_EACH (tracked, pods) {
        if (!admission && tracked->pod.phase != POD_LIVE) {
            tracked_pod_destroy(
                tracked); /* A success counts only in the run that it was part of. */
        } else {
            pod_writes_cancel_placed(tracked);
            node_room_recount(tracked, &tracked->pod);
        }
    }
}
