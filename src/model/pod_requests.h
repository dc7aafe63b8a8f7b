/* pod_requests.h: what a pod will ask of its node, once the API server has filled in defaults. */
#pragma once

#include "quantity_map.h"
#include "usher/model/demand.h"

/* Counts a pod of 'spec', which belongs to pod set 'index', into the empty 'total'.  Returns NULL,
 * or why such a pod could not be created or charged, as a message that the caller frees. */
char *pod_requests_count(const struct pod_spec *spec, size_t index,
                         const struct demand_context *context, struct quantity_map *total);

/* The RuntimeClass that the API server will apply to a pod of 'spec', or NULL. */
const struct runtime_class *pod_runtime_class(const struct pod_spec *spec,
                                              const struct demand_context *context);
