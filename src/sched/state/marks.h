/* marks.h: what the listener has yet to hear about statuses and waiting workloads.
 *
 * A lasting cause, such as a missing queue, is told of every workload that it concerns.  A passing
 * one is told only of the workload that was tried, so that a backlog is not rewritten as it flaps.
 */
#pragma once

#include "state.h"

void mark_node_changed(struct sched *sched, struct quota_node *node);
void mark_local_queue_changed(struct sched *sched, struct local_queue_state *local_queue);

/* Has the listener told that a workload waits, whatever it heard before. */
void mark_wait_unreported(struct sched *sched, struct sched_entry *entry);

/* Records why the front of 'shape', which is its queue's head, did not start. */
void mark_park_reason(struct sched *sched, struct shape *shape, enum park_reason kind,
                      uint64_t detail);

static inline uint32_t
park_code(enum park_reason kind, uint64_t detail)
{
    return (uint32_t) (detail % (1 << 24)) * N_PARK_REASONS + kind;
}

static inline enum park_reason
shape_park_reason(const struct shape *shape)
{
    return shape->code % N_PARK_REASONS;
}

void notify_flush_statuses(struct sched *sched);
void notify_flush_waits(struct sched *sched); /* Only when nothing more can be decided. */
