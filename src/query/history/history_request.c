#include "history_request.h"

#include "query/common/unknown_names.h"

#define MAX_PROBLEMS 20

usec_t
history_read_since(struct view *view, usec_t fallback)
{
    const char *text = view_parameter(view, "since");
    usec_t duration = fallback;
    if (text && (!usec_parse_duration(text, &duration) || duration < 0)) {
        view_fail(view, 400, "since must be a duration like 90m, 12h or 7d");
    }
    return MAX(view->now - duration, 0);
}

/* A day stands for its beginning, or for its end if 'is_end'. */
static usec_t
read_time(struct view *view, const char *key, bool is_end, usec_t fallback)
{
    const char *text = view_parameter(view, key);
    if (!text) {
        return fallback;
    }
    usec_t time = usec_parse(text), noon = usec_parse(rc_printf(view->owner, "%sT12:00:00Z", text));
    if (time <= 0 && noon <= 0) {
        view_fail(view, 400,
                  "%s must be a day like 2026-03-02, or a time like 2026-03-02T09:00:00Z", key);
        return fallback;
    }
    return time > 0 ? time : day_of(noon) + (is_end ? USEC_DAY : 0);
}

struct period
history_read_period(struct view *view, usec_t fallback)
{
    usec_t since = history_read_since(view, fallback ? fallback : view->now);
    struct period period = {read_time(view, "from", false, since),
                            read_time(view, "to", true, USEC_NEVER)};
    if (period.from >= period.to) {
        view_fail(view, 400, "the period ends before it begins");
    }
    return period;
}

bool
history_wants(const struct view *view, const char *namespace, const char *local_queue,
              const char *user)
{
    bool wants_every_queue = !view->scope.n && !view->namespace && !view->local_queue;
    return view_wants_user(view, user) &&
           (wants_every_queue || view_wants(view, atom_find(namespace), atom_find(local_queue)));
}

static void
add_problem(void *problems, const char *problem)
{
    size_t n = json_count(problems);
    if (n <= MAX_PROBLEMS) {
        json_add_string(problems, NULL, n < MAX_PROBLEMS ? problem : "Usher's log names more");
    }
}

void
history_add_problem(struct view *view, const char *format, ...)
{
    char *problem = FORMAT_VARARGS(format);
    add_problem(json_edit(view->json, "problems"), problem);
    free(problem);
}

void
history_begin_answer(struct view *view)
{
    const struct job_history *history = view->control->records.job_history;
    const struct job_log *log = job_history_log(history);
    const char *error = job_history_store_error(history);
    json_add_bool(view->json, "enabled", history != NULL);
    json_add_string(view->json, "source", "APIServer");
    cJSON *problems = json_add_array(view->json, "problems");
    if (!log) {
        return;
    }
    if (error) {
        add_problem(problems,
                    rc_printf(view->owner, "job history cannot be %s, and may be incomplete: %s",
                              job_log_is_loaded(log) ? "stored" : "read", error));
    } else if (!job_log_is_loaded(log)) {
        view_fail(view, 503, "Usher has not read its job history yet");
    }
    job_log_problems(log, add_problem, problems);
}

void
history_check_names(struct view *view)
{
    view_check_cluster_queue(view);
    view_check_team(view);
}
