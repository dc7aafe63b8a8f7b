/* head_order.h: the order in which the heads of one round are handled.
 *
 * Without fair sharing, those that borrow least go first.  With it, each cohort fields the head of
 * the child that would have the lowest share, judged anew after each head by what it booked.  Ties
 * go to priority, then age. */
#pragma once

#include "sched/state/state.h"

/* Enters the heads of 'sched->cycle.heads', which have their proposals. */
void head_order_start(struct sched *sched);

/* The queue whose head is next, or NULL. */
struct queue *head_order_first(const struct sched *sched);

/* Once its head has been handled, takes that queue out or, if it 'stays', enters its new head. */
void head_order_advance(struct sched *sched, bool stays);

/* What order_start() is built from: measuring a member with the first head under it, once its own
 * rivals are ranked, and then ranking it among its siblings. */
void head_order_rate(const struct sched *sched, struct quota_node *node);
void head_order_enter(heap_t *ranking, struct quota_node *node);
