/* allocation.h: tracks the quota and node capacity of each admitted workload and each claim, and
 * sorts them in preemption order. */
#pragma once

#include "sched/state/state.h"

/* The admission that an allocation is for: its workload's own, or that of its claim. */
static inline const struct admission *
allocation_admission(const struct allocation *allocation)
{
    const struct sched_workload *workload = &allocation->entry->workload;
    return allocation->is_claim ? workload->claim->admission : workload->admission;
}

/* Appends what 'admission' is charged, for no more pods than 'demand' counts. */
void charges_of_admission(struct sched *sched, const struct admission *admission,
                          const struct demand *demand, charge_vec *charges);

/* Appends all that an allocation should be charged: its admission or claim, and any excess. */
void charges_of_allocation(struct sched *sched, const struct allocation *allocation,
                           charge_vec *charges);

/* Charges the entry's admission, or its claim if it has none. */
struct allocation *allocation_create(struct sched *sched, struct sched_entry *entry);

/* 'allocation' must no longer be a victim of any claim. */
void allocation_destroy(struct sched *sched, struct allocation *allocation);

/* Call this after a change in the workload's priority, times, eviction or readiness. */
void allocation_update(struct sched *sched, struct allocation *allocation);

/* Call this after a change in the workload's admission, demand, LocalQueue, user or sweep. */
void allocation_recharge(struct sched *sched, struct allocation *allocation);

/* These take a queue's allocations out of the limits while the policies change, and count them
 * again. */
void allocations_leave_limits(struct sched *sched, struct queue *queue);
void allocations_join_limits(struct sched *sched, struct queue *queue);

/* Preemption order: evicted first, then demoted, higher LocalQueue rank, lower priority, later
 * start. */
int allocations_compare(const struct allocation *a, const struct allocation *b);
void allocations_sort(struct queue *queue);

/* Takes an allocation out of PLANNED ('sign' -1) while it lasts, or puts it back (1). */
void allocation_plan(const struct allocation *allocation, int sign);

/* These take an allocation out of PLANNED and off its nodes, and put it back, to ask "what if". */
void allocation_lift(struct sched *sched, struct allocation *allocation);
void allocation_restore(struct sched *sched, struct allocation *allocation);

/* The lowest priority among the allocations under 'node', or INT32_MAX. */
int32_t node_lowest_priority(struct quota_node *node);

static inline bool
policy_allows(enum preemption_policy policy, const struct sched_entry *preemptor,
              const struct allocation *allocation)
{
    if (policy == PREEMPT_LOWER_OR_NEWER_EQUAL &&
        allocation->priority == preemptor->shape->priority) {
        return allocation->entry->workload.queued_at > preemptor->workload.queued_at;
    }
    return policy == PREEMPT_ANY || allocation->priority < preemptor->shape->priority;
}

/* Given that 'policy' spares 'allocation': whether it also spares all later in preemption order. */
static inline bool
policy_spares_rest(enum preemption_policy policy, const struct sched_entry *preemptor,
                   const struct allocation *allocation)
{
    return !allocation->evicted && !allocation->queue->by_usage &&
           (policy == PREEMPT_LOWER_PRIORITY || allocation->priority > preemptor->shape->priority);
}
