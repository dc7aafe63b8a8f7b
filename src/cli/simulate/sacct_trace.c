/* sacct_trace.c: reads the output of Slurm's `sacct --parsable2`, a line at a time. */
#include "csv_columns.h"
#include "sacct_jobs.h"
#include "trace_formats.h"

/* A row goes on over at most this much text if a job's name or comment has line breaks. */
#define MAX_BROKEN_ROW 16384

struct sacct_trace {
    struct trace *trace;
    struct sacct_table table;
    struct sacct_sizes *sizes;
    column_vec choices;

    /* The fields that play these parts under the present header. */
    enum sacct_field id, route, roles[N_ROLES];

    int line;           /* Where the present row starts. */
    struct buf partial; /* The lines of a row that has too few cells so far. */
    sacct_row_vec rows;
    struct table texts; /* The atoms that 'rows' point to, by (NULL, themselves). */
    bool has_noted;
};

static bool
has(const struct sacct_trace *sacct, enum sacct_field field)
{
    return field && sacct->table.numbers[field];
}

static enum sacct_field
either(const struct sacct_trace *sacct, enum sacct_field best, enum sacct_field other)
{
    return has(sacct, best) ? best : has(sacct, other) ? other : FIELD_OTHER;
}

static const char *
cell(const struct sacct_trace *sacct, enum sacct_field field)
{
    return sacct_table_cell(&sacct->table, field);
}

static bool
refuse(const struct sacct_trace *sacct, enum sacct_field field, const char *expected)
{
    const char *text = cell(sacct, field);
    return trace_fail(sacct->trace, sacct->line, sacct->table.numbers[field],
                      "%s: expected %s, not \"%.*s\"", sacct_field_name(field), expected,
                      (int) utf8_prefix_length(text, 60), text);
}

static bool
refuse_header(const struct sacct_trace *sacct, const char *problem)
{
    return trace_fail(sacct->trace, sacct->line, 0,
                      "this output of sacct %s; save it with: " SACCT_COMMAND, problem);
}

/* The fields that are empty in the row of a step, and not in that of a job. */
static const enum sacct_field job_fields[] = {FIELD_USER,  FIELD_UID,       FIELD_GROUP,
                                              FIELD_LIMIT, FIELD_LIMIT_RAW, FIELD_PARTITION};

static bool
can_tell_steps(const struct sacct_trace *sacct)
{
    bool found = sacct->id;
    for (size_t i = 0; i < ARRAY_SIZE(job_fields); i++) {
        found |= has(sacct, job_fields[i]);
    }
    return found;
}

static const char *
tres_in(const struct csv_column *choice)
{
    enum sacct_field field = sacct_field_find(choice->header);
    return field == FIELD_ALLOC_CPUS || field == FIELD_N_CPUS || field == FIELD_REQ_CPUS ? "cpu"
           : field == FIELD_ALLOC_NODES || field == FIELD_N_NODES || field == FIELD_REQ_NODES
               ? "node"
           : field == FIELD_REQ_MEM ? "mem"
           : field                  ? NULL
                                    : choice->header;
}

/* Applies one value of --column. */
static bool
choose(struct sacct_trace *sacct, const struct csv_column *choice)
{
    int role = columns_role(choice->meaning);
    enum sacct_field field = sacct_field_find(choice->header);
    bool is_known = role == ROLE_NAME || role == ROLE_SUBMIT || role == ROLE_LIMIT ||
                    role == ROLE_USER || role == ROLE_GROUP || role == ROLE_PRIORITY;
    if (choice->unit || (role < 0 ? !tres_in(choice) : !is_known)) {
        sacct->trace->error = xasprintf(
            "--column %s: for sacct's output, a resource takes a TRES such as gres/gpu, and name, "
            "submit, limit, user, group and priority take a field; none takes a unit or a type",
            choice->meaning);
        return false;
    }
    if (role < 0) {
        sacct_sizes_map(sacct->sizes, choice->meaning, tres_in(choice));
    } else if (*choice->header && !has(sacct, field)) {
        return trace_fail(sacct->trace, sacct->line, 0,
                          "there is no field \"%s\" among those that Usher reads", choice->header);
    } else {
        sacct->roles[role] = field;
    }
    return true;
}

