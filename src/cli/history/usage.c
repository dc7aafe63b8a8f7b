/* usher usage: GPU-hours and core-hours by user, namespace, queue and flavor. */
#include "cli/output/csv.h"
#include "cli/output/document.h"
#include "cli/output/term.h"
#include "cli/plugin/selection.h"
#include "history_view.h"
#include "hours.h"
#include "usage_rows.h"
#include "usher/base/clock.h"

#define DEFAULT_PERIOD (USEC_HOUR * 24 * 7) /* As the view's. */
#define MONTH_LENGTH 7                      /* The length of "2026-03". */

enum {
    FLAG_ALL = N_REMOTE_FLAGS,
    FLAG_USER,
    FLAG_MINE,
    FLAG_SELECTOR,
    FLAG_SORT_BY,
    FLAG_SINCE,
    FLAG_FROM,
    FLAG_TO,
    FLAG_BY,
    FLAG_PER,
    FLAG_OUTPUT,
    FLAG_NO_HEADERS,
};

static const struct flag flags[] = {
    REMOTE_FLAGS,
    [FLAG_ALL] = ALL_NAMESPACES_FLAG,
    [FLAG_USER] = USER_FLAG,
    [FLAG_MINE] = MINE_FLAG,
    [FLAG_SELECTOR] = SELECTOR_FLAG("Only LocalQueues with these labels, like team=a"),
    [FLAG_SORT_BY] = SORT_BY_FLAG("CORE-HOURS or .name"),
    [FLAG_SINCE] = {"since", "DURATION", "How far back to go. Default: 7d", false},
    [FLAG_FROM] = {"from", "DAY", "Or the first day or month, like 2026-03-01 or 2026-03", false},
    [FLAG_TO] = {"to", "DAY", "The last day or month. Default: today", false},
    [FLAG_BY] = {"by", "user|namespace|queue|localqueue|clusterqueue|flavor",
                 "Any mix, like user,flavor. Default: namespace", true},
    [FLAG_PER] = {"per", "day|week|month", "A row for each. Default: one for the whole period",
                  false},
    [FLAG_OUTPUT] = {"output", "wide|csv|json|yaml", "All but the plain table add memory", false},
    [FLAG_NO_HEADERS] = NO_HEADERS_FLAG,
};

struct usage_report {
    const char *const *values;
    struct usage_grouping grouping;
    cJSON *view;     /* Without its items. */
    row_texts items; /* Of the view. */
    row_texts rows;  /* As from usage_rows_sum(). */
};

static struct hours
hours_of_row(const cJSON *row)
{
    struct hours hours;
    for (size_t i = 0; i < N_MEASURES; i++) {
        hours.of[i] = json_double(row, measure_names[i].key, 0);
    }
    return hours;
}

/* With a NULL 'row', prints the headers. */
static void
print_csv_row(const struct usage_grouping *grouping, const cJSON *row)
{
    const char *keys[MAX_USAGE_KEYS + 3] = {"period"};
    size_t n = grouping->per ? 1 : 0;
    for (size_t i = 0; i < grouping->n_keys; i++) {
        keys[n++] = grouping->keys[i]->name;
    }
    keys[n++] = "from";
    keys[n++] = "to";
    for (size_t i = 0; i < n; i++) {
        csv_print_cell(row ? json_string(row, keys[i]) : keys[i], ',');
    }
    struct hours hours = hours_of_row(row);
    hours_print_csv(row ? &hours : NULL);
}

static void
print_csv(const struct usage_report *report)
{
    if (!report->values[FLAG_NO_HEADERS]) {
        print_csv_row(&report->grouping, NULL);
    }
    VEC_FOR_EACH (text, &report->rows) {
        cJSON *row = json_parse_string(*text);
        print_csv_row(&report->grouping, row);
        json_free(row);
    }
}

/* Ends a row with 'hours', or with NULL its headers.  Figures are aligned on the right, so that
 * their sizes can be compared. */
static void
add_hours(struct grid *grid, const struct usage_report *report, const struct hours *hours)
{
    for (size_t i = 0; i < (report->values[FLAG_OUTPUT] ? N_MEASURES : MEASURE_MEMORY); i++) {
        grid_add(grid, "%12s", hours ? hours_format(hours->of[i]).text : measure_names[i].header);
    }
    grid_end_row(grid);
}

