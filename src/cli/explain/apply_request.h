/* apply_request.h: the request that `kubectl apply` would send for one object, as a dry run. */
#pragma once

#include "cli/command/remote.h"
#include "manifest.h"

/* Returns the object as it would be stored, which the caller frees, or NULL after an error.  'live'
 * is the stored object, or NULL.  That is updated in the way that it was last applied: on the
 * server if some manager did that, and otherwise as kubectl does by default. */
cJSON *apply_request_send(struct remote *remote, const struct manifest *manifest,
                          const cJSON *live);

/* Someone who may look and not edit still gets an answer.  Warns and returns true if the last call
 * failed for want of a right. */
bool apply_request_waive_right(const struct remote *remote, const struct manifest *manifest);
