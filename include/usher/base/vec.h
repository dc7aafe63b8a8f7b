/* vec.h: typed arrays.  A VEC grows and owns its memory; a SPAN is a read-only view.
 * A zeroed one is empty.  The macros evaluate 'vec' more than once. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "usher/base/util.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): types and declared names cannot be bracketed. */
#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t n, capacity;                                                                        \
    }

#define SPAN(type)                                                                                 \
    struct {                                                                                       \
        type const *items;                                                                         \
        size_t n;                                                                                  \
    }

/* Declares 'item' and points it at each element of a VEC or a SPAN in turn. */
#define VEC_FOR_EACH(item, vec)                                                                    \
    for (__typeof__(*(vec)->items) *item = (vec)->items;                                           \
         (vec)->n && item < (vec)->items + (vec)->n; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

#define VEC_PUSH(vec, ...)                                                                         \
    do {                                                                                           \
        if ((vec)->n == (vec)->capacity) {                                                         \
            (vec)->capacity = 2 * (vec)->capacity + 4;                                             \
            (vec)->items = xreallocarray((vec)->items, (vec)->capacity, sizeof *(vec)->items);     \
        }                                                                                          \
        (vec)->items[(vec)->n] = (__VA_ARGS__);                                                    \
        (vec)->n++;                                                                                \
    } while (0)

/* The first item of a VEC or a SPAN whose 'member' equals 'value', or NULL. */
#define VEC_FIND(vec, member, value)                                                               \
    ({                                                                                             \
        size_t at_ = 0;                                                                            \
        while (at_ < (vec)->n && (vec)->items[at_].member != (value)) {                            \
            at_++;                                                                                 \
        }                                                                                          \
        at_ < (vec)->n ? &(vec)->items[at_] : NULL;                                                \
    })

/* The index of the first item that equals 'value', or the number of items if none does. */
#define VEC_INDEX(vec, value)                                                                      \
    ({                                                                                             \
        size_t at_ = 0;                                                                            \
        while (at_ < (vec)->n && (vec)->items[at_] != (value)) {                                   \
            at_++;                                                                                 \
        }                                                                                          \
        at_;                                                                                       \
    })

#define VEC_CONTAINS(vec, value) (VEC_INDEX(vec, value) < (vec)->n)

/* Pushes each item of another VEC or SPAN. */
#define VEC_APPEND(vec, other)                                                                     \
    do {                                                                                           \
        VEC_FOR_EACH (item_, other) {                                                              \
            VEC_PUSH(vec, *item_);                                                                 \
        }                                                                                          \
    } while (0)

/* These two keep the order of the other items. */
#define VEC_INSERT(vec, index, item)                                                               \
    do {                                                                                           \
        VEC_PUSH(vec, item);                                                                       \
        memmove((vec)->items + (index) + 1, (vec)->items + (index),                                \
                ((vec)->n - 1 - (index)) * sizeof *(vec)->items);                                  \
        (vec)->items[index] = (item);                                                              \
    } while (0)

#define VEC_REMOVE(vec, index)                                                                     \
    memmove((vec)->items + (index), (vec)->items + (index) + 1,                                    \
            (--(vec)->n - (index)) * sizeof *(vec)->items)

#define VEC_SORT(vec, compare)                                                                     \
    ((vec)->n > 1 ? qsort((vec)->items, (vec)->n, sizeof *(vec)->items, compare) : (void) 0)

#define VEC_DESTROY(vec) (free((vec)->items), (vec)->items = NULL, (vec)->n = (vec)->capacity = 0)

/* Like VEC_DESTROY, after calling 'destroy' with each item. */
#define VEC_DESTROY_WITH(vec, destroy)                                                             \
    do {                                                                                           \
        VEC_FOR_EACH (item_, vec) {                                                                \
            destroy(*item_);                                                                       \
        }                                                                                          \
        VEC_DESTROY(vec);                                                                          \
    } while (0)
