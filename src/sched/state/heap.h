/* heap.h: a binary heap of pointers.  Inline, so that each use is compiled with its own order. */
#pragma once

#include "usher/base/vec.h"

/* 'items[0]' is the first in order; the children of 'items[i]' are at 2i + 1 and 2i + 2. */
typedef VEC(void *) heap_t;

struct heap_order {
    bool (*before)(const void *a, const void *b);
    void (*moved)(void *item, size_t slot); /* Or NULL. */
};

static inline void
heap_store(heap_t *heap, const struct heap_order *order, size_t slot, void *item)
{
    heap->items[slot] = item;
    if (order->moved) {
        order->moved(item, slot);
    }
}

/* Restores the order after the item in 'slot' has changed or been replaced. */
static inline void
heap_fix(heap_t *heap, const struct heap_order *order, size_t slot)
{
    void *item = heap->items[slot];
    while (slot && order->before(item, heap->items[(slot - 1) / 2])) {
        heap_store(heap, order, slot, heap->items[(slot - 1) / 2]);
        slot = (slot - 1) / 2;
    }
    for (size_t child = 2 * slot + 1; child < heap->n; child = 2 * slot + 1) {
        if (child + 1 < heap->n && order->before(heap->items[child + 1], heap->items[child])) {
            child++;
        }
        if (!order->before(heap->items[child], item)) {
            break;
        }
        heap_store(heap, order, slot, heap->items[child]);
        slot = child;
    }
    heap_store(heap, order, slot, item);
}

static inline void
heap_push(heap_t *heap, const struct heap_order *order, void *item)
{
    VEC_PUSH(heap, item);
    heap_fix(heap, order, heap->n - 1);
}

static inline void
heap_remove(heap_t *heap, const struct heap_order *order, size_t slot)
{
    if (slot < --heap->n) {
        heap->items[slot] = heap->items[heap->n];
        heap_fix(heap, order, slot);
    }
}
