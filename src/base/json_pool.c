/* The lowest free cell is always taken, so a tree lies in consecutive lines of the cache. */
#include "json_pool.h"

#include <stdlib.h>

#include "usher/base/json.h"

/* With 64 cells each, enough for a few objects at once.  Larger trees go on with malloc(). */
#define N_GROUPS 64

static cJSON cells[N_GROUPS * 64] __attribute__((aligned(64)));
static uint64_t taken[N_GROUPS];
static size_t first_open; /* All groups before it are full. */

void *
json_pool_alloc(size_t size)
{
    while (first_open < N_GROUPS && taken[first_open] == UINT64_MAX) {
        first_open++;
    }
    if (size > sizeof *cells || first_open == N_GROUPS) {
        return xmalloc(size);
    }
    size_t bit = (size_t) __builtin_ctzll(~taken[first_open]);
    taken[first_open] |= UINT64_C(1) << bit;
    return &cells[first_open * 64 + bit];
}

void
json_pool_free(void *block)
{
    size_t index = ((uintptr_t) block - (uintptr_t) cells) / sizeof *cells;
    if (index >= ARRAY_SIZE(cells)) {
        free(block);
        return;
    }
    taken[index / 64] &= ~(UINT64_C(1) << index % 64);
    first_open = MIN(first_open, index / 64);
}
