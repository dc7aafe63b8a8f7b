/* csv_trace.c: reads a trace in CSV, with named columns. */
#include <string.h>

#include "csv_cells.h"
#include "csv_columns.h"
#include "trace_formats.h"
#include "trace_rules.h"
#include "usher/base/json.h"
#include "usher/model/names.h"

#define MAX_COLUMNS 1000

struct csv_trace {
    struct trace *trace;
    struct csv_reader reader;
    csv_row header, row;
    struct csv_columns columns;
    int line; /* Of 'row'. */
    bool has_dates, has_numbers;
    struct buf pod_sets;
};

static const char *
text_in(const struct csv_trace *csv, const struct csv_column *column)
{
    const char *text = column->number ? csv->row.items[column->number - 1] : "";
    return *text ? text : NULL;
}

/* NULL for a cell that is absent or says "unknown". */
static const char *
value_in(const struct csv_trace *csv, const struct csv_column *column)
{
    const char *text = text_in(csv, column);
    return text && !cell_is_blank(text) ? text : NULL;
}

static const char *
text_of(const struct csv_trace *csv, enum column_role role)
{
    return csv_plain_text(text_in(csv, &csv->columns.roles[role]));
}

static bool
refuse(const struct csv_trace *csv, const struct csv_column *column, const char *expected)
{
    const char *text = str_or(text_in(csv, column), "");
    return trace_fail(csv->trace, csv->line, column->number, "%s: expected %s, not \"%.*s\"%s%s",
                      column->header, expected, (int) utf8_prefix_length(text, 60), text,
                      column->unit ? " in the unit " : "", str_or(column->unit, ""));
}

/* Files with ";" between cells often use "." between thousands, so "1.500" is refused there. */
static bool
check_unambiguous(const struct csv_trace *csv, const struct csv_column *column, const char *text)
{
    size_t whole = strspn(text, "0123456789");
    bool doubtful = csv->reader.separator == ';' && whole && whole <= 3 && *text != '0' &&
                    text[whole] == '.' && strlen(text) == whole + 4 &&
                    strspn(text + whole + 1, "0123456789") == 3;
    return !doubtful || refuse(csv, column, "a number with no point between thousands");
}

/* This and read_time() leave their output alone if the cell is blank. */
static bool
read_duration(const struct csv_trace *csv, enum column_role role, usec_t *duration)
{
    const struct csv_column *column = &csv->columns.roles[role];
    const char *text = value_in(csv, column);
    return !text || (check_unambiguous(csv, column, text) &&
                     (cell_duration(text, column->unit, duration) ||
                      refuse(csv, column, "a duration like 5400, 1h30m or 1:30:00")));
}

static bool
read_time(struct csv_trace *csv, enum column_role role, usec_t *time)
{
    const struct csv_column *column = &csv->columns.roles[role];
    const char *text = value_in(csv, column);
    bool is_date;
    if (!text) {
        return true;
    }
    if (!cell_time(text, column->unit, time, &is_date)) {
        return refuse(csv, column, "seconds like 5400, or a time like 2026-03-02T09:00:00Z");
    }
    if (is_date ? csv->has_numbers : csv->has_dates) {
        return refuse(csv, column, is_date ? "seconds, as before" : "a date, as before");
    }
    *(is_date ? &csv->has_dates : &csv->has_numbers) = true;
    return check_unambiguous(csv, column, text);
}

/* The run time is left negative for a job that never ran. */
static bool
read_times(struct csv_trace *csv, struct trace_job *job)
{
    job->submit = job->runtime = -1;
    if (!read_time(csv, ROLE_SUBMIT, &job->submit) ||
        !read_duration(csv, ROLE_RUNTIME, &job->runtime) ||
        !read_duration(csv, ROLE_LIMIT, &job->limit) ||
        !read_duration(csv, ROLE_EXPECTED, &job->expected)) {
        return false;
    }
    if (job->submit < 0) {
        return refuse(csv, &csv->columns.roles[ROLE_SUBMIT], "a time");
    }
    usec_t start = -1, end = -1;
    if (job->runtime < 0 &&
        (!read_time(csv, ROLE_START, &start) || !read_time(csv, ROLE_END, &end))) {
        return false;
    }
    if (start < 0 || end < 0) {
        return true;
    }
    job->runtime = end - start;
    return end >= start || refuse(csv, &csv->columns.roles[ROLE_END], "a time after the start");
}

