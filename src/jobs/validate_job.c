#include "usher/jobs/validate_job.h"

#include <strings.h>

#include "job_common.h"
#include "kind.h"
#include "usher/jobs/catalog.h"
#include "usher/model/field_path.h"
#include "usher/model/names.h"
#include "usher/model/validate.h"
#include "validate_topology.h"

#define WHILE_RUNNING "while the job is not suspended; " ANNOTATION_HOLD " suspends it"

static bool
is_batch_job(const struct job_kind *kind)
{
    return str_equal(kind->framework, "batch/job");
}

static const cJSON *
annotation_of(const cJSON *object, const char *key)
{
    return json_member(json_get(object, "metadata.annotations"), key);
}

static bool
is_suspended(const struct job_kind *kind, const cJSON *object)
{
    return json_bool(object, kind->suspend_path, false) &&
           !annotation_of(object, ANNOTATION_STOPPING);
}

static void
check_labels(const struct field *root)
{
    struct field queue = FIELD_LABEL(root, LABEL_QUEUE_NAME);
    struct field prebuilt = FIELD_LABEL(root, LABEL_PREBUILT_WORKLOAD);
    struct field limit = FIELD_LABEL(root, LABEL_MAX_EXEC_TIME);
    field_check_subdomain(&queue);
    field_check_subdomain(&prebuilt);

    if (limit.json && str_to_count(field_string(&limit)) < 1) {
        field_fail(&limit, FIELD_INVALID, "must be a whole number of seconds, from 1 to %d",
                   INT32_MAX);
    }
}

static void
check_annotations(const struct field *root)
{
    struct field prebuilt = FIELD_ANNOTATION(root, LABEL_PREBUILT_WORKLOAD);
    struct field hold = FIELD_ANNOTATION(root, ANNOTATION_HOLD);
    struct field elastic = FIELD_ANNOTATION(root, ANNOTATION_ELASTIC);
    struct field runtime = FIELD_ANNOTATION(root, ANNOTATION_EXPECTED_RUNTIME);
    field_check_subdomain(&prebuilt);
    field_check_true_or_false(&hold);
    if (runtime.json && !meta_parse_seconds(field_string(&runtime))) {
        field_fail(&runtime, FIELD_INVALID, "must be a positive duration, like 90m or 2h");
    }
    validate_gated_by(root);
    validate_job_rules(root);
    if (str_equal(field_string(&elastic), "true")) {
        field_fail(&elastic, FIELD_FORBIDDEN,
                   "Usher does not support elastic jobs; without this annotation, a job that is "
                   "resized stops and queues again");
    }
}

void
job_check_metadata(const struct field *root)
{
    check_labels(root);
    check_annotations(root);
}

static void
check_completions_equal(const struct field *root)
{
    struct field equal = FIELD_ANNOTATION(root, ANNOTATION_COMPLETIONS_EQUAL);
    struct field completions = field_get(root, "spec.completions");
    if (!validate_boolean(&equal)) {
        return;
    }
    if (!str_equal(json_string(root->json, "spec.completionMode"), "Indexed")) {
        field_fail(&equal, FIELD_INVALID, "needs spec.completionMode to be Indexed");
    }
    if (json_int(completions.json, "", 1) != json_int(root->json, "spec.parallelism", 1)) {
        field_fail(&completions, FIELD_INVALID, "must be equal to parallelism when '%s' is true",
                   equal.name);
    }
}

static void
fail_at(const struct field *root, const char *pointer, enum field_error_type type,
        const char *cause)
{
    struct buf path = {0};
    field_path_from_pointer(pointer, &path);
    struct field field = field_get(root, buf_string(&path));
    field.json = field_path_get(root->json, field.name);
    field_fail(&field, type, "%s", cause);
    buf_destroy(&path);
}

