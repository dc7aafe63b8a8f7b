#include "marks.h"

/* A change of park reason is reported only for this many shapes at the front of each queue. */
#define FRONT_SHAPES 16

#define NEVER_REPORTED UINT32_MAX

static void
append_once(struct list *list, struct list *link)
{
    if (!list_is_linked(link)) {
        list_append(list, link);
    }
}

void
node_invalidate_bounds(struct quota_node *node)
{
    for (; node; node = node->parent) {
        node->prune.bound_known = node->prune.reasons_known = node->prune.head_cached = false;
    }
}

void
tree_wake(struct sched *sched, struct cohort_tree *tree)
{
    if (tree) {
        sched->version++;
        tree->prune.check_failed = false;
        *(sched->pass.deciding ? &tree->retry.again : &tree->retry.due) = true;
        append_once(&sched->busy, &tree->busy_link);
    }
}

void
trees_wake(struct sched *sched)
{
    VEC_FOR_EACH (tree, &sched->trees) {
        tree_wake(sched, *tree);
    }
}

void
tree_wake_at(struct sched *sched, struct cohort_tree *tree, usec_t time)
{
    tree->deadline = MIN(tree->deadline, time);
    sched->deadline = MIN(sched->deadline, time);
}

void
queue_wake(struct sched *sched, struct queue *queue)
{
    struct cohort_tree *tree = queue->node.tree;
    if (tree) {
        queue->cycle.untried = true;
        if (!queue->cycle.contending) {
            queue->cycle.contending = true;
            VEC_PUSH(&tree->cycle.contenders, queue);
        }
        append_once(&sched->busy, &tree->busy_link);
    }
}

void
mark_node_changed(struct sched *sched, struct quota_node *node)
{
    append_once(&sched->changes.nodes, &node->changed_link);
}

void
mark_local_queue_changed(struct sched *sched, struct local_queue_state *local_queue)
{
    append_once(&sched->changes.local_queues, &local_queue->changed_link);
}

void
mark_wait_unreported(struct sched *sched, struct sched_entry *entry)
{
    entry->reported_code = NEVER_REPORTED;
    if (!entry->workload.held) {
        append_once(&sched->changes.entries, &entry->unreported_link);
    }
}

void
mark_park_reason(struct sched *sched, struct queue *queue, struct shape *shape,
                 enum park_reason reason, uint64_t detail)
{
    uint32_t code = park_code(reason, detail);
    if (shape->code != code) {
        shape->code = code;
        node_invalidate_bounds(&queue->node);
    }
    struct sched_entry *entry = shape_front(shape);
    if (entry->reported_code != code && !entry->workload.held &&
        sched->version != sched->order.quiet_version &&
        (queue->pending.n_passed < FRONT_SHAPES || reason == PARK_MIN_RUNTIME)) {
        append_once(&sched->changes.entries, &entry->unreported_link);
    }
}
