/* Decoding a job of any kind. */
#include "usher/jobs/job.h"

#include <string.h>

#include "job_common.h"
#include "kind.h"
#include "kind_definition.h"
#include "overlay.h"
#include "usher/jobs/user.h"
#include "usher/model/field_path.h"
#include "usher/model/names.h"

/* How far usher/queued-at may precede the job's creation.  The webhook sets it by a clock that may
 * differ from the API server's.  An earlier value was copied from an older job, and is ignored. */
#define MAX_STAMP_LEAD USEC_MINUTE

#define FAIL(job, ...) error_set_once(job, &(job)->meta.error, __VA_ARGS__)

static void
read_suspend(struct job *job, const cJSON *object)
{
    const char *path = job->kind->suspend_path;
    job->suspended = json_bool(object, path, false);
    for (const char *dot = strchr(path, '.'); dot; dot = strchr(dot + 1, '.')) {
        char *parent = xstrndup(path, (size_t) (dot - path));
        job->suspend_depth += json_is_object(json_get(object, parent));
        free(parent);
    }
}

static void
read_labels(struct job *job, const cJSON *object)
{
    job->queue_name = rc_atom(job, meta_label(object, LABEL_QUEUE_NAME));
    job->priority_class = rc_atom(job, meta_label(object, LABEL_PRIORITY_CLASS));
    job->prebuilt_workload = rc_atom(job, str_or(meta_annotation(object, LABEL_PREBUILT_WORKLOAD),
                                                 meta_label(object, LABEL_PREBUILT_WORKLOAD)));

    const char *text = meta_label(object, LABEL_MAX_EXEC_TIME);
    job->max_exec_seconds = MAX(str_to_count(text), 0);
    if (text && !job->max_exec_seconds) {
        FAIL(job, "metadata.labels[" LABEL_MAX_EXEC_TIME "]: must be an integer from 1 to %d",
             INT32_MAX);
    }
}

static void
read_annotations(struct job *job, const cJSON *object)
{
    job->has_annotations = json_is_object(json_get(object, "metadata.annotations"));
    job->gated_by = rc_atom(job, meta_annotation(object, ANNOTATION_GATED_BY));
    job->user = rc_atom(job, user_of_object(object));
    job->rules = job_rules_decode(job, object, &job->meta);
    job->top = top_request_read(object);
    job->stopping = meta_annotation(object, ANNOTATION_STOPPING) != NULL;
    job->expected_seconds =
        meta_parse_seconds(meta_annotation(object, ANNOTATION_EXPECTED_RUNTIME));

    usec_t stamp = usec_parse(meta_annotation(object, ANNOTATION_QUEUED_AT));
    job->queued_at = stamp >= job->meta.created - MAX_STAMP_LEAD ? stamp : 0;

    const char *hold = meta_annotation(object, ANNOTATION_HOLD);
    if (hold && !meta_parse_bool(hold, &job->hold)) {
        FAIL(job, "metadata.annotations[" ANNOTATION_HOLD "]: must be \"true\" or \"false\"");
    }
    bool elastic;
    if (meta_parse_bool(meta_annotation(object, ANNOTATION_ELASTIC), &elastic) && elastic) {
        FAIL(job,
             "metadata.annotations[" ANNOTATION_ELASTIC "]: Usher does not support elastic jobs");
    }
}

/* Records 'error' at the path made of the JSON Pointer 'pointer' and the suffix 'part'. */
static void
fail_at(struct job *job, const char *pointer, const char *part, const char *error)
{
    struct buf path = {0};
    field_path_from_pointer(pointer, &path);
    FAIL(job, "%s%s%s", buf_string(&path), part + !path.length, error);
    buf_destroy(&path);
}

/* The result's strings are allocated inside 'scratch'. */
static struct pod_set_source
read_template(struct job *job, const struct job_template *template, void *scratch)
{
    struct pod_set_source source = {
        .name = *template->name ? rc_adopt_string(scratch, str_to_lower(xstrdup(template->name)))
                                : NULL,
        .count = template->count,
        .min_count = template->min_count,
        .template = template->template,
        .topology.index_label = template->index_label,
        .topology.subgroup_label = template->subgroup_label,
        .topology.subgroup_count = template->subgroup_count,
    };
    atom_t error = topology_request_parse(
        scratch, json_get(template->template, "metadata.annotations"), &source.topology);
    if (error) {
        fail_at(job, template->pointer, ".metadata.annotations: ", error);
    }
    if (!json_is_object(json_member(template->template, "spec"))) {
        fail_at(job, template->pointer, ".spec: ", "is required");
    }
    job->started |= template->injection == INJECT_INTO_TEMPLATE
                        ? template_has_marks(template->template)
                        : template->has_list;
    return source;
}

static void
read_templates(struct job *job, const job_template_vec *templates)
{
    size_t n = MIN(templates->n, MAX_POD_SETS);
    if (templates->refusal) {
        fail_at(job, templates->refused_pointer, ": ", templates->refusal);
    } else if ((!n && !job->ignored) || n < templates->n) {
        FAIL(job, "spec: must have 1 to %d pod templates, not %zu", MAX_POD_SETS, templates->n);
    }

    void *scratch = rc_new(0);
    struct pod_set_source sources[MAX_POD_SETS];
    for (size_t i = 0; i < n; i++) {
        sources[i] = read_template(job, &templates->items[i], scratch);
    }
    job->pod_sets = rc_adopt(job, pod_sets_create(n ? sources : NULL, n));
    job->locations = rc_adopt(job, template_locations_create(templates->items, n));
    rc_unref(scratch);

    for (size_t i = 0; i < n; i++) {
        atom_t error = job->pod_sets->items[i].spec->error;
        if (error) {
            fail_at(job, templates->items[i].pointer, ".spec.", error);
        }
    }
    if (job->pod_sets->error && !job->ignored) {
        FAIL(job, "its Workload's %s", job->pod_sets->error);
    }
}

void
job_read_common(struct job *job, const cJSON *object, const job_template_vec *templates)
{
    meta_decode(job, object, &job->meta);
    owner_ref_decode(job, object, &job->owner);
    read_labels(job, object);
    read_annotations(job, object);
    read_templates(job, templates);
}

const struct job *
job_decode(const struct job_kind *kind, const cJSON *object)
{
    struct job *job = rc_new(sizeof *job);
    job->kind = kind;
    job->ignored = job_is_ignored(kind, object);
    read_suspend(job, object);
    if (kind->pod_class_path) {
        job->pod_class = rc_atom(job, str_nonempty(json_string(object, kind->pod_class_path)));
    }
    if (kind->deadline_path) {
        job->deadline_seconds = MAX(json_int32(object, kind->deadline_path, 0), 0);
    }
    job_template_vec templates;
    job_templates_list(kind, object, &templates);
    job_read_common(job, object, &templates);
    job_templates_destroy(&templates);
    if (kind->read_size) {
        kind->read_size(object, job);
    }
    if (kind->definition) {
        definition_read_status(kind->definition, object, job);
    } else {
        kind->read_status(object, job);
    }
    ray_job_read_stop(object, job);
    ray_cluster_read_cleanup(object, job);
    return rc_seal(job, sizeof *job);
}
