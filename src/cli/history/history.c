/* usher history: the jobs that have ended, or the life of one job. */
#include <inttypes.h>

#include "cli/output/document.h"
#include "cli/output/term.h"
#include "history_view.h"
#include "job_life.h"
#include "record_columns.h"
#include "usher/base/clock.h"
#include "usher/base/rc.h"
#include "usher/base/spell.h"

/* The limits for people.  Programs get every record. */
#define DEFAULT_ROWS 100
#define DEFAULT_LIVES 5

/* How many jobs are compared with a name that was not found. */
#define MAX_SPELLINGS 1000

enum {
    FLAG_ALL = N_REMOTE_FLAGS,
    FLAG_USER,
    FLAG_MINE,
    FLAG_CLUSTER_QUEUE,
    FLAG_LOCAL_QUEUE,
    FLAG_RESULT,
    FLAG_SINCE,
    FLAG_FROM,
    FLAG_TO,
    FLAG_LIMIT,
    FLAG_OUTPUT,
    FLAG_NO_HEADERS,
    OPERAND_JOB,
};

static const struct flag flags[] = {
    REMOTE_FLAGS,
    [FLAG_ALL] = ALL_NAMESPACES_FLAG,
    [FLAG_USER] = USER_FLAG,
    [FLAG_MINE] = MINE_FLAG,
    [FLAG_CLUSTER_QUEUE] = {"clusterqueue", "CLUSTERQUEUE", "Only those of this queue", false},
    [FLAG_LOCAL_QUEUE] = {"localqueue", "LOCALQUEUE", "Only those that were sent to it", false},
    [FLAG_RESULT] = {"result", "succeeded|failed|deleted|timelimit|deactivated",
                     "Only those with these results, like failed,timelimit", true},
    [FLAG_SINCE] = {"since", "DURATION", "Only those that ended in the last 36h or 7d, say", false},
    [FLAG_FROM] = {"from", "TIME", "Or from then on: 2026-03, 2026-03-02T09:30, today", false},
    [FLAG_TO] = {"to", "TIME", "And until then. A day or a month counts whole", false},
    [FLAG_LIMIT] = {"limit", "N", "Only the newest N. Default: 100 in a table, else all", false},
    [FLAG_OUTPUT] = {"output", "wide|csv|json|yaml", "wide adds hours, flavors and requests",
                     false},
    [FLAG_NO_HEADERS] = NO_HEADERS_FLAG,
};

static bool
is_for_people(const char *const *values)
{
    return !values[FLAG_OUTPUT] || str_equal(values[FLAG_OUTPUT], "wide");
}

static bool
has_filters(const char *const *values)
{
    for (size_t i = FLAG_USER; i <= FLAG_TO; i++) {
        if (values[i]) {
            return true;
        }
    }
    return false;
}

static void
print_table(struct history_reader *reader, const char *const *values)
{
    struct grid grid = {0};
    for (const cJSON *record; (record = history_reader_next(reader));) {
        if (reader->n_read == 1 && !values[FLAG_NO_HEADERS]) {
            record_columns_add(&grid, NULL, NULL, values[FLAG_ALL], values[FLAG_OUTPUT]);
        }
        record_columns_add(&grid, reader->view, record, values[FLAG_ALL], values[FLAG_OUTPUT]);
    }
    grid_print(&grid);
}

static void
print_lives(struct history_reader *reader, const char *const *values)
{
    for (const cJSON *record; (record = history_reader_next(reader));) {
        fputs(reader->n_read > 1 ? "\n---\n\n" : "", stdout);
        job_life_print(reader->view, record, values[FLAG_OUTPUT]);
    }
}

static void
print_csv(struct history_reader *reader, const char *const *values)
{
    if (!values[FLAG_NO_HEADERS]) {
        record_columns_print_csv(NULL, NULL);
    }
    for (const cJSON *record; (record = history_reader_next(reader));) {
        record_columns_print_csv(reader->view, record);
    }
}

static void
print_list(struct history_reader *reader, const char *const *values)
{
    cJSON *head = json_copy(reader->view);
    json_remove(head, "continue");
    struct document_list list;
    document_list_begin(&list, head, values[FLAG_OUTPUT]);
    for (const cJSON *record; (record = history_reader_next(reader));) {
        document_list_add(&list, record);
    }
    if (reader->view) {
        document_list_end(&list);
    }
    document_list_destroy(&list);
    json_free(head);
}

/* Says so if older records were dropped, unless the period that was asked for begins after that. */
static void
add_dropped(const struct history_reader *reader, struct buf *note)
{
    usec_t since = json_time(reader->view, "since");
    if (since > period_start(&reader->query->period, json_time(reader->view, "now"))) {
        buf_separate(note, "\n");
        buf_printf(note, "Records of jobs that ended before %s are no longer kept.",
                   usec_format(since).text);
    }
}

static void
print_notes(const struct history_reader *reader, const char *const *values)
{
    fflush(stdout);
    if (reader->has_more) {
        term_line(stderr, "These are the newest %" PRId64 ", and there are more: %s.",
                  reader->n_read,
                  values[FLAG_LIMIT] ? "raise --limit to see them"
                                     : "use --limit N, or -o csv or -o json for all");
        return;
    }
    if (!reader->n_read && is_for_people(values)) {
        term_line(stderr, "No job %shas ended%s%s.", has_filters(values) ? "that matches " : "",
                  values[FLAG_ALL] ? "" : " in namespace ",
                  values[FLAG_ALL] ? "" : reader->remote->namespace);
    }
    struct buf note = {0};
    add_dropped(reader, &note);
    if (note.length) {
        term_line(stderr, "%s", note.data);
    }
    buf_destroy(&note);
}

