#include "sacct_table.h"

#include <ctype.h>

#include "sacct_values.h"

/* These bound the work on one row. */
#define MAX_COLUMNS 256
#define MAX_SURPLUS 255

enum form {
    FORM_ANY, /* A single cell. */
    FORM_TEXT,
    FORM_LIST, /* Holds commas, but no other delimiter. */
    FORM_TRES,
    FORM_ID,
    FORM_WORD,
    FORM_NUMBER,
    FORM_STATE,
    FORM_TIME,
    FORM_DURATION,
};

/* Entries past N_FIELDS are not read, but their forms help to split a row. */
static const struct field {
    const char *name;
    enum form form;
} fields[] = {
    [FIELD_OTHER] = {"", FORM_ANY},
    [FIELD_JOB_ID] = {"JobID", FORM_ID},
    [FIELD_JOB_ID_RAW] = {"JobIDRaw", FORM_NUMBER},
    [FIELD_JOB_NAME] = {"JobName", FORM_TEXT},
    [FIELD_CLUSTER] = {"Cluster", FORM_WORD},
    [FIELD_USER] = {"User", FORM_WORD},
    [FIELD_UID] = {"UID", FORM_NUMBER},
    [FIELD_ACCOUNT] = {"Account", FORM_ANY},
    [FIELD_GROUP] = {"Group", FORM_ANY},
    [FIELD_PARTITION] = {"Partition", FORM_LIST},
    [FIELD_QOS] = {"QOS", FORM_WORD},
    [FIELD_PRIORITY] = {"Priority", FORM_NUMBER},
    [FIELD_STATE] = {"State", FORM_STATE},
    [FIELD_SUBMIT] = {"Submit", FORM_TIME},
    [FIELD_ELIGIBLE] = {"Eligible", FORM_TIME},
    [FIELD_START] = {"Start", FORM_TIME},
    [FIELD_END] = {"End", FORM_TIME},
    [FIELD_ELAPSED] = {"Elapsed", FORM_DURATION},
    [FIELD_ELAPSED_RAW] = {"ElapsedRaw", FORM_DURATION},
    [FIELD_LIMIT] = {"Timelimit", FORM_DURATION},
    [FIELD_LIMIT_RAW] = {"TimelimitRaw", FORM_DURATION},
    [FIELD_ALLOC_TRES] = {"AllocTRES", FORM_TRES},
    [FIELD_ALLOC_NODES] = {"AllocNodes", FORM_NUMBER},
    [FIELD_N_NODES] = {"NNodes", FORM_NUMBER},
    [FIELD_ALLOC_CPUS] = {"AllocCPUS", FORM_NUMBER},
    [FIELD_N_CPUS] = {"NCPUS", FORM_NUMBER},
    [FIELD_ALLOC_GRES] = {"AllocGRES", FORM_LIST},
    [FIELD_REQ_TRES] = {"ReqTRES", FORM_TRES},
    [FIELD_REQ_NODES] = {"ReqNodes", FORM_NUMBER},
    [FIELD_REQ_CPUS] = {"ReqCPUS", FORM_NUMBER},
    [FIELD_REQ_GRES] = {"ReqGRES", FORM_LIST},
    [FIELD_REQ_MEM] = {"ReqMem", FORM_NUMBER},
    {"AdminComment", FORM_TEXT},
    {"Comment", FORM_TEXT},
    {"Constraints", FORM_TEXT},
    {"Container", FORM_TEXT},
    {"Extra", FORM_TEXT},
    {"Licenses", FORM_TEXT},
    {"StdErr", FORM_TEXT},
    {"StdIn", FORM_TEXT},
    {"StdOut", FORM_TEXT},
    {"SubmitLine", FORM_TEXT},
    {"SystemComment", FORM_TEXT},
    {"WCKey", FORM_TEXT},
    {"WorkDir", FORM_TEXT},
    {"Flags", FORM_LIST},
    {"NodeList", FORM_LIST},
    {"ExitCode", FORM_NUMBER},
    {"DerivedExitCode", FORM_NUMBER},
    {"CPUTime", FORM_NUMBER},
    {"CPUTimeRAW", FORM_NUMBER},
    {"TotalCPU", FORM_NUMBER},
    {"GID", FORM_NUMBER},
    {"NTasks", FORM_NUMBER},
    {"MaxRSS", FORM_NUMBER},
};

void
sacct_table_destroy(struct sacct_table *table)
{
    VEC_DESTROY(&table->columns);
    VEC_DESTROY(&table->cells);
    buf_destroy(&table->text);
}

static size_t
find_entry(const char *name)
{
    size_t i = ARRAY_SIZE(fields) - 1;
    while (i && strcasecmp(name, fields[i].name) != 0) {
        i--;
    }
    return i;
}

