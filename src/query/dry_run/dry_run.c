#include "dry_run.h"

#include <string.h>

#include "control/provisioning/owned_objects.h"
#include "control/quota/charge.h"
#include "control/reconcile/workload_status.h"
#include "control/workload/admission_checks.h"
#include "usher/base/log.h"

bool
dry_run_has_quota(const struct workload_record *record)
{
    return record_admission(record) && !sched_workload(record->entry)->evicted &&
           !sched_workload(record->entry)->ending;
}

bool
dry_run_is_admitted(const struct workload_record *record)
{
    return dry_run_has_quota(record) && sched_workload(record->entry)->admitted_at;
}

/* Keeps a workload's first eviction.  'condition' tells of one that was not assumed beforehand. */
static void
note_eviction(struct dry_run *run, struct workload_record *record,
              const struct condition *condition)
{
    if (table_find(&run->evictions, NULL, record)) {
        return;
    }
    void *owner = run->view->owner;
    const struct assumed_eviction *assumed = record->assumed->eviction;
    struct dry_run_eviction eviction = {.victim = record};
    if (assumed) {
        eviction.preemptor =
            records_find(record->records, assumed->preemptor_namespace, assumed->preemptor_name);
        eviction.reason = rc_atom(owner, assumed->eviction.reason);
        eviction.message = rc_atom(owner, assumed->eviction.message);
    } else if (condition) {
        eviction.reason = rc_atom(owner, condition->reason);
        eviction.message = rc_atom(owner, condition->message);
    }
    table_put(&run->evictions, NULL, record, rc_copy(owner, &eviction, 1, sizeof eviction));
}

/* Gives the record a copy of its Workload, which the caller may change. */
static struct workload *
copy_workload(struct workload_record *record)
{
    struct workload *copy = memcpy(rc_new(sizeof *copy), record->workload, sizeof *copy);
    record->workload = copy;
    return copy;
}

/* Gives the record the admission and conditions that its next write would store.  A stored
 * admission survives a later change of quota, and an assumed one would not. */
static void
store_status(struct dry_run *run, struct workload_record *record)
{
    const struct workload *old = record->workload;
    if (!old || record_workload_is_deleted(record) ||
        !(record_holds_quota(record) || record->assumed->admission)) {
        return;
    }
    if (record->assumed->eviction) {
        record->assumed->eviction->ready = true;
    }
    struct status_edit edit;
    workload_status_plan(record, run->view->now, &edit);
    if (!edit.urgent) {
        status_edit_destroy(&edit);
        return;
    }
    const struct condition *evicted = status_edit_is(&edit, WORKLOAD_EVICTED);
    if (old->admission && !record_condition(record, WORKLOAD_EVICTED) &&
        (evicted || !edit.admission)) {
        note_eviction(run, record,
                      evicted ? evicted
                              : conditions_get(&edit.conditions, WORKLOAD_QUOTA_RESERVED));
    }
    struct workload *new = copy_workload(record);
    new->admission = rc_ref(edit.admission);
    new->conditions = (condition_span){edit.conditions.list.items, edit.conditions.list.n};
    json_free(edit.patch);
    assumed_observe(record, old);
}

void
dry_run_decide(struct dry_run *run)
{
    struct control *control = run->control;
    struct list *work_queue = &control->records.work_queue;
    for (bool more = true; more;) {
        while (!pod_groups_reconcile(&control->groups)) {
        }
        LIST_FOR_EACH_ITEM (struct workload_record, record, work_link, work_queue) {
            store_status(run, record);
        }
        while (!reconciler_run(&control->reconciler)) {
        }
        budget_counter_finish(control->budget_counter, run->view->now);
        use_loader_finish(control->use_loader, run->view->now);
        more = sched_pass(control->sched, run->view->now, SIZE_MAX) || !list_is_empty(work_queue) ||
               !list_is_empty(&control->groups.work_queue);
    }
}

void
dry_run_begin(struct dry_run *run, struct view *view)
{
    *run = (struct dry_run){view, .control = view->control};
    run->knows_provisioning = view->control->records.provisioning->configs->informer != NULL;
    /* A shadow decides and writes nothing.  What it would log did not happen. */
    view->control->runtime.role = ROLE_SHADOW;
    view->control->runtime.cache_state = CACHE_CURRENT;
    log_errors_only();

    dry_run_decide(run);
    table_destroy(&run->evictions);
    RECORDS_FOR_EACH (record, &view->control->records) {
        if (record_admission(record) && !dry_run_has_quota(record)) {
            table_put(&run->stopping, NULL, record, record);
        }
    }
}

static void
stop_victim(struct dry_run *run, struct workload_record *record)
{
    note_eviction(run, record, record_condition(record, WORKLOAD_EVICTED));
    assumed_clear(record);
    struct sched_workload waiting = *sched_workload(record->entry);
    if (record->workload) {
        copy_workload(record)->admission = NULL;
    }
    waiting.admission = NULL;
    waiting.excess = NULL;
    waiting.reserved_at = waiting.admitted_at = 0;
    waiting.evicted = waiting.pods_ready = false;
    waiting.demand = charge_demand(record);
    /* A plain Pod is deleted, and nothing makes another. */
    waiting.held = record->owner->job && record->owner->job->kind == &pod_kind &&
                   !record_serving_owner(record);
    sched_update(run->control->sched, record->entry, &waiting);
}

/* Returns whether the scheduler has been told anything new. */
static bool
start_pods(struct dry_run *run, const struct workload_record *record)
{
    struct sched_workload started = *sched_workload(record->entry);
    bool is_new = record->assumed->admission && !record->assumed->replaces;
    if (!started.admitted_at && is_new && !admission_checks_apply(record, started.admission)) {
        started.admitted_at = run->view->now;
    }
    /* The pods of an earlier admission may never be ready.  Conditions keep whole seconds. */
    if (started.pods_ready || started.admitted_at <= run->view->now - USEC_SECOND) {
        return false;
    }
    started.pods_ready = true;
    sched_update(run->control->sched, record->entry, &started);
    return true;
}

void
dry_run_stop_victims(struct dry_run *run)
{
    for (bool changed = true; changed;) {
        changed = false;
        RECORDS_FOR_EACH (record, &run->control->records) {
            if (!record_admission(record) || table_find(&run->stopping, NULL, record)) {
                continue;
            }
            if (sched_workload(record->entry)->evicted) {
                stop_victim(run, record);
                changed = true;
            } else {
                changed |= start_pods(run, record);
            }
        }
        while (sched_pass(run->control->sched, run->view->now, SIZE_MAX)) {
        }
    }
}
