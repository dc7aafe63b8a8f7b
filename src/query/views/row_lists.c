#include "row_lists.h"

#include <string.h>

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

/* Drops the rows that the request does not want.  Unless 'others' is NULL, it gets the number of
 * each ClusterQueue's rows that are out of scope.  A queue's rows must be adjacent. */
static void
keep_wanted(const struct view *view, row_vec *rows, cJSON *others)
{
    size_t n_kept = 0;
    int64_t n_hidden = 0;
    for (size_t i = 0; i < rows->n; i++) {
        struct workload_row row = rows->items[i];
        if (view_wants_record(view, row.record)) {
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

row_vec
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

void
add_unqueued(const struct view *view, row_vec *rows)
{
    row_vec unqueued = {0};
    RECORDS_FOR_EACH (record, &view->control->records) {
        if (!(record->entry && inventory_pending_queue(record->entry)) &&
            record_state(record) <= RECORD_INACTIVE && view_wants_record(view, record) &&
            (!view->cluster_queue || record_cluster_queue_name(record) == view->cluster_queue)) {
            VEC_PUSH(&unqueued,
                     (struct workload_row){record, .sort_time = record_queued_at(record)});
        }
    }
    VEC_SORT(&unqueued, compare_times);
    VEC_APPEND(rows, &unqueued);
    VEC_DESTROY(&unqueued);
}

row_vec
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

row_vec
list_named(const struct view *view, const char *names)
{
    struct table wanted = {0};
    char *copy = xstrdup(names);
    for (char *rest = copy; rest;) {
        char *name = strsep(&rest, ",");
        atom_t namespace = atom_find(strsep(&name, "/"));
        if (name && atom_find(name) && view_may_show(view, namespace)) {
            table_put(&wanted, namespace, atom_find(name), view);
        }
    }
    row_vec rows = {0};
    RECORDS_FOR_EACH (record, &view->control->records) {
        if ((record->workload || record->owner->job) &&
            table_find(&wanted, record->namespace,
                       record->name ? record->name : record->owner->job->meta.name) &&
            !record_was_deleted(record)) {
            VEC_PUSH(&rows, (struct workload_row){.record = record});
        }
    }
    table_destroy(&wanted);
    free(copy);
    return rows;
}
