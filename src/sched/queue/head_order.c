#include "head_order.h"

#include "pending_queue.h"
#include "sched/prune/head_cache.h"
#include "sched/quota/share.h"

static bool
ranking_before(const void *a_, const void *b_)
{
    const struct quota_node *a = a_, *b = b_;
    if (a->winner_borrows != b->winner_borrows) {
        return b->winner_borrows;
    }
    if (a->winner_share != b->winner_share) {
        return a->winner_share < b->winner_share;
    }
    return entries_compare(a->winner->head.entry, b->winner->head.entry) < 0;
}

static const struct heap_order ranking_order = {ranking_before, NULL};

static struct quota_node *
parent_in_order(const struct sched *sched, const struct quota_node *node)
{
    return sched->policy->fair_sharing ? node->parent : NULL;
}

static heap_t *
ranking_of(struct sched *sched, const struct quota_node *node)
{
    struct quota_node *parent = parent_in_order(sched, node);
    return parent ? &parent->ranking : &sched->ranking;
}

void
head_order_rate(const struct sched *sched, struct quota_node *node)
{
    node->winner =
        node->is_queue ? node_queue(node) : ((struct quota_node *) node->ranking.items[0])->winner;
    const struct nomination *head = &node->winner->head;
    if (parent_in_order(sched, node)) {
        node->winner_share = share_with(node, &head->charges, &node->winner_borrows);
    } else {
        node->winner_share = sched->policy->fair_sharing ? 0 : head->level;
        node->winner_borrows = false;
    }
}

void
head_order_enter(heap_t *ranking, struct quota_node *node)
{
    heap_push(ranking, &ranking_order, node);
}

static void
rank_children(const struct sched *sched, heap_t *ranking)
{
    size_t n = ranking->n;
    for (ranking->n = 0; ranking->n < n;) {
        struct quota_node *node = ranking->items[ranking->n];
        if (!node->is_queue) {
            rank_children(sched, &node->ranking);
        }
        head_order_rate(sched, node);
        heap_fix(ranking, &ranking_order, ranking->n++);
    }
}

void
head_order_start(struct sched *sched)
{
    uint64_t cycle = ++sched->stamp;
    sched->ranking.n = 0;
    VEC_FOR_EACH (queue, &sched->heads) {
        for (struct quota_node *node = &(*queue)->node; node;) {
            struct quota_node *parent = parent_in_order(sched, node);
            bool entered = parent && parent->cycle == cycle;
            if (parent && !entered) {
                parent->cycle = cycle;
                parent->ranking.n = 0;
            }
            heap_t *ranking = ranking_of(sched, node);
            VEC_PUSH(ranking, node);
            node = entered ? NULL : parent;
        }
    }
    rank_children(sched, &sched->ranking);
}

struct queue *
head_order_first(const struct sched *sched)
{
    return sched->ranking.n ? ((struct quota_node *) sched->ranking.items[0])->winner : NULL;
}

void
head_order_advance(struct sched *sched, bool stays)
{
    node_invalidate_head(&head_order_first(sched)->node);
    for (struct quota_node *node = &head_order_first(sched)->node; node;
         node = parent_in_order(sched, node)) {
        heap_t *ranking = ranking_of(sched, node);
        if (node->is_queue ? !stays : !node->ranking.n) {
            heap_remove(ranking, &ranking_order, 0);
        } else {
            head_order_rate(sched, node);
            heap_fix(ranking, &ranking_order, 0);
        }
    }
}