/* With a NULL 'row', adds the headers. */
static void
add_keys(struct grid *grid, const struct usage_grouping *grouping, const cJSON *row)
{
    if (str_equal(grouping->per, "month")) {
        grid_add(grid, "%.*s", MONTH_LENGTH, row ? views_text(row, "period") : "MONTH");
    } else if (grouping->per) {
        const char *header = str_equal(grouping->per, "week") ? "WEEK" : "DAY";
        grid_add(grid, "%s", row ? views_text(row, "period") : header);
    }
    for (size_t i = 0; i < grouping->n_keys; i++) {
        const struct usage_column *key = grouping->keys[i];
        grid_add(grid, "%s", row ? views_text(row, key->name) : key->header);
    }
}

static void
print_table(const struct usage_report *report)
{
    const struct usage_grouping *grouping = &report->grouping;
    bool headers = !report->values[FLAG_NO_HEADERS];
    struct grid grid = {0};
    struct hours total = {0};
    if (headers && report->rows.n) {
        add_keys(&grid, grouping, NULL);
        add_hours(&grid, report, NULL);
    }
    VEC_FOR_EACH (text, &report->rows) {
        cJSON *row = json_parse_string(*text);
        struct hours hours = hours_of_row(row);
        add_keys(&grid, grouping, row);
        add_hours(&grid, report, &hours);
        for (size_t i = 0; i < N_MEASURES; i++) {
            total.of[i] += hours.of[i];
        }
        json_free(row);
    }
    if (headers && report->rows.n > 1) {
        for (size_t i = 0; i < grouping->n_keys + (grouping->per ? 1 : 0); i++) {
            grid_add(&grid, "%s", i ? "" : "TOTAL");
        }
        add_hours(&grid, report, &total);
    }
    grid_print(&grid);
}

static void
print_caption(const struct usage_report *report)
{
    const char *const *values = report->values;
    const char *from = views_text(report->view, "from"), *to = views_text(report->view, "to");
    const char *per = report->rows.n ? report->grouping.per : NULL;
    struct buf text = {0};
    buf_add_string(&text, report->rows.n ? "Quota held" : "No quota was held");
    if (values[FLAG_MINE] || values[FLAG_USER]) {
        buf_printf(&text, " by %s", str_or(values[FLAG_USER], "you"));
    }
    if (values[FLAG_SELECTOR]) {
        buf_add_string(&text, values[FLAG_MINE] || values[FLAG_USER] ? " in" : " by");
        buf_add_string(&text, " LocalQueues that match");
    }
    buf_printf(&text, " from %s to %s, in whole days of UTC", from, to);
    bool cuts_first = per && !str_equal(period_first_day(per, from).text, from);
    bool cuts_last = per && !str_equal(period_last_day(per, to).text, to);
    if (cuts_first || cuts_last) {
        buf_printf(&text, " (only part of the %s %s)",
                   !cuts_last   ? "first"
                   : cuts_first ? "first and the last"
                                : "last",
                   per);
    }
    term_line(stderr, "%s%s", text.data, report->rows.n ? ":" : ".");
    buf_destroy(&text);
}

static void
print_report(const struct usage_report *report)
{
    const char *format = report->values[FLAG_OUTPUT];
    if (!format || str_equal(format, "wide")) {
        print_caption(report);
        print_table(report);
    } else if (str_equal(format, "csv")) {
        print_csv(report);
    } else {
        cJSON *teams = json_add_array(report->view, "teams");
        VEC_FOR_EACH (text, &report->rows) {
            json_add(teams, NULL, json_parse_string(*text));
        }
        print_document_list(report->view, report->items.items, report->items.n, format);
    }
}

/* Keeps the usage of the LocalQueues that match.  Those of other teams are not known by name. */
static bool
keep_selected(struct usage_report *report, struct selection *selection)
{
    size_t n_kept = 0;
    VEC_FOR_EACH (text, &report->items) {
        cJSON *item = json_parse_string(*text), *queue = json_new_object();
        json_add_string(queue, "kind", "LocalQueue");
        json_add_string(queue, "name", json_string(item, "localQueue"));
        json_copy_member(queue, "namespace", item);
        if (selection_matches(selection, queue)) {
            report->items.items[n_kept++] = *text;
        } else {
            free(*text);
        }
        json_free(queue);
        json_free(item);
    }
    report->items.n = n_kept;
    json_set(report->view, "others", json_new_array());
    return !selection->failed;
}