static bool
read_priority(const struct csv_trace *csv, struct trace_job *job)
{
    const char *text = text_of(csv, ROLE_PRIORITY);
    if (!text || cell_int32(text, &job->priority) || cell_is_blank(text)) {
        return true;
    }
    const struct priority_class *class =
        table_find(&csv->trace->cluster->priority_classes, NULL, atom_find(text));
    job->priority = class ? class->value : 0;
    return class || refuse(csv, &csv->columns.roles[ROLE_PRIORITY],
                           "a whole number, or a priority class among the queues");
}

static bool
read_queue(const struct csv_trace *csv, struct trace_job *job)
{
    struct trace *trace = csv->trace;
    const char *namespace = text_of(csv, ROLE_NAMESPACE), *queue = text_of(csv, ROLE_QUEUE);
    if (!namespace && !queue) {
        const char *who =
            text_of(csv, trace->options->route_by == ROUTE_BY_USER ? ROLE_USER : ROLE_GROUP);
        job->queue = router_route(trace->router, who);
        return true;
    }
    char *path = namespace && queue ? xasprintf("%s/%s", namespace, queue)
                                    : xstrdup(str_or(queue, namespace));
    job->queue = router_find(trace->router, path);
    if (!job->queue) {
        trace_fail(trace, csv->line, csv->columns.roles[queue ? ROLE_QUEUE : ROLE_NAMESPACE].number,
                   "\"%.200s\" does not name exactly one LocalQueue; add it to the queues, or "
                   "send its jobs elsewhere with --route",
                   path);
    }
    free(path);
    return job->queue;
}

/* Appends the members of a map of requests. */
static bool
add_requests(const struct csv_trace *csv, struct buf *out)
{
    const char *separator = "";
    VEC_FOR_EACH (column, &csv->columns.resources) {
        const char *text = value_in(csv, column);
        if (!text) {
            continue;
        }
        char *whole = xasprintf("%s%s", text, str_or(column->unit, ""));
        quantity_t quantity;
        bool valid = quantity_parse(whole, &quantity) && quantity >= 0;
        if (valid && quantity) {
            buf_add_string(out, separator);
            json_print_string(column->meaning, out);
            buf_printf(out, ":\"%s\"", whole);
            separator = ",";
        }
        free(whole);
        if (!valid) {
            return refuse(csv, column, "a quantity like 2, 0.5, 500m or 8Gi");
        }
        if (!check_unambiguous(csv, column, text)) {
            return false;
        }
    }
    return true;
}

/* Writes the row's pod set as a Workload's podSets, or nothing if the row requests nothing. */
static bool
compose_pod_set(const struct csv_trace *csv, struct buf *out)
{
    const struct csv_column *column = &csv->columns.roles[ROLE_PODS];
    int32_t pods = 1;
    if (value_in(csv, column) && (!cell_int32(value_in(csv, column), &pods) || pods < 0)) {
        return refuse(csv, column, "a whole number of pods");
    }
    buf_printf(out, "[{\"count\":%d,", pods);
    const char *required = text_of(csv, ROLE_REQUIRED_TOPOLOGY);
    const char *level = str_or(required, text_of(csv, ROLE_PREFERRED_TOPOLOGY));
    if (level) {
        buf_printf(out, "\"topologyRequest\":{\"%s\":", required ? "required" : "preferred");
        json_print_string(level, out);
        buf_add_string(out, "},");
    }
    buf_add_string(out, "\"template\":{\"spec\":{\"containers\":[{\"resources\":{\"requests\":{");
    size_t start = out->length;
    if (!add_requests(csv, out)) {
        return false;
    }
    if (out->length == start || !pods) {
        buf_truncate(out, 0);
    } else {
        buf_add_string(out, "}}}]}}}]");
    }
    return true;
}

static bool
read_demand(struct csv_trace *csv, struct trace_job *job)
{
    const struct csv_column *column = &csv->columns.roles[ROLE_POD_SETS];
    const char *given = value_in(csv, column);
    if (given) {
        job->demand = trace_demand(csv->trace, given);
        return job->demand || refuse(csv, column, "a Workload's podSets, as JSON");
    }
    buf_truncate(&csv->pod_sets, 0);
    if (!compose_pod_set(csv, &csv->pod_sets)) {
        return false;
    }
    job->demand = csv->pod_sets.length ? trace_demand(csv->trace, csv->pod_sets.data) : NULL;
    return true;
}

