/* summary_tables.c: prints a summary as tables. */
#include <inttypes.h>
#include <math.h>

#include "cli/output/figures.h"
#include "cli/output/grid.h"
#include "cli/output/term.h"
#include "summary.h"
#include "usher/base/util.h"
#include "usher/model/names.h"

/* More queues than this do not fit side by side. */
#define MAX_SHARE_COLUMNS 12

#define MAX_USER_ROWS 20
#define MAX_BUDGET_ROWS 40

static struct usec_text
duration_at(const cJSON *json, const char *path)
{
    return term_duration(json_double(json, path, 0));
}

static void
add_percent(struct grid *grid, const cJSON *json, const char *path)
{
    grid_add(grid, "%s", figure_percent(json_double(json, path, 0), 1, 1).text);
}

static void
add_name(struct grid *grid, const cJSON *queue)
{
    const char *namespace = json_string(queue, "namespace");
    grid_add(grid, "%s%s%s", str_or(namespace, ""), namespace ? "/" : "",
             str_or(json_string(queue, "name"), "(all)"));
}

static void
add_waits(struct grid *grid, const cJSON *queue)
{
    static const char *const keys[] = {"meanWaitSeconds", "medianWaitSeconds", "p95WaitSeconds",
                                       "maxWaitSeconds"};
    add_name(grid, queue);
    grid_add(grid, "%" PRId64, json_int(queue, "jobs", 0));
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
        grid_add(grid, "%s", duration_at(queue, keys[i]).text);
    }
    grid_add(grid, "%" PRId64, json_int(queue, "evictions", 0));
    if (json_member(queue, "share")) {
        add_percent(grid, queue, "share");
    }
}

/* 'total' is for a last row, and may be NULL. */
static void
print_queues(const char *title, const cJSON *queues, const cJSON *total, struct buf *out)
{
    struct grid grid = {0};
    grid_add_headers(&grid, STRINGS(title, "JOBS", "MEAN WAIT", "MEDIAN", "95%", "LONGEST",
                                    "EVICTIONS", "SHARE"));
    JSON_FOR_EACH (queue, queues) {
        add_waits(&grid, queue);
        grid_end_row(&grid);
    }
    if (total && json_count(queues) > 1) {
        add_waits(&grid, total);
        grid_end_row(&grid);
    }
    buf_add_char(out, '\n');
    grid_flush(&grid, out);
}

static void
print_users(const cJSON *users, struct buf *out)
{
    size_t n = json_count(users), n_rows = 0;
    if (n == 1 && json_find(users, "name", UNKNOWN_USER)) {
        return;
    }
    struct grid grid = {0};
    grid_add_headers(&grid, STRINGS("USER", "JOBS", "MEAN WAIT", "MEDIAN", "95%", "LONGEST",
                                    "EVICTIONS", "REFUSED", "NEVER RAN"));
    for (const cJSON *user = json_first(users); user && n_rows++ < MAX_USER_ROWS;
         user = user->next) {
        add_waits(&grid, user);
        grid_add(&grid, "%" PRId64, json_int(user, "refused", 0));
        grid_add(&grid, "%" PRId64, json_int(user, "neverRan", 0));
        grid_end_row(&grid);
    }
    buf_add_char(out, '\n');
    grid_flush(&grid, out);
    if (n > MAX_USER_ROWS) {
        buf_printf(out, "and %zu more, whose mean wait is no longer; -o json has all\n",
                   n - MAX_USER_ROWS);
    }
}

static void
add_period(struct grid *grid, const cJSON *budget, const cJSON *period)
{
    const double hours[] = {json_double(period, "spent", 0), json_double(period, "hours", 0)};
    const char *resource = json_string(period, "resource");
    grid_add(grid, "%s", json_string(budget, "name"));
    grid_add(grid, "%.10s", json_string(period, "start"));
    grid_add(grid, "%s", resource);
    for (size_t i = 0; i < ARRAY_SIZE(hours); i++) {
        grid_add(grid, "%s", figure_amount(resource, hours[i], hours, ARRAY_SIZE(hours)).text);
    }
    grid_add(grid, "%s", str_or(json_string(period, "spentAt"), "-"));
    grid_end_row(grid);
}

