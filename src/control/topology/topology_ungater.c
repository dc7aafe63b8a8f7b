#include "topology_ungater.h"

#include <string.h>

#include "control/pods/node_room.h"
#include "control/pods/pod_writes.h"
#include "control/workload/child_jobs.h"
#include "failed_nodes.h"
#include "usher/jobs/queued_pod.h"

#define LABEL_WORKER_INDEX "leaderworkerset.sigs.k8s.io/worker-index"

/* The limit per pod set, so that a job of thousands of pods does not hold up other starts. */
#define MAX_UNGATING 16

struct waiting_pod {
    struct tracked_pod *tracked; /* NULL once it has a slot. */
    int64_t rank;                /* INT64_MAX if it has none. */
};

/* The slots of one pod set: for each domain of the placement, as many as its count of pods. */
struct domain_slots {
    const struct workload_record *record;
    const struct placement *placement;
    int32_t *vacant; /* By domain. */
    size_t n_ungating;
    bool has_unacknowledged; /* A pod is on its way to a domain of an earlier placement. */
    VEC(struct waiting_pod) waiting;
};

static bool
read_index(const struct pod *pod, atom_t label, int64_t *index)
{
    return label && str_to_int64(labels_get(&pod->gate->labels, label), index) && *index >= 0 &&
           *index <= INT32_MAX;
}

/* The index of the pod set's first pod.  A pod group is numbered as a whole, so workers come after
 * a leader that is placed with them.  A job's pod sets are each numbered from 0. */
static int64_t
first_index(const struct pod_sets *sets, const struct pod_set *set)
{
    const struct topology_request *request = set->topology;
    if (request->group && (str_equal(request->index_label, LABEL_POD_GROUP_INDEX) ||
                           str_equal(request->index_label, LABEL_WORKER_INDEX))) {
        VEC_FOR_EACH (other, sets) {
            if (other != set && other->topology->group == request->group &&
                (other->count < set->count || (other->count == set->count && other < set))) {
                return other->count;
            }
        }
    }
    return 0;
}

static int64_t
rank_of(const struct pod *pod, const struct pod_set *set, int64_t first)
{
    const struct topology_request *request = set->topology;
    int64_t index, subgroup = 0, offset = first + pod->gate->index_offset;
    if (!read_index(pod, request->index_label, &index) || index < offset) {
        return INT64_MAX;
    }
    if (request->subgroup_label && request->subgroup_count > 0) {
        if (!read_index(pod, request->subgroup_label, &subgroup)) {
            return INT64_MAX;
        }
        subgroup *= set->count / request->subgroup_count;
    }
    return subgroup + index - offset;
}

static int
compare_ranks(const void *a, const void *b)
{
    const struct waiting_pod *x = a, *y = b;
    return x->rank != y->rank ? COMPARE(x->rank, y->rank)
                              : strcmp(tracked_pod_name(x->tracked), tracked_pod_name(y->tracked));
}

static bool
is_unusable(const struct domain_slots *slots, size_t domain)
{
    return failed_nodes_include(slots->record, slots->placement, domain);
}

/* A pod whose slot is on a failed node keeps that slot, and its gate. */
static void
assign_slot(struct domain_slots *slots, struct waiting_pod *pod, size_t domain)
{
    slots->vacant[domain]--;
    if (slots->n_ungating < MAX_UNGATING && !is_unusable(slots, domain)) {
        slots->n_ungating++;
        pod_writes_set(pod->tracked, POD_UNGATE, domain);
    }
    pod->tracked = NULL;
}

static void
assign_by_rank(struct domain_slots *slots)
{
    const struct placement *placement = slots->placement;
    size_t domain = 0;
    int64_t first_rank = 0;
    VEC_FOR_EACH (pod, &slots->waiting) {
        while (domain < placement->n_domains &&
               pod->rank >= first_rank + placement->counts[domain]) {
            first_rank += placement->counts[domain++];
        }
        if (domain < placement->n_domains && slots->vacant[domain] > 0) {
            assign_slot(slots, pod, domain);
        }
    }
}

static void
assign_remaining(struct domain_slots *slots)
{
    size_t domain = 0;
    VEC_FOR_EACH (pod, &slots->waiting) {
        while (domain < slots->placement->n_domains &&
               (slots->vacant[domain] <= 0 || is_unusable(slots, domain))) {
            domain++;
        }
        if (pod->tracked && domain < slots->placement->n_domains) {
            assign_slot(slots, pod, domain);
        }
    }
}

