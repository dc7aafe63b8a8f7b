#include "child_admission.h"

#include "children.h"
#include "usher/jobs/ray_submitter.h"

void
child_admission_observe(struct unit *unit)
{
    unit->launcher_prepared = unit->launcher_prepared && unit_job_is_live(unit) &&
                              unit->job->suspended && unit_may_run(unit);
}

/* Whether the admission limits or widens the nodes that the pod set can run on. */
static bool
directs_pods(const struct unit *unit, atom_t pod_set)
{
    const struct assignment *assignment = admission_find(unit->workload->admission, pod_set);
    if (!assignment) {
        return false;
    }
    bool directs = assignment->placement || unit->workload->extras->checks.n;
    VEC_FOR_EACH (grant, &assignment->grants) {
        const struct flavor *flavor =
            control_get(unit->control, STORE_FLAVORS, NULL, grant->flavor);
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
child_admission_find_submitter(const struct unit *unit, atom_t *pod_set)
{
    bool due = unit->managed && unit_job_is_live(unit) && !unit->job->suspended &&
               submitter_is_wrapped_in(unit->job) && unit_may_run(unit) && !unit->intent->eviction;
    const struct job *found = NULL;
    job_vec jobs = due ? children_list(unit) : (job_vec){0};
    for (size_t i = 0; i < jobs.n && !found; i++) {
        *pod_set =
            child_is_running(jobs.items[i]) ? submitter_pod_set(unit->job, jobs.items[i]) : NULL;
        if (*pod_set && directs_pods(unit, *pod_set)) {
            found = find_unpatched(&jobs, jobs.items[i]);
        }
    }
    VEC_DESTROY(&jobs);
    return found;
}

atom_t
child_admission_launcher_set(const struct unit *unit)
{
    if (unit->launcher_prepared || !str_equal(unit->job->kind->framework, "kubeflow.org/mpijob")) {
        return NULL;
    }
    atom_t pod_set = atom_find("launcher");
    return pod_set && directs_pods(unit, pod_set) ? pod_set : NULL;
}

const struct job *
child_admission_find_launcher(const struct unit *unit)
{
    const struct job *found = NULL;
    job_vec jobs = children_list(unit);
    VEC_FOR_EACH (each, &jobs) {
        const struct job *job = *each;
        if (job->kind->built_in && job->suspended && !job->meta.deleting && job->pod_sets->n) {
            found = job;
        }
    }
    VEC_DESTROY(&jobs);
    return found;
}
