/* workload_draft.h: composes the Workload that a group's gated pods need, with a pod set for each
 * role. */
#pragma once

#include "classify.h"

/* Gives a job that is under construction an error, unless it has one. */
#define JOB_FAIL(job, ...) error_set_once(job, &(job)->meta.error, __VA_ARGS__)

/* Returns the Workload, which the caller frees, and makes the pods that it counts MEMBER_GATED.
 * Otherwise returns NULL, gives 'job' an error, and marks the members that are 'unread'. */
cJSON *draft_compose(struct pod_group *group, struct classification *classes, struct job *job);

/* Gives 'job' an error if 'pod' has one, or cannot share a Workload with 'leader'. */
void draft_check_agreement(struct job *job, const struct queued_pod *leader,
                           const struct queued_pod *pod);

/* See control_known_pod_sets().  'pod' need not be a member, and 'group' may be NULL. */
size_t draft_known_pod_sets(const struct pod_group *group, const struct queued_pod *pod,
                            struct pod_set *sets);
