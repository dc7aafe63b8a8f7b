/* jobset.x-k8s.io/v1alpha2 JobSet: a pod set for each replicated Job.
 *
 * Topology annotations count on the pod template inside a replicated Job.  Those on the Job around
 * it never reach a pod, and are left alone. */
#include <stdio.h>

#include "kind.h"

static const cJSON *
replicated_jobs(const cJSON *object)
{
    const cJSON *array = json_get(object, "spec.replicatedJobs");
    return json_is_array(array) ? array : NULL;
}

static int32_t
replicas_of(const cJSON *replicated)
{
    return kind_count(replicated, "replicas", 1);
}

static int32_t
pods_in(const cJSON *replicated, int32_t n_jobs)
{
    int64_t pods = (int64_t) n_jobs * batch_job_pod_count(json_get(replicated, "template.spec"));
    return (int32_t) MIN(pods, INT32_MAX);
}

static void
list_templates(const cJSON *object, job_template_vec *templates)
{
    size_t index = 0;
    JSON_FOR_EACH (replicated, replicated_jobs(object)) {
        struct job_template template = {
            .name = str_or(json_string(replicated, "name"), ""),
            .template = json_get(replicated, "template.spec.template"),
            .count = pods_in(replicated, replicas_of(replicated)),
            .index_label = LABEL_COMPLETION_INDEX,
            .subgroup_label = "jobset.sigs.k8s.io/job-index",
            .subgroup_count = replicas_of(replicated),
        };
        snprintf(template.pointer, sizeof template.pointer,
                 "/spec/replicatedJobs/%zu/template/spec/template", index++);
        VEC_PUSH(templates, template);
    }
}

/* Whether the controller has yet to start 'replicated', because of its dependsOn. */
static bool
awaits_dependency(const cJSON *object, const cJSON *statuses, const cJSON *replicated)
{
    JSON_FOR_EACH (dependency, json_get(replicated, "dependsOn")) {
        const cJSON *status = json_find(statuses, "name", json_string(dependency, "name"));
        int64_t reached = kind_count(status, "succeeded", 0);
        if (str_equal(json_string(dependency, "status"), "Ready")) {
            reached += (int64_t) kind_count(status, "ready", 0) + kind_count(status, "failed", 0);
        }
        if (reached < replicas_of(json_find(replicated_jobs(object), "name",
                                            json_string(dependency, "name")))) {
            return true;
        }
    }
    return false;
}

/* The status counts Jobs, not pods.  A restart makes the Jobs afresh and counts from 0 again, so
 * the reclaimable pods of a JobSet can fall. */
static void
read_status(const cJSON *object, struct job *job)
{
    kind_read_outcome(object, "Completed", "Failed", job);
    const cJSON *statuses = json_get(object, "status.replicatedJobsStatus");
    JSON_FOR_EACH (status, statuses) {
        job->active |= kind_count(status, "active", 0) > 0;
    }

    struct reclaimable entries[MAX_POD_SETS];
    const cJSON *replicated = json_first(replicated_jobs(object));
    bool ready = true;
    for (size_t i = 0; i < job->pod_sets->n; i++, replicated = replicated->next) {
        const cJSON *status = json_find(statuses, "name", json_string(replicated, "name"));
        int32_t replicas = replicas_of(replicated);
        int32_t succeeded = kind_count(status, "succeeded", 0);
        ready &= (int64_t) kind_count(status, "ready", 0) + succeeded >= replicas ||
                 (i && awaits_dependency(object, statuses, replicated));
        entries[i].pod_set = job->pod_sets->items[i].name;
        entries[i].count = succeeded <= replicas ? pods_in(replicated, succeeded) : 0;
    }
    job->ready = job_says(ready);

    /* Under an InOrder startup policy, the condition Suspended stays true after a resumption until
     * every replicated Job has started.  So 'active' must be false as well. */
    job->stopped =
        job_says(!statuses || (kind_true_condition(object, "Suspended") && !job->active));
    reclaimable_init(job, entries, job->pod_sets->n, &job->reclaimable);
}

const struct job_kind jobset_kind = {
    .framework = "jobset.x-k8s.io/jobset",
    .group = "jobset.x-k8s.io",
    .version = "v1alpha2",
    .plural = "jobsets",
    .kind = "JobSet",
    .suspend_path = "spec.suspend",
    .templates = list_templates,
    .read_status = read_status,
};
