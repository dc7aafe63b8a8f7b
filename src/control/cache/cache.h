/* cache.h: the controller's watches, and whether what they hold is current.
 *
 * A feature registers the kinds that it needs with cache_add_watch(), and subscribes to their
 * stores.  Nothing is decided or written while any kind is being listed.  The exception is an
 * optional kind whose list keeps failing: only what depends on that kind waits. */
#pragma once

#include "runtime.h"
#include "store.h"

enum watch_need {
    WATCH_REQUIRED,
    WATCH_OPTIONAL,
    WATCH_FOR_VIEWS, /* No decision depends on the kind, so its lists are never waited for. */
};

/* The watches of a stage start once those of the stage before have been listed. */
enum watch_stage {
    STAGE_FIRST,
    STAGE_JOBS, /* After Workloads, since a job's text is kept until its Workload is known. */
    STAGE_PODS, /* After jobs, since a pod's owners tell which Workload it belongs to. */
    N_STAGES,
    STAGE_ON_DEMAND, /* Never comes: the feature calls store_start() once it is in use. */
};

struct cache {
    struct runtime *runtime;
    VEC(struct watch *) watches;
    enum watch_stage next_stage;

    /* The kinds that several features read: see shared_kinds.h. */
    struct store *namespaces, *flavors, *topologies, *checks, *cohorts, *cluster_queues,
        *local_queues, *workloads, *nodes;
    struct store *pods; /* Watches every pod, but keeps only those that Usher gated. */

    struct job_watches *jobs;            /* See job_watches.h. */
    struct own_config_maps *config_maps; /* See own_config_maps.h. */
};

void cache_destroy(struct cache *cache);

/* Call this before the first cache_poll().  The cache owns the result, and 'type' outlives it. */
struct store *cache_add_watch(struct cache *cache, const struct store_type *type,
                              enum watch_need need, enum watch_stage stage);

/* Makes a store of this cache required from now on.  Its stage must have come. */
void cache_require(struct store *store);
bool cache_requires(const struct store *store);

/* Starts the watches whose stage has come, and stops waiting for optional lists that keep failing.
 * Returns whether there is no list left to wait for. */
bool cache_poll(struct cache *cache);

/* Marks the cache as out of date, so that every record is reconciled once the lists have ended. */
void cache_invalidate(struct cache *cache);

/* Whether a write may be sent now.  A watch can break between two turns, so this also looks at each
 * watch.  A write that is dropped for that reason is planned again after the list. */
bool cache_may_write(const struct cache *cache);

/* Why an optional store of this cache cannot be listed, or NULL.  It is then out of date. */
const char *cache_list_error(const struct store *store);

/* Whether every watch that has started is open, or is optional and known to fail. */
bool cache_is_watching(const struct cache *cache);

/* Appends the kinds whose list or watch keeps failing, each with its error. */
void cache_describe_failures(const struct cache *cache, struct buf *message);
