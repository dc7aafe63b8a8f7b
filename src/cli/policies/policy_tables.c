#include "policy_tables.h"

#include <inttypes.h>

#include "cli/output/term.h"

const char *const queue_policy_headers[] = {"QUEUEPOLICY", "TARGET",    "USER",  "RUNNING",
                                            "PENDING",     "RESOURCES", "RULES", NULL};
const char *const budget_headers[] = {"BUDGET", "TARGET",     "RESOURCE", "SPENT",
                                      "HOURS",  "USE",        "RATE",     "RUNS-OUT",
                                      "RESETS", "WHEN-SPENT", NULL};
const char *const reservation_headers[] = {"RESERVATION", "TARGET", "STARTS",     "ENDS",
                                           "KEEPS",       "FOR",    "IN-THE-WAY", "HELD-BACK",
                                           "REASON",      NULL};
const char *const reservation_job_headers[] = {"JOB",  "NAMESPACE",  "USER", "STATE",
                                               "SIZE", "TIME-LIMIT", NULL};

/* Adds a cell, and destroys 'text'. */
static void
add_text(struct grid *grid, struct buf *text, const char *if_empty)
{
    grid_add(grid, "%s", text->length ? text->data : if_empty);
    buf_destroy(text);
}

static void
add_words(struct buf *text, const cJSON *array)
{
    JSON_FOR_EACH (word, array) {
        buf_printf(text, "%s%s", word == json_first(array) ? "" : ",", views_text(word, ""));
    }
}

/* The first two cells of every table. */
static void
add_name(struct grid *grid, const cJSON *policy)
{
    const char *namespace = views_text(policy, "target.namespace");
    const char *why_not =
        str_equal(json_string(policy, "reason"), "Ended") ? " (ended)" : " (not in force)";
    grid_add(grid, "%s%s", views_text(policy, "name"),
             json_bool(policy, "active", false) ? "" : why_not);
    grid_add(grid, "%s %s%s%s", views_text(policy, "target.kind"), namespace, *namespace ? "/" : "",
             views_text(policy, "target.name"));
}

/* Like "in 3d4h" or "5m ago". */
static void
add_time(struct grid *grid, const cJSON *view, const cJSON *item, const char *path)
{
    double ago = views_seconds_since(view, item, path);
    if (!json_get(item, path)) {
        grid_add(grid, "-");
    } else if (ago >= 0) {
        grid_add(grid, "%s ago", term_duration(ago).text);
    } else {
        grid_add(grid, "in %s", term_duration(-ago).text);
    }
}

/* Like "3/20".  Without 'user' it is the limit alone, and without a limit the count alone. */
static void
add_count(struct grid *grid, const cJSON *user, const cJSON *limits, const char *key)
{
    struct buf text = {0};
    if (user) {
        buf_printf(&text, "%" PRId64, json_int(user, key, 0));
    }
    if (json_get(limits, key)) {
        buf_separate(&text, "/");
        buf_printf(&text, "%" PRId64, json_int(limits, key, 0));
    }
    add_text(grid, &text, "-");
}

static void
add_limits(struct grid *grid, const cJSON *user, const cJSON *limits)
{
    add_count(grid, user, limits, "running");
    add_count(grid, user, limits, "pending");
    struct buf text = {0};
    JSON_FOR_EACH (limit, json_get(limits, "resources")) {
        const char *resource = limit->string;
        double pair[] = {json_double(json_member(json_get(user, "resources"), resource), "", 0),
                         json_double(limit, "", 0)};
        buf_separate(&text, ",");
        buf_printf(&text, "%s=", resource);
        if (user) {
            buf_printf(&text, "%s/", figure_amount(resource, pair[0], pair, 2).text);
        }
        buf_add_string(&text, figure_amount(resource, pair[1], pair, 2).text);
    }
    add_text(grid, &text, "-");
}

static void
add_ceiling(struct buf *rules, const cJSON *limits)
{
    if (json_get(limits, "priority")) {
        buf_separate(rules, ", ");
        buf_printf(rules, "priority at most %" PRId64, json_int(limits, "priority", 0));
    }
}

static void
add_rules(struct grid *grid, const cJSON *policy)
{
    struct buf rules = {0};
    add_ceiling(&rules, json_get(policy, "limits"));
    if (json_get(policy, "aging")) {
        buf_separate(&rules, ", ");
        buf_printf(&rules, "aging +%" PRId64 " every %s", json_int(policy, "aging.add", 0),
                   term_duration(json_double(policy, "aging.everySeconds", 0)).text);
    }
    if (json_get(policy, "aging.upTo")) {
        buf_printf(&rules, " up to %" PRId64, json_int(policy, "aging.upTo", 0));
    }
    if (json_bool(policy, "fairBetweenUsers", false)) {
        buf_separate(&rules, ", ");
        buf_add_string(&rules, "fair between users");
    }
    add_text(grid, &rules, "");
}

