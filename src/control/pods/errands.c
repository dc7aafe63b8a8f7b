#include "errands.h"

#include "control/edit.h"
#include "control/kinds.h"
#include "control/steps.h"
#include "duties.h"
#include "refusals.h"
#include "samples.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

#define MAX_SENDING 16

static const struct kube_resource *const pods = &store_types[STORE_QUEUED_PODS].resource;

static const char *const errand_names[] = {
    [ERRAND_READ] = "read the pod",     [ERRAND_TRY] = "start the pod",
    [ERRAND_START] = "start the pod",   [ERRAND_CONDEMN] = "mark the pod for termination",
    [ERRAND_DELETE] = "delete the pod", [ERRAND_RELEASE] = "remove the pod's finalizer",
};

static bool
is_in_doubt(const struct group_member *member)
{
    return member->doubted_version == member->pod->job.meta.version;
}

static void
back_off(struct group_member *member, const struct kube_reply *reply)
{
    if (member->failures < UINT8_MAX) {
        member->failures++;
    }
    usec_t delay = kube_backoff(member->failures, reply);
    member->retry_at = clock_monotonic() + delay;
    group_touch_after(member->group, delay);
}

static void
end_errand(struct group_member *member)
{
    member->group->n_sending -= member->errand != ERRAND_NONE && !list_is_linked(&member->link);
    list_remove(&member->link);
    member->errand = ERRAND_NONE;
}

void
errands_drop(struct group_member *member)
{
    kube_writer_cancel(member->group->control->client, &member->writer);
    end_errand(member);
}

char *
errands_start_patch(const struct unit *unit, const struct queued_pod *pod, cJSON **patch)
{
    return queued_pod_start_patch(pod, unit->workload,
                                  &unit->control->stores[STORE_FLAVORS].objects, patch);
}

/* A status that is on its way may be the one that ends the admission. */
static bool
status_is_in_flight(const struct unit *unit)
{
    return unit && unit->step == &step_status;
}

static bool
compose_start(struct group_member *member, struct kube_request *request)
{
    const struct unit *unit = group_unit(member->group);
    if (!unit || !unit->workload || !unit->workload->admission ||
        !(is_in_doubt(member) || duties_may_start(unit))) {
        return false;
    }
    char *conflict = errands_start_patch(unit, member->pod, &request->body);
    if (conflict) {
        group_warn(member->group, member->pod, "FailedStart", "%s", conflict);
        back_off(member, NULL);
        refusals_note(member, &(struct kube_reply){.outcome = KUBE_INVALID, .message = conflict});
        free(conflict);
        return false;
    }
    if (member->errand == ERRAND_START) {
        member->doubted_version = member->pod->job.meta.version;
    }
    return true;
}

static cJSON *
begin_patch(const struct queued_pod *pod)
{
    cJSON *patch = json_new_array();
    json_patch_add(patch, "test", "/metadata/uid", NULL,
                   json_add_string(NULL, NULL, pod->job.meta.uid));
    return patch;
}

static void
add_cause(const struct group_member *member, cJSON *condition)
{
    const struct unit *unit = group_unit(member->group);
    const struct workload *workload = unit ? unit->workload : NULL;
    const struct condition *evicted = workload ? unit_is(unit, WORKLOAD_EVICTED) : NULL;
    char *reason = NULL;
    const char *message = "Not admitted by cluster queue";
    if (workload && (unit->workload_gone || workload->meta.deleting)) {
        reason = xstrdup("WorkloadDeleted");
        message = "Workload is deleted";
    } else if (evicted && workload->admission) {
        reason = xasprintf("WorkloadEvictedDueTo%s", str_or(evicted->reason, ""));
        message = str_or(evicted->message, "");
    } else if (!workload || member->standing == STANDING_MISFIT) {
        reason = xstrdup("NoMatchingWorkload");
        message = "No Workload describes the pod";
    }
    json_add_string(condition, "reason", str_or(reason, "NotAdmitted"));
    json_add_string(condition, "message", message);
    free(reason);
}

