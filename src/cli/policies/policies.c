/* usher policies: each user against their limits, Budgets, and Reservations. */
#include <inttypes.h>

#include "cli/output/document.h"
#include "cli/output/term.h"
#include "policy_tables.h"

#define MOST_PER_LIST "1000" /* The view's largest page. */

enum {
    FLAG_ALL = N_REMOTE_FLAGS,
    FLAG_CLUSTER_QUEUE,
    FLAG_USER,
    FLAG_MINE,
    FLAG_OUTPUT,
    OPERAND,
};

static const struct flag flags[] = {
    REMOTE_FLAGS,
    [FLAG_ALL] = ALL_NAMESPACES_FLAG,
    [FLAG_CLUSTER_QUEUE] = {"clusterqueue", "CLUSTERQUEUE", "Only what applies there", false},
    [FLAG_USER] = {"user", "USER", "Leave out the other users, and their Budgets and jobs", false},
    [FLAG_MINE] = {"mine", NULL, "The same, for yourself", false},
    [FLAG_OUTPUT] = {"output", "json|yaml", "Print the view, with spending by day", false},
};

static const struct policy_table {
    const char *kind, *list, *total; /* The first and the last are NULL for a table of details. */
    const char *const *headers;
    void (*add_rows)(struct grid *grid, const cJSON *view, const cJSON *item);
} tables[] = {
    {"QueuePolicy", "queuePolicies", "totalQueuePolicies", queue_policy_headers,
     queue_policy_add_rows},
    {"Budget", "budgets", "totalBudgets", budget_headers, budget_add_rows},
    {"Reservation", "reservations", "totalReservations", reservation_headers, reservation_add_rows},
    {NULL, "reservations", NULL, reservation_job_headers, reservation_add_job_rows},
};

/* Returns whether the table has rows. */
static bool
print_table(const struct policy_table *table, const cJSON *view, bool follows_another)
{
    struct grid grid = {0};
    grid_add_headers(&grid, table->headers);
    size_t header_length = grid.text.length;
    JSON_FOR_EACH (item, json_get(view, table->list)) {
        table->add_rows(&grid, view, item);
    }
    if (grid.text.length == header_length) {
        grid_destroy(&grid);
        return false;
    }
    fputs(follows_another ? "\n" : "", stdout);
    grid_print(&grid);
    return true;
}

static void
print_notes(const struct policy_table *table, const cJSON *view)
{
    const cJSON *items = json_get(view, table->list);
    JSON_FOR_EACH (item, items) {
        if (!json_bool(item, "active", false) && !str_equal(json_string(item, "reason"), "Ended")) {
            term_line(stderr, "Warning: %s %s is not in force: %s", table->kind,
                      views_text(item, "name"), views_text(item, "message"));
        } else if (json_get(item, "warning")) {
            term_line(stderr, "Warning: %s %s: %s", table->kind, views_text(item, "name"),
                      views_text(item, "warning"));
        }
    }
    if (json_int(view, table->total, 0) > (int64_t) json_count(items)) {
        term_line(stderr, "These are the first %zu of %" PRId64 " of the kind %s.",
                  json_count(items), json_int(view, table->total, 0), table->kind);
    }
}

static void
print_tables(const struct remote *remote, const char *const *values, const cJSON *view)
{
    bool has_printed = false;
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
        if (tables[i].kind || values[OPERAND]) {
            has_printed |= print_table(&tables[i], view, has_printed);
        }
    }
    fflush(stdout);
    for (size_t i = 0; tables[i].kind; i++) {
        print_notes(&tables[i], view);
    }
    if (has_printed) {
        return;
    }
    if (values[FLAG_ALL] || values[FLAG_CLUSTER_QUEUE]) {
        term_line(stderr, "No policies found.");
    } else {
        term_line(stderr, "No policy applies to the queues of namespace %s.", remote->namespace);
    }
}

static int
show(struct remote *remote, const char *const *values)
{
    /* clang-format off */
    const char *const query[] = {
        "name", values[OPERAND],
        "clusterQueue", values[FLAG_CLUSTER_QUEUE],
        "user", values[FLAG_USER],
        "mine", values[FLAG_MINE],
        "daily", values[FLAG_OUTPUT] ? "true" : NULL,
        "limit", MOST_PER_LIST,
        NULL,
    };
    /* clang-format on */
    cJSON *view = views_get(remote, values[FLAG_ALL], "policies", query);
    if (!view) {
        return remote_fail(remote);
    }
    if (!print_document(view, values[FLAG_OUTPUT])) {
        print_tables(remote, values, view);
    }
    json_free(view);
    return EXIT_SUCCESS;
}

/* A wrong flag is refused even without a cluster. */
static int
run(const struct command *command, const char *const *values)
{
    int status = views_check_user_flags(command, values[FLAG_USER], values[FLAG_MINE]);
    return status ? status : remote_run(command, values);
}

const struct command policies_command = {
    .name = "policies",
    .summary = "Show limits per user, Budgets and Reservations",
    .operand = "[POLICY]",
    .details =
        "It shows what applies to the queues of the namespace. A QueuePolicy lists you, and\n"
        "the users who are nearest to a limit. With POLICY it lists all of its users, or\n"
        "the jobs that a Reservation concerns. RUNS-OUT is at the present RATE.",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = run,
    .run_remote = show,
};
