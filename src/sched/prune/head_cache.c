#include "head_cache.h"

#include "sched/limits/limit_table.h"
#include "sched/queue/head_order.h"
#include "sched/queue/recent_use.h"
#include "sched/quota/ledger.h"
#include "sched/quota/quota_request.h"
#include "sched/state/marks.h"

static void
note_room(struct quota_node *node)
{
    VEC_FOR_EACH (fq, &node->quotas) {
        (*fq)->prune.cached_room = ledger_available(*fq, LEDGER_PLANNED);
    }
}

/* If a cohort has as much room as before, so has every node under it that has not changed. */
static bool
has_as_much_room(const struct quota_node *node)
{
    VEC_FOR_EACH (fq, &node->quotas) {
        if (ledger_available(*fq, LEDGER_PLANNED) < (*fq)->prune.cached_room) {
            return false;
        }
    }
    return true;
}

static bool
review(struct quota_node *node)
{
    if (node->is_queue) {
        const struct queue *queue = node_queue(node);
        node->prune.head_cached =
            node->prune.head_cached &&
            (!node->order.winner || charges_fit(&queue->head.charges, LEDGER_PLANNED));
    } else if (!node->prune.head_cached || !has_as_much_room(node)) {
        VEC_FOR_EACH (child, &node->children) {
            node->prune.head_cached &= review(*child);
        }
        note_room(node);
    }
    return node->prune.head_cached;
}

static void
forget_aged_heads(const struct sched *sched, struct cohort_tree *tree)
{
    tree->prune.heads_age_at = USEC_NEVER;
    VEC_FOR_EACH (item, &tree->queues) {
        struct queue *queue = *item;
        if (queue->order.n_aging && queue->order.ages_at <= sched->order.now) {
            node_invalidate_head(&queue->node);
        } else if (queue->order.n_aging) {
            tree->prune.heads_age_at = MIN(tree->prune.heads_age_at, queue->order.ages_at);
        }
    }
}

void
head_cache_review(struct sched *sched, struct cohort_tree *tree)
{
    recent_use_settle(sched);
    if (tree->prune.heads_age_at <= sched->order.now) {
        forget_aged_heads(sched, tree);
    }
    VEC_FOR_EACH (root, &tree->roots) {
        review(*root);
    }
}

/* Whether the head is the first shape of its queue but for those that steady limits pass over. */
static bool
leads_steadily(struct sched *sched, const struct queue *queue)
{
    const shape_vec *shapes = &queue->pending.shapes;
    for (size_t i = 1; i <= queue->pending.n_passed; i++) {
        const struct shape *shape = shapes->items[shapes->n - i];
        if (queue_blocks(queue) || shape->state != SHAPE_READY || shape->request->inadmissible ||
            shape->parked != queue->node.tree->retry.id ||
            shape->code != park_code(PARK_LIMIT, 0) || !limits_are_steady(sched, shape)) {
            return false;
        }
    }
    return !queue->order.holder && limits_are_steady(sched, queue->head.entry->shape);
}

static bool
cache_head(struct sched *sched, const struct queue *queue)
{
    if (!queue->cycle.contending) {
        return !queue->pending.shapes.n;
    }
    if (queue->order.n_aging) {
        usec_t *ages_at = &queue->node.tree->prune.heads_age_at;
        *ages_at = MIN(*ages_at, queue->order.ages_at);
    }
    const struct quota_request *request = queue->head.entry->shape->request;
    return queue->head.outcome == OUTCOME_FITS && request_has_single_flavors(request) &&
           !request->placed && request->elastic < 0 && leads_steadily(sched, queue);
}

/* Adds 'node' to 'ranking' if it has a head, first ranking its children unless that is cached. */
static void
rank(struct sched *sched, struct quota_node *node, heap_t *ranking)
{
    if (!node->prune.head_cached) {
        node->prune.head_cached = !node->is_queue || cache_head(sched, node_queue(node));
        node->order.ranking.n = 0;
        VEC_FOR_EACH (child, &node->children) {
            rank(sched, *child, &node->order.ranking);
            node->prune.head_cached &= (*child)->prune.head_cached;
        }
        node->order.winner = NULL;
        if (node->is_queue ? node_queue(node)->cycle.contending : node->order.ranking.n) {
            head_order_rate(sched, node);
        }
    }
    if (node->order.winner) {
        head_order_enter(ranking, node);
    }
}

void
head_cache_rank(struct sched *sched, const struct cohort_tree *tree)
{
    sched->cycle.ranking.n = 0;
    VEC_FOR_EACH (root, &tree->roots) {
        rank(sched, *root, &sched->cycle.ranking);
    }
}
