#include "job_watches.h"

#include "usher/base/clock.h"
#include "usher/model/names.h"

/* A stamp this far from the job's creation time is ignored, because users can edit the stamp. */
#define STAMP_TOLERANCE (10 * USEC_SECOND)

static const void *
decode_job(const struct store_type *type, const cJSON *object)
{
    return job_decode(CONTAINER_OF(type, struct job_watch, type)->kind, object);
}

static const void *
decode_serving_owner(const struct store_type *type, const cJSON *object)
{
    const struct job_watch *watch = CONTAINER_OF(type, struct job_watch, type);
    return serving_owner_decode(watch->kind, object, watch->config);
}

static void
add_watch(struct cache *cache, struct job_watch *watch, const struct job_kind *kind)
{
    watch->kind = kind;
    watch->config = cache->runtime->config;
    watch->type.resource =
        (struct kube_resource){kind->group, kind->version, kind->plural, kind->kind};
    watch->type.may_be_absent = !kind->built_in;
    watch->store = cache_add_watch(cache, &watch->type, WATCH_OPTIONAL, STAGE_JOBS);
}

void
job_watches_register(struct cache *cache)
{
    const struct config *config = cache->runtime->config;
    struct job_watches *watches = cache->jobs = xcalloc(1, sizeof *watches);
    watches->catalog = job_catalog_create(config);
    VEC_FOR_EACH (kind, &watches->catalog->kinds) {
        if (config_has_framework(config, kind->framework)) {
            struct job_watch *watch = xcalloc(1, sizeof *watch);
            watch->type.decode = decode_job;
            add_watch(cache, watch, kind);
            VEC_PUSH(&watches->kinds, watch);
        }
    }
    for (size_t i = 0; i < N_SERVING_KINDS; i++) {
        if (config_has_framework(config, serving_kinds[i].framework)) {
            struct job_watch *watch = &watches->serving[i];
            watch->type.decode = decode_serving_owner;
            watch->type.label_selector = config->manage_unlabelled_jobs ? NULL : LABEL_QUEUE_NAME;
            add_watch(cache, watch, &serving_kinds[i]);
        }
    }
}

void
job_watches_destroy(struct job_watches *watches)
{
    VEC_DESTROY_WITH(&watches->kinds, free);
    job_catalog_destroy(watches->catalog);
    free(watches);
}

const struct job_watch *
job_watch_of_kind(const struct cache *cache, const struct job_kind *kind)
{
    VEC_FOR_EACH (watch, &cache->jobs->kinds) {
        if ((*watch)->kind == kind) {
            return *watch;
        }
    }
    return NULL;
}

static const struct job_watch *
find_watch(const struct cache *cache, const char *api_version, const char *kind)
{
    return job_watch_of_kind(cache, job_catalog_find(cache->jobs->catalog, api_version, kind));
}

const struct job_watch *
job_watch_of_owner(const struct cache *cache, const struct owner_ref *owner)
{
    return owner->uid ? find_watch(cache, owner->api_version, owner->kind) : NULL;
}

const struct job_watch *
job_watch_of_object(const struct cache *cache, const cJSON *object)
{
    return find_watch(cache, json_string(object, "apiVersion"), json_string(object, "kind"));
}

const struct job *
job_watches_find_owner(const struct cache *cache, atom_t namespace, const struct owner_ref *owner)
{
    const struct job_watch *watch = job_watch_of_owner(cache, owner);
    const struct job *job =
        watch ? store_get(watch->store, namespace, atom_find(owner->name)) : NULL;
    return job && str_equal(job->meta.uid, owner->uid) ? job : NULL;
}

bool
job_asks_for_queue(const struct cache *cache, const struct job *job)
{
    return (job->queue_name || cache->runtime->config->manage_unlabelled_jobs) && !job->ignored;
}

enum ancestry
job_watches_trace(const struct cache *cache, atom_t namespace, const struct owner_ref *owner)
{
    for (int depth = 0; depth < MAX_ANCESTORS && job_watch_of_owner(cache, owner); depth++) {
        const struct job *job = job_watches_find_owner(cache, namespace, owner);
        if (!job) {
            return ANCESTRY_UNSEEN;
        }
        if (job_asks_for_queue(cache, job)) {
            return ANCESTRY_QUEUED;
        }
        owner = &job->owner;
    }
    return ANCESTRY_NONE;
}

usec_t
job_arrival_time(const struct job *job, const struct store *store)
{
    if (job->queued_at && llabs(job->queued_at - job->meta.created) <= STAMP_TOLERANCE) {
        return job->queued_at;
    }
    return store_is_listing(store) ? 0 : clock_stamp();
}

bool
serving_owner_is_queued(const struct serving_owner *owner)
{
    return owner && !owner->job.ignored && !owner->job.meta.deleting;
}

const struct serving_owner *
serving_watches_find(const struct cache *cache, const struct job_kind *kind, atom_t namespace,
                     const char *name)
{
    const struct serving_owner *owner =
        store_get(serving_watch(cache, kind)->store, namespace, atom_find(name));
    return serving_owner_is_queued(owner) ? owner : NULL;
}

const struct serving_owner *
serving_watches_find_deployment(const struct cache *cache, const struct queued_pod *pod)
{
    char *name = pod ? queued_pod_deployment_name(pod) : NULL;
    const struct job_kind *kind = &serving_kinds[SERVING_DEPLOYMENT];
    const struct serving_owner *owner =
        name ? serving_watches_find(cache, kind, pod->job.meta.namespace, name) : NULL;
    free(name);
    return owner;
}
