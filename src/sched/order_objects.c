#include "order_objects.h"

#include "objects.h"
#include "sched/limits/policies.h"
#include "sched/queue/order_key.h"
#include "sched/queue/pending_queue.h"
#include "sched/queue/priority.h"
#include "sched/queue/recent_use.h"
#include "sched/quota/quota_request.h"
#include "sched/state/marks.h"

void
order_objects_create(struct sched *sched)
{
    sched->order.wake_at = USEC_NEVER;
    sched->order.quiet_version = UINT64_MAX;
    recent_use_create(sched);
}

void
order_objects_link(struct sched *sched)
{
    recent_use_link(sched);
    VEC_FOR_EACH (item, &sched->trees) {
        struct cohort_tree *tree = *item;
        bool timed = false;
        VEC_FOR_EACH (queue, &tree->queues) {
            QUEUE_POLICIES_FOR_EACH (policy, *queue) {
                (*queue)->order.n_aging += policy->aging.add != 0;
            }
            timed |= queue_order_is_timed(*queue);
        }
        VEC_FOR_EACH (queue, &tree->queues) {
            if (timed && (*queue)->spec && queue_blocks(*queue)) {
                VEC_PUSH(&tree->order.blocking, *queue);
            }
        }
    }
}

void
order_objects_unlink(struct sched *sched)
{
    recent_use_unlink(sched);
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        queue->order.n_aging = 0;
    }
    VEC_FOR_EACH (tree, &sched->trees) {
        VEC_DESTROY(&(*tree)->order.blocking);
    }
    sched->order.wake_at = USEC_NEVER;
}

void
sched_advance_order(struct sched *sched, usec_t now)
{
    sched_refresh(sched);
    sched->order.now = MAX(sched->order.now, now);
    recent_use_advance(sched);
}

static atom_t
name_of(const struct queue_policy *policy)
{
    return policy ? policy->policy.meta.name : NULL;
}

struct sched_priority
sched_priority(struct sched *sched, const struct sched_entry *entry, usec_t now)
{
    sched_refresh(sched);
    const struct queue *queue = entry_queue(entry);
    struct capped_priority capped = priority_cap(queue, &entry->workload);
    struct aged_priority aged = {.value = capped.value};
    if (queue && entry->shape) {
        aged = priority_age(queue, capped.value, workload_place(&entry->workload), now);
    }
    return (struct sched_priority){capped.value, aged.value, name_of(capped.policy),
                                   name_of(aged.policy)};
}

bool
sched_holds_reservation(const struct sched_entry *entry)
{
    return entry_holds_reservation(entry);
}

void
sched_set_reservation(struct sched *sched, struct sched_entry *entry, bool holds)
{
    holds = holds && entry->shape && entry->shape->request->local_queue->active &&
            !entry->workload.held;
    if (holds != entry_holds_reservation(entry)) {
        pending_queue_set_holder(sched, entry_queue(entry), holds ? entry : NULL);
        tree_wake(sched, entry_tree(entry));
    }
}

uint64_t
sched_past_use_coverage(struct sched *sched)
{
    sched_refresh(sched);
    return sched->order.coverage;
}

usec_t
sched_begin_past_use(struct sched *sched)
{
    return recent_use_begin_past(sched);
}

void
sched_add_past_use(struct sched *sched, const struct past_use *use)
{
    recent_use_add_past(sched, use);
}

void
sched_end_past_use(struct sched *sched)
{
    recent_use_end_past(sched);
    trees_wake(sched);
}
