/* replica_set_backoff.h: carries the backoff of waitForPodsReady from a pod to those that replace
 * it.
 *
 * Each pod of a Deployment has a Workload of its own, so the count of tries is kept by ReplicaSet;
 * a new template is a new ReplicaSet, and starts afresh.  The count and the time are copied to
 * status.requeueState of each Workload that waits.  That holds the Workload back, gives its next
 * eviction the right count, and lets a new process rebuild what is kept here. */
#pragma once

#include "classify.h"
#include "control/workload/status_edit.h"

/* Learns from a plain Pod's Workload, and keeps 'job', which is under construction, from being
 * admitted while that Workload lacks the backoff that is due. */
void replica_set_backoff_apply(struct pod_group *group, const struct classification *classes,
                               struct job *job);

/* Ends the backoff of the pod's ReplicaSet. */
void replica_set_backoff_end(struct pod_group *group);

/* Has status.requeueState follow the backoff. */
void replica_set_backoff_report(const struct pod_group *group, struct status_edit *edit);

/* For a group that is being destroyed. */
void replica_set_backoff_leave(struct pod_group *group);
void replica_set_backoff_destroy_all(struct pod_groups *groups);
