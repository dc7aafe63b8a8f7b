/* actions.h: the requests about single pods of a group.
 *
 * Only a few of a group's are queued at a time, so that thousands of pods do not hold up the starts
 * of other jobs.  An action is for one version of its pod, and lapses when the pod changes. */
#pragma once

#include "group.h"

/* The first few failures are mostly races, which the watch is about to explain. */
#define ROUTINE_FAILURES 2

/* Replaces the pod's action, unless that is in flight. */
void member_writes_set(struct group_member *member, enum member_action action);

/* Queues the next few that are set. */
void member_writes_send(struct pod_group *group);

void member_writes_pod_changed(struct group_member *member);

/* For a pod that is gone: even a request in flight is disowned. */
void member_writes_drop(struct group_member *member);

/* Whether a pod that must be stopped is still to be told why. */
bool member_writes_should_mark(const struct group_member *member);

/* queued_pod_start_patch(), under the record's admission. */
char *member_writes_start_patch(const struct workload_record *record, const struct queued_pod *pod,
                                cJSON **patch);
