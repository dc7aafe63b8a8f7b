#include "classify.h"

#include "usher/base/clock.h"
#include "workload_owners.h"

/* How long a Workload waits for the replacements of evicted pods, since none may ever come. */
#define REPLACEMENT_TIMEOUT (5 * USEC_MINUTE)

static const struct queued_pod *
newest_pod(const struct pod_group *group)
{
    const struct queued_pod *newest = NULL;
    TABLE_FOR_EACH (const struct group_member, member, &group->members) {
        newest = member->pod;
    }
    return newest;
}

/* Whether the record's Workload belongs to the group.  'pod' is any of its pods, or NULL. */
static bool
is_own_workload(const struct pod_group *group, const struct workload_record *record,
                const struct queued_pod *pod)
{
    const struct workload *workload = record->workload;
    if (job_watch_of_owner(group->cache, &workload->owner)) {
        return false;
    }
    if (workload_is_stand_in(workload)) {
        return pod != NULL || group->summary.owner;
    }
    if (group->declared) {
        return pod || workload->has_owners || group->summary.owner;
    }
    /* A pod that has orphaned its Workload still has the Workload's result. */
    if (!workload->has_owners && table_find(&group->members, NULL, workload->job_uid)) {
        return true;
    }
    if (group->has_pod_owner && workload->owner.uid) {
        return workload->job_uid == workload->owner.uid ||
               table_find(&group->members, NULL, workload->owner.uid);
    }
    return pod ? pod->job.prebuilt_workload != NULL : record->owner->job && workload->has_owners;
}

static void
find_workload(const struct pod_group *group, const struct queued_pod *pod,
              struct classification *classes)
{
    const struct workload_record *record =
        records_find(group->groups->records, group->namespace, group->name);
    classes->is_group = !pod || pod->group;
    classes->conflict = record && ((record->owner->job && !job_is_of_pods(record->owner->job)) ||
                                   (record->workload && !is_own_workload(group, record, pod)));
    if (classes->conflict || !record || !record->workload) {
        return;
    }
    const struct workload *workload = classes->workload = record->workload;
    classes->finished = record_condition(record, WORKLOAD_FINISHED) != NULL;
    classes->deleted = record->workload_gone || workload->meta.deleting;
    if (group->declared || (group->has_pod_owner && workload->owner.uid)) {
        classes->is_group = group->declared;
    }
    classes->has_serving_owner =
        classes->is_group && workload->has_owners && (group->other_owner || !group->has_pod_owner);
}

static bool
is_gated(const struct group_member *member)
{
    return member->pod->job.suspended &&
           member->unacknowledged_version != member->pod->job.meta.version;
}

bool
classify_may_run(const struct classification *classes, const struct group_member *member)
{
    const struct queued_pod *pod = member->pod;
    return !is_gated(member) && pod->job.outcome == JOB_UNFINISHED &&
           (!pod->job.meta.deleting || (pod->bound && pod->killed_at > classes->now) ||
            pod_index_holds_node(member->group->groups->pod_index, pod->job.meta.uid));
}

/* Whether a pod must go with its deleted Workload.  Gated pods made later wait for a new one. */
static bool
goes_with_workload(const struct classification *classes, const struct group_member *member)
{
    const struct meta *pod = &member->pod->job.meta;
    return classes->workload && classes->deleted && !classes->finished && !pod->deleting &&
           (member->listed || !is_gated(member) ||
            (classes->is_group && pod->created < classes->workload->extras->deleted_at));
}

