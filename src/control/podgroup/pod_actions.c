#include "pod_actions.h"

#include "member_claims.h"
#include "member_writes.h"
#include "start_failures.h"

/* Long enough for the watch to bring a new serving owner. */
#define UNKNOWN_GROUP_TIMEOUT USEC_MINUTE

/* What the choices for all members of a group share. */
struct action_context {
    struct pod_group *group;
    struct classification *classes;
    bool may_run;
    bool dry_running; /* No pod starts until each has passed a dry run. */
    bool warned;
};

/* A pod is told why before it is deleted, unless that keeps failing. */
static enum member_action
stop(const struct group_member *member)
{
    const struct queued_pod *pod = member->pod;
    bool mark =
        !pod->termination_target && !pod->job.outcome && member->retry.failures <= ROUTINE_FAILURES;
    return mark ? ACTION_MARK_TERMINATION : ACTION_DELETE;
}

/* An unacknowledged ungating is repeated, since only a reply tells whether it was stored.  If no
 * clear reply ever comes, the pod is deleted. */
static enum member_action
action_if_started(const struct action_context *context, const struct group_member *member)
{
    if (member->pod->job.suspended && !member->given_up && context->classes->workload &&
        context->classes->workload->admission) {
        return ACTION_UNGATE;
    }
    return context->may_run || !context->classes->managed ? ACTION_NONE : stop(member);
}

/* A pod in a group that its serving owner does not have is deleted, so that it is made anew. */
static enum member_action
action_if_group_unknown(const struct action_context *context, const struct group_member *member)
{
    usec_t wait = member->pod->job.meta.created + UNKNOWN_GROUP_TIMEOUT - context->classes->now;
    if (wait > 0) {
        group_enqueue_after(context->group, wait);
    }
    const struct job_kind *kind = member->pod->serving_kind;
    const struct store *owners = kind ? serving_watch(context->group->cache, kind)->store : NULL;
    return wait > 0 || (owners && cache_list_error(owners)) ? ACTION_NONE : ACTION_DELETE;
}

/* A gated pod waits while its role is full, counting pods that are deleted but still run. */
static enum member_action
action_if_gated(const struct action_context *context, struct group_member *member)
{
    const struct classification *classes = context->classes;
    if (member->pod->of_serving_owner && classes->is_group && classes->managed &&
        !classes->workload && !context->group->summary.owner) {
        return action_if_group_unknown(context, member);
    }
    if (context->group->summary.owner && member->oversized) {
        if (!classes->has_unread) {
            start_failures_evict(member,
                                 "it asks for more than the quota that was reserved for it");
        }
        return ACTION_NONE;
    }
    if (context->dry_running) {
        return member->dry_run_passed ? ACTION_NONE : ACTION_DRY_RUN;
    }
    struct role_counts *role = classify_role(context->classes, member->pod);
    if (!context->group->may_start || !role || member->uncounted ||
        role->occupied + role->succeeded >= role->set->count) {
        return ACTION_NONE;
    }
    role->occupied++;
    return ACTION_UNGATE;
}

/* A surplus pod that cannot run is kept if a serving owner would only make it again, or if the
 * group is over, so that the pod belongs to the next run. */
static enum member_action
action_if_surplus(const struct classification *classes, const struct group_member *member)
{
    bool spared =
        (classes->has_serving_owner || classes->over) && !classify_may_run(classes, member);
    return classes->managed && !spared ? ACTION_DELETE : ACTION_NONE;
}

static enum member_action
action_if_mismatched(struct action_context *context, const struct group_member *member)
{
    struct classification *classes = context->classes;
    if (classify_may_run(classes, member)) {
        return stop(member);
    }
    if (classes->is_group && member->pod->group && !classes->n_missing &&
        !classes->has_serving_owner) {
        return action_if_surplus(classes, member);
    }
    if (classes->workload->admission && !context->warned) {
        context->warned = true;
        group_warn(context->group, member->pod, "ErrWorkloadCompose",
                   "Pod %s cannot start under Workload %s: %s", member->pod->job.meta.name,
                   context->group->name, classify_mismatch(classes, member));
    }
    return ACTION_NONE;
}

/* A role keeps as many lost pods as it lacks pods, and those are its newest. */
static bool
awaits_replacement(const struct action_context *context, const struct group_member *member)
{
    struct role_counts *role = classify_role(context->classes, member->pod);
    bool replaced = !role || role->lost-- > role->set->count - role->succeeded - role->placed;
    usec_t until = classify_awaits_until(context->classes, member);
    if (until <= context->classes->now || (replaced && !member->pod->job.hold)) {
        return false;
    }
    if (until != USEC_NEVER) {
        group_enqueue_after(context->group, until - context->classes->now);
    }
    return true;
}

/* An ended pod keeps its finalizer until the Workload stores the outcome, of which the pod is the
 * only record.  So does an owner while the Workload has too few, or it would be garbage
 * collected. */
