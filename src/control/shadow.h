/* shadow.h: deciding beside another queue manager, and reporting where the two differ.
 *
 * Decisions stay intents, which are never written.  The other manager's write either fulfils one or
 * contradicts it.  One that it does not act on for some seconds is reported and dropped, so that
 * what the scheduler believes keeps returning to what is so. */
#pragma once

#include "control/reconcile/reconciler.h"

struct shadow *shadow_create(struct reconciler *reconciler);
void shadow_destroy(struct shadow *shadow);

/* Judges the other manager's write, before the Workload's record takes it in. */
void shadow_compare(struct shadow *shadow, const struct workload *old, const struct workload *next);
