#include "sql.h"

#include <libpq-fe.h>
#include <sys/mman.h>
#include <unistd.h>

#include "usher/base/log.h"

#define OLDEST_SERVER 14
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

void
sql_fail(struct sql *sql, const char *format, ...)
{
    if (!sql->error) {
        sql->error = FORMAT_VARARGS(format);
    }
}

static void
fail_as_libpq_says(struct sql *sql)
{
    const char *message = PQerrorMessage(sql->connection);
    sql_fail(sql, "%.*s", (int) strcspn(message, "\n"), message);
}

/* libpq would print notices to standard error, where the log is. */
static void
log_notice(void *aux UNUSED, const char *message)
{
    LOG_DEBUG("a notice from PostgreSQL", "notice", message);
}

/* libpq takes certificates only from a file, and the image has no file system to write to.
 * Returns a descriptor, or -1. */
static int
file_in_memory(const char *text)
{
    int fd = memfd_create("ca.crt", MFD_CLOEXEC);
    if (fd >= 0 && write(fd, text, strlen(text)) != (ssize_t) strlen(text)) {
        close(fd);
        return -1;
    }
    return fd;
}

static void
connect_with(struct sql *sql, const struct uri_secret *secret)
{
    int ca = secret->ca ? file_in_memory(secret->ca) : -1;
    char *ca_path = secret->ca ? xasprintf("/proc/self/fd/%d", ca) : NULL;

    /* The URI overrides what comes before it.  libpq skips a key whose value is NULL. */
    const char *const settings[][2] = {
        {"fallback_application_name", "usher"},
        {"connect_timeout", "10"},
        {"keepalives_idle", "10"},
        {"tcp_user_timeout", "30000"},
        {"sslmode", ca_path ? "verify-full" : NULL},
        {"sslrootcert", ca_path},
        {"dbname", secret->uri},
        {"client_encoding", "UTF8"},
    };
    const char *keys[ARRAY_SIZE(settings) + 1] = {0}, *values[ARRAY_SIZE(settings) + 1] = {0};
    for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
        keys[i] = settings[i][0];
        values[i] = settings[i][1];
    }
    sql->connection = PQconnectdbParams(keys, values, true);
    free(ca_path);
    if (ca >= 0) {
        close(ca);
    }
}

void
sql_begin(struct sql *sql, const struct uri_secret *secret, bool read_only, usec_t time_limit)
{
    *sql = (struct sql){0};
    connect_with(sql, secret);
    if (PQstatus(sql->connection) != CONNECTION_OK) {
        fail_as_libpq_says(sql);
        return;
    }
    PQsetNoticeProcessor(sql->connection, log_notice, NULL);
    int version = PQserverVersion(sql->connection) / 10000;
    const char *encoding = PQparameterStatus(sql->connection, "server_encoding");
    if (version < OLDEST_SERVER) {
        sql_fail(sql, "the server is PostgreSQL %d, and must be %d or later", version,
                 OLDEST_SERVER);
    } else if (!str_equal(encoding, "UTF8")) {
        sql_fail(sql, "the database's encoding is %s, and must be UTF8",
                 str_or(encoding, "unknown"));
    }
    sql_script(sql, read_only ? "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
                              : "BEGIN ISOLATION LEVEL READ COMMITTED");
    /* The limit on idling frees the locks of a replica whose node has vanished.  Compiling a
     * statement would take longer than running it. */
    SQL_RUN(sql,
            "SELECT set_config(name, value, true) FROM (VALUES ('statement_timeout', $1),"
            " ('idle_in_transaction_session_timeout', $1), ('timezone', 'UTC'), ('jit', 'off'),"
            " ('extra_float_digits', '3'), ('work_mem', '64MB')) AS settings (name, value)",
            log_int(time_limit / USEC_MS).text);
}

void
sql_destroy(struct sql *sql)
{
    PQclear(sql->result);
    PQfinish(sql->connection);
    free(sql->error);
}

static size_t
take_result(struct sql *sql, PGresult *result)
{
    PQclear(sql->result);
    sql->result = result;
    ExecStatusType status = PQresultStatus(result);
    if (!sql->error && status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) {
        const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
        snprintf(sql->state, sizeof sql->state, "%s", str_or(state, ""));
        fail_as_libpq_says(sql);
    }
    return (size_t) PQntuples(result);
}

