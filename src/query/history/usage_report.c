/* The view "usage". */
#include "history_views.h"
#include "usage_sources.h"
#include "usher/model/names.h"

/* Encodes 'n' rows with the same keys as one item.  Only "daily" has more than one. */
static cJSON *
encode(const struct usage_query *query, const struct daily_usage *rows, size_t n, bool in_scope)
{
    cJSON *json = json_new_object();
    if (query->step != STEP_NONE && !query->daily) {
        view_add_day(json, "period", rows->day);
    }
    for (size_t key = 0; key < N_USAGE_KEYS; key++) {
        bool is_user = key == USAGE_USER && query->by[key] && in_scope;
        json_add_string(json, usage_key_names[key],
                        str_or(rows->keys[key], is_user ? UNKNOWN_USER : NULL));
    }
    double hours = 0;
    for (size_t i = 0; i < n; i++) {
        hours += rows[i].hours;
    }
    json_add_double(json, "hours", hours);
    cJSON *days = query->daily && in_scope ? json_add_array(json, "days") : NULL;
    for (size_t i = 0; days && i < n; i++) {
        cJSON *day = json_add_object(days, NULL);
        view_add_day(day, "day", rows[i].day);
        json_add_double(day, "hours", rows[i].hours);
    }
    return json;
}

static void
print_answer(struct usage_query *query)
{
    struct view *view = query->view;
    view_add_day(view->json, "from", query->period.from);
    view_add_day(view->json, "to", query->period.to - 1);
    cJSON *others = json_add_array(view->json, "others");
    daily_usage_vec rows = usage_sums_sorted(&query->others);
    VEC_FOR_EACH (row, &rows) {
        json_add(others, NULL, encode(query, row, 1, false));
    }
    VEC_DESTROY(&rows);

    json_add_array(view->json, "items");
    rows = usage_sums_sorted(&query->shown);
    for (size_t first = 0, end = 1; first < rows.n; first = end++) {
        while (query->daily && end < rows.n &&
               !daily_usage_compare_keys(&rows.items[first], &rows.items[end])) {
            end++;
        }
        view_print_item(view, encode(query, &rows.items[first], end - first, true));
    }
    VEC_DESTROY(&rows);
}

void
render_usage(struct view *view)
{
    struct usage_query query;
    usage_query_init(&query, view);
    usage_gather(&query);
    if (!table_count(&query.shown.rows)) {
        history_check_names(view);
    }
    if (view->status == 200) {
        print_answer(&query);
    }
    usage_query_destroy(&query);
}
