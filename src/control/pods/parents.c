#include "parents.h"

#include "owners.h"
#include "sizes.h"
#include "unqueued.h"
#include "usher/base/clock.h"

static bool
is_queued(const struct serving_owner *parent)
{
    return parent && !parent->job.ignored && !parent->job.meta.deleting;
}

const struct serving_owner *
control_parent(const struct control *control, const struct job_kind *kind, const char *namespace,
               const char *name)
{
    const struct store *store = &control->parent_stores[kind - serving_kinds].store;
    const struct serving_owner *parent = store_get(store, atom_find(namespace), atom_find(name));
    return is_queued(parent) ? parent : NULL;
}

/* Returns 'name' if the parent has a group by it.  Otherwise frees it, and returns NULL. */
static char *
if_in_use(const struct control *control, const struct serving_owner *parent, char *name)
{
    const struct meta *meta = &parent->job.meta;
    const struct group *group = group_find(control, meta->namespace, atom_find(name));
    if (group && (group->parent ? group->parent->job.meta.uid : group->other_owner) == meta->uid) {
        return name;
    }
    free(name);
    return NULL;
}

/* A Workload keeps a name from before ShortWorkloadNames was switched, or from an old Kueue, or
 * from a namesake of the parent that was deleted and left its pods running. */
char *
control_parent_workload(const struct control *control, const struct serving_owner *parent,
                        int32_t index)
{
    const struct config *config = control->config;
    struct config switched = *config;
    switched.short_workload_names = !config->short_workload_names;
    char *name = if_in_use(control, parent, serving_owner_workload_name(parent, index, config));
    if (!name) {
        name = if_in_use(control, parent, serving_owner_workload_name(parent, index, &switched));
    }
    if (!name && serving_kind_is(parent->job.kind, SERVING_STATEFUL_SET)) {
        name = if_in_use(control, parent, serving_owner_old_workload_name(parent, config));
    }
    const struct group *inherited = name ? NULL : owners_find_replica(control, parent, index);
    if (inherited) {
        name = xstrdup(inherited->name);
    }
    return name ? name : serving_owner_workload_name(parent, index, config);
}

static struct group *
group_at(struct control *control, const struct serving_owner *parent, int32_t index)
{
    char *text = control_parent_workload(control, parent, index);
    atom_t name = atom_new(text);
    struct group *group = group_ensure(control, parent->job.meta.namespace, name);
    atom_unref(name);
    free(text);
    return group;
}

/* Of one that was made while nobody watched, only the second is known. */
static usec_t
arrival_time(const struct store *store, const struct serving_owner *parent, int32_t index)
{
    const struct meta *meta = &parent->job.meta;
    usec_t now = clock_stamp();
    return store_is_listing(store) && meta->generation <= 1
               ? MIN(meta->created + USEC_SECOND - USEC_MS + index, now)
               : now;
}

static void
claim(struct control *control, const struct store *store, const struct serving_owner *parent,
      int32_t index)
{
    struct group *group = group_at(control, parent, index);
    if (!group->parent || group->parent->scaled_to_zero) {
        group->claimed_at = arrival_time(store, parent, index);
    }
    RC_SET(group->parent, parent);
    group->index = index;
    group_touch_now(group);
}

static void
parent_changed(struct control *control, const struct store_change *change)
{
    unqueued_parent_changed(control, change);
    const struct serving_owner *old = is_queued(change->old) ? change->old : NULL;
    const struct serving_owner *new = is_queued(change->new) ? change->new : NULL;
    if (old ? new &&serving_owner_equal(old, new) : !new) {
        return;
    }
    const struct job *job = &(new ? new : old)->job;
    if (serving_kind_is(job->kind, SERVING_DEPLOYMENT)) {
        bool had_a_say = old && (old->job.hold || old->job.gated_by || old->job.expected_seconds);
        if (had_a_say || job->hold || job->gated_by || job->expected_seconds) {
            pods_touch(control, job->meta.namespace);
        }
        return;
    }
    table_remove(&control->claimants, NULL, job->meta.uid);
    if (new) {
        table_put(&control->claimants, NULL, job->meta.uid, job->meta.uid);
    }
    int32_t n = new ? new->n_groups : 0;
    for (int32_t i = 0; i < n; i++) {
        claim(control, change->store, new, i);
    }
    for (int32_t i = n; old && i < old->n_groups; i++) {
        struct group *group = group_at(control, old, i);
        RC_SET(group->parent, NULL);
        group_touch_now(group);
    }
}

