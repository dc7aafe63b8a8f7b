/* The view "timeline": what holds quota, what is forecast to start, and what has no estimate. */
#include <string.h>

#include "query/common/sweep_rows.h"
#include "renderers.h"
#include "row_lists.h"

/* Rows of one time go by position, and then by name, so that pages do not overlap. */
static int
compare_rows(const void *a_, const void *b_)
{
    const struct workload_row *a = a_, *b = b_;
    int order = COMPARE(a->sort_time, b->sort_time);
    order = order ? order : COMPARE(a->position, b->position);
    order = order ? order : strcmp(a->record->namespace, b->record->namespace);
    return order ? order : strcmp(str_or(a->record->name, ""), str_or(b->record->name, ""));
}

/* Sorts workloads that hold quota by when they should free it.  Those that are stopping come first,
 * and those with no known end last. */
static void
sort_by_end(const struct view *view, row_vec *rows)
{
    VEC_FOR_EACH (row, rows) {
        enum record_state state = record_state(row->record);
        usec_t end = estimates_end(view->control->estimates, row->record, view->now);
        bool is_stopping = state == RECORD_EVICTING || state == RECORD_ENDING;
        row->sort_time = is_stopping ? 0 : end ? end : USEC_NEVER;
    }
    VEC_SORT(rows, compare_rows);
}

/* Moves the waiting workloads that have an estimate to the result, soonest first.  Adds the counts
 * of those that stay in 'waiting'. */
static row_vec
take_forecast(const struct view *view, row_vec *waiting)
{
    row_vec forecast = {0};
    int64_t n_held = 0, n_never = 0, n_unknown = 0;
    size_t n_kept = 0;
    VEC_FOR_EACH (row, waiting) {
        struct estimate estimate = estimates_get(view->control->estimates, row->record);
        if (record_state(row->record) == RECORD_INACTIVE) {
            n_held++;
        } else if (estimate.state == ESTIMATE_NEVER) {
            n_never++;
        } else if (estimate.state == ESTIMATE_UNKNOWN) {
            n_unknown++;
        } else {
            row->sort_time = estimate.start;
            VEC_PUSH(&forecast, *row);
            continue;
        }
        waiting->items[n_kept++] = *row;
    }
    waiting->n = n_kept;
    VEC_SORT(&forecast, compare_rows);

    json_add_int(view->json, "forecastCount", (int64_t) forecast.n);
    cJSON *counts = json_add_object(view->json, "unestimatedCounts");
    json_add_int(counts, "unknown", n_unknown);
    json_add_int(counts, "never", n_never);
    json_add_int(counts, "held", n_held);
    return forecast;
}

/* Adds a page of 'rows', and their total.  Takes 'rows'. */
static void
add_list(struct view *view, row_vec rows, const char *key, const char *total_key)
{
    rows_fold_sweeps(view, &rows);
    cJSON *array = json_add_array(view->json, key);
    for (size_t i = view->offset; i < rows.n && view_page_has(view, i); i++) {
        row_add_reason(view, row_add(view, array, NULL, &rows.items[i]), rows.items[i].record);
    }
    json_add_int(view->json, total_key, (int64_t) rows.n);
    VEC_DESTROY(&rows);
}

void
render_timeline(struct view *view)
{
    json_add_int(view->json, "offset", (int64_t) view->offset);
    row_vec running = list_running(view, json_add_array(view->json, "othersRunning"));
    sort_by_end(view, &running);
    add_list(view, running, "running", "totalRunning");

    row_vec waiting = list_pending(view, json_add_array(view->json, "othersPending"));
    add_unqueued(view, &waiting);
    add_list(view, take_forecast(view, &waiting), "forecast", "totalForecast");
    add_list(view, waiting, "unestimated", "totalUnestimated");
}
