/* usage_query.h: adds up daily usage in the groups that a request asks for. */
#pragma once

#include "history_request.h"

#define USAGE_MAX_FIGURES 500000

/* As the parameter "by" and the answer spell them. */
extern const char *const usage_key_names[N_USAGE_KEYS];

enum usage_step {
    STEP_NONE,
    STEP_DAY,
    STEP_WEEK, /* From Monday. */
    STEP_MONTH,
};

/* The first day of the step that has this day, or 0 for STEP_NONE. */
usec_t usage_first_day(enum usage_step step, usec_t day);

struct usage_query {
    struct view *view;    /* It has the scope, the queues and the user. */
    struct period period; /* Whole days. */
    bool by[N_USAGE_KEYS];
    enum usage_step step;
    bool daily; /* The step is a day, and each group's days are printed as one item. */

    /* A row's 'day' is the first of its step, and it has only the keys in 'by'. */
    struct usage_sums shown;
    struct usage_sums others; /* Out of scope.  By ClusterQueue, flavor and resource. */

    /* The last day that was counted, and the first day of its step.  Most days come in runs. */
    usec_t last_day, its_first_day;

    usec_t counts_from; /* From job_log_counts_from(). */
};

/* Reads the request.  If that is wrong, the view has failed. */
void usage_query_init(struct usage_query *query, struct view *view);
void usage_query_destroy(struct usage_query *query);

/* These count what passes the filters.  They fit daily_usage_visit and past_job_visit. */
void usage_query_add(void *query, const struct daily_usage *usage);
void usage_query_add_job(void *query, const struct past_job *job);

/* Counts a row that has passed the filters, and has the form of 'shown' or of 'others'. */
void usage_query_count(struct usage_query *query, const struct daily_usage *row, bool in_scope);

/* Visits the jobs that have not ended and have had a run, as of the time of this struct view. */
void usage_visit_running(const void *view, past_job_visit *visit, void *aux);
