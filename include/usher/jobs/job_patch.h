/* job_patch.h: the patches that start and stop a job.
 *
 * Each is a JSON Patch that tests the job's UID and generation.  Its version would not do: that
 * races with the status writes of the job's own controller.
 *
 * A start records what it adds to a template in that template's annotation usher/added, and a stop
 * takes away just that.  So neither loses anything of the user's, even without a Workload. */
#pragma once

#include "usher/base/table.h"
#include "usher/jobs/job.h"

struct job_patch {
    cJSON *body;
    const char *subresource; /* "status" or NULL. */
};

/* Composes the next write towards running under the admission of 'workload': its flavors' node
 * labels and tolerations, the labels, annotations and gates of a started job, its checks'
 * podSetUpdates, and a partial admission's count.  'flavors' is keyed by (NULL, name) and has all
 * that the admission names.  Returns NULL; or, if the template contradicts what must be added, a
 * message that the caller frees.  A job that is left suspended by this write needs another. */
char *job_start_patch(const struct job *job, const struct workload *workload,
                      const struct table *flavors, struct job_patch *patch);

/* The same for the one template at 'index' of a child, which stands for 'pod_set' of 'workload'. */
char *job_start_template_patch(const struct job *job, size_t index, atom_t pod_set,
                               const struct workload *workload, const struct table *flavors,
                               struct job_patch *patch);

/* The same for a suspended Job, which its owner's controller is left to resume. */
char *job_prepare_child_patch(const struct job *job, atom_t pod_set,
                              const struct workload *workload, const struct table *flavors,
                              struct job_patch *patch);

/* Whether 'job' is suspended, and carries nothing from an earlier start.  It may still be active.
 * Quick: it parses nothing. */
bool job_is_stopped(const struct job *job);

/* Composes the next write towards that, for a job that is not stopped.  The first only suspends a
 * started job, and the last restores its templates; between them a batch Job loses its start time.
 * Each leaves a state from which the rest can be worked out.  'original' is its
 * Workload's pod sets, or NULL if that is gone; it matters only for a job that Kueue started. */
void job_stop_patch(const struct job *job, const struct pod_sets *original,
                    struct job_patch *patch);

/* Composes the write that only suspends a job, for one whose templates are its owner's business. */
void job_suspend_patch(const struct job *job, struct job_patch *patch);

/* Composes the write that makes the controller of a job that 'ignores_suspend' remove its pods. */
void job_force_stop_patch(const struct job *job, struct job_patch *patch);
