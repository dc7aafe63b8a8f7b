#include "spec.h"

#include <inttypes.h>

#include "control/pods/pods.h"
#include "defaults.h"
#include "edit.h"
#include "usher/model/names.h"

static void
annotate(cJSON **patch, const char *key, const char *value)
{
    edit_set_string(patch, "metadata.annotations", key, value);
}

static void
set_active(cJSON **patch, bool active)
{
    edit_set(patch, "spec", "active", json_add_bool(NULL, NULL, active));
}

/* The annotation marks the deactivations that lifting the job's hold may undo. */
static void
set_held(cJSON **patch, bool held)
{
    set_active(patch, !held);
    annotate(patch, ANNOTATION_HOLD, held ? "true" : NULL);
}

static void
set_priority(cJSON **patch, const struct priority *priority)
{
    edit_set_int(patch, "spec", "priority", priority->value);
    if (priority->source == PRIORITY_WORKLOAD_CLASS) {
        char *value = xasprintf("%" PRId32, priority->value);
        annotate(patch, ANNOTATION_CLASS_VALUE, value);
        free(value);
    }
    if (priority->source != PRIORITY_NO_CLASS) {
        bool of_pods = priority->source == PRIORITY_POD_CLASS;
        const char *path = "spec.priorityClassRef";
        edit_set_string(patch, path, "group", of_pods ? "scheduling.k8s.io" : KUEUE_GROUP);
        edit_set_string(patch, path, "kind", of_pods ? "PriorityClass" : "WorkloadPriorityClass");
        edit_set_string(patch, path, "name", priority->class_name);
    }
}

cJSON *
spec_compose(const struct unit *unit)
{
    cJSON *workload = json_parse_string(unit->draft);
    struct priority priority;
    defaults_priority(unit, &priority);
    set_priority(&workload, &priority);
    edit_set_string(&workload, "metadata", "name", unit->name);
    annotate(&workload, ANNOTATION_QUEUED_AT, usec_format_micro(unit->queued_at).text);
    if (unit->intent->claim_text) {
        annotate(&workload, ANNOTATION_CLAIM, unit->intent->claim_text);
    }
    if (unit->job->hold) {
        set_held(&workload, true);
    }
    pods_plan_owners(unit, &workload);
    return workload;
}

static void
follow_priority(const struct unit *unit, cJSON **patch)
{
    const struct priority *stored = &unit->workload->priority;
    struct priority wanted;
    if (defaults_priority(unit, &wanted) &&
        (defaults_class_is_edited(unit) || wanted.source != stored->source ||
         wanted.class_name != stored->class_name)) {
        set_priority(patch, &wanted);
    }
}

static void
follow_templates(const struct unit *unit, cJSON **patch)
{
    static const char *const fields[] = {"podSets", "maximumExecutionTimeSeconds"};
    cJSON *draft = json_parse_string(unit->draft);
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
        edit_set(patch, "spec", fields[i],
                 json_copy(json_member(json_get(draft, "spec"), fields[i])));
    }
    json_free(draft);
}

static void
follow_job(const struct unit *unit, cJSON **patch)
{
    const struct workload *workload = unit->workload;
    const struct job *job = unit->job;
    if (job->hold ? workload->active || workload_is_past_limit(workload) : workload->held) {
        set_held(patch, job->hold);
    }
    if (job->gated_by != workload->extras->gated_by) {
        annotate(patch, ANNOTATION_GATED_BY, job->gated_by);
    }
    pods_plan_owners(unit, patch);
    if (job->meta.uid != workload->job_uid && job->kind != &pod_group_kind) {
        edit_set_string(patch, "metadata.labels", LABEL_JOB_UID, job->meta.uid);
    }
    /* A prebuilt Workload comes without the finalizer that keeps its charge if it is deleted. */
    if (job->prebuilt_workload && !workload->meta.deleting &&
        !meta_has_finalizer(&workload->meta, FINALIZER_IN_USE)) {
        edit_finalizer(patch, &workload->meta, true);
    }
    if (workload->admission) {
        return;
    }
    if (job->queue_name != workload->queue_name) {
        edit_set_string(patch, "spec", "queueName", job->queue_name);
    }
    if (unit->draft && unit_is_outdated(unit)) {
        follow_templates(unit, patch);
    }
}

cJSON *
spec_plan(const struct unit *unit)
{
    const struct workload *workload = unit->workload;
    cJSON *patch = NULL;
    if (workload->extras->claim_text != unit->intent->claim_text) {
        annotate(&patch, ANNOTATION_CLAIM, unit->intent->claim_text);
    }
    if (unit_is(unit, WORKLOAD_FINISHED)) {
        if (meta_has_finalizer(&workload->meta, FINALIZER_IN_USE)) {
            edit_finalizer(&patch, &workload->meta, false);
        }
        return patch;
    }
    follow_priority(unit, &patch);
    /* The error of a group is mostly that pods are missing, and the others still have a say. */
    if (unit->managed && unit_job_is_live(unit) &&
        (!unit->job->meta.error || job_is_of_pods(unit->job))) {
        follow_job(unit, &patch);
    } else if (unit->managed && unit->job->hold && unit->release && workload->active) {
        set_held(&patch, true); /* That ends the pods that the job has left running. */
    }
    if (workload->active && unit_is(unit, WORKLOAD_DEACTIVATION_TARGET)) {
        set_active(&patch, false);
    }
    return patch;
}

cJSON *
spec_adopt(const struct unit *unit)
{
    char *version = xasprintf("%" PRIu64, unit->workload->meta.version);
    cJSON *patch = json_new_array();
    json_patch_add(patch, "replace", "/metadata/resourceVersion", NULL,
                   json_add_string(NULL, NULL, version));
    free(version);
    if (!unit->workload->has_owners) {
        json_patch_add(patch, "add", "/metadata/ownerReferences", NULL, json_new_array());
    }
    json_patch_add(patch, "add", "/metadata/ownerReferences/-", NULL,
                   job_owner_reference(unit->job));
    return patch;
}
