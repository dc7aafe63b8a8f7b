/* Composes the Workload that stands for a job. */
#include "job_common.h"
#include "usher/model/object_name.h"
#include "usher/model/provisioning.h"

/* With a dash and five hex digits, this makes the longest label value. */
#define MAX_SHORT_PREFIX 57

char *
job_workload_name(const struct job *job, const struct config *config)
{
    const char *job_name = str_or(job->meta.name, "");
    char *identity = xasprintf("%s\n%s\n%s\n%s", job->kind->kind, job->kind->group, job_name,
                               str_or(job->meta.uid, ""));
    char *kind = str_to_lower(xstrdup(job->kind->kind));
    char *prefix = xasprintf("%s-%s", kind, job_name);
    size_t limit = config->short_workload_names ? MAX_SHORT_PREFIX : MAX_NAME_PREFIX;
    char *name = object_name_with_hash(prefix, limit, identity);
    free(kind);
    free(prefix);
    free(identity);
    return name;
}

cJSON *
job_owner_reference(const struct job *job)
{
    cJSON *owner = json_new_object();
    char *api_version =
        xasprintf("%s%s%s", job->kind->group, *job->kind->group ? "/" : "", job->kind->version);
    json_adopt_string(owner, "apiVersion", api_version);
    json_add_string(owner, "kind", job->kind->kind);
    json_add_string(owner, "name", job->meta.name);
    json_add_string(owner, "uid", job->meta.uid);
    json_add_bool(owner, "controller", true);
    json_add_bool(owner, "blockOwnerDeletion", true);
    return owner;
}

static void
add_labels(const struct job *job, const cJSON *object, const struct config *config, cJSON *labels)
{
    json_add_string(labels, LABEL_JOB_UID, job->meta.uid);
    VEC_FOR_EACH (key, &config->label_keys_to_copy) {
        if (!json_member(labels, *key)) {
            json_add_string(labels, *key,
                            json_member_string(json_get(object, "metadata.labels"), *key));
        }
    }
}

static void
add_annotations(const struct job *job, const cJSON *object, cJSON *annotations)
{
    JSON_FOR_EACH (entry, json_get(object, "metadata.annotations")) {
        if (str_has_prefix(entry->string, ANNOTATION_PARAMETER_PREFIX)) {
            json_add_string(annotations, entry->string, json_string(entry, ""));
        }
    }
    json_add_string(annotations, ANNOTATION_USER, job->user);
    json_add_string(annotations, ANNOTATION_GATED_BY, job->gated_by);
    json_add_string(annotations, ANNOTATION_HOLD, job->hold ? "true" : NULL);
    json_add_string(annotations, ANNOTATION_EXPECTED_RUNTIME,
                    meta_annotation(object, ANNOTATION_EXPECTED_RUNTIME));
    job_rules_encode(job->rules, false, annotations);
}

static void
add_metadata(const struct job *job, const cJSON *object, const struct config *config,
             cJSON *metadata)
{
    json_adopt_string(metadata, "name", job_workload_name(job, config));
    json_add_string(metadata, "namespace", job->meta.namespace);
    json_add(json_add_array(metadata, "ownerReferences"), NULL, job_owner_reference(job));
    json_add_string(json_add_array(metadata, "finalizers"), NULL, FINALIZER_IN_USE);
    add_labels(job, object, config, json_add_object(metadata, "labels"));
    add_annotations(job, object, json_add_object(metadata, "annotations"));
}

static void
add_pod_sets(const struct job *job, const job_template_vec *templates, const struct config *config,
             cJSON *array)
{
    for (size_t i = 0; i < MIN(job->pod_sets->n, templates->n); i++) {
        const struct pod_set *set = &job->pod_sets->items[i];
        cJSON *json = json_add_object(array, NULL);
        json_add_string(json, "name", set->name);
        json_add_int(json, "count", set->count);
        if (set->min_count) {
            json_add_int(json, "minCount", set->min_count);
        }
        if (config->topology_aware) {
            json_add(json, "topologyRequest", topology_request_encode(set->topology));
        }
        cJSON *template =
            json_add(json, "template", pod_template_copy(templates->items[i].template));
        for (const char *const *key = job->kind->stripped_labels; key && *key; key++) {
            json_remove(json_edit(template, "metadata.labels"), *key);
        }
    }
}

cJSON *
job_compose_from(const struct job *job, const cJSON *object, const job_template_vec *templates,
                 const struct config *config)
{
    cJSON *workload = json_new_object();
    json_add_string(workload, "apiVersion", KUEUE_API_VERSION);
    json_add_string(workload, "kind", "Workload");
    add_metadata(job, object, config, json_add_object(workload, "metadata"));

    cJSON *spec = json_add_object(workload, "spec");
    json_add_string(spec, "queueName", job->queue_name);
    json_add_bool(spec, "active", !job->hold);
    if (job->max_exec_seconds) {
        json_add_int(spec, "maximumExecutionTimeSeconds", job->max_exec_seconds);
    }
    add_pod_sets(job, templates, config, json_add_array(spec, "podSets"));
    return workload;
}

cJSON *
job_compose_workload(const struct job *job, const cJSON *object, const struct config *config)
{
    job_template_vec templates;
    job_templates_list(job->kind, object, &templates);
    cJSON *workload = job_compose_from(job, object, &templates, config);
    job_templates_destroy(&templates);
    return workload;
}