static enum member_action
action_if_ended(const struct action_context *context, const struct group_member *member)
{
    const struct classification *classes = context->classes;
    bool awaited = member->state == MEMBER_SUCCEEDED || awaits_replacement(context, member);
    bool needed = classes->n_roles &&
                  (awaited || classes->over || (member->listed && context->group->lacks_owners));
    if (!member->pod->has_finalizer ||
        (needed && !(classes->namespace_deleted && member->pod->job.meta.deleting))) {
        return ACTION_NONE;
    }
    return ACTION_REMOVE_FINALIZER;
}

static enum member_action
action_if_leaving(const struct action_context *context, const struct group_member *member)
{
    const struct queued_pod *pod = member->pod;
    if (!pod->job.meta.deleting) {
        return context->classes->managed ? stop(member) : ACTION_DELETE;
    }
    if (pod->killed_at > context->classes->now) {
        group_enqueue_after(context->group, pod->killed_at - context->classes->now);
    }
    return ACTION_NONE;
}

static enum member_action
action_for(struct action_context *context, struct group_member *member)
{
    switch (member->state) {
    case MEMBER_GATED:
        return action_if_gated(context, member);
    case MEMBER_STARTED:
        return action_if_started(context, member);
    case MEMBER_LEAVING:
        return action_if_leaving(context, member);
    case MEMBER_SURPLUS:
        return action_if_surplus(context->classes, member);
    case MEMBER_MISMATCHED:
        return context->classes->managed ? action_if_mismatched(context, member) : ACTION_NONE;
    case MEMBER_SUCCEEDED:
    case MEMBER_LOST:
        return action_if_ended(context, member);
    default:
        return ACTION_NONE;
    }
}

/* Fails the start if a pod contradicts its flavor, since a gated pod's selectors cannot be
 * removed. */
static void
check_flavor_conflicts(const struct pod_group *group, struct workload_record *record)
{
    struct table tried = {0};
    TABLE_FOR_EACH (const struct group_member, member, &group->members) {
        const struct pod_set *set = queued_pod_set(member->pod);
        if (member->state != MEMBER_GATED || record->assumed->start_failure ||
            table_put(&tried, set->name, set->spec, member)) {
            continue;
        }
        cJSON *patch = NULL;
        char *conflict = queued_pod_start_patch(member->pod, record->workload,
                                                &group->cache->flavors->objects, &patch);
        atom_set(&assumed_edit(record)->start_failure, conflict);
        json_free(patch);
        free(conflict);
    }
    table_destroy(&tried);
}

/* A gang that cannot start whole must not start in part, and only the API server can tell whether
 * its size limits and the cluster's policies allow each start. */
static bool
needs_dry_runs(const struct pod_group *group, const struct classification *classes)
{
    bool untried = false;
    TABLE_FOR_EACH (const struct group_member, member, &group->members) {
        untried |= member->state == MEMBER_GATED && !member->dry_run_passed;
    }
    return untried && group->may_start && classes->n[MEMBER_GATED] > 1 &&
           !classes->n[MEMBER_STARTED];
}

/* A group whose pods are all deleted finishes once they are gone, so one stuck pod would keep the
 * quota of all.  An eviction rules out replacements, which lets the rest of the quota go. */
static void
evict_if_only_stuck_pods_remain(const struct classification *classes,
                                struct workload_record *record)
{
    if (classes->is_group && !classes->has_serving_owner && group_may_start(record) &&
        classes->n_terminating == classes->n_running && !classes->n[MEMBER_GATED] &&
        workload_pods_count(record->pods).stuck) {
        assume_eviction(record,
                        &(struct eviction){EVICTION_PODS_DELETED, NULL,
                                           "All its pods are deleted, and some do not end"});
        record_enqueue(record);
    }
}

void
pod_actions_assign(struct pod_group *group, struct classification *classes)
{
    if (!runtime_writes(group->runtime)) {
        return;
    }
    struct workload_record *record = group_record(group);
    if (group_may_start(record) && !classes->n_running && !classes->has_serving_owner &&
        !record_missing_flavor(record)) {
        check_flavor_conflicts(group, record);
    }
    if (group_may_start(record)) {
        member_claims_check(group, classes);
    }
    evict_if_only_stuck_pods_remain(classes, record);
    group->may_start = group_may_start(record);
    if (classes->conflict && classes->n[MEMBER_GATED]) {
        group_warn(group, classes->leader->pod, "WorkloadNameConflict",
                   "The Workload %s exists, and is not a pod group's", group->name);
    }
    struct action_context context = {group, classes, .may_run = record && record_may_run(record),
                                     .dry_running = needs_dry_runs(group, classes)};
    TABLE_FOR_EACH (struct group_member, member, &group->members) {
        if (member->state == MEMBER_GATED && !group->may_start) {
            start_failures_forget(member);
        }
        member_writes_set(member, member->unread ? ACTION_READ : action_for(&context, member));
    }
    member_writes_send(group);
}
