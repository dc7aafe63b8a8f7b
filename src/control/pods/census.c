#include "census.h"

#include "control/intake.h"
#include "control/lost_workloads.h"
#include "owners.h"
#include "usher/base/clock.h"

/* How long the pods that an eviction deleted wait to be replaced.  Nothing may be coming. */
#define REPLACEMENT_PATIENCE (5 * USEC_MINUTE)

static const struct queued_pod *
newest_pod(const struct group *group)
{
    const struct queued_pod *newest = NULL;
    TABLE_FOR_EACH (const struct group_member, member, &group->members) {
        newest = member->pod;
    }
    return newest;
}

/* 'pod' is any of the group's, or NULL. */
static bool
is_own_workload(const struct group *group, const struct unit *unit, const struct queued_pod *pod)
{
    const struct workload *workload = unit->workload;
    if (intake_owner_store(group->control, &workload->owner)) {
        return false;
    }
    if (lost_workloads_is_stand_in(workload)) {
        return pod != NULL || group->parent;
    }
    if (group->declared) {
        return pod || workload->has_owners || group->parent;
    }
    if (group->has_pod_owner && workload->owner.uid) {
        return workload->job_uid == workload->owner.uid ||
               table_find(&group->members, NULL, workload->owner.uid);
    }
    return pod ? pod->job.prebuilt_workload != NULL : unit->job && workload->has_owners;
}

static void
find_workload(const struct group *group, const struct queued_pod *pod, struct census *census)
{
    const struct unit *unit = unit_find(group->control, group->namespace, group->name);
    census->named = pod ? pod->group != NULL : true;
    census->conflict = unit && ((unit->job && !job_is_of_pods(unit->job)) ||
                                (unit->workload && !is_own_workload(group, unit, pod)));
    if (census->conflict || !unit || !unit->workload) {
        return;
    }
    const struct workload *workload = census->workload = unit->workload;
    census->finished = unit_is(unit, WORKLOAD_FINISHED) != NULL;
    census->deleted = unit->workload_gone || workload->meta.deleting;
    if (group->declared || (group->has_pod_owner && workload->owner.uid)) {
        census->named = group->declared;
    }
    census->parented =
        census->named && workload->has_owners && (group->other_owner || !group->has_pod_owner);
}

static bool
is_gated(const struct group_member *member)
{
    return member->pod->job.suspended && member->doubted_version != member->pod->job.meta.version;
}

bool
census_may_run(const struct census *census, const struct group_member *member)
{
    const struct queued_pod *pod = member->pod;
    return !is_gated(member) && pod->job.outcome == JOB_UNFINISHED &&
           (!pod->job.meta.deleting || (pod->bound && pod->killed_at > census->now) ||
            pod_index_holds_node(member->group->control, pod->job.meta.uid));
}

/* Pods that came after the deletion of a Workload are the next generation. */
static bool
goes_with_workload(const struct census *census, const struct group_member *member)
{
    const struct meta *pod = &member->pod->job.meta;
    return census->workload && census->deleted && !census->finished && !pod->deleting &&
           (member->listed || !is_gated(member) ||
            (census->named && pod->created < census->workload->extras->deleted_at));
}

static enum standing
standing_alone(const struct census *census, const struct group_member *member)
{
    const struct queued_pod *pod = member->pod;
    bool in_force = census->workload && !census->finished;
    bool ended = pod->job.outcome != JOB_UNFINISHED;
    if (ended && !pod->has_finalizer && !(in_force && member->listed)) {
        return STANDING_RETIRED;
    }
    if (goes_with_workload(census, member)) {
        return STANDING_LEAVING;
    }
    if (ended) {
        /* One that we stopped may exit with 0, but has not done its work. */
        bool done = pod->job.outcome == JOB_SUCCEEDED && !pod->termination_target && !pod->serving;
        return done && in_force ? STANDING_SUCCEEDED : STANDING_LOST;
    }
    if (pod->job.meta.deleting) {
        return census_may_run(census, member) ? STANDING_LEAVING : STANDING_LOST;
    }
    return pod->termination_target ? STANDING_LEAVING
           : is_gated(member)      ? STANDING_GATED
                                   : STANDING_STARTED;
}

struct role *
census_role(struct census *census, const struct queued_pod *pod)
{
    for (size_t i = 0; i < census->n_roles; i++) {
        if (census->roles[i].set->name == queued_pod_set(pod)->name) {
            return &census->roles[i];
        }
    }
    return NULL;
}

/* Quota that was reserved for a pod stays its own, whatever becomes of its labels. */
static bool
has_reservation(const struct census *census, const struct group_member *member)
{
    return census->workload->admission &&
           (member->listed || member->pod->job.meta.created < census->workload->meta.created);
}

const char *
census_misfit(struct census *census, const struct group_member *member)
{
    const struct queued_pod *pod = member->pod;
    const struct workload *workload = census->workload;
    const struct role *role = census_role(census, pod);
    if (census->named != (pod->group != NULL) ||
        (!census->named && workload->owner.uid && !member->listed)) {
        return "it is another's";
    }
    if (!role) {
        return "it has no pod set for the pod's role";
    }
    /* A parent's template lacks what the API server adds to a pod: see sizes.h. */
    bool from_template = census->parented || (pod->of_serving_owner && pod->group);
    if (!from_template && !pod_usage_covers(role->usage, pod->usage)) {
        return "the pod asks for more than its pod set does";
    }
    if (!is_gated(member) || census->parented || has_reservation(census, member)) {
        return NULL;
    }
    if (pod->total != census->size && !pod->job.prebuilt_workload) {
        return "it is for another number of pods";
    }
    if (workload->admission && pod->job.queue_name != workload->queue_name) {
        return "it has quota in another queue";
    }
    return workload->admission ? pod->job.meta.error : NULL;
}