static bool
assign_fields(struct sacct_trace *sacct)
{
    enum sacct_field *roles = sacct->roles;
    sacct->id = either(sacct, FIELD_JOB_ID, FIELD_JOB_ID_RAW);
    roles[ROLE_NAME] = sacct->id ? FIELD_OTHER : FIELD_JOB_NAME;
    roles[ROLE_SUBMIT] = either(sacct, FIELD_ELIGIBLE, FIELD_SUBMIT);
    roles[ROLE_RUNTIME] = either(sacct, FIELD_ELAPSED_RAW, FIELD_ELAPSED);
    roles[ROLE_LIMIT] = either(sacct, FIELD_LIMIT, FIELD_LIMIT_RAW);
    roles[ROLE_USER] = either(sacct, FIELD_USER, FIELD_UID);
    roles[ROLE_GROUP] = either(sacct, FIELD_ACCOUNT, FIELD_GROUP);
    roles[ROLE_PRIORITY] = FIELD_QOS;
    VEC_FOR_EACH (choice, &sacct->choices) {
        if (!columns_check_choice(sacct->trace, choice) || !choose(sacct, choice)) {
            return false;
        }
    }
    const enum sacct_field routes[N_ROUTE_FIELDS] = {
        [ROUTE_BY_USER] = roles[ROLE_USER], [ROUTE_BY_GROUP] = roles[ROLE_GROUP],
        [ROUTE_BY_ACCOUNT] = FIELD_ACCOUNT, [ROUTE_BY_PARTITION] = FIELD_PARTITION,
        [ROUTE_BY_QOS] = FIELD_QOS,
    };
    sacct->route = routes[sacct->trace->options->route_by];
    return true;
}

static bool
check_complete(const struct sacct_trace *sacct)
{
    enum route_field route_by = sacct->trace->options->route_by;
    const char *const missing[] = {
        sacct->roles[ROLE_SUBMIT] ? NULL : "Submit",
        sacct->roles[ROLE_RUNTIME] || (has(sacct, FIELD_START) && has(sacct, FIELD_END))
            ? NULL
            : "Elapsed (or Start and End)",
        sacct_sizes_are_given(sacct->sizes, &sacct->table) ? NULL : "AllocTRES (or NCPUS)",
        route_by == ROUTE_BY_USER || has(sacct, sacct->route) ? NULL : "the field of --route-by",
    };
    struct buf problem = {0};
    for (size_t i = 0; i < ARRAY_SIZE(missing); i++) {
        if (missing[i]) {
            buf_printf(&problem, "%s%s", problem.length ? " and " : "lacks ", missing[i]);
        }
    }
    bool complete = !problem.length || refuse_header(sacct, problem.data);
    buf_destroy(&problem);
    return complete;
}

static bool
take_header(struct sacct_trace *sacct)
{
    if (sacct->table.delimiter[0] == ' ') {
        return refuse_header(sacct, "has spaces between its columns, which may be cut short");
    }
    if (!assign_fields(sacct) || !check_complete(sacct)) {
        return false;
    }
    struct buf *notes = &sacct->trace->notes;
    if (!sacct->has_noted && !sacct->id) {
        buf_printf(notes, "there is no JobID, so %s as a job\n",
                   can_tell_steps(sacct) ? "a row that is repeated counts again"
                                         : "every row counts, even that of a step,");
    }
    if (!sacct->has_noted && has(sacct, FIELD_PRIORITY) &&
        sacct->roles[ROLE_PRIORITY] != FIELD_PRIORITY) {
        buf_add_string(notes, "ignoring Priority, which Slurm works out from age and fair share; "
                              "a priority class with the name of a job's QOS applies\n");
    }
    sacct->has_noted = true;
    return true;
}

static atom_t
keep_text(struct sacct_trace *sacct, enum sacct_field field)
{
    const char *text = str_nonempty(cell(sacct, field));
    atom_t atom = text ? table_find(&sacct->texts, NULL, atom_find(text)) : NULL;
    if (text && !atom) {
        atom = rc_atom(sacct->trace->owner, text);
        table_put(&sacct->texts, NULL, atom, atom);
    }
    return atom;
}

static uint32_t
whole_seconds(usec_t time)
{
    return (uint32_t) MIN((time + USEC_SECOND / 2) / USEC_SECOND, UINT32_MAX);
}

/* This and read_duration() leave their output alone if the cell has no value. */
static bool
read_time(const struct sacct_trace *sacct, enum sacct_field field, uint32_t *seconds)
{
    const char *text = cell(sacct, field);
    usec_t time;
    if (sacct_is_absent(text) || str_equal(text, "0")) {
        return true;
    }
    if (!sacct_parse_time(text, &time)) {
        return refuse(sacct, field,
                      "a time like 2026-03-02T09:00:00, as with SLURM_TIME_FORMAT=standard");
    }
    *seconds = whole_seconds(time);
    return true;
}

