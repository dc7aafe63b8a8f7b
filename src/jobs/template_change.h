/* template_change.h: one pod template on its way from what it is, through what its user wrote, to
 * what a start makes of it.
 *
 * The record in usher/added is an overlay of the entries that a start added, other than the marks,
 * with two more keys: "v", its version, and after a partial admission "size": {"from", "to"}. */
#pragma once

#include "usher/base/table.h"
#include "usher/jobs/job.h"

struct template_change {
    const struct job *job;
    size_t index;   /* Of the template. */
    atom_t pod_set; /* What the Workload calls it.  The job's own name, unless that is a child. */

    cJSON *current, *wanted; /* Overlays. */
    int32_t size;            /* The wanted 'job->size'. */
};

/* Begins with the template as its user wrote it.  'original' is as for job_stop_patch(). */
void template_change_begin(struct template_change *change, const struct job *job, size_t index,
                           const struct pod_sets *original);

/* Adds what the admission of 'workload' calls for.  Returns NULL, or a message that the caller
 * frees. */
char *template_change_admit(struct template_change *change, const struct workload *workload,
                            const struct table *flavors);

/* Appends the changes to 'patch', and releases 'edit'. */
void template_change_finish(struct template_change *change, cJSON *patch);
