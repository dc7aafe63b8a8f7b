/* order_key.h: which of two waiting workloads goes first.  docs/priority.md has the rules. */
#pragma once

#include "sched/state/state.h"

/* Earlier arrival first.  Ties go by UID at a whole second, and else by namespace and name. */
int entries_compare_age(const struct sched_entry *a, const struct sched_entry *b);

/* Compares all but the places. */
static inline int
order_keys_compare_standing(const struct order_key *a, const struct order_key *b)
{
    return a->rank != b->rank           ? COMPARE(a->rank, b->rank)
           : a->priority != b->priority ? COMPARE(b->priority, a->priority)
           : a->pinned != b->pinned     ? COMPARE(b->pinned, a->pinned)
                                        : COMPARE(a->use, b->use);
}

/* 0 leaves the order to entries_compare_age(). */
static inline int
order_keys_compare(const struct order_key *a, const struct order_key *b)
{
    int order = order_keys_compare_standing(a, b);
    return order ? order : COMPARE(a->place, b->place);
}

struct keyed_entry {
    struct order_key key;
    struct sched_entry *entry;
};

static inline bool
keyed_entry_before(const struct keyed_entry *a, const struct keyed_entry *b)
{
    int order = order_keys_compare(&a->key, &b->key);
    return (order ? order : entries_compare_age(a->entry, b->entry)) < 0;
}

/* Any workload of a shape that is in its pending queue, with its key at 'now'. */
struct keyed_entry keyed_entry_at(struct sched_entry *entry, usec_t now);

/* Whether 'a' is, or would be, before 'b' in 'queue', leaving ranks aside.  Either may hold quota.
 */
bool entry_goes_before(const struct sched *sched, const struct queue *queue,
                       const struct sched_entry *a, const struct sched_entry *b);

/* Sets 'shape->order.key' and 'ages_at', for a shape that is about to enter its pending queue. */
void shape_update_key(struct sched *sched, struct shape *shape);

/* Whether time alone can change the order in 'queue'. */
static inline bool
queue_order_is_timed(const struct queue *queue)
{
    return queue->order.n_aging || queue->order.scope;
}
