#include "job_warnings.h"

#include <string.h>

#include "usher/base/spell.h"
#include "usher/control/submissions.h"
#include "usher/jobs/job_update.h"
#include "usher/jobs/known_keys.h"
#include "usher/jobs/serving_owner.h"

#define MAX_LISTED_NAMES 10

/* The warnings for one version of the object under review. */
struct queue_warnings {
    const struct job_webhook *hook;
    const char *namespace;
    atom_t user;
    cJSON *lines;
    bool may_be_stale;
};

static const struct job_kind *
kind_of(const struct job_webhook *hook, const cJSON *object)
{
    return control_job_kind(hook->control, json_string(object, "apiVersion"),
                            str_or(json_string(object, "kind"), ""));
}

static bool
is_of_own_kind(const cJSON *object)
{
    return str_has_prefix(str_or(json_string(object, "apiVersion"), ""), KUEUE_GROUP "/");
}

void
job_warnings_add_for_keys(const struct job_webhook *hook, struct review *review)
{
    cJSON *lines = known_keys_warnings(kind_of(hook, review->object), review->object, review->old);
    JSON_FOR_EACH (line, lines) {
        review_add_warning(review, json_string(line, ""));
    }
    json_free(lines);
}

/* Adds a warning that starts with 'text' and goes on with the nearest of 'names' to the missing
 * 'name', and a list of them.  Takes 'text', and destroys 'names'. */
static void
add_missing(struct queue_warnings *warnings, char *text, const char *name, atom_vec *names)
{
    struct spelling spelling = {.typed = name};
    VEC_SORT(names, atom_compare);
    VEC_FOR_EACH (each, names) {
        spell_consider(&spelling, *each);
    }
    struct buf line = {0};
    buf_printf(&line, "%s, so the job will wait", text);
    spell_suggest(&spelling, &line);
    if (names->n) {
        buf_add_string(&line, spelling.best ? " There are: " : ". There are: ");
    }
    for (size_t i = 0; i < MIN(names->n, MAX_LISTED_NAMES); i++) {
        buf_printf(&line, "%s%s", i ? ", " : "", names->items[i]);
    }
    if (names->n > MAX_LISTED_NAMES) {
        buf_printf(&line, " and %zu more", names->n - MAX_LISTED_NAMES);
    }
    json_adopt_string(warnings->lines, NULL, buf_steal(&line));
    warnings->may_be_stale = true;
    VEC_DESTROY(names);
    free(text);
}

static void
check_queue(struct queue_warnings *warnings, const char *name)
{
    const struct control *control = warnings->hook->control;
    const struct local_queue *queue = control_local_queue(control, warnings->namespace, name);
    atom_vec names = {0};
    if (!queue) {
        control_local_queue_names(control, warnings->namespace, &names);
        add_missing(
            warnings,
            xasprintf("LocalQueue \"%s\"%s does not exist in namespace \"%s\"", name,
                      control_cluster_queue(control, name) ? " (that is a ClusterQueue)" : "",
                      warnings->namespace),
            name, &names);
    } else if (queue->cluster_queue && !control_cluster_queue(control, queue->cluster_queue)) {
        add_missing(warnings,
                    xasprintf("ClusterQueue \"%s\", which LocalQueue \"%s\" names, does not exist",
                              queue->cluster_queue, name),
                    queue->cluster_queue, &names);
    }
}

static void
check_priority_class(struct queue_warnings *warnings, const struct job *job)
{
    struct priority priority;
    if (!control_job_priority(warnings->hook->control, job, &priority)) {
        atom_vec names = {0};
        control_priority_class_names(warnings->hook->control, priority.source, &names);
        add_missing(warnings,
                    xasprintf("%sPriorityClass \"%s\" does not exist",
                              priority.source == PRIORITY_WORKLOAD_CLASS ? "Workload" : "",
                              priority.class_name),
                    priority.class_name, &names);
    }
}

static void
check_fit(struct queue_warnings *warnings, const struct job *job, const struct workload *workload)
{
    struct buf message = {0};
    if (control_never_fits(warnings->hook->control, warnings->namespace, job, workload, &message)) {
        json_adopt_string(warnings->lines, NULL, buf_steal(&message));
        warnings->may_be_stale = true; /* Its claim template may have been applied with it. */
    }
    control_warn_of_policies(warnings->hook->control, warnings->namespace, job, workload,
                             warnings->lines);
}

