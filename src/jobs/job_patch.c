#include "usher/jobs/job_patch.h"

#include <string.h>

#include "kind.h"
#include "template_change.h"
#include "usher/model/names.h"

#define ANNOTATIONS "/metadata/annotations"

static struct job_patch
begin_patch(const struct job *job, const char *subresource)
{
    cJSON *body = json_new_array();
    json_patch_test(body, "/metadata/uid", NULL, job->meta.uid);
    json_patch_add(body, "test", "/metadata/generation", NULL,
                   json_add_int(NULL, NULL, job->meta.generation));
    return (struct job_patch){body, subresource};
}

static void
set_suspend(const struct job *job, bool suspend, cJSON *body)
{
    char *pointer = xasprintf("/%s", job->kind->suspend_path);
    size_t depth = 0;
    for (char *dot = strchr(pointer, '.'); dot; dot = strchr(dot, '.')) {
        if (++depth > job->suspend_depth) {
            *dot = '\0';
            json_patch_add(body, "add", pointer, NULL, json_new_object());
        }
        *dot = '/';
    }
    json_patch_add(body, "add", pointer, NULL, json_add_bool(NULL, NULL, suspend));
    free(pointer);
}

static bool
is_frozen(const struct job *job)
{
    return job->kind->frozen_by_start_time && job->has_start_time;
}

/* Sets startTime to null, because "remove" would fail if the job's controller had removed it. */
static struct job_patch
clear_start_time(const struct job *job)
{
    struct job_patch patch = begin_patch(job, "status");
    json_patch_add(patch.body, "add", "/status/startTime", NULL, json_add_null(NULL, NULL));
    return patch;
}

static void
annotate(const struct job *job, const char *key, const char *value, cJSON *body)
{
    if (!job->has_annotations) {
        /* Annotations do not change the generation, so test that the job still has none before
         * replacing the map.  To the API server's "test", a missing member is null. */
        json_patch_add(body, "test", ANNOTATIONS, NULL, json_add_null(NULL, NULL));
        json_patch_add(body, "add", ANNOTATIONS, NULL, json_new_object());
    }
    json_patch_add(body, "add", ANNOTATIONS, key, json_add_string(NULL, NULL, value));
}

static void
unmark_stopping(const struct job *job, cJSON *body)
{
    if (job->stopping) {
        json_patch_add(body, "remove", ANNOTATIONS, ANNOTATION_STOPPING, NULL);
    }
    if (job->has_stop_job_id) {
        json_patch_add(body, "remove", RAY_JOB_ID_POINTER, NULL, NULL);
    }
}

/* Completes a start's patch, or frees it if there is a 'conflict'.  Returns 'conflict'. */
static char *
finish_start(const struct job *job, char *conflict, struct job_patch *patch)
{
    unmark_stopping(job, patch->body);

    /* Clear the old start time first even if the template does not change: some releases of
     * Kubernetes refuse the status of a Job that was resumed with its old start time. */
    if (conflict || (job->suspended && is_frozen(job))) {
        json_free(patch->body);
        *patch = conflict ? (struct job_patch){0} : clear_start_time(job);
    }
    return conflict;
}

char *
job_start_patch(const struct job *job, const struct workload *workload, const struct table *flavors,
                struct job_patch *patch)
{
    *patch = begin_patch(job, NULL);
    char *conflict = NULL;
    for (size_t i = 0; i < job->pod_sets->n && !conflict; i++) {
        struct template_change change;
        template_change_begin(&change, job, i, workload->pod_sets);
        conflict = template_change_admit(&change, workload, flavors);
        template_change_finish(&change, patch->body);
    }
    set_suspend(job, false, patch->body);
    return finish_start(job, conflict, patch);
}

static char *
admit_template(const struct job *job, size_t index, atom_t pod_set, const struct workload *workload,
               const struct table *flavors, cJSON *body)
{
    struct template_change change;
    template_change_begin(&change, job, index, NULL);
    change.pod_set = pod_set;
    char *conflict = template_change_admit(&change, workload, flavors);
    template_change_finish(&change, body);
    return conflict;
}

char *
job_start_template_patch(const struct job *job, size_t index, atom_t pod_set,
                         const struct workload *workload, const struct table *flavors,
                         struct job_patch *patch)
{
    *patch = begin_patch(job, NULL);
    char *conflict = admit_template(job, index, pod_set, workload, flavors, patch->body);
    set_suspend(job, false, patch->body);
    return finish_start(job, conflict, patch);
}

char *
job_prepare_child_patch(const struct job *job, atom_t pod_set, const struct workload *workload,
                        const struct table *flavors, struct job_patch *patch)
{
    *patch = begin_patch(job, NULL);
    return finish_start(job, admit_template(job, 0, pod_set, workload, flavors, patch->body),
                        patch);
}

bool
job_is_stopped(const struct job *job)
{
    return job->suspended && !job->stopping && !job->started;
}

void
job_suspend_patch(const struct job *job, struct job_patch *patch)
{
    *patch = begin_patch(job, NULL);
    set_suspend(job, true, patch->body);
}

void
job_force_stop_patch(const struct job *job, struct job_patch *patch)
{
    *patch = begin_patch(job, NULL);
    if (str_equal(job->kind->framework, app_wrapper_kind.framework)) {
        annotate(job, APP_WRAPPER_SUCCESS_TTL, APP_WRAPPER_SHORTEST_TTL, patch->body);
    } else {
        json_patch_add(patch->body, "add", RAY_JOB_ID_POINTER, NULL,
                       json_add_string(NULL, NULL, RAY_STOP_JOB_ID));
    }
}

void
job_stop_patch(const struct job *job, const struct pod_sets *original, struct job_patch *patch)
{
    if (job->suspended && is_frozen(job)) {
        *patch = clear_start_time(job);
        return;
    }
    *patch = begin_patch(job, NULL);
    if (!job->suspended) {
        set_suspend(job, true, patch->body);
        if (job->kind->frozen_by_start_time && (job->started || job->has_start_time)) {
            annotate(job, ANNOTATION_STOPPING, "true", patch->body);
            return;
        }
        if (job->started) {
            return;
        }
    }
    for (size_t i = 0; i < job->pod_sets->n; i++) {
        struct template_change change;
        template_change_begin(&change, job, i, original);
        template_change_finish(&change, patch->body);
    }
    unmark_stopping(job, patch->body);
}
