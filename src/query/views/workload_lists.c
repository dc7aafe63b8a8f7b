/* The views that list workloads: "pending", "running", "timeline" and Kueue's pendingworkloads. */
#include <string.h>

#include "renderers.h"
#include "usher/sched/inventory.h"

static int
compare_times(const void *a_, const void *b_)
{
    const struct workload_row *a = a_, *b = b_;
    int order = COMPARE(a->sort_time, b->sort_time);
    order = order ? order : strcmp(a->record->namespace, b->record->namespace);
    return order ? order : strcmp(str_or(a->record->name, ""), str_or(b->record->name, ""));
}

static int
compare_queues(const void *a_, const void *b_)
{
    const struct workload_row *a = a_, *b = b_;
    return strcmp(a->cluster_queue, b->cluster_queue);
}

/* Workloads with the same estimate keep the order that list_pending() gave them. */
static int
compare_estimates(const void *a_, const void *b_)
{
    const struct workload_row *a = a_, *b = b_;
    int order = COMPARE(a->sort_time, b->sort_time);
    order = order ? order : compare_queues(a, b);
    return order ? order : COMPARE(a->position, b->position);
}

/* Drops the rows that the request does not want.  Unless 'others' is NULL, it gets the number of
 * each ClusterQueue's rows that are out of scope.  A queue's rows must be adjacent. */
static void
keep_wanted(const struct view *view, row_vec *rows, cJSON *others)
{
    size_t n_kept = 0;
    int64_t n_hidden = 0;
    for (size_t i = 0; i < rows->n; i++) {
        struct workload_row row = rows->items[i];
        if (view_wants(view, row.record->namespace, record_queue_name(row.record))) {
            rows->items[n_kept++] = row;
        }
        n_hidden += !view_may_show(view, row.record->namespace);
        if (others && n_hidden && (i + 1 == rows->n || compare_queues(&row, &rows->items[i + 1]))) {
            cJSON *json = json_add_object(others, NULL);
            json_add_string(json, "clusterQueue", row.cluster_queue);
            json_add_int(json, "count", n_hidden);
            n_hidden = 0;
        }
    }
    rows->n = n_kept;
}

/* The workloads that have a position in a ClusterQueue, by queue and then by position. */
static row_vec
list_pending(const struct view *view, cJSON *others)
{
    row_vec rows = {0};
    VIEW_FOR_EACH (struct meta, queue, view, view->control->cache.cluster_queues) {
        if (!view->cluster_queue || queue->name == view->cluster_queue) {
            rows_add_pending(view->control, queue->name, &rows);
        }
    }
    keep_wanted(view, &rows, others);
    return rows;
}

/* Appends the workloads that wait without a position in any queue, oldest first. */
static void
add_unqueued(const struct view *view, row_vec *rows)
{
    row_vec unqueued = {0};
    RECORDS_FOR_EACH (record, &view->control->records) {
        if (!(record->entry && inventory_pending_queue(record->entry)) &&
            record_state(record) <= RECORD_INACTIVE &&
            view_wants(view, record->namespace, record_queue_name(record)) &&
            (!view->cluster_queue || record_cluster_queue_name(record) == view->cluster_queue)) {
            VEC_PUSH(&unqueued,
                     (struct workload_row){record, .sort_time = record_queued_at(record)});
        }
    }
    VEC_SORT(&unqueued, compare_times);
    VEC_APPEND(rows, &unqueued);
    VEC_DESTROY(&unqueued);
}

/* The workloads that hold quota, in the order in which they started. */
static row_vec
list_running(const struct view *view, cJSON *others)
{
    row_vec rows = {0};
    RECORDS_FOR_EACH (record, &view->control->records) {
        const struct admission *admission = record_admission(record);
        if (admission &&
            (!view->cluster_queue || admission->cluster_queue == view->cluster_queue)) {
            atom_t queue = str_or(admission->cluster_queue, "");
            VEC_PUSH(&rows,
                     (struct workload_row){record, queue, .sort_time = record_started_at(record)});
        }
    }
    VEC_SORT(&rows, compare_queues);
    keep_wanted(view, &rows, others);
    VEC_SORT(&rows, compare_times);
    return rows;
}

/* The pending workloads that have an estimate, soonest first. */
static row_vec
list_forecast(const struct view *view)
{
    row_vec pending = list_pending(view, NULL), rows = {0};
    VEC_FOR_EACH (row, &pending) {
        struct estimate estimate = estimates_get(view->control->estimates, row->record);
        if (estimate.state == ESTIMATE_KNOWN) {
            row->sort_time = estimate.start;
            VEC_PUSH(&rows, *row);
        }
    }
    VEC_DESTROY(&pending);
    VEC_SORT(&rows, compare_estimates);
    return rows;
}

/* Takes 'rows' and 'others'. */
static void
add_page(struct view *view, row_vec rows, cJSON *others)
{
    json_add_int(view->json, "total", (int64_t) rows.n);
    json_add(view->json, "others", others);
    cJSON *page = view_add_page(view);
    for (size_t i = view->offset; i < rows.n && view_page_has(view, i); i++) {
        row_add_reason(view, row_add(view, page, NULL, &rows.items[i]), rows.items[i].record);
    }
    VEC_DESTROY(&rows);
}

void
render_pending(struct view *view)
{
    cJSON *others = json_new_array();
    row_vec rows = list_pending(view, others);
    add_unqueued(view, &rows);
    add_page(view, rows, others);
}

void
render_running(struct view *view)
{
    cJSON *others = json_new_array();
    add_page(view, list_running(view, others), others);
}

/* Adds as many rows as the limit allows, and their total.  Takes 'rows'. */
static void
add_first(struct view *view, row_vec rows, const char *key, const char *total_key)
{
    cJSON *array = json_add_array(view->json, key);
    for (size_t i = 0; i < MIN(rows.n, view->limit); i++) {
        row_add(view, array, NULL, &rows.items[i]);
    }
    json_add_int(view->json, total_key, (int64_t) rows.n);
    VEC_DESTROY(&rows);
}

void
render_timeline(struct view *view)
{
    add_first(view, list_running(view, NULL), "running", "totalRunning");
    add_first(view, list_forecast(view), "forecast", "totalForecast");
}

static cJSON *
encode_pending_workload(const struct workload_row *row)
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
    json_add_int(json, "priority", scheduled->priority);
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
    }
    row_vec rows = list_pending(view, NULL);
    json_free(view->json);
    view->json = json_new_object();
    json_add_string(view->json, "kind", "PendingWorkloadsSummary");
    json_add_string(view->json, "apiVersion", view_parameter(view, "apiVersion"));
    json_add_object(view->json, "metadata");
    json_add_array(view->json, "items");
    for (size_t i = view->offset; i < rows.n && view_page_has(view, i); i++) {
        view_print_item(view, encode_pending_workload(&rows.items[i]));
    }
    VEC_DESTROY(&rows);
}
