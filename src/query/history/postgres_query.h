/* postgres_query.h: what the two views share when they ask PostgreSQL.  It blocks, so the view must
 * be rendered in a child process.
 *
 * An answer is what the database has, and what this replica knows and the database does not. */
#pragma once

#include "control/postgres/progress.h"
#include "history_request.h"

/* What a query is given, in a process of its own. */
struct postgres_query {
    const struct view *view;
    struct sql sql;
    struct progress progress;
    const char *scope; /* The view's, as an array; or NULL for all namespaces. */
};

/* Conditions on the parameters $1 to $5, and the view's values for those. */
#define SQL_IN_SCOPE "($1::text[] IS NULL OR namespace = ANY ($1))"
#define SQL_IS_WANTED                                                                              \
    "($2::text IS NULL OR user_name = $2) AND ($3::text IS NULL OR namespace = $3)"                \
    " AND ($4::text IS NULL OR local_queue = $4) AND ($5::text IS NULL OR cluster_queue = $5)"
#define SQL_FILTERS(query)                                                                         \
    (query)->scope, (query)->view->user, (query)->view->namespace, (query)->view->local_queue,     \
        (query)->view->cluster_queue

/* Appends lines of text, which is all that comes back.  Returns false if the database is too far
 * behind to answer. */
typedef bool postgres_query_fn(struct postgres_query *query, void *aux, struct buf *lines);

/* Runs 'function' within a few seconds, sets the answer's source, and returns the lines, which the
 * view owns.  Returns NULL if there is no database, or after adding why not to the problems. */
char *postgres_query_run(struct view *view, postgres_query_fn *function, void *aux);

/* Visits the records that the database lacks, and then such jobs of 'more', unless that is NULL. */
void postgres_query_visit_new(struct postgres_query *query, job_source *more, const void *source,
                              past_job_visit *visit, void *aux);
