/* pending_queue.h: the order in which a ClusterQueue's waiting workloads are tried. */
#pragma once

#include "sched/state/state.h"

/* Earlier arrival first.  Ties go by UID at a whole second, and else by namespace and name. */
int entries_compare_age(const struct sched_entry *a, const struct sched_entry *b);

/* Higher priority first, then by age. */
static inline int
entries_compare(const struct sched_entry *a, const struct sched_entry *b)
{
    int order = COMPARE(b->workload.priority, a->workload.priority);
    return order ? order : entries_compare_age(a, b);
}

/* Puts a waiting workload in its shape.  Leave before changing the priority or the queue time. */
void pending_queue_join(struct sched *sched, struct sched_entry *entry);
void pending_queue_leave(struct sched *sched, struct sched_entry *entry);

/* Moves a workload to another shape after its claim began or ended. */
void pending_queue_rejoin(struct sched *sched, struct sched_entry *entry);

/* Moves the workloads whose limits' keys have changed to other shapes.  The listener is told of
 * those, and of all that wait in a ClusterQueue whose policies have changed. */
void pending_queue_rekey(struct sched *sched);

/* These add an active LocalQueue's shapes to its ClusterQueue's pending queue, and remove them.
 * The shapes must be removed while its 'rank' changes. */
void pending_queue_insert_local_queue(struct sched *sched, struct local_queue_state *local_queue);
void pending_queue_remove_local_queue(struct sched *sched, struct local_queue_state *local_queue);

/* Returns the first shape that is admissible, not parked and not passed over by a limit.  In a
 * StrictFIFO queue a parked or claiming shape is returned too, since nothing may pass it. */
struct shape *pending_queue_head(struct sched *sched, struct queue *queue);

/* See sched_pending(). */
size_t pending_queue_list(const struct queue *queue, void **owners, size_t max);
