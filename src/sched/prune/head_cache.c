#include "head_cache.h"

#include "sched/queue/head_order.h"
#include "sched/quota/ledger.h"
#include "sched/quota/quota_request.h"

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

void
head_cache_review(const struct cohort_tree *tree)
{
    VEC_FOR_EACH (root, &tree->roots) {
        review(*root);
    }
}

static bool
can_cache_head(const struct queue *queue)
{
    if (!queue->cycle.contending) {
        return !queue->pending.shapes.n;
    }
    const struct quota_request *request = queue->head.entry->shape->request;
    return queue->head.outcome == OUTCOME_FITS && !queue->pending.n_passed &&
           request_has_single_flavors(request) && !queue->head.entry->shape->limits.rows &&
           !request->placed && request->elastic < 0;
}

/* Adds 'node' to 'ranking' if it has a head, first ranking its children unless that is cached. */
static void
rank(const struct sched *sched, struct quota_node *node, heap_t *ranking)
{
    if (!node->prune.head_cached) {
        node->prune.head_cached = !node->is_queue || can_cache_head(node_queue(node));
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
