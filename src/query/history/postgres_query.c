#include "postgres_query.h"

#include "control/postgres/postgres.h"
#include "control/postgres/schema.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

/* A server that works cancels a slow statement itself.  One that does not answer at all reaches the
 * second limit, and further queries then leave it alone for a while, so that they do not pile up.
 */
#define STATEMENT_TIME_LIMIT (3 * USEC_SECOND)
#define TIME_LIMIT (4 * USEC_SECOND)
#define PAUSE (4 * USEC_SECOND)

/* Each record that is not copied yet is looked up in the database. */
#define MAX_UNSEEN 20000

#define QUERY_CANCELED "57014"

/* Any user may read these, so the database's own words go only to the log. */
static const char is_behind[] = "PostgreSQL is still catching up";
static const char is_slow[] = "PostgreSQL did not answer in time";
static const char is_newer[] = "PostgreSQL has the tables of a newer release of Usher";
static const char has_failed[] = "PostgreSQL cannot be queried (Usher's log says why)";

struct call {
    const struct view *view;
    postgres_query_fn *function;
    void *aux;
};

/* Returns the problem, or NULL. */
static const char *
ask(const struct call *call, struct postgres_query *query, struct buf *lines)
{
    struct sql *sql = &query->sql;
    int64_t version = schema_read_version(sql);
    bool has_answered = false;
    if (version == schema_version) {
        progress_read(sql, job_history_log(call->view->control->records.job_history),
                      &query->progress);
        has_answered =
            query->progress.n_unseen <= MAX_UNSEEN && call->function(query, call->aux, lines);
    }
    if (!sql->error) {
        return has_answered ? NULL : is_behind;
    }
    LOG_WARN("cannot query PostgreSQL", "error", sql->error);
    return version > schema_version                ? is_newer
           : str_equal(sql->state, QUERY_CANCELED) ? is_slow
                                                   : has_failed;
}

/* The output is the problem, or else a newline and the lines. */
static void
work(void *call_, struct buf *output)
{
    const struct call *call = call_;
    struct sql_array scope = {0};
    VEC_FOR_EACH (namespace, &call->view->scope) {
        sql_array_add(&scope, *namespace);
    }
    struct postgres_query query = {call->view, .scope = scope.text.data};
    sql_begin(&query.sql, &call->view->control->postgres->secret, true, STATEMENT_TIME_LIMIT);
    buf_add_char(output, '\n');
    const char *problem = ask(call, &query, output);
    if (problem) {
        buf_truncate(output, 0);
        buf_add_string(output, problem);
    }
    sql_destroy(&query.sql);
    progress_destroy(&query.progress);
    buf_destroy(&scope.text);
}

/* A further child bounds all waits at once, also that for the name server. */
static void
work_in_child(const struct postgres *postgres, struct call *call, struct buf *output)
{
    char *unusable = uri_secret_problem(&postgres->secret);
    if (unusable) {
        buf_printf(output, "PostgreSQL is not set up (%s)", unusable);
    } else if (clock_monotonic() < *postgres->paused_until) {
        buf_add_string(output, is_slow);
    } else if (!offload_call(TIME_LIMIT, work, call, output)) {
        LOG_WARN("cannot query PostgreSQL", "error", is_slow);
        *postgres->paused_until = clock_monotonic() + PAUSE;
        buf_add_string(output, is_slow);
    }
    free(unusable);
}

char *
postgres_query_run(struct view *view, postgres_query_fn *function, void *aux)
{
    if (!view->control->postgres) {
        return NULL;
    }
    struct buf output = {0};
    work_in_child(view->control->postgres, &(struct call){view, function, aux}, &output);
    char *text = rc_copy(view->owner, output.data, output.length + 1, 1);
    buf_destroy(&output);
    if (*text != '\n') {
        history_add_problem(view,
                            "%s, so this is from the API server, which keeps only the "
                            "latest records",
                            text);
        return NULL;
    }
    json_set_string(view->json, "source", "PostgreSQL");
    return text + 1;
}

struct known_jobs {
    const struct postgres_query *query;
    job_source *more;
    const void *source;
};

static void
read_known(const void *known_, past_job_visit *visit, void *aux)
{
    const struct known_jobs *known = known_;
    VEC_FOR_EACH (rest, &known->query->progress.unseen) {
        segment_rest_read(rest, visit, aux);
    }
    job_history_unstored(known->query->view->control->records.job_history, visit, aux);
    if (known->more) {
        known->more(known->source, visit, aux);
    }
}

void
postgres_query_visit_new(struct postgres_query *query, job_source *more, const void *source,
                         past_job_visit *visit, void *aux)
{
    struct known_jobs known = {query, more, source};
    progress_visit_new(&query->sql, read_known, &known, visit, aux);
}
