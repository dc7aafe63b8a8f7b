/* The view "submission": what would become of jobs that do not exist yet. */
#include "query/dry_run/given_objects.h"
#include "renderers.h"
#include "usher/base/spell.h"
#include "workload_detail.h"

#define MAX_DESCRIBED 20
#define FORECAST_BUDGET (300 * USEC_MS)

/* A new workload, and its state before any victim stopped. */
struct submitted {
    const struct workload_record *record;
    bool had_quota, waited;
};

typedef VEC(struct submitted) submitted_vec;

static const char *
outcome_of(const struct view *view, const struct workload_record *record, bool had_quota)
{
    if (!dry_run_has_quota(record)) {
        return estimates_get(view->control->estimates, record).state == ESTIMATE_NEVER ? "Never"
                                                                                       : "Waits";
    }
    return !had_quota ? "AfterOthers" : dry_run_is_admitted(record) ? "Now" : "AfterChecks";
}

static void
add_victims(const struct dry_run *run, cJSON *json, const struct workload_record *record)
{
    cJSON *victims = json_add_array(json, "preempts");
    TABLE_FOR_EACH (const struct dry_run_eviction, eviction, &run->evictions) {
        if (eviction->preemptor == record) {
            row_add_reference(run->view, victims, NULL, eviction->victim);
        }
    }
}

/* Adds what a stored job would have from its status, or from its remedies. */
static void
complete_message(const struct view *view, cJSON *row, const struct workload_record *record)
{
    struct buf message = {0};
    buf_add_string(&message, str_or(json_string(row, "message"), ""));
    if (record_state(record) == RECORD_INACTIVE && !message.length) {
        buf_add_string(&message, "It is held or deactivated");
    } else if (record_queue_name(record) && !record_local_queue(record)) {
        struct spelling spelling = {.typed = record_queue_name(record)};
        VIEW_FOR_EACH (struct local_queue, queue, view, view->control->cache.local_queues) {
            if (queue->meta.namespace == record->namespace) {
                spell_consider(&spelling, queue->meta.name);
            }
        }
        spell_suggest(&spelling, &message);
    }
    if (message.length) {
        json_set_string(row, "message", message.data);
    }
    buf_destroy(&message);
}

/* A preemptor has its flavors and nodes by now, and keeps the estimate that was made while its
 * victims ran. */
static cJSON *
describe(const struct dry_run *run, const struct submitted *submitted)
{
    const struct workload_record *record = submitted->record;
    struct view item = *run->view;
    cJSON *json = item.json = json_new_object();
    workload_detail_add(&item, record);
    cJSON *row = json_edit(json, "workload");
    if (dry_run_has_quota(record)) {
        json_remove(row, "estimate"); /* No provider has been asked. */
        if (submitted->waited) {
            struct estimate estimate = estimates_get(item.control->estimates, record);
            row_add_estimate(&item, row, "estimate", &estimate);
        }
        for (const char *const *key = STRINGS("reason", "message", "expectedEnd"); *key; key++) {
            json_remove(row, *key);
        }
    }
    for (const char *const *key = STRINGS("state", "startedAt", "deadline"); *key; key++) {
        json_remove(row, *key);
    }
    const char *outcome = outcome_of(run->view, record, submitted->had_quota);
    json_add_string(json, "outcome", outcome);
    if (str_equal(outcome, "Never")) {
        /* Their ends would not help. */
        json_set(json, "holders", json_new_array());
        json_remove(json, "moreHolders");
    }
    complete_message(run->view, row, record);
    add_victims(run, json, record);
    return json;
}

static void
add_unqueued(struct view *view, const struct given_jobs *jobs)
{
    cJSON *array = json_add_array(view->json, "unqueued");
    VEC_FOR_EACH (object, &jobs->unqueued) {
        const char *namespace = json_string(*object, "metadata.namespace");
        cJSON *json = given_object_add(array, *object);
        json_add_string(json, "message",
                        !meta_has_label(*object, LABEL_QUEUE_NAME)
                            ? "It has no label " LABEL_QUEUE_NAME ", so it would run outside quota"
                        : !store_get(view->control->cache.namespaces, NULL, atom_find(namespace))
                            ? "Its namespace does not exist"
                        : !namespace_is_managed(&view->control->cache, atom_find(namespace))
                            ? "Its namespace does not match managedJobsNamespaceSelector"
                            : "It asks for no pods that Usher queues");
    }
}

/* Forecasts only those that wait and what was queued after them, which saves most of the time. */
static void
forecast(const struct view *view, const submitted_vec *all)
{
    const struct workload_record *first = NULL;
    VEC_FOR_EACH (submitted, all) {
        const struct workload_record *record = submitted->record;
        if (record->entry && submitted->waited &&
            (!first || record_queued_at(record) < record_queued_at(first))) {
            first = record;
        }
    }
    if (first) {
        estimates_refresh_from(view->control->estimates, first, view->now, FORECAST_BUDGET);
    }
}

void
render_submission(struct view *view)
{
    struct dry_run run;
    struct given_jobs jobs = {0};
    cJSON *objects = given_objects_read(view);
    if (!objects) {
        return;
    }
    dry_run_begin(&run, view);
    if (!given_objects_apply(&run, objects, &jobs)) {
        return;
    }

    submitted_vec all = {0};
    TABLE_FOR_EACH (const struct given_workload, given, &jobs.workloads) {
        const struct workload_record *record =
            records_find(&view->control->records, given->namespace, given->name);
        if (record) {
            VEC_PUSH(&all, (struct submitted){record, dry_run_has_quota(record),
                                              !record_admission(record)});
        }
    }
    forecast(view, &all);
    dry_run_stop_victims(&run);

    cJSON *items = json_add_array(view->json, "items");
    cJSON *counts = json_add_object(view->json, "outcomes");
    VEC_FOR_EACH (submitted, &all) {
        const char *outcome = outcome_of(view, submitted->record, submitted->had_quota);
        json_increment(counts, outcome);
        if (submitted - all.items < MAX_DESCRIBED) {
            json_add(items, NULL, describe(&run, submitted));
        }
    }
    json_add_int(view->json, "total", (int64_t) all.n);
    add_unqueued(view, &jobs);
}

void
render_kinds(struct view *view)
{
    given_kinds_add(view, json_add_array(view->json, "items"));
}
