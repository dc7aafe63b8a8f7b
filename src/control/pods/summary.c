#include "summary.h"

#include <inttypes.h>

#include "backoff.h"
#include "control/writes.h"
#include "draft.h"
#include "owners.h"
#include "parents.h"
#include "samples.h"
#include "sizes.h"

#define FAIL(job, ...) error_set_once(job, &(job)->meta.error, __VA_ARGS__)

/* What only a look at every pod tells. */
struct survey {
    const struct queued_pod *holder; /* One with usher/hold. */
    atom_t gated_by;
    usec_t finished_at;
    bool unretriable;
    bool attended;             /* A pod still has a use for the Workload. */
    bool listed_lives;         /* One of its owners has not ended. */
    size_t n_wanted, n_listed; /* As owners. */
};

static bool
attends(const struct census *census, const struct group_member *member)
{
    switch (member->standing) {
    case STANDING_SUCCEEDED:
        return !member->pod->job.meta.deleting;
    case STANDING_LOST:
        return census_awaits_until(census, member) > census->now;
    case STANDING_MISFIT:
        return member->listed || census_may_run(census, member);
    case STANDING_RETIRED:
        return false;
    default:
        return true;
    }
}

static struct survey
survey_pods(const struct group *group, const struct census *census)
{
    struct survey survey = {0};
    TABLE_FOR_EACH (const struct group_member, member, &group->members) {
        const struct queued_pod *pod = member->pod;
        if (member->standing == STANDING_RETIRED) {
            continue;
        }
        bool attending = attends(census, member);
        if (pod->job.hold && attending && !survey.holder) {
            survey.holder = pod;
        }
        if (member->standing == STANDING_GATED && !survey.gated_by) {
            survey.gated_by = pod->job.gated_by;
        }
        survey.finished_at = MAX(survey.finished_at, pod->job.finished_at);
        survey.unretriable |= pod->unretriable && (attending || pod->job.outcome);
        survey.attended |= attending;
        survey.listed_lives |= member->listed && !pod->job.outcome && !pod->job.meta.deleting;
        survey.n_wanted += owners_want(member);
        survey.n_listed += owners_want(member) && member->listed;
    }
    return survey;
}

/* The job points into the parent or the leader and into the Workload, and so keeps both. */
static struct job *
begin_job(const struct group *group, const struct census *census)
{
    const struct workload *workload = census->workload;
    struct job *job = rc_new(sizeof *job);
    if (group->parent) {
        *job = group->parent->job;
        rc_adopt(job, rc_ref(group->parent));
    } else if (census->leader) {
        *job = census->leader->pod->job;
        rc_adopt(job, rc_ref(census->leader->pod));
    } else {
        job->meta = (struct meta){.namespace = workload->meta.namespace,
                                  .name = workload->owner.name,
                                  .created = workload->meta.created};
    }
    job->kind = census->named ? &pod_group_kind : &pod_kind;
    job->meta.name = census->named ? rc_atom(job, group->name) : job->meta.name;
    job->meta.error = NULL;
    job->meta.deleting = false;
    job->outcome = JOB_UNFINISHED;
    if (workload) {
        rc_adopt(job, rc_ref(workload));
        job->meta.uid = str_or(workload->owner.uid, job->meta.uid);
    }
    return job;
}

/* Where no pod has a say, the job asks for just what the Workload has. */
static void
mirror_workload(struct job *job, const struct workload *workload)
{
    job->queue_name = workload->queue_name;
    job->priority_class = NULL;
    job->gated_by = workload->extras->gated_by;
    job->hold = workload->held && !workload->active;
    job->expected_seconds = workload->expected_seconds;
}

static void
judge_plain_pod(struct job *job, const struct census *census, const struct survey *survey)
{
    const struct group_member *member = census->leader;
    if (!member || (census->workload && census->workload->owner.uid && !member->listed)) {
        job->meta.deleting = !census->n_running;
        return;
    }
    const struct queued_pod *pod = member->pod;
    bool killed =
        pod->termination_target || (pod->job.meta.deleting && pod->job.outcome == JOB_FAILED);
    if (pod->job.outcome && !killed && member->standing != STANDING_LEAVING) {
        job->outcome = pod->job.outcome;
    } else {
        job->meta.deleting = !survey->attended;
    }
}

