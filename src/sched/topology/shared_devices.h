/* shared_devices.h: keeps a gang within the devices that several nodes share.
 *
 * Each node's count of pods is made as if the shared devices were plenty.  A placement is therefore
 * checked against them.  If it fails, the devices are divided among the nodes, and the gang is
 * placed again within those limits. */
#pragma once

#include "gang.h"
#include "node_devices.h"

/* How many of 'count' pods of 'member' the devices of the node in 'slot' can serve. */
int32_t shared_devices_room(const struct gang *gang, const struct gang_member *member,
                            uint32_t slot, int32_t count);

/* Whether the devices can serve the pods of all of the gang's bindings. */
bool shared_devices_serve(struct gang *gang);

/* Returns, for each slot in 'scope', how many workers its node may take, whatever the others take.
 * The caller frees the result.  Stores in '*shortage' a need for which some node gets less than it
 * has room for, if there is one. */
int32_t *shared_devices_divide(const struct gang *gang, uint32_t scope,
                               struct device_room *shortage);
