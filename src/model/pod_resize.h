/* pod_resize.h: the requests of a pod that exists, which a resize in place can put apart from its
 * spec until the kubelet has applied it. */
#pragma once

#include "usher/model/pod_spec.h"

/* Returns a spec that is good only for counting: it has requests and overhead and nothing else, and
 * is not shared.  A quantity that cannot be read is left out. */
const struct pod_spec *pod_resize_decode_requests(const cJSON *pod);
