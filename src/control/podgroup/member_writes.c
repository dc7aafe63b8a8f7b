#include "member_writes.h"

#include "pod_samples.h"
#include "start_failures.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

#define MAX_SENDING 16

static const char *const action_names[] = {
    [ACTION_READ] = "read the pod",     [ACTION_DRY_RUN] = "start the pod",
    [ACTION_UNGATE] = "start the pod",  [ACTION_MARK_TERMINATION] = "mark the pod for termination",
    [ACTION_DELETE] = "delete the pod", [ACTION_REMOVE_FINALIZER] = "remove the pod's finalizer",
};

static void
back_off(struct group_member *member, const struct kube_reply *reply)
{
    group_enqueue_after(member->group, kube_retry_later(&member->retry, reply));
}

static void
end_action(struct group_member *member)
{
    member->group->n_sending -= member->action != ACTION_NONE && !list_is_linked(&member->link);
    list_remove(&member->link);
    member->action = ACTION_NONE;
}

void
member_writes_drop(struct group_member *member)
{
    kube_writer_cancel(member->group->runtime->client, &member->writer);
    end_action(member);
}

/* No pod is ungated during a write of the Workload's status, which may end the admission. */
static bool
status_is_in_flight(const struct pod_group *group)
{
    const struct workload_record *record = group_record(group);
    return record && record->writing_status;
}

static bool
compose_start(struct group_member *member, struct kube_request *request)
{
    const struct workload_record *record = group_record(member->group);
    bool repeated = member->unacknowledged_version == member->pod->job.meta.version;
    if (!record || !record->workload || !record->workload->admission ||
        !(repeated || group_may_start(record))) {
        return false;
    }
    char *conflict = queued_pod_start_patch(
        member->pod, record->workload, &member->group->cache->flavors->objects, &request->body);
    if (conflict) {
        group_warn(member->group, member->pod, "FailedStart", "%s", conflict);
        back_off(member, NULL);
        start_failures_note(member,
                            &(struct kube_reply){.outcome = KUBE_INVALID, .message = conflict});
        free(conflict);
        return false;
    }
    if (member->action == ACTION_UNGATE) {
        member->unacknowledged_version = member->pod->job.meta.version;
    }
    return true;
}

static void
add_cause(const struct group_member *member, cJSON *condition)
{
    const struct workload_record *record = group_record(member->group);
    const struct workload *workload = record ? record->workload : NULL;
    const struct condition *evicted = workload ? record_condition(record, WORKLOAD_EVICTED) : NULL;
    char *reason = NULL;
    const char *message = "Not admitted by cluster queue";
    if (workload && (record->workload_gone || workload->meta.deleting)) {
        reason = xstrdup("WorkloadDeleted");
        message = "Workload is deleted";
    } else if (evicted && workload->admission) {
        reason = xasprintf("WorkloadEvictedDueTo%s", str_or(evicted->reason, ""));
        message = str_or(evicted->message, "");
    } else if (!workload || member->state == MEMBER_MISMATCHED) {
        reason = xstrdup("NoMatchingWorkload");
        message = "No Workload describes the pod";
    }
    json_add_string(condition, "reason", str_or(reason, "NotAdmitted"));
    json_add_string(condition, "message", message);
    free(reason);
}

static cJSON *
termination_patch(const struct group_member *member)
{
    cJSON *condition = json_new_object();
    json_add_string(condition, "type", POD_TERMINATION_TARGET);
    json_add_string(condition, "status", "True");
    json_add_time(condition, "lastTransitionTime", clock_wall());
    add_cause(member, condition);

    cJSON *patch = json_new_array();
    json_patch_test(patch, "/metadata/uid", NULL, member->pod->job.meta.uid);
    /* On a pod that has just succeeded, the mark would make its work count as not done. */
    if (member->pod->phase) {
        json_patch_test(patch, "/status/phase", NULL, member->pod->phase);
    }
    if (!member->pod->has_conditions) {
        json_patch_add(patch, "add", "/status/conditions", NULL, json_new_array());
    }
    json_patch_add(patch, "add", "/status/conditions/-", NULL, condition);
    return patch;
}

