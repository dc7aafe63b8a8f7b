/* draft.h: the Workload that a group's gated pods call for. */
#pragma once

#include "classify.h"

struct draft_result {
    cJSON *workload; /* The caller frees it.  NULL if the job now has an error that says why. */
    usec_t whole_at; /* When the last pod that it needs arrived. */
};

/* 'job', which is under construction, has the leader's metadata.  Gives places to the pods that the
 * draft counts, and notes in 'census' those whose text is lacking. */
struct draft_result draft_compose(struct pod_group *group, struct classification *classes,
                                  struct job *job);

/* Gives 'job' an error if 'pod' has one, or cannot share a Workload with 'leader'. */
void draft_check_agreement(struct job *job, const struct queued_pod *leader,
                           const struct queued_pod *pod);
