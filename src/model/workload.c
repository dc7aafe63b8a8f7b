#include "usher/model/workload.h"

#include <string.h>

#include "decode.h"
#include "usher/model/names.h"

#define FAILED_FLAVORS_VERSION 1

static const char *const verdicts[] = {
    [CHECK_PENDING] = "Pending",
    [CHECK_READY] = "Ready",
    [CHECK_RETRY] = "Retry",
    [CHECK_REJECTED] = "Rejected",
};

const char *
check_verdict_name(enum check_verdict verdict)
{
    return verdicts[verdict];
}

static int32_t
decode_count(const cJSON *json, const char *path)
{
    return MAX(json_int32(json, path, 0), 0);
}

static void
decode_metadata(struct workload *workload, const cJSON *object)
{
    meta_decode(workload, object, &workload->meta);
    owner_ref_decode(workload, object, &workload->owner);
    workload->has_owners = json_first(json_get(object, "metadata.ownerReferences")) != NULL;
    workload->user = rc_atom(workload, meta_annotation(object, ANNOTATION_USER));
    workload->job_uid = rc_atom(workload, meta_label(object, LABEL_JOB_UID));
    workload->queued_at = usec_parse(meta_annotation(object, ANNOTATION_QUEUED_AT));
    workload->class_value = rc_atom(workload, meta_annotation(object, ANNOTATION_CLASS_VALUE));
    workload->expected_seconds =
        meta_parse_seconds(meta_annotation(object, ANNOTATION_EXPECTED_RUNTIME));
    bool held;
    workload->held = meta_parse_bool(meta_annotation(object, ANNOTATION_HOLD), &held) && held;
}

static void
decode_spec(struct workload *workload, const cJSON *spec)
{
    workload->queue_name = decode_atom(workload, spec, "queueName");
    workload->active = json_bool(spec, "active", true);
    workload->max_exec_seconds = decode_count(spec, "maximumExecutionTimeSeconds");
    workload->pod_sets = rc_adopt(workload, pod_sets_decode(json_member(spec, "podSets")));
    workload->meta.error = workload->pod_sets->error;

    struct priority *priority = &workload->priority;
    priority->value = json_int32(spec, "priority", 0);
    priority->class_name = decode_atom(workload, spec, "priorityClassRef.name");
    if (priority->class_name) {
        bool of_pods = str_equal(json_string(spec, "priorityClassRef.kind"), "PriorityClass");
        priority->source = of_pods ? PRIORITY_POD_CLASS : PRIORITY_WORKLOAD_CLASS;
    }
}

static void
decode_checks(struct workload_extras *extras, const cJSON *array)
{
    struct check_state *checks = rc_array(extras, json_count(array), sizeof *checks);
    extras->checks.items = checks;
    JSON_FOR_EACH (json, array) {
        if (!decode_text(json, "name")) {
            continue;
        }
        int verdict = str_index(json_string(json, "state"), verdicts, ARRAY_SIZE(verdicts));
        checks[extras->checks.n++] = (struct check_state){
            .name = decode_atom(extras, json, "name"),
            .message = decode_atom(extras, json, "message"),
            .verdict = verdict < 0 ? CHECK_PENDING : (enum check_verdict) verdict,
            .requeue_after_seconds = decode_count(json, "requeueAfterSeconds"),
            .retry_count = decode_count(json, "retryCount"),
            .since = json_time(json, "lastTransitionTime"),
            .json = rc_adopt_string(extras, json_to_string(json)),
        };
    }
}

static void
decode_updates(struct workload_extras *extras, const cJSON *checks)
{
    size_t n = 0;
    JSON_FOR_EACH (check, checks) {
        n += json_count(decode_array(check, "podSetUpdates"));
    }
    struct pod_set_update *updates = rc_array(extras, n, sizeof *updates);
    extras->updates.items = updates;
    JSON_FOR_EACH (check, checks) {
        JSON_FOR_EACH (json, decode_array(check, "podSetUpdates")) {
            struct pod_set_update *update = &updates[extras->updates.n++];
            update->pod_set = decode_atom(extras, json, "name");
            labels_decode(extras, json_member(json, "nodeSelector"), &update->node_selector);
            tolerations_decode(extras, json_member(json, "tolerations"), &update->tolerations);
        }
    }
}

char *
failed_flavors_encode(const atom_span *flavors)
{
    cJSON *json = json_new_object();
    json_add_int(json, "v", FAILED_FLAVORS_VERSION);
    cJSON *array = json_add_array(json, "flavors");
    VEC_FOR_EACH (flavor, flavors) {
        json_add_string(array, NULL, *flavor);
    }
    char *text = json_to_string(json);
    json_free(json);
    return text;
}

void
failed_flavors_decode(void *owner, const struct condition *condition, atom_span *flavors)
{
    cJSON *json = condition && condition->message ? json_parse_string(condition->message) : NULL;
    *flavors = (atom_span){0};
    if (json_int(json, "v", 0) == FAILED_FLAVORS_VERSION) {
        decode_atoms(owner, json_member(json, "flavors"), "", flavors);
    }
    json_free(json);
}

static void
decode_reclaimable(struct workload_extras *extras, const cJSON *array)
{
    VEC(struct reclaimable) entries = {0};
    JSON_FOR_EACH (json, array) {
        VEC_PUSH(&entries, (struct reclaimable){decode_atom(extras, json, "name"),
                                                decode_count(json, "count")});
    }
    reclaimable_init(extras, entries.items, entries.n, &extras->reclaimable);
    VEC_DESTROY(&entries);
}