/* If there are too many periods to list, lists only those in which a Budget ran out. */
static void
print_budgets(const cJSON *budgets, struct buf *out)
{
    size_t n = 0, n_rows = 0;
    JSON_FOR_EACH (budget, budgets) {
        n += json_count(json_member(budget, "periods"));
    }
    struct grid grid = {0};
    grid_add_headers(&grid,
                     STRINGS("BUDGET", "PERIOD FROM", "RESOURCE", "SPENT", "HOURS", "RAN OUT"));
    JSON_FOR_EACH (budget, budgets) {
        JSON_FOR_EACH (period, json_member(budget, "periods")) {
            if (n_rows < MAX_BUDGET_ROWS && (n <= MAX_BUDGET_ROWS || json_get(period, "spentAt"))) {
                add_period(&grid, budget, period);
                n_rows++;
            }
        }
    }
    buf_add_char(out, '\n');
    grid_flush(&grid, out);
    if (n > n_rows) {
        buf_printf(out, "and %zu more period(s); -o json has all\n", n - n_rows);
    }
}

static void
print_reservations(const cJSON *reservations, struct buf *out)
{
    struct grid grid = {0};
    grid_add_headers(&grid, STRINGS("RESERVATION", "START", "END", "EVICTIONS"));
    JSON_FOR_EACH (reservation, reservations) {
        grid_add_all(&grid,
                     STRINGS(json_string(reservation, "name"), json_string(reservation, "start"),
                             json_string(reservation, "end")));
        grid_add(&grid, "%" PRId64, json_int(reservation, "evictions", 0));
        grid_end_row(&grid);
    }
    buf_add_char(out, '\n');
    grid_flush(&grid, out);
}

static void
print_resources(const cJSON *resources, struct buf *out)
{
    struct grid grid = {0};
    grid_add_headers(&grid,
                     STRINGS("FLAVOR", "RESOURCE", "QUOTA", "UTILISATION", "LOST TO EVICTIONS"));
    JSON_FOR_EACH (pair, resources) {
        const char *resource = json_string(pair, "resource");
        double amount = json_double(pair, "quota", 0) * (str_equal(resource, "cpu") ? 1000 : 1);
        grid_add(&grid, "%s", json_string(pair, "flavor"));
        grid_add(&grid, "%s", resource);
        grid_add(&grid, "%s",
                 amount_format(resource, amount < 0x1p63 ? llround(amount) : AMOUNT_MAX).text);
        add_percent(&grid, pair, "utilisation");
        add_percent(&grid, pair, "lostToEvictions");
        grid_end_row(&grid);
    }
    buf_add_char(out, '\n');
    grid_flush(&grid, out);
}

static void
print_shares(const cJSON *summary, const cJSON *queues, struct buf *out)
{
    const cJSON *points[MAX_SHARE_COLUMNS] = {0};
    size_t n = 0;
    struct grid grid = {0};
    buf_printf(out, "\nShares of the quota of %s",
               str_or(json_string(summary, "shareResource"), "-"));
    if (json_count(queues) > MAX_SHARE_COLUMNS) {
        buf_printf(out, ", for the first %d queues; -o json has all", MAX_SHARE_COLUMNS);
    }
    buf_add_string(out, ":\n");
    grid_add(&grid, "FROM");
    for (const cJSON *queue = json_first(queues); queue && n < MAX_SHARE_COLUMNS;
         queue = queue->next) {
        add_name(&grid, queue);
        points[n++] = json_first(json_member(queue, "shares"));
    }
    grid_end_row(&grid);
    for (int period = 0; points[0]; period++) {
        grid_add(&grid, "%s",
                 term_duration(period * json_double(summary, "intervalSeconds", 0)).text);
        for (size_t i = 0; i < n; points[i] = points[i]->next, i++) {
            add_percent(&grid, points[i], "");
        }
        grid_end_row(&grid);
    }
    grid_flush(&grid, out);
}

