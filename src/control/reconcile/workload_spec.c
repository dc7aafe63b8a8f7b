#include "workload_spec.h"

#include <inttypes.h>

#include "control/dependencies/dependencies.h"
#include "control/job_history/job_history.h"
#include "control/podgroup/pod_groups.h"
#include "control/quota/release.h"
#include "control/top/top_requests.h"
#include "control/workload/priority.h"
#include "usher/model/names.h"

static void
annotate(cJSON **patch, const char *key, const char *value)
{
    patch_set_string(patch, "metadata.annotations", key, value);
}

static void
set_active(cJSON **patch, bool active)
{
    patch_set(patch, "spec", "active", json_add_bool(NULL, NULL, active));
}

/* The annotation marks a deactivation as due to a hold, so that lifting the hold undoes it. */
static void
set_held(cJSON **patch, bool held)
{
    set_active(patch, !held);
    annotate(patch, ANNOTATION_HOLD, held ? "true" : NULL);
}

static void
set_priority(cJSON **patch, const struct priority *priority)
{
    patch_set_int(patch, "spec", "priority", priority->value);
    if (priority->source == PRIORITY_WORKLOAD_CLASS) {
        char *value = xasprintf("%" PRId32, priority->value);
        annotate(patch, ANNOTATION_CLASS_VALUE, value);
        free(value);
    }
    if (priority->source != PRIORITY_NO_CLASS) {
        bool of_pods = priority->source == PRIORITY_POD_CLASS;
        const char *path = "spec.priorityClassRef";
        patch_set_string(patch, path, "group", of_pods ? "scheduling.k8s.io" : KUEUE_GROUP);
        patch_set_string(patch, path, "kind", of_pods ? "PriorityClass" : "WorkloadPriorityClass");
        patch_set_string(patch, path, "name", priority->class_name);
    }
}

void
workload_spec_set_draft(struct workload_record *record, const cJSON *job_json)
{
    const struct job *job = record->owner->job;
    free(record->draft);
    record->draft = NULL;
    if (job_json && record->owner->managed && record_job_is_live(record) && !job->meta.error &&
        !job->prebuilt_workload && (!record->workload || record_is_outdated(record))) {
        cJSON *workload = job_compose_workload(job, job_json, record_config(record));
        record->draft = json_to_string(workload);
        json_free(workload);
    }
}

bool
workload_spec_can_create(const struct workload_record *record)
{
    const struct job *job = record->owner->job;
    struct priority priority;
    return record->name && record->owner->managed && record_job_is_live(record) &&
           !job->meta.error && !job->prebuilt_workload && !record_list_error(record) &&
           release_is_due(record) && (record->draft || !job_is_of_pods(job)) &&
           record_priority(record, &priority);
}

cJSON *
workload_spec_compose(const struct workload_record *record)
{
    cJSON *workload = json_parse_string(record->draft);
    struct priority priority;
    record_priority(record, &priority);
    set_priority(&workload, &priority);
    patch_set_string(&workload, "metadata", "name", record->name);
    annotate(&workload, ANNOTATION_QUEUED_AT, usec_format_micro(record->queued_at).text);
    if (record->assumed->claim_text) {
        annotate(&workload, ANNOTATION_CLAIM, record->assumed->claim_text);
    }
    if (record->owner->job->hold) {
        set_held(&workload, true);
    }
    dependencies_plan(record, &workload);
    pod_groups_plan_owners(record, &workload);
    return workload;
}

static void
follow_priority(const struct workload_record *record, cJSON **patch)
{
    const struct priority *stored = &record->workload->priority;
    struct priority wanted;
    if (record_priority(record, &wanted) &&
        (record_class_is_edited(record) || wanted.source != stored->source ||
         wanted.class_name != stored->class_name)) {
        set_priority(patch, &wanted);
    }
}

static void
follow_templates(const struct workload_record *record, cJSON **patch)
{
    static const char *const fields[] = {"podSets", "maximumExecutionTimeSeconds"};
    cJSON *draft = json_parse_string(record->draft);
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
        patch_set(patch, "spec", fields[i],
                  json_copy(json_member(json_get(draft, "spec"), fields[i])));
    }
    json_free(draft);
}

