#include "skipped_heads.h"

#include "blocked_bound.h"
#include "reason_cache.h"
#include "sched/preempt/claim.h"
#include "sched/queue/queue_head.h"
#include "sched/queue/shape_groups.h"
#include "sched/state/marks.h"

/* Trying a head takes as long as visiting this many queues. */
#define QUEUES_PER_HEAD 4

/* Each decision has a queue's bound summed again, which takes as long as trying this many heads. */
#define HEADS_PER_DECISION 4

/* Whether a blocked head of 'queue' sets nothing aside, and cannot be replaced as the head by
 * another queue's decision, as it could if that ended a claim in 'queue'. */
static bool
affects_nobody(const struct queue *queue)
{
    bool has_claims = queue->allocations.n != queue->n_reserving;
    return queue->spec->reclaim == PREEMPT_ANY && !queue_blocks(queue) && !has_claims;
}

/* A head that is parked untried keeps its old reason.  So that reason must still be right, unless
 * another retry pass will follow. */
static bool
may_park_untried(struct sched *sched, struct quota_node *node)
{
    return (node->tree->retry.again || reason_cache_is_valid(node)) &&
           blocked_bound_covers(sched, node);
}

static void
find_under(struct sched *sched, struct quota_node *node, bool blocked)
{
    if (sched->prune.cached_tree && node->prune.head_cached) {
        return;
    }
    blocked = blocked || may_park_untried(sched, node);
    if (node->is_queue) {
        struct queue *queue = node_queue(node);
        queue->prune.skipped =
            blocked && queue->cycle.untried && !queue->prune.has_choices && affects_nobody(queue);
    }
    VEC_FOR_EACH (child, &node->children) {
        find_under(sched, *child, blocked);
    }
}

/* Estimates the cost from the number of decisions in the last cycle. */
static bool
is_worth_finding(const struct cohort_tree *tree)
{
    size_t n_heads = tree->cycle.contenders.n;
    return n_heads * QUEUES_PER_HEAD >= tree->queues.n &&
           n_heads >= tree->cycle.n_decisions * HEADS_PER_DECISION;
}

void
skipped_heads_find(struct sched *sched, struct cohort_tree *tree)
{
    if (!is_worth_finding(tree)) {
        return;
    }
    claims_measure_gaps(tree);
    VEC_FOR_EACH (root, &tree->roots) {
        find_under(sched, *root, false);
    }
    sched->work += tree->queues.n / 4;
}

int
head_affects_others(const struct queue *queue)
{
    const struct nomination *head = &queue->head;
    if (head->outcome == OUTCOME_FITS) {
        return ORDER_MATTERS; /* Its queue may go on to use up all later turns. */
    }
    return head->outcome == OUTCOME_PREEMPTS || head->resume.n || !affects_nobody(queue);
}

/* Marks the path from a head that affects others to its root.  Returns whether the root is new. */
static bool
mark_path(struct quota_node *node, uint64_t stamp)
{
    for (; node; node = node->parent) {
        node->prune.paths_meet = node->prune.path_stamp == stamp;
        if (node->prune.paths_meet) {
            return false;
        }
        node->prune.path_stamp = stamp;
    }
    return true;
}

static bool
bears_on_order(const struct quota_node *node, uint64_t stamp, size_t n_roots)
{
    for (; node->parent; node = node->parent) {
        if (node->prune.path_stamp == stamp && node->parent->prune.paths_meet) {
            return true;
        }
    }
    return node->prune.path_stamp == stamp && n_roots > 1;
}

static void
park_untried(struct sched *sched, struct queue *queue)
{
    struct shape *shape = pending_queue_head(sched, queue);
    shape->code = shape_park_code(shape); /* Only another shape of its group may have been tried. */
    shape_park(queue, shape);
    queue->cycle.has_turn = false;
    queue->cycle.n_resumes = 0;
    sched->testing.n_parked_untried++;
}

bool
skipped_heads_park(struct sched *sched, bool ordered)
{
    uint64_t stamp = ++sched->stamp;
    size_t n_roots = 0, n_skipped = sched->prune.skipped.n, n_kept = 0;
    for (size_t i = 0; n_skipped && i < sched->cycle.heads.n; i++) {
        struct queue *queue = sched->cycle.heads.items[i];
        if (queue->head.outcome == OUTCOME_FITS) {
            return false; /* Its queue may use up the turns before a skipped head gets one. */
        }
        n_roots += queue->prune.affects_others && mark_path(&queue->node, stamp);
    }
    VEC_FOR_EACH (queue, &sched->prune.skipped) {
        if (ordered && bears_on_order(&(*queue)->node, stamp, n_roots)) {

            sched->prune.skipped.items[n_kept++] = *queue;
        } else {
            park_untried(sched, *queue);
        }
    }
    sched->prune.skipped.n = n_kept;
    return n_kept < n_skipped;
}
