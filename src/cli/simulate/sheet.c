/* A trace in CSV, with named columns. */
#include <string.h>

#include "cells.h"
#include "columns.h"
#include "usher/base/json.h"

#define MAX_TITLE_LINES 50
#define MAX_COLUMNS 1000

struct sheet {
    struct trace *trace;
    struct csv_reader reader;
    csv_row header, row;
    struct columns columns;
    int line; /* Of 'row'. */
    bool has_dates, has_numbers;
    struct buf pod_sets;
};

static const char *
text_in(const struct sheet *sheet, const struct column *column)
{
    const char *text = column->number ? sheet->row.items[column->number - 1] : "";
    return *text ? text : NULL;
}

/* NULL for a cell that is absent or says "unknown". */
static const char *
value_in(const struct sheet *sheet, const struct column *column)
{
    const char *text = text_in(sheet, column);
    return text && !cell_is_blank(text) ? text : NULL;
}

static const char *
text_of(const struct sheet *sheet, enum role role)
{
    return text_in(sheet, &sheet->columns.roles[role]);
}

static bool
refuse(const struct sheet *sheet, const struct column *column, const char *expected)
{
    const char *text = str_or(text_in(sheet, column), "");
    return trace_fail(sheet->trace, sheet->line, column->number,
                      "%s: expected %s, not \"%.*s\"%s%s", column->header, expected,
                      (int) utf8_prefix_length(text, 60), text, column->unit ? " in the unit " : "",
                      str_or(column->unit, ""));
}

/* Where commas are decimal points, "1.500" may well be fifteen hundred. */
static bool
check_unambiguous(const struct sheet *sheet, const struct column *column, const char *text)
{
    size_t whole = strspn(text, "0123456789");
    bool doubtful = sheet->reader.separator == ';' && whole && whole <= 3 && *text != '0' &&
                    text[whole] == '.' && strlen(text) == whole + 4 &&
                    strspn(text + whole + 1, "0123456789") == 3;
    return !doubtful || refuse(sheet, column, "a number with no point between thousands");
}

/* Each of these two leaves its output alone if the cell is blank. */
static bool
read_duration(const struct sheet *sheet, enum role role, usec_t *duration)
{
    const struct column *column = &sheet->columns.roles[role];
    const char *text = value_in(sheet, column);
    return !text || (check_unambiguous(sheet, column, text) &&
                     (cell_duration(text, column->unit, duration) ||
                      refuse(sheet, column, "a duration like 5400, 1h30m or 1:30:00")));
}

static bool
read_time(struct sheet *sheet, enum role role, usec_t *time)
{
    const struct column *column = &sheet->columns.roles[role];
    const char *text = value_in(sheet, column);
    bool is_date;
    if (!text) {
        return true;
    }
    if (!cell_time(text, column->unit, time, &is_date)) {
        return refuse(sheet, column, "seconds like 5400, or a time like 2026-03-02T09:00:00Z");
    }
    if (is_date ? sheet->has_numbers : sheet->has_dates) {
        return refuse(sheet, column, is_date ? "seconds, as before" : "a date, as before");
    }
    *(is_date ? &sheet->has_dates : &sheet->has_numbers) = true;
    return check_unambiguous(sheet, column, text);
}

/* The run time is left negative for a job that never ran. */
static bool
read_times(struct sheet *sheet, struct trace_job *job)
{
    job->submit = job->runtime = -1;
    if (!read_time(sheet, ROLE_SUBMIT, &job->submit) ||
        !read_duration(sheet, ROLE_RUNTIME, &job->runtime) ||
        !read_duration(sheet, ROLE_LIMIT, &job->limit) ||
        !read_duration(sheet, ROLE_EXPECTED, &job->expected)) {
        return false;
    }
    if (job->submit < 0) {
        return refuse(sheet, &sheet->columns.roles[ROLE_SUBMIT], "a time");
    }
    usec_t start = -1, end = -1;
    if (job->runtime < 0 &&
        (!read_time(sheet, ROLE_START, &start) || !read_time(sheet, ROLE_END, &end))) {
        return false;
    }
    if (start < 0 || end < 0) {
        return true;
    }
    job->runtime = end - start;
    return end >= start || refuse(sheet, &sheet->columns.roles[ROLE_END], "a time after the start");
}