static void
count_reclaimable(struct job *job, const struct census *census, bool no_more_pods)
{
    struct reclaimable entries[MAX_POD_SETS];
    for (size_t i = 0; i < census->n_roles; i++) {
        const struct role *role = &census->roles[i];
        int32_t absent = no_more_pods ? role->set->count - role->occupied - role->gated : 0;
        entries[i] = (struct reclaimable){role->set->name, MAX(role->succeeded, absent)};
    }
    reclaimable_init(job, entries, census->n_roles, &job->reclaimable);
}

static void
judge_group(const struct group *group, struct job *job, const struct census *census,
            const struct survey *survey)
{
    bool all_ended = !census->n_running && !census->n[STANDING_GATED];
    bool serving = census->parented || (census->leader && census->leader->pod->serving);
    if (census->n_roles && !serving && all_ended &&
        (census->n_succeeded >= census->size || survey->unretriable)) {
        job->outcome = JOB_SUCCEEDED;
        job->outcome_message = rc_printf(job, "Pods succeeded: %" PRId64 "/%" PRId64 ".",
                                         census->n_succeeded, census->size);
        job->finished_at = survey->finished_at;
    } else {
        job->meta.deleting = !survey->attended && !(census->parented && census->n_roles);
    }
    /* An orphaned Workload's parent is deleted, so nothing replaces its pods. */
    count_reclaimable(job, census, group->replica && !group->other_owner);
}

/* A Workload made with topology-aware scheduling off has no request at all. */
static bool
has_changed_shape(const struct role *role, const struct config *config)
{
    const struct pod_set *set = role->first_gated ? queued_pod_set(role->first_gated) : role->set;
    return set->spec != role->set->spec ||
           (config->topology_aware && set->topology != role->set->topology);
}

/* Pods that wait without quota may be edited, or replaced by others of another shape. */
static bool
needs_rewrite(const struct group *group, const struct census *census, const struct job *job)
{
    if (!census->n_roles || census->workload->admission || census->n_succeeded ||
        !(census->n[STANDING_GATED] || census->n[STANDING_MISFIT])) {
        return false;
    }
    for (size_t i = 0; i < census->n_roles; i++) {
        if (has_changed_shape(&census->roles[i], group->control->config)) {
            return true;
        }
    }
    return (census->n[STANDING_MISFIT] && census->n_missing) ||
           job->max_exec_seconds != census->workload->max_exec_seconds;
}

/* With fast admission the pods come one after another, each perhaps only once the last is ready. */
static bool
lacks_pods(const struct census *census)
{
    bool fast = census->leader && census->leader->pod->fast_admission;
    return census->named && census->n_missing &&
           (!fast || census->n[STANDING_LOST] ||
            !(census->n[STANDING_GATED] || census->n[STANDING_STARTED]));
}

/* Quota would sit idle if it were given to a Workload whose pods are not there to use it. */
static void
note_obstacle(const struct group *group, struct census *census, struct job *job)
{
    if (census->workload->admission || census->parented) {
        return;
    }
    const struct group_member *leader = census->leader;
    TABLE_FOR_EACH (const struct group_member, member, &group->members) {
        if (member->standing == STANDING_GATED && census->n_roles) {
            draft_check_agreement(job, leader->pod, member->pod);
        }
    }
    if (!census->n_missing) {
        return;
    }
    if (leader && leader->standing == STANDING_MISFIT) {
        FAIL(job, "its Workload does not describe pod %s: %s", leader->pod->job.meta.name,
             census_misfit(census, leader));
    } else if (lacks_pods(census) &&
               !(leader && leader->pod->fast_admission && census->n[STANDING_GATED])) {
        FAIL(job, "it waits until its missing pods are replaced");
    }
}

static struct draft_result
describe_pods(struct group *group, struct census *census, struct job *job)
{
    const struct workload *workload = census->workload;
    struct draft_result draft = {0};
    if (group->parent) {
        return parents_describe(group, census, job);
    }
    sizes_clear(group);
    if (census->managed && !census->over && !census->prebuilt &&
        (!workload || needs_rewrite(group, census, job))) {
        draft = draft_compose(group, census, job);
    } else if (census->n_roles || census->over) {
        samples_clear(group);
    }
    if (draft.workload) {
        job->pod_sets = rc_adopt(job, pod_sets_decode(json_get(draft.workload, "spec.podSets")));
    } else if (workload) {
        job->pod_sets = workload->pod_sets;
        job->max_exec_seconds = workload->max_exec_seconds;
        note_obstacle(group, census, job);
    }
    return draft;
}

