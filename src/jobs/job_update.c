#include "usher/jobs/job_update.h"

#include <strings.h>

#include "job_common.h"
#include "kind.h"
#include "overlay.h"
#include "template_change.h"
#include "usher/model/field_path.h"
#include "usher/model/names.h"

#define LABEL_REPLICATED_JOB "jobset.sigs.k8s.io/replicatedjob-name"

/* Whether 'job' only goes back to the size that a partial admission of 'old' lowered. */
static bool
restores_size(const struct job *job, const struct job *old)
{
    if (!old->kind->resize || !old->pod_sets->n || job->size == old->size) {
        return false;
    }
    struct template_change change;
    template_change_begin(&change, old, 0, NULL);
    json_free(change.current);
    json_free(change.wanted);
    return job->size == change.size;
}

bool
job_update_changes_pods(const struct job *job, const struct job *old)
{
    if (job->pod_sets->n != old->pod_sets->n) {
        return true;
    }
    for (size_t i = 0; i < job->pod_sets->n; i++) {
        const struct pod_set *set = &job->pod_sets->items[i], *before = &old->pod_sets->items[i];
        if (set->name != before->name || set->containers_hash != before->containers_hash ||
            (set->count != before->count && !restores_size(job, old))) {
            return true;
        }
    }
    return false;
}

/* Returns what the start added to a template, as an overlay.  If Kueue started the job there is no
 * usher/added, and the whole overlay counts as added. */
static cJSON *
added_by_start(const struct job *job, size_t index)
{
    struct template_change change;
    template_change_begin(&change, job, index, NULL);
    if (json_member(json_member(change.current, "annotations"), ANNOTATION_ADDED)) {
        overlay_subtract(change.current, change.wanted);
    }
    json_free(change.wanted);
    return change.current;
}

static void
keep_overlay(const struct job *job, size_t index, cJSON *added, bool overwrite, cJSON *patch)
{
    cJSON *current = json_parse_string(job->pod_sets->items[index].overlay);
    cJSON *wanted = json_copy(current);
    overlay_subtract(added, current);
    JSON_FOR_EACH (field, added) {
        JSON_FOR_EACH (entry, field) {
            if (json_is_array(field)) {
                overlay_append(wanted, field->string, json_copy(entry));
            } else if (overwrite ||
                       !json_member(json_member(wanted, field->string), entry->string)) {
                json_set(json_ensure(wanted, field->string), entry->string, json_copy(entry));
            }
        }
    }
    if (!json_equal(current, wanted)) {
        overlay_patch(&job->locations->items[index], current, wanted, patch);
    }
    json_free(current);
    json_free(wanted);
}

static void
keep_list(const struct template_location *location, const cJSON *old_object, cJSON *patch)
{
    struct buf path = {0};
    field_path_from_pointer(location->pointer, &path);
    const cJSON *list = field_path_get(old_object, buf_string(&path));
    if (list) {
        json_patch_add(patch, "add", location->pointer, NULL, json_copy(list));
    }
    buf_destroy(&path);
}

void
job_update_keep_start(const struct job *job, const struct job *old, const cJSON *old_object,
                      cJSON *patch)
{
    if (!old->started || job->meta.error) {
        return;
    }
    bool same_pods = !job_update_changes_pods(job, old);
    for (size_t i = 0; i < job->pod_sets->n; i++) {
        const struct template_location *location = &job->locations->items[i];
        const struct pod_set *before = pod_sets_find(old->pod_sets, job->pod_sets->items[i].name);
        if (location->injection == INJECT_INTO_TEMPLATE && before) {
            cJSON *added = added_by_start(old, (size_t) (before - old->pod_sets->items));
            keep_overlay(job, i, added, same_pods, patch);
            json_free(added);
        } else if (location->is_first_in_list && same_pods) {
            keep_list(location, old_object, patch);
        }
    }
    if (restores_size(job, old)) {
        job->kind->resize(job, old->size, patch);
    }
}

/* A RuntimeClass can bring overhead, and so another one counts as more. */
static bool
covers_pod(const struct pod_spec *spec, const struct pod_spec *other)
{
    return pod_spec_covers(spec, other) && spec->runtime_class == other->runtime_class;
}

bool
job_update_grows(const struct job *job, const struct job *old, size_t index)
{
    const struct pod_set *set = &job->pod_sets->items[index];
    const struct pod_set *before = pod_sets_find(old->pod_sets, set->name);
    return set->count &&
           (!before || set->count > before->count || !covers_pod(before->spec, set->spec));
}

bool
job_declares_child_pod_set(const struct job *owner, const struct job *child, const cJSON *object,
                           size_t index)
{
    const struct pod_set *set = &child->pod_sets->items[index];
    bool in_jobset = str_equal(owner->kind->framework, jobset_kind.framework);
    cJSON *overlay = json_parse_string(set->overlay);
    const char *name = in_jobset ? meta_label(object, LABEL_REPLICATED_JOB)
                                 : json_member_string(json_get(overlay, "labels"), LABEL_POD_SET);
    bool declared = false;
    VEC_FOR_EACH (whole, owner->pod_sets) {
        if (whole->name && !strcasecmp(whole->name, str_or(name, str_or(set->name, "")))) {
            int32_t n_children = in_jobset ? MAX(whole->topology->subgroup_count, 1) : 1;
            declared =
                set->count <= whole->count / n_children && covers_pod(whole->spec, set->spec);
        }
    }
    json_free(overlay);
    return declared;
}

const struct pod_set *
job_find_wrapped(const struct job *wrapper, const char *plural, const char *name)
{
    char *scalable = xasprintf("%s/%s", plural, name);
    const struct pod_set *found = NULL;
    for (size_t i = 0; i < wrapper->pod_sets->n; i++) {
        if (str_equal(wrapper->locations->items[i].scalable, scalable)) {
            found = &wrapper->pod_sets->items[i];
        }
    }
    free(scalable);
    return found;
}

const struct job *
job_decode_pod_sets(const struct job_kind *kind, const cJSON *object)
{
    struct job *job = rc_new(sizeof *job);
    job->kind = kind;
    job_template_vec templates;
    job_templates_list(kind, object, &templates);
    job_read_common(job, object, &templates);
    job_templates_destroy(&templates);
    return rc_seal(job, sizeof *job);
}
