#include "unqueued_pods.h"

#include "pod_replacement.h"

#define WORD_BITS 64

/* A pod may be seen before its serving owner, so 'suspects' has a bit set for the hash of each
 * owner name in an unqueued pod.  A collision costs only a list that finds nothing. */
static size_t
suspect_bit(const struct pod_groups *groups, const char *namespace, const char *name)
{
    return hash_string(name, hash_string(namespace, 0)) %
           (ARRAY_SIZE(groups->suspects) * WORD_BITS);
}

static bool
is_suspect(const struct pod_groups *groups, const struct meta *owner)
{
    size_t bit = suspect_bit(groups, str_or(owner->namespace, ""), str_or(owner->name, ""));
    return groups->suspects[bit / WORD_BITS] >> (bit % WORD_BITS) & 1;
}

static bool
asks_for_queue(const struct serving_owner *owner)
{
    return owner && owner->labelled && !owner->job.meta.deleting;
}

void
unqueued_pods_observe(void *groups_, const cJSON *pod)
{
    struct pod_groups *groups = groups_;
    const char *namespace = json_string(pod, "metadata.namespace");
    for (size_t i = 0; namespace && i < N_SERVING_KINDS; i++) {
        char *name = serving_owner_name_in_pod(&serving_kinds[i], pod);
        if (name && pod_runs_unqueued(pod)) {
            size_t bit = suspect_bit(groups, namespace, name);
            groups->suspects[bit / WORD_BITS] |= UINT64_C(1) << (bit % WORD_BITS);
            const struct serving_owner *owner = store_get(groups->cache->jobs->serving[i].store,
                                                          atom_find(namespace), atom_find(name));
            if (asks_for_queue(owner)) {
                pod_replacement_start(groups, owner, true);
            }
        }
        free(name);
    }
}

void
unqueued_pods_owner_changed(struct pod_groups *groups, const struct store_change *change)
{
    const struct serving_owner *old = asks_for_queue(change->old) ? change->old : NULL;
    const struct serving_owner *new = asks_for_queue(change->new) ? change->new : NULL;
    pod_replacement_update(groups, change->meta->uid, new);
    if (!new) {
        return;
    }
    bool suspect = is_suspect(groups, change->meta);
    /* The adoption of a ReplicaSet changes none of its pods, but raises 'n_outdated'. */
    if ((!new->marked && (!old || old->marked)) || new->n_outdated > (old ? old->n_outdated : 0) ||
        (!old && suspect)) {
        pod_replacement_start(groups, new, suspect);
    }
}
