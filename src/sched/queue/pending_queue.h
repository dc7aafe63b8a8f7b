/* pending_queue.h: the order in which a ClusterQueue's waiting workloads are tried. */
#pragma once

#include "order_key.h"

/* Puts a waiting workload in its shape.  Leave before changing the priority or the queue time. */
void pending_queue_join(struct sched *sched, struct sched_entry *entry);
void pending_queue_leave(struct sched *sched, struct sched_entry *entry);

/* Moves a workload to another shape after its claim began or ended. */
void pending_queue_rejoin(struct sched *sched, struct sched_entry *entry);

/* Moves the workloads whose limits' keys or capped priorities have changed to other shapes, and
 * sorts the pending queues by the present policies.  The listener is told of those, and of all that
 * wait in a ClusterQueue whose policies have changed. */
void pending_queue_rekey(struct sched *sched);

/* These add an active LocalQueue's shapes to its ClusterQueue's pending queue, and remove them.
 * The shapes must be removed while its 'rank' changes. */
void pending_queue_insert_local_queue(struct sched *sched, struct local_queue_state *local_queue);
void pending_queue_remove_local_queue(struct sched *sched, struct local_queue_state *local_queue);

/* Moves the shapes whose keys time or their users' use have changed.  Call this before reading the
 * order of 'queue->pending.shapes', or their keys. */
void pending_queue_sort(struct sched *sched, struct queue *queue);

/* The index at which 'shape' is, or belongs, in 'queue->pending.shapes'. */
size_t pending_queue_slot(const struct queue *queue, const struct shape *shape);

/* Gives the backfill reservation to a workload that waits in 'queue', or with NULL to none.  The
 * holder is always the front of its shape, and loses the reservation when it leaves. */
void pending_queue_set_holder(struct sched *sched, struct queue *queue, struct sched_entry *entry);
bool entry_holds_reservation(const struct sched_entry *entry);

/* See sched_pending(). */
size_t pending_queue_list(struct sched *sched, struct queue *queue, void **owners, size_t max);
