/* The view "jobhistory". */
#include "history_views.h"
#include "postgres_jobs.h"

static void
note_end(void *since_, const struct past_job *job)
{
    usec_t *since = since_;
    *since = MIN(*since, job->ended);
}

/* Searches the latest jobHistory.maxRecords.  The log has more, until a trim is worth its write. */
static void
search_api_server(struct job_search *search)
{
    struct view *view = search->view;
    const struct job_history *history = view->control->records.job_history;
    const struct job_log *log = job_history_log(history);
    const segment_vec *segments = job_log_segments(log);
    size_t n_left = (size_t) view->control->runtime.config->job_history.max_records;
    n_left -= MIN(n_left, job_history_n_unstored(history));
    job_search_add_unstored(search);

    bool is_cut = job_log_summed_through(log) > 0;
    usec_t since = view->now;
    for (size_t i = segments->n; i--;) {
        const struct segment *segment = segments->items[i];
        size_t skip = segment->n_jobs - MIN(segment->n_jobs, n_left);
        n_left -= segment->n_jobs - skip;
        job_search_add_segment(search, segment, skip);
        if (skip) {
            segment_read(segment, skip, note_end, &since);
            is_cut = true;
        } else {
            since = MIN(since, segment->oldest);
        }
    }
    if (is_cut) {
        json_add_time(view->json, "since", since);
    }
}

static void
add_unended(void *search_, const struct past_job *job)
{
    struct job_search *search = search_;
    if (!job_search_wants(search, job)) {
        return;
    }
    /* The Workload was reactivated, and its life so far says all that its record does. */
    for (size_t i = 0; i < search->found.n; i++) {
        if (str_equal(search->found.items[i].position.workload_uid, job->workload_uid)) {
            json_free(search->found.items[i].json);
            VEC_REMOVE(&search->found, i);
            break;
        }
    }
    struct found_job found = {.json = job_search_encode(search, job)};
    VEC_INSERT(&search->found, 0, found);
}

static void
add_live_jobs(struct job_search *search)
{
    struct view *view = search->view;
    size_t most = search->found.n + view->limit;
    RECORDS_FOR_EACH (record, &view->control->records) {
        if (view_may_show(view, record->namespace) && search->found.n < most) {
            job_history_visit_unended(record, view->now, add_unended, search);
        }
    }
}

static void
hide_foreign_preemptors(const struct view *view, cJSON *job)
{
    JSON_FOR_EACH (run, json_get(job, "runs")) {
        cJSON *preemptor = json_edit((cJSON *) run, "preemptor");
        if (preemptor && !view_may_show(view, atom_find(json_string(preemptor, "namespace")))) {
            json_remove(preemptor, "namespace");
            json_remove(preemptor, "kind");
            json_remove(preemptor, "name");
        }
    }
}

void
render_job_history(struct view *view)
{
    struct job_search search;
    job_search_init(&search, view);
    history_begin_answer(view);
    if (view->status == 200 && view->control->records.job_history &&
        !postgres_search_jobs(&search)) {
        search_api_server(&search);
    }
    json_add_string(view->json, "continue", job_search_finish(&search));
    if (search.name && !search.after.workload_uid &&
        str_equal(view_parameter(view, "live"), "true")) {
        add_live_jobs(&search);
    }
    if (!search.found.n) {
        history_check_names(view);
    }
    json_add_array(view->json, "items");
    VEC_FOR_EACH (found, &search.found) {
        hide_foreign_preemptors(view, found->json);
        view_print_item(view, found->json);
        found->json = NULL;
    }
    job_search_destroy(&search);
}
