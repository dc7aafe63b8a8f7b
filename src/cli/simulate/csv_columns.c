#include "csv_columns.h"

#include <ctype.h>
#include <string.h>

#include "usher/base/spell.h"

static const char *const role_names[N_ROLES] = {
    [ROLE_NAME] = "name",
    [ROLE_SUBMIT] = "submit",
    [ROLE_START] = "start",
    [ROLE_END] = "end",
    [ROLE_RUNTIME] = "runtime",
    [ROLE_LIMIT] = "limit",
    [ROLE_EXPECTED] = "expected",
    [ROLE_NAMESPACE] = "namespace",
    [ROLE_QUEUE] = "queue",
    [ROLE_USER] = "user",
    [ROLE_GROUP] = "group",
    [ROLE_PRIORITY] = "priority",
    [ROLE_PODS] = "pods",
    [ROLE_REQUIRED_TOPOLOGY] = "required_topology",
    [ROLE_PREFERRED_TOPOLOGY] = "preferred_topology",
    [ROLE_POD_SETS] = "pod_sets",
    [ROLE_AFTER] = "after",
    [ROLE_SWEEP] = "sweep",
    [ROLE_SWEEP_LIMIT] = "sweep_limit",
};

#define GPU "nvidia.com/gpu"

static const struct alias {
    const char *header, *meaning, *unit;
} aliases[] = {
    {"job", "name", NULL},
    {"job_id", "name", NULL},
    {"submit_time", "submit", NULL},
    {"creation_time", "submit", NULL},
    {"arrival", "submit", NULL},
    {"start_time", "start", NULL},
    {"scheduled_time", "start", NULL},
    {"end_time", "end", NULL},
    {"deletion_time", "end", NULL},
    {"duration", "runtime", NULL},
    {"elapsed", "runtime", NULL},
    {"time_limit", "limit", NULL},
    {"expected_runtime", "expected", NULL},
    {"local_queue", "queue", NULL},
    {"user_name", "user", NULL},
    {"user_id", "user", NULL},
    {"account", "group", NULL},
    {"depends_on", "after", NULL},
    {"cpu", "cpu", NULL},
    {"cpus", "cpu", NULL},
    {"cpu_milli", "cpu", "m"},
    {"memory", "memory", NULL},
    {"memory_mib", "memory", "Mi"},
    {"ephemeral-storage", "ephemeral-storage", NULL},
    {"gpu", GPU, NULL},
    {"gpus", GPU, NULL},
    {"num_gpu", GPU, NULL},
};

/* Ignores case, spaces, dashes and underscores. */
static bool
same_header(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " _-");
        b += strspn(b, " _-");
        if (!*a || tolower((unsigned char) *a) != tolower((unsigned char) *b)) {
            return !*a && !*b;
        }
    }
}

/* What 'header' means if no --column says otherwise. */
static struct csv_column
read_header(const struct trace *trace, const char *header)
{
    for (size_t i = 0; i < N_ROLES; i++) {
        if (same_header(header, role_names[i])) {
            return (struct csv_column){.meaning = role_names[i]};
        }
    }
    atom_t resource = simulated_cluster_resource(trace->cluster, header);
    if (resource || strchr(header, '/') || str_has_prefix(header, "hugepages-")) {
        return (struct csv_column){.meaning = str_or(resource, header)};
    }
    for (size_t i = 0; i < ARRAY_SIZE(aliases); i++) {
        if (same_header(header, aliases[i].header)) {
            return (struct csv_column){.meaning = aliases[i].meaning, .unit = aliases[i].unit};
        }
    }
    return (struct csv_column){0};
}

int
columns_role(const char *meaning)
{
    return str_index(meaning, role_names, N_ROLES);
}

/* A value without "=" gets a NULL 'header'. */
column_vec
columns_choices(struct trace *trace)
{
    column_vec choices = {0};
    const char *option = trace->options->columns;
    char *text = option ? rc_copy(trace->owner, option, strlen(option) + 1, 1) : NULL;
    for (char *rest; (rest = strsep(&text, ","));) {
        const char *name = strsep(&rest, "="), *header = strsep(&rest, ":");
        const char *meaning = read_header(trace, name).meaning;
        VEC_PUSH(&choices, (struct csv_column){
                               .header = header, .meaning = str_or(meaning, name), .unit = rest});
    }
    return choices;
}

static struct csv_column
interpret(const struct trace *trace, const column_vec *choices, const char *header)
{
    struct csv_column column = read_header(trace, header);
    VEC_FOR_EACH (choice, choices) {
        if (choice->header && *choice->header && same_header(choice->header, header)) {
            return *choice;
        }
        if (str_equal(choice->meaning, column.meaning)) {
            column.meaning = NULL;
        }
    }
    return column;
}

