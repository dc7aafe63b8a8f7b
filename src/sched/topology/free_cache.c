#include "free_cache.h"

#include "node_devices.h"

#define MAX_CACHES 32

struct free_cache {
    atom_t resource;
    const struct pod_devices *devices; /* In place of 'resource'; or NULL. */
    bool assume_empty;
    uint64_t version; /* The domain_tree_version() of 'amounts'. */
    int64_t amounts[];
};

static void
read_slot(struct free_cache *cache, const struct domain_tree *tree, size_t slot)
{
    const struct topo_node *node = tree->slots.items[slot];
    cache->amounts[slot] = cache->devices
                               ? node_devices_room(node, SITES_LOCAL, cache->devices, NULL,
                                                   INT32_MAX, cache->assume_empty)
                                     .pods
                               : topo_node_free(node, cache->resource, cache->assume_empty);
}

static void
read_all(struct free_cache *cache, const struct domain_tree *tree)
{
    for (size_t slot = 0; slot < tree->slots.n; slot++) {
        topo_nodes_prefetch_resources(tree->slots.items, tree->slots.n, slot);
        read_slot(cache, tree, slot);
    }
    cache->version = domain_tree_version(tree);
}

static struct free_cache *
ensure_cache(struct domain_tree *tree, atom_t resource, const struct pod_devices *devices,
             bool assume_empty)
{
    VEC_FOR_EACH (cache, &tree->free_caches) {
        if ((*cache)->resource == resource && (*cache)->devices == devices &&
            (*cache)->assume_empty == assume_empty) {
            return *cache;
        }
    }
    if (tree->free_caches.n == MAX_CACHES) {
        free_cache_destroy(tree->free_caches.items[--tree->free_caches.n]);
    }

    struct free_cache *cache = xmalloc(sizeof *cache + tree->slots.n * sizeof *cache->amounts);
    *cache = (struct free_cache){atom_ref(resource), rc_ref(devices), .assume_empty = assume_empty};
    read_all(cache, tree);
    VEC_PUSH(&tree->free_caches, cache);
    return cache;
}

static const int64_t *
catch_up(struct free_cache *cache, const struct domain_tree *tree)
{
    if (cache->version < tree->n_dropped) {
        read_all(cache, tree);
    }
    for (; cache->version < domain_tree_version(tree); cache->version++) {
        read_slot(cache, tree, tree->changes.items[cache->version - tree->n_dropped]);
    }
    return cache->amounts;
}

const int64_t *
free_cache_get(struct domain_tree *tree, atom_t resource, bool assume_empty)
{
    return catch_up(ensure_cache(tree, resource, NULL, assume_empty), tree);
}

const int64_t *
free_cache_get_devices(struct domain_tree *tree, const struct pod_devices *devices,
                       bool assume_empty)
{
    return catch_up(ensure_cache(tree, NULL, devices, assume_empty), tree);
}

void
free_cache_destroy(struct free_cache *cache)
{
    atom_unref(cache->resource);
    rc_unref(cache->devices);
    free(cache);
}
