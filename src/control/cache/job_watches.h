/* job_watches.h: one optional watch for each enabled kind of job, and of serving owner. */
#pragma once

#include "cache.h"
#include "usher/jobs/catalog.h"
#include "usher/jobs/serving_owner.h"

/* How far a chain of owners is followed. */
#define MAX_ANCESTORS 10

struct job_watch {
    const struct job_kind *kind;
    struct store *store;
    struct store_type type;
    const struct config *config;
};

struct job_watches {
    struct job_catalog *catalog; /* Has every kind that is built in or configured, even if off. */
    VEC(struct job_watch *) kinds;
    struct job_watch serving[N_SERVING_KINDS]; /* 'store' is NULL if the kind is off. */
};

/* Sets 'cache->jobs'.  Destroy that after the cache, whose stores point into it. */
void job_watches_register(struct cache *cache);
void job_watches_destroy(struct job_watches *watches);

/* These return NULL unless the kind is a kind of job that is enabled. */
const struct job_watch *job_watch_of_kind(const struct cache *cache, const struct job_kind *kind);
const struct job_watch *job_watch_of_owner(const struct cache *cache,
                                           const struct owner_ref *owner);
const struct job_watch *job_watch_of_object(const struct cache *cache, const cJSON *object);

/* The job that 'owner' names, with the same UID; or NULL. */
const struct job *job_watches_find_owner(const struct cache *cache, atom_t namespace,
                                         const struct owner_ref *owner);

/* Whether the job has a queue label, or the configuration queues jobs that have none. */
bool job_asks_for_queue(const struct cache *cache, const struct job *job);

enum ancestry {
    ANCESTRY_NONE,   /* No job in the chain of owners asks for a queue. */
    ANCESTRY_QUEUED, /* A job in the chain does, so its children need no queue. */
    ANCESTRY_UNSEEN, /* The chain leads to a job of an enabled kind that has not been seen yet. */
};

enum ancestry job_watches_trace(const struct cache *cache, atom_t namespace,
                                const struct owner_ref *owner);

/* The place in the queue of a job that 'store' has just seen.  Returns 0 if the job came in a list
 * and has no stamp from the webhook. */
usec_t job_arrival_time(const struct job *job, const struct store *store);

/* 'kind' is one of 'serving_kinds'. */
static inline const struct job_watch *
serving_watch(const struct cache *cache, const struct job_kind *kind)
{
    return &cache->jobs->serving[kind - serving_kinds];
}

/* Whether 'owner', which may be NULL, asks for a queue and is not being deleted. */
bool serving_owner_is_queued(const struct serving_owner *owner);

/* The serving owner with this name, or the Deployment of 'pod', which may be NULL.  Both return
 * NULL unless serving_owner_is_queued(). */
const struct serving_owner *serving_watches_find(const struct cache *cache,
                                                 const struct job_kind *kind, atom_t namespace,
                                                 const char *name);
const struct serving_owner *serving_watches_find_deployment(const struct cache *cache,
                                                            const struct queued_pod *pod);
