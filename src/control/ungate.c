#include "ungate.h"

#include <string.h>

#include "edit.h"
#include "kinds.h"
#include "nodes.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"
#include "usher/jobs/pod.h"

#define LABEL_WORKER_INDEX "leaderworkerset.sigs.k8s.io/worker-index"
#define TERMINATED_REASON "UnschedulableOnAssignedNode"
#define TERMINATED_MESSAGE "The node that this pod was assigned to has failed"

/* For each pod set, so that a job of thousands of pods does not hold up the starts of others. */
#define MAX_UNGATING 16

static const struct kube_resource *const pods = &store_types[STORE_PODS].resource;

static void
compose_ungate(const struct member *member, struct kube_request *request)
{
    const struct pod *pod = member->pod;
    const struct placement *placement = crew_placement(member->crew, pod->pod_set);
    char *gate = xasprintf("/spec/schedulingGates/%d", pod->gate);
    cJSON *patch = json_new_array();
    json_patch_add(patch, "test", "/metadata/uid", NULL,
                   json_add_string(NULL, NULL, pod->meta.uid));
    json_patch_add(patch, "test", gate, "name", json_add_string(NULL, NULL, GATE_TOPOLOGY));
    json_patch_add(patch, "remove", gate, NULL, NULL);
    free(gate);
    if (!pod->node_selector.n) {
        json_patch_add(patch, "add", "/spec/nodeSelector", NULL, json_new_object());
    }
    const atom_t *value = &placement->values[member->domain * placement->levels.n];
    VEC_FOR_EACH (level, &placement->levels) {
        json_patch_add(patch, "add", "/spec/nodeSelector", *level,
                       json_add_string(NULL, NULL, str_or(*value++, "")));
    }
    request->verb = KUBE_JSON_PATCH;
    request->body = patch;
    kube_path(pods, pod->meta.namespace, pod->meta.name, NULL, &request->path);
}

/* DisruptionTarget lets a Job's podFailurePolicy tell that the pod was not at fault. */
static void
compose_fail(const struct pod *pod, struct kube_request *request)
{
    struct conditions conditions;
    conditions_init(&conditions, &(condition_span){0}, 0, clock_wall());
    conditions_set(&conditions, "TerminatedByKueue", true, TERMINATED_REASON, TERMINATED_MESSAGE);
    conditions_set(&conditions, "DisruptionTarget", true, TERMINATED_REASON, TERMINATED_MESSAGE);
    cJSON *patch = NULL;
    edit_set_string(&patch, "status", "phase", "Failed");
    edit_set(&patch, "status", "conditions", conditions_encode(&conditions));
    conditions_destroy(&conditions);
    edit_send(patch, pods, &pod->meta, "status", request);
}

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    struct member *member = CONTAINER_OF(writer, struct member, writer);
    const struct pod *pod = member->pod;
    bool overtaken = (member->action == POD_UNGATE && pod->gate < 0) ||
                     (member->action == POD_FAIL && pod->node);
    if (overtaken || !control_may_write(member->crew->control)) {
        ungate_cancel(member);
        return false;
    }
    if (member->action == POD_UNGATE) {
        compose_ungate(member, request);
    } else if (member->action == POD_FAIL) {
        compose_fail(pod, request);
    } else {
        edit_delete(pods, &pod->meta, request);
    }
    return true;
}

static bool
is_being_terminated(const struct member *member)
{
    return member->action == POD_FAIL || member->action == POD_DELETE;
}

static void
announce_termination(const struct member *member)
{
    const struct meta *pod = &member->pod->meta;
    struct event_subject subject = {pods, pod->namespace, pod->name, pod->uid};
    event_emit(member->crew->control->events, &subject, EVENT_NOTABLE, "PodTerminatedByKueue",
               TERMINATED_MESSAGE);
}

/* A pod keeps its action, and so its slot, until it is seen to have changed. */
static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct member *member = CONTAINER_OF(writer, struct member, writer);
    struct crew *crew = member->crew;
    const struct meta *pod = &member->pod->meta;
    if (reply->outcome != KUBE_OK) {
        crew->failures += !timer_is_armed(&crew->timer) || !crew->failures;
        LOG_AT(crew->failures > 2 ? LOG_LEVEL_WARN : LOG_LEVEL_DEBUG, "request failed", "kind",
               pods->kind, "namespace", pod->namespace, "name", pod->name, "error", reply->message);
        member->failed = true;
        timer_start(crew->control->loop, &crew->timer, kube_backoff(crew->failures, reply));
        return;
    }
    crew->failures = 0;
    if (is_being_terminated(member)) {
        announce_termination(member);
    } else {
        informer_offer(crew->control->stores[STORE_PODS].informer, reply->body);
    }
}

void
ungate_cancel(struct member *member)
{
    kube_writer_cancel(member->crew->control->client, &member->writer);
    member->action = POD_LEAVE;
    member->failed = false;
}

void
ungate_pod_gone(struct member *member)
{
    if (is_being_terminated(member) && kube_writer_in_flight(&member->writer)) {
        announce_termination(member); /* The watch was quicker than the reply. */
    }
    ungate_cancel(member);
}

void
ungate_recall(struct member *member)
{
    if (member->pod->gate >= 0 && kube_writer_in_flight(&member->writer)) {
        member->action = POD_LEAVE;
    } else {
        ungate_cancel(member);
    }
}