/* A pod that is being deleted keeps its slot until it has ended, so that its replacement does not
 * run beside it. */
static void
reconcile_ungated(struct domain_slots *slots, struct tracked_pod *tracked)
{
    const struct pod *pod = &tracked->pod;
    size_t domain;
    bool placed = node_room_locate(tracked, &domain);
    if (placed) {
        slots->vacant[domain]--;
    }
    if (pod->killed_at || pod_writes_action(tracked) == POD_DELETE_LEFTOVER) {
        return;
    }
    if (placed && !is_unusable(slots, domain)) {
        pod_writes_cancel(tracked);
    } else if (!pod->node) {
        pod_writes_set(tracked, POD_FAIL, 0);
    } else if (!node_is_ready(slots->record->records->cache, pod->node)) {
        pod_writes_set(tracked, POD_DELETE, 0);
    }
}

static void
reconcile_gated(struct domain_slots *slots, struct tracked_pod *tracked, int64_t rank)
{
    if (pod_writes_action(tracked) == POD_UNGATE) {
        slots->vacant[pod_writes_domain(tracked)]--;
        slots->n_ungating++;
        pod_writes_set(tracked, POD_UNGATE, pod_writes_domain(tracked));
    } else if (pod_writes_in_flight(tracked)) {
        slots->has_unacknowledged = true;
    } else {
        VEC_PUSH(&slots->waiting, (struct waiting_pod){tracked, rank});
    }
}

static void
reconcile_pod_set(struct workload_pods *pods, const struct workload_record *record,
                  const struct pod_set *set, const struct placement *placement)
{
    size_t size = placement->n_domains * sizeof *placement->counts;
    struct domain_slots slots = {record, placement, xmalloc(size), .waiting = {0}};
    memcpy(slots.vacant, placement->counts, size);
    int64_t first = first_index(record->workload->pod_sets, set);
    WORKLOAD_PODS_FOR_EACH (tracked, pods) {
        const struct pod *pod = &tracked->pod;
        if (pod->pod_set == set->name && tracked_pod_holds_node(tracked)) {
            reconcile_ungated(&slots, tracked);
        } else if (pod->pod_set == set->name && pod->gate && !pod->killed_at &&
                   pod_writes_domain(tracked) != POD_NO_DOMAIN) {
            reconcile_gated(&slots, tracked, rank_of(pod, set, first));
        }
    }
    if (!slots.has_unacknowledged && slots.n_ungating < MAX_UNGATING) {
        VEC_SORT(&slots.waiting, compare_ranks);
        assign_by_rank(&slots);
        assign_remaining(&slots);
    }
    VEC_DESTROY(&slots.waiting);
    free(slots.vacant);
}

/* KubeRay's cleanup pod copies the head's template, but needs no domain: the head's may be gone. */
static bool
is_gated_cleanup(const struct workload_record *record, const struct pod *pod)
{
    return pod->gate && !pod->killed_at &&
           str_equal(labels_get(&pod->gate->labels, RAY_NODE_TYPE), RAY_REDIS_CLEANUP) &&
           child_jobs_state(record).cleaning_up;
}

void
topology_ungater_reconcile(const struct workload_record *record)
{
    struct workload_pods *pods = record->pods;
    if (!pods) {
        return;
    }
    /* Pods follow only a stored placement.  If the job is about to be evicted, its pods are left
     * for the suspension to delete, which does not count them as failures. */
    bool placed = pods->admission && !record->assumed->admission && !record->assumed->eviction &&
                  record_may_run(record);
    WORKLOAD_PODS_FOR_EACH (tracked, pods) {
        if (is_gated_cleanup(record, &tracked->pod)) {
            pod_writes_set(tracked, POD_UNGATE, POD_NO_DOMAIN);
        } else if (!placed) {
            pod_writes_cancel_placed(tracked);
        }
    }
    if (!placed) {
        return;
    }
    VEC_FOR_EACH (assignment, &pods->admission->assignments) {
        const struct pod_set *set = pod_sets_find(record->workload->pod_sets, assignment->pod_set);
        if (set && assignment->placement && assignment->placement->n_domains) {
            reconcile_pod_set(pods, record, set, assignment->placement);
        }
    }
}
