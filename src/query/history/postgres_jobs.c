/* No set of indexes serves every mix of filters: each of two may match much, and both nothing.
 *
 * So each job belongs to a group, whose jobs agree in all that a filter asks but name and time.  A
 * query first finds its groups, in a small table.  It reads their own ranges of one index if that
 * is little work, and otherwise goes back in time through another, where their jobs are then
 * common.  Either way it reads the table itself only for the rows that it returns. */
#include "postgres_jobs.h"

#include <inttypes.h>

#include "control/job_history/record_line.h"
#include "postgres_query.h"
#include "usher/base/log.h"

/* In entries of an index: the most to read group by group, and what finding a group there costs. */
#define MAX_WORK_BY_GROUP 500000
#define WORK_PER_GROUP 30

/* The beginning of the year 10000, which RFC 3339 cannot write. */
#define END_OF_TIME (INT64_C(253402300800) * USEC_SECOND)

/* Gives the groups, their number, about how many entries they yield, the range of those, and the
 * floor.  If $11 groups have their last job within the range, none that ended before the earliest
 * of those jobs is needed: that is the floor.  $10 is the limit. */
static const char find_groups[] =
    "WITH matching AS (SELECT group_id, jobs, first_ended, last_ended FROM usher_job_groups"
    " WHERE " SQL_IN_SCOPE " AND " SQL_IS_WANTED " AND result = ANY ($7)"
    " AND ($6::text IS NULL OR lower(kind) = lower($6)) AND last_ended >= $8 AND first_ended <= $9"
    "), bound AS (SELECT (SELECT last_ended FROM matching WHERE $11::bigint > 0 AND last_ended < $9"
    " ORDER BY last_ended DESC OFFSET $11 LIMIT 1) AS earliest)"
    " SELECT array_agg(group_id), count(*),"
    " sum(least($10::bigint, jobs * (1 + date_part('epoch', last_ended - greatest(first_ended, earliest)))"
    "  / (1 + date_part('epoch', last_ended - first_ended))))::bigint,"
    " (extract(epoch FROM greatest(min(first_ended), min(earliest))) * 1000000)::bigint,"
    " (extract(epoch FROM max(last_ended)) * 1000000)::bigint, min(earliest)"
    " FROM matching, bound WHERE earliest IS NULL OR last_ended >= earliest";

/* $1 is the groups, or NULL for all; $2 and $3 the range; $4 the limit; $5 the name, or NULL. */
#define LATEST " ORDER BY ended DESC FETCH FIRST ($4::bigint) ROWS WITH TIES"
#define ENTRIES(condition)                                                                         \
    "(SELECT group_id, ended FROM usher_jobs WHERE ended BETWEEN $2 AND $3 AND " condition LATEST  \
    ")"
#define RECORDS(entries)                                                                           \
    "SELECT job.* FROM (SELECT DISTINCT * FROM (" entries ") AS entry) AS entry, LATERAL ("        \
    " SELECT workload_uid, record FROM usher_jobs"                                                 \
    " WHERE group_id = entry.group_id AND ended = entry.ended"                                     \
    " AND ($5::text IS NULL OR $5 IN (name, workload)) OFFSET 0) AS job"

/* The addition keeps the planner from the index by group. */
#define IN_GROUPS "($1::bigint[] IS NULL OR group_id + 0 = ANY ($1))"

static const char by_time[] = RECORDS(ENTRIES(IN_GROUPS));
static const char by_name[] =
    RECORDS(ENTRIES("name = $5 AND " IN_GROUPS) " UNION " ENTRIES("workload = $5 AND " IN_GROUPS));
static const char by_group[] = RECORDS("SELECT entry.* FROM unnest($1::bigint[]) AS wanted,"
                                       " LATERAL " ENTRIES("group_id = wanted") " AS entry" LATEST);

struct plan {
    const char *statement; /* NULL if nothing can match. */
    char *groups;
    const char *name;
    usec_t from, to; /* The range of 'ended', both included. */
    bool has_floor;  /* 'from' is too late if rows have been deleted since. */
};

