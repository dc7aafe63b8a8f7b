/* usher jobs and usher pending: the jobs that run or wait, and those that wait, in order. */
#include <inttypes.h>

#include "cli/output/document.h"
#include "cli/output/term.h"
#include "job_columns.h"
#include "list_watch.h"
#include "sweep_rows.h"

enum {
    FLAG_LOCAL_QUEUE = N_LIST_FLAGS,
    FLAG_USER,
    FLAG_MINE,
    FLAG_SWEEP,
    FLAG_UNFOLD,
    FLAG_LIMIT,
};

static const struct flag flags[] = {
    REMOTE_FLAGS,
    [FLAG_ALL] = ALL_NAMESPACES_FLAG,
    [FLAG_SELECTOR] = SELECTOR_FLAG("Only jobs with these labels, like team=a,env!=test"),
    [FLAG_SORT_BY] = SORT_BY_FLAG("WAITED or .priority"),
    [FLAG_WATCH] = WATCH_FLAG,
    [FLAG_OUTPUT] = LIST_OUTPUT_FLAG("wide adds requests, and cuts no reason"),
    [FLAG_NO_HEADERS] = NO_HEADERS_FLAG,
    [FLAG_CLUSTER_QUEUE] = {"clusterqueue", "CLUSTERQUEUE", "Only those of this queue", false},
    [FLAG_LOCAL_QUEUE] = {"localqueue", "LOCALQUEUE", "Only those that were sent to it", false},
    [FLAG_USER] = USER_FLAG,
    [FLAG_MINE] = MINE_FLAG,
    [FLAG_SWEEP] = {"sweep", "SWEEP", "Only the jobs of this sweep, each in its own row", false},
    [FLAG_UNFOLD] = {"unfold", NULL, "A row for each job of a sweep, not one for all", false},
    [FLAG_LIMIT] = {"limit", "N", "Only the first N", false},
};

struct job_list {
    struct list_type type;
    const char *view;
    const char *verb; /* What the list's jobs do. */
    const char *const *columns, *const *wide_columns;
};

static const struct job_list *
job_list_of(const struct listing *listing)
{
    return CONTAINER_OF(listing->type, const struct job_list, type);
}

static bool
fetch_view(const struct listing *listing, const char *view, const char *const *query, int64_t limit,
           struct snapshot *snapshot)
{
    snapshot->view = views_get_rows(listing->remote, listing->values[FLAG_ALL], view, query, limit,
                                    &snapshot->rows);
    snapshot->n_more = MAX(json_int(snapshot->view, "total", 0) - (int64_t) snapshot->rows.n, 0);
    return snapshot->view;
}

static bool
fetch_first(const struct listing *listing, int64_t limit, struct snapshot *snapshot)
{
    const char *const *values = listing->values;
    bool needs_reasons =
        !str_equal(values[FLAG_OUTPUT], "name") || values[FLAG_SORT_BY] || values[FLAG_WATCH];
    return fetch_view(listing, job_list_of(listing)->view,
                      STRINGS("clusterQueue", values[FLAG_CLUSTER_QUEUE], "localQueue",
                              values[FLAG_LOCAL_QUEUE], "user", values[FLAG_USER], "mine",
                              values[FLAG_MINE], "sweep", values[FLAG_SWEEP], "reasons",
                              needs_reasons ? NULL : "false"),
                      limit, snapshot);
}

/* A sweep's row counts all its jobs, also those that the limit would leave off. */
static bool
fetch(const struct listing *listing, int64_t limit, struct snapshot *snapshot)
{
    bool fetched = fetch_first(listing, limit, snapshot);
    if (fetched && snapshot->n_more && listing->type->fold && sweep_rows_present(&snapshot->rows)) {
        snapshot_destroy(snapshot);
        return fetch_first(listing, INT64_MAX, snapshot);
    }
    return fetched;
}

static bool
fetch_named(const struct listing *listing, const char *names, struct snapshot *snapshot)
{
    return fetch_view(listing, "jobs", STRINGS("names", names), INT64_MAX, snapshot);
}

static void
add_headers(struct listing *listing)
{
    grid_add_all(&listing->grid, listing->values[FLAG_ALL] ? STRINGS("NAMESPACE") : STRINGS(NULL));
    grid_add_all(&listing->grid, listing->wide ? job_list_of(listing)->wide_columns
                                               : job_list_of(listing)->columns);
    grid_end_row(&listing->grid);
}

static void
add_rows(struct listing *listing, const struct snapshot *snapshot, bool whole UNUSED)
{
    const struct job_list *list = job_list_of(listing);
    listing->grid.max_width = listing->wide ? 0 : term_columns();
    VEC_FOR_EACH (text, &snapshot->rows) {
        cJSON *row = json_parse_string(*text);
        if (listing->values[FLAG_ALL]) {
            job_columns_add(&listing->grid, snapshot->view, row, STRINGS("NAMESPACE"));
        }
        job_columns_add(&listing->grid, snapshot->view, row,
                        listing->wide ? list->wide_columns : list->columns);
        grid_end_row(&listing->grid);
        json_free(row);
    }
}

static void
print_view(struct snapshot *snapshot, const char *format)
{
    int64_t total = (int64_t) snapshot->rows.n + snapshot->n_more;
    json_set(snapshot->view, "total", json_add_int(NULL, NULL, total));
    print_document_list(snapshot->view, snapshot->rows.items, snapshot->rows.n, format);
}

