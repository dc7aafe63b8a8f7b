#include "usher/jobs/ray_submitter.h"

#include "kind.h"
#include "template_location.h"
#include "usher/model/names.h"

bool
submitter_is_wrapped_in(const struct job *job)
{
    for (size_t i = 0; job->locations && i < job->locations->n; i++) {
        if (job->locations->items[i].injection == INJECT_INTO_CHILD) {
            return true;
        }
    }
    return false;
}

/* A RayJob's templates begin with the head's and end with the submitter's, and an AppWrapper's pod
 * sets keep that order.  The head's LABEL_POD_SET tells which of several RayJobs this is. */
atom_t
submitter_pod_set(const struct job *wrapper, const struct job *ray_job)
{
    size_t n = ray_job->locations->n;
    if (!n || !str_equal(ray_job->locations->items[n - 1].pointer, RAY_SUBMITTER_POINTER)) {
        return NULL;
    }
    cJSON *overlay = json_parse_string(ray_job->pod_sets->items[0].overlay);
    const char *head = json_member_string(json_member(overlay, "labels"), LABEL_POD_SET);
    atom_t found = NULL;
    bool past_head = false;
    for (size_t i = 0; i < wrapper->pod_sets->n && !found; i++) {
        atom_t name = wrapper->pod_sets->items[i].name;
        past_head |= str_equal(name, head);
        found =
            past_head && wrapper->locations->items[i].injection == INJECT_INTO_CHILD ? name : NULL;
    }
    json_free(overlay);
    return found;
}

bool
submitter_needs_patch(const struct job *job)
{
    bool is_ending_its_pod = job->suspended && (job->active || job->stopped == JOB_SAYS_NO);
    return job->locations->n && !job->locations->items[job->locations->n - 1].has_marks &&
           !job->meta.deleting && !is_ending_its_pod;
}

char *
submitter_patch(const struct job *job, atom_t pod_set, const struct workload *workload,
                const struct table *flavors, struct job_patch *patch)
{
    if (job->kind->frozen_by_start_time && !job->suspended) {
        job_suspend_patch(job, patch);
        return NULL;
    }
    return job_start_template_patch(job, job->locations->n - 1, pod_set, workload, flavors, patch);
}