static cJSON *
condemn_patch(const struct group_member *member)
{
    cJSON *condition = json_new_object();
    json_add_string(condition, "type", POD_TERMINATION_TARGET);
    json_add_string(condition, "status", "True");
    json_add_time(condition, "lastTransitionTime", clock_wall());
    add_cause(member, condition);

    cJSON *patch = begin_patch(member->pod);
    if (!member->pod->has_conditions) {
        json_patch_add(patch, "add", "/status/conditions", NULL, json_new_array());
    }
    json_patch_add(patch, "add", "/status/conditions/-", NULL, condition);
    return patch;
}

static cJSON *
release_patch(const struct queued_pod *pod)
{
    size_t index = 0;
    while (!str_equal(pod->job.meta.finalizers.items[index], FINALIZER_MANAGED)) {
        index++;
    }
    char *pointer = xasprintf("/metadata/finalizers/%zu", index);
    cJSON *patch = begin_patch(pod);
    json_patch_add(patch, "test", pointer, NULL, json_add_string(NULL, NULL, FINALIZER_MANAGED));
    json_patch_add(patch, "remove", pointer, NULL, NULL);
    free(pointer);
    return patch;
}

static bool
compose_errand(struct group_member *member, struct kube_request *request)
{
    const struct meta *pod = &member->pod->job.meta;
    request->verb = KUBE_JSON_PATCH;
    switch (member->errand) {
    case ERRAND_TRY:
    case ERRAND_START:
        if (!compose_start(member, request)) {
            return false;
        }
        break;
    case ERRAND_CONDEMN:
        request->body = condemn_patch(member);
        break;
    case ERRAND_RELEASE:
        request->body = release_patch(member->pod);
        break;
    case ERRAND_DELETE:
        edit_delete(pods, pod, request);
        return true;
    default:
        request->verb = KUBE_GET;
    }
    kube_path(pods, pod->namespace, pod->name, member->errand == ERRAND_CONDEMN ? "status" : NULL,
              &request->path);
    kube_query(&request->path, "dryRun", member->errand == ERRAND_TRY ? "All" : NULL);
    return true;
}

/* Nothing is sent on the strength of a review that a change of the Workload has outdated. */
static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    struct group_member *member = CONTAINER_OF(writer, struct group_member, writer);
    struct group *group = member->group;
    if (member->errand == ERRAND_START && status_is_in_flight(group_unit(group))) {
        group->n_sending--;
        list_append(group->waiting.next, &member->link);
        return false;
    }
    if (control_may_write(group->control) && !group->workload_changed &&
        compose_errand(member, request)) {
        member->sent_version = member->pod->job.meta.version;
        return true;
    }
    end_errand(member);
    group_touch(group);
    return false;
}

static void
announce(const struct group_member *member, enum errand errand, const cJSON *reply)
{
    struct event_sink *events = member->group->control->events;
    struct event_subject pod = group_subject(member->pod);
    const struct unit *unit = group_unit(member->group);
    if (errand == ERRAND_START && unit) {
        event_emit(events, &pod, EVENT_ROUTINE, "Started", "Admitted by clusterQueue %s",
                   str_or(unit_cluster_queue_name(unit), ""));
    } else if (errand == ERRAND_DELETE && member->excess) {
        event_emit(events, &pod, EVENT_NOTABLE, "ExcessPodDeleted", "Excess pod deleted");
    } else if (errand == ERRAND_CONDEMN) {
        JSON_FOR_EACH (condition, json_get(reply, "status.conditions")) {
            if (str_equal(json_string(condition, "type"), POD_TERMINATION_TARGET)) {
                /* Thousands of these must not crowd out the events of others. */
                bool few = table_count(&member->group->members) <= MAX_SENDING;
                event_emit(events, &pod, few ? EVENT_NOTABLE : EVENT_ROUTINE, "Stopped", "%s",
                           str_or(json_string(condition, "message"), ""));
            }
        }
    }
}

