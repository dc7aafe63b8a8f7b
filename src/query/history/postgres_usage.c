#include "postgres_usage.h"

#include "control/postgres/schema.h"
#include "postgres_query.h"
#include "usher/base/log.h"
#include "usher/model/names.h"

/* Less than this is what rounding leaves in a month whose days an admin has deleted. */
#define LEAST_HOURS 1e-9

/* Both give a month's first day, counted from 1970, the keys, and then the hours of the month or of
 * each day.  The months begin from $6 until $7.  Unless $8 is set, all of them make one. */
#define SUM_USAGE(sums)                                                                            \
    "DECLARE sums NO SCROLL CURSOR FOR"                                                            \
    " SELECT CASE WHEN $8 THEN month - date '1970-01-01' END, CASE WHEN $9 THEN user_name END,"    \
    " CASE WHEN $10 THEN namespace END, CASE WHEN $11 THEN local_queue END,"                       \
    " CASE WHEN $12 THEN cluster_queue END, CASE WHEN $13 THEN flavor END, resource" sums          \
    " FROM usher_monthly_usage WHERE " SQL_IN_SCOPE " = $14::boolean AND " SQL_IS_WANTED           \
    " AND month >= date '1970-01-01' + $6::integer AND month < date '1970-01-01' + $7::integer"    \
    " GROUP BY 1, 2, 3, 4, 5, 6, 7"
#define SUM_OF_DAY(n) ", sum(day_" #n ")"
#define FIRST_SUM (1 + N_USAGE_KEYS)

static const char sum_months[] = SUM_USAGE(", sum(hours)");
static const char sum_days[] = SUM_USAGE(EACH_DAY_OF_MONTH(SUM_OF_DAY));

/* One of the answer's two parts. */
struct part {
    struct postgres_query *query;
    struct usage_query *usage;
    bool in_scope;
    const bool *by;
    enum usage_step step;
};

/* Counts a row of a result, as far as it lies in 'period'. */
typedef void row_fn(const struct part *part, size_t row, struct period period);

static const char *
flag(bool value)
{
    return value ? "true" : "false";
}

/* Fetches a few rows at a time, so that a request for too many figures fails in bounded memory. */
static void
run(const struct part *part, const char *statement, struct period period, bool by_month,
    row_fn *count_row)
{
    struct sql *sql = &part->query->sql;
    const struct view *view = part->query->view;
    const bool *by = part->by;
    if (period.from >= period.to) {
        return;
    }
    SQL_RUN(sql, statement, part->query->scope, view->user, part->in_scope ? view->namespace : NULL,
            part->in_scope ? view->local_queue : NULL, view->cluster_queue,
            log_int(usage_first_day(STEP_MONTH, period.from) / USEC_DAY).text,
            log_int(period.to / USEC_DAY).text, flag(by_month), flag(by[USAGE_USER]),
            flag(by[USAGE_NAMESPACE]), flag(by[USAGE_LOCAL_QUEUE]), flag(by[USAGE_CLUSTER_QUEUE]),
            flag(by[USAGE_FLAVOR]), flag(part->in_scope));
    for (size_t n; view->status == 200 && (n = sql_script(sql, "FETCH 5000 FROM sums"));) {
        for (size_t row = 0; row < n; row++) {
            count_row(part, row, period);
        }
    }
    sql_script(sql, "CLOSE sums");
}

/* The month and the keys of a row of the result. */
static struct daily_usage
read_group(const struct sql *sql, size_t row)
{
    struct daily_usage group = {.day = sql_int(sql, row, 0) * USEC_DAY};
    for (int key = 0; key < N_USAGE_KEYS; key++) {
        group.keys[key] = sql_text(sql, row, 1 + key);
    }
    if (str_equal(group.keys[USAGE_USER], UNKNOWN_USER)) {
        group.keys[USAGE_USER] = NULL;
    }
    return group;
}

static double
read_hours(const struct sql *sql, size_t row, int column)
{
    const char *text = sql_text(sql, row, column);
    return text ? strtod(text, NULL) : 0;
}

static void
count(const struct part *part, const struct daily_usage *sum)
{
    if (sum->hours > LEAST_HOURS) {
        usage_query_count(part->usage, sum, part->in_scope);
    }
}

static void
count_month(const struct part *part, size_t row, struct period months UNUSED)
{
    struct daily_usage sum = read_group(&part->query->sql, row);
    sum.hours = read_hours(&part->query->sql, row, FIRST_SUM);
    count(part, &sum);
}

static void
count_days(const struct part *part, size_t row, struct period days)
{
    const struct sql *sql = &part->query->sql;
    struct daily_usage sum = read_group(sql, row);
    usec_t month = sum.day, end = MIN(days.to, month + 31 * USEC_DAY);
    for (usec_t day = MAX(days.from, month); day < end; day += USEC_DAY) {
        usec_t first = part->step == STEP_MONTH ? month : usage_first_day(part->step, day);
        if (first != sum.day) {
            count(part, &sum);
            sum.day = first;
            sum.hours = 0;
        }
        sum.hours += read_hours(sql, row, FIRST_SUM + (int) ((day - month) / USEC_DAY));
    }
    count(part, &sum);
}

/* Takes whole months at once, if the step allows it. */
static void
count_part(const struct part *part, struct period all)
{
    usec_t first = usage_first_day(STEP_MONTH, all.from);
    struct period months = {first == all.from ? first
                                              : usage_first_day(STEP_MONTH, first + 31 * USEC_DAY),
                            usage_first_day(STEP_MONTH, all.to)};
    if (part->step == STEP_DAY || part->step == STEP_WEEK || months.from >= months.to) {
        run(part, sum_days, all, true, count_days);
    } else {
        run(part, sum_days, (struct period){all.from, months.from}, true, count_days);
        run(part, sum_months, months, part->step == STEP_MONTH, count_month);
        run(part, sum_days, (struct period){months.to, all.to}, true, count_days);
    }
}

/* A line has whether its usage is in scope, the day, the keys and the hours. */
static void
add_lines(const struct usage_sums *sums, bool in_scope, struct buf *lines)
{
    TABLE_FOR_EACH (const struct daily_usage, row, &sums->rows) {
        words_add_int(lines, in_scope);
        words_add_int(lines, row->day);
        for (size_t key = 0; key < N_USAGE_KEYS; key++) {
            words_add(lines, row->keys[key]);
        }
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
    sql_script(&query->sql, "SET LOCAL cursor_tuple_fraction = 1");
    count_part(&(struct part){query, usage, true, usage->by, usage->step}, usage->period);
    if (query->scope && !usage->view->user) {
        static const bool by[N_USAGE_KEYS] = {[USAGE_CLUSTER_QUEUE] = true, [USAGE_FLAVOR] = true};
        enum usage_step step = usage->daily ? STEP_NONE : usage->step;
        count_part(&(struct part){query, usage, false, by, step}, usage->period);
    }
    postgres_query_visit_new(query, usage_visit_running, usage->view, usage_query_add_job, usage);
    add_lines(&usage->shown, true, lines);
    add_lines(&usage->others, false, lines);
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
