/* head_order.h: the order in which the heads of one cycle are handled.
 *
 * Without fair sharing, the heads that borrow least go first.  With it, each cohort puts forward
 * the head of the child that would have the lowest share, and shares are computed again after each
 * head.  Ties go by the heads' keys, in which recent use counts only under a common target. */
#pragma once

#include "sched/state/state.h"

/* Orders the heads in 'cycle.heads', which must be nominated. */
void head_order_start(struct sched *sched);

/* The queue whose head is next, or NULL. */
struct queue *head_order_first(const struct sched *sched);

/* Removes the first queue from the order or, if it 'stays', ranks it again by its new head. */
void head_order_advance(struct sched *sched, bool stays);

/* The steps of head_order_start(), for prune/head_cache.c.  The first rates a node by the first
 * head under it, once its children are ranked.  The second ranks the node among its siblings. */
void head_order_rate(const struct sched *sched, struct quota_node *node);
void head_order_enter(heap_t *ranking, struct quota_node *node);