static void
fail(struct group_member *member, enum errand errand, const struct kube_reply *reply)
{
    const struct meta *pod = &member->pod->job.meta;
    bool refused = reply->outcome == KUBE_INVALID || reply->outcome == KUBE_REFUSED;
    if (errand == ERRAND_START && refused) {
        member->doubted_version = 0; /* An earlier try would be refused just the same. */
    }
    member->sent_version = 0;
    back_off(member, reply);
    if (errand == ERRAND_TRY || errand == ERRAND_START) {
        refusals_note(member, reply);
    }
    bool lasting = member->failures > ROUTINE_FAILURES || reply->outcome == KUBE_REFUSED;
    LOG_AT(lasting ? LOG_LEVEL_WARN : LOG_LEVEL_DEBUG, "request failed", "step",
           errand_names[errand], "namespace", pod->namespace, "pod", pod->name, "error",
           reply->message);
    if (lasting && refused) {
        group_warn(member->group, member->pod, "RequestRefused", "Cannot %s: %s",
                   errand_names[errand], reply->message);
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

/* The reply to a deletion is not taken in, since it may be the pod's last state. */
static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct group_member *member = CONTAINER_OF(writer, struct group_member, writer);
    struct group *group = member->group;
    enum errand errand = member->errand;
    end_errand(member);
    if (reply->outcome != KUBE_OK) {
        fail(member, errand, reply);
    } else if (errand == ERRAND_READ) {
        take_sample(member, reply);
    } else if (errand == ERRAND_TRY) {
        refusals_forget(member);
        member->tried = true;
        member->sent_version = 0;
    } else {
        refusals_forget(member);
        announce(member, errand, reply->body);
        member->failures = 0;
        if (errand != ERRAND_DELETE) {
            informer_offer(group->control->stores[STORE_QUEUED_PODS].informer, reply->body);
        }
    }
    group_touch(group);
    errands_send(group);
}

static enum kube_class
class_of(const struct group_member *member)
{
    bool tidying = member->errand == ERRAND_RELEASE || member->errand == ERRAND_READ ||
                   (member->excess && member->pod->job.suspended);
    return tidying ? KUBE_CREATE : KUBE_URGENT;
}

void
errands_send(struct group *group)
{
    static const struct kube_writer_ops ops = {compose, finish};
    bool paused = status_is_in_flight(group_unit(group));
    while (group->n_sending < MAX_SENDING && !list_is_empty(&group->waiting)) {
        struct group_member *member = CONTAINER_OF(group->waiting.next, struct group_member, link);
        if (paused && member->errand == ERRAND_START) {
            return; /* The unit's review follows its write, and leads here. */
        }
        list_remove(&member->link);
        group->n_sending++;
        member->writer.ops = &ops;
        kube_writer_queue(group->control->client, &member->writer, class_of(member));
    }
}

void
errands_set(struct group_member *member, enum errand errand)
{
    if (member->errand == errand || kube_writer_in_flight(&member->writer)) {
        return;
    }
    errands_drop(member);
    if (errand == ERRAND_NONE || member->sent_version == member->pod->job.meta.version) {
        return;
    }
    usec_t wait = member->retry_at - clock_monotonic();
    if (wait > 0) {
        group_touch_after(member->group, wait);
        return;
    }
    member->errand = errand;
    member->excess = member->standing == STANDING_SURPLUS ||
                     (member->standing == STANDING_MISFIT && member->pod->job.suspended);
    list_append(&member->group->waiting, &member->link);
}

void
errands_pod_changed(struct group_member *member)
{
    member->retry_at = 0;
    if (!kube_writer_in_flight(&member->writer)) {
        errands_drop(member);
    }
}

bool
errands_should_condemn(const struct group_member *member)
{
    const struct queued_pod *pod = member->pod;
    return !pod->termination_target && !pod->job.outcome && member->failures <= ROUTINE_FAILURES;
}
