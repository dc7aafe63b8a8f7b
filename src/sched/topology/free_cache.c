#include "free_cache.h"

#define MAX_CACHES 32

struct free_cache {
    atom_t resource;
    bool assume_empty;
    uint64_t version; /* The domain_tree_version() of 'amounts'. */
    int64_t amounts[];
};

static void
read_slot(struct free_cache *cache, const struct domain_tree *tree, size_t slot)
{
    cache->amounts[slot] =
        topo_node_free(tree->slots.items[slot], cache->resource, cache->assume_empty);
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
ensure_cache(struct domain_tree *tree, atom_t resource, bool assume_empty)
{
    VEC_FOR_EACH (cache, &tree->free_caches) {
        if ((*cache)->resource == resource && (*cache)->assume_empty == assume_empty) {
            return *cache;
        }
    }
    if (tree->free_caches.n == MAX_CACHES) {
        free_cache_destroy(tree->free_caches.items[--tree->free_caches.n]);
    }

    struct free_cache *cache = xmalloc(sizeof *cache + tree->slots.n * sizeof *cache->amounts);
    *cache = (struct free_cache){atom_ref(resource), .assume_empty = assume_empty};
    read_all(cache, tree);
    VEC_PUSH(&tree->free_caches, cache);
    return cache;
}

const int64_t *
free_cache_get(struct domain_tree *tree, atom_t resource, bool assume_empty)
{
    struct free_cache *cache = ensure_cache(tree, resource, assume_empty);
    if (cache->version < tree->n_dropped) {
        read_all(cache, tree);
    }
    for (; cache->version < domain_tree_version(tree); cache->version++) {
        read_slot(cache, tree, tree->changes.items[cache->version - tree->n_dropped]);
    }
    return cache->amounts;
}

void
free_cache_destroy(struct free_cache *cache)
{
    atom_unref(cache->resource);
    free(cache);
}
