#include "order_key.h"

#include <string.h>

#include "priority.h"
#include "recent_use.h"
#include "sched/quota/quota_request.h"

int
entries_compare_age(const struct sched_entry *a_, const struct sched_entry *b_)
{
    const struct sched_workload *a = &a_->workload, *b = &b_->workload;
    if (a->queued_at != b->queued_at) {
        return COMPARE(a->queued_at, b->queued_at);
    }
    /* Whole seconds mean that Kueue queued both workloads, and Kueue breaks ties by UID. */
    if (a->queued_at % USEC_SECOND == 0 && a->uid != b->uid) {
        return strcmp(str_or(a->uid, ""), str_or(b->uid, ""));
    }
    if (a->namespace != b->namespace) {
        return strcmp(a->namespace, b->namespace);
    }
    /* A workload that was deleted may for a moment share its name with the next. */
    return a->name != b->name ? strcmp(a->name, b->name) : COMPARE((uintptr_t) a, (uintptr_t) b);
}

static struct order_key
key_without_rank(const struct sched *sched, const struct queue *queue,
                 const struct sched_workload *workload)
{
    int32_t priority = priority_cap(queue, workload).value;
    usec_t place = workload_place(workload);
    return (struct order_key){
        .priority = priority_age(queue, priority, place, sched->order.now).value,
        .pinned = workload->pinned,
        .use = workload->pinned ? 0 : recent_use_of(queue, workload->user),
        .place = place,
    };
}

bool
entry_goes_before(const struct sched *sched, const struct queue *queue, const struct sched_entry *a,
                  const struct sched_entry *b)
{
    struct order_key a_key = key_without_rank(sched, queue, &a->workload);
    struct order_key b_key = key_without_rank(sched, queue, &b->workload);
    int order = order_keys_compare(&a_key, &b_key);
    return (order ? order : entries_compare_age(a, b)) < 0;
}

struct keyed_entry
keyed_entry_at(struct sched_entry *entry, usec_t now)
{
    const struct shape *shape = entry->shape;
    const struct queue *queue = shape_queue(shape);
    struct keyed_entry keyed = {shape->order.key, entry};
    keyed.key.place = workload_place(&entry->workload);
    if (queue->order.n_aging) {
        keyed.key.priority = priority_age(queue, shape->priority, keyed.key.place, now).value;
    }
    return keyed;
}

void
shape_update_key(struct sched *sched, struct shape *shape)
{
    const struct sched_workload *workload = &shape_front(shape)->workload;
    struct queue *queue = shape_queue(shape);
    struct shape_order *order = &shape->order;
    order->key = (struct order_key){shape->request->local_queue->rank, shape->priority,
                                    workload->pinned, 0, workload_place(workload)};
    order->ages_at = USEC_NEVER;
    if (queue->order.n_aging) {
        struct aged_priority aged =
            priority_age(queue, shape->priority, order->key.place, sched->order.now);
        order->key.priority = aged.value;
        order->ages_at = aged.rises_at;
        queue->order.ages_at = MIN(queue->order.ages_at, aged.rises_at);
    }
    if (queue->order.scope && !workload->pinned) {
        order->key.use = recent_use_watch(sched, shape);
    }
}
