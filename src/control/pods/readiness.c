#include "readiness.h"

#include "workload_pods.h"

/* Pods without marks, such as those whose controller drops a template's labels, fill any gap. */
static bool
pods_are_ready(const struct workload_record *record)
{
    const struct workload_pods *pods = record->pods;
    int64_t missing = 0;
    VEC_FOR_EACH (set, record->owner->job->pod_sets) {
        struct pod_counts own = workload_pods_count_set(pods, set->name);
        missing += MAX(set->count - own.ready - own.succeeded, 0);
    }
    struct pod_counts unmarked = workload_pods_count_set(pods, NULL);
    return missing <= unmarked.ready + unmarked.succeeded;
}

bool
readiness_holds(const struct workload_record *record)
{
    const struct job *job = record->owner->job;
    return !job->suspended &&
           (job->ready == JOB_SILENT ? pods_are_ready(record) : job->ready == JOB_SAYS_YES);
}
