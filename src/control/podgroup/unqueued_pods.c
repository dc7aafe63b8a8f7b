#include "unqueued_pods.h"

#include "pod_replacement.h"

#define N_SUSPECT_WORDS 4096
#define WORD_BITS 64

struct unqueued {
    struct table replacements; /* By (NULL, the parent's UID). */

    /* A bit for the hash of each name that an unqueued pod has given as its parent's, since the
     * parent may be seen later.  A collision costs only a sweep that finds nothing. */
    uint64_t suspects[N_SUSPECT_WORDS];
};

void
unqueued_start(struct pod_groups *groups)
{
    if (!groups->unqueued) {
        groups->unqueued = xcalloc(1, sizeof *groups->unqueued);
    }
}

void
unqueued_pods_destroy(struct pod_groups *groups)
{
    if (groups->unqueued) {
        TABLE_FOR_EACH (struct pod_replacement, replacement, &groups->unqueued->replacements) {
            pod_replacement_destroy(replacement);
        }
        table_destroy(&groups->unqueued->replacements);
        free(groups->unqueued);
        groups->unqueued = NULL;
    }
}

static size_t
suspect_bit(const char *namespace, const char *name)
{
    return hash_string(name, hash_string(namespace, 0)) % ((size_t) N_SUSPECT_WORDS * WORD_BITS);
}

static bool
is_suspect(const struct unqueued *unqueued, const struct meta *owner)
{
    size_t bit = suspect_bit(str_or(owner->namespace, ""), str_or(owner->name, ""));
    return unqueued->suspects[bit / WORD_BITS] >> (bit % WORD_BITS) & 1;
}

static bool
asks_for_queue(const struct serving_owner *owner)
{
    return owner && owner->labelled && !owner->job.meta.deleting;
}

static void
start_replacement(struct pod_groups *groups, const struct serving_owner *owner)
{
    struct table *replacements = &groups->unqueued->replacements;
    struct pod_replacement *replacement = table_find(replacements, NULL, owner->job.meta.uid);
    if (!replacement) {
        replacement = pod_replacement_create(groups->records->cache, owner);
        table_put(replacements, NULL, owner->job.meta.uid, replacement);
    }
    pod_replacement_start(replacement, is_suspect(groups->unqueued, &owner->job.meta));
}

void
unqueued_pods_observe(void *groups_, const cJSON *pod)
{
    struct pod_groups *groups = groups_;
    const char *namespace = json_string(pod, "metadata.namespace");
    for (size_t i = 0; namespace && i < N_SERVING_KINDS; i++) {
        char *name = serving_owner_name_in_pod(&serving_kinds[i], pod);
        if (name && pod_runs_unqueued(pod)) {
            unqueued_start(groups);
            size_t bit = suspect_bit(namespace, name);
            groups->unqueued->suspects[bit / WORD_BITS] |= UINT64_C(1) << (bit % WORD_BITS);
            const struct serving_owner *owner =
                store_get(groups->records->cache->jobs->serving[i].store, atom_find(namespace),
                          atom_find(name));
            if (asks_for_queue(owner)) {
                start_replacement(groups, owner);
            }
        }
        free(name);
    }
}

void
unqueued_pods_owner_changed(struct pod_groups *groups, const struct store_change *change)
{
    struct table *replacements = &groups->unqueued->replacements;
    const struct serving_owner *old = asks_for_queue(change->old) ? change->old : NULL;
    const struct serving_owner *new = asks_for_queue(change->new) ? change->new : NULL;
    if (!new) {
        pod_replacement_destroy(table_remove(replacements, NULL, change->meta->uid));
        return;
    }
    struct pod_replacement *replacement = table_find(replacements, NULL, change->meta->uid);
    if (replacement) {
        pod_replacement_update(replacement, new);
    }
    /* The adoption of a ReplicaSet changes none of its pods, but shows in the count. */
    if ((!new->marked && (!old || old->marked)) || new->n_outdated > (old ? old->n_outdated : 0) ||
        (!old && is_suspect(groups->unqueued, change->meta))) {
        start_replacement(groups, new);
    }
}

void
unqueued_pods_resume(struct pod_groups *groups, atom_t namespace)
{
    if (groups->unqueued) {
        TABLE_FOR_EACH (struct pod_replacement, replacement, &groups->unqueued->replacements) {
            pod_replacement_resume(replacement, namespace);
        }
    }
}
