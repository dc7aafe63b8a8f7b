#include "pod_writes.h"

#include "control/api/conditions.h"
#include "control/api/patch.h"
#include "node_room.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"
#include "usher/model/names.h"

#define TERMINATED_REASON "UnschedulableOnAssignedNode"
#define TERMINATED_MESSAGE "The node that this pod was assigned to has failed"

struct pod_write {
    struct tracked_pod *tracked;
    struct kube_writer writer;
    enum pod_action action;
    size_t domain;
    bool failed;   /* The action is to be tried again. */
    bool ungating; /* It counts in 'n_ungating'. */
};

static struct cache *
cache_of(const struct tracked_pod *tracked)
{
    return tracked->pods->index->records->cache;
}

static cJSON *
ungate_patch(const struct pod_write *write)
{
    const struct pod *pod = &write->tracked->pod;
    char *gate = xasprintf("/spec/schedulingGates/%d", pod->gate->index);
    cJSON *patch = json_new_array();
    json_patch_test(patch, "/metadata/uid", NULL, write->tracked->uid);
    json_patch_test(patch, gate, "name", GATE_TOPOLOGY);
    json_patch_add(patch, "remove", gate, NULL, NULL);
    free(gate);
    if (write->domain == POD_NO_DOMAIN) {
        if (pod->pod_set) {
            json_patch_add(patch, "remove", "/metadata/labels", LABEL_POD_SET, NULL);
        }
        return patch;
    }
    const struct placement *placement = node_room_placement(write->tracked->pods, pod->pod_set);
    if (!pod->node_selector->n) {
        json_patch_add(patch, "add", "/spec/nodeSelector", NULL, json_new_object());
    }
    const atom_t *value = &placement->values[write->domain * placement->levels.n];
    VEC_FOR_EACH (level, &placement->levels) {
        json_patch_add(patch, "add", "/spec/nodeSelector", *level,
                       json_add_string(NULL, NULL, str_or(*value++, "")));
    }
    return patch;
}

/* DisruptionTarget lets a Job's podFailurePolicy tell that the pod was not at fault.  The test for
 * a null nodeName passes only while the pod is unbound. */
static cJSON *
fail_patch(const struct tracked_pod *tracked)
{
    struct conditions conditions;
    conditions_init(&conditions, &(condition_span){0}, 0, clock_wall());
    conditions_set(&conditions, "TerminatedByKueue", true, TERMINATED_REASON, TERMINATED_MESSAGE);
    conditions_set(&conditions, "DisruptionTarget", true, TERMINATED_REASON, TERMINATED_MESSAGE);
    cJSON *patch = json_new_array();
    json_patch_test(patch, "/metadata/uid", NULL, tracked->uid);
    json_patch_add(patch, "test", "/spec/nodeName", NULL, json_add_null(NULL, NULL));
    json_patch_add(patch, "add", "/status/phase", NULL, json_add_string(NULL, NULL, "Failed"));
    json_patch_add(patch, "add", "/status/conditions", NULL, conditions_encode(&conditions));
    conditions_destroy(&conditions);
    return patch;
}

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    struct pod_write *write = CONTAINER_OF(writer, struct pod_write, writer);
    struct tracked_pod *tracked = write->tracked;
    struct meta meta = {.namespace = tracked->pods->namespace,
                        .name = tracked_pod_name(tracked),
                        .uid = tracked->uid};
    const struct kube_resource *resource = &cache_of(tracked)->pods->type->resource;
    if (!cache_may_write(cache_of(tracked))) {
        pod_writes_cancel(tracked);
        return false;
    }
    if (write->action == POD_DELETE || write->action == POD_DELETE_LEFTOVER) {
        request_delete(resource, &meta, request);
        return true;
    }
    bool ungating = write->action == POD_UNGATE;
    request->verb = KUBE_JSON_PATCH;
    request->body = ungating ? ungate_patch(write) : fail_patch(tracked);
    kube_path(resource, meta.namespace, meta.name, ungating ? NULL : "status", &request->path);
    return true;
}

