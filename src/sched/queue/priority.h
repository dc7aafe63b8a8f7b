/* priority.h: what a QueuePolicy's priority.max and aging make of a workload's priority. */
#pragma once

#include "sched/state/state.h"

/* The time from which a workload counts as waiting, for the order and for aging. */
static inline usec_t
workload_place(const struct sched_workload *workload)
{
    return workload->place ? workload->place : workload->queued_at;
}

struct capped_priority {
    int32_t value;
    const struct queue_policy *policy; /* The one that lowered it, or NULL. */
};

/* The priority that counts in 'queue', which may be NULL. */
struct capped_priority priority_cap(const struct queue *queue,
                                    const struct sched_workload *workload);

struct aged_priority {
    int32_t value;
    const struct queue_policy *policy; /* The one that raised it, or NULL. */
    usec_t rises_at;                   /* When 'value' next rises, or USEC_NEVER. */
    usec_t stops_at;                   /* When it rises for the last time, or USEC_NEVER. */
};

/* What aging has made, by 'now', of the capped 'priority' of a workload that waits since 'place'.
 */
struct aged_priority priority_age(const struct queue *queue, int32_t priority, usec_t place,
                                  usec_t now);
