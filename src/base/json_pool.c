#include "json_pool.h"

#include <stdlib.h>

#include "usher/base/json.h"

/* Enough for a few objects at once.  Larger trees go on with malloc(). */
#define N_CELLS 4096

union cell {
    union cell *next_spare;
    cJSON node;
};

static union cell cells[N_CELLS];
static union cell *untouched = cells, *spares;

void *
json_pool_alloc(size_t size)
{
    if (size > sizeof *spares || (!spares && untouched == cells + N_CELLS)) {
        return xmalloc(size);
    }
    if (!spares) {
        return untouched++;
    }
    union cell *cell = spares;
    spares = cell->next_spare;
    return cell;
}

void
json_pool_free(void *block)
{
    if ((uintptr_t) block - (uintptr_t) cells >= sizeof cells) {
        free(block);
        return;
    }
    union cell *cell = block;
    cell->next_spare = spares;
    spares = cell;
}
