/* value_counts.h: a multiset of pairs of a name and a number, which keeps a maximum right when
 * values are removed.  A zeroed one is empty. */
#pragma once

#include "usher/model/meta.h"

struct value_count {
    atom_t name; /* Or NULL. */
    int64_t value;
    int64_t count; /* Never 0. */
};

/* Sorted by name, and then by value with the largest first. */
typedef VEC(struct value_count) value_counts;

/* Adds 'count' copies of a pair, or removes copies if that is negative. */
void value_counts_add(value_counts *counts, const char *name, int64_t value, int64_t count);
void value_counts_destroy(value_counts *counts);
