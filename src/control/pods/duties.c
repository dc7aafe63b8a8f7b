#include "duties.h"

#include "control/pod_index/workload_pods.h"
#include "errands.h"
#include "refusals.h"

/* Long enough for a parent that is new to be seen. */
#define STRAY_PATIENCE USEC_MINUTE

bool
duties_may_start(const struct unit *unit)
{
    return unit && unit->managed && unit_job_is_live(unit) && unit_may_run(unit) &&
           !unit->intent->eviction && !unit->intent->start_failure &&
           !pods_are_scaled_to_zero(unit) && !pods_outlived_workload(unit);
}

/* What one review of a group goes by. */
struct review {
    struct group *group;
    struct census *census;
    bool may_run;
    bool trying; /* No pod starts until each has passed a dry run. */
    bool warned;
};

static enum errand
stop(const struct group_member *member)
{
    return errands_should_condemn(member) ? ERRAND_CONDEMN : ERRAND_DELETE;
}

/* A start that may have landed is repeated, since only that tells whether it has.  If no clear
 * answer ever comes, the pod is deleted. */
static enum errand
errand_if_started(const struct review *review, const struct group_member *member)
{
    if (member->pod->job.suspended && !member->given_up && review->census->workload &&
        review->census->workload->admission) {
        return ERRAND_START;
    }
    return review->may_run || !review->census->managed ? ERRAND_NONE : stop(member);
}

/* A pod that was put in a group which its parent does not have is deleted, and so made anew. */
static enum errand
errand_if_stray(const struct review *review, const struct group_member *member)
{
    usec_t wait = member->pod->job.meta.created + STRAY_PATIENCE - review->census->now;
    if (wait > 0) {
        group_touch_after(review->group, wait);
    }
    return wait > 0 ? ERRAND_NONE : ERRAND_DELETE;
}

/* A pod that is on its way out keeps its share of the quota until it has stopped. */
static enum errand
errand_if_gated(const struct review *review, struct group_member *member)
{
    const struct census *census = review->census;
    if (member->pod->of_serving_owner && census->named && census->managed && !census->workload &&
        !review->group->parent) {
        return errand_if_stray(review, member);
    }
    if (review->group->parent && member->oversized) {
        if (!census->n_unread) {
            refusals_evict(member, "it asks for more than the quota that was reserved for it");
        }
        return ERRAND_NONE;
    }
    if (review->trying) {
        return member->tried ? ERRAND_NONE : ERRAND_TRY;
    }
    struct role *role = census_role(review->census, member->pod);
    if (!review->group->may_start || !role ||
        role->occupied + role->succeeded >= role->set->count) {
        return ERRAND_NONE;
    }
    role->occupied++;
    return ERRAND_START;
}

/* A parent would only make the pod again.  And once the group is over, it is of the next run. */
static enum errand
errand_if_surplus(const struct census *census, const struct group_member *member)
{
    bool spared = (census->parented || census->over) && !census_may_run(census, member);
    return census->managed && !spared ? ERRAND_DELETE : ERRAND_NONE;
}

static enum errand
errand_if_misfit(struct review *review, const struct group_member *member)
{
    struct census *census = review->census;
    if (census_may_run(census, member)) {
        return stop(member);
    }
    if (census->named && member->pod->group && !census->n_missing && !census->parented) {
        return errand_if_surplus(census, member);
    }
    if (census->workload->admission && !review->warned) {
        review->warned = true;
        group_warn(review->group, member->pod, "ErrWorkloadCompose",
                   "Pod %s cannot start under Workload %s: %s", member->pod->job.meta.name,
                   review->group->name, census_misfit(census, member));
    }
    return ERRAND_NONE;
}

/* Of the lost pods of a role, the newest stand in for those that are missing. */
static bool
awaits_replacement(const struct review *review, const struct group_member *member)
{
    struct role *role = census_role(review->census, member->pod);
    bool replaced = !role || role->lost-- > role->set->count - role->succeeded - role->placed;
    usec_t until = census_awaits_until(review->census, member);
    if (until <= review->census->now || (replaced && !member->pod->job.hold)) {
        return false;
    }
    if (until != USEC_NEVER) {
        group_touch_after(review->group, until - review->census->now);
    }
    return true;
}

/* A pod that has ended is the only record of that until the Workload has its outcome.  And without
 * its owners, a Workload would be collected from under the pods that remain. */