size_t
sql_script(struct sql *sql, const char *statements)
{
    return take_result(sql, sql->error ? NULL : PQexec(sql->connection, statements));
}

/* The server refuses a whole statement for one byte that is not UTF-8. */
static char *
copy_as_utf8(const char *text)
{
    struct buf copy = {0};
    while (*text) {
        uint32_t code;
        size_t length = 0;
        for (size_t size; text[length] && (size = utf8_decode(text + length, &code));) {
            length += size;
        }
        buf_add(&copy, text, length);
        text += length;
        if (*text) {
            buf_add_string(&copy, REPLACEMENT_CHARACTER);
            text++;
        }
    }
    return buf_steal(&copy);
}

size_t
sql_run(struct sql *sql, const char *statement, const char *const *parameters, size_t n)
{
    VEC(char *) values = {0};
    for (size_t i = 0; i < n; i++) {
        VEC_PUSH(&values, parameters[i] ? copy_as_utf8(parameters[i]) : NULL);
    }
    size_t n_rows = take_result(
        sql, sql->error ? NULL
                        : PQexecParams(sql->connection, statement, (int) n, NULL,
                                       (const char *const *) values.items, NULL, NULL, 0));
    VEC_DESTROY_WITH(&values, free);
    return n_rows;
}

const char *
sql_text(const struct sql *sql, size_t row, int column)
{
    bool is_null =
        row >= (size_t) PQntuples(sql->result) || PQgetisnull(sql->result, (int) row, column);
    return is_null ? NULL : PQgetvalue(sql->result, (int) row, column);
}

int64_t
sql_int(const struct sql *sql, size_t row, int column)
{
    int64_t value;
    return str_to_int64(sql_text(sql, row, column), &value) ? value : 0;
}

void
sql_array_add(struct sql_array *array, const char *item)
{
    struct buf *text = &array->text;
    if (text->length) {
        buf_truncate(text, text->length - 1);
    }
    buf_add_string(text, text->length ? ",\"" : "{\"");
    for (; *item; item++) {
        if (*item == '"' || *item == '\\') {
            buf_add_char(text, '\\');
        }
        buf_add_char(text, *item);
    }
    buf_add_string(text, "\"}");
}

const char *
sql_array_text(const struct sql_array *array)
{
    return str_or(array->text.data, "{}");
}

/* PostgreSQL's text cannot hold U+0000. */
static void
replace_nuls(char *json)
{
    for (char *at = json; (at = strchr(at, '\\')); at += 2) {
        if (str_has_prefix(at, "\\u0000")) {
            memcpy(at + 2, (const char[]){'f', 'f', 'f', 'd'}, 4);
        }
    }
}

/* Whether a failure is due to the rows: a bad value, a constraint, a size limit or a trigger. */
static bool
is_refusal(const char *state)
{
    return str_has_prefix(state, "22") || str_has_prefix(state, "23") ||
           str_has_prefix(state, "54") || str_has_prefix(state, "P0");
}

/* 'json' is the array of rows, or one row.  Returns why the server refuses it, which the caller
 * frees; or NULL. */
static char *
try_to_store(struct sql *sql, const char *const *statements, const cJSON *json, bool is_one)
{
    if (sql->error) {
        return NULL;
    }
    char *printed = json_to_string(json);
    char *array = xasprintf(is_one ? "[%s]" : "%s", printed);
    replace_nuls(array);
    sql_script(sql, "SAVEPOINT attempt");
    for (; *statements; statements++) {
        SQL_RUN(sql, *statements, array);
    }
    char *refusal = NULL;
    if (is_refusal(sql->state)) {
        refusal = sql->error;
        sql->error = NULL;
        sql->state[0] = '\0';
        sql_script(sql, "ROLLBACK TO attempt");
    }
    sql_script(sql, "RELEASE attempt");
    free(array);
    free(printed);
    return refusal;
}

void
sql_store(struct sql *sql, const char *const *statements, const cJSON *rows,
          sql_refusal_fn *refused)
{
    char *refusal = json_first(rows) ? try_to_store(sql, statements, rows, false) : NULL;
    JSON_FOR_EACH (row, refusal ? rows : NULL) {
        char *error = try_to_store(sql, statements, row, true);
        if (error) {
            refused(sql, row, error);
            free(error);
        }
    }
    free(refusal);
}
