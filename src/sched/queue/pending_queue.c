#include "pending_queue.h"

#include <string.h>

#include "local_queue.h"
#include "sched/limits/limit_table.h"
#include "sched/quota/quota_request.h"
#include "sched/state/marks.h"

int
entries_compare_age(const struct sched_entry *a_, const struct sched_entry *b_)
{
    const struct sched_workload *a = &a_->workload, *b = &b_->workload;
    if (a->queued_at != b->queued_at) {
        return COMPARE(a->queued_at, b->queued_at);
    }
    /* Whole seconds mean that Kueue queued both workloads, and Kueue breaks ties by UID. */
    if (a->queued_at % USEC_SECOND == 0 && a->uid != b->uid) {
        return strcmp(str_or(a->uid, ""), str_or(b->uid, ""));
    }
    if (a->namespace != b->namespace) {
        return strcmp(a->namespace, b->namespace);
    }
    /* A workload that was deleted may for a moment share its name with the next. */
    return a->name != b->name ? strcmp(a->name, b->name) : COMPARE((uintptr_t) a, (uintptr_t) b);
}

static bool
entry_before(const void *a, const void *b)
{
    return entries_compare(a, b) < 0;
}

static void
entry_moved(void *entry, size_t slot)
{
    ((struct sched_entry *) entry)->slot = (uint32_t) slot;
}

static const struct heap_order shape_order = {entry_before, entry_moved};

static bool
queued_before(const void *a, const void *b)
{
    double a_rank = ((const struct sched_entry *) a)->shape->request->local_queue->rank;
    double b_rank = ((const struct sched_entry *) b)->shape->request->local_queue->rank;
    return a_rank != b_rank ? a_rank < b_rank : entry_before(a, b);
}

