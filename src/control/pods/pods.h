/* pods.h: plain Pods and pod groups, as the rest of the controller sees them.
 *
 * The pods of one Workload are summed up as the 'job' of its unit, for which job_is_of_pods()
 * holds. The unit writes the Workload as for any job, but never the job: each pod is started,
 * stopped and relieved of its finalizer beside it.  See group.h. */
#pragma once

#include "control/lifecycle.h"
#include "usher/jobs/queued_pod.h"

void pods_changed(struct control *control, const struct store_change *change);
void pods_destroy(struct control *control);

/* Follows the enabled kinds of jobs/parent.h.  A second start does nothing. */
void parents_start(struct control *control);
void parents_destroy(struct control *control);

/* Returns whether the unit's new Workload may be one of pods, and so is not to be paired with
 * another job.  'json' is NULL if it was deleted. */
bool pods_workload_changed(struct unit *unit, const cJSON *json);

/* Marks for review the groups of a namespace, or with NULL all. */
void pods_touch(struct control *control, atom_t namespace);

/* Marks for review the group that has or wants this Workload, if there is one. */
void pods_touch_name(struct control *control, atom_t namespace, atom_t name);

/* Reviews the marked groups, which touches their units.  Returns false if some are left. */
bool pods_settle(struct control *control);

/* Has the unit's pods, if its job is of pods, follow what has been decided since. */
void pods_follow(const struct unit *unit);

/* Adds to a group's Workload, or to a merge patch of it, the owners that it lacks. */
void pods_plan_owners(const struct unit *unit, cJSON **patch);

/* Keeps a group's condition WaitingForReplacementPods, and the delays that only pods have. */
void pods_report(struct status_edit *edit);

/* The unit of a queued pod, or NULL. */
struct unit *pods_unit_of(const struct control *control, atom_t namespace, atom_t pod);

/* The queued Deployment, StatefulSet or LeaderWorkerSet of the unit's pods, or NULL. */
const struct job *pods_parent(const struct unit *unit);

/* Its StatefulSet has no replicas, so the Workload is to have no quota and not to ask for any. */
bool pods_are_scaled_to_zero(const struct unit *unit);

/* Its job is of pods, all that may run are deleted, and no more will start under this admission. */
bool pods_are_ending(const struct unit *unit);

/* The Workload is to be deleted: it has finished and new pods need its name, or its parent has no
 * more use for it. */
bool pods_outlived_workload(const struct unit *unit);

/* The rest is for a unit whose job is of pods. */

/* The pod that speaks for them all, as the subject of events and holds; or NULL. */
const struct queued_pod *pods_leader(const struct unit *unit);

/* Whether the Workload follows the pods' labels and annotations, and not a parent's. */
bool pods_speak_for_themselves(const struct unit *unit);

/* Appends the arguments by which kubectl selects the pods. */
void pods_print_selection(const struct unit *unit, struct buf *out);
