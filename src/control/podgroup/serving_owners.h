/* serving_owners.h: follows the Deployments, StatefulSets and LeaderWorkerSets that have a queue
 * label.
 *
 * A parent claims a group for each Workload that it calls for, and that group's job is then made
 * from the parent.  So no Workload is written here: the record creates and edits the Workload, as
 * it does a Job's.  A Deployment claims nothing, and only lends its annotations to each of its
 * pods.
 */
#pragma once

#include "draft.h"

void serving_owners_subscribe(struct pod_groups *groups);

/* The name of the Workload of the owner's group at 'index'.  The caller frees it. */
char *serving_owners_workload_name(const struct pod_groups *groups,
                                   const struct serving_owner *owner, int32_t index);

/* Adds to the job of a plain Pod what its Deployment says, if it has one. */
void serving_owners_apply_deployment(const struct pod_group *group,
                                     const struct classification *classes, struct job *job);

/* Gives the job of a claimed group its pod sets, and returns a draft if the Workload needs one. */
cJSON *serving_owners_draft(struct pod_group *group, struct classification *classes,
                            struct job *job);

/* Whether the group's Workload must be deleted: its replica is no more, or it is of no use to it.
 */
bool serving_owners_reject_workload(const struct pod_group *group,
                                    const struct classification *classes);
