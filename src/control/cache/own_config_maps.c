#include "own_config_maps.h"

static const void *
decode_meta(const struct store_type *type UNUSED, const cJSON *object)
{
    struct meta *meta = rc_new(sizeof *meta);
    meta_decode(meta, object, meta);
    return meta;
}

struct store *
cache_own_config_maps(struct cache *cache)
{
    if (!cache->config_maps) {
        struct own_config_maps *maps = cache->config_maps = xmalloc(sizeof *maps);
        maps->type = (struct store_type){{"", "v1", "configmaps", "ConfigMap"},
                                         cache->runtime->config->namespace,
                                         .decode = decode_meta};
        store_init(&maps->store, cache->runtime->client, &maps->type);
        store_start(&maps->store);
    }
    return &cache->config_maps->store;
}

bool
own_namespace_exists(const struct cache *cache)
{
    return store_get(cache->namespaces, NULL, cache->runtime->config->namespace);
}
