/* pod_groups.h: plain Pods and pod groups, as the rest of the controller sees them.
 *
 * The pods of one Workload are summed up as the job of its record, for which job_is_of_pods()
 * holds.  reconcile/ writes the Workload as for any job, but this folder writes the pods: see
 * group_state.h. */
#pragma once

#include "control/workload/status_edit.h"
#include "group_state.h"

/* Subscribes to pods, namespaces and serving owners.  The caller then sets 'job_changed'. */
void pod_groups_init(struct pod_groups *groups, struct pod_index *pod_index);
void pod_groups_destroy(struct pod_groups *groups);

/* Takes a new version of the record's Workload, or its deletion if 'json' is NULL.  Returns whether
 * the Workload may be a group's. */
bool pod_groups_workload_changed(struct pod_groups *groups, const struct workload_record *record,
                                 const cJSON *json);

/* Enqueues the groups of a namespace, or all if that is NULL. */
void pod_groups_enqueue_namespace(struct pod_groups *groups, atom_t namespace);

/* Enqueues the group that has or wants this Workload, if there is one. */
void pod_groups_enqueue(struct pod_groups *groups, atom_t namespace, atom_t name);

/* Reconciles some of the enqueued groups.  Returns false if any are left. */
bool pod_groups_reconcile(struct pod_groups *groups);

/* If the record's job is of pods, lets them follow the latest decisions about its Workload. */
void pod_groups_follow(const struct workload_record *record);

/* Adds to a group's Workload, or to a merge patch of it, the owners that it lacks. */
void pod_groups_plan_owners(const struct workload_record *record, cJSON **patch);

/* Updates a group's condition WaitingForReplacementPods, and the requeue delays of pods. */
void pod_groups_report(struct status_edit *edit);

/* The record of a queued pod, or NULL. */
struct workload_record *pod_groups_record_of_pod(const struct pod_groups *groups, atom_t namespace,
                                                 atom_t pod);

/* Appends the arguments by which kubectl selects the pods. */
void pod_groups_print_selection(const struct workload_record *record, struct buf *out);
