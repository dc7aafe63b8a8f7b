/* The trial of a remedy: apply its drafts in a child process, and run the scheduler there. */
#include "control/dependencies/dependencies.h"
#include "control/reconcile/sched_sync.h"
#include "control/reconcile/sync_quota_objects.h"
#include "control/reconcile/workload_status.h"
#include "cost.h"
#include "usher/base/clock.h"
#include "usher/base/offload.h"
#include "usher/model/names.h"
#include "usher/sched/policy.h"

static void
store_draft(const struct remedy *remedy, struct store *store, const void *object)
{
    const struct meta *meta = object;
    table_put(&store->objects, meta->namespace, meta->name, object);
    if (str_equal(store->type->resource.group, POLICY_GROUP)) {
        const struct policy *policy = object;
        sched_set_policy(remedy->sched, policy->kind, meta->name, policy);
    } else if (store == remedy->cache->nodes) {
        sched_set_node(remedy->sched, meta->name, object);
    } else {
        sync_quota_object(remedy->record->records, store, meta, object);
    }
}

/* A resubmitted job goes to the back of its queue, without conditions, reclaimable pods or claim.
 */
static void
resubmit(struct remedy *remedy)
{
    struct workload_record *record = remedy->record;
    sched_sync_remove(record);
    assumed_clear(record);
    record->queued_at = remedy->view->now;
    if (remedy->job) {
        struct job *job = REMEDY_COPY(remedy, remedy->job);
        job->pod_sets = remedy->resubmitted;
        job->reclaimable.n = 0;
        remedy->job = job;
    }
    if (remedy->workload) {
        struct workload *workload = REMEDY_COPY(remedy, remedy->workload);
        workload->pod_sets = remedy->resubmitted;
        workload->queued_at = record->queued_at;
        struct workload_extras *extras = REMEDY_COPY(remedy, workload->extras);
        workload->conditions.n = extras->reclaimable.n = 0;
        extras->claim_text = NULL;
        workload->extras = extras;
        remedy->workload = workload;
    }
}

void
remedy_apply(struct remedy *remedy)
{
    struct workload_record *record = remedy->record;
    for (const struct object_draft *draft = remedy->drafts; draft; draft = draft->previous) {
        if (remedy_latest(remedy, draft->store, draft->object) == draft->object) {
            store_draft(remedy, draft->store, draft->object);
        }
    }
    if (remedy->stopped) {
        sched_sync_remove(remedy->stopped);
    }
    if (remedy->resubmitted) {
        resubmit(remedy);
    }
    record->owner->managed |=
        record->owner->job && !record->owner->job->queue_name && remedy->job->queue_name;
    record->owner->job = remedy->job;
    record->workload = remedy->workload;
    dependencies_observe(record);
    dependencies_update(record->records->dependencies);
    sched_sync(record, remedy->view->now);
    remedy->drafts = NULL;
    remedy->resubmitted = NULL;
}

/* A workload without a stored admission must get quota.  A workload with one must pass its
 * admission checks. */
static bool
has_started(const struct remedy *remedy)
{
    const struct workload_record *record = remedy->record;
    if (!record->workload || !record->workload->admission) {
        return record->assumed->admission != NULL;
    }
    struct status_edit edit;
    workload_status_plan(record, remedy->view->now, &edit);
    bool admitted = conditions_if_true(&edit.conditions, WORKLOAD_ADMITTED) != NULL;
    status_edit_destroy(&edit);
    return admitted;
}

/* Frees the quota of the workloads that 'record' has just preempted, and appends them.  A
 * victim that was evicted before the trial keeps its quota, because it may not stop soon. */
static void
stop_victims(const struct workload_record *record, record_vec *stopped)
{
    for (size_t i = 0; record->assumed->claim && i < record->assumed->claim->victims.n; i++) {
        struct victim_key key = sched_victim_key(record->assumed->claim->victims.items[i]);
        struct workload_record *victim = records_find(record->records, key.namespace, key.name);
        if (victim && record_admission(victim) && !record_condition(victim, WORKLOAD_EVICTED)) {
            struct sched_workload scheduled = *sched_workload(victim->entry);
            scheduled.admission = NULL;
            scheduled.evicted = false;
            sched_update(record->records->sched, victim->entry, &scheduled);
            VEC_PUSH(stopped, victim);
        }
    }
}

/* Outputs the remedy's cost if the workload starts, and otherwise nothing. */
static void
run_trial(void *remedy_, struct buf *output)
{
    struct remedy *remedy = remedy_;
    remedy_apply(remedy);
    record_vec stopped = {0}, passed = cost_find_passed(remedy);
    for (bool more = true; more && !has_started(remedy);) {
        size_t n_stopped = stopped.n;
        more = sched_pass(remedy->sched, remedy->view->now, ADMISSIONS_PER_PASS);
        stop_victims(remedy->record, &stopped);
        more |= stopped.n > n_stopped;
    }
    if (has_started(remedy)) {
        json_print(cost_describe(remedy, &stopped, &passed), output);
    }
}

bool
remedy_works(struct remedy *remedy)
{
    struct remedy_search *search = remedy->search;
    usec_t time_left = search->deadline - clock_monotonic();
    struct buf output = {0};
    search->complete &= time_left > 0 && offload_call(time_left, run_trial, remedy, &output);
    remedy->cost = rc_atom(remedy->view->owner, str_nonempty(output.data));
    buf_destroy(&output);
    return remedy->cost != NULL;
}

bool
remedy_try(struct remedy *remedy)
{
    bool works = remedy_works(remedy);
    if (works) {
        remedy_offer(remedy);
    }
    return works;
}

int64_t
remedy_find_greatest(struct remedy *remedy, int64_t most, remedy_build_fn *build, const void *aux)
{
    const struct remedy base = *remedy;
    int64_t good = 0, bad = most + 1;
    while (good + 1 < bad) {
        int64_t n = good ? good + (bad - good) / 2 : 1;
        struct remedy candidate = base;
        build(&candidate, aux, n);
        if (remedy_works(&candidate)) {
            *remedy = candidate;
            good = n;
        } else {
            bad = n;
        }
    }
    return good;
}