enum sacct_field
sacct_field_find(const char *name)
{
    size_t i = find_entry(name);
    return i < N_FIELDS ? (enum sacct_field) i : FIELD_OTHER;
}

const char *
sacct_field_name(enum sacct_field field)
{
    return fields[field].name;
}

const char *
sacct_table_cell(const struct sacct_table *table, enum sacct_field field)
{
    return field && table->numbers[field] ? table->cells.items[table->numbers[field] - 1] : "";
}

static char *
copy_line(struct sacct_table *table, const char *line)
{
    buf_truncate(&table->text, 0);
    buf_add_string(&table->text, line);
    table->cells.n = 0;
    return table->text.data;
}

/* Splits at each delimiter. */
static void
split(struct sacct_table *table, const char *line)
{
    size_t length = strlen(table->delimiter);
    for (char *cell = copy_line(table, line); cell;) {
        char *end = strstr(cell, table->delimiter);
        VEC_PUSH(&table->cells, cell);
        cell = end ? end + length : NULL;
        if (end) {
            *end = '\0';
        }
    }
}

/* Splits a line that a spreadsheet has quoted. */
static bool
split_quoted(struct sacct_table *table, const char *line)
{
    if (table->delimiter[1] || !strchr(line, '"')) {
        return false;
    }
    struct csv_reader reader = {copy_line(table, line), table->delimiter[0], 0};
    return csv_read(&reader, &table->cells) && !reader.next;
}

static void
trim_cells(struct sacct_table *table)
{
    VEC_FOR_EACH (cell, &table->cells) {
        *cell += strspn(*cell, " \t");
        for (size_t n = strlen(*cell); n && isblank((unsigned char) (*cell)[n - 1]); n--) {
            (*cell)[n - 1] = '\0';
        }
    }
}

/* The delimiter is what stands between the first two names. */
static bool
find_delimiter(struct sacct_table *table, const char *line)
{
    line += strspn(line, " \"");
    const char *start = line;
    while (isalpha((unsigned char) *start)) {
        start++;
    }
    size_t length = 0;
    for (const char *c = start; *c && !isalnum((unsigned char) *c); c++) {
        if (*c != ' ' && *c != '"' && length + 1 < sizeof table->delimiter) {
            table->delimiter[length++] = *c;
        }
    }
    if (!length && *start == ' ') {
        table->delimiter[0] = ' ';
    }
    return start > line && table->delimiter[0];
}

/* Returns whether the cells look like a header, and not like a title or a command. */
static bool
name_columns(struct sacct_table *table)
{
    size_t n_known = 0, n_named = 0;
    VEC_FOR_EACH (cell, &table->cells) {
        size_t entry = find_entry(*cell);
        enum sacct_field field = sacct_field_find(*cell);
        enum form form = str_has_prefix(*cell, "TRESUsage") ? FORM_TRES : fields[entry].form;
        VEC_PUSH(&table->columns, (struct sacct_column){field, (int) form});
        if (field && !table->numbers[field]) {
            table->numbers[field] = table->columns.n;
        }
        n_known += entry != 0;
        n_named += **cell != '\0';
    }
    return n_known >= 2 && n_named <= MAX_COLUMNS &&
           (table->delimiter[0] != ' ' || (2 * n_known > n_named && table->numbers[FIELD_JOB_ID]));
}

bool
sacct_table_read_header(struct sacct_table *table, const char *line)
{
    struct sacct_table read = {0};
    if (!find_delimiter(&read, line)) {
        return false;
    }
    if (!split_quoted(&read, line)) {
        split(&read, line);
    }
    trim_cells(&read);
    for (; read.cells.n && !*read.cells.items[read.cells.n - 1]; read.cells.n--) {
        read.ends_in_delimiter = true;
    }
    bool is_header =
        (read.cells.n <= MAX_COLUMNS || read.delimiter[0] == ' ') && name_columns(&read);
    sacct_table_destroy(is_header ? table : &read);
    if (is_header) {
        *table = read;
    }
    return is_header;
}

/* The search for a way to join a row's surplus pieces. */
struct joining {
    const struct sacct_table *table;
    size_t surplus;
    bool greedy;               /* Earlier columns take as many pieces as they can. */
    size_t taken[MAX_COLUMNS]; /* The surplus pieces in the columns before each one. */
    bool *failed;              /* By column and 'taken'. */
};

