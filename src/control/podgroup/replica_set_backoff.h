/* replica_set_backoff.h: carries the backoff of waitForPodsReady from a pod to its replacements.
 *
 * Each pod of a Deployment has its own Workload, so the count of tries is kept by ReplicaSet.  A
 * new template is a new ReplicaSet, and starts afresh.  The count and the time are copied to
 * status.requeueState of each waiting Workload.  That holds the Workload back, gives its next
 * eviction the right count, and lets a new process rebuild the backoff. */
#pragma once

#include "classify.h"
#include "control/workload/status_edit.h"

/* Updates the backoff from a plain Pod's Workload.  Keeps 'job', which is under construction, from
 * being admitted until that Workload stores the backoff. */
void replica_set_backoff_apply(struct pod_group *group, const struct classification *classes,
                               struct job *job);

/* Ends the backoff of the pod's ReplicaSet. */
void replica_set_backoff_end(struct pod_group *group);

/* Copies the backoff to status.requeueState. */
void replica_set_backoff_report(const struct pod_group *group, struct status_edit *edit);

/* For a group that is being destroyed. */
void replica_set_backoff_leave(struct pod_group *group);
void replica_set_backoff_destroy_all(struct pod_groups *groups);
