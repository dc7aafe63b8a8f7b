#include "postgres_usage.h"

#include "control/postgres/usage_rows.h"
#include "postgres_query.h"
#include "usher/base/log.h"
#include "usher/model/names.h"

/* Days are counted from 1970.  Those from $7 until $8 come from the monthly table, and the others
 * from $6 until $9 from a daily one.  The planner drops what the parameters rule out. */
#define DAYS(from, to)                                                                             \
    " day >= date '1970-01-01' + " from "::integer AND day < date '1970-01-01' + " to "::integer"

/* clang-format off */
static const char sum_usage[] =
    "SELECT CASE $11::text WHEN 'day' THEN day - date '1970-01-01'"
    "  WHEN 'week' THEN (day - date '1969-12-29') / 7 * 7 - 3"
    "  WHEN 'month' THEN date_trunc('month', day::timestamp)::date - date '1970-01-01' ELSE 0 END,"
    " CASE WHEN $12 THEN user_name END, CASE WHEN $13 THEN namespace END,"
    " CASE WHEN $14 THEN local_queue END, CASE WHEN $15 THEN cluster_queue END,"
    " CASE WHEN $16 THEN flavor END, resource, sum(hours)"
    " FROM (SELECT day, " USAGE_COLUMNS ", hours FROM usher_daily_usage"
    "   WHERE $10 AND (" DAYS("$6", "$7") " OR " DAYS("$8", "$9") ")"
    "  UNION ALL SELECT day, " USAGE_COLUMNS ", hours FROM usher_monthly_usage"
    "   WHERE $10 AND" DAYS("$7", "$8")
    "  UNION ALL SELECT day, NULL::text COLLATE \"C\", namespace, local_queue, cluster_queue,"
    "   flavor, resource, hours FROM usher_daily_queue_usage"
    "   WHERE NOT $10 AND" DAYS("$6", "$9") ") AS usage"
    " WHERE " SQL_IN_SCOPE " = $17::boolean AND " SQL_IS_WANTED
    /* Less than this is what rounding leaves in a sum whose days an admin has deleted. */
    " GROUP BY 1, 2, 3, 4, 5, 6, 7 HAVING sum(hours) > 1e-9 LIMIT $18";
/* clang-format on */

/* A line has whether its usage is in scope, the day, the keys and the hours. */
static void
begin_line(struct buf *lines, bool in_scope, usec_t day, const char *const *keys)
{
    words_add_int(lines, in_scope);
    words_add_int(lines, day);
    for (size_t key = 0; key < N_USAGE_KEYS; key++) {
        words_add(lines, keys[key]);
    }
}

static const char *
flag(bool value)
{
    return value ? "true" : "false";
}

static struct log_number
day_number(usec_t day)
{
    return log_int(day / USEC_DAY);
}

/* The whole months of the period, if the query's step allows them. */
static struct period
whole_months(const struct usage_query *usage)
{
    struct period all = usage->period;
    usec_t first = usage_first_day(STEP_MONTH, all.from);
    struct period months = {first == all.from ? first
                                              : usage_first_day(STEP_MONTH, first + 31 * USEC_DAY),
                            usage_first_day(STEP_MONTH, all.to)};
    bool is_coarse = usage->step == STEP_NONE || usage->step == STEP_MONTH;
    return is_coarse && months.from < months.to ? months : (struct period){all.to, all.to};
}

static void
add_stored(struct postgres_query *query, const struct usage_query *usage, bool in_scope,
           struct buf *lines)
{
    static const bool by_queue[N_USAGE_KEYS] = {
        [USAGE_CLUSTER_QUEUE] = true, [USAGE_FLAVOR] = true};
    const bool *by = in_scope ? usage->by : by_queue;
    const struct view *view = usage->view;
    struct period months = whole_months(usage);
    size_t n = SQL_RUN(&query->sql, sum_usage, query->scope, view->user,
                       in_scope ? view->namespace : NULL, in_scope ? view->local_queue : NULL,
                       view->cluster_queue, day_number(usage->period.from).text,
                       day_number(months.from).text, day_number(months.to).text,
                       day_number(usage->period.to).text, flag(by[USAGE_USER] || view->user),
                       usage->daily && !in_scope ? NULL : usage_step_names[usage->step],
                       flag(by[USAGE_USER]), flag(by[USAGE_NAMESPACE]), flag(by[USAGE_LOCAL_QUEUE]),
                       flag(by[USAGE_CLUSTER_QUEUE]), flag(by[USAGE_FLAVOR]), flag(in_scope),
                       log_int(USAGE_MAX_FIGURES + 1).text);
    for (size_t row = 0; row < n; row++) {
        const char *keys[N_USAGE_KEYS];
        for (int key = 0; key < N_USAGE_KEYS; key++) {
            keys[key] = sql_text(&query->sql, row, 1 + key);
        }
        if (str_equal(keys[USAGE_USER], UNKNOWN_USER)) {
            keys[USAGE_USER] = NULL;
        }
        begin_line(lines, in_scope, sql_int(&query->sql, row, 0) * USEC_DAY, keys);
        words_add(lines, sql_text(&query->sql, row, 1 + N_USAGE_KEYS));
        buf_add_char(lines, '\n');
    }
}

static void
add_sums(const struct usage_sums *sums, bool in_scope, struct buf *lines)
{
    TABLE_FOR_EACH (const struct daily_usage, row, &sums->rows) {
        begin_line(lines, in_scope, row->day, row->keys);
        words_add_double(lines, row->hours);
        buf_add_char(lines, '\n');
    }
}

static bool
find(struct postgres_query *query, void *usage_, struct buf *lines)
{
    struct usage_query *usage = usage_;
    if (query->progress.misses_sums) {
        return false;
    }
    add_stored(query, usage, true, lines);
    if (query->scope && !usage->view->user) {
        add_stored(query, usage, false, lines);
    }
    postgres_query_visit_new(query, usage_visit_running, usage->view, usage_query_add_job, usage);
    add_sums(&usage->shown, true, lines);
    add_sums(&usage->others, false, lines);
    return true;
}

bool
postgres_gather_usage(struct usage_query *usage)
{
    char *text = postgres_query_run(usage->view, find, usage);
    bool has_answered = text != NULL;
    for (char *line; usage->view->status == 200 && (line = words_next_line(&text));) {
        struct word_reader reader = {.rest = line};
        bool in_scope = words_next_int(&reader, 0, 1);
        struct daily_usage row = {.day = words_next_int(&reader, INT64_MIN, INT64_MAX)};
        for (size_t key = 0; key < N_USAGE_KEYS; key++) {
            row.keys[key] = words_next(&reader);
        }
        row.hours = words_next_double(&reader);
        if (words_are_done(&reader)) {
            usage_query_count(usage, &row, in_scope);
        }
    }
    return has_answered;
}