static bool
read_duration(const struct sacct_trace *sacct, enum sacct_field field, uint32_t *seconds)
{
    const char *text = cell(sacct, field);
    usec_t unit = field == FIELD_LIMIT || field == FIELD_LIMIT_RAW ? USEC_MINUTE : USEC_SECOND;
    usec_t duration;
    if (sacct_is_absent(text)) {
        return true;
    }
    if (!sacct_parse_duration(text, unit, &duration)) {
        return refuse(sacct, field, "a duration like 01:30:00 or 2-01:30:00");
    }
    *seconds = whole_seconds(duration);
    return true;
}

static bool
read_times(const struct sacct_trace *sacct, struct sacct_row *row)
{
    if (!read_time(sacct, FIELD_SUBMIT, &row->submit) ||
        !read_time(sacct, sacct->roles[ROLE_SUBMIT], &row->arrival) ||
        !read_time(sacct, FIELD_START, &row->start) || !read_time(sacct, FIELD_END, &row->end) ||
        !read_duration(sacct, sacct->roles[ROLE_RUNTIME], &row->runtime) ||
        !read_duration(sacct, sacct->roles[ROLE_LIMIT], &row->limit)) {
        return false;
    }
    row->arrival = row->arrival ? row->arrival : row->submit;
    row->submit = row->submit ? row->submit : row->arrival;
    return true;
}

/* Finds out whether the row has a whole run, whose time it sets if there is no Elapsed. */
static enum skip_cause
check_run(const struct sacct_trace *sacct, struct sacct_row *row)
{
    if (row->state == SACCT_PENDING || (has(sacct, FIELD_START) && !row->start)) {
        return SKIP_NEVER_STARTED;
    }
    bool is_timed = !sacct_is_absent(cell(sacct, sacct->roles[ROLE_RUNTIME]));
    if (!is_timed && row->start && row->end >= row->start) {
        row->runtime = row->end - row->start;
        is_timed = true;
    }
    if (row->state == SACCT_RUNNING || (has(sacct, FIELD_END) && !row->end)) {
        return SKIP_RUNNING;
    }
    if (!is_timed || !row->arrival) {
        return SKIP_NO_RUNTIME;
    }

    /* Slurm may give a job that was cancelled while it waited a start, equal to its end. */
    bool was_placed = row->state == SACCT_ENDED || *cell(sacct, FIELD_ALLOC_TRES);
    return !row->runtime && !was_placed ? SKIP_NEVER_STARTED
           : row->size                  ? N_SKIP_CAUSES
                                        : SKIP_NO_SIZE;
}

static int32_t
read_priority(const struct sacct_trace *sacct)
{
    enum sacct_field field = sacct->roles[ROLE_PRIORITY];
    const char *text = cell(sacct, field);
    int64_t number;
    if (field == FIELD_PRIORITY) {
        return str_to_int64(text, &number) ? (int32_t) MIN(MAX(number, 0), INT32_MAX) : 0;
    }
    const struct priority_class *class =
        table_find(&sacct->trace->cluster->priority_classes, NULL, atom_find(text));
    return class ? class->value : 0;
}

/* Returns false on an error.  With no JobID, a step is told by the fields that it leaves empty. */
static bool
read_id(const struct sacct_trace *sacct, struct sacct_id *id)
{
    if (sacct->id) {
        return sacct_parse_id(cell(sacct, sacct->id), id) ||
               refuse(sacct, sacct->id, "a job like 123, 123_4, 123+0 or 123.batch");
    }
    *id = (struct sacct_id){.task = -1, .component = -1, .is_step = can_tell_steps(sacct)};
    for (size_t i = 0; i < ARRAY_SIZE(job_fields); i++) {
        id->is_step &= !*cell(sacct, job_fields[i]);
    }
    return can_tell_steps(sacct) || !str_equal(cell(sacct, FIELD_JOB_NAME), "batch") ||
           refuse_header(sacct, "has steps, and no JobID to tell them from jobs");
}

static bool
read_row(struct sacct_trace *sacct)
{
    struct sacct_row row = {.line = sacct->line};
    if (!read_id(sacct, &row.id)) {
        return false;
    }
    if (row.id.is_step || row.id.is_range) {
        trace_skip(sacct->trace, row.id.is_step ? SKIP_STEP : SKIP_NEVER_STARTED, row.line);
        return true;
    }
    enum sacct_field malformed = sacct_sizes_read(sacct->sizes, &sacct->table, &row.size);
    if (malformed) {
        return refuse(sacct, malformed, "a size like 16, 4Gn, gpu:2 or cpu=16,mem=64G");
    }
    if (!read_times(sacct, &row)) {
        return false;
    }
    row.state = (uint8_t) sacct_parse_state(cell(sacct, FIELD_STATE));
    row.skip = (uint8_t) check_run(sacct, &row);
    row.cluster = keep_text(sacct, FIELD_CLUSTER);
    row.name = keep_text(sacct, sacct->roles[ROLE_NAME]);
    row.user = keep_text(sacct, sacct->roles[ROLE_USER]);
    row.route = keep_text(sacct, sacct->route);
    row.priority = read_priority(sacct);
    VEC_PUSH(&sacct->rows, row);
    return true;
}

