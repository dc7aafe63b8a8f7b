/* json_pool.h: memory for JSON trees.  Main thread only.
 *
 * A tree is hundreds of small blocks that live for microseconds.  malloc() scattered them among
 * long-lived objects, and took an eighth of the daemon's time. */
#pragma once

#include <stddef.h>

/* Cannot fail. */
void *json_pool_alloc(size_t size);
void json_pool_free(void *block);
