/* shadow.h: decides beside another queue manager, and reports where the two differ.
 *
 * Decisions stay assumed and are never written.  The other manager's write either agrees with a
 * decision or contradicts it.  A decision that the other manager does not match within some seconds
 * is reported and dropped, so that the scheduler's state keeps returning to the cluster's. */
#pragma once

#include "control/reconcile/reconciler.h"

struct shadow *shadow_create(struct reconciler *reconciler);
void shadow_destroy(struct shadow *shadow);

/* Compares the other manager's write with Usher's decision.  The record must still hold 'old'. */
void shadow_compare(struct shadow *shadow, const struct workload *old, const struct workload *next);