static const void *
decode(const struct store *store, const cJSON *object)
{
    return serving_owner_decode(CONTAINER_OF(store, struct job_store, store)->kind, object,
                                store->control->config);
}

void
parents_start(struct control *control)
{
    unqueued_start(control);
    for (size_t i = 0; i < N_SERVING_KINDS; i++) {
        const struct job_kind *kind = &serving_kinds[i];
        struct job_store *parents = &control->parent_stores[i];
        if (parents->kind || !config_has_framework(control->config, kind->framework)) {
            continue;
        }
        parents->kind = kind;
        parents->type = (struct store_type){
            .resource = {kind->group, kind->version, kind->plural, kind->kind},
            .optional = !kind->built_in,
            .label_selector = control->config->manage_unlabelled_jobs ? NULL : LABEL_QUEUE_NAME,
            .decode = decode,
            .changed = parent_changed,
        };
        store_init(&parents->store, control, &parents->type);
        store_start(&parents->store);
    }
}

void
parents_destroy(struct control *control)
{
    for (size_t i = 0; i < N_SERVING_KINDS; i++) {
        store_destroy(&control->parent_stores[i].store);
    }
    table_destroy(&control->claimants);
    table_destroy(&control->replicas);
    unqueued_destroy(control);
}

const struct serving_owner *
parents_of_pod(const struct control *control, const struct queued_pod *pod)
{
    char *name = pod ? queued_pod_deployment_name(pod) : NULL;
    const struct serving_owner *parent =
        name ? control_parent(control, &serving_kinds[SERVING_DEPLOYMENT], pod->job.meta.namespace,
                              name)
             : NULL;
    free(name);
    return parent;
}

const struct job *
pods_parent(const struct unit *unit)
{
    if (!job_is_of_pods(unit->job)) {
        return NULL;
    }
    const struct group *group = group_find(unit->control, unit->namespace, unit->name);
    const struct serving_owner *parent =
        group->parent ? group->parent : parents_of_pod(unit->control, group->leader);
    return parent ? &parent->job : NULL;
}

bool
pods_are_scaled_to_zero(const struct unit *unit)
{
    return unit->job && unit->job->kind == &pod_group_kind &&
           group_find(unit->control, unit->namespace, unit->name)->scaled_to_zero;
}

void
parents_lend(const struct group *group, const struct census *census, struct job *job)
{
    const struct serving_owner *parent =
        parents_of_pod(group->control, census->leader ? census->leader->pod : NULL);
    if (parent) {
        rc_adopt(job, rc_ref(parent));
        job->hold |= parent->job.hold;
        job->gated_by = str_or(job->gated_by, job->suspended ? parent->job.gated_by : NULL);
        if (!job->expected_seconds) {
            job->expected_seconds = parent->job.expected_seconds;
        }
    }
}

struct draft_result
parents_describe(struct group *group, struct census *census, struct job *job)
{
    const struct serving_owner *parent = group->parent;
    const struct workload *workload = census->workload;
    job->meta.error = parent->job.meta.error;
    bool resized = sizes_review(group, census);
    if (!census->managed || !parent->workload_text || parent->scaled_to_zero ||
        (workload && !resized && serving_owner_fits(parent, workload))) {
        if (workload) {
            job->pod_sets = workload->pod_sets;
            job->max_exec_seconds = workload->max_exec_seconds;
        }
        return (struct draft_result){0};
    }
    /* The successor of a deleted Workload queues afresh. */
    const struct unit *unit = group_unit(group);
    struct draft_result draft = {serving_owner_compose_workload(parent, group->index),
                                 MAX(group->claimed_at, unit ? unit->queued_at : 0)};
    sizes_apply(group, draft.workload);
    job->pod_sets = rc_adopt(job, pod_sets_decode(json_get(draft.workload, "spec.podSets")));
    return draft;
}

bool
parents_reject_workload(const struct group *group, const struct census *census)
{
    const struct workload *workload = census->workload;
    if (!workload || !census->managed) {
        return false;
    }
    if (!group->parent) {
        /* The count of replicas dips during a rollout, so only the pods tell that one is over. */
        return table_find(&group->control->claimants, NULL, group->other_owner) &&
               !census->n[STANDING_STARTED] && !census->n[STANDING_GATED];
    }
    return census->finished ||
           (workload->admission && workload->queue_name != group->parent->job.queue_name);
}
