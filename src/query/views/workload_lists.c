/* The views that list workloads: "pending", "running", "jobs" and Kueue's pendingworkloads. */
#include "query/common/sweep_rows.h"
#include "query/common/unknown_names.h"
#include "renderers.h"
#include "row_lists.h"
#include "usher/base/clock.h"
#include "usher/sched/order.h"

/* A live reason costs a trial of the scheduler, with its search for nodes and victims.  After this
 * long, the remaining rows get the reason that is stored in their Workloads. */
#define LIVE_REASONS_TIME (3 * USEC_SECOND)

static usec_t
created_at(const struct workload_record *record)
{
    const struct job *job = record->owner->job;
    return job ? job->meta.created : record->workload->meta.created;
}

static void
add_reason(const struct view *view, cJSON *json, const struct workload_record *record, bool live)
{
    const struct condition *stored =
        !live && record->workload && record_state(record) == RECORD_PENDING
            ? condition_find(&record->workload->conditions, WORKLOAD_QUOTA_RESERVED)
            : NULL;
    if (stored && stored->status == CONDITION_FALSE) {
        json_add_string(json, "reason", stored->reason);
        view_add_message(view, json, "message", stored->message);
    } else if (live || record_state(record) != RECORD_PENDING) {
        row_add_reason(view, json, record);
    }
}

/* Keeps the rows whose job's name begins with the parameter "prefix". */
static void
keep_prefixed(const struct view *view, row_vec *rows)
{
    const char *prefix = view_parameter(view, "prefix");
    size_t n = 0;
    VEC_FOR_EACH (row, rows) {
        if (!prefix || str_has_prefix(record_job_name(row->record), prefix)) {
            rows->items[n++] = *row;
        }
    }
    rows->n = n;
}

/* Completes the answer.  Takes 'rows'. */
static void
print_page(struct view *view, row_vec rows)
{
    keep_prefixed(view, &rows);
    rows_fold_sweeps(view, &rows);
    json_add_bool(view->json, "hasLocalQueue", view_has_local_queue(view));
    json_add_int(view->json, "total", (int64_t) rows.n);
    view_add_page(view);
    bool reasons = !str_equal(view_parameter(view, "reasons"), "false");
    usec_t live_until = clock_monotonic() + LIVE_REASONS_TIME;
    for (size_t i = view->offset; i < rows.n && view_page_has(view, i); i++) {
        const struct workload_record *record = rows.items[i].record;
        cJSON *json = row_add(view, NULL, NULL, &rows.items[i]);
        json_add_time(json, "createdAt", created_at(record));
        if (reasons) {
            add_reason(view, json, record, clock_monotonic() < live_until);
        }
        view_print_item(view, json);
    }
    VEC_DESTROY(&rows);
}

static row_vec
list_waiting(struct view *view)
{
    row_vec rows = list_pending(view, json_add_array(view->json, "others"));
    add_unqueued(view, &rows);
    return rows;
}

void
render_pending(struct view *view)
{
    print_page(view, list_waiting(view));
}

void
render_running(struct view *view)
{
    print_page(view, list_running(view, json_add_array(view->json, "others")));
}

void
render_jobs(struct view *view)
{
    const char *names = view_parameter(view, "names");
    if (names) {
        print_page(view, list_named(view, names));
        return;
    }
    row_vec rows = list_running(view, json_add_array(view->json, "othersRunning"));
    row_vec waiting = list_waiting(view);
    VEC_APPEND(&rows, &waiting);
    VEC_DESTROY(&waiting);
    print_page(view, rows);
}

static cJSON *
encode_pending_workload(const struct view *view, const struct workload_row *row)
{
    const struct workload_record *record = row->record;
    const struct sched_workload *scheduled = sched_workload(record->entry);
    cJSON *json = json_new_object();
    cJSON *metadata = json_add_object(json, "metadata");
    json_add_string(metadata, "name", record->name);
    json_add_string(metadata, "namespace", record->namespace);
    json_add_time(metadata, "creationTimestamp",
                  record->workload ? record->workload->meta.created
                                   : record->owner->job->meta.created);
    if (record->workload && record->workload->owner.name) {
        const struct owner_ref *ref = &record->workload->owner;
        cJSON *owner = json_add_object(json_add_array(metadata, "ownerReferences"), NULL);
        json_add_string(owner, "apiVersion", ref->api_version);
        json_add_string(owner, "kind", ref->kind);
        json_add_string(owner, "name", ref->name);
        json_add_string(owner, "uid", ref->uid);
    }
    json_add_int(json, "priority",
                 sched_priority(view->control->sched, record->entry, view->now).aged);
    json_add_string(json, "localQueueName", scheduled->local_queue);
    json_add_int(json, "positionInClusterQueue", (int64_t) row->position);
    json_add_int(json, "positionInLocalQueue", (int64_t) row->local_position);
    return json;
}

void
render_pending_workloads(struct view *view)
{
    if (view->local_queue) {
        const struct local_queue *queue =
            store_get(view->control->cache.local_queues, view->namespace, view->local_queue);
        if (!queue) {
            view_fail(view, 404, "LocalQueue \"%s\" not found", view->local_queue);
            return;
        }
        view->cluster_queue = queue->cluster_queue;
    } else if (view->cluster_queue &&
               !store_get(view->control->cache.cluster_queues, NULL, view->cluster_queue)) {
        view_fail(view, 404, "ClusterQueue \"%s\" not found", view->cluster_queue);
        return;
    }
    row_vec rows = list_pending(view, NULL);
    json_free(view->json);
    view->json = json_new_object();
    json_add_string(view->json, "kind", "PendingWorkloadsSummary");
    json_add_string(view->json, "apiVersion", view_parameter(view, "apiVersion"));
    json_add_object(view->json, "metadata");
    json_add_array(view->json, "items");
    for (size_t i = view->offset; i < rows.n && view_page_has(view, i); i++) {
        view_print_item(view, encode_pending_workload(view, &rows.items[i]));
    }
    VEC_DESTROY(&rows);
}
