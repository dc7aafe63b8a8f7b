/* availability.h: whether provisioning checks can be answered, and their condition Active. */
#pragma once

#include "control/workload/records.h"

/* Whether ProvisioningRequests are served, and every kind that provisioning reads can be listed. */
bool provisioning_is_available(const struct provisioning *provisioning);

/* Whether the condition Active of a provisioning check should be True. */
bool provisioning_check_is_active(const struct provisioning *provisioning,
                                  const struct admission_check *check);

/* A merge patch of what differs from the check's status 'stored'.  NULL if nothing does, or if the
 * check has another controller. */
cJSON *provisioning_plan_check_status(const struct provisioning *provisioning,
                                      const struct admission_check *check, const char *stored);
