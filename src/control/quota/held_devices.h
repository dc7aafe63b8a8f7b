/* held_devices.h: the quota that a Workload's pod takes through its ResourceClaims. */
#pragma once

#include "control/pods/workload_pods.h"

/* A resource may come more than once. */
typedef VEC(struct amount) amount_vec;

/* Adds to 'pod', which has what one pod of 'bucket' requests, what its claims take beyond that.
 * 'pods' and 'assignment' are of its pod set, and may be NULL. */
void held_devices_add(const struct pod_bucket *bucket, const struct pod_demand *pods,
                      const struct assignment *assignment, amount_vec *pod);
