/* job_update.h: what a write by somebody other than Usher does to a job.  No I/O.
 *
 * 'old' is the stored job, and 'job' what the write would make of it.  A tool that applies a job's
 * manifest again undoes what its start changed, and that alone does not count as an edit. */
#pragma once

#include "usher/jobs/job.h"

/* Whether the Workload under which 'old' runs would no longer describe the job. */
bool job_update_changes_pods(const struct job *job, const struct job *old);

/* Appends to 'patch' what puts back the changes of the start of 'old', which was decoded from
 * 'old_object'.  If the pods change, the job is about to stop, and its writer's values stay. */
void job_update_keep_start(const struct job *job, const struct job *old, const cJSON *old_object,
                           cJSON *patch);

/* Whether pod set 'index' of 'job' is new, or has more or larger pods than in 'old'. */
bool job_update_grows(const struct job *job, const struct job *old, size_t index);

/* Whether 'owner' calls for pod set 'index' of its child, which was decoded from 'object'. */
bool job_declares_child_pod_set(const struct job *owner, const struct job *child,
                                const cJSON *object, size_t index);

/* The pod set for the Deployment or StatefulSet that 'wrapper' makes under this name, or NULL. */
const struct pod_set *job_find_wrapped(const struct job *wrapper, const char *plural,
                                       const char *name);

/* The pod sets of a Deployment or a StatefulSet, as a job that has nothing else but metadata. */
const struct job *job_decode_pod_sets(const struct job_kind *kind, const cJSON *object);
