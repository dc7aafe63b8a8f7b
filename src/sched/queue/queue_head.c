#include "queue_head.h"

#include "pending_queue.h"
#include "sched/limits/limit_table.h"
#include "sched/quota/quota_request.h"
#include "sched/state/marks.h"
#include "shape_groups.h"

/* With fewer, a look at each group saves nothing. */
#define MIN_SHAPES_PER_GROUP 16

/* Passing shapes mostly waits for memory, so each is asked for this many ahead. */
#define PREFETCH_DISTANCE 6

static bool
can_be_head(const struct queue *queue, const struct shape *shape)
{
    if (shape->request->inadmissible) {
        return false;
    }
    if (queue->spec->backfill) {
        return shape->state == SHAPE_READY && shape->unreservable != queue->node.tree->retry.id;
    }
    return queue->spec->strict_fifo ? shape->state != SHAPE_HELD
                                    : shape->state == SHAPE_READY && !shape_is_parked(shape, queue);
}

static bool
is_passed_over(struct sched *sched, const struct shape *shape)
{
    return shape->state != SHAPE_CLAIMING && limits_pass_over(sched, shape);
}

/* Whether no shape can be the head, as far as that shows without a look at every one. */
static bool
all_groups_are_parked(struct sched *sched, struct queue *queue)
{
    const shape_vec *samples = queue_sample_shapes(sched, queue);
    if (samples->n > queue->pending.shapes.n / MIN_SHAPES_PER_GROUP) {
        return false;
    }
    VEC_FOR_EACH (sample, samples) {
        if ((*sample)->group ? !group_is_parked(*sample, queue) : can_be_head(queue, *sample)) {
            return false;
        }
    }
    return true;
}

/* Parks the group of a shape that is passed over, if that goes for all its shapes. */
static bool
park_refused_group(struct queue *queue, struct shape *shape)
{
    if (!shape->answer.by_pairs || !shape->group || !queue_groups_shapes(queue)) {
        return false;
    }
    shape_park(queue, shape);
    shape->group->code = shape->code;
    return true;
}

static struct shape *
first_in_order(struct sched *sched, struct queue *queue)
{
    if (queue->pending.shapes.n >= MIN_SHAPES_PER_GROUP && all_groups_are_parked(sched, queue)) {
        queue->pending.n_passed = queue->pending.shapes.n;
    }
    for (; queue->pending.n_passed < queue->pending.shapes.n; queue->pending.n_passed++) {
        size_t slot = queue->pending.shapes.n - 1 - queue->pending.n_passed;
        struct shape *shape = queue->pending.shapes.items[slot];
        __builtin_prefetch(queue->pending.shapes.items[slot - MIN(slot, PREFETCH_DISTANCE)]);
        if (!can_be_head(queue, shape)) {
            continue;
        }
        if (!is_passed_over(sched, shape)) {
            return shape;
        }
        shape->parked = queue->node.tree->retry.id;
        if (!shape->answer.marked) {
            mark_park_reason(sched, queue, shape, PARK_LIMIT, 0);
            shape->answer.marked = true;
        }
        if (park_refused_group(queue, shape) && all_groups_are_parked(sched, queue)) {
            queue->pending.n_passed = queue->pending.shapes.n - 1;
        }
    }
    return NULL;
}

struct shape *
queue_holder_shape(struct sched *sched, const struct queue *queue)
{
    struct shape *shape = queue->order.holder ? queue->order.holder->shape : NULL;
    return shape && can_be_head(queue, shape) && queue->spec->backfill &&
                   !is_passed_over(sched, shape)
               ? shape
               : NULL;
}

bool
takes_reservation(const struct keyed_entry *challenger, const struct keyed_entry *holder)
{
    const struct sched_workload *its = &challenger->entry->workload;
    bool put_first = its->pinned || (its->place && its->user == holder->entry->workload.user);
    int order = COMPARE(challenger->entry->shape->priority, holder->entry->shape->priority);
    return challenger->key.priority >= holder->key.priority && (order > 0 || (!order && put_first));
}

/* The holder's shape, or the first before it that takes the reservation. */
static struct shape *
first_with_reservation(struct sched *sched, const struct queue *queue, struct shape *held)
{
    struct keyed_entry holder = {held->order.key, shape_front(held)};
    for (size_t i = queue->pending.shapes.n - queue->pending.n_passed; i--;) {
        struct shape *shape = queue->pending.shapes.items[i];
        if (shape == held ||
            (takes_reservation(&(struct keyed_entry){shape->order.key, shape_front(shape)},
                               &holder) &&
             can_be_head(queue, shape) && !is_passed_over(sched, shape))) {
            return shape;
        }
    }
    return held;
}

bool
queue_preempts_aged(const struct queue *queue)
{
    return queue->order.n_aging && queue->spec->within_queue && !queue->node.min_runtime;
}

struct shape *
head_gives_way_to(struct sched *sched, const struct shape *head)
{
    const struct queue *queue = shape_queue(head);
    if (!queue_preempts_aged(queue) || !queue_blocks(queue) || head->state != SHAPE_READY) {
        return NULL;
    }
    for (size_t i = pending_queue_slot(queue, head); i--;) {
        struct shape *shape = queue->pending.shapes.items[i];
        if (shape->order.key.rank != head->order.key.rank ||
            shape->order.key.priority <= head->priority) {
            break;
        }
        if (shape->priority > head->priority && can_be_head(queue, shape) &&
            !is_passed_over(sched, shape)) {
            return shape;
        }
    }
    return NULL;
}

struct shape *
pending_queue_head(struct sched *sched, struct queue *queue)
{
    pending_queue_sort(sched, queue);
    struct shape *head = first_in_order(sched, queue), *other;
    if (!head || !queue_blocks(queue)) {
        return head;
    }
    struct shape *held = queue_holder_shape(sched, queue);
    head = held ? first_with_reservation(sched, queue, held) : head;
    while (shape_is_parked(head, queue) && (other = head_gives_way_to(sched, head))) {
        head = other;
    }
    return head;
}