static bool
read_priority(const struct sheet *sheet, struct trace_job *job)
{
    const char *text = text_of(sheet, ROLE_PRIORITY);
    if (!text || cell_int32(text, &job->priority) || cell_is_blank(text)) {
        return true;
    }
    const struct priority_class *class =
        table_find(&sheet->trace->setting->priority_classes, NULL, atom_find(text));
    job->priority = class ? class->value : 0;
    return class || refuse(sheet, &sheet->columns.roles[ROLE_PRIORITY],
                           "a whole number, or a priority class among the queues");
}

static bool
read_queue(const struct sheet *sheet, struct trace_job *job)
{
    struct trace *trace = sheet->trace;
    const char *namespace = text_of(sheet, ROLE_NAMESPACE), *queue = text_of(sheet, ROLE_QUEUE);
    if (!namespace && !queue) {
        const char *who = text_of(sheet, trace->options->by_group ? ROLE_GROUP : ROLE_USER);
        job->queue = router_route(trace->router, who);
        return true;
    }
    char *path = namespace && queue ? xasprintf("%s/%s", namespace, queue)
                                    : xstrdup(str_or(queue, namespace));
    job->queue = router_find(trace->router, path);
    if (!job->queue) {
        trace_fail(trace, sheet->line,
                   sheet->columns.roles[queue ? ROLE_QUEUE : ROLE_NAMESPACE].number,
                   "\"%.200s\" does not name exactly one LocalQueue; add it to the queues, or "
                   "send its jobs elsewhere with --route",
                   path);
    }
    free(path);
    return job->queue;
}

/* Appends the members of a map of requests. */
static bool
add_requests(const struct sheet *sheet, struct buf *out)
{
    const char *separator = "";
    VEC_FOR_EACH (column, &sheet->columns.resources) {
        const char *text = value_in(sheet, column);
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
            return refuse(sheet, column, "a quantity like 2, 0.5, 500m or 8Gi");
        }
        if (!check_unambiguous(sheet, column, text)) {
            return false;
        }
    }
    return true;
}