/* Prints why jobs or rows were left out.  'key' has their number in each of 'reasons'. */
static void
print_reasons(const cJSON *reasons, const char *header, const char *key, struct buf *out)
{
    struct grid grid = {0};
    grid_add_headers(&grid, STRINGS(header, "FIRST LINE", "REASON"));
    JSON_FOR_EACH (reason, reasons) {
        grid_add(&grid, "%" PRId64, json_int(reason, key, 0));
        grid_add(&grid, "%" PRId64, json_int(reason, "firstLine", 0));
        grid_add(&grid, "%s", json_string(reason, "reason"));
        grid_end_row(&grid);
    }
    grid_flush(&grid, out);
}

static void
add_estimates(struct grid *grid, const char *label, const cJSON *estimates)
{
    static const char *const keys[] = {"medianWaitSeconds", "medianErrorSeconds",
                                       "medianErrorByLimitsSeconds", "medianRangeSeconds"};
    grid_add(grid, "%s", label);
    grid_add(grid, "%" PRId64, json_int(estimates, "jobs", 0));
    grid_add(grid, "%" PRId64, json_int(estimates, "unknown", 0));
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
        grid_add(grid, "%s",
                 json_member(estimates, keys[i]) ? duration_at(estimates, keys[i]).text : "-");
    }
    if (json_member(estimates, "coverage")) {
        add_percent(grid, estimates, "coverage");
    } else {
        grid_add(grid, "-");
    }
    grid_end_row(grid);
}

static void
print_estimates(const cJSON *estimates, struct buf *out)
{
    struct grid grid = {0};
    buf_add_char(out, '\n');
    grid_add_headers(&grid, STRINGS("JOBS THAT WAITED", "ESTIMATED", "UNKNOWN", "MEDIAN WAIT",
                                    "ERROR", "ERROR BY LIMITS", "RANGE", "IN RANGE"));
    add_estimates(&grid, "(all)", estimates);
    add_estimates(&grid, "of a queue's first ten", json_member(estimates, "firstJobs"));
    grid_flush(&grid, out);
}

static void
print_left_out(const cJSON *summary, struct buf *out)
{
    static const struct {
        const char *key, *reasons_key, *title;
    } groups[] = {
        {"refused", "refusedReasons", "were refused at submission"},
        {"neverFit", "neverFitReasons", "can never fit, and were left out"},
        {"stillWaiting", "stillWaitingReasons", "still waited at the end"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
        if (json_int(summary, groups[i].key, 0)) {
            buf_printf(out, "\n%" PRId64 " job(s) %s:\n", json_int(summary, groups[i].key, 0),
                       groups[i].title);
            print_reasons(json_member(summary, groups[i].reasons_key), "JOBS", "jobs", out);
        }
    }
    if (json_int(summary, "skippedRows", 0)) {
        buf_printf(out, "\n%" PRId64 " row(s) were skipped:\n",
                   json_int(summary, "skippedRows", 0));
        print_reasons(json_member(summary, "skippedReasons"), "ROWS", "rows", out);
    }
}

void
summary_print(const cJSON *summary, struct buf *out)
{
    const cJSON *cluster_queues = json_member(summary, "clusterQueues");
    const cJSON *local_queues = json_member(summary, "localQueues");
    bool shared = json_count(local_queues) > json_count(cluster_queues);
    const cJSON *budgets = json_member(summary, "budgets");
    const cJSON *reservations = json_member(summary, "reservations");
    buf_printf(out, "%" PRId64 " job(s) ran in %s", json_int(summary, "jobs", 0),
               duration_at(summary, "durationSeconds").text);
    if (json_get(summary, "start")) {
        buf_printf(out, ", from %s to %s", json_string(summary, "start"),
                   json_string(summary, "end"));
    }
    buf_add_string(out, ".\n");
    print_queues("CLUSTERQUEUE", cluster_queues, summary, out);
    if (shared) {
        print_queues("LOCALQUEUE", local_queues, NULL, out);
    }
    print_users(json_member(summary, "users"), out);
    if (json_first(budgets)) {
        print_budgets(budgets, out);
    }
    if (json_first(reservations)) {
        print_reservations(reservations, out);
    }
    print_resources(json_member(summary, "resources"), out);
    if (json_int(summary, "jobs", 0)) {
        print_shares(summary, shared ? local_queues : cluster_queues, out);
    }
    if (json_member(summary, "estimates")) {
        print_estimates(json_member(summary, "estimates"), out);
    }
    print_left_out(summary, out);
}
