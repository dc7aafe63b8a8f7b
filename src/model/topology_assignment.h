/* topology_assignment.h: a placement to and from a Workload's topologyAssignment.
 *
 * That format cuts the list of domains into "slices", here called runs to tell them from slices of
 * pods.  Within a run it writes once what all the values of a level, or all the counts, have in
 * common. */
#pragma once

#include "usher/model/admission.h"

#define MAX_LEVELS 16

/* Returns a new reference; or NULL, and the cause in '*error'. */
const struct placement *placement_decode(const cJSON *json, const char **error);
cJSON *placement_encode(const struct placement *placement);

/* These convert a topologyAssignment from v1beta1's plain list of domains to slices, and back.
 * They return NULL, or an error message, and then leave 'json' unchanged. */
const char *placement_to_slices(cJSON *json);
const char *placement_to_domain_list(cJSON *json);

bool placement_equal(const struct placement *a,
                     const struct placement *b); /* Either may be NULL. */