/* Writes the row's pod set as a Workload has it; or nothing, if it asks for nothing. */
static bool
compose_pod_set(const struct sheet *sheet, struct buf *out)
{
    const struct column *column = &sheet->columns.roles[ROLE_PODS];
    int32_t pods = 1;
    if (value_in(sheet, column) && (!cell_int32(value_in(sheet, column), &pods) || pods < 0)) {
        return refuse(sheet, column, "a whole number of pods");
    }
    buf_printf(out, "[{\"count\":%d,", pods);
    const char *required = text_of(sheet, ROLE_REQUIRED_TOPOLOGY);
    const char *level = str_or(required, text_of(sheet, ROLE_PREFERRED_TOPOLOGY));
    if (level) {
        buf_printf(out, "\"topologyRequest\":{\"%s\":", required ? "required" : "preferred");
        json_print_string(level, out);
        buf_add_string(out, "},");
    }
    buf_add_string(out, "\"template\":{\"spec\":{\"containers\":[{\"resources\":{\"requests\":{");
    size_t start = out->length;
    if (!add_requests(sheet, out)) {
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
read_demand(struct sheet *sheet, struct trace_job *job)
{
    const struct column *column = &sheet->columns.roles[ROLE_POD_SETS];
    const char *given = value_in(sheet, column);
    if (given) {
        job->demand = trace_demand(sheet->trace, given);
        return job->demand || refuse(sheet, column, "a Workload's podSets, as JSON");
    }
    buf_truncate(&sheet->pod_sets, 0);
    if (!compose_pod_set(sheet, &sheet->pod_sets)) {
        return false;
    }
    job->demand = sheet->pod_sets.length ? trace_demand(sheet->trace, sheet->pod_sets.data) : NULL;
    return true;
}

static bool
read_job(struct sheet *sheet)
{
    struct trace *trace = sheet->trace;
    struct trace_job job = {.line = sheet->line};
    if (!read_times(sheet, &job) || !read_demand(sheet, &job) || !read_priority(sheet, &job)) {
        return false;
    }
    if (job.runtime < 0 || !job.demand) {
        trace->n_skipped++;
        return true;
    }
    job.name = rc_atom(trace->parts, text_of(sheet, ROLE_NAME));
    job.user = rc_atom(trace->parts, text_of(sheet, ROLE_USER));
    if (!read_queue(sheet, &job)) {
        return false;
    }
    VEC_PUSH(&trace->jobs, job);
    return true;
}

/* An empty row, a comment, or the header again where files were joined. */
static bool
is_filler(const struct sheet *sheet)
{
    bool empty = true, repeats = sheet->row.n == sheet->header.n;
    for (size_t i = 0; i < sheet->row.n; i++) {
        empty &= !*sheet->row.items[i];
        repeats = repeats && str_equal(sheet->row.items[i], sheet->header.items[i]);
    }
    return empty || repeats || (*sheet->row.items[0] == '#' && sheet->row.n != sheet->header.n);
}

static bool
read_row(struct sheet *sheet)
{
    csv_row *row = &sheet->row;
    sheet->line = sheet->reader.line;
    if (!csv_read(&sheet->reader, row)) {
        return trace_fail(sheet->trace, sheet->line, row->n,
                          "a quote is not closed, or text follows it");
    }
    if (is_filler(sheet)) {
        return true;
    }
    while (row->n > sheet->header.n && !*row->items[row->n - 1]) {
        row->n--;
    }
    if (row->n > sheet->header.n) {
        return trace_fail(sheet->trace, sheet->line, row->n, "the header has only %zu columns",
                          sheet->header.n);
    }
    while (row->n < sheet->header.n) {
        VEC_PUSH(row, "");
    }
    return read_job(sheet);
}

/* Whether 'line' is the header if its cells are parted by 'separator'. */
static bool
try_header(struct sheet *sheet, const char *line, char separator)
{
    char *copy = xstrndup(line, strcspn(line, "\n"));
    struct csv_reader reader = {copy, separator, 0};
    bool found = csv_read(&reader, &sheet->row) && sheet->row.n > 1 &&
                 sheet->row.n <= MAX_COLUMNS && columns_is_header(sheet->trace, &sheet->row);
    free(copy);
    return found;
}

static bool
find_header(struct sheet *sheet, char *text)
{
    for (int line = 1; *text && line <= MAX_TITLE_LINES; line++) {
        for (const char *separator = ",;\t|"; *separator; separator++) {
            if (try_header(sheet, text, *separator)) {
                sheet->reader = (struct csv_reader){text, *separator, line};
                return csv_read(&sheet->reader, &sheet->header) &&
                       columns_parse(sheet->trace, line, &sheet->header, &sheet->columns);
            }
        }
        text += strcspn(text, "\n");
        text += *text != '\0';
    }
    return trace_fail(sheet->trace, 1, 0,
                      "expected SWF, or CSV with up to %d columns and a header that has "
                      "\"submit\"; --column submit=HEADER names another",
                      MAX_COLUMNS);
}

bool
sheet_read(struct trace *trace, char *text)
{
    struct sheet sheet = {.trace = trace};
    bool ok = find_header(&sheet, text);
    while (ok && sheet.reader.next) {
        ok = read_row(&sheet);
    }
    columns_destroy(&sheet.columns);
    VEC_DESTROY(&sheet.header);
    VEC_DESTROY(&sheet.row);
    buf_destroy(&sheet.pod_sets);
    return ok;
}