static cJSON *
finalizer_patch(const struct queued_pod *pod)
{
    size_t index = 0;
    while (!str_equal(pod->job.meta.finalizers.items[index], FINALIZER_MANAGED)) {
        index++;
    }
    char *pointer = xasprintf("/metadata/finalizers/%zu", index);
    cJSON *patch = json_new_array();
    json_patch_test(patch, "/metadata/uid", NULL, pod->job.meta.uid);
    json_patch_test(patch, pointer, NULL, FINALIZER_MANAGED);
    json_patch_add(patch, "remove", pointer, NULL, NULL);
    free(pointer);
    return patch;
}

static bool
compose_action(struct group_member *member, struct kube_request *request)
{
    const struct meta *pod = &member->pod->job.meta;
    const struct kube_resource *pods = &member->group->cache->pods->type->resource;
    request->verb = KUBE_JSON_PATCH;
    switch (member->action) {
    case ACTION_DRY_RUN:
    case ACTION_UNGATE:
        if (!compose_start(member, request)) {
            return false;
        }
        break;
    case ACTION_MARK_TERMINATION:
        request->body = termination_patch(member);
        break;
    case ACTION_REMOVE_FINALIZER:
        request->body = finalizer_patch(member->pod);
        break;
    case ACTION_DELETE:
        request_delete(pods, pod, request);
        return true;
    default:
        request->verb = KUBE_GET;
    }
    kube_path(pods, pod->namespace, pod->name,
              member->action == ACTION_MARK_TERMINATION ? "status" : NULL, &request->path);
    kube_query(&request->path, "dryRun", member->action == ACTION_DRY_RUN ? "All" : NULL);
    return true;
}

/* An action is dropped if the Workload has changed since the reconcile that chose it. */
static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    struct group_member *member = CONTAINER_OF(writer, struct group_member, writer);
    struct pod_group *group = member->group;
    if (member->action == ACTION_UNGATE && status_is_in_flight(group)) {
        group->n_sending--;
        list_append(group->waiting.next, &member->link);
        return false;
    }
    if (cache_may_write(group->cache) && !group->workload_changed &&
        compose_action(member, request)) {
        member->sent_version = member->pod->job.meta.version;
        return true;
    }
    end_action(member);
    group_enqueue(group);
    return false;
}

static void
emit_event(const struct group_member *member, enum member_action action, const cJSON *reply)
{
    struct event_sink *events = member->group->runtime->events;
    struct event_subject pod = group_subject(member->group, member->pod);
    const struct workload_record *record = group_record(member->group);
    if (action == ACTION_UNGATE && record) {
        event_emit(events, &pod, EVENT_ROUTINE, "Started", "Admitted by clusterQueue %s",
                   str_or(record_cluster_queue_name(record), ""));
    } else if (action == ACTION_DELETE && member->excess) {
        event_emit(events, &pod, EVENT_NOTABLE, "ExcessPodDeleted", "Excess pod deleted");
    } else if (action == ACTION_MARK_TERMINATION) {
        JSON_FOR_EACH (condition, json_get(reply, "status.conditions")) {
            if (str_equal(json_string(condition, "type"), POD_TERMINATION_TARGET)) {
                /* A large group's events are routine, so that they do not crowd out others. */
                bool few = table_count(&member->group->members) <= MAX_SENDING;
                event_emit(events, &pod, few ? EVENT_NOTABLE : EVENT_ROUTINE, "Stopped", "%s",
                           str_or(json_string(condition, "message"), ""));
            }
        }
    }
}

