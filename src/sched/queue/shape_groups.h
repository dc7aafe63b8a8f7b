/* shape_groups.h: the shapes that only users, sweeps or dependencies tell apart.
 *
 * Limits split like workloads into many shapes, but quota treats those alike.  So when one is short
 * of quota its whole group is parked, and the shortcuts look at one shape of each group.  That
 * keeps the cost of a full queue independent of the number of its users. */
#pragma once

#include "sched/state/state.h"

/* Call the first for a new shape, with the 'pair_hash' of its limits_key(), and the second before a
 * shape is freed. */
void shape_join_group(struct sched *sched, struct shape *shape, uint64_t pair_hash);
void shape_leave_group(struct sched *sched, struct shape *shape);

/* Whether what quota allows one shape of a group in 'queue' holds for the others.  It does not
 * where the head blocks, or where age gives a right to preempt. */
static inline bool
queue_groups_shapes(const struct queue *queue)
{
    return !queue_blocks(queue) && queue->spec->within_queue != PREEMPT_LOWER_OR_NEWER_EQUAL;
}

/* Parks a head that was tried, and its group with it. */
void shape_park(struct queue *queue, struct shape *shape);

/* The pending shapes that have no group, and one of each group; or else all, in their order. */
const shape_vec *queue_sample_shapes(struct sched *sched, struct queue *queue);

/* Whether steady limits pass over one of those shapes, and all that it stands for. */
bool sample_is_refused(struct sched *sched, const struct queue *queue, const struct shape *sample);
