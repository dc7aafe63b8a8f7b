/* The view "timeline": what runs, and what is forecast to start. */
#include <string.h>

#include "renderers.h"
#include "row_lists.h"

/* Workloads with the same estimate keep the order that list_pending() gave them. */
static int
compare_estimates(const void *a_, const void *b_)
{
    const struct workload_row *a = a_, *b = b_;
    int order = COMPARE(a->sort_time, b->sort_time);
    order = order ? order : strcmp(a->cluster_queue, b->cluster_queue);
    return order ? order : COMPARE(a->position, b->position);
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
