/* topology_request.h: decoding and interning a pod set's topologyRequest. */
#pragma once

#include "usher/model/pod_sets.h"

/* Fills in a zeroed 'request' from a pod set's topologyRequest, with atoms of 'owner'.  Returns
 * NULL, or "<field>: <cause>". */
atom_t topology_request_decode(void *owner, const cJSON *json, struct topology_request *request);

/* Returns a reference to the one object that is equal to 'request', whose strings need not be
 * atoms. */
const struct topology_request *topology_request_intern(const struct topology_request *request);