static void
fail(struct group_member *member, enum member_action action, const struct kube_reply *reply)
{
    const struct meta *pod = &member->pod->job.meta;
    bool refused = kube_reply_is_refusal(reply);
    if (action == ACTION_UNGATE && refused) {
        member->unacknowledged_version = 0; /* An earlier try would have been refused too. */
    }
    member->sent_version = 0;
    back_off(member, reply);
    if (action == ACTION_DRY_RUN || action == ACTION_UNGATE) {
        start_failures_note(member, reply);
    }
    bool lasting = member->retry.failures > ROUTINE_FAILURES || reply->outcome == KUBE_REFUSED;
    LOG_AT(lasting ? LOG_LEVEL_WARN : LOG_LEVEL_DEBUG, "request failed", "step",
           action_names[action], "namespace", pod->namespace, "pod", pod->name, "error",
           reply->message);
    if (lasting && refused) {
        group_warn(member->group, member->pod, "RequestRefused", "Cannot %s: %s",
                   action_names[action], reply->message);
    }
}

static void
take_sample(struct group_member *member, const struct kube_reply *reply)
{
    member->sent_version = 0;
    if (kube_version(reply->body) == member->pod->job.meta.version) {
        samples_keep(member->group, member->pod, reply->body);
    } else {
        back_off(member, reply);
    }
}

/* The reply to a deletion is not given to the cache, since the pod in it may already be gone. */
static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct group_member *member = CONTAINER_OF(writer, struct group_member, writer);
    struct pod_group *group = member->group;
    enum member_action action = member->action;
    end_action(member);
    if (reply->outcome != KUBE_OK) {
        fail(member, action, reply);
    } else if (action == ACTION_READ) {
        take_sample(member, reply);
    } else if (action == ACTION_DRY_RUN) {
        start_failures_forget(member);
        member->dry_run_passed = true;
        member->sent_version = 0;
    } else {
        start_failures_forget(member);
        emit_event(member, action, reply->body);
        member->retry.failures = 0;
        if (action != ACTION_DELETE) {
            informer_offer(group->cache->pods->informer, reply->body);
        }
    }
    group_enqueue(group);
    member_writes_send(group);
}

static enum kube_class
class_of(const struct group_member *member)
{
    bool cleanup = member->action == ACTION_REMOVE_FINALIZER || member->action == ACTION_READ ||
                   (member->excess && member->pod->job.suspended);
    return cleanup ? KUBE_CREATE : KUBE_URGENT;
}

void
member_writes_send(struct pod_group *group)
{
    static const struct kube_writer_ops ops = {compose, finish};
    bool paused = status_is_in_flight(group);
    while (group->n_sending < MAX_SENDING && !list_is_empty(&group->waiting)) {
        struct group_member *member = CONTAINER_OF(group->waiting.next, struct group_member, link);
        if (paused && member->action == ACTION_UNGATE) {
            return; /* pod_groups_follow() calls this again after the write. */
        }
        list_remove(&member->link);
        group->n_sending++;
        member->writer.ops = &ops;
        kube_writer_queue(group->runtime->client, &member->writer, class_of(member));
    }
}

void
member_writes_set(struct group_member *member, enum member_action action)
{
    if (member->action == action || kube_writer_in_flight(&member->writer)) {
        return;
    }
    member_writes_drop(member);
    if (action == ACTION_NONE || member->sent_version == member->pod->job.meta.version) {
        return;
    }
    usec_t wait = retry_wait(&member->retry, clock_monotonic());
    if (wait > 0) {
        group_enqueue_after(member->group, wait);
        return;
    }
    member->action = action;
    member->excess = member->state == MEMBER_SURPLUS ||
                     (member->state == MEMBER_MISMATCHED && member->pod->job.suspended);
    list_append(&member->group->waiting, &member->link);
}

void
member_writes_pod_changed(struct group_member *member)
{
    member->retry.due = 0;
    if (!kube_writer_in_flight(&member->writer)) {
        member_writes_drop(member);
    }
}
