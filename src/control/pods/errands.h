/* errands.h: the requests about single pods of a group.
 *
 * Only a few of a group's are queued at a time, so that thousands of pods do not hold up the starts
 * of other jobs.  An errand is for one version of its pod, and lapses when the pod changes. */
#pragma once

#include "group.h"

/* The first few failures are mostly races, which the watch is about to explain. */
#define ROUTINE_FAILURES 2

/* Replaces the pod's errand, unless that is in flight. */
void errands_set(struct group_member *member, enum errand errand);

/* Queues the next few that are set. */
void errands_send(struct group *group);

void errands_pod_changed(struct group_member *member);

/* For a pod that is gone: even a request in flight is disowned. */
void errands_drop(struct group_member *member);

/* Whether a pod that must be stopped is still to be told why. */
bool errands_should_condemn(const struct group_member *member);

/* queued_pod_start_patch(), under the unit's admission. */
char *errands_start_patch(const struct unit *unit, const struct queued_pod *pod, cJSON **patch);
