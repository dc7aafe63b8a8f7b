/* history_view.h: reads the view "jobhistory" page by page, and checks answers about history. */
#pragma once

#include "cli/plugin/view_client.h"
#include "period.h"

/* Strings may be NULL. */
struct history_query {
    bool all;        /* Of every namespace that the user may see. */
    const char *job; /* NAME or KIND/NAME. */
    bool live;       /* With 'job': Workloads that have not ended come first. */
    const char *cluster_queue, *local_queue, *user, *mine, *result;
    struct period period;
    int64_t limit;
};

/* Zero it, and set the first two members. */
struct history_reader {
    struct remote *remote;
    const struct history_query *query;

    cJSON *view; /* The latest answer, without its items.  NULL if that request failed. */
    int64_t n_read;
    bool has_more; /* At the end: the limit left records out. */

    char *kind; /* As the view takes it, or empty. */
    row_texts page;
    size_t n_taken; /* Of 'page'. */
    cJSON *record;
};

/* Fetches the first page.  Returns false, with an error in 'remote', if that fails or job history
 * is off.  Destroy 'reader' in any case. */
bool history_reader_start(struct history_reader *reader) MUST_USE;

/* The next record, which is valid until the next call.  NULL at the end, and after a failure. */
const cJSON *history_reader_next(struct history_reader *reader);
void history_reader_destroy(struct history_reader *reader);

/* For an answer of "jobhistory" or "usage": prints the problems that have not been printed yet.
 * Returns false, with an error in 'remote', if 'view' is NULL or job history is off. */
bool history_view_check(struct remote *remote, const cJSON *view) MUST_USE;

/* The time at 'path' of 'json', or else the "now" of 'view'. */
usec_t history_view_time_or_now(const cJSON *view, const cJSON *json, const char *path);
