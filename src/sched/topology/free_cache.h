/* free_cache.h: what each node of a tree has free of one resource, or of devices, in one array.
 *
 * Nodes are scattered in memory, so visiting them all is slow.  Full counts read these arrays. */
#pragma once

#include "domain_tree.h"

/* Returns the free amount for each slot, valid until the next call or change of usage. */
const int64_t *free_cache_get(struct domain_tree *tree, atom_t resource, bool assume_empty);

/* Likewise for how many pods with 'devices' the node's own devices serve. */
const int64_t *free_cache_get_devices(struct domain_tree *tree, const struct pod_devices *devices,
                                      bool assume_empty);

void free_cache_destroy(struct free_cache *cache);