static void
drop_partial(struct sacct_trace *sacct)
{
    if (sacct->partial.length) {
        trace_skip(sacct->trace, SKIP_UNREADABLE, sacct->line);
        buf_truncate(&sacct->partial, 0);
    }
}

/* Takes a line with too few cells as a part of a row that has line breaks. */
static bool
read_partial(struct sacct_trace *sacct, int number, const char *line)
{
    struct buf *partial = &sacct->partial;
    bool has_delimiter = strstr(line, sacct->table.delimiter);
    if (partial->length && partial->length < MAX_BROKEN_ROW) {
        buf_printf(partial, " %s", line);
        enum sacct_split split =
            has_delimiter ? sacct_table_read_row(&sacct->table, partial->data) : SPLIT_SHORT;
        if (split == SPLIT_SHORT) {
            return true;
        }
        if (split == SPLIT_DONE && sacct_table_is_sound(&sacct->table)) {
            buf_truncate(partial, 0);
            return read_row(sacct);
        }
    }
    drop_partial(sacct);
    sacct->line = number;
    buf_add_string(partial, line);
    return true;
}

static bool
read_line(struct sacct_trace *sacct, int number, const char *line)
{
    if (!line[strspn(line, " \t\x1a")] || !line[strspn(line, sacct->table.delimiter)]) {
        return true;
    }

    /* Every row has a digit, so other lines are the only ones that can be a later header. */
    bool has_header = sacct->table.columns.n;
    bool is_header = (!has_header || !strpbrk(line, "0123456789")) &&
                     sacct_table_read_header(&sacct->table, line);
    if (!is_header && !has_header) {
        return true;
    }
    enum sacct_split split = is_header ? SPLIT_DONE : sacct_table_read_row(&sacct->table, line);
    if (split == SPLIT_SHORT) {
        return read_partial(sacct, number, line);
    }
    drop_partial(sacct);
    sacct->line = number;
    if (split == SPLIT_UNCLEAR) {
        trace_skip(sacct->trace, SKIP_UNREADABLE, number);
        return true;
    }
    return is_header ? take_header(sacct) : read_row(sacct);
}

bool
sacct_trace_read(struct trace *trace, struct trace_file *file)
{
    struct sacct_trace sacct = {
        .trace = trace, .sizes = sacct_sizes_create(trace), .choices = columns_choices(trace)};
    bool ok = true;
    for (const char *line; ok && (line = trace_file_line(file));) {
        ok = read_line(&sacct, file->line, line);
    }
    ok = ok && !file->error;
    if (ok) {
        drop_partial(&sacct);
        sacct_jobs_add(trace, sacct.sizes, &sacct.rows);
    }
    sacct_sizes_destroy(sacct.sizes);
    sacct_table_destroy(&sacct.table);
    VEC_DESTROY(&sacct.choices);
    VEC_DESTROY(&sacct.rows);
    buf_destroy(&sacct.partial);
    table_destroy(&sacct.texts);
    return ok;
}

/* A header is sacct's unless it has a column that only a CSV trace has.  One with nothing but
 * names that both know is sacct's if it has sacct's delimiter. */
static bool
is_own_header(struct trace *trace, const struct sacct_table *table)
{
    bool is_own = table->delimiter[0] == '|';
    VEC_FOR_EACH (name, &table->cells) {
        bool is_field = sacct_field_find(*name);
        if (!is_field && columns_meaning(trace, *name, true)) {
            return false;
        }
        is_own |= is_field && !columns_meaning(trace, *name, false);
    }
    return is_own;
}

bool
sacct_trace_matches(struct trace *trace, const char *text)
{
    struct sacct_table table = {0};
    bool found = false, matches = false;
    for (int i = 0; *text && i < TRACE_MAX_TITLE_LINES && !found; i++) {
        size_t length = strcspn(text, "\n");
        char *line = xstrndup(text, length);
        found = sacct_table_read_header(&table, line);
        matches = found && is_own_header(trace, &table);
        free(line);
        text += length + (text[length] != '\0');
    }
    sacct_table_destroy(&table);
    return matches;
}
