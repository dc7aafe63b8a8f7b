/* The order of the search.  What is plainly broken is repaired first, and stays repaired while the
 * changes that need trying are tried, one at a time. */
#include "remedies.h"
#include "remedy.h"
#include "usher/base/clock.h"

#define MAX_BLOCKERS 4

/* The workloads that the reason names, and those for whose pods all admission waits. */
typedef VEC(struct workload_record *) record_vec;

static void
find_blockers(const struct remedy_search *search, record_vec *blockers)
{
    struct wait_reason reason = {0};
    sched_wait_reason(search->control->sched, search->record->entry, search->view->now, &reason);
    bool awaits_ready = false;
    VEC_FOR_EACH (clause, &reason) {
        awaits_ready |= clause->cause == WAIT_PODS_READY;
        for (size_t i = 0; i < MIN(clause->n_workloads, WAIT_MAX_WORKLOADS); i++) {
            const struct sched_workload *other = clause->workloads[i];
            struct workload_record *record =
                records_find(&search->control->records, other->namespace, other->name);
            if (record) {
                VEC_PUSH(blockers, record);
            }
        }
    }
    wait_reason_destroy(&reason);
    RECORDS_FOR_EACH (record, &search->control->records) {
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
    find_blockers(base->search, &blockers);
    for (size_t i = 0; i < MIN(blockers.n, MAX_BLOCKERS); i++) {
        struct remedy remedy = *base;
        struct workload_record *other = remedy.stopped = blockers.items[i];
        if (other->workload && view_may_show(base->search->view, other->namespace) &&
            !(other->entry && sched_workload(other->entry)->evicted) &&
            !record_condition(other, WORKLOAD_FINISHED)) {
            cJSON *patch = merge_patch("spec", "active", json_add_bool(NULL, NULL, false));
            remedy_note(&remedy, "DeactivateOther", BY_ADMIN,
                        change_patch(&remedy_cache(base)->workloads->type->resource,
                                     &other->workload->meta, NULL, patch),
                        "deactivate Workload %s/%s%s", other->namespace, other->name,
                        record_admission(other) ? ", which stops it" : "");
            remedy_try(&remedy);
        }
    }
    VEC_DESTROY(&blockers);
}

static void
try_best_effort(const struct remedy *base)
{
    const struct cluster_queue *queue = record_cluster_queue(base->search->record);
    if (queue->strict_fifo) {
        struct remedy remedy = *base;
        struct cluster_queue *draft =
            REMEDY_DRAFT(&remedy, remedy_cache(&remedy)->cluster_queues, queue);
        draft->strict_fifo = false;
        cJSON *patch =
            merge_patch("spec", "queueingStrategy", json_add_string(NULL, NULL, "BestEffortFIFO"));
        remedy_note(&remedy, "Strategy", BY_ADMIN,
                    change_patch(&remedy_cache(base)->cluster_queues->type->resource, &queue->meta,
                                 NULL, patch),
                    "let jobs pass the head of ClusterQueue %s, with BestEffortFIFO",
                    queue->meta.name);
        remedy_try(&remedy);
    }
}

/* Offers the repairs so far if 'repair' adds some, and they are enough. */
static bool
is_solved_by(struct remedy *remedy, void (*repair)(struct remedy *))
{
    const struct change_note *before = remedy->notes;
    repair(remedy);
    return remedy->notes != before && remedy_try(remedy);
}

static void
search_waiting(struct remedy *base)
{
    const struct workload_record *record = base->search->record;
    if (remedy_works(base) || is_solved_by(base, fix_job) || is_solved_by(base, fix_requests)) {
        return;
    }
    try_other_queues(base);
    if (is_solved_by(base, fix_queues) || is_solved_by(base, fix_time_limit) || !record->entry ||
        !record_cluster_queue(record)) {
        return;
    }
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

/* Who stands in the way is known only after a pass.  None has run on a standby, or just after any
 * queue was edited. */
static void
finish_passes(const struct remedy_search *search)
{
    while (sched_pass(search->control->sched, search->view->now, ADMISSIONS_PER_PASS) &&
           clock_monotonic() < search->deadline) {
    }
}

void
remedies_find(struct view *view, struct workload_record *record)
{
    struct remedy_search search = {
        .view = view,
        .control = view->control,
        .record = record,
        .deadline = clock_monotonic() + VIEW_SEARCH_TIME,
        .complete = true,
        .found = json_add_array(view->json, "remedies"),
    };
    struct remedy base = {
        .search = &search, .job = record->owner->job, .workload = record->workload};
    if (record_state(record) <= RECORD_INACTIVE) {
        finish_passes(&search);
        search_waiting(&base);
    } else if (record_state(record) == RECORD_RESERVED) {
        try_without_pending_checks(&base);
    }
    json_add_bool(view->json, "complete", search.complete);
}
