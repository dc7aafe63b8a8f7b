#include "notify.h"

#include "sched/limits/limit_table.h"
#include "sched/queue/pending_queue.h"
#include "sched/queue/quota_request.h"

static uint32_t
present_code(struct sched *sched, const struct sched_entry *entry)
{
    const struct shape *shape = entry->shape;
    if (shape->request->inadmissible) {
        return PARK_UNKNOWN;
    }
    if (limits_pass_over(sched, shape, NULL)) {
        return PARK_LIMIT;
    }
    if (shape->state == SHAPE_CLAIMING) {
        return PARK_CLAIMING;
    }
    struct queue *queue = shape_queue(shape);
    if (queue_blocks(queue) && (entry->slot || pending_queue_head(sched, queue) != shape)) {
        return PARK_BEHIND;
    }
    return shape->code;
}

void
notify_flush_waits(struct sched *sched)
{
    for (struct list *link; (link = list_pop(&sched->changes.entries));) {
        struct sched_entry *entry = CONTAINER_OF(link, struct sched_entry, unreported_link);
        uint32_t code = present_code(sched, entry);
        if (entry->reported_code != code) {
            entry->reported_code = code;
            if (sched->listener->waits) {
                sched->listener->waits(sched->aux, entry->owner);
            }
        }
    }
}

void
notify_flush_statuses(struct sched *sched)
{
    const struct sched_listener *listener = sched->listener;
    for (struct list *link; (link = list_pop(&sched->changes.nodes));) {
        const struct quota_node *node = CONTAINER_OF(link, struct quota_node, changed_link);
        void (*changed)(void *, atom_t) =
            node->is_queue ? listener->cluster_queue_changed : listener->cohort_changed;
        if (node->spec && changed) {
            changed(sched->aux, node->name);
        }
    }
    for (struct list *link; (link = list_pop(&sched->changes.local_queues));) {
        const struct local_queue_state *local_queue =
            CONTAINER_OF(link, struct local_queue_state, changed_link);
        if (local_queue->spec && listener->local_queue_changed) {
            listener->local_queue_changed(sched->aux, local_queue->namespace, local_queue->name);
        }
    }
}
