/* usher pending: who waits, in the order in which they are tried. */
#include <inttypes.h>

#include "cli/output/document.h"
#include "cli/output/term.h"
#include "view_client.h"

enum {
    FLAG_ALL = N_REMOTE_FLAGS,
    FLAG_CLUSTER_QUEUE,
    FLAG_LOCAL_QUEUE,
    FLAG_LIMIT,
    FLAG_OUTPUT,
    FLAG_NO_HEADERS,
};

static const struct flag flags[] = {
    REMOTE_FLAGS,
    [FLAG_ALL] = ALL_NAMESPACES_FLAG,
    [FLAG_CLUSTER_QUEUE] = {"clusterqueue", "CLUSTERQUEUE", "Only those that wait for it", false},
    [FLAG_LOCAL_QUEUE] = {"localqueue", "LOCALQUEUE", "Only those that were sent to it", false},
    [FLAG_LIMIT] = {"limit", "N", "Only the first N", false},
    [FLAG_OUTPUT] = {"output", "wide|json|yaml", "wide adds requests, and cuts no reason", false},
    [FLAG_NO_HEADERS] = NO_HEADERS_FLAG,
};

static void
add_estimate(struct grid *grid, const cJSON *view, const cJSON *item)
{
    double seconds = -views_seconds_since(view, item, "estimate.start");
    if (json_get(item, "estimate.start")) {
        grid_add(grid, "%s", seconds < 1 ? "now" : term_duration(seconds).text);
    } else if (str_equal(json_string(item, "state"), "Inactive")) {
        grid_add(grid, "inactive");
    } else {
        bool never = str_equal(json_string(item, "estimate.state"), "Never");
        grid_add(grid, "%s", never ? "never" : "unknown");
    }
}

static void
add_details(struct grid *grid, const cJSON *item)
{
    char *requests = views_requests(item);
    grid_add(grid, "%s", str_or(json_string(item, "localQueue"), "<none>"));
    grid_add(grid, "%" PRId64, json_int(item, "priority", 0));
    grid_add(grid, "%" PRId64, json_int(item, "pods", 0));
    grid_add(grid, "%s", requests);
    grid_add(grid, "%s", views_text(item, "name"));
    free(requests);
}

static void
add_row(struct grid *grid, const cJSON *view, const cJSON *item, const char *const *values)
{
    char *name = views_job_name(item);
    if (values[FLAG_ALL]) {
        grid_add(grid, "%s", views_text(item, "namespace"));
    }
    grid_add(grid, "%s", name);
    grid_add(grid, "%s", str_or(json_string(item, "clusterQueue"), "<none>"));
    if (json_get(item, "position")) {
        grid_add(grid, "%" PRId64, (int64_t) json_int32(item, "position", 0) + 1);
    } else {
        grid_add(grid, "-");
    }
    grid_add(grid, "%s", term_duration(views_seconds_since(view, item, "queuedAt")).text);
    add_estimate(grid, view, item);
    if (values[FLAG_OUTPUT]) {
        add_details(grid, item);
    }
    grid_add(grid, "%s", views_text(item, "message"));
    grid_end_row(grid);
    free(name);
}

static void
add_headers(struct grid *grid, const char *const *values)
{
    static const char *const usual[] = {"NAMESPACE", "NAME", "CLUSTERQUEUE", "POSITION", "WAITED",
                                        "STARTS-IN", NULL};
    grid_add_all(grid, values[FLAG_ALL] ? usual : usual + 1);
    if (values[FLAG_OUTPUT]) {
        grid_add_all(grid, STRINGS("LOCALQUEUE", "PRIORITY", "PODS", "REQUESTS", "WORKLOAD"));
    }
    grid_add(grid, "REASON");
    grid_end_row(grid);
}

/* Prints on standard error, so that scripts can read the table. */
static void
print_notes(const struct remote *remote, const cJSON *view, bool all)
{
    int64_t total = json_int(view, "total", 0), others = 0;
    int64_t shown = (int64_t) json_count(json_get(view, "items"));
    JSON_FOR_EACH (queue, json_get(view, "others")) {
        others += json_int32(queue, "count", 0);
    }
    fflush(stdout);
    if (!total) {
        term_line(stderr, "Nothing waits%s%s.", all ? "" : " in namespace ",
                  all ? "" : remote->namespace);
    } else if (shown < total) {
        term_line(stderr, "These are the first %" PRId64 " of %" PRId64 ".", shown, total);
    }
    if (others) {
        term_line(stderr, "Other namespaces have %" PRId64 " waiting.", others);
    }
}

static void
print_table(const cJSON *view, const char *const *values)
{
    struct grid grid = {.max_width = values[FLAG_OUTPUT] ? 0 : term_columns()};
    const cJSON *items = json_get(view, "items");
    if (json_first(items) && !values[FLAG_NO_HEADERS]) {
        add_headers(&grid, values);
    }
    JSON_FOR_EACH (item, items) {
        add_row(&grid, view, item, values);
    }
    grid_print(&grid);
}

static int
show(struct remote *remote, const char *const *values)
{
    int64_t limit = INT64_MAX;
    if (values[FLAG_LIMIT] && (!str_to_int64(values[FLAG_LIMIT], &limit) || limit < 1)) {
        return command_misused(remote->command, "--limit is a whole number from 1, not",
                               values[FLAG_LIMIT], NULL);
    }
    const char *const query[] = {"clusterQueue", values[FLAG_CLUSTER_QUEUE], "localQueue",
                                 values[FLAG_LOCAL_QUEUE], NULL};
    cJSON *view = views_get_pages(remote, values[FLAG_ALL], "pending", query, limit);
    if (!view) {
        return remote_fail(remote);
    }
    if (!print_document(view, values[FLAG_OUTPUT])) {
        print_table(view, values);
        print_notes(remote, view, values[FLAG_ALL]);
    }
    json_free(view);
    return EXIT_SUCCESS;
}

const struct command pending_command = {
    .name = "pending",
    .summary = "List the jobs that wait, with position, estimate and reason",
    .details = "Each ClusterQueue's jobs are in the order in which they are tried.\n"
               "Positions count every team's jobs, from 1.",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = remote_run,
    .run_remote = show,
};
