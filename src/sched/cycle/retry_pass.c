#include "retry_pass.h"

#include "claim_review.h"
#include "limited_heads.h"
#include "order_wakeup.h"
#include "sched/preempt/claim.h"
#include "sched/prune/prune.h"
#include "sched/state/marks.h"

static void
start_retry(struct sched *sched, struct cohort_tree *tree)
{
    tree->retry = (struct tree_retry){.id = ++sched->stamp, .running = true};
    tree->deadline = USEC_NEVER;
    tree->awaits_leavers = false;
    claims_review(sched, tree);

    /* In a queue that is left out, every shape that was ever parked stays so. */
    VEC_FOR_EACH (item, &tree->queues) {
        struct queue *queue = *item;
        queue->pending.parked_since = 1;
        queue->pending.n_passed = queue->pending.shapes.n;
        queue->cycle.n_resumes = 0;
        queue->cycle.blocked_head = false;
    }
    sched->work += tree->queues.n / 4;
    claims_measure_gaps(tree);

    const queue_vec *queues = prune_start_retry(sched, tree);
    VEC_FOR_EACH (item, queues) {
        struct queue *queue = *item;
        queue->pending.parked_since = tree->retry.id;
        queue->pending.n_passed = 0;
        if (queue->pending.shapes.n) {
            queue_wake(sched, queue);
        }
    }
}

void
retry_passes_start(struct sched *sched)
{
    LIST_FOR_EACH (link, &sched->busy) {
        struct cohort_tree *tree = CONTAINER_OF(link, struct cohort_tree, busy_link);
        if (tree->retry.due) {
            start_retry(sched, tree);
        }
    }
}

void
retry_passes_end(struct sched *sched)
{
    LIST_FOR_EACH (link, &sched->busy) {
        struct cohort_tree *tree = CONTAINER_OF(link, struct cohort_tree, busy_link);
        if (!tree->cycle.untried && tree->retry.again) {
            tree->retry.due = true;
        } else if (!tree->cycle.untried) {
            if (tree->retry.running) {
                prune_end_retry(sched, tree);
            }
            tree->retry.running = false;
            order_wakeup_plan(sched, tree);
            list_remove(link);
        }
    }
    if (list_is_empty(&sched->busy)) {
        limited_heads_review(sched);
    }
}