/* 'sets' are those that the job's Workload will have, or NULL if they cannot be told yet. */
static void
check_job(struct queue_warnings *warnings, struct job job, const struct pod_sets *sets)
{
    job.user = warnings->user;
    if (!job.queue_name &&
        job_webhook_context(warnings->hook, warnings->namespace).has_default_queue) {
        job.queue_name = atom_find(DEFAULT_LOCAL_QUEUE);
    }
    if (job.queue_name) {
        check_queue(warnings, job.queue_name);
    }
    check_priority_class(warnings, &job);
    if (sets && !job.prebuilt_workload && !job.meta.error && job.outcome == JOB_UNFINISHED) {
        job.pod_sets = sets;
        check_fit(warnings, &job, NULL);
    }
}

/* Whether a part of a group can fail to be placed although the whole group can be. */
static bool
is_placed_as_a_whole(const struct pod_sets *sets)
{
    VEC_FOR_EACH (set, sets) {
        if (set->topology->group || set->topology->n_layers) {
            return true;
        }
    }
    return false;
}

/* The pods of a group that are yet to come may be of any size, so only the known ones count. */
static void
check_pod(struct queue_warnings *warnings, const cJSON *object)
{
    const struct queued_pod *pod = queued_pod_decode(object);
    struct pod_set items[MAX_POD_SETS];
    struct pod_sets sets = *pod->job.pod_sets;
    bool is_part = pod->group && !pod->job.meta.error;
    if (is_part) {
        sets.n = control_known_pod_sets(warnings->hook->control, warnings->namespace, pod, items);
        sets.items = items;
    }
    check_job(warnings, pod->job, is_part && is_placed_as_a_whole(&sets) ? NULL : &sets);
    rc_unref(pod);
}

static void
check_any_job(struct queue_warnings *warnings, const cJSON *object)
{
    const struct job_kind *serving = serving_kind_of(object);
    const struct job_kind *kind = kind_of(warnings->hook, object);
    if (serving_kind_is(serving, SERVING_DEPLOYMENT)) {
        /* Each pod is queued by itself.  The template has the Deployment's labels by now. */
        check_pod(warnings, json_get(object, "spec.template"));
    } else if (serving || kind) {
        const struct job *job =
            serving ? job_decode_pod_sets(serving, object) : job_decode(kind, object);
        check_job(warnings, *job, job->pod_sets);
        rc_unref(job);
    } else {
        check_pod(warnings, object);
    }
}

static void
check_workload(struct queue_warnings *warnings, const cJSON *object)
{
    const struct workload *workload = workload_decode(object);
    if (workload->queue_name && !workload->admission && !workload->meta.error) {
        check_queue(warnings, workload->queue_name);
        check_fit(warnings, NULL, workload);
    }
    rc_unref(workload);
}

static struct queue_warnings
find_warnings(const struct job_webhook *hook, const struct review *review, const cJSON *object)
{
    const char *namespace = review->namespace;
    atom_t user = atom_new(review_annotation(review, ANNOTATION_USER));
    struct queue_warnings warnings = {hook, namespace, user, .lines = json_new_array()};
    if (is_of_own_kind(object)) {
        check_workload(&warnings, object);
    } else if (!control_namespace(hook->control, namespace) ||
               job_webhook_manages_namespace(hook, namespace)) {
        check_any_job(&warnings, object);
    } else if (meta_label(object, LABEL_QUEUE_NAME)) {
        json_adopt_string(warnings.lines, NULL,
                          xasprintf("namespace \"%s\" does not match managedJobsNamespaceSelector, "
                                    "so the job will stay suspended",
                                    namespace));
        warnings.may_be_stale = true;
    }
    atom_unref(user);
    return warnings;
}

void
job_warnings_add_for_queue(const struct job_webhook *hook, struct review *review)
{
    if (review->errors.list.n || !control_is_synced(hook->control) ||
        object_controller(review->object)) {
        return;
    }
    struct queue_warnings new = find_warnings(hook, review, review->object), old = {0};
    if (review->old && json_first(new.lines)) {
        old = find_warnings(hook, review, review->old);
    }
    JSON_FOR_EACH (line, new.lines) {
        if (!json_contains(old.lines, line)) {
            review_add_warning(review, json_string(line, ""));
            review->needs_recheck |= new.may_be_stale;
        }
    }
    json_free(new.lines);
    json_free(old.lines);
}