static void
print_empty_note(const struct listing *listing, const cJSON *view)
{
    const char *const *values = listing->values;
    bool filtered = values[FLAG_CLUSTER_QUEUE] || values[FLAG_LOCAL_QUEUE] ||
                    values[FLAG_SELECTOR] || values[FLAG_USER] || values[FLAG_MINE] ||
                    values[FLAG_SWEEP];
    struct buf note = {0};
    buf_printf(&note, "Nothing %s%s", filtered ? "that matches " : "", job_list_of(listing)->verb);
    if (!values[FLAG_ALL]) {
        buf_printf(&note, " in namespace %s", listing->remote->namespace);
    }
    if (!values[FLAG_ALL] && !json_bool(view, "hasLocalQueue", true)) {
        buf_add_string(&note, ", which has no LocalQueue");
        if (!views_suggest_namespace(listing->remote, &note)) {
            buf_add_string(&note, "; choose another with -n, or all with -A.");
        }
    } else {
        buf_add_char(&note, '.');
    }
    term_line(stderr, "%s", note.data);
    buf_destroy(&note);
}

static int64_t
sum_counts(const cJSON *view, const char *key)
{
    int64_t sum = 0;
    JSON_FOR_EACH (queue, json_get(view, key)) {
        sum += json_int32(queue, "count", 0);
    }
    return sum;
}

/* Only the wide table has the priorities, and without them the order could look wrong. */
static void
print_priority_note(const struct snapshot *snapshot)
{
    size_t n_changed = 0;
    VEC_FOR_EACH (text, &snapshot->rows) {
        cJSON *row = strstr(*text, "priorityChange") ? json_parse_string(*text) : NULL;
        n_changed += json_get(row, "priorityChange") != NULL;
        json_free(row);
    }
    if (n_changed) {
        term_line(stderr,
                  "A QueuePolicy has capped or aged the priority of %zu job%s; see -o wide.",
                  n_changed, term_plural((int64_t) n_changed));
    }
}

static void
print_notes(const struct listing *listing, const struct snapshot *snapshot)
{
    if (!snapshot->rows.n) {
        print_empty_note(listing, snapshot->view);
    }
    if (!listing->wide) {
        print_priority_note(snapshot);
    }
    int64_t waiting = sum_counts(snapshot->view, "others");
    int64_t holding = sum_counts(snapshot->view, "othersRunning");
    if (holding) {
        term_line(stderr, "Other namespaces have %" PRId64 " with quota and %" PRId64 " waiting.",
                  holding, waiting);
    } else if (waiting) {
        term_line(stderr, "Other namespaces have %" PRId64 " waiting.", waiting);
    }
}

/* Only a table for people is folded.  A watch reports single jobs. */
static bool
folds_sweeps(const char *const *values)
{
    return str_equal(str_or(values[FLAG_OUTPUT], "wide"), "wide") && !values[FLAG_SWEEP] &&
           !values[FLAG_UNFOLD] && !values[FLAG_WATCH];
}

static int
show(struct remote *remote, const char *const *values, struct job_list list)
{
    int64_t limit = INT64_MAX;
    if (command_read_limit(remote->command, values[FLAG_LIMIT], &limit)) {
        return EXIT_USAGE;
    }
    int status = views_check_user_flags(remote->command, values[FLAG_USER], values[FLAG_MINE]);
    if (status) {
        return status;
    }
    list.type = (struct list_type){
        job_sort_fields, list.type.watched, fetch,
        fetch_named,     add_headers,       add_rows,
        print_view,      print_notes,       folds_sweeps(values) ? sweep_rows_fold : NULL};
    return list_run(&list.type, remote, values, limit);
}

/* Estimated times move with the clock, so a watch does not report them. */
#define WATCHED                                                                                    \
    "state", "reason", "message", "localQueue", "clusterQueue", "priority", "pods", "requests",    \
        "startedAt", "deadline", "timeLimitSeconds"

static int
show_jobs(struct remote *remote, const char *const *values)
{
    return show(
        remote, values,
        (struct job_list){
            .type.watched = STRINGS(WATCHED),
            .view = "jobs",
            .verb = "runs or waits",
            .columns = STRINGS("NAME", "CLUSTERQUEUE", "STATE", "PODS", "SIZE", "TIME-RUN",
                               "TIME-LEFT", "USER", "REASON"),
            .wide_columns = STRINGS("NAME", "CLUSTERQUEUE", "STATE", "PODS", "SIZE", "TIME-RUN",
                                    "TIME-LEFT", "POSITION", "WAITED", "STARTS-IN", "LOCALQUEUE",
                                    "PRIORITY", "REQUESTS", "WORKLOAD", "USER", "REASON"),
        });
}

static int
show_pending(struct remote *remote, const char *const *values)
{
    return show(remote, values,
                (struct job_list){
                    .type.watched = STRINGS(WATCHED, "position", "estimate.state"),
                    .view = "pending",
                    .verb = "waits",
                    .columns = STRINGS("NAME", "CLUSTERQUEUE", "POSITION", "WAITED", "STARTS-IN",
                                       "USER", "REASON"),
                    .wide_columns = STRINGS("NAME", "CLUSTERQUEUE", "POSITION", "WAITED",
                                            "STARTS-IN", "LOCALQUEUE", "PRIORITY", "PODS",
                                            "REQUESTS", "WORKLOAD", "USER", "REASON"),
                });
}

const struct command jobs_command = {
    .name = "jobs",
    .summary = "List the jobs that run and wait, with state, size, time run and time left",
    .details = "Jobs that hold quota come first, and then those that wait, in order.\n"
               "TIME-LEFT is by the job's time limit; with a ~ it is only an estimate.",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = remote_run,
    .run_remote = show_jobs,
};

const struct command pending_command = {
    .name = "pending",
    .summary = "List the jobs that wait, with position, estimate and reason",
    .details = "Each ClusterQueue's jobs are in the order in which they are tried.\n"
               "Positions count every team's jobs, from 1.",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = remote_run,
    .run_remote = show_pending,
};
