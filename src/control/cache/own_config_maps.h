/* own_config_maps.h: the ConfigMaps of Usher's namespace, which hold usage and job history.
 *
 * The watch has no label selector, because an object that it could not see would still block the
 * name of a record.  The store keeps only metadata, and its lists hold up no decision. */
#pragma once

#include "cache.h"

struct own_config_maps {
    struct store_type type;
    struct store store;
};

/* Starts the watch at the first call.  Subscribe before the loop's first turn. */
struct store *cache_own_config_maps(struct cache *cache);

/* Whether Usher's namespace exists, without which nothing can be stored. */
bool own_namespace_exists(const struct cache *cache);
