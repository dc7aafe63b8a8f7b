/* resource_groups.h: the resource groups of a ClusterQueue or a Cohort. */
#pragma once

#include "usher/model/queues.h"

/* Fills in 'member->groups' from spec.resourceGroups, and returns NULL or the first error.  Even
 * after an error, no resource or flavor is listed twice and no quota is negative. */
atom_t resource_groups_decode(void *owner, const cJSON *array, struct tree_member *member);
