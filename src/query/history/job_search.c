#include "job_search.h"

#include <inttypes.h>
#include <strings.h>

static unsigned
read_results(struct view *view)
{
    char *list = str_copy_nonempty(view_parameter(view, "result"));
    unsigned results = list ? 0 : ~0U;
    for (char *rest = list; rest;) {
        const char *word = strsep(&rest, ",");
        unsigned result = RESULT_SUCCEEDED;
        while (result < N_RESULTS && strcasecmp(word, job_result_names[result]) != 0) {
            result++;
        }
        if (result == N_RESULTS) {
            view_fail(
                view, 400,
                "result \"%s\" is none of Succeeded, Failed, Deleted, TimeLimit and Deactivated",
                word);
        }
        results |= 1U << result;
    }
    free(list);
    return results;
}

static struct job_position
read_continue(struct view *view)
{
    struct job_position position = {USEC_NEVER, NULL};
    char *text = str_copy_nonempty(view_parameter(view, "continue")), *rest = text;
    if (text && (!str_to_int64(strsep(&rest, "."), &position.ended) || !rest)) {
        view_fail(view, 400, "continue must be as the last answer gave it");
    }
    position.workload_uid = rc_atom(view->owner, rest);
    free(text);
    return position;
}

void
job_search_init(struct job_search *search, struct view *view)
{
    *search = (struct job_search){
        .view = view,
        .period = history_read_period(view, 0),
        .results = read_results(view),
        .name = view_parameter(view, "name"),
        .kind = view_parameter(view, "kind"),
        .after = read_continue(view),
        .with_pod_sets = str_equal(view_parameter(view, "podSets"), "true"),
    };
    search->floor = search->period.from;
}

static void
truncate_found(struct job_search *search, size_t n)
{
    while (search->found.n > n) {
        json_free(search->found.items[--search->found.n].json);
    }
}

void
job_search_destroy(struct job_search *search)
{
    truncate_found(search, 0);
    VEC_DESTROY(&search->found);
}

static int
compare_positions(const void *a_, const void *b_)
{
    const struct job_position *a = a_, *b = b_;
    return a->ended != b->ended ? COMPARE(b->ended, a->ended)
                                : strcmp(b->workload_uid, a->workload_uid);
}

bool
job_search_wants(const struct job_search *search, const struct past_job *job)
{
    const struct view *view = search->view;
    return (!search->name || !strcmp(search->name, job->name) ||
            !strcmp(search->name, job->workload)) &&
           (!search->kind || !strcasecmp(search->kind, job->kind)) &&
           (!view->cluster_queue || str_equal(view->cluster_queue, job->cluster_queue)) &&
           history_wants(view, job->namespace, job->local_queue, job->user);
}

cJSON *
job_search_encode(const struct job_search *search, const struct past_job *job)
{
    cJSON *json = past_job_to_json(job);
    if (search->with_pod_sets) {
        json_add(json, "podSets", json_parse_string(job->pod_sets));
    }
    return json;
}

static void
add_found(struct job_search *search, struct job_position position, cJSON *json)
{
    position.workload_uid = rc_atom(search->view->owner, position.workload_uid);
    VEC_PUSH(&search->found, (struct found_job){position, json});

    /* One record beyond the page shows that there is another page. */
    size_t needed = search->view->limit + 1;
    if (search->found.n > needed + needed / 2) {
        VEC_SORT(&search->found, compare_positions);
        truncate_found(search, needed);
        search->floor = search->found.items[needed - 1].position.ended;
    }
}

void
job_search_consider(void *search_, const struct past_job *job)
{
    struct job_search *search = search_;
    struct job_position position = {job->ended, job->workload_uid};
    if (job->ended >= search->floor && job->ended < search->period.to &&
        (search->results & 1U << job->result) &&
        (!search->after.workload_uid || compare_positions(&search->after, &position) < 0) &&
        job_search_wants(search, job) &&
        !job_history_is_replaced(search->view->control->records.job_history, job)) {
        add_found(search, position, job_search_encode(search, job));
    }
}

void
job_search_add_segment(struct job_search *search, const struct segment *segment, size_t skip)
{
    if (segment->newest >= search->floor && segment->oldest < search->period.to &&
        segment->oldest <= search->after.ended) {
        segment_read(segment, skip, job_search_consider, search);
    }
}

void
job_search_add_unstored(struct job_search *search)
{
    job_history_unstored(search->view->control->records.job_history, job_search_consider, search);
}

const char *
job_search_finish(struct job_search *search)
{
    VEC_SORT(&search->found, compare_positions);
    if (search->found.n <= search->view->limit) {
        return NULL;
    }
    truncate_found(search, search->view->limit);
    const struct job_position *last = &search->found.items[search->found.n - 1].position;
    return rc_printf(search->view->owner, "%" PRId64 ".%s", last->ended, last->workload_uid);
}
