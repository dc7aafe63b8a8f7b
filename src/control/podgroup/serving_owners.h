/* serving_owners.h: follows the queued Deployments, StatefulSets and LeaderWorkerSets.
 *
 * A StatefulSet has one group, and a LeaderWorkerSet one for each replica.  Such a group's job is
 * made from its serving owner, and reconcile/ writes its Workload as for any job.  A Deployment has
 * no group: its pods are plain Pods, to which its hold, gates and expected runtime apply. */
#pragma once

#include "workload_draft.h"

void serving_owners_subscribe(struct pod_groups *groups);

/* The name of the Workload of the owner's group at 'index'.  The caller frees it. */
char *serving_owners_workload_name(const struct pod_groups *groups,
                                   const struct serving_owner *owner, int32_t index);

/* Adds to the job of a plain Pod the settings of its Deployment, if it has one. */
void serving_owners_apply_deployment(const struct pod_group *group,
                                     const struct classification *classes, struct job *job);

/* For a group with a serving owner.  Returns a draft if the Workload is missing or outdated. */
cJSON *serving_owners_draft(struct pod_group *group, struct classification *classes,
                            struct job *job);

/* Whether to delete the Workload: its replica is gone, or it is finished or in the wrong queue. */
bool serving_owners_reject_workload(const struct pod_group *group,
                                    const struct classification *classes);
