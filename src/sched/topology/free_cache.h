/* free_cache.h: what each node of a tree has free of one resource, in one array.
 *
 * Nodes are scattered in memory, so visiting them all is slow.  Full counts read these arrays. */
#pragma once

#include "domain_tree.h"

/* Returns the free amount for each slot, valid until the next call or change of usage. */
const int64_t *free_cache_get(struct domain_tree *tree, atom_t resource, bool assume_empty);
void free_cache_destroy(struct free_cache *cache);
