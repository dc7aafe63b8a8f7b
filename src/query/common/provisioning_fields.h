/* provisioning_fields.h: what views say of a workload's ProvisioningRequests.
 *
 * A provider's text is about the workload's own request, so it is not searched for other teams'
 * names, which a path like "zones/us-east1-b" would be taken for. */
#pragma once

#include "view.h"

/* Adds "provisioning" to 'check', the JSON of 'state', if that is a provisioning check. */
void provisioning_add_to_check(cJSON *check, const struct workload_record *record,
                               const struct check_state *state);

/* Both add to the row of a workload for which provisioning_is_awaited(): the first "awaitsNodes"
 * and "estimate", and the second "reason" and "message". */
void provisioning_add_estimate(cJSON *row, const struct workload_record *record);
void provisioning_add_reason(const struct view *view, cJSON *row,
                             const struct workload_record *record);
