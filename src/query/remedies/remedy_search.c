/* The order of the search for remedies.  Whatever rules out a start is fixed first.  Each optional
 * change is then tried by itself, on top of those fixes.  If a policy is in the way and changing it
 * is not enough, that is done once more with the policy changed. */
#include "cost.h"
#include "remedies.h"
#include "usher/base/clock.h"

#define MAX_BLOCKERS 4

/* Finds the workloads that the wait reason names, and the admitted workloads whose unready pods
 * block all admission. */
static void
find_blockers(const struct remedy *remedy, record_vec *blockers)
{
    struct wait_reason reason = {0};
    sched_wait_reason(remedy->sched, remedy->record->entry, remedy->view->now, &reason);
    bool awaits_ready = false;
    VEC_FOR_EACH (clause, &reason) {
        awaits_ready |= clause->cause == WAIT_PODS_READY;
        for (size_t i = 0; i < MIN(clause->n_workloads, WAIT_MAX_WORKLOADS); i++) {
            const struct sched_workload *other = clause->workloads[i];
            struct workload_record *record =
                records_find(remedy->record->records, other->namespace, other->name);
            if (record) {
                VEC_PUSH(blockers, record);
            }
        }
    }
    wait_reason_destroy(&reason);
    RECORDS_FOR_EACH (record, remedy->record->records) {
        if (awaits_ready && record_admission(record) &&
            !sched_workload(record->entry)->pods_ready) {
            VEC_PUSH(blockers, record);
        }
    }
}

static void
try_stopping_others(const struct remedy *base)
{
    record_vec blockers = {0};
    find_blockers(base, &blockers);
    for (size_t i = 0; i < MIN(blockers.n, MAX_BLOCKERS); i++) {
        struct remedy remedy = *base;
        struct workload_record *other = remedy.stopped = blockers.items[i];
        if (other->workload && view_may_show(base->view, other->namespace) &&
            !(other->entry && sched_workload(other->entry)->evicted) &&
            !record_condition(other, WORKLOAD_FINISHED)) {
            cJSON *change = change_spec(base->cache->workloads, &other->workload->meta, "active",
                                        json_add_bool(NULL, NULL, false));
            remedy_note(&remedy, "DeactivateOther", BY_ADMIN, change, "deactivate Workload %s/%s",
                        other->namespace, other->name);
            remedy_try(&remedy);
        }
    }
    VEC_DESTROY(&blockers);
}

static void
try_best_effort(const struct remedy *base)
{
    const struct cluster_queue *queue = record_cluster_queue(base->record);
    if (queue->strict_fifo) {
        struct remedy remedy = *base;
        struct cluster_queue *draft = REMEDY_DRAFT(&remedy, base->cache->cluster_queues, queue);
        draft->strict_fifo = false;
        remedy.order = ORDER_IGNORED;
        cJSON *change = change_spec(base->cache->cluster_queues, &queue->meta, "queueingStrategy",
                                    json_add_string(NULL, NULL, "BestEffortFIFO"));
        remedy_note(&remedy, "Strategy", BY_ADMIN, change,
                    "let jobs pass the head of ClusterQueue %s, with BestEffortFIFO",
                    queue->meta.name);
        remedy_try(&remedy);
    }
}

/* Runs 'fix'.  If that adds changes and the workload then starts, offers all fixes so far. */
static bool
is_solved_by(struct remedy *remedy, void (*fix)(struct remedy *))
{
    const struct change_note *before = remedy->notes;
    fix(remedy);
    return remedy->notes != before && remedy_try(remedy);
}

static void
try_optional_changes(const struct remedy *base)
{
    try_backfilling(base);
    try_looser_topology(base);
    try_fewer_pods(base);
    try_smaller_requests(base);
    try_more_nodes(base);
    try_priorities(base);
    try_best_effort(base);
    try_stopping_others(base);
    try_more_quota(base); /* Last, because far back in a long queue it takes longest. */
}

static bool
is_refused_by_policy(const struct remedy *base)
{
    struct wait_reason reason = {0};
    sched_wait_reason(base->sched, base->record->entry, base->view->now, &reason);
    bool refused = reason.n && wait_cause_is_policy(reason.items[0].cause);
    wait_reason_destroy(&reason);
    return refused;
}

static void
search_waiting(struct remedy *base)
{
    const struct workload_record *record = base->record;
    if (remedy_works(base) || is_solved_by(base, fix_job) || is_solved_by(base, fix_requests)) {
        return;
    }
    cost_note_order(base);
    try_other_queues(base);
    if (is_solved_by(base, fix_queues) || is_solved_by(base, fix_time_limit) || !record->entry ||
        !record_cluster_queue(record)) {
        return;
    }
    cost_note_order(base); /* The fixes may have given the workload its place. */
    bool solved = try_policy_changes(base);
    try_optional_changes(base);
    if (solved || (json_first(base->search->found) && !is_refused_by_policy(base))) {
        return;
    }
    const struct change_note *before = base->notes;
    if (!is_solved_by(base, fix_policies) && base->notes != before) {
        try_other_queues(base);
        try_optional_changes(base);
    }
}

void
remedies_find(struct view *view, struct workload_record *record)
{
    struct remedy_search search = {
        .deadline = clock_monotonic() + VIEW_SEARCH_TIME,
        .complete = true,
        .found = json_add_array(view->json, "remedies"),
    };
    struct remedy base = {
        .search = &search,
        .view = view,
        .cache = &view->control->cache,
        .sched = view->control->sched,
        .record = record,
        .job = record->owner->job,
        .workload = record->workload,
    };
    if (record_state(record) <= RECORD_INACTIVE) {
        /* Only a pass finds which workloads block others, and none has run on a standby, or just
         * after a queue was edited. */
        while (sched_pass(base.sched, view->now, ADMISSIONS_PER_PASS) &&
               clock_monotonic() < search.deadline) {
        }
        cost_note_evicted(&base);
        search_waiting(&base);
    } else if (record_state(record) == RECORD_RESERVED) {
        cost_note_evicted(&base);
        try_without_pending_checks(&base);
    }
    cost_sort_remedies(view->json);
    json_add_bool(view->json, "complete", search.complete);
}
