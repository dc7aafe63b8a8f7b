/* workload_owners.h: the Pods or the parent that own a group's Workload, so that it is collected
 * once they are gone.
 *
 * A parent that is deleted with its pods orphaned leaves its Workloads to those pods.  A new parent
 * of its name adopts the pods, and so takes those Workloads too, whatever their names.  For that,
 * 'control->replicas' has each parent's group under its 'replica' and its owner's UID, or its
 * namespace if it is orphaned. */
#pragma once

#include "group.h"

/* Every write of the Workload carries the whole list, and the garbage collector rewrites it for
 * each pod that goes, so a large group names only so many. */
#define MAX_OWNERS 128

/* Whether a Workload says that it is a group's, or has a Pod among its owners. */
bool workload_owners_name_pods(const cJSON *workload);

void workload_owners_read(struct pod_group *group, const struct workload *workload,
                          const cJSON *json);
void workload_owners_clear(struct pod_group *group);

bool workload_owners_include(const struct pod_group *group, const struct workload *workload,
                             const struct queued_pod *pod);

/* Whether the pod should be one, as of the last census. */
bool workload_owners_want(const struct group_member *member);

/* The group whose Workload 'parent' has, or may adopt, for its group at 'index'; or NULL. */
const struct pod_group *workload_owners_find_replica(const struct pod_groups *groups,
                                                     const struct serving_owner *owner,
                                                     int32_t index);

/* Adds to a merge patch what makes the group's parent the owner of an orphaned Workload. */
void workload_owners_adopt(const struct pod_group *group, const struct workload *workload,
                           cJSON **patch);

/* Sets the list of Pods in a Workload or a merge patch. */
void workload_owners_write(const struct pod_group *group, cJSON **patch);
