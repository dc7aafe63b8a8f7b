#include "marks.h"

#include "sched/queue/pending_queue.h"
#include "sched/queue/quota_request.h"
#include "sched/quota/cohort_tree.h"

/* For how many shapes of each queue passing causes are kept up to date. */
#define FRONT_SHAPES 16

#define NEVER_REPORTED UINT32_MAX

void
mark_node_changed(struct sched *sched, struct quota_node *node)
{
    if (!list_is_linked(&node->changed_link)) {
        list_append(&sched->changed_nodes, &node->changed_link);
    }
}

void
mark_local_queue_changed(struct sched *sched, struct local_queue_state *local_queue)
{
    if (!list_is_linked(&local_queue->changed_link)) {
        list_append(&sched->changed_local_queues, &local_queue->changed_link);
    }
}

static void
queue_for_report(struct sched *sched, struct sched_entry *entry)
{
    if (!list_is_linked(&entry->unreported_link) && !entry->workload.held) {
        list_append(&sched->unreported, &entry->unreported_link);
    }
}

void
mark_wait_unreported(struct sched *sched, struct sched_entry *entry)
{
    entry->reported_code = NEVER_REPORTED;
    queue_for_report(sched, entry);
}

void
mark_park_reason(struct sched *sched, struct shape *shape, enum park_reason kind, uint64_t detail)
{
    uint32_t code = park_code(kind, detail);
    if (shape->code != code) {
        shape->code = code;
        node_invalidate_bounds(&shape->request->local_queue->queue->node);
    }
    struct sched_entry *entry = shape_front(shape);
    if (entry->reported_code != shape->code &&
        (shape->request->local_queue->queue->n_passed < FRONT_SHAPES || kind == PARK_MIN_RUNTIME)) {
        queue_for_report(sched, entry);
    }
}

static uint32_t
present_code(const struct sched_entry *entry)
{
    const struct shape *shape = entry->shape;
    if (shape->request->inadmissible) {
        return PARK_UNKNOWN;
    }
    if (shape->state == SHAPE_CLAIMING) {
        return PARK_CLAIMING;
    }
    struct queue *queue = shape->request->local_queue->queue;
    if (queue_blocks(queue) && (entry->slot || pending_queue_head(queue) != shape)) {
        return PARK_BEHIND;
    }
    return shape->code;
}

void
notify_flush_waits(struct sched *sched)
{
    for (struct list *link; (link = list_pop(&sched->unreported));) {
        struct sched_entry *entry = CONTAINER_OF(link, struct sched_entry, unreported_link);
        uint32_t code = present_code(entry);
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
    for (struct list *link; (link = list_pop(&sched->changed_nodes));) {
        const struct quota_node *node = CONTAINER_OF(link, struct quota_node, changed_link);
        void (*changed)(void *, atom_t) =
            node->is_queue ? listener->cluster_queue_changed : listener->cohort_changed;
        if (node->spec && changed) {
            changed(sched->aux, node->name);
        }
    }
    for (struct list *link; (link = list_pop(&sched->changed_local_queues));) {
        const struct local_queue_state *local_queue =
            CONTAINER_OF(link, struct local_queue_state, changed_link);
        if (local_queue->spec && listener->local_queue_changed) {
            listener->local_queue_changed(sched->aux, local_queue->namespace, local_queue->name);
        }
    }
}
