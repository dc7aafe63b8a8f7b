/* The lowest free cell is always taken, so that a tree lies in consecutive cache lines. */
#include "json_pool.h"

#include <stdlib.h>

#include "usher/base/json.h"

/* With 64 cells each, enough for a few objects at once.  When all are taken, malloc() serves. */
#define N_GROUPS 64
#define N_CELLS ((size_t) N_GROUPS * 64)

/* gcc defines this itself under ASan; clang does not. */
#if defined(__has_feature) && !defined(__SANITIZE_ADDRESS__)
#if __has_feature(address_sanitizer)
#define __SANITIZE_ADDRESS__
#endif
#endif

static struct {
    cJSON block;
#ifdef __SANITIZE_ADDRESS__
    char redzone[16]; /* Always poisoned, so that an overflow cannot reach the next cell unseen. */
#endif
} cells[N_CELLS] __attribute__((aligned(64)));
static uint64_t taken[N_GROUPS];
static size_t first_open; /* All groups before this index are full. */
static bool paused;

static void
release(size_t index)
{
    taken[index / 64] &= ~(UINT64_C(1) << index % 64);
    first_open = MIN(first_open, index / 64);
}

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>

/* The sanitizers track only blocks from malloc(), so each cell in use has a one-byte proxy block.
 * A leak or a second free of the cell is reported on its proxy, with the cell's call stacks.  The
 * addresses are inverted to hide them from the leak check, so any cell in use at exit is a leak. */
static uintptr_t proxies[N_CELLS];

/* Freed cells wait in this ring before they are reused, so that a use after free hits poison. */
static size_t quarantine[N_CELLS / 2], n_freed;

static void
on_alloc(size_t index, size_t size)
{
    ASAN_POISON_MEMORY_REGION(&cells[index], sizeof *cells);
    ASAN_UNPOISON_MEMORY_REGION(&cells[index], size);
    proxies[index] = ~(uintptr_t) xmalloc(1);
}

static void
on_free(size_t index)
{
    free((void *) ~proxies[index]);
    ASAN_POISON_MEMORY_REGION(&cells[index], sizeof *cells);
    size_t *oldest = &quarantine[n_freed % ARRAY_SIZE(quarantine)];
    if (n_freed++ >= ARRAY_SIZE(quarantine)) {
        release(*oldest);
    }
    *oldest = index;
}
#else
#define on_alloc(index, size) ((void) 0)
#define on_free(index) release(index)
#endif

void *
json_pool_alloc(size_t size)
{
    while (first_open < N_GROUPS && taken[first_open] == UINT64_MAX) {
        first_open++;
    }
    if (paused || size > sizeof cells->block || first_open == N_GROUPS) {
        return xmalloc(size);
    }
    size_t index = first_open * 64 + (size_t) __builtin_ctzll(~taken[first_open]);
    taken[first_open] |= UINT64_C(1) << index % 64;
    on_alloc(index, size);
    return &cells[index];
}

void
json_pool_free(void *block)
{
    size_t index = ((uintptr_t) block - (uintptr_t) cells) / sizeof *cells;
    if (index < N_CELLS) {
        on_free(index);
    } else {
        free(block);
    }
}

bool
json_pool_pause(bool pause)
{
    bool was_paused = paused;
    paused = pause;
    return was_paused;
}
