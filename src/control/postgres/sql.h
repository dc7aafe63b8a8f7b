/* sql.h: one transaction on one connection to PostgreSQL.  Every call blocks, so use this only in a
 * child process that has a time limit.
 *
 * After the first failure no statement is sent, and each gives no rows.  So a caller need check
 * 'error' only at the end.  Nothing outlasts the transaction, so a connection pooler may be used.
 */
#pragma once

#include "uri_secret.h"

struct sql {
    struct pg_conn *connection;
    struct pg_result *result; /* Of the last statement. */
    char *error;              /* For the log only: it may name hosts, users and jobs. */
    char state[6];            /* The error's SQLSTATE, or "". */
};

/* Connects with a usable 'secret', and begins the transaction.  A read-only one sees the database
 * as it was at one moment.  The server cancels a statement that takes longer than 'time_limit'. */
void sql_begin(struct sql *sql, const struct uri_secret *secret, bool read_only, usec_t time_limit);

/* Disconnects, which undoes what was not committed. */
void sql_destroy(struct sql *sql);

void sql_fail(struct sql *sql, const char *format, ...) PRINTF_LIKE(2, 3);

/* Runs statements that have no parameters, and returns how many rows the last gave. */
size_t sql_script(struct sql *sql, const char *statements);

/* Runs one statement, and returns how many rows it gave.  A parameter is text, or NULL. */
#define SQL_RUN(sql, statement, ...)                                                               \
    sql_run(sql, statement, (const char *const[]){__VA_ARGS__},                                    \
            ARRAY_SIZE(((const char *const[]){__VA_ARGS__})))
size_t sql_run(struct sql *sql, const char *statement, const char *const *parameters, size_t n);

/* A value of the last statement, valid until the next.  NULL and 0 stand for NULL, or no row. */
const char *sql_text(const struct sql *sql, size_t row, int column);
int64_t sql_int(const struct sql *sql, size_t row, int column);

/* The text of a parameter of the type text[].  A zeroed struct is an empty array. */
struct sql_array {
    struct buf text;
};
void sql_array_add(struct sql_array *array, const char *item);
const char *sql_array_text(const struct sql_array *array);

/* Runs the 'statements', which end with NULL, on the JSON array 'rows' as their $1.  If the server
 * refuses the data, they run on each row alone, and 'refused' hears of each row that fails. */
typedef void sql_refusal_fn(struct sql *sql, const cJSON *row, const char *error);
void sql_store(struct sql *sql, const char *const *statements, const cJSON *rows,
               sql_refusal_fn *refused);
