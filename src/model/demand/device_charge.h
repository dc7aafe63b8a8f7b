/* device_charge.h: the devices that one pod takes through DRA, and what it is charged for them.
 *
 * Where the devices that a request will get are not certain, it is charged the most that it could
 * get.  docs/devices.md has the rules. */
#pragma once

#include "model/quantity_map.h"
#include "usher/model/demand.h"
#include "usher/model/device_claims.h"

/* Returns a new reference, or NULL if the pod takes no devices.  'set' is the pod set at 'index',
 * and 'node' is what each of its pods asks of its node. */
const struct pod_devices *device_charge_count(const struct pod_set *set, size_t index,
                                              const struct demand_context *context,
                                              const struct quantity_map *node);

/* The same for a pod with one claim, and nothing else.  Claims must be charged. */
const struct pod_devices *device_charge_count_claim(const struct claim_spec *spec,
                                                    const struct demand_context *context);

/* Adds the charge of 'devices', which were counted with the same 'node'. */
void device_charge_add(const struct pod_devices *devices, const struct quantity_map *node,
                       struct quantity_map *quota);

/* Returns a new reference to 'devices', which may be NULL, with 'more' claimed. */
const struct pod_devices *device_charge_raise(const struct pod_devices *devices,
                                              const amount_span *more);
