#include "child_admission.h"

#include "control/quota/release.h"
#include "control/workload/child_jobs.h"
#include "usher/jobs/ray_submitter.h"

/* Time for a suspended job's own controller to stop its children. */
#define SUSPEND_CHILD_AFTER (10 * USEC_SECOND)

void
child_admission_observe(struct workload_record *record)
{
    record->owner->launcher_prepared &=
        record_job_is_live(record) && record->owner->job->suspended && record_may_run(record);
}

/* Whether the admission limits or widens the nodes that the pod set can run on. */
static bool
directs_pods(const struct workload_record *record, atom_t pod_set)
{
    const struct assignment *assignment = admission_find(record->workload->admission, pod_set);
    if (!assignment) {
        return false;
    }
    bool directs = assignment->placement || record->workload->extras->checks.n;
    VEC_FOR_EACH (grant, &assignment->grants) {
        const struct flavor *flavor =
            store_get(record->records->cache->flavors, NULL, grant->flavor);
        directs |= flavor && (flavor->node_labels.n || flavor->tolerations.n);
    }
    return directs;
}

/* 'ray_job' itself, or else the Job that has been made from its submitter's template. */
static const struct job *
find_unpatched(const job_vec *jobs, const struct job *ray_job)
{
    atom_t uid = ray_job->meta.uid, name = ray_job->meta.name;
    if (submitter_needs_patch(ray_job)) {
        return ray_job;
    }
    VEC_FOR_EACH (each, jobs) {
        const struct job *job = *each;
        if (job->owner.uid == uid && job->meta.name == name && job->kind->built_in &&
            submitter_needs_patch(job)) {
            return job;
        }
    }
    return NULL;
}

const struct job *
child_admission_find_submitter(const struct workload_record *record, atom_t *pod_set)
{
    bool due = record->owner->managed && record_job_is_live(record) &&
               !record->owner->job->suspended && submitter_is_wrapped_in(record->owner->job) &&
               record_may_run(record) && !record->assumed->eviction;
    const struct job *found = NULL;
    job_vec jobs = due ? child_jobs_list(record) : (job_vec){0};
    for (size_t i = 0; i < jobs.n && !found; i++) {
        *pod_set = child_is_running(jobs.items[i])
                       ? submitter_pod_set(record->owner->job, jobs.items[i])
                       : NULL;
        if (*pod_set && directs_pods(record, *pod_set)) {
            found = find_unpatched(&jobs, jobs.items[i]);
        }
    }
    VEC_DESTROY(&jobs);
    return found;
}

atom_t
child_admission_launcher_set(const struct workload_record *record)
{
    if (record->owner->launcher_prepared ||
        !str_equal(record->owner->job->kind->framework, "kubeflow.org/mpijob")) {
        return NULL;
    }
    atom_t pod_set = atom_find("launcher");
    return pod_set && directs_pods(record, pod_set) ? pod_set : NULL;
}

const struct job *
child_admission_find_launcher(const struct workload_record *record)
{
    const struct job *found = NULL;
    job_vec jobs = child_jobs_list(record);
    VEC_FOR_EACH (each, &jobs) {
        const struct job *job = *each;
        if (job->kind->built_in && job->suspended && !job->meta.deleting && job->pod_sets->n) {
            found = job;
        }
    }
    VEC_DESTROY(&jobs);
    return found;
}

const struct job *
child_admission_find_to_suspend(const struct workload_record *record)
{
    bool must_stop =
        record_job_is_over(record)
            ? release_must_end_pods(record)
            : record->owner->managed && record->owner->job->suspended &&
                  (!record_holds_quota(record) || release_has_taken(record, SUSPEND_CHILD_AFTER));
    const struct job *found = NULL;
    job_vec jobs = must_stop ? child_jobs_list(record) : (job_vec){0};
    VEC_FOR_EACH (job, &jobs) {
        found = !found && child_is_running(*job) ? *job : found;
    }
    VEC_DESTROY(&jobs);
    return found;
}

const struct job *
child_admission_find_unrestored(const struct workload_record *record)
{
    bool restored = record_job_is_over(record)
                        ? !record_holds_quota(record)
                        : record->owner->managed && job_is_stopped(record->owner->job) &&
                              !record->owner->launcher_prepared;
    const struct job *found = NULL;
    job_vec jobs = restored ? child_jobs_list(record) : (job_vec){0};
    VEC_FOR_EACH (each, &jobs) {
        const struct job *job = *each;
        if (!found && job->suspended && job->started && !job->meta.deleting) {
            found = job;
        }
    }
    VEC_DESTROY(&jobs);
    return found;
}
