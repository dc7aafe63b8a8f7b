#include "limited_heads.h"

#include "sched/queue/queue_head.h"
#include "sched/quota/quota_request.h"
#include "sched/state/marks.h"

void
limited_heads_note(struct sched *sched, struct queue *queue, const struct shape *head)
{
    struct limited_head *limited = &queue->cycle.limited_head;
    list_remove(&limited->link);
    if (head->limit_rows) {
        const struct job_rules *rules = shape_front(head)->workload.rules;
        *limited = (struct limited_head){head, .in_sweep = rules && rules->sweep_limit};
        list_append(&sched->limits.heads, &limited->link);
    }
}

void
limited_heads_review(struct sched *sched)
{
    uint64_t since = sched->limits.n_charges_reviewed;
    if (since == sched->limits.n_charges) {
        return;
    }
    sched->limits.n_charges_reviewed = sched->limits.n_charges;
    LIST_FOR_EACH_ITEM (struct queue, queue, cycle.limited_head.link, &sched->limits.heads) {
        struct limited_head *limited = &queue->cycle.limited_head;
        struct cohort_tree *tree = queue->node.tree;
        /* Only a sweep counts what is held in other trees. */
        bool may_be_refused = tree && queue->spec &&
                              (tree->cycle.last_charge > since ||
                               (limited->in_sweep && sched->limits.last_sweep_charge > since));
        if (may_be_refused && pending_queue_head(sched, queue) != limited->shape) {
            list_remove(&limited->link);
            tree_wake(sched, tree);
        }
    }
}
