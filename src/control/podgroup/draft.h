/* draft.h: the Workload that a group's gated pods call for. */
#pragma once

#include "classify.h"

/* Gives a job that is under construction an error, unless it has one. */
#define JOB_FAIL(job, ...) error_set_once(job, &(job)->meta.error, __VA_ARGS__)

/* 'job', which is under construction, has the leader's metadata.  Gives places to the pods that the
 * draft counts, and notes in 'census' those whose text is lacking. */
cJSON *draft_compose(struct pod_group *group, struct classification *classes, struct job *job);

/* Gives 'job' an error if 'pod' has one, or cannot share a Workload with 'leader'. */
void draft_check_agreement(struct job *job, const struct queued_pod *leader,
                           const struct queued_pod *pod);
