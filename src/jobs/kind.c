#include "kind.h"

#include <stdio.h>
#include <string.h>

#include "kind_definition.h"
#include "usher/model/names.h"

bool
job_is_ignored(const struct job_kind *kind, const cJSON *object)
{
    return kind->definition && definition_holds(kind->definition, "ignore", object);
}

/* The job's own controller ignores a job that MultiKueue manages, so it would hold quota unused. */
static void
refuse_multikueue(const cJSON *object, job_template_vec *templates)
{
    const char *cause = "Usher does not implement MultiKueue, so nothing would run this job";
    if (str_equal(json_string(object, "spec.managedBy"), CONTROLLER_MULTIKUEUE)) {
        job_templates_refuse(templates, "/spec/managedBy", cause);
    } else if (str_equal(json_string(object, "spec.runPolicy.managedBy"), CONTROLLER_MULTIKUEUE)) {
        job_templates_refuse(templates, "/spec/runPolicy/managedBy", cause);
    }
}

void
job_templates_list(const struct job_kind *kind, const cJSON *object, job_template_vec *templates)
{
    *templates = (job_template_vec){0};
    if (job_is_ignored(kind, object)) {
        return;
    }
    refuse_multikueue(object, templates);
    if (kind->definition) {
        definition_templates(kind->definition, object, templates);
    }
    if (str_equal(kind->group, RAY_GROUP)) {
        ray_cluster_empty_suspended_groups(object, templates);
    }
    if (kind->templates) {
        kind->templates(object, templates);
    }
}

void
job_templates_destroy(job_template_vec *templates)
{
    json_free(templates->storage);
    VEC_DESTROY(templates);
}

void
job_templates_add(job_template_vec *templates, const char *pointer, struct job_template template)
{
    if (strlen(pointer) >= sizeof template.pointer) {
        job_templates_refuse(templates, "/spec",
                             "the path to one of its pod templates is too long");
    }
    snprintf(template.pointer, sizeof template.pointer, "%s", pointer);
    VEC_PUSH(templates, template);
}

void
job_templates_refuse(job_template_vec *templates, const char *pointer, const char *cause)
{
    if (!templates->refusal) {
        templates->refused_pointer = job_templates_printf(templates, "%s", pointer);
        templates->refusal = job_templates_printf(templates, "%s", cause);
    }
}

cJSON *
job_templates_keep(job_template_vec *templates, cJSON *json)
{
    if (!templates->storage) {
        templates->storage = json_new_array();
    }
    return json_add(templates->storage, NULL, json);
}

const char *
job_templates_printf(job_template_vec *templates, const char *format, ...)
{
    cJSON *text = json_adopt_string(NULL, NULL, FORMAT_VARARGS(format));
    return json_string(job_templates_keep(templates, text), "");
}

int32_t
kind_count(const cJSON *json, const char *path, int32_t fallback)
{
    int32_t count = json_int32(json, path, fallback);
    return MAX(count, 0);
}

bool
kind_is_count(const cJSON *value)
{
    return json_double(value, "", -1) == kind_count(value, "", 0);
}

const cJSON *
kind_true_condition(const cJSON *object, const char *type)
{
    JSON_FOR_EACH (condition, json_get(object, "status.conditions")) {
        if (str_equal(json_string(condition, "type"), type) &&
            str_equal(json_string(condition, "status"), "True")) {
            return condition;
        }
    }
    return NULL;
}

void
kind_set_outcome(struct job *job, enum job_outcome outcome, const cJSON *message, const cJSON *time)
{
    job->outcome = outcome;
    job->finished_at = json_time(time, "");
    job->outcome_message = rc_atom(job, str_nonempty(json_string(message, "")));
}

void
kind_read_outcome(const cJSON *object, const char *succeeded, const char *failed, struct job *job)
{
    const cJSON *failure = kind_true_condition(object, failed);
    const cJSON *condition = failure ? failure : kind_true_condition(object, succeeded);
    if (condition) {
        kind_set_outcome(job, failure ? JOB_FAILED : JOB_SUCCEEDED, json_get(condition, "message"),
                         json_get(condition, "lastTransitionTime"));
    }
}
