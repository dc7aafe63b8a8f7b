/* pod_resize.h: the requests of a pod that exists.  During a resize in place they differ from the
 * pod's spec, so each container counts as the larger of its spec and its status. */
#pragma once

#include "usher/model/pod_spec.h"

/* Returns a spec with only requests and overhead, for counting.  It is not interned.  A quantity
 * that cannot be read is left out. */
const struct pod_spec *pod_resize_decode_requests(const cJSON *pod);
