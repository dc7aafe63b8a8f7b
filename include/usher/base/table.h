/* table.h: a hash table keyed by a pair of pointers, usually the atoms of a namespace and a name.
 *
 * Either half of a key may be NULL.  The table owns neither keys nor values: keep a key's atoms
 * alive in its value.  A zeroed table is empty.  Iteration is in order of insertion. */
#pragma once

#include "usher/base/util.h"

struct table {
    struct table_body *body; /* NULL while it is empty. */
};

struct table_cursor {
    const struct table *owner;
    uint32_t index;
};

/* A number as half of a key. */
static inline const void *
table_number(uint64_t number)
{
    return (const void *) (uintptr_t) number; /* NOLINT(performance-no-int-to-ptr) */
}

void table_destroy(struct table *table);
size_t table_count(const struct table *table);

void *table_find(const struct table *table, const void *scope, const void *name);

/* Both return the value that the key had, or NULL.  'value' is not NULL. */
void *table_put(struct table *table, const void *scope, const void *name, const void *value);
void *table_remove(struct table *table, const void *scope, const void *name);

/* table_next() returns the value at 'cursor' and advances, or returns NULL at the end. */
struct table_cursor table_begin(const struct table *table);
void *table_next(struct table_cursor *cursor);

/* Declares 'value' as a pointer to 'type' and sets it to each value in turn.  The body may remove
 * that value's entry only. */
/* NOLINTBEGIN(bugprone-macro-parentheses): types and declared names cannot be bracketed. */
#define TABLE_FOR_EACH(type, value, table)                                                         \
    for (struct table_cursor value##_cursor = table_begin(table); value##_cursor.index;            \
         value##_cursor.index = 0)                                                                 \
        for (type *value = table_next(&value##_cursor); value; value = table_next(&value##_cursor))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Like table_destroy(), after calling 'destroy' with each value. */
#define TABLE_DESTROY_WITH(table, destroy)                                                         \
    do {                                                                                           \
        TABLE_FOR_EACH (void, value_, table) {                                                     \
            destroy(value_);                                                                       \
        }                                                                                          \
        table_destroy(table);                                                                      \
    } while (0)