static enum member_state
initial_state(const struct classification *classes, const struct group_member *member)
{
    const struct queued_pod *pod = member->pod;
    bool workload_is_live = classes->workload && !classes->finished;
    bool ended = pod->job.outcome != JOB_UNFINISHED;
    if (ended && !pod->has_finalizer && !(workload_is_live && member->listed)) {
        return MEMBER_RETIRED;
    }
    if (goes_with_workload(classes, member)) {
        return MEMBER_LEAVING;
    }
    if (ended) {
        /* A pod that Usher stopped may exit with 0, but has not done its work. */
        bool done =
            pod->job.outcome == JOB_SUCCEEDED && !queued_pod_was_stopped(pod) && !pod->serving;
        return done && workload_is_live ? MEMBER_SUCCEEDED : MEMBER_LOST;
    }
    if (pod->job.meta.deleting) {
        return classify_may_run(classes, member) ? MEMBER_LEAVING : MEMBER_LOST;
    }
    return pod->termination_target ? MEMBER_LEAVING
           : is_gated(member)      ? MEMBER_GATED
                                   : MEMBER_STARTED;
}

struct role_counts *
classify_role(struct classification *classes, const struct queued_pod *pod)
{
    for (size_t i = 0; i < classes->n_roles; i++) {
        if (classes->roles[i].set->name == queued_pod_set(pod)->name) {
            return &classes->roles[i];
        }
    }
    return NULL;
}

/* Whether the admission was made for this pod.  If so, edits of its labels do not matter. */
static bool
has_reservation(const struct classification *classes, const struct group_member *member)
{
    return classes->workload->admission &&
           (member->listed || member->pod->job.meta.created < classes->workload->meta.created);
}

const char *
classify_mismatch(struct classification *classes, const struct group_member *member)
{
    const struct queued_pod *pod = member->pod;
    const struct workload *workload = classes->workload;
    const struct role_counts *role = classify_role(classes, pod);
    if (classes->is_group != (pod->group != NULL) ||
        (!classes->is_group && workload->owner.uid && !member->listed)) {
        return "it is another's";
    }
    if (!role) {
        return "it has no pod set for the pod's role";
    }
    /* A serving owner's template lacks what the API server adds to a pod: see oversized_pods.h. */
    bool from_template = classes->has_serving_owner || (pod->of_serving_owner && pod->group);
    if (!from_template && !pod_usage_covers(role->usage, pod->usage)) {
        return "the pod asks for more than its pod set does";
    }
    if (!is_gated(member) || classes->has_serving_owner || has_reservation(classes, member)) {
        return NULL;
    }
    if (pod->total != classes->size && !pod->job.prebuilt_workload) {
        return "it is for another number of pods";
    }
    if (workload->admission && pod->job.queue_name != workload->queue_name) {
        return "it has quota in another queue";
    }
    return workload->admission ? pod->job.meta.error : NULL;
}

/* A stored success stays counted, even if its pod is removed by force.  During an eviction,
 * reclaimablePods may also count pods that were only stopped, so the job's own count is used. */
static int32_t
known_successes(const struct pod_group *group, const struct workload *workload, atom_t role)
{
    if (!workload->admission || !condition_if_true(&workload->conditions, WORKLOAD_EVICTED)) {
        return reclaimable_get(&workload->extras->reclaimable, role);
    }
    const struct workload_record *record = group_record(group);
    return record ? reclaimable_get(&record->owner->job->reclaimable, role) : 0;
}

static void
count_ended(struct pod_group *group, struct classification *classes)
{
    TABLE_FOR_EACH (struct group_member, member, &group->members) {
        struct role_counts *role = classify_role(classes, member->pod);
        if (role) {
            role->succeeded += member->state == MEMBER_SUCCEEDED;
            role->lost += member->state == MEMBER_LOST;
            role->occupied += classify_may_run(classes, member);
        } else if (member->state == MEMBER_SUCCEEDED) {
            member->state = MEMBER_LOST;
        }
    }
    for (struct role_counts *role = classes->roles; role < classes->roles + classes->n_roles;
         role++) {
        int32_t known = known_successes(group, classes->workload, role->set->name);
        role->succeeded = MIN(MAX(role->succeeded, known), role->set->count);
        classes->n_succeeded += role->succeeded;
    }
}