static void
decode_evictions(struct workload_extras *extras, const cJSON *array)
{
    struct eviction_count *evictions = rc_array(extras, json_count(array), sizeof *evictions);
    extras->evictions.items = evictions;
    JSON_FOR_EACH (json, array) {
        if (decode_text(json, "reason")) {
            evictions[extras->evictions.n++] = (struct eviction_count){
                .reason = decode_atom(extras, json, "reason"),
                .cause = decode_atom(extras, json, "underlyingCause"),
                .count = decode_count(json, "count"),
            };
        }
    }
}

static void
decode_shared_owner(struct workload_extras *extras, const cJSON *object)
{
    JSON_FOR_EACH (owner, json_get(object, "metadata.ownerReferences")) {
        if (!str_equal(json_string(owner, "kind"), "Pod")) {
            extras->shared_owner_kind = decode_atom(extras, owner, "kind");
            extras->shared_owner_name = decode_atom(extras, owner, "name");
            return;
        }
    }
}

static const struct workload_extras *
decode_extras(struct workload *workload, const cJSON *object)
{
    static const struct workload_extras none;
    struct workload_extras *extras = rc_new(sizeof *extras);
    extras->gated_by = rc_atom(extras, meta_annotation(object, ANNOTATION_GATED_BY));
    extras->claim_text = rc_atom(extras, meta_annotation(object, ANNOTATION_CLAIM));
    extras->recorded = rc_atom(extras, meta_annotation(object, ANNOTATION_RECORDED));
    extras->rules = job_rules_decode(workload, object, &workload->meta);
    extras->met =
        rc_adopt(extras, met_dependencies_decode(meta_annotation(object, ANNOTATION_MET)));
    extras->place = place_decode(extras, object);
    extras->top = top_request_read(object);
    extras->deleted_at = json_time(object, "metadata.deletionTimestamp");
    if (!workload->owner.uid) {
        decode_shared_owner(extras, object);
    }

    const cJSON *status = json_member(object, "status");
    const cJSON *checks = decode_array(status, "admissionChecks");
    decode_checks(extras, checks);
    decode_updates(extras, checks);
    failed_flavors_decode(extras, condition_if_true(&workload->conditions, WORKLOAD_FAILED_FLAVORS),
                          &extras->failed_flavors);
    decode_reclaimable(extras, decode_array(status, "reclaimablePods"));
    decode_evictions(extras, decode_array(status, "schedulingStats.evictions"));
    decode_atoms(extras, json_member(status, "unhealthyNodes"), "name", &extras->unhealthy_nodes);
    extras->requeue_count = decode_count(status, "requeueState.count");
    extras->requeue_at = json_time(status, "requeueState.requeueAt");
    extras->past_exec_seconds = decode_count(status, "accumulatedPastExecutionTimeSeconds");
    if (memcmp(extras, &none, sizeof none) != 0) {
        return rc_adopt(workload, extras);
    }
    rc_unref(extras);
    return &none;
}

static void
decode_status(struct workload *workload, const cJSON *status)
{
    workload->admission = rc_adopt(workload, admission_decode(json_member(status, "admission")));
    if (workload->admission && workload->admission->error) {
        error_set_once(workload, &workload->meta.error, "status.admission.%s",
                       workload->admission->error);
    }
    workload->has_resource_requests = json_first(json_member(status, "resourceRequests")) != NULL;
}

const struct workload *
workload_decode(const cJSON *object)
{
    /* The conditions follow the struct in the same allocation. */
    const cJSON *conditions = decode_array(object, "status.conditions");
    size_t size = sizeof(struct workload) + json_count(conditions) * sizeof(struct condition);
    struct workload *workload = rc_new(size);
    decode_conditions_into(workload, conditions, (struct condition *) (workload + 1),
                           &workload->conditions);
    decode_metadata(workload, object);
    decode_spec(workload, json_member(object, "spec"));
    decode_status(workload, json_member(object, "status"));
    workload->extras = decode_extras(workload, object);
    return rc_seal(workload, size);
}

bool
workload_last_run(const struct workload *workload, usec_t *start, usec_t *end)
{
    const struct condition *finished = condition_if_true(&workload->conditions, WORKLOAD_FINISHED);
    const struct condition *admitted = condition_if_true(&workload->conditions, WORKLOAD_ADMITTED);
    if (!finished || !admitted || !admitted->since ||
        !(str_equal(finished->reason, "Succeeded") || str_equal(finished->reason, "Failed"))) {
        return false;
    }
    *start = admitted->since;
    *end = MAX(finished->since, *start);
    return true;
}

bool
workload_is_past_limit(const struct workload *workload)
{
    const struct condition *evicted = condition_if_true(&workload->conditions, WORKLOAD_EVICTED);
    return !workload->active && !workload->held && evicted &&
           (str_equal(evicted->reason, EVICTION_DEACTIVATED_DUE_TO CAUSE_TIME_LIMIT) ||
            str_equal(evicted->reason, EVICTION_DEACTIVATED_DUE_TO CAUSE_RETRY_LIMIT));
}

usec_t
workload_waits_since(const struct workload *workload)
{
    const struct condition *requeued = condition_find(&workload->conditions, WORKLOAD_REQUEUED);
    usec_t queued = workload->queued_at ? workload->queued_at : workload->meta.created;
    return requeued ? MAX(requeued->since, queued) : queued;
}
