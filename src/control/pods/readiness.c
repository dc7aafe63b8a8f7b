#include "readiness.h"

#include "workload_pods.h"

bool
readiness_holds(const struct workload_record *record)
{
    const struct job *job = record->owner->job;
    if (job->suspended || job->ready != JOB_SILENT) {
        return !job->suspended && job->ready == JOB_SAYS_YES;
    }
    int64_t missing = 0;
    VEC_FOR_EACH (set, job->pod_sets) {
        struct pod_counts own = workload_pods_count_set(record->pods, set->name);
        missing += MAX(set->count - own.ready - own.succeeded, 0);
    }
    /* Pods of no known pod set, as when a controller drops a template's labels, fill any gap. */
    struct pod_counts unmarked = workload_pods_count_set(record->pods, NULL);
    return missing <= unmarked.ready + unmarked.succeeded;
}
