/* job_target.h: the job that a command edits, and the Workload on which it sees the effect. */
#pragma once

#include "cli/command/remote.h"
#include "usher/model/workload.h"

struct job_target {
    struct remote *remote;
    usec_t deadline;
    char *name;          /* As kubectl prints it, like "job.batch/train". */
    struct buf job_path; /* Empty if there is no job of a kind that Usher runs. */
    struct buf workload_path;
    bool is_plain_pod;
    const struct workload *workload; /* As last read.  NULL if there is none yet. */
};

/* From a row of a view.  The caller sets 'deadline', on the monotonic clock. */
void job_target_init(struct job_target *target, struct remote *remote, const cJSON *row);
void job_target_destroy(struct job_target *target);

/* Reads the value of --timeout.  Returns an exit status. */
int job_target_read_timeout(const struct remote *remote, const char *text, usec_t *timeout);

/* The rest return false with an error in 'target->remote'. */

bool job_target_read_workload(struct job_target *target);

/* Sets 'key' of 'map' in the object at 'path' to 'value', which it frees. */
bool job_target_patch(struct job_target *target, const struct buf *path, const char *map,
                      const char *key, cJSON *value);

/* Waits a moment before the next try, unless the deadline has passed.  'otherwise' describes the
 * job's state after a timeout. */
bool job_target_pause(struct job_target *target, const char *otherwise);

/* Polls until the Workload is gone or 'is_done'. */
bool job_target_await(struct job_target *target, bool (*is_done)(const struct job_target *),
                      const char *otherwise);
