/* queue_reconciler.h: keeps the statuses, annotations and finalizers of the queue objects.
 *
 * Their counters change with every job, so each object is written at most once a second. */
#pragma once

#include "control/report/start_estimates.h"
#include "queue_status.h"

/* Subscribes to every enum queue_kind. */
struct queue_reconciler *queue_reconciler_create(struct records *records,
                                                 const struct estimates *estimates);
void queue_reconciler_destroy(struct queue_reconciler *reconciler);

/* These schedule a comparison of one object, or of every object, with what it should be. */
void queue_reconciler_enqueue(struct queue_reconciler *reconciler, enum queue_kind kind,
                              atom_t namespace, atom_t name);
void queue_reconciler_enqueue_all(struct queue_reconciler *reconciler);