static enum errand
errand_if_ended(const struct review *review, const struct group_member *member)
{
    const struct census *census = review->census;
    bool awaited = member->standing == STANDING_SUCCEEDED || awaits_replacement(review, member);
    bool needed = census->n_roles &&
                  (awaited || census->over || (member->listed && review->group->lacks_owners));
    if (!member->pod->has_finalizer ||
        (needed && !(census->closing && member->pod->job.meta.deleting))) {
        return ERRAND_NONE;
    }
    return ERRAND_RELEASE;
}

static enum errand
errand_if_leaving(const struct review *review, const struct group_member *member)
{
    const struct queued_pod *pod = member->pod;
    if (!pod->job.meta.deleting) {
        return review->census->managed ? stop(member) : ERRAND_DELETE;
    }
    if (pod->killed_at > review->census->now) {
        group_touch_after(review->group, pod->killed_at - review->census->now);
    }
    return ERRAND_NONE;
}

static enum errand
errand_for(struct review *review, struct group_member *member)
{
    switch (member->standing) {
    case STANDING_GATED:
        return errand_if_gated(review, member);
    case STANDING_STARTED:
        return errand_if_started(review, member);
    case STANDING_LEAVING:
        return errand_if_leaving(review, member);
    case STANDING_SURPLUS:
        return errand_if_surplus(review->census, member);
    case STANDING_MISFIT:
        return review->census->managed ? errand_if_misfit(review, member) : ERRAND_NONE;
    case STANDING_SUCCEEDED:
    case STANDING_LOST:
        return errand_if_ended(review, member);
    default:
        return ERRAND_NONE;
    }
}

/* Pods that contradict their flavor can never start, since a gated pod keeps its selectors. */
static void
try_shapes(const struct group *group, struct unit *unit)
{
    struct table tried = {0};
    TABLE_FOR_EACH (const struct group_member, member, &group->members) {
        const struct pod_set *set = queued_pod_set(member->pod);
        if (member->standing != STANDING_GATED || unit->intent->start_failure ||
            table_put(&tried, set->name, set->spec, member)) {
            continue;
        }
        cJSON *patch = NULL;
        char *conflict = errands_start_patch(unit, member->pod, &patch);
        atom_set(&intent_edit(unit)->start_failure, conflict);
        json_free(patch);
        free(conflict);
    }
    table_destroy(&tried);
}

/* A gang that cannot start whole must not start in part, and only the API server can tell whether
 * its size limits and the cluster's policies allow each start. */
static bool
needs_dry_runs(const struct group *group, const struct census *census)
{
    bool untried = false;
    TABLE_FOR_EACH (const struct group_member, member, &group->members) {
        untried |= member->standing == STANDING_GATED && !member->tried;
    }
    return untried && group->may_start && census->n[STANDING_GATED] > 1 &&
           !census->n[STANDING_STARTED];
}

/* A group whose pods are all deleted finishes once they are gone.  A stuck one would keep the quota
 * of them all until then, since only an eviction rules out that replacements start. */
static void
evict_if_only_stuck_pods_remain(const struct census *census, struct unit *unit)
{
    if (census->named && !census->parented && duties_may_start(unit) &&
        census->n_terminating == census->n_running && !census->n[STANDING_GATED] &&
        workload_pods_count(workload_pods_find(unit)).stuck) {
        intent_evict(unit, &(struct eviction){EVICTION_PODS_DELETED, NULL,
                                              "All its pods are deleted, and some do not end"});
        unit_touch(unit);
    }
}

static bool
is_unread(const struct census *census, const struct group_member *member)
{
    for (size_t i = 0; i < census->n_unread; i++) {
        if (census->unread[i] == member) {
            return true;
        }
    }
    return false;
}

void
duties_assign(struct group *group, struct census *census)
{
    const struct control *control = group->control;
    if (!control->active || control->shadow) {
        return;
    }
    struct unit *unit = group_unit(group);
    if (duties_may_start(unit) && !census->n_running && !census->parented &&
        !unit_missing_flavor(unit)) {
        try_shapes(group, unit);
    }
    evict_if_only_stuck_pods_remain(census, unit);
    group->may_start = duties_may_start(unit);
    if (census->conflict && census->n[STANDING_GATED]) {
        group_warn(group, census->leader->pod, "WorkloadNameConflict",
                   "The Workload %s exists, and is not a pod group's", group->name);
    }
    struct review review = {group, census, .may_run = unit && unit_may_run(unit),
                            .trying = needs_dry_runs(group, census)};
    TABLE_FOR_EACH (struct group_member, member, &group->members) {
        if (member->standing == STANDING_GATED && !group->may_start) {
            refusals_forget(member);
        }
        errands_set(member, is_unread(census, member) ? ERRAND_READ : errand_for(&review, member));
    }
    errands_send(group);
}