static void
assign_slots(struct pod_group *group, struct classification *classes, enum member_state state)
{
    TABLE_FOR_EACH (struct group_member, member, &group->members) {
        if (member->state != state) {
            continue;
        }
        struct role_counts *role = classify_role(classes, member->pod);
        if (classify_mismatch(classes, member)) {
            member->state = MEMBER_MISMATCHED;
        } else if (role->succeeded + role->placed >= role->set->count) {
            member->state = MEMBER_SURPLUS;
        } else {
            role->placed++;
            classes->n_missing--;
            role->gated += state == MEMBER_GATED;
            if (state == MEMBER_GATED && !role->first_gated) {
                role->first_gated = member->pod;
            }
        }
    }
}

static void
fill_roles(struct pod_group *group, struct classification *classes)
{
    VEC_FOR_EACH (set, classes->workload->pod_sets) {
        classes->roles[classes->n_roles++] =
            (struct role_counts){.set = set, .usage = pod_usage_compute(set->spec)};
        classes->size += set->count;
    }
    count_ended(group, classes);
    classes->n_missing = classes->size - classes->n_succeeded;
    assign_slots(group, classes, MEMBER_STARTED);
    assign_slots(group, classes, MEMBER_GATED);
}

usec_t
classify_awaits_until(const struct classification *classes, const struct group_member *member)
{
    const struct queued_pod *pod = member->pod;
    if (!classes->is_group || !classes->n_roles || classes->namespace_deleted ||
        !pod->has_finalizer || (pod->serving && pod->job.meta.deleting)) {
        return 0;
    }
    if (!pod->job.meta.deleting || (pod->termination_target && pod->job.hold)) {
        return USEC_NEVER;
    }
    return pod->termination_target ? pod->killed_at + REPLACEMENT_TIMEOUT : 0;
}

/* The member with the lowest rank is the leader, whose metadata the group's job takes. */
static int
rank_of(const struct classification *classes, const struct group_member *member)
{
    if (!classes->is_group && member->listed) {
        return -1;
    }
    switch (member->state) {
    case MEMBER_GATED:
    case MEMBER_STARTED:
        return 0;
    case MEMBER_MISMATCHED:
        return 1;
    default:
        return 1 + (int) member->state;
    }
}

static void
count_members(struct pod_group *group, struct classification *classes)
{
    TABLE_FOR_EACH (struct group_member, member, &group->members) {
        classes->n[member->state]++;
        classes->n_ready +=
            member->state == MEMBER_STARTED && member->pod->job.ready == JOB_SAYS_YES;
        bool runs = classify_may_run(classes, member);
        classes->n_running += runs;
        classes->n_terminating += runs && member->pod->job.meta.deleting;
        if (!classes->leader || rank_of(classes, member) < rank_of(classes, classes->leader)) {
            classes->leader = member;
        }
    }
}

void
classify_pods(struct pod_group *group, struct classification *classes)
{
    *classes = (struct classification){.now = clock_wall(), .queued_at = group->last_arrival};
    find_workload(group, newest_pod(group), classes);
    if (group->summary.owner) {
        classes->is_group = classes->has_serving_owner = true;
    }
    TABLE_FOR_EACH (struct group_member, member, &group->members) {
        member->listed = workload_owners_include(group, classes->workload, member->pod);
        member->state = initial_state(classes, member);
        member->unread = false;
    }
    if (classes->workload && !classes->finished && !classes->deleted) {
        fill_roles(group, classes);
    }
    count_members(group, classes);

    const struct job *leader = classes->leader ? &classes->leader->pod->job : NULL;
    const struct namespace_info *namespace =
        store_get(group->cache->namespaces, NULL, group->namespace);
    classes->prebuilt = classes->has_serving_owner || (leader && leader->prebuilt_workload);
    classes->namespace_deleted = !namespace || namespace->meta.deleting;
    classes->managed = namespace_is_managed(group->cache, group->namespace) &&
                       (classes->has_serving_owner || !leader || leader->queue_name ||
                        group->runtime->config->manage_unlabelled_jobs);
}

void
classify_destroy(struct classification *classes)
{
    for (size_t i = 0; i < classes->n_roles; i++) {
        rc_unref(classes->roles[i].usage);
    }
}