static struct usec_text
format_bound(usec_t time)
{
    return usec_format_micro(MIN(MAX(time, 0), END_OF_TIME - 1));
}

static bool
needs_groups(const struct postgres_query *query, const struct job_search *search)
{
    const struct view *view = search->view;
    return query->scope || view->user || view->namespace || view->local_queue ||
           view->cluster_queue || search->kind || search->results != ~0U;
}

static struct plan
make_plan(struct postgres_query *query, const struct job_search *search, size_t limit,
          bool with_floor)
{
    struct plan plan = {search->name ? by_name : by_time,
                        NULL,
                        search->name,
                        search->period.from,
                        MIN(search->period.to - 1, search->after.ended),
                        false};
    if (!needs_groups(query, search)) {
        return plan;
    }
    struct sql_array results = {0};
    for (enum job_result result = RESULT_SUCCEEDED; result < N_RESULTS; result++) {
        if (search->results & 1U << result) {
            sql_array_add(&results, job_result_names[result]);
        }
    }
    struct sql *sql = &query->sql;
    SQL_RUN(sql, find_groups, SQL_FILTERS(query), search->kind, sql_array_text(&results),
            format_bound(plan.from).text, format_bound(plan.to).text, log_int((int64_t) limit).text,
            log_int(with_floor ? (int64_t) limit : 0).text);
    buf_destroy(&results.text);
    plan.groups = str_copy_nonempty(sql_text(sql, 0, 0));
    plan.from = MAX(plan.from, sql_int(sql, 0, 3));
    plan.to = MIN(plan.to, sql_int(sql, 0, 4));
    plan.has_floor = sql_text(sql, 0, 5) != NULL;
    if (!plan.groups) {
        plan.statement = NULL;
    } else if (!search->name &&
               WORK_PER_GROUP * sql_int(sql, 0, 1) + sql_int(sql, 0, 2) <= MAX_WORK_BY_GROUP) {
        plan.statement = by_group;
    }
    return plan;
}

/* Appends the latest 'limit' records from 'from' on, and all that ended with the last of them.
 * Returns how many those are. */
static size_t
add_records(struct sql *sql, const struct plan *plan, usec_t from, size_t limit, struct buf *lines)
{
    if (!plan->statement || from > plan->to) {
        return 0;
    }
    size_t n = SQL_RUN(sql, plan->statement, plan->groups, format_bound(from).text,
                       format_bound(plan->to).text, log_int((int64_t) limit).text, plan->name);
    for (size_t row = 0; row < n; row++) {
        const char *record = sql_text(sql, row, 1);
        words_add(lines, sql_text(sql, row, 0));
        buf_printf(lines, " %s\n", strchr(record, '\n') ? "" : record); /* That is damaged too. */
    }
    return n;
}

/* Returns false, and appends nothing, if the floor has left too few records. */
static bool
add_page(struct postgres_query *query, const struct job_search *search, size_t limit,
         bool with_floor, struct buf *lines)
{
    size_t start = lines->length;
    struct plan plan = make_plan(query, search, limit, with_floor);
    sql_script(&query->sql, "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off");
    if (search->after.workload_uid && plan.to == search->after.ended && plan.from <= plan.to) {
        /* Any of those that ended at this time may have been on the last page. */
        add_records(&query->sql, &plan, plan.to, 1, lines);
        plan.to--;
    }
    bool is_whole =
        add_records(&query->sql, &plan, plan.from, limit, lines) >= limit || !plan.has_floor;
    sql_script(&query->sql, "SET LOCAL enable_seqscan = on; SET LOCAL enable_bitmapscan = on");
    if (!is_whole) {
        buf_truncate(lines, start);
    }
    free(plan.groups);
    return is_whole;
}

