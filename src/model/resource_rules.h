/* resource_rules.h: the configuration's excluded prefixes and transformations. */
#pragma once

#include "quantity_map.h"
#include "usher/model/config.h"
#include "usher/model/device_claims.h"

/* Turns what a pod asks of its node into what it is charged, in the empty 'quota'.  The extended
 * resources that 'devices' stand for are left out.  'rules' and 'devices' may be NULL. */
void resource_rules_apply(const struct resource_rules *rules, const struct quantity_map *requests,
                          const struct pod_devices *devices, struct quantity_map *quota);
