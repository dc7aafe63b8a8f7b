/* topology_assignment.h: a placement as a topologyAssignment.
 *
 * That format cuts the domains into runs, which it calls slices.  Within a run it writes once what
 * all the values of a level, or all the counts, have in common. */
#pragma once

#include "usher/model/admission.h"

#define MAX_LEVELS 16

/* Returns a new reference; or NULL, and the cause in '*error'. */
const struct placement *placement_decode(const cJSON *json, const char **error);
cJSON *placement_encode(const struct placement *placement);

/* Change a topologyAssignment from v1beta1's plain list of domains to slices, and back.  They
 * return NULL, or why they left it as it was. */
const char *placement_to_slices(cJSON *json);
const char *placement_to_domain_list(cJSON *json);

bool placement_equal(const struct placement *a,
                     const struct placement *b); /* Either may be NULL. */
