#include "usage_rows.h"

#include "usher/base/log.h"
#include "usher/model/names.h"

/* These bound the child's memory. */
#define ROWS_PER_STATEMENT 2000
#define DAYS_AT_ONCE 32

/* In the order of enum usage_key. */
#define USAGE_COLUMNS "user_name, namespace, local_queue, cluster_queue, flavor, resource"

/* The given rows are arrays.  A job of the user UNKNOWN_USER and one of none give two for one. */
#define UPSERT                                                                                     \
    "INSERT INTO usher_daily_usage AS stored (day, " USAGE_COLUMNS ", hours)"                      \
    " SELECT (item ->> 0)::date, item ->> 1, item ->> 2, item ->> 3, item ->> 4, item ->> 5,"      \
    "  item ->> 6, sum((item ->> 7)::float8)"                                                      \
    " FROM jsonb_array_elements($1) AS item GROUP BY 1, 2, 3, 4, 5, 6, 7"                          \
    " ON CONFLICT (day, " USAGE_COLUMNS ") DO UPDATE SET hours = "

static void
warn_of_refusal(struct sql *sql UNUSED, const cJSON *row, const char *error)
{
    char *text = json_to_string(row);
    LOG_WARN("PostgreSQL refuses a row of daily usage, which is left out", "row", text, "error",
             error);
    free(text);
}

static void
store(struct sql *sql, const char *statement, const struct usage_sums *sums)
{
    daily_usage_vec sorted = usage_sums_sorted(sums);
    for (size_t first = 0; first < sorted.n; first += ROWS_PER_STATEMENT) {
        cJSON *rows = json_new_array();
        for (size_t i = first; i < MIN(first + ROWS_PER_STATEMENT, sorted.n); i++) {
            const struct daily_usage *usage = &sorted.items[i];
            cJSON *row = json_add_array(rows, NULL);
            json_add_time(row, NULL, usage->day);
            for (enum usage_key key = 0; key < N_USAGE_KEYS; key++) {
                const char *absent = key == USAGE_USER ? UNKNOWN_USER : "";
                json_add_string(row, NULL, str_or(usage->keys[key], absent));
            }
            json_add_double(row, NULL, usage->hours);
        }
        sql_store(sql, STRINGS(statement), rows, warn_of_refusal);
        json_free(rows);
    }
    VEC_DESTROY(&sorted);
}

void
usage_rows_add(struct sql *sql, const struct usage_sums *sums)
{
    store(sql, UPSERT "stored.hours + excluded.hours", sums);
}

static void
note_period(void *periods, const struct daily_usage *usage)
{
    const void *number = table_number((uint64_t) (usage->day / (DAYS_AT_ONCE * USEC_DAY)) + 1);
    table_put(periods, NULL, number, number);
}

void
usage_rows_raise(struct sql *sql, const struct job_log *log)
{
    struct table periods = {0}; /* Of numbers from 1. */
    job_log_usage(log, 0, USEC_NEVER, note_period, &periods);
    TABLE_FOR_EACH (const void, number, &periods) {
        usec_t end = (usec_t) (uintptr_t) number * DAYS_AT_ONCE * USEC_DAY;
        struct usage_sums sums = {0};
        job_log_usage(log, end - DAYS_AT_ONCE * USEC_DAY, end, usage_sums_add, &sums);
        store(sql, UPSERT "excluded.hours WHERE stored.hours < excluded.hours", &sums);
        usage_sums_destroy(&sums);
    }
    table_destroy(&periods);
}
