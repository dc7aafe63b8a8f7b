/* batch/v1 Job. */
#include <ctype.h>

#include "kind.h"
#include "usher/model/names.h"

int32_t
batch_job_pod_count(const cJSON *spec)
{
    int32_t parallelism = kind_count(spec, "parallelism", 1);
    int32_t completions = kind_count(spec, "completions", parallelism);
    return MIN(parallelism, completions);
}

/* Returns the value of job-min-parallelism, or 0 if that is absent or invalid. */
static int32_t
min_parallelism(const cJSON *object)
{
    int32_t min = str_to_count(meta_annotation(object, ANNOTATION_MIN_PARALLELISM));
    return min >= 1 && min <= batch_job_pod_count(json_member(object, "spec")) ? min : 0;
}

static void
list_templates(const cJSON *object, job_template_vec *templates)
{
    const cJSON *spec = json_member(object, "spec");
    struct job_template template = {
        .name = "main",
        .pointer = "/spec/template",
        .template = json_member(spec, "template"),
        .count = batch_job_pod_count(spec),
        .min_count = min_parallelism(object),
        .index_label = LABEL_COMPLETION_INDEX,
    };
    VEC_PUSH(templates, template);
}

static bool
is_indexed(const cJSON *object)
{
    return str_equal(json_string(object, "spec.completionMode"), "Indexed");
}

static void
read_size(const cJSON *object, struct job *job)
{
    job->size = kind_count(object, "spec.parallelism", 1);
    if (meta_annotation(object, ANNOTATION_MIN_PARALLELISM) && !min_parallelism(object)) {
        error_set_once(job, &job->meta.error,
                       "metadata.annotations[" ANNOTATION_MIN_PARALLELISM
                       "]: must be an integer from 1 to the number of pods, %d",
                       job->pod_sets->items[0].count);
    }

    /* The API server lets completions change only in an Indexed Job, together with parallelism. */
    bool wanted;
    job->completions_follow =
        meta_parse_bool(meta_annotation(object, ANNOTATION_COMPLETIONS_EQUAL), &wanted) && wanted &&
        is_indexed(object) && json_int32(object, "spec.completions", -1) == job->size;
}

static void
resize(const struct job *job, int32_t size, cJSON *patch)
{
    json_patch_add(patch, "add", "/spec/parallelism", NULL, json_add_int(NULL, NULL, size));
    if (job->completions_follow) {
        json_patch_add(patch, "add", "/spec/completions", NULL, json_add_int(NULL, NULL, size));
    }
}

/* Counts the indexes below 'limit' in an ascending list like "1,3-5,7".  Stops at a syntax
 * error. */
static int64_t
count_indexes(const char *list, int64_t limit)
{
    int64_t count = 0, next = 0;
    while (list && isdigit((unsigned char) *list)) {
        char *end;
        int64_t first = strtoll(list, &end, 10);
        int64_t last = *end == '-' ? strtoll(end + 1, &end, 10) : first;
        if (first < next || last < first || first >= limit) {
            break;
        }
        next = MIN(last, limit - 1) + 1;
        count += next - first;
        list = *end == ',' ? end + 1 : NULL;
    }
    return count;
}

static void
read_status(const cJSON *object, struct job *job)
{
    const cJSON *status = json_member(object, "status");
    kind_read_outcome(object, "Complete", "Failed", job);
    /* Complete and Failed wait for every pod to end, which never happens on a lost node.  So once
     * only terminating pods are left, the conditions that precede those two count as the
     * outcome. */
    if (!job->outcome && !kind_count(status, "active", 0) && kind_count(status, "terminating", 0)) {
        kind_read_outcome(object, "SuccessCriteriaMet", "FailureTarget", job);
    }
    job->has_start_time = json_member(status, "startTime") != NULL;
    job->stopped =
        job_says(kind_true_condition(object, "Suspended") && !kind_count(status, "active", 0));
    job->active = kind_count(status, "active", 0) || kind_count(status, "terminating", 0);

    /* An index in failedIndexes never runs again, so it counts as done. */
    const struct pod_set *set = &job->pod_sets->items[0];
    int32_t completions = kind_count(object, "spec.completions", set->count);
    int64_t done = kind_count(status, "succeeded", 0);
    if (is_indexed(object)) {
        const char *completed = json_string(status, "completedIndexes");
        done = completed ? count_indexes(completed, completions) : done;
        done += count_indexes(json_string(status, "failedIndexes"), completions);
    }

    size_t uncounted = json_count(json_get(status, "uncountedTerminatedPods.succeeded"));
    job->ready =
        job_says(kind_count(status, "ready", 0) + done + (int64_t) uncounted >= set->count);

    /* Without completions, the first success tells the controller to make no more pods. */
    int64_t left = MAX(completions - done, 0), active = kind_count(status, "active", 0);
    bool draining = done && !json_get(object, "spec.completions");
    if (draining) {
        left = MIN(left, active + kind_count(status, "terminating", 0));
    }
    job->lacks_pods = !draining && active + (int64_t) uncounted < MIN(left, set->count);
    if (set->count > 1 && left < set->count) {
        struct reclaimable entry = {set->name, set->count - (int32_t) left};
        reclaimable_init(job, &entry, 1, &job->reclaimable);
    }
}

const struct job_kind batch_job_kind = {
    .framework = "batch/job",
    .group = "batch",
    .version = "v1",
    .plural = "jobs",
    .kind = "Job",
    .built_in = true,
    .suspend_path = "spec.suspend",
    .templates = list_templates,
    .read_status = read_status,
    .deadline_path = "spec.activeDeadlineSeconds",
    .stripped_labels = STRINGS("job-name", "controller-uid", "batch.kubernetes.io/controller-uid"),
    .frozen_by_start_time = true,
    .counts_pods = true,
    .read_size = read_size,
    .resize = resize,
};