static void
follow_job(const struct workload_record *record, cJSON **patch)
{
    const struct workload *workload = record->workload;
    const struct job *job = record->owner->job;
    if (job->hold ? workload->active || workload_is_past_limit(workload) : workload->held) {
        set_held(patch, job->hold);
    }
    if (job->gated_by != workload->extras->gated_by) {
        annotate(patch, ANNOTATION_GATED_BY, job->gated_by);
    }
    if (record_rules(record) != workload->extras->rules) {
        *patch = *patch ? *patch : json_new_object();
        job_rules_encode(record_rules(record), true, json_ensure(*patch, "metadata.annotations"));
    }
    /* A Workload that was made by hand becomes its job's user's.  A pod group's stays that of the
     * pod that led the group at first. */
    if (job->user && job->user != workload->user && job->kind != &pod_group_kind) {
        annotate(patch, ANNOTATION_USER, job->user);
    }
    pod_groups_plan_owners(record, patch);
    if (job->meta.uid != workload->job_uid && job->kind != &pod_group_kind) {
        patch_set_string(patch, "metadata.labels", LABEL_JOB_UID, job->meta.uid);
    }
    /* A prebuilt Workload comes without the finalizer that keeps its charge if it is deleted. */
    if (job->prebuilt_workload && !workload->meta.deleting &&
        !meta_has_finalizer(&workload->meta, FINALIZER_IN_USE)) {
        patch_finalizer(patch, &workload->meta, true);
    }
    if (workload->admission) {
        return;
    }
    if (job->queue_name != workload->queue_name) {
        patch_set_string(patch, "spec", "queueName", job->queue_name);
    }
    if (record->draft && record_is_outdated(record)) {
        follow_templates(record, patch);
    }
}

bool
workload_spec_must_stay(const struct workload_record *record)
{
    return job_history_needs_workload(record) || dependencies_need_workload(record);
}

cJSON *
workload_spec_plan(const struct workload_record *record)
{
    const struct job *job = record->owner->job;
    const struct workload *workload = record->workload;
    cJSON *patch = NULL;
    if (workload->extras->claim_text != record->assumed->claim_text) {
        annotate(&patch, ANNOTATION_CLAIM, record->assumed->claim_text);
    }
    job_history_plan_receipt(record, &patch);
    if (record_condition(record, WORKLOAD_FINISHED)) {
        if (meta_has_finalizer(&workload->meta, FINALIZER_IN_USE) &&
            !workload_spec_must_stay(record)) {
            patch_finalizer(&patch, &workload->meta, false);
        }
        return patch;
    }
    dependencies_plan(record, &patch);
    top_requests_plan(record, &patch);
    follow_priority(record, &patch);
    /* A pod group's error is mostly that pods are missing, so the other pods are still followed. */
    if (record->owner->managed && record_job_is_live(record) &&
        (!job->meta.error || job_is_of_pods(job))) {
        follow_job(record, &patch);
    } else if (record->owner->managed && job->hold && record->release && workload->active) {
        set_held(&patch, true); /* The eviction then ends the pods that the job left. */
    }
    if (workload->active && record_condition(record, WORKLOAD_DEACTIVATION_TARGET)) {
        set_active(&patch, false);
    }
    return patch;
}

cJSON *
workload_spec_adopt(const struct workload_record *record)
{
    cJSON *patch = json_new_array();
    json_patch_add(
        patch, "replace", "/metadata/resourceVersion", NULL,
        json_adopt_string(NULL, NULL, xasprintf("%" PRIu64, record->workload->meta.version)));
    if (!record->workload->has_owners) {
        json_patch_add(patch, "add", "/metadata/ownerReferences", NULL, json_new_array());
    }
    json_patch_add(patch, "add", "/metadata/ownerReferences/-", NULL,
                   job_owner_reference(record->owner->job));
    return patch;
}