static void
emit_termination(const struct tracked_pod *tracked)
{
    const struct cache *cache = cache_of(tracked);
    struct event_subject subject = {&cache->pods->type->resource, tracked->pods->namespace,
                                    tracked_pod_name(tracked), tracked->uid};
    if (tracked->write->action == POD_FAIL || tracked->write->action == POD_DELETE) {
        event_emit(cache->runtime->events, &subject, EVENT_NOTABLE, "PodTerminatedByKueue",
                   TERMINATED_MESSAGE);
    }
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct pod_write *write = CONTAINER_OF(writer, struct pod_write, writer);
    struct workload_pods *pods = write->tracked->pods;
    bool ungating = write->ungating;
    if (reply->outcome != KUBE_OK) {
        /* Requests that fail together count as one failure. */
        pods->retry.failures -= timer_is_armed(&pods->timer) && pods->retry.failures;
        usec_t delay = kube_retry_later(&pods->retry, reply);
        LOG_AT(pods->retry.failures > 2 ? LOG_LEVEL_WARN : LOG_LEVEL_DEBUG, "request failed",
               "kind", "Pod", "namespace", pods->namespace, "name",
               tracked_pod_name(write->tracked), "error", reply->message);
        write->failed = true;
        workload_pods_enqueue_after(pods, delay);
    } else {
        retry_reset(&pods->retry);
        emit_termination(write->tracked);
    }
    if (write->action == POD_NO_ACTION) {
        pod_writes_cancel(write->tracked);
    }
    if (reply->outcome == KUBE_OK && ungating) {
        informer_offer(pods->index->records->cache->pods->informer, reply->body);
    }
}

void
pod_writes_set(struct tracked_pod *tracked, enum pod_action action, size_t domain)
{
    static const struct kube_writer_ops ops = {compose, finish};
    if (pod_writes_in_flight(tracked) ||
        (pod_writes_action(tracked) == action && !tracked->write->failed)) {
        return;
    }
    pod_writes_cancel(tracked);
    tracked->write = xmalloc(sizeof *tracked->write);
    *tracked->write = (struct pod_write){tracked, .writer.ops = &ops, .action = action,
                                         .domain = domain, .ungating = action == POD_UNGATE};
    tracked->pods->n_ungating += tracked->write->ungating;
    kube_writer_queue(cache_of(tracked)->runtime->client, &tracked->write->writer, KUBE_URGENT);
}

enum pod_action
pod_writes_action(const struct tracked_pod *tracked)
{
    return tracked->write ? tracked->write->action : POD_NO_ACTION;
}

size_t
pod_writes_domain(const struct tracked_pod *tracked)
{
    return tracked->write ? tracked->write->domain : 0;
}

bool
pod_writes_in_flight(const struct tracked_pod *tracked)
{
    return tracked->write && kube_writer_in_flight(&tracked->write->writer);
}

void
pod_writes_cancel(struct tracked_pod *tracked)
{
    struct pod_write *write = tracked->write;
    if (!write) {
        return;
    }
    kube_writer_cancel(cache_of(tracked)->runtime->client, &write->writer);
    if (write->ungating && !--tracked->pods->n_ungating) {
        workload_pods_enqueue_after(tracked->pods, 0); /* A release may have waited for it. */
    }
    free(write);
    tracked->write = NULL;
}

void
pod_writes_cancel_placed(struct tracked_pod *tracked)
{
    if (pod_writes_in_flight(tracked) && tracked->write->ungating) {
        tracked->write->action = POD_NO_ACTION;
    } else if (pod_writes_action(tracked) != POD_DELETE_LEFTOVER) {
        pod_writes_cancel(tracked);
    }
}

void
pod_writes_pod_gone(struct tracked_pod *tracked)
{
    if (pod_writes_in_flight(tracked)) {
        emit_termination(tracked); /* The watch was quicker than the reply. */
    }
    pod_writes_cancel(tracked);
}

void
pod_writes_pod_changed(struct tracked_pod *tracked)
{
    const struct pod *pod = &tracked->pod;
    if (!tracked->write) {
        return;
    }
    if (pod->killed_at || pod->phase != POD_LIVE) {
        pod_writes_pod_gone(tracked);
    } else if (tracked->write->ungating ? !pod->gate
                                        : tracked->write->action == POD_FAIL && pod->node) {
        pod_writes_cancel(tracked);
    }
}