/* The view's parameter "by", which the caller frees.  The view's default has every key but the
 * user, which -o json has always shown.  With users or periods, needless keys would multiply the
 * items. */
static char *
choose_keys(const struct usage_report *report)
{
    const struct usage_grouping *grouping = &report->grouping;
    struct buf by = {0};
    bool has_user = false, has_queue = false;
    for (size_t i = 0; i < grouping->n_keys; i++) {
        has_user |= str_equal(grouping->keys[i]->name, "user");
        has_queue |= str_equal(grouping->keys[i]->name, "localQueue");
        buf_separate(&by, ",");
        buf_add_string(&by, grouping->keys[i]->name);
    }
    buf_add_string(&by, report->values[FLAG_SELECTOR] && !has_queue ? ",localQueue" : "");
    if (!has_user && !grouping->per) {
        buf_destroy(&by);
    }
    return by.data;
}

static int
read_period(const struct command *command, const char *const *values, struct period *period)
{
    usec_t now = clock_wall();
    struct period_flags typed = {values[FLAG_SINCE], values[FLAG_FROM], values[FLAG_TO], true};
    int status = period_parse(period, command, &typed, now);
    if (status || typed.since || typed.from) {
        return status;
    }
    if (values[FLAG_PER]) {
        period_default_start(period, values[FLAG_PER], now);
    } else if (typed.to && strcmp(period->to.text, period_day(now - DEFAULT_PERIOD).text) < 0) {
        return command_misused(command, "the period begins 7 days ago, so give --from with --to",
                               typed.to, NULL);
    }
    return EXIT_SUCCESS;
}

static bool
fetch(struct usage_report *report, struct selection *selection, const struct period *period)
{
    const char *const *values = report->values;
    char *by = choose_keys(report);
    /* clang-format off */
    const char *const query[] = {
        "by", by,
        "per", values[FLAG_PER],
        "user", values[FLAG_USER],
        "mine", values[FLAG_MINE],
        "since", str_nonempty(period->since.text),
        "from", str_nonempty(period->from.text),
        "to", str_nonempty(period->to.text),
        NULL,
    };
    /* clang-format on */
    report->view =
        views_get_rows(selection->remote, values[FLAG_ALL], "usage", query, 0, &report->items);
    free(by);
    return history_view_check(selection->remote, report->view) &&
           (!selection->selector || keep_selected(report, selection));
}

static int
fetch_and_print(struct selection *selection, const struct sort_order *order,
                const struct period *period, const char *const *values)
{
    struct usage_report report = {.values = values};
    usage_grouping_init(&report.grouping, str_or(values[FLAG_BY], "namespace"), values[FLAG_PER]);
    int status = fetch(&report, selection, period) ? EXIT_SUCCESS : remote_fail(selection->remote);
    if (!status) {
        usage_rows_sum(&report.grouping, report.view, &report.items, &report.rows);
        sort_order_apply(order, report.view, &report.rows);
        print_report(&report);
    }
    VEC_DESTROY_WITH(&report.rows, free);
    VEC_DESTROY_WITH(&report.items, free);
    json_free(report.view);
    return status;
}

static int
show(struct remote *remote, const char *const *values)
{
    struct sort_order order;
    struct selection selection = {0};
    struct period period;
    int status = sort_order_init(&order, remote->command, values[FLAG_SORT_BY], usage_sort_fields);
    status = status ? status : read_period(remote->command, values, &period);
    if (!status) {
        status = selection_init(&selection, remote, values[FLAG_SELECTOR], values[FLAG_ALL]);
    }
    status = status ? status : fetch_and_print(&selection, &order, &period, values);
    selection_destroy(&selection);
    sort_order_destroy(&order);
    return status;
}

/* A wrong flag is refused even without a cluster. */
static int
run(const struct command *command, const char *const *values)
{
    int status = read_period(command, values, &(struct period){0});
    status =
        status ? status : views_check_user_flags(command, values[FLAG_USER], values[FLAG_MINE]);
    return status ? status : remote_run(command, values);
}

const struct command usage_command = {
    .name = "usage",
    .summary = "Sum GPU-hours and core-hours by user, namespace, queue and flavor",
    .details =
        "It counts whole days of UTC. --per month goes back 3 whole months before this one,\n"
        "and --per week 4 whole weeks, which begin on Monday. queue is the LocalQueue.\n"
        "Teams that you may not see are summed per ClusterQueue.",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = run,
    .run_remote = show,
};
