/* ray_submitter.h: starts the submitter pod of a RayJob that is inside an AppWrapper.  No I/O.
 *
 * An AppWrapper's templates cannot be changed, and its controller passes a start's additions on to
 * the Ray head and workers only.  So Usher writes the submitter's additions into the RayJob once
 * the RayJob exists, which is long before its cluster is ready for a submitter.  If KubeRay has
 * already made the submitter's Job without them, Usher suspends that Job and then starts it with
 * them. */
#pragma once

#include "usher/jobs/job_patch.h"

/* Whether 'job' is an AppWrapper around a RayJob with a submitter.  This parses no JSON. */
bool submitter_is_wrapped_in(const struct job *job);

/* The pod set of 'wrapper' that stands for the submitter of its descendant 'ray_job', or NULL. */
atom_t submitter_pod_set(const struct job *wrapper, const struct job *ray_job);

/* Whether 'job', the wrapped RayJob or its submitter's Job, needs submitter_patch() now. */
bool submitter_needs_patch(const struct job *job);

/* Composes the next write to 'job'.  The result and other arguments are as for
 * job_start_patch(). */
char *submitter_patch(const struct job *job, atom_t pod_set, const struct workload *workload,
                      const struct table *flavors, struct job_patch *patch);
