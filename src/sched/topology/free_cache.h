/* free_cache.h: what each node of a tree has free of one resource, side by side in memory.
 *
 * Machines lie scattered, so visiting them all is slow; a new kind of pod is surveyed from here. */
#pragma once

#include "domain_tree.h"

/* An amount for each slot, valid until the next call or change. */
const int64_t *free_cache_get(struct domain_tree *tree, atom_t resource, bool assume_empty);
void free_cache_destroy(struct free_cache *cache);
