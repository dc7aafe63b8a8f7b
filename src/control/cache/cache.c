#include "cache.h"

#include "own_config_maps.h"
#include "usher/base/log.h"

struct watch {
    struct store store;
    struct cache *cache;
    enum watch_need need;
    enum watch_stage stage;
    atom_t list_error; /* Set while the cache has stopped waiting for this optional kind. */
};

void
cache_invalidate(struct cache *cache)
{
    struct runtime *runtime = cache->runtime;
    runtime->cache_state = runtime_knows_all(runtime) ? CACHE_RELISTING : CACHE_LISTING;
}

static void
on_listing(void *aux)
{
    struct watch *watch = aux;
    if (!watch->list_error && watch->need != WATCH_FOR_VIEWS) {
        cache_invalidate(watch->cache);
    }
    runtime_wake(watch->cache->runtime);
}

static void
on_listed(void *aux)
{
    struct watch *watch = aux;
    if (watch->list_error) {
        LOG_INFO("a kind can be listed again", "kind", watch->store.type->resource.kind);
        atom_set(&watch->list_error, NULL);
        cache_invalidate(watch->cache);
    }
    runtime_wake(watch->cache->runtime);
}

static void
on_change(void *runtime, const struct store_change *change UNUSED)
{
    runtime_wake(runtime);
}

struct store *
cache_add_watch(struct cache *cache, const struct store_type *type, enum watch_need need,
                enum watch_stage stage)
{
    static const struct informer_ops ops = {.listing = on_listing, .listed = on_listed};
    struct watch *watch = xmalloc(sizeof *watch);
    *watch = (struct watch){.cache = cache, .need = need, .stage = stage};
    store_init(&watch->store, cache->runtime->client, type);
    store_observe(&watch->store, &ops, watch);
    store_subscribe(&watch->store, on_change, cache->runtime);
    VEC_PUSH(&cache->watches, watch);
    return &watch->store;
}

void
cache_require(struct store *store)
{
    struct watch *watch = CONTAINER_OF(store, struct watch, store);
    watch->need = WATCH_REQUIRED;
    if (store_is_listing(store)) {
        on_listing(watch);
    }
}

bool
cache_requires(const struct store *store)
{
    return CONTAINER_OF(store, struct watch, store)->need == WATCH_REQUIRED;
}

void
cache_destroy(struct cache *cache)
{
    if (cache->config_maps) {
        store_destroy(&cache->config_maps->store);
        free(cache->config_maps);
    }
    VEC_FOR_EACH (watch, &cache->watches) {
        store_destroy(&(*watch)->store);
        atom_unref((*watch)->list_error);
        free(*watch);
    }
    VEC_DESTROY(&cache->watches);
}

static bool
is_awaited(const struct watch *watch)
{
    return store_is_listing(&watch->store) && !watch->list_error && watch->need != WATCH_FOR_VIEWS;
}

static bool
awaits_list(const struct cache *cache)
{
    VEC_FOR_EACH (watch, &cache->watches) {
        if (is_awaited(*watch)) {
            return true;
        }
    }
    return false;
}

static void
note_list_error(struct watch *watch)
{
    bool may_fail = watch->need == WATCH_OPTIONAL && is_awaited(watch);
    const char *error = may_fail ? informer_list_error(watch->store.informer) : NULL;
    if (error) {
        LOG_ERROR("a kind cannot be listed; Usher goes on with what it last saw of it", "kind",
                  watch->store.type->resource.kind, "error", error);
        atom_set(&watch->list_error, error);
    }
}

bool
cache_poll(struct cache *cache)
{
    VEC_FOR_EACH (watch, &cache->watches) {
        note_list_error(*watch);
    }
    for (; cache->next_stage < N_STAGES && !awaits_list(cache); cache->next_stage++) {
        VEC_FOR_EACH (watch, &cache->watches) {
            if ((*watch)->stage == cache->next_stage) {
                store_start(&(*watch)->store);
            }
        }
    }
    return !awaits_list(cache);
}

bool
cache_may_write(const struct cache *cache)
{
    return runtime_writes(cache->runtime) && !awaits_list(cache);
}

const char *
cache_list_error(const struct store *store)
{
    return CONTAINER_OF(store, struct watch, store)->list_error;
}

static const char *
find_error(const struct watch *watch)
{
    const struct informer *informer = watch->store.informer;
    return informer ? str_or(watch->list_error, informer_error(informer)) : NULL;
}

bool
cache_is_watching(const struct cache *cache)
{
    VEC_FOR_EACH (each, &cache->watches) {
        const struct watch *watch = *each;
        if (watch->store.informer && watch->need != WATCH_FOR_VIEWS &&
            !informer_is_watching(watch->store.informer) &&
            !(watch->need == WATCH_OPTIONAL && find_error(watch))) {
            return false;
        }
    }
    return true;
}

void
cache_describe_failures(const struct cache *cache, struct buf *message)
{
    VEC_FOR_EACH (watch, &cache->watches) {
        const char *error = find_error(*watch);
        if (error) {
            buf_separate(message, "\n");
            buf_printf(message, "cannot watch the kind %s: %s", (*watch)->store.type->resource.kind,
                       error);
        }
    }
}
