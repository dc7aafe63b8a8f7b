/* marks.h: notes what a change has outdated, for later: which caches are invalid, which workloads
 * are to be tried again, and what the listener is to be told.  Nothing here decides or reports. */
#pragma once

#include "state.h"

/* Call this after a change to what waits or is held under 'node', or to its weight. */
void node_invalidate_bounds(struct quota_node *node);

static inline void
node_invalidate_share(struct quota_node *node)
{
    node->cache.share_known = node->cache.safe_share_known = false;
    if (node->parent) {
        node->parent->cache.children_safe.known = false;
    }
}

/* Call this when a queue's head is replaced, or leaves the order of heads. */
static inline void
node_invalidate_head(struct quota_node *node)
{
    for (; node && node->prune.head_cached; node = node->parent) {
        node->prune.head_cached = false;
    }
}

/* Has every workload of 'tree', which may be NULL, tried again.  During a cycle, that waits until
 * the present retry pass has ended, so that every queue gets its turns. */
void tree_wake(struct sched *sched, struct cohort_tree *tree);
void tree_wake_at(struct sched *sched, struct cohort_tree *tree, usec_t time);
void trees_wake(struct sched *sched);

/* Has the shapes of 'queue' that are not parked tried. */
void queue_wake(struct sched *sched, struct queue *queue);

/* These have the listener told that a status may have changed. */
void mark_node_changed(struct sched *sched, struct quota_node *node);
void mark_local_queue_changed(struct sched *sched, struct local_queue_state *local_queue);

/* Has the listener told that a workload waits, whatever it was told before.  This is for lasting
 * reasons, such as a missing queue, which are reported for every workload that they concern. */
void mark_wait_unreported(struct sched *sched, struct sched_entry *entry);

/* Records why a shape of 'queue' did not start.  Such a reason can change at every finish, so it is
 * reported only for the workload that was tried, and a long queue is not rewritten each time. */
void mark_park_reason(struct sched *sched, struct queue *queue, struct shape *shape,
                      enum park_reason reason, uint64_t detail);

/* Joins a reason and a hash of its details, so that one comparison tells whether either changed. */
static inline uint32_t
park_code(enum park_reason reason, uint64_t detail)
{
    return (uint32_t) (detail % (1 << 24)) * N_PARK_REASONS + reason;
}

/* The code with which the shape or its group was parked last. */
static inline uint32_t
shape_park_code(const struct shape *shape)
{
    return shape->group && shape->group->parked > shape->parked ? shape->group->code : shape->code;
}

static inline enum park_reason
shape_park_reason(const struct shape *shape)
{
    return shape_park_code(shape) % N_PARK_REASONS;
}
