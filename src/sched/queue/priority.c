#include "priority.h"

#include "sched/limits/policies.h"

struct capped_priority
priority_cap(const struct queue *queue, const struct sched_workload *workload)
{
    struct capped_priority capped = {workload->priority, NULL};
    if (queue) {
        QUEUE_POLICIES_FOR_EACH (policy, queue) {
            int32_t max = queue_policy_limits(policy, workload->user)->max_priority;
            capped = max < capped.value ? (struct capped_priority){max, policy} : capped;
        }
    }
    return capped;
}

/* When 'aging' raises 'priority' above 'value', or USEC_NEVER. */
static usec_t
exceeds_at(const struct aging *aging, int32_t priority, usec_t place, int32_t value)
{
    if (value >= aging->up_to) {
        return USEC_NEVER;
    }
    wide_t periods = ((int64_t) value - priority) / aging->add + 1;
    return (usec_t) MIN(place + periods * aging->every, USEC_NEVER);
}

struct aged_priority
priority_age(const struct queue *queue, int32_t priority, usec_t place, usec_t now)
{
    struct aged_priority aged = {priority, NULL, USEC_NEVER, USEC_NEVER};
    QUEUE_POLICIES_FOR_EACH (policy, queue) {
        const struct aging *aging = &policy->aging;
        wide_t periods = aging->add ? MAX(now - place, 0) / aging->every : 0;
        int32_t value = (int32_t) MIN(priority + periods * aging->add, aging->up_to);
        if (value > aged.value) {
            aged.value = value;
            aged.policy = policy;
        }
    }
    int32_t top = aged.value;
    QUEUE_POLICIES_FOR_EACH (policy, queue) {
        const struct aging *aging = &policy->aging;
        if (aging->add && aging->up_to > aged.value) {
            usec_t rises_at = exceeds_at(aging, priority, place, aged.value);
            aged.rises_at = MIN(aged.rises_at, rises_at);
            if (aging->up_to > top) {
                top = aging->up_to;
                aged.stops_at = exceeds_at(aging, priority, place, top - 1);
            }
        }
    }
    return aged;
}