/* The API server's own checks do not reach into a CRD's templates. */
static void
check_pod_sets(const struct field *root, const job_template_vec *templates)
{
    if (!templates->n) {
        fail_at(root, "/spec", FIELD_REQUIRED, "a queued job needs a pod template");
    }
    VEC_FOR_EACH (template, templates) {
        if (!json_is_object(json_get(template->template, "spec"))) {
            fail_at(root, template->pointer, FIELD_REQUIRED, "must be a pod template, with a spec");
        }
        for (const struct job_template *other = templates->items; other < template; other++) {
            if (!strcasecmp(other->name, template->name)) {
                char *cause = xasprintf("another pod set is named %.63s", other->name);
                fail_at(root, template->pointer, FIELD_FORBIDDEN, cause);
                free(cause);
            }
        }
    }
}

static void
check_templates(const struct field *root, const struct job_check_args *args)
{
    job_template_vec templates;
    job_templates_list(args->kind, root->json, &templates);
    if (templates.refusal) {
        fail_at(root, templates.refused_pointer, FIELD_FORBIDDEN, templates.refusal);
    } else if (templates.n > MAX_POD_SETS) {
        field_fail(FIELD_AT(root, "spec"), FIELD_INVALID,
                   "a queued job can have at most %d pod templates, not %zu", MAX_POD_SETS,
                   templates.n);
    } else {
        if (!args->kind->built_in) {
            check_pod_sets(root, &templates);
        }
        if (args->context->topology_aware) {
            validate_topology(root, &templates, !is_batch_job(args->kind));
        }
    }
    job_templates_destroy(&templates);
}

/* An AppWrapper's controller finds the pod templates of one version of each kind, as Usher does. */
static void
check_wrapped_versions(const struct field *root)
{
    FIELD_FOR_EACH (component, FIELD_AT(root, "spec.components")) {
        const char *api_version = json_string(component.json, "template.apiVersion");
        const struct job_kind *kind =
            job_kind_find(api_version, json_string(component.json, "template.kind"));
        struct field pod_sets = field_get(&component, "podSets");
        if (kind && !job_kind_has_version(kind, api_version) && !json_first(pod_sets.json)) {
            field_fail(&pod_sets, FIELD_REQUIRED,
                       "must list the component's pod templates, since those of a %s are found "
                       "only in %s/%s",
                       kind->kind, kind->group, kind->version);
        }
    }
}

static void
check_job(const struct field *root, const void *aux)
{
    const struct job_check_args *args = aux;
    job_check_metadata(root);
    check_templates(root, args);
    if (is_batch_job(args->kind)) {
        check_completions_equal(root);
    } else if (str_equal(args->kind->framework, app_wrapper_kind.framework)) {
        check_wrapped_versions(root);
    }
}

static void
check_min_parallelism(const struct field *root)
{
    struct field field = FIELD_ANNOTATION(root, ANNOTATION_MIN_PARALLELISM);
    int32_t parallelism = json_int32(root->json, "spec.parallelism", 1);
    int32_t count = MIN(parallelism, json_int32(root->json, "spec.completions", parallelism));
    int32_t least = str_to_count(field_string(&field));
    if (field.json && (least < 1 || least >= count)) {
        field_fail(&field, FIELD_INVALID,
                   "must be a whole number, at least 1 and less than the job's %d pod(s)", count);
    }
}

static void
check_labels_update(const struct field *root, const cJSON *old, const struct job_check_args *args)
{
    struct field queue = FIELD_LABEL(root, LABEL_QUEUE_NAME);
    struct field priority = FIELD_LABEL(root, LABEL_PRIORITY_CLASS);
    struct field prebuilt = FIELD_LABEL(root, LABEL_PREBUILT_WORKLOAD);
    struct field limit = FIELD_LABEL(root, LABEL_MAX_EXEC_TIME);
    bool running = !is_suspended(args->kind, root->json);

    if (running) {
        field_check_unchanged(&queue, label_of(old, queue.name), WHILE_RUNNING);
        field_check_unchanged(&prebuilt, label_of(old, prebuilt.name), WHILE_RUNNING);
    } else if (!queue.json && label_of(old, queue.name) && args->context->has_default_queue) {
        field_fail(&queue, FIELD_INVALID,
                   "cannot be removed in a namespace that has a LocalQueue named default");
    }
    if (running || !is_suspended(args->kind, old)) {
        field_check_unchanged(&limit, label_of(old, limit.name), WHILE_RUNNING);
    }

    bool has_priority = meta_label(root->json, priority.name) != NULL;
    bool had_priority = meta_label(old, priority.name) != NULL;
    if (had_priority && !has_priority) {
        field_fail(&priority, FIELD_INVALID, "cannot be removed, only changed");
    } else if (has_priority && !had_priority && running) {
        field_fail(&priority, FIELD_INVALID, "cannot be added " WHILE_RUNNING);
    }
}

