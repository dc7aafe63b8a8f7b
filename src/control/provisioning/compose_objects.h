/* compose_objects.h: the ProvisioningRequest of an attempt, and its PodTemplates.
 *
 * The attempt has its source.  The caller frees each result. */
#pragma once

#include "attempt.h"

cJSON *compose_request(const struct attempt *attempt);

/* The template's owner is the request, or the Workload while there is no request.  'flavors' has
 * every flavor of the admission. */
cJSON *compose_template(const struct attempt *attempt, const struct merged_set *set,
                        const struct store *flavors);

/* The merge patch that makes the attempt's request the owner of a template. */
cJSON *compose_adoption(const struct attempt *attempt);
