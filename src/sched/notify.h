/* notify.h: what the listener has yet to hear about statuses and waiting workloads.
 *
 * A lasting cause, such as a missing queue, is told of every workload that it concerns.  A passing
 * one is told only of the workload that was tried, so that a backlog is not rewritten as it flaps.
 */
#pragma once

#include "state.h"

void notify_member(struct sched *sched, struct member *member);
void notify_local(struct sched *sched, struct local *local);

/* Has the listener told that a workload waits, whatever it heard before. */
void notify_afresh(struct sched *sched, struct sched_entry *entry);

/* Records why the front of 'shape', which is its queue's head, did not start. */
void notify_cause(struct sched *sched, struct shape *shape, enum cause_kind kind, uint64_t detail);

static inline uint32_t
cause_make(enum cause_kind kind, uint64_t detail)
{
    return (uint32_t) (detail % (1 << 24)) * CAUSE_KINDS + kind;
}

static inline enum cause_kind
shape_cause(const struct shape *shape)
{
    return shape->cause % CAUSE_KINDS;
}

void notify_flush_statuses(struct sched *sched);
void notify_flush_waits(struct sched *sched); /* Only when nothing more can be decided. */