static bool
read_rules(const struct csv_trace *csv, struct trace_job *job)
{
    const struct csv_column *roles = csv->columns.roles, *column = &roles[ROLE_SWEEP_LIMIT];
    const char *sweep = value_in(csv, &roles[ROLE_SWEEP]), *text = value_in(csv, column);
    int32_t limit = 0;
    if (text && (!cell_int32(text, &limit) || limit < 0)) {
        return refuse(csv, column, "a whole number of jobs");
    }
    if (limit && !sweep) {
        return refuse(csv, column, "no limit in a row without a sweep");
    }
    job->rules = trace_rules_make(csv->trace, csv_plain_text(value_in(csv, &roles[ROLE_AFTER])),
                                  sweep, limit);
    return !text || check_unambiguous(csv, column, text);
}

static bool
read_job(struct csv_trace *csv)
{
    struct trace *trace = csv->trace;
    struct trace_job job = {.line = csv->line};
    if (!read_times(csv, &job) || !read_demand(csv, &job) || !read_priority(csv, &job)) {
        return false;
    }
    if (job.runtime < 0 || !job.demand) {
        trace_skip(trace, job.runtime < 0 ? SKIP_NO_RUNTIME : SKIP_NO_SIZE, job.line);
        return true;
    }
    job.name = rc_atom(trace->owner, text_of(csv, ROLE_NAME));
    const char *user = text_of(csv, ROLE_USER);
    job.user = str_equal(user, UNKNOWN_USER) ? NULL : rc_atom(trace->owner, user);
    if (!read_queue(csv, &job) || !read_rules(csv, &job)) {
        return false;
    }
    VEC_PUSH(&trace->jobs, job);
    return true;
}

/* Whether the row is empty, a comment, or a repeat of the header where files were joined. */
static bool
is_ignorable(const struct csv_trace *csv)
{
    bool empty = true, repeats = csv->row.n == csv->header.n;
    for (size_t i = 0; i < csv->row.n; i++) {
        empty &= !*csv->row.items[i];
        repeats = repeats && str_equal(csv->row.items[i], csv->header.items[i]);
    }
    return empty || repeats || (*csv->row.items[0] == '#' && csv->row.n != csv->header.n);
}

static bool
read_row(struct csv_trace *csv)
{
    csv_row *row = &csv->row;
    csv->line = csv->reader.line;
    if (!csv_read(&csv->reader, row)) {
        return trace_fail(csv->trace, csv->line, row->n,
                          "a quote is not closed, or text follows it");
    }
    if (is_ignorable(csv)) {
        return true;
    }
    while (row->n > csv->header.n && !*row->items[row->n - 1]) {
        row->n--;
    }
    if (row->n > csv->header.n) {
        return trace_fail(csv->trace, csv->line, row->n, "the header has only %zu columns",
                          csv->header.n);
    }
    while (row->n < csv->header.n) {
        VEC_PUSH(row, "");
    }
    return read_job(csv);
}

/* Whether 'line' is the header when split at 'separator'. */
static bool
try_header(struct csv_trace *csv, const char *line, char separator)
{
    char *copy = xstrndup(line, strcspn(line, "\n"));
    struct csv_reader reader = {copy, separator, 0};
    bool found = csv_read(&reader, &csv->row) && csv->row.n > 1 && csv->row.n <= MAX_COLUMNS &&
                 columns_is_header(csv->trace, &csv->row);
    free(copy);
    return found;
}

static bool
find_header(struct csv_trace *csv, char *text)
{
    bool has_bars = strchr(text, '|');
    for (int line = 1; *text && line <= TRACE_MAX_TITLE_LINES; line++) {
        for (const char *separator = ",;\t|"; *separator; separator++) {
            if (try_header(csv, text, *separator)) {
                csv->reader = (struct csv_reader){text, *separator, line};
                return csv_read(&csv->reader, &csv->header) &&
                       columns_parse(csv->trace, line, &csv->header, &csv->columns);
            }
        }
        text += strcspn(text, "\n");
        text += *text != '\0';
    }
    if (has_bars) {
        return trace_fail(csv->trace, 1, 0,
                          "there is no header that has \"submit\"; if this is the output of sacct, "
                          "save it without --noheader: " SACCT_COMMAND);
    }
    return trace_fail(
        csv->trace, 1, 0,
        "expected SWF, or CSV with up to %d columns and a header that has "
        "\"submit\" (--column submit=HEADER names another), or the output of " SACCT_COMMAND,
        MAX_COLUMNS);
}

bool
csv_trace_read(struct trace *trace, char *text)
{
    struct csv_trace csv = {.trace = trace};
    bool ok = find_header(&csv, text);
    while (ok && csv.reader.next) {
        ok = read_row(&csv);
    }
    VEC_DESTROY(&csv.columns.resources);
    VEC_DESTROY(&csv.header);
    VEC_DESTROY(&csv.row);
    buf_destroy(&csv.pod_sets);
    return ok;
}
