#include "group_job.h"

#include <inttypes.h>

#include "member_claims.h"
#include "oversized_pods.h"
#include "pod_samples.h"
#include "replica_set_backoff.h"
#include "serving_owners.h"
#include "workload_owners.h"

/* What the job needs to know of the members that are not retired. */
struct member_facts {
    const struct queued_pod *holder;     /* A pod with usher/hold, or NULL. */
    const struct queued_pod *ruling;     /* A pod with usher/after or usher/sweep, or NULL. */
    const struct queued_pod *dissenting; /* A pod with other such values, or NULL. */
    atom_t gated_by;
    usec_t top;
    usec_t finished_at;
    bool unretriable;
    bool workload_needed;      /* Some pod still needs the Workload. */
    bool has_live_owner;       /* A Pod that owns the Workload has not ended. */
    size_t n_wanted, n_listed; /* Pods that should own the Workload, and those of them that do. */
};

static bool
needs_workload(const struct classification *classes, const struct group_member *member)
{
    switch (member->state) {
    case MEMBER_SUCCEEDED:
        return !member->pod->job.meta.deleting;
    case MEMBER_LOST:
        return classify_awaits_until(classes, member) > classes->now;
    case MEMBER_MISMATCHED:
        return member->listed || classify_may_run(classes, member);
    case MEMBER_RETIRED:
        return false;
    default:
        return true;
    }
}

static struct member_facts
collect_facts(const struct pod_group *group, const struct classification *classes)
{
    struct member_facts facts = {0};
    TABLE_FOR_EACH (const struct group_member, member, &group->members) {
        const struct queued_pod *pod = member->pod;
        if (member->state == MEMBER_RETIRED) {
            continue;
        }
        bool needed = needs_workload(classes, member);
        if (pod->job.hold && needed && !facts.holder) {
            facts.holder = pod;
        }
        if (member->state == MEMBER_GATED && !facts.gated_by) {
            facts.gated_by = pod->job.gated_by;
        }
        if (pod->job.rules && !facts.ruling) {
            facts.ruling = pod;
        } else if (pod->job.rules && pod->job.rules != facts.ruling->job.rules) {
            facts.dissenting = pod;
        }
        if (classes->workload && pod->job.user == classes->workload->user) {
            facts.top = MAX(facts.top, pod->job.top);
        }
        facts.finished_at = MAX(facts.finished_at, pod->job.finished_at);
        facts.unretriable |= pod->unretriable && (needed || pod->job.outcome);
        facts.workload_needed |= needed;
        facts.has_live_owner |= member->listed && !pod->job.outcome && !pod->job.meta.deleting;
        facts.n_wanted += workload_owners_want(member);
        facts.n_listed += workload_owners_want(member) && member->listed;
    }
    return facts;
}

/* The job points into the serving owner or the leader, and into the Workload, so it holds both. */
static struct job *
begin_job(const struct pod_group *group, const struct classification *classes)
{
    const struct workload *workload = classes->workload;
    struct job *job = rc_new(sizeof *job);
    if (group->summary.owner) {
        *job = group->summary.owner->job;
        rc_adopt(job, rc_ref(group->summary.owner));
    } else if (classes->leader) {
        *job = classes->leader->pod->job;
        rc_adopt(job, rc_ref(classes->leader->pod));
    } else {
        job->meta = (struct meta){.namespace = workload->meta.namespace,
                                  .name = workload->owner.name,
                                  .created = workload->meta.created};
    }
    job->kind = classes->is_group ? &pod_group_kind : &pod_kind;
    job->meta.name = classes->is_group ? rc_atom(job, group->name) : job->meta.name;
    job->meta.error = NULL;
    job->meta.deleting = false;
    job->outcome = JOB_UNFINISHED;
    if (workload) {
        rc_adopt(job, rc_ref(workload));
        job->meta.uid = str_or(workload->owner.uid, job->meta.uid);
    }
    return job;
}

/* With no pod to decide the spec, the job copies the Workload's, so that nothing is rewritten. */
static void
mirror_workload(struct job *job, const struct workload *workload)
{
    job->queue_name = workload->queue_name;
    job->priority_class = NULL;
    job->gated_by = workload->extras->gated_by;
    job->hold = workload->held && !workload->active;
    job->expected_seconds = workload->expected_seconds;
    job->rules = workload->extras->rules;
}

/* Any pod may ask for the group.  A group that holds quota stays in its sweep without that pod. */
static void
set_rules(struct job *job, const struct classification *classes, const struct member_facts *facts)
{
    bool holds_quota = classes->workload && classes->workload->admission;
    job->top = facts->top;
    job->rules = rc_adopt(job, rc_ref(facts->ruling ? facts->ruling->job.rules
                                      : holds_quota ? classes->workload->extras->rules
                                                    : NULL));
    if (facts->ruling && facts->dissenting && !holds_quota && !classes->has_serving_owner) {
        JOB_FAIL(job,
                 "pods %s and %s differ in " ANNOTATION_AFTER ", " ANNOTATION_SWEEP
                 " or " ANNOTATION_SWEEP_LIMIT,
                 facts->ruling->job.meta.name, facts->dissenting->job.meta.name);
    }
}