/* The index at which 'shape' is, or belongs, in the pending queue. */
static size_t
find_slot(const struct queue *queue, const struct shape *shape)
{
    size_t low = 0, high = queue->pending.shapes.n;
    if (high && queue->pending.shapes.items[high - 1] == shape) {
        return high - 1;
    }
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (queued_before(shape_front(shape), shape_front(queue->pending.shapes.items[middle]))) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* Call this after adding or removing a shape that has 'ahead' others before it. */
static void
note_change(struct sched *sched, struct queue *queue, size_t ahead)
{
    node_invalidate_bounds(&queue->node);
    if (queue->spec && queue_blocks(queue)) {
        if (ahead > queue->pending.n_passed) {
            return;
        }
        /* The head may have changed, and with it what is set aside from other queues. */
        tree_wake(sched, queue->node.tree);
    }
    queue->pending.n_passed = MIN(queue->pending.n_passed, ahead);
    queue_wake(sched, queue);
}

static void
insert_shape(struct sched *sched, struct shape *shape)
{
    if (shape->request->local_queue->active) {
        struct queue *queue = shape_queue(shape);
        size_t slot = find_slot(queue, shape), ahead = queue->pending.shapes.n - slot;
        VEC_INSERT(&queue->pending.shapes, slot, shape);
        note_change(sched, queue, ahead);
    }
}

static void
remove_shape(struct sched *sched, struct shape *shape)
{
    if (shape->request->local_queue->active) {
        struct queue *queue = shape_queue(shape);
        size_t slot = find_slot(queue, shape);
        VEC_REMOVE(&queue->pending.shapes, slot);
        if (queue->node.tree && queue->node.tree->awaits_leavers) {
            tree_wake(sched, queue->node.tree);
        }
        note_change(sched, queue, queue->pending.shapes.n - slot);
    }
}

void
pending_queue_insert_local_queue(struct sched *sched, struct local_queue_state *local_queue)
{
    LIST_FOR_EACH_ITEM (struct quota_request, request, local_queue_link, &local_queue->requests) {
        LIST_FOR_EACH_ITEM (struct shape, shape, request_link, &request->shapes) {
            insert_shape(sched, shape);
        }
    }
}

void
pending_queue_remove_local_queue(struct sched *sched, struct local_queue_state *local_queue)
{
    LIST_FOR_EACH_ITEM (struct quota_request, request, local_queue_link, &local_queue->requests) {
        LIST_FOR_EACH_ITEM (struct shape, shape, request_link, &request->shapes) {
            remove_shape(sched, shape);
        }
    }
}

static const void *
shape_key(int32_t priority, enum shape_state state, struct limit_key limits)
{
    return table_number(((uint64_t) (uint32_t) priority << 2 | state) ^ limits.hash);
}

static struct shape *
shape_get(struct sched *sched, struct quota_request *request, const struct sched_entry *entry)
{
    int32_t priority = entry->workload.priority;
    enum shape_state state = entry->workload.held    ? SHAPE_HELD
                             : entry->workload.claim ? SHAPE_CLAIMING
                                                     : SHAPE_READY;
    struct limit_key limits = limits_key(sched, request->local_queue->queue, entry);
    struct shape *shape = table_find(&sched->shapes, request, shape_key(priority, state, limits));
    if (!shape) {
        shape = xmalloc(sizeof *shape);
        *shape = (struct shape){request, limits, .state = state, .priority = priority};
        list_append(&request->shapes, &shape->request_link);
        table_put(&sched->shapes, request, shape_key(priority, state, limits), shape);
    }
    return shape;
}

static void
enter_shape(struct sched *sched, struct sched_entry *entry, struct quota_request *request)
{
    struct shape *shape = shape_get(sched, request, entry);
    bool leads = !shape->entries.n || entry_before(entry, shape_front(shape));
    if (leads && shape->entries.n) {
        remove_shape(sched, shape);
    }
    entry->shape = shape;
    heap_push(&shape->entries, &shape_order, entry);
    if (leads) {
        shape->parked = 0; /* An older workload may be allowed to preempt more. */
        insert_shape(sched, shape);
    }
    if (request->local_queue->active && request->local_queue->queue->spec &&
        request->local_queue->queue->spec->backfill) {
        tree_wake(sched, request->local_queue->queue->node.tree);
    }
    mark_wait_unreported(sched, entry);
}

/* Returns the entry's quota request, which may now have no shape. */
static struct quota_request *
exit_shape(struct sched *sched, struct sched_entry *entry)
{
    struct shape *shape = entry->shape;
    struct quota_request *request = shape->request;
    bool led = !entry->slot;
    if (led) {
        remove_shape(sched, shape);
    }
    heap_remove(&shape->entries, &shape_order, entry->slot);
    entry->shape = NULL;
    list_remove(&entry->unreported_link);
    if (!shape->entries.n) {
        table_remove(&sched->shapes, request,
                     shape_key(shape->priority, shape->state, shape->limits));
        list_remove(&shape->request_link);
        VEC_DESTROY(&shape->entries);
        free(shape);
    } else if (led) {
        insert_shape(sched, shape);
    }
    return request;
}

static void
count_pending(struct sched *sched, struct local_queue_state *local_queue, int delta)
{
    local_queue->n_pending += (size_t) delta;
    mark_local_queue_changed(sched, local_queue);
    if (local_queue->active) {
        local_queue->queue->n_pending += (size_t) delta;
        mark_node_changed(sched, &local_queue->queue->node);
    }
}

void
pending_queue_join(struct sched *sched, struct sched_entry *entry)
{
    const struct sched_workload *workload = &entry->workload;
    struct local_queue_state *local_queue =
        local_queue_get(sched, workload->namespace, workload->local_queue);
    enter_shape(sched, entry, request_get(sched, local_queue, workload->demand));
    count_pending(sched, local_queue, 1);
}

void
pending_queue_leave(struct sched *sched, struct sched_entry *entry)
{
    struct quota_request *request = exit_shape(sched, entry);
    struct local_queue_state *local_queue = request->local_queue;
    count_pending(sched, local_queue, -1);
    request_release(sched, request);
    local_queue_release(sched, local_queue);
}

void
pending_queue_rejoin(struct sched *sched, struct sched_entry *entry)
{
    enter_shape(sched, entry, exit_shape(sched, entry));
}

void
pending_queue_rekey(struct sched *sched)
{
    VEC(struct sched_entry *) moving = {0};
    TABLE_FOR_EACH (struct shape, shape, &sched->shapes) {
        const struct queue *queue = shape_queue(shape);
        VEC_FOR_EACH (entry, &shape->entries) {
            if (limits_key(sched, queue, *entry).hash != shape->limits.hash) {
                VEC_PUSH(&moving, *entry);
            } else if (queue && queue->limits.changed) {
                mark_wait_unreported(sched, *entry);
            }
        }
    }
    /* From the end of each heap, so that a shape's front leaves last. */
    for (size_t i = moving.n; i--;) {
        pending_queue_rejoin(sched, moving.items[i]);
    }
    VEC_DESTROY(&moving);
}

static bool
can_be_head(const struct queue *queue, const struct shape *shape)
{
    if (queue->spec->backfill) {
        return shape->state == SHAPE_READY && shape->unreservable != queue->node.tree->retry.id;
    }
    return queue->spec->strict_fifo ? shape->state != SHAPE_HELD
                                    : shape->state == SHAPE_READY && !shape_is_parked(shape, queue);
}

struct shape *
pending_queue_head(struct sched *sched, struct queue *queue)
{
    for (; queue->pending.n_passed < queue->pending.shapes.n; queue->pending.n_passed++) {
        struct shape *shape =
            queue->pending.shapes.items[queue->pending.shapes.n - 1 - queue->pending.n_passed];
        if (shape->request->inadmissible || !can_be_head(queue, shape)) {
            continue;
        }
        if (shape->state == SHAPE_CLAIMING || !limits_pass_over(sched, shape, NULL)) {
            return shape;
        }
        shape->parked = queue->node.tree->retry.id;
        mark_park_reason(sched, queue, shape, PARK_LIMIT, 0);
    }
    return NULL;
}

size_t
pending_queue_list(const struct queue *queue, void **owners, size_t max)
{
    static const struct heap_order order = {queued_before, NULL};

    size_t n = 0, n_shapes = queue->pending.shapes.n;

    /* The next workload is the front of the next shape, or a heap child of one that is listed. */
    heap_t frontier = {0};
    if (n_shapes) {
        heap_push(&frontier, &order, shape_front(queue->pending.shapes.items[--n_shapes]));
    }
    while (n < max && frontier.n) {
        const struct sched_entry *entry = frontier.items[0];
        const heap_t *peers = &entry->shape->entries;
        heap_remove(&frontier, &order, 0);
        owners[n++] = entry->owner;
        if (!entry->slot && n_shapes) {
            heap_push(&frontier, &order, shape_front(queue->pending.shapes.items[--n_shapes]));
        }
        for (size_t i = 1; i <= 2 && 2 * (size_t) entry->slot + i < peers->n; i++) {
            heap_push(&frontier, &order, peers->items[2 * (size_t) entry->slot + i]);
        }
    }
    VEC_DESTROY(&frontier);
    return n;
}