static size_t
count_damaged(const char *lines)
{
    char *copy = xstrdup(lines), *text = copy;
    size_t n = 0;
    for (char *line; (line = words_next_line(&text));) {
        struct word_reader reader = {.rest = line};
        struct past_job job;
        words_next(&reader);
        n += !record_line_parse(reader.rest, &job);
        past_job_destroy(&job);
    }
    free(copy);
    return n;
}

/* Damaged records do not count toward 'limit', or a short page would seem to be the last. */
static void
add_full_page(struct postgres_query *query, const struct job_search *search, size_t limit,
              struct buf *lines)
{
    size_t start = lines->length;
    for (size_t spare = 0;;) {
        if (!add_page(query, search, limit + spare, !search->name, lines)) {
            add_page(query, search, limit + spare, false, lines);
        }
        size_t n_damaged = count_damaged(buf_string(lines) + start);
        if (n_damaged <= spare) {
            return;
        }
        spare = 2 * n_damaged;
        buf_truncate(lines, start);
    }
}

/* Appends the answer's "since" or 0, and the number of refused records in scope. */
static void
add_header(struct postgres_query *query, struct buf *lines)
{
    SQL_RUN(&query->sql,
            "SELECT (SELECT extract(epoch FROM min(ended)) * 1000000 FROM usher_jobs)::bigint,"
            " (SELECT count(*) FROM usher_refused_jobs WHERE " SQL_IN_SCOPE ")",
            query->scope);
    bool has_missed = query->progress.missed_jobs || query->progress.misses_segments;
    words_add_int(lines, has_missed ? sql_int(&query->sql, 0, 0) : 0);
    words_add_int(lines, sql_int(&query->sql, 0, 1));
    buf_add_char(lines, '\n');
}

typedef VEC(char *) line_vec;

static void
push_line(void *lines, const struct past_job *job)
{
    struct buf line = {0};
    words_add(&line, job->workload_uid);
    record_line_print(job, &line);
    VEC_PUSH((line_vec *) lines, buf_steal(&line));
}

/* Appends the header, and then a Workload's UID and record on each line.  Of two lines with one
 * UID, the first replaces the second. */
static bool
find(struct postgres_query *query, void *search_, struct buf *lines)
{
    const struct job_search *search = search_;
    add_header(query, lines);
    line_vec newer = {0};
    postgres_query_visit_new(query, NULL, NULL, push_line, &newer);
    for (size_t i = newer.n; i--;) {
        buf_printf(lines, "%s\n", newer.items[i]);
    }
    /* One more shows that there is another page, and each newer record may replace a row. */
    size_t limit = search->view->limit + 1 + newer.n;
    VEC_DESTROY_WITH(&newer, free);

    add_full_page(query, search, limit, lines);
    return true;
}

static void
read_header(struct view *view, char *line)
{
    struct word_reader header = {.rest = line};
    usec_t since = words_next_time(&header);
    int64_t n_refused = words_next_int(&header, 0, INT64_MAX);
    if (since) {
        json_add_time(view->json, "since", since);
    }
    if (n_refused) {
        history_add_problem(view,
                            "records that PostgreSQL has refused are left out: its table "
                            "usher_refused_jobs has %" PRId64,
                            n_refused);
    }
}

bool
postgres_search_jobs(struct job_search *search)
{
    char *text = postgres_query_run(search->view, find, search);
    if (!text) {
        return false;
    }
    read_header(search->view, words_next_line(&text));
    struct table seen = {0}; /* By (NULL, segment_key()). */
    for (char *line; (line = words_next_line(&text));) {
        struct word_reader reader = {.rest = line};
        const char *uid = str_or(words_next(&reader), "");
        struct past_job job;
        if (!record_line_parse(reader.rest, &job)) {
            history_add_problem(search->view,
                                "the record with the workload_uid %s in PostgreSQL's table "
                                "usher_jobs is damaged, and is left out",
                                uid);
        } else if (!table_put(&seen, NULL, table_number(segment_key(uid)), line)) {
            job_search_consider(search, &job);
        }
        past_job_destroy(&job);
    }
    table_destroy(&seen);
    return true;
}
