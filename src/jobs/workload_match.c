#include "workload_match.h"

#include "usher/jobs/job_patch.h"

int32_t
match_running_count(const struct workload *workload, const struct pod_set *stored, int32_t count)
{
    const struct assignment *assignment = admission_find(workload->admission, stored->name);
    if (!stored->min_count || !assignment || assignment->count < 0) {
        return stored->count;
    }
    /* An admission is not partial if the only pods that it omits are reclaimable ones. */
    int32_t needed = stored->count - reclaimable_get(&workload->extras->reclaimable, stored->name);
    return assignment->count < needed || assignment->count == count ? assignment->count
                                                                    : stored->count;
}

static bool
count_matches(const struct job *job, const struct pod_set *set, const struct workload *workload,
              const struct pod_set *stored)
{
    if (!job->suspended && workload->admission) {
        return set->count == match_running_count(workload, stored, set->count);
    }
    bool may_be_partial = job->started && stored->min_count;
    return may_be_partial ? set->count <= stored->count : set->count == stored->count;
}

/* A Workload made with topology-aware scheduling off has no request at all. */
static bool
topology_matches(const struct topology_request *request, const struct topology_request *stored)
{
    return request == stored ||
           (stored->mode == TOPOLOGY_UNSET && !stored->n_layers && !stored->index_label);
}

static bool
set_matches(const struct job *job, const struct pod_set *set, const struct workload *workload,
            const struct pod_set *stored)
{
    if (set->name != stored->name || set->containers_hash != stored->containers_hash ||
        !count_matches(job, set, workload, stored)) {
        return false;
    }
    if (!job_is_stopped(job) || job->prebuilt_workload) {
        return true;
    }
    return set->spec == stored->spec && topology_matches(set->topology, stored->topology) &&
           (workload->admission ||
            (set->overlay == stored->overlay && set->min_count == stored->min_count));
}

bool
job_matches(const struct job *job, const struct workload *workload)
{
    if ((workload->owner.uid && workload->owner.uid != job->meta.uid) ||
        workload->max_exec_seconds != job->max_exec_seconds ||
        workload->pod_sets->n != job->pod_sets->n) {
        return false;
    }
    for (size_t i = 0; i < job->pod_sets->n; i++) {
        if (!set_matches(job, &job->pod_sets->items[i], workload, &workload->pod_sets->items[i])) {
            return false;
        }
    }
    return true;
}
