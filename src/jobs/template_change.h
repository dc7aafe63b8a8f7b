/* template_change.h: what a start adds to one pod template, and how a stop takes that away.
 *
 * template_change_begin() undoes any earlier start, template_change_admit() adds what an admission
 * calls for, and template_change_finish() writes the difference as a patch.  A stop skips the
 * second step.
 *
 * A start records its additions in the annotation usher/added.  That is an overlay (see overlay.h)
 * of the added entries other than the marks, with two more keys: "v", the format's version, and
 * after a partial admission "size": {"from", "to"}. */
#pragma once

#include "usher/base/table.h"
#include "usher/jobs/job.h"

struct template_change {
    const struct job *job;
    size_t index;   /* Of the template, among the job's pod sets. */
    atom_t pod_set; /* The pod set's name in the Workload.  A child job may use another. */

    cJSON *current, *wanted; /* The template's overlay as it is, and as it should become. */
    int32_t size;            /* The wanted 'job->size'. */
};

/* Sets 'wanted' to the template as its user wrote it.  'original' is as for job_stop_patch(). */
void template_change_begin(struct template_change *change, const struct job *job, size_t index,
                           const struct pod_sets *original);

/* Adds what the admission of 'workload' calls for.  Returns NULL, or a message that the caller
 * frees. */
char *template_change_admit(struct template_change *change, const struct workload *workload,
                            const struct table *flavors);

/* Appends the changes to 'patch', and frees what 'change' holds. */
void template_change_finish(struct template_change *change, cJSON *patch);
