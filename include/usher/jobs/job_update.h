/* job_update.h: judges a write to a job by somebody other than Usher.  No I/O.
 *
 * 'old' is the stored job, and 'job' is what the write would make of it.  A tool that applies a
 * job's manifest again undoes what Usher's start added, and that alone does not count as a
 * change. */
#pragma once

#include "usher/jobs/job.h"

/* Whether the Workload under which 'old' runs would no longer describe the job. */
bool job_update_changes_pods(const struct job *job, const struct job *old);

/* Appends to 'patch' the operations that put back what the start added to 'old', which was decoded
 * from 'old_object'.  If job_update_changes_pods(), the job is about to be stopped, so the writer's
 * values win over the start's. */
void job_update_keep_start(const struct job *job, const struct job *old, const cJSON *old_object,
                           cJSON *patch);

/* Whether pod set 'index' of 'job' is new, or has more or larger pods than in 'old'. */
bool job_update_grows(const struct job *job, const struct job *old, size_t index);

/* Whether 'owner' has a pod set that covers pod set 'index' of 'child', in count and in requests.
 * 'child' was decoded from 'object'. */
bool job_declares_child_pod_set(const struct job *owner, const struct job *child,
                                const cJSON *object, size_t index);

/* The pod set for the Deployment or StatefulSet that 'wrapper' makes under this name, or NULL. */
const struct pod_set *job_find_wrapped(const struct job *wrapper, const char *plural,
                                       const char *name);

/* Decodes only the metadata and the pod sets of a Deployment or a StatefulSet. */
const struct job *job_decode_pod_sets(const struct job_kind *kind, const cJSON *object);