static void
act(struct member *member, enum pod_action action)
{
    static const struct kube_writer_ops ops = {compose, finish};
    if ((member->action != action || member->failed) && !kube_writer_in_flight(&member->writer)) {
        member->writer.ops = &ops;
        member->action = action;
        member->failed = false;
        kube_writer_queue(member->crew->control->client, &member->writer, KUBE_URGENT);
    }
}

struct waiting_pod {
    struct member *member; /* NULL once it has a slot. */
    int64_t rank;          /* INT64_MAX if it has none. */
};

/* The slots of one pod set: each domain of the placement in turn, as many as it has pods. */
struct seating {
    const struct unit *unit;
    const struct placement *placement;
    int32_t *vacant; /* By domain. */
    size_t n_ungating;
    bool in_doubt; /* A pod is on its way to a domain of an earlier placement. */
    VEC(struct waiting_pod) waiting;
};

static bool
read_index(const struct pod *pod, atom_t label, int64_t *index)
{
    return label && str_to_int64(labels_get(&pod->labels, label), index) && *index >= 0 &&
           *index <= INT32_MAX;
}

/* The pods of a pod group are numbered as one, so workers come after a leader that is placed with
 * them.  Those of a job's pod sets are each numbered from 0. */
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
    int64_t index, subgroup = 0, offset = first + pod->index_offset;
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
                              : strcmp(x->member->pod->meta.name, y->member->pod->meta.name);
}

static bool
is_unusable(const struct seating *seating, size_t domain)
{
    return nodes_is_unreplaced(seating->unit, seating->placement, domain);
}

/* A pod whose slot is on a failed node keeps that slot, and its gate. */
static void
seat(struct seating *seating, struct waiting_pod *pod, size_t domain)
{
    seating->vacant[domain]--;
    if (seating->n_ungating < MAX_UNGATING && !is_unusable(seating, domain)) {
        seating->n_ungating++;
        pod->member->domain = domain;
        act(pod->member, POD_UNGATE);
    }
    pod->member = NULL;
}

static void
seat_by_rank(struct seating *seating)
{
    const struct placement *placement = seating->placement;
    size_t domain = 0;
    int64_t first_rank = 0;
    VEC_FOR_EACH (pod, &seating->waiting) {
        while (domain < placement->n_domains &&
               pod->rank >= first_rank + placement->counts[domain]) {
            first_rank += placement->counts[domain++];
        }
        if (domain < placement->n_domains && seating->vacant[domain] > 0) {
            seat(seating, pod, domain);
        }
    }
}

static void
seat_the_rest(struct seating *seating)
{
    size_t domain = 0;
    VEC_FOR_EACH (pod, &seating->waiting) {
        while (domain < seating->placement->n_domains &&
               (seating->vacant[domain] <= 0 || is_unusable(seating, domain))) {
            domain++;
        }
        if (pod->member && domain < seating->placement->n_domains) {
            seat(seating, pod, domain);
        }
    }
}

static void
review_ungated(struct seating *seating, struct member *member)
{
    const struct pod *pod = member->pod;
    size_t domain;
    bool placed = crew_locate(member->crew, pod, &domain);
    if (placed) {
        seating->vacant[domain]--;
    }
    if (placed && !is_unusable(seating, domain)) {
        ungate_cancel(member);
    } else if (!pod->node) {
        act(member, POD_FAIL);
    } else if (!nodes_is_ready(member->crew->control, pod->node)) {
        act(member, POD_DELETE);
    }
}

/* A pod that is being deleted gives up its slot, since its job replaces it at once. */
static void
review_pod_set(struct crew *crew, const struct unit *unit, const struct pod_set *set,
               const struct placement *placement)
{
    size_t size = placement->n_domains * sizeof *placement->counts;
    struct seating seating = {unit, placement, xmalloc(size), .waiting = {0}};
    memcpy(seating.vacant, placement->counts, size);
    int64_t first = first_index(unit->workload->pod_sets, set);
    TABLE_FOR_EACH (struct member, member, &crew->members) {
        const struct pod *pod = member->pod;
        if (pod->pod_set != set->name || pod->meta.deleting) {
            continue;
        }
        if (pod->gate < 0) {
            review_ungated(&seating, member);
        } else if (member->action == POD_UNGATE) {
            seating.vacant[member->domain]--;
            seating.n_ungating++;
            act(member, POD_UNGATE);
        } else if (kube_writer_in_flight(&member->writer)) {
            seating.in_doubt = true;
        } else {
            VEC_PUSH(&seating.waiting, (struct waiting_pod){member, rank_of(pod, set, first)});
        }
    }
    if (!seating.in_doubt && seating.n_ungating < MAX_UNGATING) {
        VEC_SORT(&seating.waiting, compare_ranks);
        seat_by_rank(&seating);
        seat_the_rest(&seating);
    }
    VEC_DESTROY(&seating.waiting);
    free(seating.vacant);
}

void
ungate_review(const struct unit *unit)
{
    struct crew *crew = crew_find(unit);
    if (!crew) {
        return;
    }
    /* Pods follow only a placement that is stored.  Those of a job that is about to be evicted are
     * left to its suspension, which does not count them as failures. */
    if (!crew->admission || unit->intent->admission || unit->intent->eviction ||
        !unit_may_run(unit)) {
        TABLE_FOR_EACH (struct member, member, &crew->members) {
            ungate_recall(member);
        }
        return;
    }
    VEC_FOR_EACH (assignment, &crew->admission->assignments) {
        const struct pod_set *set = pod_sets_find(unit->workload->pod_sets, assignment->pod_set);
        if (set && assignment->placement && assignment->placement->n_domains) {
            review_pod_set(crew, unit, set, assignment->placement);
        }
    }
}
