/* device_room.h: tells the scheduler which devices are allocated, and whether a placement has them.
 *
 * Kubernetes frees a claim a moment after its pod has ended.  For a Workload's pod the devices
 * count as free at once, since a preemptor that found them held would choose more victims. */
#pragma once

#include "resource_claims.h"

void device_room_init(struct resource_claims *all);

/* Follows a change of the claim.  'results' are its allocated devices, and 'tracked' is its holder.
 * Each may be NULL. */
void device_room_follow_claim(struct resource_claims *all, struct resource_claim *claim,
                              const cJSON *results, const struct tracked_pod *tracked);

/* Follows a change of the pod, which was 'old' before, or of its Workload's placement. */
void device_room_follow_pod(const struct tracked_pod *tracked, const struct pod *old);