void
job_validate_queued_at(const cJSON *object, const cJSON *old, struct field_errors *errors)
{
    struct field root = field_root(object, errors);
    struct field queued_at = FIELD_ANNOTATION(&root, ANNOTATION_QUEUED_AT);

    /* Removing the annotation, as kubectl replace does, is allowed: the job gains nothing. */
    if (queued_at.json && !json_equal(queued_at.json, annotation_of(old, queued_at.name))) {
        field_fail(&queued_at, FIELD_FORBIDDEN,
                   "is the job's place in the queue, which only Usher sets; leave it out");
    }
}

void
job_validate_version(const struct job_kind *kind, const cJSON *object, struct field_errors *errors)
{
    struct field root = field_root(object, errors);
    if (!job_is_ignored(kind, object)) {
        field_fail(FIELD_AT(&root, "apiVersion"), FIELD_INVALID,
                   "Usher queues the kind %s only in %s/%s, so this one would run outside quota",
                   kind->kind, kind->group, kind->version);
    }
}

static void
check_annotations_update(const struct field *root, const cJSON *old, const struct job_kind *kind)
{
    struct field prebuilt = FIELD_ANNOTATION(root, LABEL_PREBUILT_WORKLOAD);
    if (!is_suspended(kind, root->json)) {
        field_check_unchanged(&prebuilt, annotation_of(old, prebuilt.name), WHILE_RUNNING);
    }
    validate_gated_by_update(root, old);
    job_validate_queued_at(root->json, old, root->errors);
}

static void
check_running_batch_job_update(const struct field *root, const cJSON *old)
{
    struct field equal = FIELD_ANNOTATION(root, ANNOTATION_COMPLETIONS_EQUAL);
    struct field parallelism = field_get(root, "spec.parallelism");
    field_check_unchanged(&equal, annotation_of(old, equal.name), WHILE_RUNNING);
    if (annotation_of(old, ANNOTATION_MIN_PARALLELISM) &&
        json_int(parallelism.json, "", 1) != json_int(old, "spec.parallelism", 1)) {
        field_fail(&parallelism, FIELD_FORBIDDEN,
                   "cannot change in a job with partial admission, " WHILE_RUNNING);
    }
}

void
job_validate(const struct job_kind *kind, const cJSON *object, const cJSON *old,
             const struct job_context *context, struct field_errors *errors)
{
    if (job_is_ignored(kind, object)) {
        return;
    }
    struct job_check_args args = {kind, context};
    bool was_managed = old && (context->manages_unlabelled || label_of(old, LABEL_QUEUE_NAME));
    field_validate(object, was_managed ? old : NULL, check_job, &args, errors);

    /* A partial admission may lower parallelism to the minimum, which this check would refuse.  So
     * it runs only when the annotation is new or changed. */
    struct field root = field_root(object, errors);
    if (is_batch_job(kind) &&
        (!was_managed || !json_equal(annotation_of(object, ANNOTATION_MIN_PARALLELISM),
                                     annotation_of(old, ANNOTATION_MIN_PARALLELISM)))) {
        check_min_parallelism(&root);
    }
    if (old) {
        check_labels_update(&root, old, &args);
        check_annotations_update(&root, old, kind);
        if (is_batch_job(kind) && !json_bool(old, kind->suspend_path, false)) {
            check_running_batch_job_update(&root, old);
        }
    }
}
