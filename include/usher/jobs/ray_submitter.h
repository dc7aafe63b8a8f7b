/* ray_submitter.h: putting the submitter of a RayJob inside an AppWrapper on its flavor.  No I/O.
 *
 * The AppWrapper's templates cannot be changed, and its controller passes a start's additions on to
 * the head and the workers only.  So the submitter's are written into the RayJob once that exists,
 * which is long before its cluster is ready for a submitter.  If KubeRay has made the submitter's
 * Job without them all the same, that is suspended and then started with them. */
#pragma once

#include "usher/jobs/job_patch.h"

/* Whether 'job' is an AppWrapper with such a submitter.  Quick: it parses nothing. */
bool submitter_is_wrapped_in(const struct job *job);

/* The pod set of 'wrapper' that stands for the submitter of its descendant 'ray_job', or NULL. */
atom_t submitter_pod_set(const struct job *wrapper, const struct job *ray_job);

/* These take that RayJob or its submitter's Job.  The first tells whether a write is due now. */
bool submitter_needs_patch(const struct job *job);

/* Composes that write.  The result and the other arguments are as for job_start_patch(). */
char *submitter_patch(const struct job *job, atom_t pod_set, const struct workload *workload,
                      const struct table *flavors, struct job_patch *patch);