void
queue_policy_add_rows(struct grid *grid, const cJSON *view UNUSED, const cJSON *policy)
{
    add_name(grid, policy);
    grid_add(grid, "(each)");
    add_limits(grid, NULL, json_get(policy, "limits"));
    add_rules(grid, policy);
    grid_end_row(grid);
    JSON_FOR_EACH (user, json_get(policy, "users")) {
        grid_add_all(grid, STRINGS("", ""));
        grid_add(grid, "%s%s", views_text(user, "user"),
                 json_bool(user, "caller", false) ? " (you)" : "");
        add_limits(grid, user, json_get(user, "limits"));
        struct buf rules = {0};
        if (json_bool(user, "exception", false)) {
            buf_add_string(&rules, "an exception");
            add_ceiling(&rules, json_get(user, "limits"));
        }
        add_text(grid, &rules, "");
        grid_end_row(grid);
    }
    int64_t n_more =
        json_int(policy, "totalUsers", 0) - (int64_t) json_count(json_get(policy, "users"));
    if (n_more > 0) {
        grid_add_all(grid, STRINGS("", ""));
        grid_add(grid, "(%" PRId64 " more)", n_more);
        grid_end_row(grid);
    }
}

static void
add_spending(struct grid *grid, const cJSON *view, const cJSON *budget, const cJSON *spending)
{
    const char *resource = views_text(spending, "resource");
    double pair[] = {json_double(spending, "spent", 0), json_double(spending, "limit", 0)};
    struct buf text = {0};
    buf_printf(&text, "%s%s", resource, json_first(json_get(budget, "flavors")) ? " in " : "");
    add_words(&text, json_get(budget, "flavors"));
    add_text(grid, &text, "");
    grid_add(grid, "%s", figure_amount(resource, pair[0], pair, 2).text);
    grid_add(grid, "%s", figure_amount(resource, pair[1], pair, 2).text);
    views_add_bar(grid, pair[0], pair[1]);
    grid_add(grid, "%s/h", views_amount(resource, json_double(spending, "rate", 0)).text);
    add_time(grid, view, spending, json_get(spending, "spentAt") ? "spentAt" : "runsOutAt");
    add_time(grid, view, budget, "resetsAt");
    grid_add(grid, "%s", views_text(budget, "whenSpent"));
}

void
budget_add_rows(struct grid *grid, const cJSON *view, const cJSON *budget)
{
    const cJSON *resources = json_get(budget, "resources");
    add_name(grid, budget);
    JSON_FOR_EACH (spending, resources) {
        if (spending != json_first(resources)) {
            grid_end_row(grid);
            grid_add_all(grid, STRINGS("", ""));
        }
        add_spending(grid, view, budget, spending);
    }
    grid_end_row(grid);
}

static void
add_kept(struct grid *grid, const cJSON *reservation)
{
    struct buf text = {0};
    JSON_FOR_EACH (amount, json_get(reservation, "resources")) {
        buf_separate(&text, ",");
        buf_printf(&text, "%s=%s", amount->string,
                   views_amount(amount->string, json_double(amount, "", 0)).text);
    }
    buf_add_string(&text, text.length ? "" : "everything");
    if (json_get(reservation, "flavor")) {
        buf_printf(&text, " in %s", views_text(reservation, "flavor"));
    }
    add_text(grid, &text, "");
}

/* Other teams' jobs count too. */
static int64_t
count_jobs(const cJSON *list)
{
    return json_int(list, "count", 0) + json_int(list, "others", 0);
}

void
reservation_add_rows(struct grid *grid, const cJSON *view, const cJSON *reservation)
{
    add_name(grid, reservation);
    add_time(grid, view, reservation, "start");
    add_time(grid, view, reservation, "end");
    add_kept(grid, reservation);
    struct buf queues = {0};
    add_words(&queues, json_get(reservation, "for"));
    add_text(grid, &queues, "nobody");
    int64_t n_in_the_way = count_jobs(json_get(reservation, "inTheWay"));
    grid_add(grid, "%" PRId64 "%s", n_in_the_way,
             n_in_the_way && json_bool(reservation, "evict", false) ? " (to evict)" : "");
    grid_add(grid, "%" PRId64, count_jobs(json_get(reservation, "heldBack")));
    grid_add(grid, "%s", views_text(reservation, "purpose"));
    grid_end_row(grid);
}

static void
add_jobs(struct grid *grid, const cJSON *list, const char *state)
{
    JSON_FOR_EACH (job, json_get(list, "items")) {
        char *name = views_job_name(job), *size = views_size(job);
        double limit = json_double(job, "timeLimitSeconds", 0);
        grid_add_all(grid, STRINGS(name, views_text(job, "namespace"), views_text(job, "user"),
                                   state, size));
        grid_add(grid, "%s", limit > 0 ? term_duration(limit).text : "-");
        grid_end_row(grid);
        free(size);
        free(name);
    }
    int64_t n_more = count_jobs(list) - (int64_t) json_count(json_get(list, "items"));
    if (n_more > 0) {
        grid_add(grid, "(%" PRId64 " more)", n_more);
        grid_add_all(grid, STRINGS("", "", state));
        grid_end_row(grid);
    }
}

void
reservation_add_job_rows(struct grid *grid, const cJSON *view UNUSED, const cJSON *reservation)
{
    add_jobs(grid, json_get(reservation, "inTheWay"), "InTheWay");
    add_jobs(grid, json_get(reservation, "heldBack"), "HeldBack");
}