static void
set_pod_outcome(struct job *job, const struct classification *classes,
                const struct member_facts *facts)
{
    const struct group_member *member = classes->leader;
    if (!member || (classes->workload && classes->workload->owner.uid && !member->listed)) {
        job->meta.deleting = !classes->n_running;
        return;
    }
    const struct queued_pod *pod = member->pod;
    bool killed =
        queued_pod_was_stopped(pod) || (pod->job.meta.deleting && pod->job.outcome == JOB_FAILED);
    if (pod->job.outcome && !killed && member->state != MEMBER_LEAVING) {
        job->outcome = pod->job.outcome;
    } else {
        job->meta.deleting = !facts->workload_needed;
    }
}

static void
count_reclaimable(struct job *job, const struct classification *classes, bool no_more_pods)
{
    struct reclaimable entries[MAX_POD_SETS];
    for (size_t i = 0; i < classes->n_roles; i++) {
        const struct role_counts *role = &classes->roles[i];
        int32_t absent = no_more_pods ? role->set->count - role->occupied - role->gated : 0;
        /* A pod that was given up can still succeed, while its replacement needs the quota. */
        int32_t stored = reclaimable_get(&classes->workload->extras->reclaimable, role->set->name);
        int32_t unused = MIN(role->succeeded, MAX(role->set->count - role->occupied, stored));
        entries[i] = (struct reclaimable){role->set->name, MAX(unused, absent)};
    }
    reclaimable_init(job, entries, classes->n_roles, &job->reclaimable);
}

static void
set_group_outcome(const struct pod_group *group, struct job *job,
                  const struct classification *classes, const struct member_facts *facts)
{
    bool all_ended = !classes->n_running && !classes->n[MEMBER_GATED];
    bool serving = classes->has_serving_owner || (classes->leader && classes->leader->pod->serving);
    if (classes->n_roles && !serving && all_ended &&
        (classes->n_succeeded >= classes->size || facts->unretriable)) {
        job->outcome = JOB_SUCCEEDED;
        job->outcome_message = rc_printf(job, "Pods succeeded: %" PRId64 "/%" PRId64 ".",
                                         classes->n_succeeded, classes->size);
        job->finished_at = facts->finished_at;
    } else {
        job->meta.deleting =
            !facts->workload_needed && !(classes->has_serving_owner && classes->n_roles);
    }
    /* If the serving owner is deleted and has orphaned the Workload, nothing replaces its pods. */
    count_reclaimable(job, classes, group->replica && !group->other_owner);
}

/* With topology-aware scheduling off, a Workload has no topology request to compare. */
static bool
has_changed_shape(const struct role_counts *role, const struct config *config)
{
    const struct pod_set *set = role->first_gated ? queued_pod_set(role->first_gated) : role->set;
    return set->spec != role->set->spec ||
           (config->topology_aware && set->topology != role->set->topology);
}

/* Pods that wait without quota may be edited, or replaced by others of another shape. */
static bool
needs_rewrite(const struct pod_group *group, const struct classification *classes,
              const struct job *job)
{
    if (!classes->n_roles || classes->workload->admission || classes->n_succeeded ||
        !(classes->n[MEMBER_GATED] || classes->n[MEMBER_MISMATCHED])) {
        return false;
    }
    for (size_t i = 0; i < classes->n_roles; i++) {
        if (has_changed_shape(&classes->roles[i], group->runtime->config)) {
            return true;
        }
    }
    return (classes->n[MEMBER_MISMATCHED] && classes->n_missing) ||
           job->max_exec_seconds != classes->workload->max_exec_seconds;
}

/* Whether pods need replacing.  With fast admission, missing pods may just be yet to come. */
static bool
lacks_pods(const struct classification *classes)
{
    bool fast = classes->leader && classes->leader->pod->fast_admission;
    return classes->is_group && classes->n_missing &&
           (!fast || classes->n[MEMBER_LOST] ||
            !(classes->n[MEMBER_GATED] || classes->n[MEMBER_STARTED]));
}

/* Gives a waiting job an error if its pods disagree or are missing, since its quota would idle. */
static void
check_pods_can_start(const struct pod_group *group, struct classification *classes, struct job *job)
{
    if (classes->workload->admission || classes->has_serving_owner) {
        return;
    }
    const struct group_member *leader = classes->leader;
    TABLE_FOR_EACH (const struct group_member, member, &group->members) {
        if (member->state == MEMBER_GATED && classes->n_roles) {
            draft_check_agreement(job, leader->pod, member->pod);
        }
    }
    if (!classes->n_missing) {
        return;
    }
    if (leader && leader->state == MEMBER_MISMATCHED) {
        JOB_FAIL(job, "its Workload does not describe pod %s: %s", leader->pod->job.meta.name,
                 classify_mismatch(classes, leader));
    } else if (lacks_pods(classes) &&
               !(leader && leader->pod->fast_admission && classes->n[MEMBER_GATED])) {
        JOB_FAIL(job, "it waits until its missing pods are replaced");
    }
}

