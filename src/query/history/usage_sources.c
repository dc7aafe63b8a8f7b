/* Chooses the store from which daily usage is read. */
#include "usage_sources.h"

#include "postgres_usage.h"
#include "usher/sched/history.h"

static void
add_total(void *query, const struct history_total *total)
{
    VEC_FOR_EACH (day, &total->days) {
        struct daily_usage usage = daily_usage_of_total(total, day->start, day->hours);
        usage_query_add(query, &usage);
    }
}

/* Without job history there are still the totals that usageHistory keeps, which have no users. */
void
usage_gather(struct usage_query *query)
{
    struct control *control = query->view->control;
    const struct job_log *log = job_history_log(control->records.job_history);
    history_begin_answer(query->view);
    if (query->view->status != 200 || postgres_gather_usage(query)) {
        return;
    }
    if (log) {
        job_log_usage(log, query->period.from, query->period.to, usage_query_add, query);
        job_history_unstored(control->records.job_history, usage_query_add_job, query);
        usage_visit_running(query->view, usage_query_add_job, query);
    } else {
        sched_history_totals(control->sched, query->period.from, query->period.to - 1, add_total,
                             query);
        if (control->runtime.config->sched.history.window) {
            json_set(query->view->json, "enabled", json_add_bool(NULL, NULL, true));
            json_add_string(
                json_edit(query->view->json, "problems"), NULL,
                "job history is off, so this is what usageHistory keeps, without users");
        }
    }
}