const char *
columns_meaning(struct trace *trace, const char *header, bool as_chosen)
{
    column_vec choices = as_chosen ? columns_choices(trace) : (column_vec){0};
    const char *meaning = interpret(trace, &choices, header).meaning;
    VEC_DESTROY(&choices);
    return meaning;
}

bool
columns_is_header(struct trace *trace, const csv_row *row)
{
    bool found = false;
    VEC_FOR_EACH (cell, row) {
        found |= str_equal(columns_meaning(trace, *cell, true), "submit") ||
                 str_equal(columns_meaning(trace, *cell, false), "submit");
    }
    return found;
}

/* Returns the entry of 'columns' for 'meaning', adding one for a new resource. */
static struct csv_column *
place_of(struct csv_columns *columns, const char *meaning)
{
    int role = columns_role(meaning);
    if (role >= 0) {
        return &columns->roles[role];
    }
    VEC_FOR_EACH (column, &columns->resources) {
        if (str_equal(meaning, column->meaning)) {
            return column;
        }
    }
    VEC_PUSH(&columns->resources, (struct csv_column){0});
    return &columns->resources.items[columns->resources.n - 1];
}

static void
add_column(struct trace *trace, int line, const struct csv_column *column,
           struct csv_columns *columns)
{
    struct csv_column *place = place_of(columns, column->meaning);
    if (place->number) {
        trace_fail(trace, line, column->number,
                   "\"%s\" and \"%s\" both give %s; choose with --column %s=HEADER", place->header,
                   column->header, column->meaning, column->meaning);
    }
    *place = *column;
}

bool
columns_check_choice(struct trace *trace, const struct csv_column *choice)
{
    if (!choice->header || !read_header(trace, choice->meaning).meaning) {
        trace->error = xasprintf("--column: \"%s\" must be a known column or resource, followed by "
                                 "=HEADER or =HEADER:UNIT",
                                 choice->meaning);
        return false;
    }
    return true;
}

static bool
check_header(struct trace *trace, int line, const csv_row *header, const struct csv_column *choice)
{
    struct spelling spelling = {.typed = choice->header};
    VEC_FOR_EACH (cell, header) {
        if (!*choice->header || same_header(*cell, choice->header)) {
            return true;
        }
        spell_consider(&spelling, *cell);
    }
    struct buf hint = {0};
    spell_suggest(&spelling, &hint);
    trace_fail(trace, line, 0, "there is no column \"%s\"%s", choice->header, buf_string(&hint));
    buf_destroy(&hint);
    return false;
}

static bool
assign(struct trace *trace, int line, const csv_row *header, const column_vec *choices,
       struct csv_columns *columns)
{
    struct buf ignored = {0};
    for (size_t i = 0; i < header->n && !trace->error; i++) {
        struct csv_column column = interpret(trace, choices, header->items[i]);
        column.number = i + 1;
        column.header = header->items[i];
        if (column.meaning) {
            add_column(trace, line, &column, columns);
        } else if (*column.header) {
            buf_separate(&ignored, ", ");
            buf_printf(&ignored, "%.40s", column.header);
        }
    }
    if (ignored.length) {
        buf_printf(&trace->notes, "ignoring the columns %s\n", ignored.data);
    }
    buf_destroy(&ignored);
    return !trace->error;
}

static bool
check_complete(struct trace *trace, int line, const struct csv_columns *columns)
{
    const struct csv_column *roles = columns->roles;
    const char *missing = NULL;
    if (!roles[ROLE_SUBMIT].number) {
        missing = "submit";
    } else if (!roles[ROLE_RUNTIME].number &&
               !(roles[ROLE_START].number && roles[ROLE_END].number)) {
        missing = "runtime, nor start and end";
    } else if (!columns->resources.n && !roles[ROLE_POD_SETS].number) {
        missing = "for a resource, such as cpu";
    }
    return !missing ||
           trace_fail(trace, line, 0, "there is no column %s; name one with --column", missing);
}

bool
columns_parse(struct trace *trace, int line, const csv_row *header, struct csv_columns *columns)
{
    column_vec choices = columns_choices(trace);
    bool ok = true;
    VEC_FOR_EACH (choice, &choices) {
        ok = ok && columns_check_choice(trace, choice) && check_header(trace, line, header, choice);
    }
    ok = ok && assign(trace, line, header, &choices, columns) &&
         check_complete(trace, line, columns);
    VEC_DESTROY(&choices);
    return ok;
}
