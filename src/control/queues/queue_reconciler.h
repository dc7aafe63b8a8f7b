/* queue_reconciler.h: keeps the statuses, annotations and finalizers of the queue objects.
 *
 * Their counters change with every job, so each object is written at most once a second. */
#pragma once

#include "control/modules.h"

void queue_reconciler_observe(struct control *control, const struct store_change *change);
void queue_reconciler_enqueue(struct control *control, enum store_id id, atom_t namespace,
                              atom_t name);
void queue_reconciler_enqueue_all(struct control *control);
void queue_reconciler_destroy(struct control *control);