static bool
has_form(const char *text, enum form form)
{
    usec_t time;
    text += strspn(text, " ");
    if (sacct_is_absent(text)) {
        return form != FORM_ID && (form != FORM_STATE || *text);
    }
    switch (form) {
    case FORM_ID:
    case FORM_NUMBER:
        return isdigit((unsigned char) *text);
    case FORM_TRES:
        return strchr(text, '=');
    case FORM_WORD:
        return !strpbrk(text, " =");
    case FORM_STATE:
        return sacct_parse_state(text) != SACCT_STATE_UNKNOWN;
    case FORM_TIME:
        return sacct_parse_time(text, &time);
    case FORM_DURATION:
        return sacct_parse_duration(text, USEC_SECOND, &time);
    default:
        return true;
    }
}

/* How many of the 'n' pieces after the first go on with its list of TRES.  A name that comes again
 * begins the next list. */
static size_t
count_tres(char *const *pieces, size_t n)
{
    size_t count = 0;
    for (; count < n && strchr(pieces[count], '=') && strchr(pieces[count + 1], '='); count++) {
        for (size_t i = 0; i <= count; i++) {
            if (!strncmp(pieces[i], pieces[count + 1], strcspn(pieces[i], "=") + 1)) {
                return count;
            }
        }
    }
    return count;
}

/* How many of the 'n' pieces after the first lie within its brackets, as in "7_[1,3]". */
static size_t
count_bracketed(char *const *pieces, size_t n)
{
    size_t count = 0;
    while (strchr(pieces[0], '[') && count < n && !strchr(pieces[count], ']')) {
        count++;
    }
    return count;
}

static bool
join_from(struct joining *joining, size_t column, size_t taken) /* NOLINT(misc-no-recursion) */
{
    const struct sacct_table *table = joining->table;
    if (column == table->columns.n) {
        return taken == joining->surplus;
    }
    char *const *pieces = &table->cells.items[column + taken];
    enum form form = (enum form) table->columns.items[column].form;
    bool *failed = &joining->failed[column * (joining->surplus + 1) + taken];
    if (*failed || !has_form(pieces[0], form)) {
        return false;
    }
    size_t left = joining->surplus - taken, least = 0, most = 0;
    bool commas = str_equal(table->delimiter, ",");
    if (form == FORM_TEXT || (commas && form == FORM_LIST)) {
        most = left;
    } else if (commas && (form == FORM_TRES || form == FORM_ID)) {
        least = most = form == FORM_ID ? count_bracketed(pieces, left) : count_tres(pieces, left);
    }
    joining->taken[column] = taken;
    for (size_t i = least; i <= most; i++) {
        if (join_from(joining, column + 1, taken + (joining->greedy ? most + least - i : i))) {
            return true;
        }
    }
    *failed = true;
    return false;
}

/* Joins the pieces into one cell for each column, unless there is doubt about a cell that is read.
 * A job's name decides nothing, so it may be in doubt. */
static bool
join_pieces(struct sacct_table *table)
{
    size_t n = table->columns.n, surplus = table->cells.n - n;
    if (surplus > MAX_SURPLUS) {
        return false;
    }
    bool *failed = xcalloc(n * (surplus + 1), sizeof *failed);
    struct joining lazy = {table, surplus, .failed = failed};
    struct joining greedy = {table, surplus, .greedy = true, .failed = failed};
    bool found = join_from(&lazy, 0, 0) && join_from(&greedy, 0, 0);
    free(failed);
    for (size_t i = 0; found && i < n; i++) {
        enum sacct_field field = table->columns.items[i].field;
        found = !field || field == FIELD_JOB_NAME || lazy.taken[i] == greedy.taken[i];
    }
    for (size_t i = 0; found && i < n; i++) {
        char **pieces = &table->cells.items[i];
        size_t end = i + 1 < n ? greedy.taken[i + 1] : surplus;
        for (size_t j = greedy.taken[i]; j < end; j++) {
            *(pieces[j + 1] - strlen(table->delimiter)) = table->delimiter[0];
        }
        pieces[0] = pieces[greedy.taken[i]];
    }
    return found;
}

enum sacct_split
sacct_table_read_row(struct sacct_table *table, const char *line)
{
    csv_row *cells = &table->cells;
    size_t n = table->columns.n;
    if (!split_quoted(table, line) || cells->n != n + table->ends_in_delimiter) {
        split(table, line);
    }
    if (table->ends_in_delimiter && cells->n > n && !*cells->items[cells->n - 1]) {
        cells->n--;
    }
    if (cells->n < n) {
        return SPLIT_SHORT;
    }
    if (cells->n > n && !join_pieces(table)) {
        return SPLIT_UNCLEAR;
    }
    cells->n = n;
    trim_cells(table);
    return SPLIT_DONE;
}

bool
sacct_table_is_sound(const struct sacct_table *table)
{
    for (size_t i = 0; i < table->columns.n; i++) {
        if (!has_form(table->cells.items[i], (enum form) table->columns.items[i].form)) {
            return false;
        }
    }
    return true;
}
