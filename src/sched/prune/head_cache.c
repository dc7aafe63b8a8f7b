#include "head_cache.h"

#include "sched/queue/head_order.h"
#include "sched/queue/quota_request.h"

static void
note_room(struct quota_node *node)
{
    VEC_FOR_EACH (fq, &node->quotas) {
        (*fq)->cached_room = ledger_available(*fq, LEDGER_PLANNED);
    }
}

/* If so, every cell under it has at least the room that it had. */
static bool
has_as_much_room(const struct quota_node *node)
{
    VEC_FOR_EACH (fq, &node->quotas) {
        if (ledger_available(*fq, LEDGER_PLANNED) < (*fq)->cached_room) {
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
        node->head_cached = node->head_cached &&
                            (!node->winner || charges_fit(&queue->head.charges, LEDGER_PLANNED));
    } else if (!node->head_cached || !has_as_much_room(node)) {
        VEC_FOR_EACH (child, &node->children) {
            node->head_cached &= review(*child);
        }
        note_room(node);
    }
    return node->head_cached;
}

bool
head_cache_review(const struct sched *sched, const struct cohort_tree *tree)
{
    if (!sched_may_shortcut(sched) || !sched->policy->fair_sharing ||
        !list_is_empty(&tree->claimants)) {
        return false;
    }
    VEC_FOR_EACH (root, &tree->roots) {
        review(*root);
    }
    return true;
}

static bool
can_cache_head(const struct queue *queue)
{
    if (!queue->contending) {
        return !queue->shapes.n;
    }
    const struct quota_request *request = queue->head.entry->shape->request;
    return queue->head.outcome == OUTCOME_FITS && !queue->n_passed &&
           request_has_single_flavors(request) && !request->placed && request->elastic < 0;
}

/* Enters a member among 'rivals', if it has a head. */
static void
rank(const struct sched *sched, struct quota_node *node, heap_t *ranking)
{
    if (!node->head_cached) {
        node->head_cached = !node->is_queue || can_cache_head(node_queue(node));
        node->ranking.n = 0;
        VEC_FOR_EACH (child, &node->children) {
            rank(sched, *child, &node->ranking);
            node->head_cached &= (*child)->head_cached;
        }
        node->winner = NULL;
        if (node->is_queue ? node_queue(node)->contending : node->ranking.n) {
            head_order_rate(sched, node);
        }
    }
    if (node->winner) {
        head_order_enter(ranking, node);
    }
}

void
head_cache_rank(struct sched *sched, const struct cohort_tree *tree)
{
    sched->ranking.n = 0;
    VEC_FOR_EACH (root, &tree->roots) {
        rank(sched, *root, &sched->ranking);
    }
}