static struct job *
derive_job(const struct group *group, struct census *census, const struct survey *survey)
{
    struct job *job = begin_job(group, census);
    job->suspended = !census->n_running;
    job->active = census->n_running || census->n[STANDING_LEAVING];
    job->ready = job_says(census->n_roles && census->n_ready + census->n_succeeded >= census->size);
    if (group->parent) {
        census->over = group->parent->scaled_to_zero && !census->workload;
        return job;
    }
    job->hold = survey->holder != NULL;
    job->gated_by = survey->gated_by;
    if (census->parented || !census->leader) {
        mirror_workload(job, census->workload);
    }
    if (census->named) {
        judge_group(group, job, census, survey);
    } else {
        judge_plain_pod(job, census, survey);
        parents_lend(group, census, job);
    }
    census->over = job->outcome != JOB_UNFINISHED || job->meta.deleting;
    return job;
}

/* See pods_are_ending(). */
static bool
is_ending(const struct group *group, const struct census *census)
{
    if (!census->workload || census->n_terminating < census->n_running) {
        return false;
    }
    bool last_pod = !census->named && census->n_terminating;
    return last_pod || census->deleted || group->scaled_to_zero ||
           condition_if_true(&census->workload->conditions, WORKLOAD_EVICTED);
}

static void
note_findings(struct group *group, const struct census *census, const struct survey *survey)
{
    bool owned_by_pods = census->named && !census->parented;
    size_t enough = survey->n_wanted <= MAX_OWNERS ? survey->n_wanted : MAX_OWNERS / 2;
    group->lacks_owners = owned_by_pods && census->n_roles && survey->n_listed < enough;
    group->outlived = owned_by_pods && census->finished && !census->prebuilt &&
                      census->n[STANDING_GATED] && !census->n[STANDING_LOST] &&
                      !census->n_running && !survey->listed_lives;
    group->outlived |= parents_reject_workload(group, census);
    group->parented = census->parented;
    bool still_coming = census->prebuilt && !census->n[STANDING_LOST] && census->workload &&
                        !condition_if_true(&census->workload->conditions, WORKLOAD_EVICTED);
    group->needs_replacements = lacks_pods(census) && !still_coming;
    group->scaled_to_zero = group->parent && group->parent->scaled_to_zero;
    group->ending = is_ending(group, census);
    RC_SET(group->leader, survey->holder   ? survey->holder
                          : census->leader ? census->leader->pod
                                           : NULL);
}

static void
seat(struct group *group, const struct census *census, const struct job *job,
     const struct draft_result *draft)
{
    struct unit *unit = unit_find(group->control, group->namespace, group->name);
    if (!unit) {
        unit = unit_create(group->control, group->namespace, group->name);
    }
    RC_SET(unit->job, job);
    unit->managed = census->managed;
    unit->job_gone = false;
    unit_set_owner(unit, NULL);
    free(unit->draft);
    unit->draft = draft->workload ? json_to_string(draft->workload) : NULL;
    if (!unit->workload) {
        unit->queued_at = draft->workload ? draft->whole_at : group->last_arrival;
    }
    writes_wake(unit);
}

void
summary_update(struct group *group, struct census *census)
{
    struct survey survey = survey_pods(group, census);
    struct job *job = NULL;
    struct draft_result draft = {0};
    if (!census->conflict && (census->leader || census->workload || group->parent)) {
        job = derive_job(group, census, &survey);
        draft = describe_pods(group, census, job);
        if (!census->named) {
            backoff_apply(group, census, job);
        }
    }
    note_findings(group, census, &survey);
    if (job && (census->workload || (census->managed && !census->over))) {
        seat(group, census, job, &draft);
    } else if (group_unit(group)) {
        unit_drop_job(group_unit(group));
    }
    json_free(draft.workload);
    rc_unref(job);
}
