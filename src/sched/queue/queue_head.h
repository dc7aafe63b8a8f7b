/* queue_head.h: which waiting workload of a ClusterQueue is tried next.
 *
 * That is the first in the order, with two exceptions.  The holder of a backfill reservation stays
 * the head while the order shifts.  And a blocked head that leads only by aging gives way to a
 * workload that would preempt it as soon as it had started. */
#pragma once

#include "order_key.h"

/* Returns the first shape that is admissible, not parked and not passed over by a limit.  In a
 * StrictFIFO queue a parked or claiming shape is returned too, since nothing may pass it. */
struct shape *pending_queue_head(struct sched *sched, struct queue *queue);

/* The holder's shape, or NULL if there is no holder or it cannot be the head at present. */
struct shape *queue_holder_shape(struct sched *sched, const struct queue *queue);

/* Whether a workload that is before the 'holder' in the order takes the reservation from it. */
bool takes_reservation(const struct keyed_entry *challenger, const struct keyed_entry *holder);

/* Whether a workload that aging lets start can be preempted at once by one that it has passed. */
bool queue_preempts_aged(const struct queue *queue);

/* The shape to which the blocked 'head' gives way, or NULL. */
struct shape *head_gives_way_to(struct sched *sched, const struct shape *head);
