#include "pending_queue.h"

#include <string.h>

#include "local_queue.h"
#include "priority.h"
#include "recent_use.h"
#include "sched/limits/limit_table.h"
#include "sched/quota/quota_request.h"
#include "sched/state/marks.h"
#include "shape_groups.h"

/* The workloads of a shape differ only in their places. */
static bool
entry_before(const void *a_, const void *b_)
{
    const struct sched_entry *a = a_, *b = b_;
    int order = COMPARE(workload_place(&a->workload), workload_place(&b->workload));
    return (order ? order : entries_compare_age(a, b)) < 0;
}

static void
entry_moved(void *entry, size_t slot)
{
    ((struct sched_entry *) entry)->slot = (uint32_t) slot;
}

static const struct heap_order shape_order = {entry_before, entry_moved};

static bool
shape_before(const struct shape *a, const struct shape *b)
{
    int order = order_keys_compare(&a->order.key, &b->order.key);
    return (order ? order : entries_compare_age(shape_front(a), shape_front(b))) < 0;
}

/* The first slot from 'low' until 'high' whose shape is not behind 'shape'. */
static size_t
search(const struct queue *queue, const struct shape *shape, size_t low, size_t high)
{
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct shape *other = queue->pending.shapes.items[middle];
        if (other == shape) {
            return middle;
        }
        if (shape_before(shape, other)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

size_t
pending_queue_slot(const struct queue *queue, const struct shape *shape)
{
    size_t n = queue->pending.shapes.n;
    return n && queue->pending.shapes.items[n - 1] == shape ? n - 1 : search(queue, shape, 0, n);
}

/* Moves the shape in 'slot' to where its new key belongs. */
static void
move_shape(struct queue *queue, size_t slot)
{
    struct pending_queue *pending = &queue->pending;
    struct shape **shapes = pending->shapes.items, *shape = shapes[slot];
    size_t n = pending->shapes.n, to;
    if (slot && shape_before(shapes[slot - 1], shape)) {
        to = search(queue, shape, 0, slot - 1);
        memmove(&shapes[to + 1], &shapes[to], (slot - to) * sizeof(struct shape *));
    } else if (slot + 1 < n && shape_before(shape, shapes[slot + 1])) {
        to = search(queue, shape, slot + 2, n) - 1;
        memmove(&shapes[slot], &shapes[slot + 1], (to - slot) * sizeof(struct shape *));
    } else {
        return;
    }
    shapes[to] = shape;
    if (pending->n_passed < n) {
        pending->n_passed = MIN(pending->n_passed, n - 1 - MAX(slot, to));
    }
}

static void
age_shapes(struct sched *sched, struct queue *queue)
{
    queue->order.ages_at = USEC_NEVER;

    /* From the head on, since a shape that ages moves only past those that have been visited. */
    for (size_t i = queue->pending.shapes.n; i--;) {
        struct shape *shape = queue->pending.shapes.items[i];
        if (shape->order.ages_at <= sched->order.now) {
            shape_update_key(sched, shape);
            move_shape(queue, i);
        }
        queue->order.ages_at = MIN(queue->order.ages_at, shape->order.ages_at);
    }
    sched->work += queue->pending.shapes.n / 8;
}

static void
move_user(struct sched *sched, struct queue *queue, struct waiting_user *user)
{
    user->outdated = false;
    LIST_FOR_EACH_ITEM (struct shape, shape, order.user_link, &user->shapes) {
        size_t slot = pending_queue_slot(queue, shape);
        shape->order.key.use = recent_use_watch(sched, shape);
        move_shape(queue, slot);
        sched->work++;
    }
}

void
pending_queue_sort(struct sched *sched, struct queue *queue)
{
    if (queue->order.scope) {
        if (sched->pass.deciding) {
            recent_use_settle(sched);
        }
        VEC_FOR_EACH (user, &queue->order.outdated) {
            move_user(sched, queue, *user);
        }
        queue->order.outdated.n = 0;
    }
    if (queue->order.n_aging && queue->order.ages_at <= sched->order.now) {
        age_shapes(sched, queue);
    }
}

/* Call this after adding or removing a shape that has 'ahead' others before it. */
static void
note_change(struct sched *sched, struct queue *queue, size_t ahead)
{
    node_invalidate_bounds(&queue->node);
    if (queue->spec && queue_blocks(queue)) {
        if (ahead > queue->pending.n_passed && !queue_order_is_timed(queue)) {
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
        shape->answer.marked = false;
        shape_update_key(sched, shape);
        size_t slot = pending_queue_slot(queue, shape), ahead = queue->pending.shapes.n - slot;
        VEC_INSERT(&queue->pending.shapes, slot, shape);
        note_change(sched, queue, ahead);
    }
}

static void
remove_shape(struct sched *sched, struct shape *shape)
{
    if (shape->request->local_queue->active) {
        struct queue *queue = shape_queue(shape);
        size_t slot = pending_queue_slot(queue, shape);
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
    if (local_queue->active) {
        local_queue->queue->pending.samples_known = false;
    }
    LIST_FOR_EACH_ITEM (struct quota_request, request, local_queue_link, &local_queue->requests) {
        LIST_FOR_EACH_ITEM (struct shape, shape, request_link, &request->shapes) {
            insert_shape(sched, shape);
        }
    }
}

void
pending_queue_remove_local_queue(struct sched *sched, struct local_queue_state *local_queue)
{
    if (local_queue->active) {
        local_queue->queue->pending.samples_known = false;
    }
    LIST_FOR_EACH_ITEM (struct quota_request, request, local_queue_link, &local_queue->requests) {
        LIST_FOR_EACH_ITEM (struct shape, shape, request_link, &request->shapes) {
            remove_shape(sched, shape);
            recent_use_unwatch(sched, shape);
        }
    }
}

static bool
is_holder(const struct quota_request *request, const struct sched_entry *entry)
{
    return request->local_queue->queue && request->local_queue->queue->order.holder == entry;
}

bool
entry_holds_reservation(const struct sched_entry *entry)
{
    return entry->shape && is_holder(entry->shape->request, entry);
}

/* Only a shape's front is tried, on the grounds that the oldest may preempt the most.  So a
 * workload that can go before older ones has a shape to itself. */
static uint64_t
own_shape_hash(const struct quota_request *request, const struct sched_entry *entry)
{
    bool alone = entry->workload.place || entry->workload.pinned || is_holder(request, entry);
    return alone ? hash_add(1, (uintptr_t) entry) : 0;
}

static struct shape *
shape_get(struct sched *sched, struct quota_request *request, const struct sched_entry *entry)
{
    int32_t priority = priority_cap(request->local_queue->queue, &entry->workload).value;
    enum shape_state state = entry->workload.held    ? SHAPE_HELD
                             : entry->workload.claim ? SHAPE_CLAIMING
                                                     : SHAPE_READY;
    struct limit_key limits = limits_key(sched, request->local_queue->queue, entry);
    const void *id = table_number(((uint64_t) (uint32_t) priority << 2 | state) ^ limits.hash ^
                                  own_shape_hash(request, entry));
    struct shape *shape = table_find(&sched->shapes, request, id);
    if (!shape) {
        shape = xmalloc(sizeof *shape);
        *shape = (struct shape){.request = request,
                                .limit_rows = limits.rows,
                                .limit_hash = limits.hash,
                                .id = id,
                                .state = state,
                                .priority = priority};
        list_append(&request->shapes, &shape->request_link);
        table_put(&sched->shapes, request, id, shape);
        shape_join_group(sched, shape, limits.pair_hash);
    }
    return shape;
}

static void
enter_shape(struct sched *sched, struct sched_entry *entry, struct quota_request *request)
{
    struct shape *shape = shape_get(sched, request, entry);
    bool is_last = workload_place(&entry->workload) > shape->latest_place;
    bool leads = !shape->entries.n || (!is_last && entry_before(entry, shape_front(shape)));
    if (leads && shape->entries.n && is_holder(request, shape_front(shape))) {
        pending_queue_rejoin(sched, shape_front(shape));
        enter_shape(sched, entry, request);
        return;
    }
    if (leads && shape->entries.n) {
        remove_shape(sched, shape);
    }
    entry->shape = shape;
    if (is_last) {
        /* As most do.  A comparison would read two workloads that are long out of the CPU's cache.
         */
        shape->latest_place = workload_place(&entry->workload);
        entry->slot = (uint32_t) shape->entries.n;
        VEC_PUSH(&shape->entries, entry);
    } else {
        heap_push(&shape->entries, &shape_order, entry);
    }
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
        recent_use_unwatch(sched, shape);
        shape_leave_group(sched, shape);
        table_remove(&sched->shapes, request, shape->id);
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
    if (entry_holds_reservation(entry)) {
        pending_queue_set_holder(sched, entry_queue(entry), NULL);
        tree_wake(sched, entry_tree(entry)); /* It need not have been the first in the order. */
    }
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

static int
compare_shapes_reversed(const void *a_, const void *b_)
{
    const struct shape *a = *(struct shape *const *) a_, *b = *(struct shape *const *) b_;
    return shape_before(a, b) - shape_before(b, a);
}

static void
renew_keys(struct sched *sched, struct queue *queue)
{
    bool sorted = true;
    for (size_t i = 0; i < queue->pending.shapes.n; i++) {
        struct shape **shape = &queue->pending.shapes.items[i];
        shape_update_key(sched, *shape);
        sorted &= !i || shape_before(*shape, shape[-1]);
    }
    if (!sorted) {
        VEC_SORT(&queue->pending.shapes, compare_shapes_reversed);
        queue->pending.n_passed = 0;
    }
}

void
pending_queue_rekey(struct sched *sched)
{
    VEC(struct sched_entry *) moving = {0};
    TABLE_FOR_EACH (struct shape, shape, &sched->shapes) {
        const struct queue *queue = shape_queue(shape);
        VEC_FOR_EACH (entry, &shape->entries) {
            if (limits_key(sched, queue, *entry).hash != shape->limit_hash ||
                priority_cap(queue, &((struct sched_entry *) *entry)->workload).value !=
                    shape->priority) {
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
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        renew_keys(sched, queue);
    }
}

void
pending_queue_set_holder(struct sched *sched, struct queue *queue, struct sched_entry *entry)
{
    struct sched_entry *old = queue->order.holder;
    if (old == entry) {
        return;
    }
    queue->order.holder = entry;
    if (sched->version != sched->order.quiet_version) {
        if (old) {
            mark_wait_unreported(sched, old);
        }
        if (entry) {
            mark_wait_unreported(sched, entry);
        }
    }
    if (entry && entry->slot) {
        pending_queue_rejoin(sched, entry);
    }
}

static bool
listed_before(const void *a, const void *b)
{
    return keyed_entry_before(a, b);
}

static const struct heap_order list_order = {listed_before, NULL};

static void
push_listed(const struct sched *sched, heap_t *frontier, struct sched_entry *entry)
{
    struct keyed_entry *keyed = xmalloc(sizeof *keyed);
    *keyed = keyed_entry_at(entry, sched->order.now);
    heap_push(frontier, &list_order, keyed);
}

size_t
pending_queue_list(struct sched *sched, struct queue *queue, void **owners, size_t max)
{
    pending_queue_sort(sched, queue);
    size_t n = 0, n_shapes = queue->pending.shapes.n;
    if (queue->order.holder && max) {
        owners[n++] = queue->order.holder->owner;
    }

    /* The next workload is the front of the next shape, or a heap child of one that is listed. */
    heap_t frontier = {0};
    if (n_shapes) {
        push_listed(sched, &frontier, shape_front(queue->pending.shapes.items[--n_shapes]));
    }
    while (n < max && frontier.n) {
        struct keyed_entry *first = frontier.items[0];
        const struct sched_entry *entry = first->entry;
        const heap_t *peers = &entry->shape->entries;
        heap_remove(&frontier, &list_order, 0);
        free(first);
        if (entry != queue->order.holder) {
            owners[n++] = entry->owner;
        }
        if (!entry->slot && n_shapes) {
            push_listed(sched, &frontier, shape_front(queue->pending.shapes.items[--n_shapes]));
        }
        for (size_t i = 1; i <= 2 && 2 * (size_t) entry->slot + i < peers->n; i++) {
            push_listed(sched, &frontier, peers->items[2 * (size_t) entry->slot + i]);
        }
    }
    VEC_DESTROY_WITH(&frontier, free);
    return n;
}