/* Adds "; did you mean ...?" if a job that lives, or that ended lately, has a name near 'job'. */
static bool
suggest_name(struct remote *remote, const struct history_query *query, struct buf *out)
{
    const char *slash = strchr(query->job, '/');
    struct spelling spelling = {.typed = slash ? slash + 1 : query->job};
    void *owner = rc_new(0);
    row_texts rows = {0};
    json_free(views_get_rows(remote, query->all, "jobs", STRINGS("reasons", "false"), MAX_SPELLINGS,
                             &rows));
    json_free(views_get_rows(remote, query->all, "jobhistory", NULL, MAX_SPELLINGS, &rows));
    const char *best = NULL;
    VEC_FOR_EACH (text, &rows) {
        cJSON *row = json_parse_string(*text);
        const char *before = spelling.best;
        spell_consider(&spelling, rc_atom(owner, str_or(json_string(row, "job.name"),
                                                        views_text(row, "name"))));
        best = spelling.best == before ? best : rc_adopt_string(owner, views_job_name(row));
        json_free(row);
    }
    spell_suggest(&(struct spelling){.best = best}, out);
    VEC_DESTROY_WITH(&rows, free);
    rc_unref(owner);
    return best;
}

/* Adds the namespace of a job of that name, if the user may see one elsewhere. */
static bool
suggest_namespace(struct remote *remote, const char *job, struct buf *out)
{
    struct history_query query = {.all = true, .job = job, .live = true, .limit = 1};
    struct history_reader reader = {.remote = remote, .query = &query};
    const cJSON *record = history_reader_start(&reader) ? history_reader_next(&reader) : NULL;
    bool found = record;
    if (found) {
        buf_printf(out, "; did you mean -n %s?", views_text(record, "namespace"));
    }
    history_reader_destroy(&reader);
    return found;
}

static int
refuse_unknown_job(const struct history_reader *reader, const char *const *values)
{
    const struct history_query *query = reader->query;
    struct buf text = {0};
    buf_printf(&text, "the history of %s%s has no job \"%s\"",
               query->all ? "your namespaces" : "namespace ",
               query->all ? "" : reader->remote->namespace, query->job);
    if (has_filters(values)) {
        buf_add_string(&text, " that matches the other flags");
    } else if ((query->all || !suggest_namespace(reader->remote, query->job, &text)) &&
               !suggest_name(reader->remote, query, &text)) {
        buf_printf(&text,
                   "\nIt has only jobs that were queued: a pod group under the group's name, and a "
                   "Deployment under its pods' names.\n'%s history' lists those that have ended.",
                   command_program());
    }
    add_dropped(reader, &text);
    return command_fail(buf_steal(&text));
}

static int
print_records(struct history_reader *reader, const char *const *values)
{
    if (!history_reader_start(reader)) {
        return remote_fail(reader->remote);
    }
    if (values[OPERAND_JOB] && !reader->page.n) {
        return refuse_unknown_job(reader, values);
    }
    if (is_for_people(values)) {
        (values[OPERAND_JOB] ? print_lives : print_table)(reader, values);
    } else {
        (str_equal(values[FLAG_OUTPUT], "csv") ? print_csv : print_list)(reader, values);
    }
    if (!reader->view) {
        remote_set_error(reader->remote, "the list is cut short after %" PRId64 " records: %s",
                         reader->n_read, reader->remote->error);
        return remote_fail(reader->remote);
    }
    print_notes(reader, values);
    return EXIT_SUCCESS;
}

static int
read_query(const struct command *command, const char *const *values, struct history_query *query)
{
    const char *job = values[OPERAND_JOB];
    *query = (struct history_query){
        .all = values[FLAG_ALL],
        .job = job,
        .live = job && !values[FLAG_RESULT] && !values[FLAG_TO],
        .cluster_queue = values[FLAG_CLUSTER_QUEUE],
        .local_queue = values[FLAG_LOCAL_QUEUE],
        .user = values[FLAG_USER],
        .mine = values[FLAG_MINE],
        .result = values[FLAG_RESULT],
        .limit = !is_for_people(values) ? INT64_MAX
                 : job                  ? DEFAULT_LIVES
                                        : DEFAULT_ROWS,
    };
    if (job && (!*job || job[strlen(job) - 1] == '/')) {
        return command_misused(command, "JOB is NAME or KIND/NAME, not", job, NULL);
    }
    struct period_flags period = {values[FLAG_SINCE], values[FLAG_FROM], values[FLAG_TO], false};
    int status = command_read_limit(command, values[FLAG_LIMIT], &query->limit);
    status = status ? status : views_check_user_flags(command, query->user, query->mine);
    return status ? status : period_parse(&query->period, command, &period, clock_wall());
}

static int
show(struct remote *remote, const char *const *values)
{
    struct history_query query;
    struct history_reader reader = {.remote = remote, .query = &query};
    int status = read_query(remote->command, values, &query);
    status = status ? status : print_records(&reader, values);
    history_reader_destroy(&reader);
    return status;
}

/* A wrong flag is refused even without a cluster. */
static int
run(const struct command *command, const char *const *values)
{
    int status = read_query(command, values, &(struct history_query){0});
    return status ? status : remote_run(command, values);
}

const struct command history_command = {
    .name = "history",
    .summary = "List the jobs that have ended, or tell one job's life",
    .operand = "[JOB]",
    .details = "The newest come first. Times are in UTC, unless they name their zone.\n"
               "With JOB it tells each wait, run and eviction of the last 5 jobs of that name,\n"
               "ended or not. JOB is the name of a job or of its Workload, or KIND/NAME.",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = run,
    .run_remote = show,
};
