/* workload_owners.h: the ownerReferences of a group's Workload, by which it is garbage collected.
 *
 * A serving owner that is deleted with its pods orphaned leaves its Workloads to those pods.  A new
 * owner of the same name adopts the pods, and must take those Workloads too, whatever their names.
 * So 'groups->replicas' has each group under its 'replica' and its owner's UID, or its namespace if
 * it is orphaned. */
#pragma once

#include "group_state.h"

/* A Workload names at most this many Pods, since every write of it carries the whole list, and the
 * garbage collector rewrites it for each pod that goes. */
#define MAX_OWNERS 128

/* Whether a Workload says that it is a group's, or has a Pod among its owners. */
bool workload_owners_name_pods(const cJSON *workload);

void workload_owners_read(struct pod_group *group, const struct workload *workload,
                          const cJSON *json);
void workload_owners_clear(struct pod_group *group);

bool workload_owners_include(const struct pod_group *group, const struct workload *workload,
                             const struct queued_pod *pod);

/* Whether the pod should be an owner, by its state in the last reconcile. */
bool workload_owners_want(const struct group_member *member);

/* The group whose Workload 'owner' has, or may adopt, for its replica at 'index'; or NULL. */
const struct pod_group *workload_owners_find_replica(const struct pod_groups *groups,
                                                     const struct serving_owner *owner,
                                                     int32_t index);

/* Adds to a merge patch what gives an orphaned Workload to the group's serving owner. */
void workload_owners_adopt(const struct pod_group *group, const struct workload *workload,
                           cJSON **patch);

/* Sets the Pods that should be owners, in a Workload or a merge patch. */
void workload_owners_write(const struct pod_group *group, cJSON **patch);
