#include "serving_owners.h"

#include "oversized_pods.h"
#include "unqueued_pods.h"
#include "usher/base/clock.h"
#include "workload_owners.h"

static bool
is_queued(const struct serving_owner *owner)
{
    return owner && !owner->job.ignored && !owner->job.meta.deleting;
}

const struct serving_owner *
control_serving_owner(const struct control *control, const struct job_kind *kind,
                      const char *namespace, const char *name)
{
    const struct store *store = &control->serving_watches[kind - serving_kinds].store;
    const struct serving_owner *owner = store_get(store, atom_find(namespace), atom_find(name));
    return is_queued(owner) ? owner : NULL;
}

/* Returns 'name' if the parent has a group by it.  Otherwise frees it, and returns NULL. */
static char *
if_in_use(const struct control *control, const struct serving_owner *owner, char *name)
{
    const struct meta *meta = &owner->job.meta;
    const struct pod_group *group = group_find(control, meta->namespace, atom_find(name));
    if (group && (group->owner ? group->owner->job.meta.uid : group->other_owner) == meta->uid) {
        return name;
    }
    free(name);
    return NULL;
}

/* A Workload keeps a name from before ShortWorkloadNames was switched, or from an old Kueue, or
 * from a namesake of the parent that was deleted and left its pods running. */
char *
control_serving_workload_name(const struct control *control, const struct serving_owner *owner,
                              int32_t index)
{
    const struct config *config = control->config;
    struct config switched = *config;
    switched.short_workload_names = !config->short_workload_names;
    char *name = if_in_use(control, owner, serving_owner_workload_name(owner, index, config));
    if (!name) {
        name = if_in_use(control, owner, serving_owner_workload_name(owner, index, &switched));
    }
    if (!name && serving_kind_is(owner->job.kind, SERVING_STATEFUL_SET)) {
        name = if_in_use(control, owner, serving_owner_old_workload_name(owner, config));
    }
    const struct pod_group *inherited = name ? NULL : owners_find_replica(control, owner, index);
    if (inherited) {
        name = xstrdup(inherited->name);
    }
    return name ? name : serving_owner_workload_name(owner, index, config);
}

static struct pod_group *
group_at(struct control *control, const struct serving_owner *owner, int32_t index)
{
    char *text = control_serving_workload_name(control, owner, index);
    atom_t name = atom_new(text);
    struct pod_group *group = group_ensure(control, owner->job.meta.namespace, name);
    atom_unref(name);
    free(text);
    return group;
}

/* Of one that was made while nobody watched, only the second is known. */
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
claim(struct control *control, const struct store *store, const struct serving_owner *owner,
      int32_t index)
{
    struct pod_group *group = group_at(control, owner, index);
    if (!group->owner || group->owner->scaled_to_zero) {
        group->owned_since = arrival_time(store, owner, index);
    }
    RC_SET(group->owner, owner);
    group->index = index;
    group_enqueue_now(group);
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
            pod_groups_enqueue_namespace(control, job->meta.namespace);
        }
        return;
    }
    table_remove(&control->owners_with_groups, NULL, job->meta.uid);
    if (new) {
        table_put(&control->owners_with_groups, NULL, job->meta.uid, job->meta.uid);
    }
    int32_t n = new ? new->n_groups : 0;
    for (int32_t i = 0; i < n; i++) {
        claim(control, change->store, new, i);
    }
    for (int32_t i = n; old && i < old->n_groups; i++) {
        struct pod_group *group = group_at(control, old, i);
        RC_SET(group->owner, NULL);
        group_enqueue_now(group);
    }
}

static const void *
decode(const struct store *store, const cJSON *object)
{
    return serving_owner_decode(CONTAINER_OF(store, struct job_watch, store)->kind, object,
                                store->control->config);
}

void
serving_owners_start(struct control *control)
{
    unqueued_start(control);
    for (size_t i = 0; i < N_SERVING_KINDS; i++) {
        const struct job_kind *kind = &serving_kinds[i];
        struct job_watch *parents = &control->serving_watches[i];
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
serving_owners_destroy(struct control *control)
{
    for (size_t i = 0; i < N_SERVING_KINDS; i++) {
        store_destroy(&control->serving_watches[i].store);
    }
    table_destroy(&control->owners_with_groups);
    table_destroy(&control->replicas);
    unqueued_destroy(control);
}

const struct serving_owner *
serving_owners_of_pod(const struct control *control, const struct queued_pod *pod)
{
    char *name = pod ? queued_pod_deployment_name(pod) : NULL;
    const struct serving_owner *owner =
        name ? control_serving_owner(control, &serving_kinds[SERVING_DEPLOYMENT],
                                     pod->job.meta.namespace, name)
             : NULL;
    free(name);
    return owner;
}

const struct job *
record_serving_owner(const struct workload_record *record)
{
    if (!job_is_of_pods(record->job)) {
        return NULL;
    }
    const struct pod_group *group = group_find(record->control, record->namespace, record->name);
    const struct serving_owner *owner =
        group->owner ? group->owner : serving_owners_of_pod(record->control, group->leader);
    return owner ? &owner->job : NULL;
}

bool
record_is_scaled_to_zero(const struct workload_record *record)
{
    return record->job && record->job->kind == &pod_group_kind &&
           group_find(record->control, record->namespace, record->name)->scaled_to_zero;
}

void
serving_owners_lend(const struct pod_group *group, const struct classification *classes,
                    struct job *job)
{
    const struct serving_owner *owner =
        serving_owners_of_pod(group->control, classes->leader ? classes->leader->pod : NULL);
    if (owner) {
        rc_adopt(job, rc_ref(owner));
        job->hold |= owner->job.hold;
        job->gated_by = str_or(job->gated_by, job->suspended ? owner->job.gated_by : NULL);
        if (!job->expected_seconds) {
            job->expected_seconds = owner->job.expected_seconds;
        }
    }
}

struct draft_result
serving_owners_describe(struct pod_group *group, struct classification *classes, struct job *job)
{
    const struct serving_owner *owner = group->owner;
    const struct workload *workload = classes->workload;
    job->meta.error = owner->job.meta.error;
    bool resized = sizes_review(group, classes);
    if (!classes->managed || !owner->workload_text || owner->scaled_to_zero ||
        (workload && !resized && serving_owner_fits(owner, workload))) {
        if (workload) {
            job->pod_sets = workload->pod_sets;
            job->max_exec_seconds = workload->max_exec_seconds;
        }
        return (struct draft_result){0};
    }
    /* The successor of a deleted Workload queues afresh. */
    const struct workload_record *record = group_record(group);
    struct draft_result draft = {serving_owner_compose_workload(owner, group->index),
                                 MAX(group->owned_since, record ? record->queued_at : 0)};
    sizes_apply(group, draft.workload);
    job->pod_sets = rc_adopt(job, pod_sets_decode(json_get(draft.workload, "spec.podSets")));
    return draft;
}

bool
serving_owners_reject_workload(const struct pod_group *group, const struct classification *classes)
{
    const struct workload *workload = classes->workload;
    if (!workload || !classes->managed) {
        return false;
    }
    if (!group->owner) {
        /* The count of replicas dips during a rollout, so only the pods tell that one is over. */
        return table_find(&group->control->owners_with_groups, NULL, group->other_owner) &&
               !classes->n[MEMBER_STARTED] && !classes->n[MEMBER_GATED];
    }
    return classes->finished ||
           (workload->admission && workload->queue_name != group->owner->job.queue_name);
}
