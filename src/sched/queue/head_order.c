#include "head_order.h"

#include "order_key.h"
#include "recent_use.h"
#include "sched/quota/share.h"
#include "sched/state/marks.h"

static bool
ranking_before(const void *a_, const void *b_)
{
    const struct quota_node *a = a_, *b = b_;
    if (a->order.winner_borrows != b->order.winner_borrows) {
        return b->order.winner_borrows;
    }
    if (a->order.winner_share != b->order.winner_share) {
        return a->order.winner_share < b->order.winner_share;
    }
    int order = order_keys_compare(&a->order.winner_key, &b->order.winner_key);
    return (order ? order
                  : entries_compare_age(a->order.winner->head.entry, b->order.winner->head.entry)) <
           0;
}

static const struct heap_order ranking_order = {ranking_before, NULL};

/* Without fair sharing the order is flat, but the queues whose users are compared form a group. */
static struct quota_node *
parent_in_order(const struct sched *sched, const struct quota_node *node)
{
    if (sched->policy->fair_sharing) {
        return node->parent;
    }
    const struct use_scope *scope = node->is_queue ? node_queue(node)->order.scope : NULL;
    return scope && scope->node != node ? scope->node : NULL;
}

static heap_t *
ranking_of(struct sched *sched, const struct quota_node *node)
{
    struct quota_node *parent = parent_in_order(sched, node);
    return parent ? &parent->order.ranking : &sched->cycle.ranking;
}

void
head_order_rate(const struct sched *sched, struct quota_node *node)
{
    const struct quota_node *parent = parent_in_order(sched, node);
    if (node->is_queue) {
        node->order.winner = node_queue(node);
        node->order.winner_key = node->order.winner->head.entry->shape->order.key;
        node->order.winner_key.rank = 0;
    } else {
        const struct quota_node *first = node->order.ranking.items[0];
        node->order.winner = first->order.winner;
        node->order.winner_key = first->order.winner_key;
    }
    const struct use_scope *scope = node->order.winner->order.scope;
    if (scope && node->depth <= scope->node->depth) {
        node->order.winner_key.use = 0; /* Its siblings are not under the policy's target. */
    }

    const struct nomination *head = &node->order.winner->head;
    if (parent && sched->policy->fair_sharing) {
        node->order.winner_share = share_with(node, &head->charges, &node->order.winner_borrows);
    } else {
        node->order.winner_share = sched->policy->fair_sharing ? 0 : head->level;
        node->order.winner_borrows = false;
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
            rank_children(sched, &node->order.ranking);
        }
        head_order_rate(sched, node);
        heap_fix(ranking, &ranking_order, ranking->n++);
    }
}

void
head_order_start(struct sched *sched)
{
    uint64_t cycle = ++sched->stamp;
    sched->cycle.ranking.n = 0;
    VEC_FOR_EACH (queue, &sched->cycle.heads) {
        for (struct quota_node *node = &(*queue)->node; node;) {
            struct quota_node *parent = parent_in_order(sched, node);
            bool entered = parent && parent->order.stamp == cycle;
            if (parent && !entered) {
                parent->order.stamp = cycle;
                parent->order.ranking.n = 0;
            }
            heap_t *ranking = ranking_of(sched, node);
            VEC_PUSH(ranking, node);
            node = entered ? NULL : parent;
        }
    }
    rank_children(sched, &sched->cycle.ranking);
}

struct queue *
head_order_first(const struct sched *sched)
{
    return sched->cycle.ranking.n
               ? ((struct quota_node *) sched->cycle.ranking.items[0])->order.winner
               : NULL;
}

void
head_order_advance(struct sched *sched, bool stays)
{
    node_invalidate_head(&head_order_first(sched)->node);
    for (struct quota_node *node = &head_order_first(sched)->node; node;
         node = parent_in_order(sched, node)) {
        heap_t *ranking = ranking_of(sched, node);
        if (node->is_queue ? !stays : !node->order.ranking.n) {
            heap_remove(ranking, &ranking_order, 0);
        } else {
            head_order_rate(sched, node);
            heap_fix(ranking, &ranking_order, 0);
        }
    }
}
