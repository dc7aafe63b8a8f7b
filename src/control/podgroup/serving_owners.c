#include "serving_owners.h"

#include "oversized_pods.h"
#include "unqueued_pods.h"
#include "usher/base/clock.h"
#include "workload_owners.h"

/* Returns 'name' if 'owner' has a group of that name.  Otherwise frees it, and returns NULL. */
static char *
if_in_use(const struct pod_groups *groups, const struct serving_owner *owner, char *name)
{
    const struct meta *meta = &owner->job.meta;
    const struct pod_group *group = group_find(groups, meta->namespace, atom_find(name));
    if (group && (group->summary.owner ? group->summary.owner->job.meta.uid : group->other_owner) ==
                     meta->uid) {
        return name;
    }
    free(name);
    return NULL;
}

/* A Workload keeps its name if that dates from before ShortWorkloadNames was switched, from an old
 * Kueue, or from a deleted owner of the same name that left its pods running. */
char *
serving_owners_workload_name(const struct pod_groups *groups, const struct serving_owner *owner,
                             int32_t index)
{
    const struct config *config = groups->runtime->config;
    struct config switched = *config;
    switched.short_workload_names = !config->short_workload_names;
    char *name = if_in_use(groups, owner, serving_owner_workload_name(owner, index, config));
    if (!name) {
        name = if_in_use(groups, owner, serving_owner_workload_name(owner, index, &switched));
    }
    if (!name && serving_kind_is(owner->job.kind, SERVING_STATEFUL_SET)) {
        name = if_in_use(groups, owner, serving_owner_old_workload_name(owner, config));
    }
    const struct pod_group *inherited =
        name ? NULL : workload_owners_find_replica(groups, owner, index);
    if (inherited) {
        name = xstrdup(inherited->name);
    }
    return name ? name : serving_owner_workload_name(owner, index, config);
}

static struct pod_group *
group_at(struct pod_groups *groups, const struct serving_owner *owner, int32_t index)
{
    char *text = serving_owners_workload_name(groups, owner, index);
    atom_t name = atom_new(text);
    struct pod_group *group = group_ensure(groups, owner->job.meta.namespace, name);
    atom_unref(name);
    free(text);
    return group;
}

/* For an owner that was made while Usher was down, only the second of its creation is known. */
static usec_t
arrival_time(const struct store *store, const struct serving_owner *owner, int32_t index)
{
    const struct meta *meta = &owner->job.meta;
    usec_t now = clock_stamp();
    return store_is_listing(store) && meta->generation <= 1
               ? MIN(meta->created + USEC_SECOND - USEC_MS + index, now)
               : now;
}

static void
attach_group(struct pod_groups *groups, const struct store *store,
             const struct serving_owner *owner, int32_t index)
{
    struct pod_group *group = group_at(groups, owner, index);
    if (!group->summary.owner || group->summary.owner->scaled_to_zero) {
        group->owned_since = arrival_time(store, owner, index);
    }
    RC_SET(group->summary.owner, owner);
    group->index = index;
    group_enqueue_now(group);
}

static bool
has_settings_for_pods(const struct job *deployment)
{
    return deployment->hold || deployment->gated_by || deployment->expected_seconds ||
           deployment->rules;
}

static void
on_owner(void *aux, const struct store_change *change)
{
    struct pod_groups *groups = aux;
    unqueued_pods_owner_changed(groups, change);
    const struct serving_owner *old = serving_owner_is_queued(change->old) ? change->old : NULL;
    const struct serving_owner *new = serving_owner_is_queued(change->new) ? change->new : NULL;
    if (old ? new &&serving_owner_equal(old, new) : !new) {
        return;
    }
    const struct job *job = &(new ? new : old)->job;
    if (serving_kind_is(job->kind, SERVING_DEPLOYMENT)) {
        if ((old && has_settings_for_pods(&old->job)) || has_settings_for_pods(job)) {
            group_enqueue_namespace(groups, job->meta.namespace);
        }
        return;
    }
    table_remove(&groups->owners_with_groups, NULL, job->meta.uid);
    if (new) {
        table_put(&groups->owners_with_groups, NULL, job->meta.uid, job->meta.uid);
    }
    int32_t n = new ? new->n_groups : 0;
    for (int32_t i = 0; i < n; i++) {
        attach_group(groups, change->store, new, i);
    }
    for (int32_t i = n; old && i < old->n_groups; i++) {
        struct pod_group *group = group_at(groups, old, i);
        RC_SET(group->summary.owner, NULL);
        group_enqueue_now(group);
    }
}

void
serving_owners_subscribe(struct pod_groups *groups)
{
    for (size_t i = 0; i < N_SERVING_KINDS; i++) {
        struct store *store = groups->cache->jobs->serving[i].store;
        if (store) {
            store_subscribe(store, on_owner, groups);
        }
    }
}

void
serving_owners_apply_deployment(const struct pod_group *group, const struct classification *classes,
                                struct job *job)
{
    const struct serving_owner *owner = serving_watches_find_deployment(
        group->cache, classes->leader ? classes->leader->pod : NULL);
    if (owner) {
        rc_adopt(job, rc_ref(owner));
        job->hold |= owner->job.hold;
        job->gated_by = str_or(job->gated_by, job->suspended ? owner->job.gated_by : NULL);
        job->rules = job->rules ? job->rules : owner->job.rules;
        if (!job->expected_seconds) {
            job->expected_seconds = owner->job.expected_seconds;
        }
    }
}

cJSON *
serving_owners_draft(struct pod_group *group, struct classification *classes, struct job *job)
{
    const struct serving_owner *owner = group->summary.owner;
    const struct workload *workload = classes->workload;
    job->meta.error = owner->job.meta.error;
    bool resized = oversized_pods_reconcile(group, classes);
    if (!classes->managed || !owner->workload_text || owner->scaled_to_zero ||
        (workload && !resized && serving_owner_fits(owner, workload))) {
        return NULL;
    }
    /* The successor of a deleted Workload queues afresh, at the time that its record has. */
    const struct workload_record *record = group_record(group);
    classes->queued_at = MAX(group->owned_since, record ? record->queued_at : 0);
    cJSON *draft = serving_owner_compose_workload(owner, group->index);
    oversized_pods_apply(group, draft);
    return draft;
}

bool
serving_owners_reject_workload(const struct pod_group *group, const struct classification *classes)
{
    const struct workload *workload = classes->workload;
    if (!workload || !classes->managed) {
        return false;
    }
    if (!group->summary.owner) {
        /* The count of replicas dips during a rollout, so only its pods tell that a replica is
         * gone. */
        return table_find(&group->groups->owners_with_groups, NULL, group->other_owner) &&
               !classes->n[MEMBER_STARTED] && !classes->n[MEMBER_GATED];
    }
    return classes->finished ||
           (workload->admission && workload->queue_name != group->summary.owner->job.queue_name);
}
