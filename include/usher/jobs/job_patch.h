/* job_patch.h: the patches that unsuspend (start) and suspend (stop) a job.
 *
 * Each is a JSON Patch that tests the job's UID and generation.  It does not test the
 * resourceVersion, because that races with the status writes of the job's own controller.
 *
 * A start records what it adds to a template in that template's annotation usher/added, and a stop
 * removes exactly that.  So neither loses anything that the user wrote, even without a Workload. */
#pragma once

#include "usher/base/table.h"
#include "usher/jobs/job.h"

struct job_patch {
    cJSON *body;
    const char *subresource; /* "status" or NULL. */
};

/* Composes the next write towards running 'job' under the admission of 'workload'.  The write adds
 * the flavors' node labels and tolerations, the marks of a started job, the admission checks'
 * podSetUpdates, and a partial admission's count.  'flavors' is keyed by (NULL, name) and has every
 * flavor that the admission names.  Returns NULL, or, if a template contradicts what must be added,
 * a message that the caller frees.  If the write leaves the job suspended, call this again
 * afterwards. */
char *job_start_patch(const struct job *job, const struct workload *workload,
                      const struct table *flavors, struct job_patch *patch);

/* As job_start_patch(), for a child job whose template 'index' is 'pod_set' of 'workload'. */
char *job_start_template_patch(const struct job *job, size_t index, atom_t pod_set,
                               const struct workload *workload, const struct table *flavors,
                               struct job_patch *patch);

/* As job_start_template_patch(), but leaves the child Job for its owner's controller to resume. */
char *job_prepare_child_patch(const struct job *job, atom_t pod_set,
                              const struct workload *workload, const struct table *flavors,
                              struct job_patch *patch);

/* Whether 'job' is suspended and carries nothing from an earlier start.  It may still have pods.
 * This parses no JSON, so it is cheap. */
bool job_is_stopped(const struct job *job);

/* Composes the next write towards job_is_stopped(), which must be false.  The first write only
 * suspends a started job, and the last restores its templates; between them a batch Job loses its
 * start time.  Each write leaves a state from which the next can be worked out.  'original' is the
 * pod sets of the job's Workload, or NULL if that is gone.  It matters only for a job that Kueue
 * started. */
void job_stop_patch(const struct job *job, const struct pod_sets *original,
                    struct job_patch *patch);

/* Composes a write that suspends 'job' and leaves its templates alone, as for a child job. */
void job_suspend_patch(const struct job *job, struct job_patch *patch);

/* For a job with 'ignores_suspend', composes the write that makes its controller remove the
 * pods. */
void job_force_stop_patch(const struct job *job, struct job_patch *patch);
