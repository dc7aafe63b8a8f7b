#include "usage_query.h"

#include <strings.h>
#include <time.h>

#define DEFAULT_PERIOD (7 * USEC_DAY)

const char *const usage_key_names[N_USAGE_KEYS] = {"user",         "namespace", "localQueue",
                                                   "clusterQueue", "flavor",    "resource"};

static void
read_groups(struct usage_query *query)
{
    char *list = xstrdup(
        str_or(view_parameter(query->view, "by"), "namespace,localQueue,clusterQueue,flavor"));
    for (char *rest = list; rest;) {
        const char *word = strsep(&rest, ",");
        size_t key = 0;
        while (key < USAGE_RESOURCE && strcasecmp(word, usage_key_names[key]) != 0) {
            key++;
        }
        if (key == USAGE_RESOURCE) {
            view_fail(query->view, 400,
                      "by \"%s\" is none of user, namespace, localQueue, clusterQueue and flavor",
                      word);
        }
        query->by[key] = true;
    }
    free(list);
    query->by[USAGE_NAMESPACE] |= query->by[USAGE_LOCAL_QUEUE];
    query->by[USAGE_RESOURCE] = true;
}

static void
read_step(struct usage_query *query)
{
    static const char *const words[] = {NULL, "day", "week", "month"};
    const char *per = view_parameter(query->view, "per");
    int step = per ? str_index(per, words, ARRAY_SIZE(words)) : STEP_NONE;
    if (step < 0) {
        view_fail(query->view, 400, "per must be day, week or month");
    }
    query->daily = !per && str_equal(view_parameter(query->view, "daily"), "true");
    query->step = query->daily ? STEP_DAY : (enum usage_step) MAX(step, 0);
}

void
usage_query_init(struct usage_query *query, struct view *view)
{
    struct period asked = history_read_period(view, DEFAULT_PERIOD);
    usec_t last = asked.to == USEC_NEVER ? view->now : asked.to - 1;
    *query = (struct usage_query){view, .period = {day_of(asked.from), day_of(last) + USEC_DAY},
                                  .last_day = -1};
    if (query->period.from >= query->period.to) {
        view_fail(view, 400, "the period ends before it begins");
    }
    read_groups(query);
    read_step(query);
    const struct job_log *log = job_history_log(view->control->records.job_history);
    query->counts_from = log ? job_log_counts_from(log) : 0;
}

void
usage_query_destroy(struct usage_query *query)
{
    usage_sums_destroy(&query->shown);
    usage_sums_destroy(&query->others);
}

usec_t
usage_first_day(enum usage_step step, usec_t day)
{
    if (step == STEP_WEEK) {
        return usec_week_start(day);
    }
    if (step == STEP_MONTH) {
        return usec_months_start(day, 1, 0);
    }
    return step == STEP_DAY ? day : 0;
}

void
usage_query_count(struct usage_query *query, const struct daily_usage *row, bool in_scope)
{
    usage_sums_add(in_scope ? &query->shown : &query->others, row);
    if (table_count(&query->shown.rows) + table_count(&query->others.rows) > USAGE_MAX_FIGURES) {
        view_fail(query->view, 400, "that is more than %d figures; ask for fewer days or groups",
                  USAGE_MAX_FIGURES);
    }
}

void
usage_query_add(void *query_, const struct daily_usage *usage)
{
    struct usage_query *query = query_;
    struct view *view = query->view;
    const char *const *keys = usage->keys;
    if (view->status != 200 ||
        (view->cluster_queue && !str_equal(view->cluster_queue, keys[USAGE_CLUSTER_QUEUE]))) {
        return;
    }
    struct daily_usage row = *usage;
    if (usage->day != query->last_day) {
        query->last_day = usage->day;
        query->its_first_day = usage_first_day(query->step, usage->day);
    }
    row.day = query->its_first_day;
    if (history_wants(view, keys[USAGE_NAMESPACE], keys[USAGE_LOCAL_QUEUE], keys[USAGE_USER])) {
        for (size_t key = 0; key < N_USAGE_KEYS; key++) {
            row.keys[key] = query->by[key] ? keys[key] : NULL;
        }
        usage_query_count(query, &row, true);
    } else if (!view_may_show(view, atom_find(keys[USAGE_NAMESPACE])) && !view->user) {
        row.keys[USAGE_USER] = row.keys[USAGE_NAMESPACE] = row.keys[USAGE_LOCAL_QUEUE] = NULL;
        row.day = query->daily ? 0 : row.day;
        usage_query_count(query, &row, false);
    }
}

void
usage_query_add_job(void *query_, const struct past_job *job)
{
    struct usage_query *query = query_;
    past_job_usage(job, MAX(query->period.from, query->counts_from), query->period.to,
                   usage_query_add, query);
}

void
usage_visit_running(const void *view_, past_job_visit *visit, void *aux)
{
    const struct view *view = view_;
    RECORDS_FOR_EACH (record, &view->control->records) {
        if (record_holds_quota(record) || record_condition(record, WORKLOAD_RUNS)) {
            job_history_visit_unended(record, view->now, visit, aux);
        }
    }
}
