/* actions.h: the requests about single pods of a group.
 *
 * Only a few of a group's are queued at a time, so that thousands of pods do not hold up the starts
 * of other jobs.  An action is for one version of its pod, and lapses when the pod changes. */
#pragma once

#include "group.h"

/* Replaces the pod's action, unless that is in flight. */
void member_writes_set(struct group_member *member, enum member_action action);

/* Queues the next few that are set. */
void member_writes_send(struct pod_group *group);

void member_writes_pod_changed(struct group_member *member);

/* For a pod that is gone: even a request in flight is disowned. */
void member_writes_drop(struct group_member *member);