static void
list_roles(struct census *census)
{
    VEC_FOR_EACH (set, census->workload->pod_sets) {
        census->roles[census->n_roles++] =
            (struct role){.set = set, .usage = pod_usage_compute(set->spec)};
        census->size += set->count;
    }
}

/* A success stays counted once it is stored, even if its pod is taken away by force.  But during an
 * eviction the Workload may also give back the quota of pods that were only stopped. */
static int32_t
known_successes(const struct group *group, const struct workload *workload, atom_t role)
{
    if (!workload->admission || !condition_if_true(&workload->conditions, WORKLOAD_EVICTED)) {
        return reclaimable_get(&workload->extras->reclaimable, role);
    }
    const struct unit *unit = group_unit(group);
    return unit ? reclaimable_get(&unit->job->reclaimable, role) : 0;
}

static void
count_ended(struct group *group, struct census *census)
{
    TABLE_FOR_EACH (struct group_member, member, &group->members) {
        struct role *role = census_role(census, member->pod);
        if (role) {
            role->succeeded += member->standing == STANDING_SUCCEEDED;
            role->lost += member->standing == STANDING_LOST;
            role->occupied += census_may_run(census, member);
        } else if (member->standing == STANDING_SUCCEEDED) {
            member->standing = STANDING_LOST;
        }
    }
    for (struct role *role = census->roles; role < census->roles + census->n_roles; role++) {
        int32_t known = known_successes(group, census->workload, role->set->name);
        role->succeeded = MIN(MAX(role->succeeded, known), role->set->count);
    }
}

static void
give_places(struct group *group, struct census *census, enum standing standing)
{
    TABLE_FOR_EACH (struct group_member, member, &group->members) {
        if (member->standing != standing) {
            continue;
        }
        struct role *role = census_role(census, member->pod);
        if (census_misfit(census, member)) {
            member->standing = STANDING_MISFIT;
        } else if (role->succeeded + role->placed >= role->set->count) {
            member->standing = STANDING_SURPLUS;
        } else {
            role->placed++;
            role->gated += standing == STANDING_GATED;
            if (standing == STANDING_GATED && !role->first_gated) {
                role->first_gated = member->pod;
            }
        }
    }
}

static void
fill_roles(struct group *group, struct census *census)
{
    list_roles(census);
    count_ended(group, census);
    give_places(group, census, STANDING_STARTED);
    give_places(group, census, STANDING_GATED);
    for (const struct role *role = census->roles; role < census->roles + census->n_roles; role++) {
        census->n_succeeded += role->succeeded;
        census->n_missing += role->set->count - role->succeeded - role->placed;
    }
}

usec_t
census_awaits_until(const struct census *census, const struct group_member *member)
{
    const struct queued_pod *pod = member->pod;
    if (!census->named || !census->n_roles || census->closing || !pod->has_finalizer ||
        (pod->serving && pod->job.meta.deleting)) {
        return 0;
    }
    if (!pod->job.meta.deleting || (pod->termination_target && pod->job.hold)) {
        return USEC_NEVER;
    }
    return pod->termination_target ? pod->killed_at + REPLACEMENT_PATIENCE : 0;
}

/* The lower, the better it speaks for the group. */
static int
rank_of(const struct census *census, const struct group_member *member)
{
    if (!census->named && member->listed) {
        return -1;
    }
    switch (member->standing) {
    case STANDING_GATED:
    case STANDING_STARTED:
        return 0;
    case STANDING_MISFIT:
        return 1;
    default:
        return 1 + (int) member->standing;
    }
}

static void
tally(struct group *group, struct census *census)
{
    TABLE_FOR_EACH (struct group_member, member, &group->members) {
        census->n[member->standing]++;
        census->n_ready +=
            member->standing == STANDING_STARTED && member->pod->job.ready == JOB_SAYS_YES;
        bool runs = census_may_run(census, member);
        census->n_running += runs;
        census->n_terminating += runs && member->pod->job.meta.deleting;
        if (!census->leader || rank_of(census, member) < rank_of(census, census->leader)) {
            census->leader = member;
        }
    }
}

void
census_take(struct group *group, struct census *census)
{
    const struct control *control = group->control;
    *census = (struct census){.now = clock_wall()};
    find_workload(group, newest_pod(group), census);
    if (group->parent) {
        census->named = census->parented = true;
    }
    TABLE_FOR_EACH (struct group_member, member, &group->members) {
        member->listed = owners_include(group, census->workload, member->pod);
        member->standing = standing_alone(census, member);
    }
    if (census->workload && !census->finished && !census->deleted) {
        fill_roles(group, census);
    }
    tally(group, census);

    const struct job *leader = census->leader ? &census->leader->pod->job : NULL;
    const struct namespace_info *namespace =
        control_get(control, STORE_NAMESPACES, NULL, group->namespace);
    census->prebuilt = census->parented || (leader && leader->prebuilt_workload);
    census->closing = !namespace || namespace->meta.deleting;
    census->managed = intake_manages_namespace(control, namespace) &&
                      (census->parented || !leader || leader->queue_name ||
                       control->config->manage_unlabelled_jobs);
}

void
census_destroy(struct census *census)
{
    for (size_t i = 0; i < census->n_roles; i++) {
        rc_unref(census->roles[i].usage);
    }
}
