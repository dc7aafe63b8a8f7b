/* member_writes.h: sends the requests about single pods of a group.
 *
 * Only a few requests of a group are queued at a time, so that thousands of pods do not hold up the
 * starts of other jobs.  An action is for one version of its pod, and lapses when the pod
 * changes. */
#pragma once

#include "group_state.h"

/* Replaces the pod's action, unless that is in flight. */
void member_writes_set(struct group_member *member, enum member_action action);

/* Queues the requests for the next few actions that are set. */
void member_writes_send(struct pod_group *group);

void member_writes_pod_changed(struct group_member *member);

/* Cancels the member's action.  If its request is in flight, the reply is ignored. */
void member_writes_drop(struct group_member *member);
