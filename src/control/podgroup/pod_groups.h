/* pod_groups.h: plain Pods and pod groups, as the rest of the controller sees them.
 *
 * The pods of one Workload are summed up as the 'job' of its record, for which job_is_of_pods()
 * holds. The record writes the Workload as for any job, but never the job: each pod is started,
 * stopped and relieved of its finalizer beside it.  See group.h. */
#pragma once

#include "control/reconcile/workload_status.h"
#include "usher/jobs/queued_pod.h"

void pod_groups_changed(struct control *control, const struct store_change *change);
void pod_groups_destroy(struct control *control);

/* Follows the enabled kinds of jobs/parent.h.  A second start does nothing. */
void serving_owners_start(struct control *control);
void serving_owners_destroy(struct control *control);

/* Returns whether the record's new Workload may be one of pods, and so is not to be paired with
 * another job.  'json' is NULL if it was deleted. */
bool pod_groups_workload_changed(struct workload_record *record, const cJSON *json);

/* Marks for review the groups of a namespace, or with NULL all. */
void pod_groups_enqueue_namespace(struct control *control, atom_t namespace);

/* Marks for review the group that has or wants this Workload, if there is one. */
void pod_groups_enqueue(struct control *control, atom_t namespace, atom_t name);

/* Reviews the marked groups, which touches their records.  Returns false if some are left. */
bool pod_groups_reconcile(struct control *control);

/* Has the record's pods, if its job is of pods, follow what has been decided since. */
void pod_groups_follow(const struct workload_record *record);

/* Adds to a group's Workload, or to a merge patch of it, the owners that it lacks. */
void pod_groups_plan_owners(const struct workload_record *record, cJSON **patch);

/* Keeps a group's condition WaitingForReplacementPods, and the delays that only pods have. */
void pod_groups_report(struct status_edit *edit);

/* The record of a queued pod, or NULL. */
struct workload_record *pod_groups_record_of_pod(const struct control *control, atom_t namespace,
                                                 atom_t pod);

/* The queued Deployment, StatefulSet or LeaderWorkerSet of the record's pods, or NULL. */
const struct job *record_serving_owner(const struct workload_record *record);

/* Its StatefulSet has no replicas, so the Workload is to have no quota and not to ask for any. */
bool record_is_scaled_to_zero(const struct workload_record *record);

/* Its job is of pods, all that may run are deleted, and no more will start under this admission. */
bool record_pods_are_ending(const struct workload_record *record);

/* The Workload is to be deleted: it has finished and new pods need its name, or its parent has no
 * more use for it. */
bool record_workload_is_outlived(const struct workload_record *record);

/* The rest is for a record whose job is of pods. */

/* The pod that speaks for them all, as the subject of events and holds; or NULL. */
const struct queued_pod *record_leader_pod(const struct workload_record *record);

/* Whether the Workload follows the pods' labels and annotations, and not a parent's. */
bool pods_speak_for_themselves(const struct workload_record *record);

/* Appends the arguments by which kubectl selects the pods. */
void pod_groups_print_selection(const struct workload_record *record, struct buf *out);
