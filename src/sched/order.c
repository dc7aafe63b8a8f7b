#include "order.h"

#include "backlog.h"
#include "lineup.h"
#include "share.h"

static bool
rival_before(const void *a_, const void *b_)
{
    const struct member *a = a_, *b = b_;
    if (a->winner_borrows != b->winner_borrows) {
        return b->winner_borrows;
    }
    if (a->winner_share != b->winner_share) {
        return a->winner_share < b->winner_share;
    }
    return entries_compare(a->winner->head.entry, b->winner->head.entry) < 0;
}

static const struct heap_order rival_order = {rival_before, NULL};

static struct member *
parent_in_order(const struct sched *sched, const struct member *member)
{
    return sched->policy->fair_sharing ? member->parent : NULL;
}

static heap_t *
rivals_of(struct sched *sched, const struct member *member)
{
    struct member *parent = parent_in_order(sched, member);
    return parent ? &parent->rivals : &sched->rivals;
}

void
order_field_winner(const struct sched *sched, struct member *member)
{
    member->winner = member->is_queue ? member_queue(member)
                                      : ((struct member *) member->rivals.items[0])->winner;
    const struct proposal *head = &member->winner->head;
    if (parent_in_order(sched, member)) {
        member->winner_share = share_with(member, &head->charges, &member->winner_borrows);
    } else {
        member->winner_share = sched->policy->fair_sharing ? 0 : head->level;
        member->winner_borrows = false;
    }
}

void
order_enter(heap_t *rivals, struct member *member)
{
    heap_push(rivals, &rival_order, member);
}

static void
rank_rivals(const struct sched *sched, heap_t *rivals)
{
    size_t n = rivals->n;
    for (rivals->n = 0; rivals->n < n;) {
        struct member *member = rivals->items[rivals->n];
        if (!member->is_queue) {
            rank_rivals(sched, &member->rivals);
        }
        order_field_winner(sched, member);
        heap_fix(rivals, &rival_order, rivals->n++);
    }
}

void
order_start(struct sched *sched)
{
    uint64_t round = ++sched->stamp;
    sched->rivals.n = 0;
    VEC_FOR_EACH (queue, &sched->heads) {
        for (struct member *member = &(*queue)->member; member;) {
            struct member *parent = parent_in_order(sched, member);
            bool entered = parent && parent->round == round;
            if (parent && !entered) {
                parent->round = round;
                parent->rivals.n = 0;
            }
            heap_t *rivals = rivals_of(sched, member);
            VEC_PUSH(rivals, member);
            member = entered ? NULL : parent;
        }
    }
    rank_rivals(sched, &sched->rivals);
}

struct queue *
order_first(const struct sched *sched)
{
    return sched->rivals.n ? ((struct member *) sched->rivals.items[0])->winner : NULL;
}

void
order_advance(struct sched *sched, bool stays)
{
    lineup_break(&order_first(sched)->member);
    for (struct member *member = &order_first(sched)->member; member;
         member = parent_in_order(sched, member)) {
        heap_t *rivals = rivals_of(sched, member);
        if (member->is_queue ? !stays : !member->rivals.n) {
            heap_remove(rivals, &rival_order, 0);
        } else {
            order_field_winner(sched, member);
            heap_fix(rivals, &rival_order, 0);
        }
    }
}