/* Gives the job its pod sets.  Returns a draft if the Workload is missing or outdated. */
static cJSON *
describe_pods(struct pod_group *group, struct classification *classes, struct job *job)
{
    const struct workload *workload = classes->workload;
    cJSON *draft = NULL;
    if (group->summary.owner) {
        draft = serving_owners_draft(group, classes, job);
    } else {
        oversized_pods_clear(group);
        if (classes->managed && !classes->over && !classes->prebuilt &&
            (!workload || needs_rewrite(group, classes, job))) {
            draft = draft_compose(group, classes, job);
        } else if (classes->n_roles || classes->over) {
            samples_clear(group);
        }
    }
    if (draft) {
        job->pod_sets = rc_adopt(job, pod_sets_decode(json_get(draft, "spec.podSets")));
    } else if (workload) {
        job->pod_sets = workload->pod_sets;
        job->max_exec_seconds = workload->max_exec_seconds;
        check_pods_can_start(group, classes, job);
    }
    return draft;
}

static struct job *
derive_job(const struct pod_group *group, struct classification *classes,
           const struct member_facts *facts)
{
    struct job *job = begin_job(group, classes);
    job->suspended = !classes->n_running;
    job->active = classes->n_running || classes->n[MEMBER_LEAVING];
    job->ready =
        job_says(classes->n_roles && classes->n_ready + classes->n_succeeded >= classes->size);
    if (group->summary.owner) {
        classes->over = group->summary.owner->scaled_to_zero && !classes->workload;
        return job;
    }
    job->hold = facts->holder != NULL;
    job->gated_by = facts->gated_by;
    set_rules(job, classes, facts);
    if (classes->has_serving_owner || !classes->leader) {
        mirror_workload(job, classes->workload);
    }
    if (classes->is_group) {
        set_group_outcome(group, job, classes, facts);
    } else {
        set_pod_outcome(job, classes, facts);
        serving_owners_apply_deployment(group, classes, job);
    }
    classes->over = job->outcome != JOB_UNFINISHED || job->meta.deleting;
    return job;
}

/* See 'ending' in struct group_summary. */
static bool
is_ending(const struct pod_group *group, const struct classification *classes)
{
    if (!classes->workload || classes->n_terminating < classes->n_running) {
        return false;
    }
    bool last_pod = !classes->is_group && classes->n_terminating;
    return last_pod || classes->deleted || group->summary.scaled_to_zero ||
           condition_if_true(&classes->workload->conditions, WORKLOAD_EVICTED);
}

static void
update_summary(struct pod_group *group, const struct classification *classes,
               const struct member_facts *facts)
{
    bool owned_by_pods = classes->is_group && !classes->has_serving_owner;
    size_t enough = facts->n_wanted <= MAX_OWNERS ? facts->n_wanted : MAX_OWNERS / 2;
    group->lacks_owners = owned_by_pods && classes->n_roles && facts->n_listed < enough;
    group->summary.outlived = owned_by_pods && classes->finished && !classes->prebuilt &&
                              classes->n[MEMBER_GATED] && !classes->n[MEMBER_LOST] &&
                              !classes->n_running && !facts->has_live_owner;
    group->summary.outlived |= serving_owners_reject_workload(group, classes);
    group->summary.has_serving_owner = classes->has_serving_owner;
    bool still_coming = classes->prebuilt && !classes->n[MEMBER_LOST] && classes->workload &&
                        !condition_if_true(&classes->workload->conditions, WORKLOAD_EVICTED);
    group->needs_replacements = lacks_pods(classes) && !still_coming;
    group->summary.scaled_to_zero = group->summary.owner && group->summary.owner->scaled_to_zero;
    group->summary.ending = is_ending(group, classes);
    RC_SET(group->summary.leader, facts->holder     ? facts->holder
                                  : classes->leader ? classes->leader->pod
                                                    : NULL);
}

void
group_job_update(struct pod_group *group, struct classification *classes)
{
    struct member_facts facts = collect_facts(group, classes);
    struct job *job = NULL;
    cJSON *draft = NULL;
    if (!classes->conflict && (classes->leader || classes->workload || group->summary.owner)) {
        job = derive_job(group, classes, &facts);
        draft = describe_pods(group, classes, job);
        if (!classes->is_group) {
            replica_set_backoff_apply(group, classes, job);
        }
    }
    update_summary(group, classes, &facts);
    member_claims_update(group, classes);
    bool needs_record = job && (classes->workload || (classes->managed && !classes->over));
    struct group_job result = {needs_record ? job : NULL, classes->managed, draft,
                               classes->queued_at};
    group->groups->job_changed(group->groups->aux, group, &result);
    json_free(draft);
    rc_unref(job);
}
