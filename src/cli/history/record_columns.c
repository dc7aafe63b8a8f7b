#include "record_columns.h"

#include "cli/output/csv.h"
#include "cli/output/term.h"
#include "cli/plugin/view_client.h"
#include "hours.h"

struct record_column {
    const char *header, *path;

    /* Returns NULL if the record has no such value. */
    char *(*format)(const cJSON *view, const cJSON *value);
};

static char *
format_plain(const cJSON *view UNUSED, const cJSON *value)
{
    return json_is_number(value) ? json_to_string(value)
                                 : str_copy_nonempty(json_string(value, ""));
}

static char *
format_name(const cJSON *view UNUSED, const cJSON *record)
{
    return views_job_name(record);
}

static char *
format_size(const cJSON *view UNUSED, const cJSON *record)
{
    return views_size(record);
}

static char *
format_requests(const cJSON *view UNUSED, const cJSON *record)
{
    return json_first(json_get(record, "requests")) ? views_requests(record) : NULL;
}

static char *
format_waited(const cJSON *view UNUSED, const cJSON *seconds)
{
    return xstrdup(term_duration(json_double(seconds, "", 0)).text);
}

static char *
format_time_run(const cJSON *view, const cJSON *record)
{
    return json_first(json_get(record, "runs"))
               ? format_waited(view, json_get(record, "runSeconds"))
               : xstrdup("-");
}

/* To the second, which is all that a spreadsheet reads. */
static char *
format_time(const cJSON *view UNUSED, const cJSON *time)
{
    return time ? xstrdup(usec_format(json_time(time, "")).text) : NULL;
}

static char *
format_n_runs(const cJSON *view UNUSED, const cJSON *runs)
{
    size_t n = 0;
    JSON_FOR_EACH (run, runs) {
        n += 1 + (size_t) json_int32(run, "mergedRuns", 0);
    }
    return xasprintf("%zu", n);
}

static char *
format_flavors(const cJSON *view UNUSED, const cJSON *runs)
{
    cJSON *seen = json_new_array();
    struct buf text = {0};
    JSON_FOR_EACH (run, runs) {
        JSON_FOR_EACH (flavor, json_get(run, "flavors")) {
            if (!json_contains(seen, flavor)) {
                json_add(seen, NULL, json_copy(flavor));
                buf_separate(&text, ",");
                buf_add_string(&text, views_text(flavor, ""));
            }
        }
    }
    json_free(seen);
    return text.data;
}

static char *
format_gpu_hours(const cJSON *view, const cJSON *record)
{
    return xstrdup(hours_format(hours_of_record(view, record).of[MEASURE_GPU]).text);
}

static char *
format_core_hours(const cJSON *view, const cJSON *record)
{
    return xstrdup(hours_format(hours_of_record(view, record).of[MEASURE_CORE]).text);
}

static const struct record_column table_columns[] = {
    {"NAMESPACE", "namespace", format_plain},
    {"NAME", "", format_name},
    {"CLUSTERQUEUE", "clusterQueue", format_plain},
    {"RESULT", "result", format_plain},
    {"SIZE", "", format_size},
    {"WAITED", "waitSeconds", format_waited},
    {"TIME-RUN", "", format_time_run},
    {"ENDED", "ended", format_time},
    {"USER", "user", format_plain},
#define N_PLAIN_COLUMNS 9
    {"SUBMITTED", "submitted", format_time},
    {"RUNS", "runs", format_n_runs},
    {"GPU-HOURS", "", format_gpu_hours},
    {"CORE-HOURS", "", format_core_hours},
    {"LOCALQUEUE", "localQueue", format_plain},
    {"PRIORITY", "priority", format_plain},
    {"PODS", "pods", format_plain},
    {"REQUESTS", "", format_requests},
    {"FLAVORS", "runs", format_flavors},
    {"WORKLOAD", "workload", format_plain},
    {"REASON", "reason", format_plain},
};

static const struct record_column csv_columns[] = {
    {"namespace", "namespace", format_plain},
    {"name", "name", format_plain},
    {"kind", "kind", format_plain},
    {"uid", "uid", format_plain},
    {"workload", "workload", format_plain},
    {"user", "user", format_plain},
    {"localQueue", "localQueue", format_plain},
    {"clusterQueue", "clusterQueue", format_plain},
    {"priority", "priority", format_plain},
    {"submitted", "submitted", format_time},
    {"ended", "ended", format_time},
    {"result", "result", format_plain},
    {"reason", "reason", format_plain},
    {"pods", "pods", format_plain},
    {"requests", "", format_requests},
    {"flavors", "runs", format_flavors},
    {"runs", "runs", format_n_runs},
    {"waitSeconds", "waitSeconds", format_plain},
    {"runSeconds", "runSeconds", format_plain},
};

static char *
format_cell(const struct record_column *column, const cJSON *view, const cJSON *record)
{
    return record ? column->format(view, json_get(record, column->path)) : xstrdup(column->header);
}

void
record_columns_add(struct grid *grid, const cJSON *view, const cJSON *record, bool all, bool wide)
{
    for (size_t i = !all; i < (wide ? ARRAY_SIZE(table_columns) : N_PLAIN_COLUMNS); i++) {
        char *text = format_cell(&table_columns[i], view, record);
        grid_add(grid, "%s", str_or(text, "<none>"));
        free(text);
    }
    grid_end_row(grid);
}

void
record_columns_print_csv(const cJSON *view, const cJSON *record)
{
    for (size_t i = 0; i < ARRAY_SIZE(csv_columns); i++) {
        char *text = format_cell(&csv_columns[i], view, record);
        if (json_is_number(json_get(record, csv_columns[i].path))) {
            printf("%s,", text); /* A negative priority stays a number. */
        } else {
            csv_print_cell(text, ',');
        }
        free(text);
    }
    struct hours hours = hours_of_record(view, record);
    hours_print_csv(record ? &hours : NULL);
}
